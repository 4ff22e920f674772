#include "trace/tables.h"

#include <string.h>

typedef struct {
  const ks_table_reader *reader;
  ks_decoding start;
} reading;

typedef struct {
  ks_decoding decoding;
  max_align_t consumer_state[];
} chunk_state;

static bool decode_batch(void *context, void *state, void *rows, size_t count) {
  const reading *read = context;
  const ks_record_scan *scan = read->start.scan;
  chunk_state *chunk = state;
  if (!chunk->decoding.trace) chunk->decoding = read->start;
  count = read->reader->decode(&chunk->decoding, rows, count);
  return ks_job_ok(read->start.trace->job) &&
         scan->consume(scan->context, chunk->consumer_state, rows, count);
}

bool ks_table_read(ks_trace *trace, const ks_table_reader *reader, const ks_record_scan *scan,
                   ks_scanned *scanned) {
  reading read = {reader, {.trace = trace, .scan = scan, .context = reader->context}};
  ks_scan rows = {reader->table,
                  reader->columns,
                  reader->column_count,
                  reader->row_size,
                  sizeof(chunk_state) + scan->state_size,
                  decode_batch,
                  &read};
  ks_scan_states chunks = {0};
  ks_packing packing = {scan->packs_into, offsetof(chunk_state, consumer_state),
                        KS_MAX(1, trace->origin - KS_TIME_LIMIT + 1), KS_TIME_LIMIT - 1,
                        trace->origin};
  KS_TRY(ks_scan_packing(&trace->database, &rows, packing.job ? &packing : NULL, &chunks));
  for (size_t i = 0; i < chunks.count; i++) {
    chunk_state *chunk = chunks.items[i];
    scanned->impossible += chunk->decoding.impossible;
    if (reader->finish && chunk->decoding.trace) KS_TRY(reader->finish(&chunk->decoding, scanned));
    KS_TRY(KS_PUSH(trace->job, &scanned->states, (void *)chunk->consumer_state));
  }
  return true;
}

static bool count_batch(void *context, void *state, void *rows, size_t count) {
  (void)context, (void)rows;
  *(int64_t *)state += (int64_t)count;
  return true;
}

bool ks_table_count(ks_trace *trace, const char *table, int64_t *count) {
  ks_scan rows = {.table = table, .state_size = sizeof *count, .consume = count_batch};
  ks_scan_states chunks = {0};
  KS_TRY(ks_scan_run(&trace->database, &rows, &chunks));
  for (size_t i = 0; i < chunks.count; i++) *count += *(int64_t *)chunks.items[i];
  return true;
}

bool ks_string_table_find(ks_trace *trace, ks_string_table *strings, ks_name_kind kind, int64_t id,
                          const char **text) {
  ks_database *database = &trace->database;
  if (!strings->lookup) {
    if (!ks_database_find(database, strings->table))
      return ks_fail(trace->job, "the table of names, %s, is missing; export the profile again",
                     strings->table);
    strings->lookup = ks_database_prepare(database, "SELECT value FROM \"%w\".%s WHERE %s = ?",
                                          database->schema, strings->table, strings->id_column);
    KS_TRY(strings->lookup);
  }
  sqlite3_stmt *lookup = strings->lookup;
  sqlite3_bind_int64(lookup, 1, id);
  if (ks_database_step(database, lookup) && sqlite3_column_type(lookup, 0) != SQLITE_NULL) {
    const char *value = (const char *)sqlite3_column_text(lookup, 0);
    ks_text own = {0}, *copy = kind <= KS_MANGLED ? &strings->latest : &own;
    copy->job = trace->job;
    copy->size = 0;
    value ? ks_text_add(copy, value, strlen(value)) : (void)ks_fail_memory(trace->job);
    *text = ks_text_finish(copy);
  }
  sqlite3_reset(lookup);
  return ks_job_ok(trace->job);
}
