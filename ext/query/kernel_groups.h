// The selected launches' durations, by kernel and by part. Most kernel tables are views of this.
#pragma once

#include "model/profiles.h"
#include "query/summaries.h"

typedef struct {
  ks_profiles profiles;
  ks_selection selection;
  bool timed;  // keep when each launch started, at 16 bytes a launch and in no promised order
  ks_overlap_rule overlap;
  bool overlaps;  // set by loading, unless overlap is ignored: in some file, it is waiting
  ks_kernels kernels;
  ks_groups groups;  // finished, but with their durations not yet sorted
} ks_kernel_groups;

// Completes one whose profiles and selection are set, and which must not move afterwards. Fails
// where nothing is selected.
bool ks_kernel_groups_load(ks_kernel_groups *loaded);
