#include "analysis/compare/step_change.h"

#include <math.h>
#include <stdlib.h>

#include "stats/select.h"

static const double least_peak = 0.03;  // above the median

static bool add_common_kinds(ks_step_pairing *pairing) {
  const ks_loop *before = pairing->loops[KS_BEFORE], *after = pairing->loops[KS_AFTER];
  for (size_t a = 0; a < before->kinds.count; a++) {
    for (size_t b = 0; b < after->kinds.count; b++) {
      const ks_job_kind *x = &before->kinds.items[a], *y = &after->kinds.items[b];
      // A letter says only that there are several kinds, and not which is which.
      bool named = x->name && y->name && strlen(x->name) > 1;
      if (named && x->counted && y->counted && strcmp(x->name, y->name) == 0)
        KS_TRY(KS_PUSH(pairing->job, &pairing->kinds,
                       (ks_common_kind){x->name, {a, b}, {x->counted, y->counted}}));
    }
  }
  return true;
}

// False where it has several, which are then the program's habit and no accident.
static bool find_lone_stall(const ks_loop *loop, const ks_job_step **stall) {
  for (const ks_job_step *step = loop->all.items; step < KS_END(&loop->all); step++) {
    if (!step->counted || step->state != KS_SLOW) continue;
    KS_TRY(!*stall);
    *stall = step;
  }
  // One that hardly moves the mean is not worth a word.
  if (*stall &&
      100 * ((double)(*stall)->duration - ks_loop_median(loop)) < (double)loop->durations.total)
    *stall = NULL;
  return true;
}

bool ks_steps_pair(ks_step_pairing *pairing) {
  ks_common_kind pooled = {0};
  bool lone = true;
  for (int side = KS_BEFORE; side < KS_SIDES; side++) {
    pooled.counts[side] = ks_sample_count(&pairing->loops[side]->durations);
    lone &= find_lone_stall(pairing->loops[side], &pairing->stalls[side]);
  }
  if (!lone) pairing->stalls[KS_BEFORE] = pairing->stalls[KS_AFTER] = NULL;
  return add_common_kinds(pairing) &&
         (pairing->kinds.count || KS_PUSH(pairing->job, &pairing->kinds, pooled));
}

size_t ks_steps_compared(const ks_step_pairing *pairing, int side) {
  size_t steps = 0;
  for (size_t i = 0; i < pairing->kinds.count; i++) steps += pairing->kinds.items[i].counts[side];
  return steps;
}

double ks_weight_of_kind(const ks_step_pairing *pairing, const ks_common_kind *kind) {
  return (double)kind->counts[KS_BEFORE] / (double)ks_steps_compared(pairing, KS_BEFORE);
}

// Fills `values`, and gives the mean of all, the stall too.
static double list_times(const ks_step_pairing *pairing, const ks_common_kind *kind, int side,
                         ks_step_part part, double *values, ks_series *series) {
  const ks_loop *loop = pairing->loops[side];
  double total = 0;
  *series = (ks_series){values, 0};
  for (const ks_job_step *step = loop->all.items; step < KS_END(&loop->all); step++) {
    if (!ks_is_compared(step, kind, side)) continue;
    double time = pairing->scales[side] *
                  (double)(part == KS_STEP_PART_COUNT ? step->duration : step->times[part]);
    total += time;
    // Without a marker, the first step lacks the wait before it.
    bool odd = step == pairing->stalls[side] || (step->number == 1 && !loop->by_ranges);
    if (!odd || kind->counts[side] <= 2) values[series->count++] = time;
  }
  return total / (double)kind->counts[side];
}

// Pulls the values that stand far above the rest down to their edge. Where a third or more do,
// those are no exceptions, and stay.
static bool cut_peaks(ks_job *job, double *values, size_t count, bool *stay) {
  enum { DEVIATIONS = 3 };  // median ones, which make two standard ones
  int64_t *scratch = ks_alloc(job, count, sizeof *scratch), median[2], deviation[2];
  size_t above = 0;
  KS_TRY(scratch);
  for (size_t i = 0; i < count; i++) scratch[i] = (int64_t)fmin(values[i], (double)KS_TIME_LIMIT);
  KS_TRY(ks_select(job, scratch, count, count / 2, median));
  for (size_t i = 0; i < count; i++) scratch[i] = llabs(scratch[i] - median[0]);
  KS_TRY(ks_select(job, scratch, count, count / 2, deviation));
  double edge =
      (double)median[0] + fmax(DEVIATIONS * (double)deviation[0], least_peak * (double)median[0]);
  for (size_t i = 0; i < count; i++) above += values[i] > edge;
  *stay |= 3 * above >= count;
  for (size_t i = 0; 3 * above < count && i < count; i++) values[i] = fmin(values[i], edge);
  ks_free(job, scratch);
  return true;
}

