// The first screen of a recording without kernels: why it has none, and what it has.
#include <string.h>

#include "findings/answer/commands.h"
#include "findings/answer/queried.h"
#include "formats/slice.h"
#include "model/kept.h"
#include "model/profiles.h"
#include "util/sort.h"

// A table takes four lines beside its rows, and the rest of a screen about twelve.
enum { LINES_FOR_TABLES = 28, LINES_BESIDE_ROWS = 4, FEWEST_ROWS = 3, MOST_ROWS = 12 };

#define FOLDED "WHERE nvtx_names = 'folded'"

static const struct {
  const char *key, *title, *columns, *table, *rest;
} queries[] = {
    {"copies", "Copies", "operation, calls, total_ns, bytes", "memcpy_stats", ""},
    {"ranges", "Ranges", "name, instances, cpu_ns, cpu_self_ns, cpu_p50_ns, cpu_p99_ns",
     "nvtx_stats", FOLDED " ORDER BY cpu_ns DESC, name"},
    {"calls", "Calls of the GPU's runtime", "name, calls, total_ns, p50_ns, max_ns", "api_stats",
     ""},
    {"host_code", "CPU samples", "symbol, module, self_pct, total_pct, samples", "cpu_hotspots",
     ""},
};

static bool add_query(const ks_query *query, size_t which, ks_document *document) {
  char cause[KS_MESSAGE_SIZE];
  ks_block *rows = ks_block_of_rows(
      query, ks_format(query->job, "SELECT %s FROM %s(%s) %s LIMIT %d", queries[which].columns,
                       queries[which].table, ks_argument_given(query, "profile") ? ":file" : "",
                       queries[which].rest, MOST_ROWS));
  if (!rows)
    return strstr(query->job->root->message, KS_NO_ROWS) && ks_job_take_error(query->job, cause);
  rows->key = queries[which].key, rows->title = queries[which].title, rows->is_query = false;
  return !rows->rows || ks_document_append(document, rows);
}

// No table has these without kernels.
enum { OPERATORS, OS_CALLS, TALLIES };

typedef struct {
  const char *name;
  int64_t calls;
  double time;
} total;

typedef struct {
  ks_strings names;
  KS_VECTOR(total) all;
} tally;

static bool add_total(tally *into, total more) {
  size_t number;
  KS_TRY(ks_strings_add(&into->names, more.name, strlen(more.name), &number));
  if (number == into->all.count)
    KS_TRY(KS_PUSH(into->names.hashes.job, &into->all,
                   (total){.name = ks_strings_at(&into->names, number)}));
  into->all.items[number].calls += more.calls;
  into->all.items[number].time += more.time;
  return true;
}

static bool tally_file(void *context, size_t file, ks_trace *trace) {
  tally *own = (tally *)context + TALLIES * file;
  const ks_model *model = ks_kept_model(trace, (ks_reading){0}, KS_OPERATORS | KS_OTHER_CALLS);
  KS_TRY(model);
  const ks_host *host = &model->host;
  int64_t *reach = ks_alloc(trace->job, host->threads.all.count, sizeof *reach);
  KS_TRY(reach);
  for (size_t i = 0; i < host->threads.all.count; i++) reach[i] = INT64_MIN;
  for (size_t i = 0; i < TALLIES; i++) own[i].names = ks_strings_make(trace->keep);
  for (uint32_t i = 0; i < host->operators.calls.all.count; i++) {
    const ks_range *call = &host->operators.calls.all.items[i];
    const char *name = ks_operator_call_name(&host->operators, i);
    if (call->end <= reach[call->thread] || !name) continue;
    reach[call->thread] = call->end;
    KS_TRY(add_total(&own[OPERATORS], (total){name, 1, (double)(call->end - call->start)}) &&
           ks_poll_step(trace->job, i));
  }
  for (size_t i = 0; i < host->os_calls.all.count; i++) {
    const ks_api_call *call = &host->os_calls.all.items[i];
    const char *name = ks_strings_at(&host->os_calls.names, call->name);
    KS_TRY(add_total(&own[OS_CALLS], (total){name, 1, (double)(call->end - call->start)}) &&
           ks_poll_step(trace->job, i));
  }
  return true;
}

static int compare_totals(const void *a, const void *b, void *context) {
  (void)context;
  return KS_COMPARE(((const total *)b)->time, ((const total *)a)->time);
}

static bool add_tallies(const ks_profiles *profiles, ks_document *document) {
  static const char *const keys[TALLIES] = {"operators", "os_calls"};
  static const char *const titles[TALLIES] = {"Outermost operators, on the CPU",
                                              "Calls of the operating system, over all threads"};
  ks_job *job = profiles->job;
  tally *files = ks_alloc(job, profiles->files.count, TALLIES * sizeof *files);
  KS_TRY(files && ks_profiles_visit(profiles, tally_file, files));
  for (size_t which = 0; which < TALLIES; which++) {
    tally *first = &files[which];
    for (size_t file = 1; file < profiles->files.count; file++) {
      const tally *other = first + TALLIES * file;
      for (size_t i = 0; i < other->all.count; i++) KS_TRY(add_total(first, other->all.items[i]));
    }
    if (!first->all.count) continue;
    ks_block *table = KS_ADD_BLOCK(document, KS_TABLE, keys[which], "name, calls, total_ns",
                                   .title = titles[which]);
    KS_TRY(ks_sort(job, first->all.items, first->all.count, sizeof(total), compare_totals, NULL));
    for (const total *row = first->all.items; row < KS_END(&first->all); row++)
      KS_TRY(KS_ADD_ROW(table, row->name, row->calls, row->time));
  }
  return true;
}

