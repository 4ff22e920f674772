#include "export/chrome_trace.h"
#include "reports/timeline/shared.h"

static bool make_row(ks_query *query, void *trace, size_t row) {
  const char *json = ks_chrome_trace_text(trace, row);
  KS_TRY(json);
  ks_row_text(query, json);
  return ks_row_end(query);
}

// The first piece is made now, so that it can fail now.
static bool run(ks_query *query) {
  ks_views *all = ks_read_views(query, "", 0);
  size_t count;
  ks_chrome_trace *trace =
      all ? ks_chrome_trace_make(all, ks_argument_integer(query, "chunked", 0), &count) : NULL;
  char *first = trace ? ks_chrome_trace_text(trace, 0) : NULL;
  KS_TRY(first);
  if (count > 1) return ks_rows_on_demand(query, count, make_row, trace);
  ks_row_take_text(query, first);
  return ks_row_end(query);
}

static const ks_column columns[] = {KS_COLUMN("json", TEXT, "The trace; save it as UTF-8."), {0}};

static const ks_argument arguments[] = {
    KS_PROFILE_ARGUMENT,
    KS_WINDOW_ARGUMENTS,
    KS_PLACE_ARGUMENTS,
    KS_RANGE_ARGUMENTS,
    KS_NAME_KIND_ARGUMENT,
    KS_STEP_ARGUMENTS,
    KS_ARGUMENT(
        "chunked", KS_FLAG,
        "1 gives rows of about a megabyte, to be joined in order, for a trace of any size."),
    {0}};

const ks_table ks_profile_trace_table = {
    .name = "profile_trace",
    .help = "The Chrome trace of kstats_trace(), of the steps or ranges that the arguments choose.",
    .columns = columns,
    .arguments = arguments,
    .positional = 1,
    .run = run,
};
