#include "export/chrome_trace.h"
#include "functions/function.h"
#include "page/page.h"

// Makes a document of the files. `profile` names them, or is NULL.
typedef char *document_maker(const ks_profiles *profiles, const char *profile);

static void give_document(sqlite3_context *context, int count, sqlite3_value **values,
                          document_maker *make) {
  ks_connection *connection = ks_function_connection(context);
  const char *profile = NULL;
  char *text = NULL;
  ks_profiles profiles;
  ks_sql_job sql;
  ks_sql_job_begin(&sql, connection);
  if ((count == 0 || ks_function_read_profile(&sql.job, values[0], &profile)) &&
      ks_profiles_find(&profiles, &sql.job, connection, profile))
    text = make(&profiles, profile);
  ks_function_give_text(context, &sql.job, text);
  ks_sql_job_end(&sql);
}

static char *make_page(const ks_profiles *profiles, const char *profile) {
  ks_overview overview = {.job = profiles->job,
                          .profile = profile,
                          .views = {.profiles = *profiles, .selection = ks_select_all()}};
  overview.views.selection.steps.which = KS_STEADY_IF_FOUND;
  overview.views.selection.steps.main_kind = true;
  overview.views.selection.nvtx_names = KS_FOLDED_NAMES;
  return ks_page_draw(ks_page_load(&overview), NULL);
}

static char *make_trace(const ks_profiles *profiles, const char *profile) {
  (void)profile;
  size_t pieces;
  ks_chrome_trace *trace = ks_chrome_trace_make(
      &(ks_views){.profiles = *profiles, .selection = ks_select_all()}, false, &pieces);
  return trace ? ks_chrome_trace_text(trace, 0) : NULL;
}

static void report(sqlite3_context *context, int count, sqlite3_value **values) {
  give_document(context, count, values, make_page);
}

static void trace(sqlite3_context *context, int count, sqlite3_value **values) {
  give_document(context, count, values, make_trace);
}

const ks_function ks_report_functions[] = {
    {.name = "kstats_report",
     .parameters = "[profile]",
     .help =
         "One self-contained HTML page of steps, findings and charts; save it with writefile().",
     .most = 1,
     .scalar = report},
    {.name = "kstats_trace",
     .parameters = "[profile]",
     .help = "A Chrome trace for Perfetto, with the critical path; profile_trace chooses steps.",
     .most = 1,
     .scalar = trace},
    {0},
};
