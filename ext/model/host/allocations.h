// The allocations and releases of GPU memory in one file, with what is in use after each.
#pragma once

#include "model/host/calls.h"

typedef struct {
  int64_t time;
  int64_t change, in_use;  // bytes
  int64_t address;         // or KS_NULL
  uint32_t pool;
  uint32_t thread;  // KS_NO_INDEX where only a call tells, and that was not loaded or recorded
} ks_allocation;

// One process's memory on one GPU.
typedef struct {
  int64_t pid, device;
  int64_t before;         // in use when the recording began, as far as it shows
  int64_t most_reserved;  // by a caching allocator; KS_NULL where it is not recorded
} ks_memory_pool;

typedef struct {
  KS_VECTOR(ks_allocation) all;  // by time
  KS_VECTOR(ks_memory_pool) pools;
  size_t impossible;
} ks_allocations;

// In the threads' job. `calls` are indexed, or else not used.
bool ks_allocations_load(ks_allocations *allocations, ks_trace *trace, ks_threads *threads,
                         const ks_calls *calls);
