// ncu_metrics: every value that Nsight Compute printed, in base units.
#include <math.h>

#include "analysis/ncu/changes.h"
#include "reports/profilers/path_argument.h"

// Without a baseline, only its `after` is set.
static bool make_row(ks_query *query, void *state, size_t row) {
  const ks_ncu_pair *pair = state;
  const ks_ncu_report *report = &pair->after->report;
  const ks_ncu_reading *reading = &report->readings.items[row];
  const ks_ncu_launch *launch = &report->launches.items[reading->launch];
  const ks_ncu_metric *metric = &report->metrics.items[reading->metric];
  ks_row_integer(query, launch->number);
  ks_row_text(query, ks_strings_at(&report->kernels, launch->kernel));
  ks_row_text(query, metric->section);
  ks_row_text(query, metric->name);
  ks_row_real(query, ks_ncu_real(report, metric, &reading->value));
  ks_row_text(query, metric->unit);
  ks_row_text(query, reading->value.has_words ? reading->value.printed : NULL);
  for (size_t end = 0; end < 2; end++) {
    const ks_ncu_value *value =
        reading->extremes ? &report->extremes.items[reading->extremes - 1 + end] : &reading->value;
    ks_row_real(query, ks_ncu_real(report, metric, value));
  }
  ks_row_integer(query, launch->invocations);
  ks_row_text(query, metric->item);
  ks_row_text(query, reading->value.printed);
  ks_row_text(query, metric->printed_unit);
  double before = pair->before ? ks_ncu_value_before(pair, reading) : NAN;
  ks_row_real(query, before);
  ks_row_real(query, ks_ncu_change_pct(before, ks_ncu_real(report, metric, &reading->value)));
  return ks_row_end(query);
}

static bool run(ks_query *query) {
  ks_ncu_pair *pair = ks_alloc(query->job, 1, sizeof *pair);
  KS_TRY(pair);
  if (ks_argument_given(query, "baseline")) {
    KS_TRY(ks_read_ncu(query, "path", true, &pair->after) &&
           ks_read_ncu(query, "baseline", true, &pair->before) &&
           ks_ncu_pair_make(pair, query->job, pair->before, pair->after));
  } else {
    ks_input input;
    ks_ncu *ncu = ks_alloc(query->job, 1, sizeof *ncu);
    KS_TRY(ncu && ks_path_argument_open(query, &input) &&
           ks_ncu_read(query->job, &input, NULL, &ncu->report));
    pair->after = ncu;
  }
  return ks_rows_on_demand(query, pair->after->report.readings.count, make_row, pair);
}

static const ks_column columns[] = {
    KS_COLUMN("launch", INTEGER, "ncu's ID of the launch, or else its position from 0."),
    KS_COLUMN("name", TEXT, "The kernel's name as ncu printed it."),
    KS_COLUMN("section", TEXT, "The section's title; NULL on the raw page."),
    KS_COLUMN("metric", TEXT, "The metric's label or counter name."),
    KS_COLUMN("value", REAL,
              "In `unit`; a summary's average. NULL if not measured or not a number."),
    KS_COLUMN("unit", TEXT, "The base unit, such as ns, hz, byte, byte/s or %."),
    KS_COLUMN("text", TEXT, "The cell where it is more than a number: CachePreferNone, (!) n/a."),
    KS_HIDDEN("min_value", REAL, "A summary's minimum; otherwise the value."),
    KS_HIDDEN("max_value", REAL, "A summary's maximum; otherwise the value."),
    KS_HIDDEN("invocations", INTEGER, "How many launches a summary's row stands for; otherwise 1."),
    KS_HIDDEN("item", TEXT, "The table within the section, under --print-details all."),
    KS_HIDDEN("printed", TEXT, "The cell as the file has it."),
    KS_HIDDEN("printed_unit", TEXT, "The unit as the file has it."),
    KS_COLUMN("before_value", REAL,
              "With a baseline: the value in its launch that pairs with this one."),
    KS_COLUMN("change_pct", REAL, "From that value to this; NULL where that is 0."),
    {0},
};

static const ks_argument arguments[] = {
    KS_NCU_PATH_ARGUMENT, KS_BASELINE_ARGUMENT, KS_DECIMAL_MARK_ARGUMENT, {0}};

const ks_table ks_ncu_metrics_table = {
    .name = "ncu_metrics",
    .help = "Every metric of every launch in Nsight Compute's CSV or text, in base units.",
    .columns = columns,
    .arguments = arguments,
    .positional = 2,
    .reach = KS_READS_FILES,
    .run = run,
};
