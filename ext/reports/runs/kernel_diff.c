#include "reports/columns.h"
#include "reports/runs/two_runs.h"

static bool add_row(ks_query *query, const ks_kernel_change *row) {
  // Subtracting twice leaves two doubles whose sum is exactly the delta.
  int64_t delta = row->total[KS_AFTER] - row->total[KS_BEFORE];
  double count_effect = (double)delta - row->change.speed_effect;
  ks_row_text(query, row->label);
  ks_row_text(query, row->verdict);
  ks_row_integer(query, row->calls[KS_BEFORE]);
  ks_row_integer(query, row->calls[KS_AFTER]);
  ks_row_integer(query, row->total[KS_BEFORE]);
  ks_row_integer(query, row->total[KS_AFTER]);
  ks_row_integer(query, delta);
  ks_row_real(query, count_effect);
  ks_row_real(query, (double)delta - count_effect);
  ks_row_real(query, row->change.speed_pct);
  ks_row_real(query, row->change.p_value);
  ks_row_text(query, row->name);
  ks_row_real(query, row->adjusted_p);
  ks_row_real(query, row->change.tail_pct);
  ks_row_real(query, row->change.tail_p_value);
  ks_row_category(query, row->name);
  return ks_row_end(query);
}

static bool run(ks_query *query) {
  ks_kernel_changes changes;
  KS_TRY(ks_read_kernel_changes(query, false, NAN, NULL, &changes));
  for (size_t i = 0; i < changes.count; i++) KS_TRY(add_row(query, &changes.items[i]));
  return true;
}

static const ks_column columns[] = {
    KS_LABEL_COLUMN,
    KS_ONE_OF("verdict", "slower, faster, same, new, gone, unsure",
              "slower, faster, same, new, gone, or unsure where the launches are too few or too "
              "noisy to tell."),
    KS_COLUMN("calls_before", INTEGER, "Launches before."),
    KS_COLUMN("calls_after", INTEGER, "Launches after."),
    KS_COLUMN("total_before_ns", INTEGER, "Their time before."),
    KS_COLUMN("total_after_ns", INTEGER, "Their time after."),
    KS_COLUMN("delta_ns", INTEGER, "After minus before."),
    KS_COLUMN("count_effect_ns", REAL,
              "How much of delta_ns is due to the number and mix of launches."),
    KS_COLUMN(
        "speed_effect_ns", REAL,
        "How much of delta_ns is due to launches of the same shape taking longer or shorter."),
    KS_COLUMN("speed_pct", REAL,
              "How much longer a launch of the same shape takes, by 5 % trimmed means; negative "
              "where faster."),
    KS_COLUMN("p_value", REAL, "Of the Mann-Whitney test, shape by shape; two-sided."),
    KS_COLUMN("name", TEXT, KS_NAME_HELP),
    KS_COLUMN("adjusted_p_value", REAL,
              "p_value, adjusted for the number of kernels; a change needs 0.01 or less."),
    KS_COLUMN("tail_pct", REAL,
              "How much longer the tail is, where there is any sign that it grew."),
    KS_HIDDEN("tail_p_value", REAL,
              "Of the test for a longer tail, before adjusting for the number of kernels."),
    KS_CATEGORY_COLUMN,
    {0},
};

static const ks_argument arguments[] = {
    KS_TWO_RUN_ARGUMENTS,
    KS_LAUNCH_ARGUMENTS,
    KS_MIN_CHANGE_ARGUMENT,
    {0},
};

const ks_table ks_kernel_diff_table = {
    .name = "kernel_diff",
    .help = "What changed for each kernel between two runs, biggest change first. Other arguments "
            "apply to both.",
    .columns = columns,
    .arguments = arguments,
    .positional = 2,
    .run = run,
};