// By the table that it follows up, the most useful first. The last two suit any recording.
static const struct {
  const char *shown;
  ks_plain_query query;
} leads[] = {
    {"copies", {"what is copied, and how fast", "*", "memcpy_stats", ""}},
    {"ranges", {"every range", "*", "nvtx_stats", FOLDED " ORDER BY cpu_ns DESC"}},
    {"calls", {"every call of the GPU's runtime", "*", "api_stats", ""}},
    {"host_code", {"every sampled function", "*", "cpu_hotspots", ""}},
    {"os_calls", {"every call of the operating system", "*", "api_stats", "WHERE source = 'os'"}},
    {"ranges",
     {"the longest ranges, and when they ran", "name, start_ns, cpu_ns, tid", "nvtx_ranges",
      FOLDED " ORDER BY 3 DESC LIMIT 10"}},
    {"host_code",
     {"the callers that have the time", "symbol, total_pct", "cpu_hotspots",
      "ORDER BY 2 DESC LIMIT 15"}},
    {NULL, {"what the recording holds", "*", "profile_info", ""}},
    {NULL, {"why it has no kernels", "kind, message", "profile_warnings", ""}},
};

static bool add_further(const ks_profiles *profiles, const char *file, ks_document *document) {
  if (!file && !profiles->schema) file = profiles->connection->profile;
  const char *start = ks_begin_command(profiles, file);
  ks_block *further = ks_add_further(document);
  KS_TRY(further);
  for (size_t i = 0; i < KS_COUNT(leads); i++) {
    const char *key = leads[i].shown;
    const ks_block *shown = key ? document->first : NULL;
    while (shown && strcmp(shown->key, key) != 0) shown = shown->next;
    if (key ? shown && further->rows < KS_MOST_QUERIES : further->rows < KS_FEWEST_QUERIES)
      KS_TRY(ks_add_plain_query(further, start, file, "", leads[i].query));
  }
  return true;
}

// One that ends in a command, after a colon, gets no full stop.
static const char *as_sentence(ks_job *job, ks_slice text, bool may_be_command) {
  ks_slice_take_end(&text, ".");
  char *sentence = ks_format(job, "%.*s%s", (int)text.size, text.bytes,
                             may_be_command && ks_slice_find(text, ": ") ? "" : ".");
  if (sentence && *sentence >= 'a' && *sentence <= 'z') *sentence -= 'a' - 'A';
  return sentence;
}

bool ks_without_kernels_write(const ks_query *query, const char *refusal, ks_document *document) {
  ks_job *job = query->job;
  ks_document tables = {.job = job};
  for (size_t i = 0; i < KS_COUNT(queries); i++) KS_TRY(add_query(query, i, &tables));
  const char *file = ks_argument_text(query, "profile");
  ks_profiles profiles;
  KS_TRY(ks_profiles_find(&profiles, job, query->connection, file) &&
         add_tallies(&profiles, &tables));
  const char *cause = refusal + strlen(KS_NO_ROWS), *fix = strstr(cause, "; ");
  if (!tables.first) return ks_fail(job, KS_NO_ROWS "%s", cause);

  ks_slice headline = fix ? ks_slice_between(cause, fix) : ks_slice_of(cause);
  if (strcmp(tables.first->key, "copies") == 0 &&
      ks_slice_is(headline, "no GPU work was recorded (no kernel launch)"))
    headline = ks_slice_of("the GPU only copied: no kernel launch was recorded");
  static const ks_saving savings[] = {
      {KS_SHORTENED, "further"}, {KS_SHORTENED, "warnings"}, {KS_MENTIONED, "warnings"}, {0}};
  document->question = "profile";
  document->most_lines = KS_SCREEN_LINES, document->savings = savings;
  KS_TRY(KS_ADD_ROW(KS_ADD_BLOCK(document, KS_HEADLINE, "answer", "headline"),
                    as_sentence(job, headline, false)) &&
         (!fix || ks_add_remark(document, "next", "Next",
                                as_sentence(job, ks_slice_of(fix + strlen("; ")), true))));
  size_t count = 0;
  for (const ks_block *table = tables.first; table; table = table->next) count++;
  size_t rows =
      KS_MIN(KS_MAX(LINES_FOR_TABLES / count - LINES_BESIDE_ROWS, FEWEST_ROWS), MOST_ROWS);
  for (ks_block *table = tables.first, *next; table; table = next) {
    next = table->next;
    table->next = NULL;
    table->rows = KS_MIN(table->rows, rows), table->fewest_rows = 1;
    ks_document_append(document, table);
  }
  return add_further(&profiles, file, document) && ks_job_ok(job);
}
