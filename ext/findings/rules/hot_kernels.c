// Where kernel time goes: the few kernels that make most of it, and graphs that hide theirs.
#include <string.h>

#include "findings/limits.h"
#include "findings/sampled/bound.h"

enum {
  HOT_SET_PCT = 80,
  LEAST_SHARE_PCT = 5,  // of kernel time
  LEAST_SPAN_PCT = 2,
  MOST_HOT_KERNELS = 5,
  MOST_TO_PROFILE = 2,  // of those with no known fix
  SHORT_KERNEL_NS = 10000,
};

#define LAYOUT_ADVICE                                                                         \
  "It only converts between memory layouts for cuDNN: keep the model and its inputs in NHWC " \
  "(channels_last) and it goes away."
#define SHARE_COLUMNS "label, share_pct, cum_share_pct, total_ns, calls, bar"

static size_t count_hot_set(const ks_kernel_views *kernels) {
  size_t count = 1;
  while (ks_percent(kernels->all.items[count - 1].running_total, kernels->total) < HOT_SET_PCT)
    count++;
  return count;
}

static const char *say_hot_set(ks_job *job, const ks_kernel_views *kernels, size_t hot) {
  if (hot == 1 || hot == kernels->all.count) return "";
  const char *text =
      ks_format(job, "; the biggest %zu of the %zu kernels make %s", hot, kernels->all.count,
                KS_PERCENT(kernels->all.items[hot - 1].running_total, kernels->total));
  return text ? text : "";
}

// Library kernels whose names give the fix away. The first match wins.
static const struct {
  const char *part;
  ks_fix_name fix;
  const char *advice;
} known_kernels[] = {
    {"nchwToNhwc", KS_TUNE_KERNEL, LAYOUT_ADVICE},
    {"nhwcToNchw", KS_TUNE_KERNEL, LAYOUT_ADVICE},
    {"direct_copy_kernel", KS_FUSE,
     "It only copies tensors or converts their type: remove needless .to(), .contiguous() and "
     "reshapes of strided tensors."},
    {"elementwise_kernel", KS_FUSE,
     "Memory traffic bounds elementwise kernels: fuse them with their neighbours, or use a "
     "narrower data type."},
    {"gemv", KS_TUNE_KERNEL,
     "A product with a single vector is bound by reading the matrix: batch several "
     "vectors, or store it in fewer bits if you can."},
};

static void advise_by_name(ks_finding *finding) {
  const ks_kernel_view *kernel = finding->kernel;
  for (size_t i = 0; i < KS_COUNT(known_kernels) && !finding->advice; i++) {
    if (strstr(kernel->name, known_kernels[i].part))
      finding->advice = known_kernels[i].advice, finding->fix = known_kernels[i].fix;
  }
  if (!finding->advice && kernel->calls >= 100 &&
      ks_sample_mean(&kernel->durations) < SHORT_KERNEL_NS)
    finding->advice = KS_BATCHING_ADVICE, finding->fix = KS_FUSE;
}

// Its user can change neither its code nor, for the better, its type of number. In a framework, an
// unknown one is a library's too, unless it is most of the run, as in a benchmark of one's own.
static bool is_tuned(const ks_review *review, const ks_kernel_view *kernel) {
  ks_element element = ks_kernel_traits_of(kernel->name).element;
  return kernel->category <= KS_MOE && element.bytes < 4 &&
         (ks_is_library_kernel(kernel->name) ||
          (ks_is_framework(review->language) &&
           kernel->total < review->overview->kernels.total / 2));
}

