// First launches that are slower than any later ones: cold caches, page faults, low clocks.
#include <math.h>

#include "findings/rule.h"

enum { FEWEST_LAUNCHES = 4, MANY_LAUNCHES = 40 };

typedef struct {
  const ks_kernel_view *kernel;
  const ks_group *series;
  size_t count;    // its slow first launches
  double total;    // their time
  double usual;    // the median of the later half
  double limit;    // each takes longer
  double excess;   // their time above that
  int64_t warmup;  // the kernel's launches in that place, up to the last of them
} slow_start;

static bool measure(ks_job *job, ks_sample *later, slow_start *start) {
  const ks_timed_list *launches = &start->series->launches;
  if (launches->count < FEWEST_LAUNCHES ||
      ks_timed_at(launches, 0).duration <=
          ks_sample_at(&start->series->durations, launches->count / 2))
    return true;
  KS_TRY(ks_series_sample(job, start->series, launches->count / 2, launches->count, later));
  start->usual = ks_quantile(later, 50);
  // A launch that is slow in every step is no warm-up, and few launches say little of the noise.
  double ratio = launches->count < MANY_LAUNCHES ? 2 : 1.5;
  start->limit = fmax(ratio * start->usual, 1.2 * ks_quantile(later, 99));
  while (start->count < launches->count &&
         (double)ks_timed_at(launches, start->count).duration > start->limit)
    start->total += (double)ks_timed_at(launches, start->count++).duration;
  start->excess = start->total - (double)start->count * start->usual;
  return true;
}

// `warmup` counts a kernel's launches of every shape. False where it would take over a quarter.
static bool count_warmup(slow_start *start) {
  int64_t last = ks_timed_at(&start->series->launches, start->count - 1).start, calls = 0;
  for (size_t i = 0; i < start->kernel->series_count; i++) {
    const ks_group *series = &start->kernel->series[i];
    if (!ks_same_place(&series->key, &start->series->key)) continue;
    calls += (int64_t)series->launches.count;
    for (size_t k = 0;
         k < series->launches.count && ks_timed_at(&series->launches, k).start <= last; k++)
      start->warmup++;
  }
  return start->warmup <= calls / 4;
}

static bool add_finding(ks_review *review, const slow_start *worst, int64_t kernels, double impact,
                        int64_t warmup) {
  ks_job *job = review->job;
  bool one = worst->count == 1;
  ks_finding finding = {.kind = "slow_start", .kernel = worst->kernel, .fix = KS_MEASURE};
  finding.summary = ks_format(
      job, "Slow first launches of %s cost %s: the first %s of %s%s %s %s, and later ones take %s.",
      ks_say_count(job, kernels, "kernel", "kernels"), KS_NS(impact),
      one ? "launch" : ks_say_count(job, (int64_t)worst->count, "", "launches"),
      worst->kernel->label, ks_say_series(review, worst->kernel, worst->series),
      one ? "takes" : "average", KS_NS(worst->total / (double)worst->count), KS_NS(worst->usual));
  finding.advice = ks_format(
      job,
      "Add warmup = %" PRId64 " to queries, so that means and totals describe the steady state. "
      "If start-up time matters too, look for first-touch page faults (prefetch managed memory), "
      "cold caches and clocks that are still rising.",
      review->overview->views.selection.warmup + warmup);
  finding.evidence_sql =
      ks_evidence_sql(review->overview, (ks_evidence){.columns = KS_TREND_EVIDENCE,
                                                      .table = "kernel_trend",
                                                      .kernel = worst->kernel,
                                                      .series = worst->series});
  return ks_review_add(review, impact, finding);
}

bool ks_find_slow_start(ks_review *review) {
  const ks_overview *overview = review->overview;
  // The first launches of a window or a range are not the first of the run.
  if (overview->views.selection.from != INT64_MIN ||
      ks_selects_ranges(&overview->views.selection) ||
      (overview->turns && overview->loop.first > 1) || !ks_launches_are_comparable(overview))
    return true;
  slow_start worst = {0};
  ks_sample later = {0};
  int64_t kernels = 0, warmup = 0;
  double impact = 0;
  for (size_t i = 0, count = ks_review_kernel_count(review); i < count; i++) {
    const ks_kernel_view *kernel = &overview->kernels.all.items[i];
    double before = impact;
    for (size_t k = 0; k < kernel->series_count && !kernel->communication; k++) {
      slow_start start = {.kernel = kernel, .series = &kernel->series[k]};
      KS_TRY(measure(review->job, &later, &start));
      // A trifle must not raise the warmup for every kernel.
      if (start.excess < 0.0005 * (double)overview->kernels.total || !count_warmup(&start))
        continue;
      *ks_explained(review, start.series) = start.count;
      impact += start.excess;
      warmup = KS_MAX(warmup, start.warmup);
      if (start.excess > worst.excess) worst = start;
    }
    kernels += impact > before;
  }
  return !worst.kernel || !ks_matters_to_kernels(review, impact) ||
         add_finding(review, &worst, kernels, impact, warmup);
}
