// Where the threads were in the source: OpenACC's rows, the calls' backtraces, and Python's
// samples.
#include <inttypes.h>

#include "formats/json/json.h"
#include "trace/nsys/nsys.h"

// In CUpti_OpenAccEventKind.
enum { ENQUEUE_UPLOAD = 5, ENQUEUE_DOWNLOAD = 6 };

// The ids of Python's stacks, above those of the strings.
#define FIRST_STACK (INT64_C(1) << 48)

typedef enum { OF_OPENACC, OF_CUDA, OF_SYSTEM } table_kind;

// A directive's kind of event is read into `source`.
static size_t decode(ks_decoding *chunk, void *rows, size_t count) {
  table_kind table = *(const table_kind *)chunk->context;
  ks_code_record *all = rows;
  size_t kept = 0;
  for (size_t i = 0; i < count; i++) {
    ks_code_record row = all[i];
    if (table == OF_OPENACC) {
      row.source = row.source == ENQUEUE_UPLOAD || row.source == ENQUEUE_DOWNLOAD ? KS_TRANSFER
                                                                                  : KS_DIRECTIVE;
      row.stack = KS_NULL;
    } else {
      row.source = KS_BACKTRACE;
      row.name = row.file = row.line = row.variable = KS_NULL;
      row.stack = ks_backtrace_id(row.stack, table == OF_SYSTEM);
    }
    if ((table == OF_OPENACC ? row.line <= 0 : row.stack == KS_NULL) ||
        !ks_trace_times(chunk->trace->origin, &row.start, &row.end))
      continue;
    row.pid = ks_pid_of(row.tid);
    row.tid = ks_tid_of(row.tid);
    all[kept++] = row;
  }
  return kept;
}

static bool scan_table(ks_trace *trace, const char *table, table_kind kind,
                       const ks_record_scan *scan, ks_scanned *scanned) {
  enum { CALL_COLUMNS = 4 };
  static const ks_scan_column columns[] = {
      KS_OPTIONAL("start", ks_code_record, start),
      KS_OPTIONAL("end", ks_code_record, end),
      KS_OPTIONAL("globalTid", ks_code_record, tid),
      KS_OPTIONAL("callchainId", ks_code_record, stack),
      KS_OPTIONAL("eventKind", ks_code_record, source),
      KS_OPTIONAL("lineNo", ks_code_record, line),
      KS_OPTIONAL("srcFile", ks_code_record, file),
      KS_OPTIONAL("funcName", ks_code_record, name),
      KS_OPTIONAL("varName", ks_code_record, variable),
  };
  ks_table_reader reader = {table,
                            columns,
                            kind == OF_OPENACC ? KS_COUNT(columns) : CALL_COLUMNS,
                            sizeof(ks_code_record),
                            decode,
                            NULL,
                            &kind};
  return ks_table_read(trace, &reader, scan, scanned);
}

// Only if the table of their frames has rows, since there are many calls.
static bool scan_backtraces(ks_trace *trace, const char *calls, const char *frames, table_kind kind,
                            const ks_record_scan *scan, ks_scanned *scanned) {
  ks_database *database = &trace->database;
  if (!ks_database_find(database, frames)) return true;
  sqlite3_stmt *any =
      ks_database_prepare(database, "SELECT 1 FROM \"%w\".%s LIMIT 1", database->schema, frames);
  bool has_rows = ks_database_step(database, any);
  if (any) sqlite3_reset(any);
  return has_rows ? scan_table(trace, calls, kind, scan, scanned) : ks_job_ok(trace->job);
}

static bool has_columns(ks_database *database, const char *table, const char *names) {
  ks_database_columns columns = {0};
  KS_TRY(ks_database_find(database, table) && ks_database_describe(database, table, &columns));
  for (ks_slice name; ks_list_next(&names, &name);) {
    const char *text = ks_format(database->job, "%.*s", (int)name.size, name.bytes);
    KS_TRY(text && ks_database_column_find(&columns, text));
  }
  return true;
}

static bool has_python_stacks(ks_database *database) {
  KS_TRY(has_columns(database, "NVTX_PAYLOAD_SCHEMAS", "name") &&
         has_columns(database, "NVTX_EVENTS", "start, globalTid, jsonText"));
  sqlite3_stmt *any = ks_database_prepare(
      database, "SELECT 1 FROM \"%w\".NVTX_PAYLOAD_SCHEMAS WHERE name GLOB 'Python *'",
      database->schema);
  bool found = ks_database_step(database, any);
  if (any) sqlite3_reset(any);
  return found;
}

// {"Python Periodic Sampling": {..., "Frames": [{"Function": 7, "File": 8, "Line": 4}, ...]}}
static ks_slice frames_of(ks_slice payload) {
  ks_json json = ks_json_over(payload);
  ks_slice key, value;
  bool found = ks_json_enter(&json, '{') && ks_json_pair(&json, &key, &value);
  return found ? ks_json_find(value, "Frames") : (ks_slice){0};
}

