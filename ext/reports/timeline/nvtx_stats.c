#include "reports/timeline/shared.h"

#define PARTS "file, pid, step"

static bool add_row(ks_query *query, const ks_views *all, const ks_groups *groups,
                    const ks_group *group) {
  const ks_sums *sums = group->sums;
  ks_part part = ks_group_part(all, groups, group);
  bool unknown = sums->unlinked && !sums->kernels && !sums->gpu_busy_ns;
  ks_row_text(query, ks_group_name(groups, group));
  ks_row_text(query, ks_groups_text(groups, group->key.kinds[0]));
  ks_row_count_and_total(query, &group->durations);
  ks_row_integer(query, ks_sample_count(&group->durations) ? sums->self_ns : KS_NULL);
  ks_row_median_and_tail(query, &group->durations);
  ks_row_integer(query, unknown ? KS_NULL : sums->kernels);
  ks_row_integer(query, unknown ? KS_NULL : sums->kernel_ns);
  ks_row_integer(query, unknown ? KS_NULL : sums->gpu_busy_ns);
  ks_row_integer(query, unknown ? KS_NULL : sums->gpu_span_ns);
  ks_row_split(query, &part);
  ks_row_parts(query, &part, 0);
  return ks_row_end(query);
}

// Whether a range may be listed for its launches alone.
static bool chooses(const ks_query *query) {
  static const char *const names[] = {"from_time", "to_time",  "device", "stream",
                                      "in_range",  "nvtx",     "steps",  "in_category",
                                      "in_code",   "in_module"};
  for (size_t i = 0; i < KS_COUNT(names); i++) {
    if (ks_argument_given(query, names[i])) return true;
  }
  return false;
}

static bool run(ks_query *query) {
  ks_groups groups;
  // The GPU's side is most of the work, and is read only where it can show.
  bool gpu =
      ks_any_column_wanted(query, "kernels, kernel_ns, gpu_busy_ns, gpu_span_ns") || chooses(query);
  ks_views *all = ks_read_views(query, PARTS, gpu ? KS_RANGE_SUMMARY : KS_RANGES);
  KS_TRY(all);
  all->points = ks_median_and_tail;
  KS_TRY(ks_pool_summaries(all, gpu ? ks_summarize_ranges : ks_summarize_ranges_on_host, &groups) &&
         ks_check_summary(all, &groups.seen, "range", KS_RANGE_RECORDS) && ks_check_gpu_place(all));
  for (size_t i = 0; i < groups.all.count; i++)
    KS_TRY(add_row(query, all, &groups, &groups.all.items[i]));
  return true;
}

static const ks_column columns[] = {
    KS_COLUMN("name", TEXT, "The range's name."),
    KS_COLUMN("domain", TEXT, "Its NVTX domain; NULL for the default one."),
    KS_COLUMN("instances", INTEGER, "How often it was entered."),
    KS_COLUMN("cpu_ns", INTEGER, "The sum of the instances' durations on the CPU."),
    KS_COLUMN("cpu_self_ns", INTEGER, "How much of cpu_ns it was its thread's innermost range."),
    KS_COLUMN("cpu_p50_ns", REAL, "The median instance."),
    KS_COLUMN("cpu_p99_ns", REAL, "The 99th percentile instance."),
    KS_COLUMN("kernels", INTEGER, "Kernels launched inside it, at any depth."),
    KS_COLUMN("kernel_ns", INTEGER, "The sum of their durations."),
    KS_COLUMN("gpu_busy_ns", INTEGER,
              "The time in which any of its kernels, copies or memsets ran, summed over GPUs."),
    KS_COLUMN("gpu_span_ns", INTEGER,
              "From each instance's first operation to its last, summed over instances and GPUs."),
    KS_SPLIT_COLUMN,
    KS_PROCESS_COLUMNS,
    KS_STEP_COLUMN,
    {0},
};

static const ks_argument arguments[] = {KS_PROFILE_ARGUMENT,
                                        KS_WINDOW_ARGUMENTS,
                                        KS_WARMUP_ARGUMENT,
                                        KS_PLACE_ARGUMENTS,
                                        KS_RANGE_ARGUMENTS,
                                        KS_GRAPHS_ARGUMENT,
                                        KS_SPLIT_BY(PARTS),
                                        KS_METHOD_ARGUMENT,
                                        KS_STEP_ARGUMENTS,
                                        KS_CATEGORY_ARGUMENT,
                                        {0}};

const ks_table ks_nvtx_stats_table = {
    .name = "nvtx_stats",
    .help =
        "Each NVTX range's time on the CPU, and the GPU work launched inside it, biggest first.",
    .columns = columns,
    .arguments = arguments,
    .positional = 1,
    .run = run,
};
