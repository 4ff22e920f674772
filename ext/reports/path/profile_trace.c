#include "export/chrome_trace.h"
#include "reports/timeline/shared.h"

static bool make_row(ks_query *query, void *json, size_t row) {
  (void)row;
  ks_row_text(query, json);
  return ks_row_end(query);
}

// A row that is made on demand is not copied.
static bool run(ks_query *query) {
  ks_views *all = ks_read_views(query, "", 0);
  const char *json = all ? ks_chrome_trace_make(all) : NULL;
  return json && ks_rows_on_demand(query, 1, make_row, (void *)json);
}

static const ks_column columns[] = {KS_COLUMN("json", TEXT, "The trace; save it as UTF-8."), {0}};

static const ks_argument arguments[] = {KS_PROFILE_ARGUMENT,
                                        KS_WINDOW_ARGUMENTS,
                                        KS_PLACE_ARGUMENTS,
                                        KS_RANGE_ARGUMENTS,
                                        KS_NAME_KIND_ARGUMENT,
                                        KS_STEP_ARGUMENTS,
                                        {0}};

const ks_table ks_profile_trace_table = {
    .name = "profile_trace",
    .help = "The Chrome trace of kstats_trace(), for chosen steps or another part of the profile.",
    .columns = columns,
    .arguments = arguments,
    .positional = 1,
    .run = run,
};
