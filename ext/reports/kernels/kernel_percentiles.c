#include "reports/grouped.h"
#include "util/units.h"

#define DEFAULT_POINTS "10,30,50,70,80,90,95,98,99,100"

typedef KS_VECTOR(double) point_list;

static bool read_points(ks_query *query, point_list *points) {
  const char *list =
      ks_argument_given(query, "points") ? ks_argument_text(query, "points") : DEFAULT_POINTS;
  for (ks_slice word; ks_list_next(&list, &word);) {
    double p;
    if (!ks_parse_decimal(word, &p) || p < 0 || p > 100) {
      return ks_fail(query->job,
                     "points has '%.*s'; it must be a comma list of numbers from 0 to 100, such as "
                     "'50,99,99.9'",
                     (int)word.size, word.bytes);
    }
    KS_TRY(KS_PUSH(query->job, points, p));
  }
  return true;
}

typedef struct {
  point_list points;
  ks_kernel_groups loaded;
} percentile_rows;

static bool make_row(ks_query *query, void *state, size_t row) {
  const percentile_rows *rows = state;
  const ks_group *group = &rows->loaded.groups.all.items[row / rows->points.count];
  double p = rows->points.items[row % rows->points.count];
  double duration = ks_sample_percentile(&group->durations, p, ks_read_method(query));
  ks_row_text(query, ks_group_label(&rows->loaded.groups, group));
  ks_row_real(query, p);
  ks_row_real(query, duration);
  ks_row_real(query, duration / 1000);
  ks_row_integer(query, (int64_t)ks_sample_count(&group->durations));
  ks_row_group_identity(query, &rows->loaded, group);
  return ks_row_end(query);
}

static bool run(ks_query *query) {
  percentile_rows *rows = ks_alloc(query->job, 1, sizeof *rows);
  KS_TRY(rows && read_points(query, &rows->points) && ks_read_kernel_groups(query, &rows->loaded));
  size_t count;
  if (__builtin_mul_overflow(rows->loaded.groups.all.count, rows->points.count, &count))
    return ks_fail_memory(query->job);
  return ks_rows_add(query, count, make_row, rows);
}

static const ks_column columns[] = {
    KS_LABEL_COLUMN,
    KS_COLUMN("p", REAL, "The percentile, 0 to 100."),
    KS_COLUMN("duration_ns", REAL, "The duration at that percentile."),
    KS_COLUMN("duration_us", REAL, "The same in microseconds."),
    KS_COLUMN("calls", INTEGER, "The launches that it is taken from."),
    KS_SPLIT_COLUMN,
    KS_HIDDEN("name", TEXT, KS_NAME_HELP),
    KS_PART_COLUMNS,
    KS_CATEGORY_COLUMN,
    {0},
};

static const ks_argument arguments[] = {
    KS_KERNEL_ARGUMENT,
    KS_PROFILE_ARGUMENT,
    KS_LAUNCH_ARGUMENTS,
    KS_SPLIT_ARGUMENT,
    KS_ARGUMENT("points", KS_TEXT,
                "The percentiles, as a comma list; by default " DEFAULT_POINTS "."),
    KS_METHOD_ARGUMENT,
    {0},
};

const ks_table ks_kernel_percentiles_table = {
    .name = "kernel_percentiles",
    .help = "The percentiles of each kernel that matches, a row for each.",
    .columns = columns,
    .arguments = arguments,
    .positional = 2,
    .run = run,
};
