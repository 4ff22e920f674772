// What bounds a kernel, by the GPU metrics sampled while it alone ran.
#pragma once

#include "analysis/sampled/metrics.h"

// No conclusion is drawn from fewer samples, of the GPU's counters or of the CPU.
enum { KS_FEWEST_SAMPLES = 20 };

// ncu's threshold for a unit that is as busy as can be hoped.
enum { KS_SATURATED_PCT = 80 };

typedef enum {
  KS_NO_VERDICT,  // too few samples, or not the metrics that it takes
  KS_DRAM_BOUND,
  KS_TENSOR_BOUND,
  KS_ISSUE_BOUND,
  KS_EVENLY_BOUND,
  KS_FEW_SMS,
  KS_NOTHING_NEAR_PEAK,
} ks_sampled_bound;

// Of the metrics that have a role. The totals are of the pure samples, in percent.
typedef struct {
  double samples[KS_METRIC_ROLES], pure_samples[KS_METRIC_ROLES], totals[KS_METRIC_ROLES];
} ks_role_sums;

// One for each subject.
const ks_role_sums *ks_role_sums_make(ks_job *job, const ks_metric_sums *sums);
void ks_role_sums_merge(ks_role_sums *sums, const ks_role_sums *more);

// Means of the pure samples, in percent of the peak; NaN for what was not sampled.
typedef struct {
  int64_t samples;
  double sms, issue, tensor, dram;
  ks_sampled_bound bound;
} ks_activity;

// `idle` are those of the time in which no kernel ran.
ks_activity ks_activity_of(const ks_role_sums *own, const ks_role_sums *idle, bool has_whole_gpu);
