// Kernels that take longer while communication runs beside them.
#include "findings/rule.h"
#include "util/ordered.h"

enum { FEWEST_LAUNCHES = 5 };

typedef KS_VECTOR(ks_timed) timed_runs;

// When communication runs on a device, as stretches that do not touch.
static bool list_communication(ks_review *review, const ks_group_key *place, timed_runs *runs) {
  const ks_kernel_views *kernels = &review->overview->kernels;
  timed_runs all = {0};
  for (const ks_kernel_view *kernel = kernels->all.items; kernel < KS_END(&kernels->all);
       kernel++) {
    for (size_t i = 0; kernel->communication && i < kernel->series_count; i++) {
      const ks_group *series = &kernel->series[i];
      if (!ks_same_place(&series->key, place)) continue;
      for (size_t k = 0, base = 0; k < series->launches.count; k++)
        KS_TRY(KS_PUSH(review->job, &all, ks_timed_next(&series->launches, k, &base)));
    }
  }
  KS_TRY(KS_ORDERED_MERGE(review->job, runs, &all));
  size_t kept = 0;
  for (size_t i = 0; i < runs->count; i++) {
    ks_timed next = runs->items[i], *last = kept ? &runs->items[kept - 1] : NULL;
    if (last && next.start <= last->start + last->duration) {
      last->duration = KS_MAX(last->duration, next.start + next.duration - last->start);
    } else {
      runs->items[kept++] = next;
    }
  }
  runs->count = kept;
  return true;
}

typedef struct {
  const ks_kernel_view *kernel;
  const ks_group *series;
  double alone, beside;  // medians
  double excess;         // negative where it is faster beside communication
} contention;

static bool measure(ks_job *job, const timed_runs *runs, ks_sample samples[2], contention *found) {
  const ks_timed_list *launches = &found->series->launches;
  for (size_t k = 0; k < 2; k++) samples[k].small.count = samples[k].large.count = 0;
  for (size_t i = 0, next = 0, base = 0; i < launches->count; i++) {
    ks_timed launch = ks_timed_next(launches, i, &base);
    while (next < runs->count &&
           runs->items[next].start + runs->items[next].duration <= launch.start)
      next++;
    int64_t shared = 0;
    for (size_t at = next;
         at < runs->count && runs->items[at].start < launch.start + launch.duration; at++) {
      shared += ks_length(ks_clip(
          (ks_interval){runs->items[at].start, runs->items[at].start + runs->items[at].duration},
          (ks_interval){launch.start, launch.start + launch.duration}));
    }
    if (!shared || shared >= launch.duration / 2)
      KS_TRY(ks_sample_add(job, &samples[shared > 0], launch.duration));
  }
  if (ks_sample_count(&samples[0]) < FEWEST_LAUNCHES ||
      ks_sample_count(&samples[1]) < FEWEST_LAUNCHES)
    return true;
  KS_TRY(ks_sample_sort(job, &samples[0]) && ks_sample_sort(job, &samples[1]));
  found->alone = ks_quantile(&samples[0], 50);
  found->beside = ks_quantile(&samples[1], 50);
  // Launches of one shape may do different work, so those that run alone must all be quicker.
  bool slower = found->beside >= 1.1 * found->alone && found->beside > ks_quantile(&samples[0], 90);
  if (slower || found->alone >= 1.1 * found->beside)
    found->excess = (found->beside - found->alone) * (double)ks_sample_count(&samples[1]);
  return true;
}

static bool add_finding(ks_review *review, const contention *worst, int64_t kernels,
                        double impact) {
  ks_finding finding = {.kind = "slower_beside_comm", .kernel = worst->kernel, .fix = KS_MEASURE};
  finding.summary = ks_format(
      review->job,
      "%s longer beside communication, which costs %s: %s%s takes %s there, and %s alone.",
      ks_say_count(review->job, kernels, "kernel takes", "kernels take"),
      ks_say_loss(review, impact), worst->kernel->label,
      ks_say_series(review, worst->kernel, worst->series), KS_NS(worst->beside),
      KS_NS(worst->alone));
  finding.advice =
      "Overlap is not free: a collective takes {SM}s and memory bandwidth from compute. Give it "
      "fewer (NCCL_MAX_NCHANNELS), or send less, as by reducing gradients in half precision.";
  finding.evidence_sql =
      ks_evidence_sql(review->overview, (ks_evidence){.columns = "low_ns, high_ns, calls, bar",
                                                      .table = "kernel_histogram",
                                                      .kernel = worst->kernel,
                                                      .series = worst->series});
  return ks_review_add(review, impact, finding);
}

bool ks_find_contention(ks_review *review) {
  const ks_overview *overview = review->overview;
  if (overview->usage.communication == overview->usage.exposed_communication) return true;
  ks_keys places = {.job = review->job, .width = 3};
  KS_VECTOR(timed_runs) runs = {0};
  KS_VECTOR(contention) slower = {0};
  ks_sample samples[2] = {0};
  double lost = 0, gained = 0;
  for (size_t i = 0, count = ks_review_kernel_count(review), place; i < count; i++) {
    const ks_kernel_view *kernel = &overview->kernels.all.items[i];
    for (size_t k = 0; k < kernel->series_count && !kernel->communication; k++) {
      contention found = {.kernel = kernel, .series = &kernel->series[k]};
      const ks_group_key *key = &found.series->key;
      if (found.series->launches.count < (size_t)2 * FEWEST_LAUNCHES) continue;
      KS_TRY(ks_keys_add(&places, (int64_t[]){key->file, key->pid, key->device}, &place));
      if (place >= runs.count)
        KS_TRY(KS_PUSH(review->job, &runs, (timed_runs){0}) &&
               list_communication(review, key, &runs.items[place]));
      KS_TRY(measure(review->job, &runs.items[place], samples, &found) && ks_poll(review->job));
      *(found.excess > 0 ? &lost : &gained) += found.excess;
      if (found.excess > 0) KS_TRY(KS_PUSH(review->job, &slower, found));
    }
  }
  if (!slower.count || lost < -3 * gained || !ks_matters_to_kernels(review, lost)) return true;
  const contention *worst = slower.items;
  int64_t kernels = 0;
  for (const contention *found = slower.items; found < KS_END(&slower); found++) {
    kernels += found == slower.items || found[-1].kernel != found->kernel;
    if (found->excess > worst->excess) worst = found;
    *ks_explained(review, found->series) = found->series->launches.count;
  }
  return add_finding(review, worst, kernels, lost);
}
