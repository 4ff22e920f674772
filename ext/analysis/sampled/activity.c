#include "analysis/sampled/activity.h"

#include <math.h>

enum {
  BUSY_PCT = 60,  // this and the next are ncu's
  APART_PCT = 10,
  FEW_SMS_PCT = 50,
  LEAST_PURE_PCT = 50,  // of its samples: fewer stand only for its longest launches
  STRANGER_PCT = 10,    // of SMs active while no recorded kernel runs
};

const ks_role_sums *ks_role_sums_make(ks_job *job, const ks_metric_sums *sums) {
  ks_role_sums *all = ks_alloc(job, sums->subjects.all.count, sizeof *all);
  for (size_t i = 0; all && i < sums->all.count; i++) {
    const ks_metric_cell *cell = &sums->all.items[i];
    const ks_metric *metric = &sums->metrics.items[cell->metric];
    ks_role_sums *own = &all[cell->subject];
    if (!metric->role || own->samples[metric->role] > 0) continue;
    own->samples[metric->role] = (double)cell->sum.samples;
    own->pure_samples[metric->role] = (double)cell->sum.pure_samples;
    own->totals[metric->role] = (double)cell->sum.pure_total / (double)metric->divisor;
  }
  return all;
}

void ks_role_sums_merge(ks_role_sums *sums, const ks_role_sums *more) {
  for (size_t role = 0; role < KS_METRIC_ROLES; role++) {
    sums->samples[role] += more->samples[role];
    sums->pure_samples[role] += more->pure_samples[role];
    sums->totals[role] += more->totals[role];
  }
}

static double mean_of(const ks_role_sums *sums, ks_metric_role role) {
  return sums->pure_samples[role] > 0 ? sums->totals[role] / sums->pure_samples[role] : NAN;
}

static size_t least_sampled(const ks_role_sums *sums) {
  size_t least = 0;
  for (size_t role = 0; role < KS_METRIC_ROLES; role++) {
    if (sums->samples[role] > 0 && (!least || sums->pure_samples[role] < sums->pure_samples[least]))
      least = role;
  }
  return least;
}

static ks_sampled_bound judge(const ks_activity *at, bool has_whole_gpu) {
  double compute = fmax(at->issue, at->tensor);
  if (at->dram >= BUSY_PCT && compute >= BUSY_PCT && fabs(at->dram - compute) < APART_PCT)
    return KS_EVENLY_BOUND;
  if (isnan(at->dram) || isnan(at->issue)) return KS_NO_VERDICT;
  if (fmax(at->dram, compute) >= BUSY_PCT)
    return at->dram > compute      ? KS_DRAM_BOUND
           : compute == at->tensor ? KS_TENSOR_BOUND
                                   : KS_ISSUE_BOUND;
  if (!has_whole_gpu) return KS_NO_VERDICT;
  return at->sms < FEW_SMS_PCT ? KS_FEW_SMS : KS_NOTHING_NEAR_PEAK;
}

ks_activity ks_activity_of(const ks_role_sums *own, const ks_role_sums *idle, bool has_whole_gpu) {
  size_t least = least_sampled(own);
  double pure = own->pure_samples[least];
  ks_activity activity = {(int64_t)pure,
                          mean_of(own, KS_SMS_ACTIVE),
                          mean_of(own, KS_INSTRUCTION_ISSUE),
                          mean_of(own, KS_TENSOR_ACTIVE),
                          mean_of(own, KS_DRAM_READ) + mean_of(own, KS_DRAM_WRITE),
                          KS_NO_VERDICT};
  if (activity.dram > 100) activity.dram = 100;  // each part is rounded
  // The counters are the whole GPU's. Where they are busy without a kernel, or quiet during this
  // one, they count another program's work or another GPU's.
  double background = idle->pure_samples[least_sampled(idle)] >= KS_FEWEST_SAMPLES
                          ? mean_of(idle, KS_SMS_ACTIVE)
                          : 0;
  if (background < STRANGER_PCT && activity.sms > background && pure >= KS_FEWEST_SAMPLES &&
      100 * pure >= LEAST_PURE_PCT * own->samples[least])
    activity.bound = judge(&activity, has_whole_gpu);
  return activity;
}
