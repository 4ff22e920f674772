// How much of a GPU a launch can use, by its grid, block, registers and shared memory alone. These
// are Nsight Compute's theoretical figures. To ask about another launch, change its ks_launch_size.
#pragma once

#include "analysis/limits/machine.h"

// NaN for what is not recorded.
typedef struct {
  double blocks, threads;  // of the grid, and of a block
  double registers;        // of a thread
  double shared_bytes;     // of a block
  double sm_count;         // that it may use
} ks_launch_size;

ks_launch_size ks_launch_size_of(const ks_machine *machine, const ks_operation_type *type);

typedef enum { KS_NO_LIMITER, KS_BLOCK_SIZE, KS_REGISTERS, KS_SHARED_MEMORY } ks_limiter;

// NULL for none.
const char *ks_limiter_name(ks_limiter limiter);

// NaN for what cannot be told.
typedef struct {
  double pct;          // of the warps that an SM can hold
  double waves;        // the grid's blocks, over those that the GPU holds at once
  double lanes_pct;    // of its warps' threads that a block has
  ks_limiter limiter;  // none at 100 %
} ks_occupancy;

ks_occupancy ks_occupancy_of(const ks_machine *machine, ks_launch_size size);
