// A phase or a kind of kernel that takes much of the time, and has a known fix.
#include "findings/rule.h"

enum {
  PHASE_PCT = 5,
  FEWEST_TO_FUSE = 10,
  MANY_LAUNCHES = 50,
  VERY_MANY_LAUNCHES = 200,
  TINY_KERNEL_NS = 10000
};

static const struct {
  ks_category category;
  int least_pct;  // of kernel time
  const char *advice;
} categories[] = {
    {KS_ELEMENTWISE, 30,
     "Each reads and writes whole tensors to do next to no arithmetic, so fuse them. A narrower "
     "data type cuts their traffic too."},
    {KS_LAYOUT, 10,
     "They only rearrange data: keep one layout throughout (channels_last for convolutions), and "
     "write results where they are needed in place of concatenating them."},
};

static bool review_category(ks_review *review, size_t rule) {
  const ks_overview *overview = review->overview;
  ks_category category = categories[rule].category;
  ks_category_sum sum = overview->kernels.categories[category];
  // Only many launches can be fused, and one kernel that makes most of it is a hot kernel.
  if (ks_per_step(overview, (double)sum.calls) < FEWEST_TO_FUSE ||
      4 * (double)sum.top->total > 3 * (double)sum.total ||
      !(ks_percent(sum.total, overview->kernels.total) >= categories[rule].least_pct) ||
      !ks_matters_to_span(review, (double)sum.total))
    return true;
  review->categories_told |= 1U << category;
  ks_job *job = review->job;
  ks_finding finding = {.kind = "dominant_category",
                        .advice = categories[rule].advice,
                        .fix = KS_FUSE,
                        .whose = {KS_ALL_WORK, .category = ks_category_name(category)}};
  const char *name = ks_category_name(category);
  finding.summary =
      ks_format(job, "%c%s kernels take %s, %s of kernel time, in %s; the biggest is %s.",
                name[0] - 'a' + 'A', name + 1, ks_say_cost(review, (double)sum.total),
                KS_PERCENT(sum.total, overview->kernels.total),
                ks_say_each(review, sum.calls, "launch", "launches"), sum.top->label);
  finding.evidence_sql = ks_evidence_sql(
      overview, (ks_evidence){.columns = "category, share_pct, total_ns, calls, top_label",
                              .table = "category_stats"});
  return ks_review_add(review, (double)sum.total, finding);
}

bool ks_find_dominant_categories(ks_review *review) {
  for (size_t i = 0; i < KS_COUNT(categories); i++) KS_TRY(review_category(review, i));
  return true;
}

// The time of a phase's kernels that are not an optimizer's own.
static double unfused_time(const ks_overview *overview, const char *phase) {
  const ks_groups *kernels = &overview->phase_kernels;
  double time = 0;
  for (const ks_group *group = kernels->all.items; group < KS_END(&kernels->all); group++) {
    if (group->sums->kernels && strcmp(ks_time_item(kernels, group, KS_BY_PHASE), phase) == 0 &&
        ks_category_of(overview->views.kernels.category_rules,
                       ks_time_value(kernels, group, KS_BY_KERNEL)) != KS_OPTIMIZER)
      time += (double)group->sums->kernel_ns;
  }
  return time;
}

static const char *advise_phase(const ks_review *review, const char *name, const ks_sums *sums,
                                ks_fix_name *fix) {
  *fix = KS_FUSED_OPTIMIZER;
  double launches = (double)sums->kernels / (double)review->overview->turns;
  if (launches >= MANY_LAUNCHES && ks_contains_nocase(name, "zero_grad"))
    return "It fills each gradient with zeros: drop the gradients instead, which launches nothing.";
  if (launches >= MANY_LAUNCHES && ks_contains_nocase(name, "optim") &&
      2 * unfused_time(review->overview, name) > (double)sums->kernel_ns)
    return "It updates one tensor at a time, with several kernels each. A fused optimizer does it "
           "in a few launches.";
  *fix = ks_is_mostly_replayed(review->overview) ? KS_FUSE : KS_GRAPHS;
  if (launches >= VERY_MANY_LAUNCHES && sums->kernel_ns < sums->kernels * TINY_KERNEL_NS &&
      !review->launch_bound_told)
    return ks_is_mostly_replayed(review->overview)
               ? "Its kernels are so short that their number is the cost, even replayed from a "
                 "graph as they are: fuse them."
               : "Its kernels are so short that their number is the cost: capture the phase in a "
                 "{API} "
                 "graph, or fuse them.";
  return NULL;
}

bool ks_find_costly_phases(ks_review *review) {
  const ks_overview *overview = review->overview;
  const ks_groups *phases = &overview->phases;
  for (size_t i = 0; overview->turns && i < phases->all.count; i++) {
    const ks_group *phase = &phases->all.items[i];
    const ks_sums *sums = phase->sums;
    const char *name = ks_time_value(phases, phase, KS_BY_PHASE);
    if (!(ks_percent(phase->durations.total, overview->usage.span) >= PHASE_PCT)) break;
    ks_finding finding = {.kind = "costly_phase",
                          .whose = {KS_ALL_WORK, KS_ALL_CAUSES, .phase = name}};
    finding.advice = name ? advise_phase(review, name, sums, &finding.fix) : NULL;
    if (!finding.advice) continue;
    finding.summary =
        ks_format(review->job, "The range '%s' takes %s, and launches %s that average %s.", name,
                  ks_say_loss(review, (double)phase->durations.total),
                  ks_say_each(review, sums->kernels, "kernel", "kernels"),
                  KS_NS((double)sums->kernel_ns / (double)sums->kernels));
    finding.evidence_sql = ks_evidence_sql(
        overview, (ks_evidence){.columns = "name, instances, cpu_ns, kernels, kernel_ns",
                                .table = "nvtx_stats",
                                .folded = true,
                                .condition = ks_evidence_equals(review->job, "name", name)});
    KS_TRY(ks_review_add(review, (double)phase->durations.total, finding));
  }
  return true;
}
