// Launches with too few blocks to give every SM one.
#include <math.h>

#include "findings/rule.h"

// Shorter kernels gain little from more blocks; launch_bound is the rule for them.
enum { SHORTEST_NS = 10000 };

typedef struct {
  const ks_group *series;
  double blocks;
  int64_t sms;
  double waste;  // the time saved if the work spread over every SM
} filling;

// By file and device, the sum of the compute kernels' durations.
typedef struct {
  ks_keys keys;
  double *totals;
} device_sums;

static bool sum_by_device(const ks_overview *overview, device_sums *sums) {
  for (size_t i = 0, number; i < overview->kernels.all.count; i++) {
    const ks_kernel_view *kernel = &overview->kernels.all.items[i];
    for (size_t k = 0; k < kernel->series_count && !kernel->communication; k++) {
      const ks_group *series = &kernel->series[k];
      KS_TRY(ks_keys_add(&sums->keys, (int64_t[]){series->key.file, series->key.device}, &number));
      sums->totals[number] += (double)series->durations.total;
    }
  }
  return true;
}

// How many compute kernels run at once on a series' device, on average.
static double concurrency(const ks_overview *overview, const device_sums *sums,
                          const ks_group_key *key) {
  const ks_usages *usages = &overview->files[key->file].usages;
  for (size_t i = 0, number; i < usages->count; i++) {
    const ks_usage *usage = &usages->items[i];
    if (usage->lane.device == key->device && usage->compute &&
        ks_keys_find(&sums->keys, (int64_t[]){key->file, key->device}, &number))
      return fmax(1, sums->totals[number] / (double)usage->compute);
  }
  return 1;
}

static filling measure(const ks_overview *overview, const device_sums *sums,
                       const ks_group *series) {
  const ks_group_key *key = &series->key;
  const ks_machine *gpu =
      ks_machine_of(ks_limits_machines(&overview->limits, (size_t)key->file), key->device);
  filling found = {
      .series = series, .blocks = 1, .sms = key->sm_count ? key->sm_count : gpu->sm_count};
  for (size_t axis = 0; axis < 3; axis++) found.blocks *= (double)KS_MAX(key->grid[axis], 0);
  if (found.blocks < 1 || found.sms <= 0 || ks_quantile(&series->durations, 50) < SHORTEST_NS)
    return found;
  double filled = found.blocks / (double)found.sms * concurrency(overview, sums, key);
  if (filled <= 0.5) found.waste = (double)series->durations.total * (1 - filled);
  return found;
}

static bool add_finding(ks_review *review, const ks_kernel_view *kernel, const filling *worst,
                        double impact) {
  ks_job *job = review->job;
  const ks_group *series = worst->series;
  ks_finding finding = {.kind = "small_grid", .kernel = kernel, .fix = KS_FILL_GPU};
  finding.summary = ks_format(
      job, "%s runs for %s in %s with only %s (%s) for the %" PRId64 " %ss of its %s%s%s.",
      kernel->label, ks_say_cost(review, (double)series->durations.total),
      ks_say_each(review, (int64_t)series->launches.count, "launch", "launches"),
      ks_say_count(job, (int64_t)worst->blocks, "block", "blocks"), ks_say_shape(job, &series->key),
      worst->sms, ks_overview_help(review->overview)->vendor->processor,
      series->key.sm_count ? "context" : "GPU", ks_say_place(review, &series->key),
      impact > worst->waste ? ", and has more launches with too few" : "");
  bool is_library = ks_is_library_kernel(kernel->name);
  finding.advice =
      is_library ? "A library chose this grid from the size of its input: give each call more "
                   "work, as by a bigger batch, or run other work beside it on another stream."
                 : "A block runs on one {SM}, so most of the GPU has nothing to do: split the work "
                   "into more blocks, batch several launches into one, or run other work beside it "
                   "on another stream.";
  finding.evidence_sql =
      ks_evidence_sql(review->overview,
                      (ks_evidence){.columns = "grid, block, calls, total_ns, p50_ns",
                                    .table = "kernel_stats",
                                    .by_shape = true,
                                    .condition = ks_evidence_equals(job, "label", kernel->label)});
  finding.example = ks_typical_launch(series);
  return ks_review_add(review, impact, finding);
}

bool ks_find_small_grids(ks_review *review) {
  device_sums sums = {{.job = review->job, .width = 2},
                      ks_alloc(review->job, review->overview->series.all.count, sizeof(double))};
  KS_TRY(sums.totals && sum_by_device(review->overview, &sums));
  for (size_t i = 0, count = ks_review_kernel_count(review); i < count; i++) {
    const ks_kernel_view *kernel = &review->overview->kernels.all.items[i];
    filling worst = {0};
    double impact = 0;
    // Communication kernels take few SMs on purpose.
    for (size_t k = 0; k < kernel->series_count && !kernel->communication; k++) {
      filling found = measure(review->overview, &sums, &kernel->series[k]);
      impact += found.waste;
      if (found.waste > worst.waste) worst = found;
    }
    if (worst.series && ks_matters_to_kernels(review, impact))
      KS_TRY(add_finding(review, kernel, &worst, impact));
  }
  return true;
}
