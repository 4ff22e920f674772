// How long launches take in each of a run of equal slices of time.
#pragma once

#include "query/groups.h"

typedef struct {
  int64_t start, end;  // launches that start in [start, end)
  int64_t calls, total;
  double p50, p99;  // NaN in an empty slice
  int64_t max;      // KS_NULL in an empty slice
} ks_time_slice;

typedef struct {
  KS_VECTOR(ks_time_slice) slices;  // from the first launch's start to the last's
  double highest_p50;
} ks_trend;

// Pools the launches of `count` timed groups, of which at least one has any. With `slices` 0,
// there are 20, or one for each launch if that is fewer.
bool ks_trend_make(ks_job *job, const ks_group *groups, size_t count, size_t slices,
                   ks_method method, ks_trend *trend);