// They are marks, whose payload is exported only on request.
static bool scan_python(ks_trace *trace, const ks_record_scan *scan, ks_scanned *scanned) {
  ks_database *database = &trace->database;
  ks_nsys *own = trace->own;
  if (!has_python_stacks(database)) return ks_job_ok(trace->job);
  void *state = ks_alloc(trace->job, 1, scan->state_size);
  KS_TRY(state && KS_PUSH(trace->job, &scanned->states, state));
  sqlite3_stmt *marks = ks_database_prepare(
      database,
      "SELECT start, globalTid, jsonText FROM \"%w\".NVTX_EVENTS WHERE jsonText GLOB '{\"Python *'",
      database->schema);
  while (ks_database_step(database, marks)) {
    int64_t time = ks_database_integer(marks, 0), thread = ks_database_integer(marks, 1);
    const char *payload = (const char *)sqlite3_column_text(marks, 2);
    if (!payload) return ks_fail_memory(trace->job);
    ks_slice frames = frames_of(ks_slice_of(payload));
    ks_code_record sample = {
        time,    time,    KS_PYTHON_SAMPLE, KS_NULL,           KS_NULL,
        KS_NULL, KS_NULL, KS_NULL,          ks_pid_of(thread), ks_tid_of(thread)};
    size_t number;
    if (!frames.size || !ks_trace_times(trace->origin, &sample.start, &sample.end)) continue;
    KS_TRY(ks_strings_add(&own->python_stacks, frames.bytes, frames.size, &number));
    sample.name = FIRST_STACK + (int64_t)number;
    KS_TRY(scan->consume(scan->context, state, &sample, 1));
  }
  return ks_job_ok(trace->job);
}

bool ks_nsys_scan_code(ks_trace *trace, const ks_record_scan *scan, ks_scanned *scanned) {
  return scan_table(trace, "CUPTI_ACTIVITY_KIND_OPENACC_OTHER", OF_OPENACC, scan, scanned) &&
         scan_table(trace, "CUPTI_ACTIVITY_KIND_OPENACC_DATA", OF_OPENACC, scan, scanned) &&
         scan_table(trace, "CUPTI_ACTIVITY_KIND_OPENACC_LAUNCH", OF_OPENACC, scan, scanned) &&
         scan_backtraces(trace, KS_RUNTIME_TABLE, "CUDA_CALLCHAINS", OF_CUDA, scan, scanned) &&
         scan_backtraces(trace, "OSRT_API", "OSRT_CALLCHAINS", OF_SYSTEM, scan, scanned) &&
         scan_python(trace, scan, scanned);
}

// The names of Python's files and functions are escaped for HTML.
static bool add_name(ks_trace *trace, ks_slice id, ks_text *stack) {
  static const char *const escapes[][2] = {
      {"&lt;", "<"}, {"&gt;", ">"}, {"&amp;", "&"}, {";", ","}};
  ks_nsys *own = trace->own;
  const char *name = NULL;
  // As a kernel's name, it takes no memory for good.
  KS_TRY(ks_string_table_find(trace, &own->strings, KS_DEMANGLED, ks_json_integer(id), &name));
  for (ks_slice rest = ks_slice_of(name ? name : "?"); rest.size;) {
    size_t i = 0;
    while (i < KS_COUNT(escapes) && !ks_slice_take(&rest, escapes[i][0])) i++;
    ks_text_add(stack, i < KS_COUNT(escapes) ? escapes[i][1] : rest.bytes, 1);
    if (i == KS_COUNT(escapes)) rest = ks_slice_after(rest, 1);
  }
  return true;
}

bool ks_nsys_code_text(ks_trace *trace, int64_t id, const char **text) {
  ks_nsys *own = trace->own;
  if (id < FIRST_STACK || (size_t)(id - FIRST_STACK) >= own->python_stacks.all.count)
    return ks_string_table_find(trace, &own->strings, KS_CODE_TEXT, id, text);
  ks_json json = ks_json_over(own->python_stacks.all.items[id - FIRST_STACK]);
  ks_text stack = {.job = trace->job};
  if (!ks_json_enter(&json, '[')) return true;
  for (ks_slice frame; ks_json_element(&json, &frame);) {
    int64_t line = ks_json_integer(ks_json_find(frame, "Line"));
    KS_TRY(add_name(trace, ks_json_find(frame, "File"), &stack));
    ks_text_printf(&stack, "(%" PRId64 "): ", KS_MAX(line, 0));
    KS_TRY(add_name(trace, ks_json_find(frame, "Function"), &stack));
    ks_text_add(&stack, ";", 1);
  }
  return (*text = ks_text_finish(&stack)) != NULL;
}