// Returns its impact.
static double advise(const ks_review *review, ks_finding *finding) {
  const ks_kernel_limit *limit = ks_limit_of(review->overview, finding->kernel);
  const ks_verdict *verdict = &limit->verdict;
  if (verdict->source != KS_BY_NCU) advise_by_name(finding);
  // What its name gives away is the more exact, unless samples say otherwise.
  if (finding->advice &&
      (verdict->source != KS_BY_METRICS || ks_bears_out_name(limit, finding->kernel)))
    return (double)finding->kernel->total;
  if (verdict->source != KS_BY_METRICS && verdict->bound != KS_LATENCY_LIMIT &&
      verdict->floor > 0 && ks_tunable_time(limit) == 0) {
    finding->fix = KS_NO_FIX;
    finding->advice =
        verdict->bound == KS_MEMORY_LIMIT
            ? "That is about the most that can be reached, so there is nothing to tune: only fewer "
              "bytes would help, by a narrower data type or by fusing it with its neighbours."
            : "That is about the most that can be reached, so there is nothing to tune: only less "
              "arithmetic or a narrower data type would help.";
    return verdict->judged_ns - verdict->achievable;
  }
  const char *tuning =
      verdict->source == KS_BY_LAUNCH ? NULL : ks_advise_tuning(review, finding->kernel);
  if (tuning) finding->advice = tuning, finding->fix = KS_TUNE_KERNEL;
  if (!finding->advice && is_tuned(review, finding->kernel)) {
    finding->fix = KS_NO_FIX;
    finding->advice = "It is a library's tuned kernel, so only less work or a narrower data type "
                      "would help much.";
  }
  return (double)finding->kernel->total;
}

static const char *advise_profiling(const ks_review *review, const ks_kernel_view *kernel) {
  static const char *const hints[KS_CATEGORY_COUNT] = {
      [KS_GEMM] = " A matrix product gains most from a narrower data type, and from "
                  "sizes that are multiples of 64.",
      [KS_CONV] = " A convolution gains most from half precision, channels_last, "
                  "channels in multiples of 8, and autotuning.",
      [KS_ATTENTION] = " Attention gains most from a newer implementation for this GPU, and from "
                       "not attending to padding.",
  };
  const ks_vendor *vendor = ks_overview_help(review->overview)->vendor;
  return ks_format(
      review->job,
      "Profile a typical launch with %s to see whether compute, memory or latency bounds it%s.%s",
      vendor->kernel_profiler, vendor->has_ncu ? "; ncu_kernels reads the result" : "",
      hints[kernel->category] ? hints[kernel->category] : "");
}

// ", mostly in the range 'forward'".
static const char *say_phase(const ks_review *review, const ks_kernel_view *kernel) {
  const ks_groups *kernels = &review->overview->phase_kernels;
  const ks_group *top = NULL;
  int64_t all = 0;
  for (const ks_group *group = kernels->all.items; group < KS_END(&kernels->all); group++) {
    if (strcmp(ks_time_item(kernels, group, KS_BY_KERNEL), kernel->name) != 0) continue;
    all += group->sums->kernel_ns;
    if (!top || group->sums->kernel_ns > top->sums->kernel_ns) top = group;
  }
  const char *name = top ? ks_time_value(kernels, top, KS_BY_PHASE) : NULL;
  if (!name) return "";
  const char *text = top->sums->kernel_ns == all
                         ? ks_format(review->job, ", in the range '%s'", name)
                         : ks_format(review->job, ", %s of it in the range '%s'",
                                     KS_PERCENT(top->sums->kernel_ns, all), name);
  return text ? text : "";
}

static const char *say_mean(const ks_review *review, const ks_kernel_view *kernel) {
  if (kernel->calls == KS_MAX(review->overview->turns, 1)) return "";
  const char *text =
      ks_format(review->job, review->overview->turns ? ", at %s each" : " that average %s",
                KS_NS(ks_sample_mean(&kernel->durations)));
  return text ? text : "";
}