// A few long steps widen the interval of the mean both ways. Where the usual steps show a change
// without them, and the mean moves at least as far, it is at least that large.
static ks_ratio narrow(ks_ratio mean, ks_ratio usual, double estimate) {
  if (usual.low > 1) mean.low = fmax(mean.low, fmin(usual.low, estimate));
  if (usual.high < 1) mean.high = fmin(mean.high, fmax(usual.high, estimate));
  if (mean.low > 1 || mean.high < 1) mean.p_value = fmin(mean.p_value, usual.p_value);
  return mean;
}

// A change counts if it is large enough, and the interval leaves out no change at all.
static void judge(ks_run_figure *figure, const ks_estimate all[KS_SIDES],
                  const ks_estimate usual[KS_SIDES], double least) {
  ks_ratio ratio = ks_mean_ratio(all);
  double estimate = sqrt(ratio.low * ratio.high), change = 100 * (estimate - 1);
  ratio = narrow(ratio, ks_mean_ratio(usual), estimate);
  figure->low_pct = 100 * (ratio.low - 1);
  figure->high_pct = 100 * (ratio.high - 1);
  figure->p_value = ratio.p_value;
  figure->verdict = change >= least && ratio.low > 1              ? "slower"
                    : change <= -least && ratio.high < 1          ? "faster"
                    : change > -least && figure->high_pct < least ? "same"
                                                                  : "unsure";
}

static void add_means(const ks_series series[KS_SIDES], bool may_stall, double weight,
                      ks_estimate sums[KS_SIDES]) {
  ks_estimate means[KS_SIDES];
  ks_estimate_means(series, may_stall, means);
  for (int side = KS_BEFORE; side < KS_SIDES; side++)
    ks_estimate_add(&sums[side], means[side], weight);
}

bool ks_steps_compare(const ks_step_pairing *pairing, const ks_common_kind *kind, ks_step_part part,
                      ks_run_figure *figure) {
  const ks_common_kind *first = kind ? kind : pairing->kinds.items,
                       *end = kind ? kind + 1 : KS_END(&pairing->kinds);
  size_t earlier = pairing->loops[KS_BEFORE]->all.count;
  double *values =
      ks_alloc(pairing->job, earlier + pairing->loops[KS_AFTER]->all.count, sizeof *values);
  ks_estimate sums[KS_SIDES] = {0}, usual[KS_SIDES] = {0};
  KS_TRY(values);
  figure->before = figure->after = 0;
  for (kind = first; kind < end; kind++) {
    double weight = end - first > 1 ? ks_weight_of_kind(pairing, kind) : 1;
    ks_series series[KS_SIDES];
    figure->before +=
        weight * list_times(pairing, kind, KS_BEFORE, part, values, &series[KS_BEFORE]);
    figure->after +=
        weight * list_times(pairing, kind, KS_AFTER, part, values + earlier, &series[KS_AFTER]);
    add_means(series, true, weight, sums);
    bool peaks = false;
    KS_TRY(cut_peaks(pairing->job, values, series[KS_BEFORE].count, &peaks) &&
           cut_peaks(pairing->job, values + earlier, series[KS_AFTER].count, &peaks));
    add_means(series, peaks, weight, usual);
  }
  judge(figure, sums, usual, pairing->min_change_pct);
  ks_free(pairing->job, values);
  return ks_poll(pairing->job);
}

void ks_compare_once(ks_run_figure *figure, double min_change_pct) {
  ks_estimate means[KS_SIDES];
  ks_estimate_means((ks_series[]){{&figure->before, 1}, {&figure->after, 1}}, false, means);
  judge(figure, means, means, min_change_pct);
  figure->p_value = NAN;
}
