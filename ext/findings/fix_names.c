#include "findings/fix_names.h"

#include <stddef.h>

const char *ks_fix_name_of(ks_fix_name name) {
  static const char *const names[KS_NO_FIX + 1] = {"half_precision",
                                                   "fused_attention",
                                                   "fused_optimizer",
                                                   "load_ahead",
                                                   "prefetch_managed",
                                                   "pin_memory",
                                                   "reuse_memory",
                                                   "balance_ranks",
                                                   "fuse",
                                                   "graphs",
                                                   "no_sync",
                                                   "keep_on_gpu",
                                                   "overlap_copies",
                                                   "overlap_comm",
                                                   "fill_gpu",
                                                   "tune_kernel",
                                                   "host_code",
                                                   "measure",
                                                   NULL};
  return names[name];
}
