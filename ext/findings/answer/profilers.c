// The output of ncu, perf and line_profiler. Their readers say whose file it is.
#include <string.h>

#include "findings/answer/commands.h"
#include "findings/answer/queried.h"
#include "trace/trace.h"

enum { MOST_ROWS = 20, FEWEST_ROWS = 2, MOST_EVENTS = 4, MOST_ADVICE = 3 };

// A query's last column is not drawn. Where it is `item`, its texts make the list; where it is
// `event`, each has its own table. perf_hotspots is last, as folded stacks have the loosest form.
static const struct view {
  const char *table, *sql, *spare;
  const char *list, *list_sql;  // the list's title, and its query if it has its own
  size_t most_items;
  ks_plain_query further[KS_FEWEST_QUERIES];
} views[] = {
    {"line_profile",
     "SELECT function, line, hits, time_ns, per_hit_ns, share_pct, source, file "
     "FROM line_profile(:file) ORDER BY time_ns DESC, rowid",
     "per_hit_ns, hits",
     NULL,
     NULL,
     0,
     {{"the time of each function", "DISTINCT function, function_ns, file", "line_profile",
       "ORDER BY 2 DESC"},
      {"every line, in the source's order", "*", "line_profile", ""}}},
    {"ncu_kernels",
     "SELECT label, launch, duration_ns, compute_pct, memory_pct, dram_pct, occupancy_pct, bound, "
     "CASE row_number() OVER (PARTITION BY name ORDER BY duration_ns DESC, rowid) "
     "WHEN 1 THEN label || ': ' || advice || "
     "coalesce(' ncu: ' || substr(findings, 1, "
     "instr(findings || char(10), char(10)) - 1), '') END AS item "
     "FROM ncu_kernels(:file) ORDER BY duration_ns DESC, rowid",
     "dram_pct, occupancy_pct, launch",
     "What to try",
     NULL,
     MOST_ADVICE,
     {{"all the advice", "label, advice, findings", "ncu_kernels",
       "ORDER BY duration_ns DESC LIMIT 10"},
      {"every metric of the longest launch", "metric, value, unit", "ncu_metrics", NULL}}},
    {"perf_stat",
     "SELECT run, time_ns, cpu, pmu, event, modifier, value, unit, variance_pct, running_pct, "
     "status "
     "FROM perf_stat(:file)",
     "running_pct, variance_pct, run",
     "Verdict",
     "SELECT 'run ' || run || coalesce(' on ' || pmu, '') || ': ' || verdict AS item FROM "
     "perf_summary(:file)",
     MOST_ROWS,
     {{"the ratios behind the verdict", "*", "perf_summary", ""},
      {"every reading", "*", "perf_stat", ""}}},
    {"perf_hotspots",
     "SELECT symbol, module, self_pct, total_pct, cum_share_pct, samples, bar, event FROM "
     "perf_hotspots(:file)",
     "samples, bar, cum_share_pct",
     NULL,
     NULL,
     0,
     {{"the time of each library", "event, module, sum(self_pct) AS self_pct", "perf_hotspots",
       "GROUP BY 1, 2 ORDER BY 1, 3 DESC"},
      {"every function", "*", "perf_hotspots", ""}}},
};

static const char *event_of(const ks_block *rows, size_t row) {
  bool has_events = strcmp(rows->all.items[rows->all.count - 1].key, "event") == 0;
  const char *event = has_events ? ks_block_text(rows, row, "event") : NULL;
  return event ? event : "";
}

