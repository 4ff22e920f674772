// The changes that a finding can point to.
#pragma once

#include <stdint.h>

// Each may leave alone what an earlier one has claimed. Of two that save about as much, the plan
// takes the earlier, as the easier or the surer.
typedef enum {
  KS_HALF_PRECISION,
  KS_FUSED_ATTENTION,
  KS_FUSED_OPTIMIZER,
  KS_LOAD_AHEAD,
  KS_PREFETCH_MANAGED,
  KS_PIN_MEMORY,
  KS_REUSE_MEMORY,
  KS_BALANCE_RANKS,
  KS_FUSE,
  KS_GRAPHS,
  KS_NO_SYNC,
  KS_KEEP_ON_GPU,
  KS_OVERLAP_COPIES,
  KS_OVERLAP_COMM,
  KS_FILL_GPU,
  KS_TUNE_KERNEL,
  KS_FASTER_HOST_CODE,
  KS_FIX_COUNT,

  KS_MEASURE = KS_FIX_COUNT,  // the recording cannot tell
  KS_NO_FIX,                  // there is nothing to change
} ks_fix_name;

// In that order.
#define KS_FIX_NAMES                                                                             \
  "half_precision, fused_attention, fused_optimizer, load_ahead, prefetch_managed, pin_memory, " \
  "reuse_memory, balance_ranks, fuse, graphs, no_sync, keep_on_gpu, overlap_copies, "            \
  "overlap_comm, fill_gpu, tune_kernel, host_code"

// A bit for each of some fixes.
typedef uint32_t ks_fix_set;
#define KS_FIX(name) ((ks_fix_set)1 << (name))

// NULL for KS_NO_FIX.
const char *ks_fix_name_of(ks_fix_name name);
