// What changed between two of ncu's reports.
#pragma once

#include "analysis/ncu/figures.h"
#include "util/partition.h"

#define KS_NO_LAUNCH SIZE_MAX

typedef struct {
  ks_job *job;
  const ks_ncu *before, *after;
  ks_partition by_launch;  // the readings of `after`
  size_t *launch_before;   // by launch of `after`; KS_NO_LAUNCH for one of a new kernel
  size_t *metric_before;   // likewise, by metric
  ks_keys readings;        // of `before`, by launch and metric
  KS_VECTOR(double) values;
} ks_ncu_pair;

// Kernels pair by name. Those that are left pair by the start of their names, and then in order if
// as many are left on each side. The n-th launch of one pairs with the other's n-th, or its last.
bool ks_ncu_pair_make(ks_ncu_pair *pair, ks_job *job, const ks_ncu *before, const ks_ncu *after);

// The earlier value of one of the later report's readings, or NaN.
double ks_ncu_value_before(const ks_ncu_pair *pair, const ks_ncu_reading *reading);

// NaN where the first is 0 or either is not known.
double ks_ncu_change_pct(double before, double after);

typedef struct {
  const ks_ncu_metric *metric;
  double before, after;
  double size;  // from 0 to 1
} ks_ncu_move;

enum { KS_MOST_MOVES = 8 };

// Those of a paired launch's metrics that moved most, without those that only repeat another or the
// duration. Returns how many.
size_t ks_ncu_moves(const ks_ncu_pair *pair, size_t launch, ks_ncu_move moves[KS_MOST_MOVES]);

// "272 GB/s", "46.6 %".
const char *ks_ncu_say_value(ks_job *job, const ks_ncu_metric *metric, double value);
