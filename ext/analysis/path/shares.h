// What the critical path is made of.
#pragma once

#include "analysis/path/walk.h"

typedef struct {
  ks_path_kind kind;
  const char *label;
  const char *name;  // of a kernel; else NULL
  int64_t on_path;
  int64_t total;  // within the span, on the path or not; KS_NULL for latency, or if not asked for
} ks_path_share;

typedef KS_VECTOR(ks_path_share) ks_path_shares;

// Of the recording's path or, unless it is NULL, of a replay's, which excludes `totals`. Biggest
// first, in the graph's job, once the kernels are labelled.
bool ks_path_sum(const ks_graph *graph, const ks_replay *replay, bool totals,
                 ks_path_shares *shares);
