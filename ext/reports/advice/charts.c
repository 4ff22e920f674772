// kernel_histogram and kernel_trend.
#include <inttypes.h>

#include "analysis/charts/edges.h"
#include "analysis/charts/histogram.h"
#include "analysis/charts/trend.h"
#include "reports/grouped.h"
#include "util/units.h"

// 0 where the argument is not given.
static bool read_count(ks_query *query, const char *name, size_t *count) {
  int64_t given = ks_argument_integer(query, name, 0);
  *count = (size_t)given;
  return !ks_argument_given(query, name) || (given >= 1 && given <= KS_MAX_BINS) ||
         ks_fail(query->job, "%s is %" PRId64 "; it must be from 1 to %d", name, given,
                 KS_MAX_BINS);
}

static bool end_row(ks_query *query, const ks_kernel_groups *loaded, const ks_group *group,
                    double bar, int64_t total) {
  ks_row_text(query, ks_format_bar(bar).text);
  ks_row_group_identity(query, loaded, group);
  ks_row_integer(query, total);
  return ks_row_end(query);
}

static bool run_histogram(ks_query *query) {
  size_t bins;
  ks_kernel_groups loaded;
  ks_scale scale = (ks_scale)ks_argument_choice(query, "scale");
  KS_TRY(read_count(query, "bins", &bins) && ks_read_kernel_groups(query, &loaded));
  for (size_t i = 0; i < loaded.groups.all.count; i++) {
    const ks_group *group = &loaded.groups.all.items[i];
    ks_histogram histogram;
    KS_TRY(ks_histogram_make(query->job, &group->durations, bins, scale, &histogram));
    for (size_t k = 0; k < histogram.bins.count; k++) {
      const ks_bin *bin = &histogram.bins.items[k];
      ks_row_text(query, ks_group_label(&loaded.groups, group));
      ks_row_integer(query, bin->low);
      ks_row_integer(query, bin->high);
      ks_row_integer(query, bin->calls);
      KS_TRY(end_row(query, &loaded, group, (double)bin->calls / (double)histogram.most_calls,
                     bin->total));
    }
    KS_VECTOR_FREE(query->job, &histogram.bins);
  }
  return true;
}

static bool run_trend(ks_query *query) {
  size_t slices;
  ks_kernel_groups loaded = {.timed = true};
  KS_TRY(read_count(query, "slices", &slices) && ks_read_selection(query, &loaded.selection) &&
         ks_read_profiles(query, "profile", &loaded.profiles) && ks_kernel_groups_load(&loaded) &&
         ks_keep_kernel_groups(query, &loaded));
  for (size_t i = 0; i < loaded.groups.all.count; i++) {
    const ks_group *group = &loaded.groups.all.items[i];
    ks_trend trend;
    KS_TRY(ks_trend_make(query->job, group, 1, slices, ks_read_method(query), &trend));
    for (size_t k = 0; k < trend.slices.count; k++) {
      const ks_time_slice *slice = &trend.slices.items[k];
      ks_row_text(query, ks_group_label(&loaded.groups, group));
      ks_row_integer(query, slice->start);
      ks_row_integer(query, slice->end);
      ks_row_integer(query, slice->calls);
      ks_row_real(query, slice->p50);
      ks_row_real(query, slice->p99);
      ks_row_integer(query, slice->max);
      KS_TRY(end_row(query, &loaded, group, slice->p50 / trend.highest_p50, slice->total));
    }
    KS_VECTOR_FREE(query->job, &trend.slices);
  }
  return true;
}

#define CLOSING_COLUMNS(bar_help)                                                           \
  KS_COLUMN("bar", TEXT, bar_help), KS_SPLIT_COLUMN, KS_HIDDEN("name", TEXT, KS_NAME_HELP), \
      KS_PART_COLUMNS, KS_CATEGORY_COLUMN,                                                  \
      KS_HIDDEN("total_ns", INTEGER, "The sum of those launches' durations.")

static const ks_column histogram_columns[] = {
    KS_LABEL_COLUMN,
    KS_COLUMN("low_ns", INTEGER, "The bin holds durations of at least this."),
    KS_COLUMN("high_ns", INTEGER, "The bin holds durations of less than this."),
    KS_COLUMN("calls", INTEGER, "The launches in the bin."),
    CLOSING_COLUMNS("calls as a bar, full for the kernel's fullest bin."),
    {0},
};

static const ks_argument histogram_arguments[] = {
    KS_KERNEL_ARGUMENT,
    KS_PROFILE_ARGUMENT,
    KS_LAUNCH_ARGUMENTS,
    KS_SPLIT_ARGUMENT,
    KS_ARGUMENT("bins", KS_INTEGER, "How many bins; by default up to 24, with round edges."),
    KS_CHOICES("scale", KS_SCALE_NAMES,
               "Bins of equal width or of equal ratio; auto is log where the longest launch takes "
               "4 times the shortest or more."),
    {0},
};

const ks_table ks_kernel_histogram_table = {
    .name = "kernel_histogram",
    .help = "A histogram of the durations of each kernel that matches: modes and tails.",
    .columns = histogram_columns,
    .arguments = histogram_arguments,
    .positional = 2,
    .run = run_histogram,
};

static const ks_column trend_columns[] = {
    KS_LABEL_COLUMN,
    KS_COLUMN("start_ns", INTEGER, "The slice holds launches that start at or after this time."),
    KS_COLUMN("end_ns", INTEGER, "The slice holds launches that start before this time."),
    KS_COLUMN("calls", INTEGER, "The launches in the slice."),
    KS_COLUMN("p50_ns", REAL, "Their median duration; NULL in an empty slice."),
    KS_COLUMN("p99_ns", REAL, "Their 99th percentile."),
    KS_COLUMN("max_ns", INTEGER, "Their longest duration."),
    CLOSING_COLUMNS("p50_ns as a bar, full for the kernel's slowest slice."),
    {0},
};

static const ks_argument trend_arguments[] = {
    KS_KERNEL_ARGUMENT,
    KS_PROFILE_ARGUMENT,
    KS_LAUNCH_ARGUMENTS,
    KS_SPLIT_ARGUMENT,
    KS_ARGUMENT("slices", KS_INTEGER,
                "How many equal slices of time; by default 20, and no more than launches."),
    KS_METHOD_ARGUMENT,
    {0},
};

const ks_table ks_kernel_trend_table = {
    .name = "kernel_trend",
    .help = "The durations of each kernel that matches, over time: drift, warm-up, throttling.",
    .columns = trend_columns,
    .arguments = trend_arguments,
    .positional = 2,
    .run = run_trend,
};
