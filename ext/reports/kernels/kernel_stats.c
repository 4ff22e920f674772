#include "reports/grouped.h"
#include "stats/dist.h"

static bool make_row(ks_query *query, void *state, size_t row) {
  const ks_kernel_groups *loaded = state;
  const ks_group *group = &loaded->groups.all.items[row];
  ks_slice dist = {0};
  if (ks_column_wanted(query, "dist")) KS_TRY(ks_dist_encode(query->job, &group->durations, &dist));
  ks_row_text(query, ks_group_label(&loaded->groups, group));
  ks_row_integer(query, (int64_t)ks_sample_count(&group->durations));
  ks_row_group_total(query, group);
  ks_row_group_share(query, group, group->durations.total);
  ks_row_spread(query, &group->durations, ks_read_method(query));
  ks_row_group_identity(query, loaded, group);
  ks_row_blob(query, dist);
  ks_free(query->job, (void *)dist.bytes);
  ks_row_group_exclusive(query, group);
  return ks_row_end(query);
}

static bool run(ks_query *query) {
  ks_kernel_groups *loaded = ks_alloc(query->job, 1, sizeof *loaded);
  return loaded && ks_read_groups(query, loaded) && ks_groups_sort_samples(&loaded->groups, NULL) &&
         ks_rows_add(query, loaded->groups.all.count, make_row, loaded);
}

static const ks_column columns[] = {
    KS_LABEL_COLUMN,
    KS_COLUMN("calls", INTEGER, "Launches; 0 where warmup took them all."),
    KS_COLUMN("total_ns", INTEGER, "The sum of their durations."),
    KS_COLUMN("share_pct", REAL,
              "The share of all selected kernel time, or of its split where split_by is given."),
    KS_SPREAD_COLUMNS,
    KS_SPLIT_COLUMN,
    KS_COLUMN("name", TEXT, KS_NAME_HELP),
    KS_PART_COLUMNS,
    KS_CATEGORY_COLUMN,
    KS_HIDDEN("dist", BLOB, "The exact distribution of the durations, for the dist functions."),
    KS_EXCLUSIVE_COLUMN,
    {0},
};

static const ks_argument arguments[] = {
    KS_PROFILE_ARGUMENT, KS_LAUNCH_ARGUMENTS, KS_SPLIT_ARGUMENT, KS_METHOD_ARGUMENT, {0}};

const ks_table ks_kernel_stats_table = {
    .name = "kernel_stats",
    .help = "Each kernel's time and the spread of its durations, biggest first.",
    .columns = columns,
    .arguments = arguments,
    .positional = 1,
    .run = run,
};
