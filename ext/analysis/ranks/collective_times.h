// Collectives by kind and size, with the wait for other ranks apart.
#pragma once

#include "analysis/ranks/pairing.h"
#include "query/views.h"

typedef struct {
  ks_group_key part;
  const char *name, *nvtx;
  ks_collective_kind kind;
  int64_t bytes, ranks;  // or KS_NULL
  int64_t calls, total_ns;
  int64_t paired;                // of those calls
  int64_t wait_ns, transfer_ns;  // of the paired ones; KS_NULL where there is none
  bool lacks_ranks;              // of its group, so that a wait for one of those counts as transfer
} ks_collective_time;

typedef KS_VECTOR(ks_collective_time) ks_collective_times;

// The biggest first. `parts` are those that the members were listed with. The kernels must be
// labelled.
bool ks_collectives_pool(ks_collective_times *pooled, const ks_views *all,
                         const ks_pairing *pairing, unsigned parts);

// In GB/s: over the transfer where that is known, and else, as a lower bound, over the total. NaN
// where the size is not.
double ks_collective_bandwidth(const ks_collective_time *row);

static inline bool ks_bandwidth_is_bound(const ks_collective_time *row) {
  return !row->paired || row->lacks_ranks;
}

// A bandwidth as nccl-tests' bus bandwidth.
static inline double ks_collective_bus_bandwidth(const ks_collective_time *row) {
  return ks_collective_bandwidth(row) * ks_bus_factor(row->kind, row->ranks);
}
