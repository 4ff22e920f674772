#include "reports/grouped.h"
#include "util/units.h"

static bool make_row(ks_query *query, void *state, size_t row) {
  const ks_kernel_groups *loaded = state;
  const ks_group *group = &loaded->groups.all.items[row];
  ks_row_text(query, ks_group_label(&loaded->groups, group));
  ks_row_group_share(query, group, group->durations.total);
  ks_row_group_share(query, group, group->running_total);
  ks_row_group_total(query, group);
  ks_row_integer(query, (int64_t)ks_sample_count(&group->durations));
  ks_row_text(query,
              ks_format_bar(ks_percent(group->durations.total, group->part_total) / 100).text);
  ks_row_group_identity(query, loaded, group);
  ks_row_group_exclusive(query, group);
  return ks_row_end(query);
}

static bool run(ks_query *query) {
  ks_kernel_groups *loaded = ks_alloc(query->job, 1, sizeof *loaded);
  return loaded && ks_read_groups(query, loaded) &&
         ks_rows_add(query, loaded->groups.all.count, make_row, loaded);
}

static const ks_column columns[] = {
    KS_LABEL_COLUMN,
    KS_COLUMN("share_pct", REAL,
              "The share of all selected kernel time, or of its split where split_by is given."),
    KS_COLUMN("cum_share_pct", REAL,
              "share_pct summed over this row and the bigger ones of its split."),
    KS_COLUMN("total_ns", INTEGER, "The sum of the launches' durations."),
    KS_COLUMN("calls", INTEGER, "Launches; 0 where warmup took them all."),
    KS_COLUMN("bar", TEXT, "share_pct as a bar, at 5 % a character."),
    KS_SPLIT_COLUMN,
    KS_HIDDEN("name", TEXT, KS_NAME_HELP),
    KS_PART_COLUMNS,
    KS_CATEGORY_COLUMN,
    KS_EXCLUSIVE_COLUMN,
    {0},
};

static const ks_argument arguments[] = {
    KS_PROFILE_ARGUMENT, KS_LAUNCH_ARGUMENTS, KS_SPLIT_ARGUMENT, {0}};

const ks_table ks_kernel_share_table = {
    .name = "kernel_share",
    .help = "The 80/20 view: each kernel's share of kernel time, and the running total.",
    .columns = columns,
    .arguments = arguments,
    .positional = 1,
    .run = run,
};
