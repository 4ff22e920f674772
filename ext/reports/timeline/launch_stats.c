#include "reports/timeline/shared.h"

static bool run(ks_query *query) {
  ks_groups groups;
  ks_views *all = ks_read_views(query, KS_SPLIT_NAMES, KS_LAUNCH_SUMMARY);
  KS_TRY(all);
  all->points = ks_median_and_tail;
  KS_TRY(ks_pool_summaries(all, ks_summarize_launches, &groups) &&
         ks_kernels_check(&all->kernels, &all->selection) && ks_kernels_label(&all->kernels));
  for (size_t i = 0; i < groups.all.count; i++) {
    const ks_group *group = &groups.all.items[i];
    const char *name = ks_group_name(&groups, group);
    ks_part part = ks_group_part(all, &groups, group);

    ks_row_text(query, ks_group_label(&groups, group));
    ks_row_integer(query, group->sums->kernels);
    ks_row_count_and_total(query, &group->durations);
    ks_row_median_and_tail(query, &group->durations);
    ks_row_count_and_total(query, &group->sums->waits);
    ks_row_median_and_tail(query, &group->sums->waits);
    ks_row_integer(query, group->sums->kernel_ns);
    ks_row_split(query, &part);
    ks_row_text(query, name);
    ks_row_parts(query, &part, KS_ALL_PARTS);
    ks_row_category(query, name);
    KS_TRY(ks_row_end(query));
  }
  return true;
}

static const ks_column columns[] = {
    KS_LABEL_COLUMN,
    KS_COLUMN("calls", INTEGER, "Launches, with or without an API row."),
    KS_COLUMN("api_count", INTEGER,
              "Their launch calls; a graph's counts once, for its first kernel."),
    KS_COLUMN("api_total_ns", INTEGER, "The CPU's time in those calls."),
    KS_COLUMN("api_p50_ns", REAL, "The median call."),
    KS_COLUMN("api_p99_ns", REAL, "The 99th percentile call."),
    KS_COLUMN("queue_count", INTEGER, "Launches that started once their call had returned."),
    KS_COLUMN("queue_total_ns", INTEGER, "The sum of their waits, from that return to the start."),
    KS_COLUMN("queue_p50_ns", REAL,
              "The median wait; a short one means that the GPU had caught up with the CPU."),
    KS_COLUMN("queue_p99_ns", REAL, "The 99th percentile wait."),
    KS_COLUMN("kernel_ns", INTEGER, "The launches' time on the GPU, to set beside api_total_ns."),
    KS_SPLIT_COLUMN,
    KS_COLUMN("name", TEXT, KS_NAME_HELP),
    KS_PART_COLUMNS,
    KS_CATEGORY_COLUMN,
    {0},
};

static const ks_argument arguments[] = {
    KS_PROFILE_ARGUMENT, KS_LAUNCH_ARGUMENTS, KS_SPLIT_ARGUMENT, KS_METHOD_ARGUMENT, {0}};

const ks_table ks_launch_stats_table = {
    .name = "launch_stats",
    .help =
        "What launching each kernel costs the CPU, and how long it then waits; costliest first.",
    .columns = columns,
    .arguments = arguments,
    .positional = 1,
    .run = run,
};