static bool add_hot_kernel(ks_review *review, ks_finding finding, double impact, size_t hot,
                           bool first) {
  ks_job *job = review->job;
  const ks_kernel_views *kernels = &review->overview->kernels;
  const ks_kernel_view *kernel = finding.kernel;

  finding.summary = ks_format(
      job, "%s takes %s, %s of kernel time, in %s%s%s%s.", kernel->label,
      ks_say_cost(review, (double)kernel->total), KS_PERCENT(kernel->total, kernels->total),
      ks_say_each(review, kernel->calls, "launch", "launches"), say_mean(review, kernel),
      say_phase(review, kernel), first ? say_hot_set(job, kernels, hot) : "");
  const ks_kernel_limit *limit = ks_limit_of(review->overview, kernel);
  const char *clause = ks_say_limit(review, limit);
  if (!clause || *clause) ks_finding_add_clause(review, &finding, clause);
  finding.evidence_sql =
      ks_evidence_sql(review->overview, (ks_evidence){.columns = SHARE_COLUMNS,
                                                      .table = "kernel_share",
                                                      .ending = ks_format(job, "LIMIT %zu", hot)});
  if (limit->verdict.source != KS_BY_NCU &&
      (finding.fix != KS_NO_FIX || limit->verdict.source == KS_BY_LAUNCH))
    finding.example = ks_typical_launch(kernel->shapes.items[0].series);
  return ks_review_add(review, impact, finding);
}

bool ks_find_hot_kernels(ks_review *review) {
  const ks_kernel_views *kernels = &review->overview->kernels;
  size_t hot = count_hot_set(kernels);
  for (size_t i = 0, added = 0, to_profile = 0; i < hot && added < MOST_HOT_KERNELS; i++) {
    const ks_kernel_view *kernel = &kernels->all.items[i];
    if (!(ks_percent(kernel->total, kernels->total) >= LEAST_SHARE_PCT) ||
        !(ks_percent(kernel->total, review->overview->usage.span) >= LEAST_SPAN_PCT))
      break;
    // Graphs and communication have rules of their own, and profiling a launch is no help with
    // either.
    if (kernel->graph || kernel->communication) continue;
    ks_finding finding = {.kind = "hot_kernel", .kernel = kernel, .fix = KS_MEASURE};
    double impact = advise(review, &finding);
    // The finding about its category, or about tiny kernels, has the same fix.
    bool told = review->categories_told >> kernel->category & 1;
    if (told && (kernels->categories[kernel->category].top != kernel || !finding.advice)) continue;
    if (review->launch_bound_told && finding.advice &&
        strcmp(finding.advice, KS_BATCHING_ADVICE) == 0)
      continue;
    if (!finding.advice && to_profile++ >= MOST_TO_PROFILE) continue;
    if (!finding.advice) finding.advice = advise_profiling(review, kernel);
    KS_TRY(add_hot_kernel(review, finding, impact, hot, added++ == 0));
  }
  return true;
}

bool ks_find_hidden_graphs(ks_review *review) {
  const ks_kernel_views *kernels = &review->overview->kernels;
  ks_finding finding = {.kind = "hidden_graphs", .fix = KS_MEASURE};
  int64_t total = 0, calls = 0, graphs = 0;
  for (size_t i = 0; i < kernels->all.count; i++) {
    const ks_kernel_view *kernel = &kernels->all.items[i];
    if (!kernel->graph) continue;
    if (!graphs++) finding.kernel = kernel;
    total += kernel->total;
    calls += kernel->calls;
  }
  if (!(ks_percent(total, kernels->total) >= LEAST_SHARE_PCT)) return true;
  finding.summary = ks_format(
      review->job, "%s, %s of kernel time, is in %s of %s whose kernels were not recorded.",
      ks_say_cost(review, (double)total), KS_PERCENT(total, kernels->total),
      ks_say_each(review, calls, "launch", "launches"),
      ks_say_count(review->job, graphs, "CUDA graph", "CUDA graphs"));
  finding.advice = "Record again with graph nodes traced; until then, no table can say which "
                   "kernels take this time.";
  finding.evidence_sql =
      ks_evidence_sql(review->overview, (ks_evidence){.columns = SHARE_COLUMNS,
                                                      .table = "kernel_share",
                                                      .condition = "name LIKE '[CUDA graph%'"});
  finding.next_command = ks_overview_help(review->overview)->graph_nodes_command;
  return ks_review_add(review, (double)total, finding);
}