static bool add_tables(ks_document *document, const struct view *view, const ks_block *rows) {
  ks_text others = {.job = document->job};
  for (size_t first = 0, events = 0, count; first < rows->rows; first += count) {
    const char *event = event_of(rows, first);
    for (count = 1;
         first + count < rows->rows && strcmp(event_of(rows, first + count), event) == 0;)
      count++;
    if (events++ >= MOST_EVENTS) {
      ks_text_printf(&others, "%s%s", others.size ? ", " : "", event);
      continue;
    }
    ks_block *table = ks_document_append(document, ks_block_make(document->job, *rows));
    KS_TRY(table);
    table->values.items += first * rows->all.count;
    table->rows = KS_MIN(count, MOST_ROWS), table->drawn--, table->spare = view->spare;
    if (*event) table->title = ks_format(document->job, "Event: %s", event);
    table->fewest_rows = FEWEST_ROWS, table->hidden_rows = count - table->rows;
    table->rest = view->table, table->note = ks_say_hidden_rows(table, table->hidden_rows);
  }
  return !others.size ||
         ks_add_remark(document, "events", "Events",
                       ks_format(document->job, "%s also has %s.", view->table, others.bytes));
}

static bool add_list(ks_document *document, const struct view *view, const ks_block *rows) {
  ks_block *list = KS_ADD_BLOCK(document, KS_LIST, "advice", "text", .title = view->list,
                                .rest = view->list_sql ? "perf_summary" : view->table);
  KS_TRY(rows && list);
  for (size_t row = 0; row < rows->rows && list->rows < view->most_items; row++) {
    const char *item = ks_block_text(rows, row, "item");
    if (item) KS_TRY(KS_ADD_ROW(list, item));
  }
  return true;
}

// A query with no `rest` is of the first row's launch. A pipe cannot be read again, and gets none.
static bool add_further(const ks_query *query, ks_document *document, const struct view *view,
                        const ks_block *rows) {
  const char *file = ks_argument_text(query, "profile");
  if (!file) return true;
  const char *start =
      ks_begin_command(&(ks_profiles){.job = query->job, .connection = query->connection}, file);
  ks_block *further = ks_add_further(document);
  for (size_t i = 0; i < KS_COUNT(view->further); i++) {
    ks_plain_query own = view->further[i];
    if (!own.rest)
      own.rest = ks_format(query->job, "WHERE launch = %lld",
                           (long long)ks_block_value(rows, 0, "launch").whole);
    KS_TRY(ks_add_plain_query(further, start, file, "(:file)", own));
  }
  return true;
}

bool ks_other_profiler_write(const ks_query *query, const char *refusal, ks_document *document) {
  ks_job *job = query->job;
  const char *file = ks_argument_text(query, "profile");
  char error[KS_MESSAGE_SIZE];
  static const ks_saving savings[] = {{KS_SHORTENED, "advice"}, {0}};
  if (!file) file = "the input";
  document->most_lines = KS_SCREEN_LINES, document->savings = savings;
  for (const struct view *view = views; view < views + KS_COUNT(views); view++) {
    const ks_block *rows = ks_block_of_rows(query, view->sql);
    document->question = view->table;
    if (rows)
      return (rows->rows || ks_fail(job, "%s holds no measurement", file)) &&
             add_tables(document, view, rows) &&
             add_list(document, view,
                      view->list_sql ? ks_block_of_rows(query, view->list_sql) : rows) &&
             add_further(query, document, view, rows);
    KS_TRY(strstr(job->root->message, KS_WRONG_KIND) && ks_job_take_error(job, error));
  }
  const char *known = strstr(error, KS_WRONG_KIND ": it is ");
  if (!known && refusal && !strstr(refusal, "JSON or CSV trace"))
    return ks_fail(job, "%s", refusal);
  if (!refusal && (!known || strstr(known, "SQLite")))
    return ks_fail(job,
                   "cannot read the input: expected the text of ncu, perf or line_profiler. If "
                   "it is a GPU profile, it came through " KS_PIPE_IS_NO_PROFILE);
  return ks_fail(job, "cannot read %s: %s", file,
                 known ? known + strlen(KS_WRONG_KIND ": ")
                       : "expected a profile from Nsight Systems, ncu, perf or line_profiler, or a "
                         "file with a trace from PyTorch, JAX or rocprofv3");
}
