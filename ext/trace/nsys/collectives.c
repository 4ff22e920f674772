// What NCCL says in its NVTX ranges, and what an export says of its place in a job.
//
// The range of each of NCCL's calls has a payload, which --include-json=true exports as JSON. A
// call launches its own kernel, unless it is in a group: then the last ncclGroupEnd launches for
// all.
#include "formats/json/json.h"
#include "names/collective.h"
#include "trace/nsys/nsys.h"
#include "util/sort.h"

#define RANGE_TABLE "NVTX_EVENTS"

typedef struct {
  int64_t start, end, thread, name_id, payload_id;
  ks_slice name, payload;
} event_row;

typedef enum { CALL, GROUP_START, GROUP_END, MAKES_GROUP } event_role;

typedef struct {
  ks_collective_record record;
  int64_t payload_id;
  event_role role;
} event;

typedef KS_VECTOR(event) events;

typedef struct {
  ks_trace *trace;
  ks_keys ids;                    // of the strings that may name one of NCCL's functions
  KS_VECTOR(const char *) names;  // by those
} reader;

static bool list_names(reader *read) {
  ks_database *database = &read->trace->database;
  if (!ks_database_find(database, "StringIds")) return true;
  sqlite3_stmt *list = ks_database_prepare(
      database, "SELECT id, value FROM \"%w\".StringIds WHERE substr(value, 1, 4) = 'nccl'",
      database->schema);
  for (size_t number; ks_database_step(database, list);) {
    KS_TRY(ks_keys_add(&read->ids, (int64_t[]){ks_database_integer(list, 0)}, &number) &&
           (number < read->names.count ||
            KS_PUSH(database->job, &read->names, ks_database_text(database, list, 1))));
  }
  return ks_job_ok(database->job);
}

static void read_payload(ks_collective_record *record, ks_slice payload) {
  ks_json json = ks_json_over(payload);
  if (!payload.size || !ks_json_enter(&json, '{')) return;
  for (ks_slice key, value; ks_json_pair(&json, &key, &value);) {
    int64_t number = ks_json_integer(value);
    if (ks_slice_is(key, "NCCL communicator ID")) record->group = ks_hash_text(0, value);
    if (ks_list_find("Message size [bytes], Bytes", key) >= 0 && number >= 0)
      record->bytes = number;
    if (ks_list_find("No. of ranks, No. of devices", key) >= 0 && number > 0)
      record->ranks = number;
  }
}

static bool keep_events(void *context, void *state, void *rows, size_t count) {
  const reader *read = context;
  for (event_row *row = rows; count--; row++) {
    size_t number;
    ks_slice name = ks_keys_find(&read->ids, &row->name_id, &number)
                        ? ks_slice_of(read->names.items[number])
                        : row->name;
    if (!ks_slice_take(&name, "nccl") || row->end == KS_NULL ||
        !ks_trace_times(read->trace->origin, &row->start, &row->end))
      continue;
    event own = {{row->start, row->end, ks_pid_of(row->thread), ks_tid_of(row->thread), KS_NULL,
                  ks_collective_named(name), KS_NULL, KS_NULL, KS_NULL, KS_NULL, false, KS_NULL},
                 row->payload_id,
                 ks_slice_is(name, "GroupStart") ? GROUP_START
                 : ks_slice_is(name, "GroupEnd") ? GROUP_END
                 : ks_slice_starts(name, "Comm") ? MAKES_GROUP
                                                 : CALL};
    bool has_payload = row->payload.size || row->payload_id != KS_NULL;
    if (!has_payload && (own.role == CALL || own.role == MAKES_GROUP)) continue;
    // NCCL gives the size of one rank's share, and not that of the whole array.
    own.record.is_share = ks_collectives[own.record.kind].traffic == KS_OTHERS_SHARES;
    read_payload(&own.record, row->payload);
    KS_TRY(KS_PUSH(read->trace->job, (events *)state, own));
  }
  return true;
}

static int compare_threads(const void *left, const void *right, void *context) {
  (void)context;
  const ks_collective_record *a = left, *b = right;
  if (a->pid != b->pid) return KS_COMPARE(a->pid, b->pid);
  return a->tid != b->tid ? KS_COMPARE(a->tid, b->tid) : KS_COMPARE(a->start, b->start);
}

static bool read_events(ks_trace *trace, events *all) {
  static const ks_scan_column columns[] = {
      KS_NEEDED("start", event_row, start),
      KS_NEEDED("end", event_row, end),
      KS_OPTIONAL("globalTid", event_row, thread),
      KS_OPTIONAL("textId", event_row, name_id),
      KS_OPTIONAL("jsonTextId", event_row, payload_id),
      {"text", offsetof(event_row, name), KS_SCAN_OPTIONAL | KS_SCAN_TEXT},
      {"jsonText", offsetof(event_row, payload), KS_SCAN_OPTIONAL | KS_SCAN_TEXT},
  };
  reader read = {trace, .ids = {.job = trace->job, .width = 1}};
  ks_scan scan = {RANGE_TABLE, columns, KS_COUNT(columns), sizeof(event_row), sizeof(events),
                  keep_events, &read};
  ks_scan_states chunks = {0};
  KS_TRY(list_names(&read) && ks_scan_run(&trace->database, &scan, &chunks));
  for (size_t i = 0; i < chunks.count; i++) {
    events *own = chunks.items[i];
    KS_TRY(KS_APPEND(trace->job, all, own->items, own->count));
    KS_VECTOR_FREE(trace->job, own);
  }
  for (event *own = all->items; own < KS_END(all); own++) {
    const char *payload;
    KS_TRY(ks_trace_text(trace, KS_DETAIL_TEXT, own->payload_id, &payload));
    if (payload) read_payload(&own->record, ks_slice_of(payload));
  }
  return ks_sort(trace->job, all->items, all->count, sizeof(event), compare_threads, NULL);
}

// Only the call that makes a communicator says how many ranks it has.
static bool give_group_sizes(ks_job *job, events *all) {
  ks_keys groups = {.job = job, .width = 1};
  KS_VECTOR(int64_t) sizes = {0};
  size_t number;
  for (const event *own = all->items; own < KS_END(all); own++) {
    if (own->record.group == KS_NULL || own->record.ranks == KS_NULL) continue;
    KS_TRY(ks_keys_add(&groups, &own->record.group, &number) &&
           (number < sizes.count || KS_PUSH(job, &sizes, own->record.ranks)));
  }
  for (event *own = all->items; sizes.count && own < KS_END(all); own++) {
    if (ks_keys_find(&groups, &own->record.group, &number)) own->record.ranks = sizes.items[number];
  }
  return true;
}

// The calls of one group as one. What is sent and what is received cross the link at once.
static ks_collective_record sum_calls(const event *first, const event *end) {
  ks_collective_record sum = end->record;
  int64_t bytes[2] = {0, 0};
  bool any = false, known = true;
  for (const event *own = first; own < end; own++) {
    const ks_collective_record *call = &own->record;
    if (own->role != CALL) continue;
    if (!any) sum = *call, sum.start = end->record.start, sum.end = end->record.end;
    any = true;
    if (call->group != sum.group) sum.group = sum.ranks = KS_NULL;
    if (call->kind != sum.kind) {
      known &= ks_collectives[call->kind].meeting == KS_NEIGHBOURS &&
               ks_collectives[sum.kind].meeting == KS_NEIGHBOURS;
      sum.kind = known ? KS_SEND_RECV : KS_UNNAMED_COLLECTIVE;
    }
    int64_t *total = &bytes[call->kind == KS_RECV];
    known &= call->bytes != KS_NULL && !__builtin_add_overflow(*total, call->bytes, total);
  }
  sum.bytes = any && known ? KS_MAX(bytes[0], bytes[1]) : KS_NULL;
  return sum;
}

bool ks_nsys_scan_collectives(ks_trace *trace, const ks_record_scan *scan, ks_scanned *scanned) {
  events all = {0};
  void *state = ks_alloc(trace->job, 1, scan->state_size);
  KS_TRY(state && read_events(trace, &all) && give_group_sizes(trace->job, &all));
  const event *first = all.items;  // of the calls that have not been launched for
  size_t depth = 0;
  for (const event *own = all.items; own < KS_END(&all); own++) {
    if (own->record.pid != first->record.pid || own->record.tid != first->record.tid)
      first = own, depth = 0;
    if (own->role == GROUP_START && !depth++) first = own;
    if (own->role == GROUP_END && depth) depth--;
    if (depth || own->role == MAKES_GROUP) continue;
    ks_collective_record record = own->role == CALL ? own->record : sum_calls(first, own);
    first = own + (own + 1 < KS_END(&all));
    if (record.bytes != KS_NULL || record.group != KS_NULL)
      KS_TRY(scan->consume(scan->context, state, &record, 1));
  }
  return KS_PUSH(trace->job, &scanned->states, state);
}

static bool has_columns(ks_database *database, const char *table, const char *a, const char *b) {
  ks_database_columns columns = {0};
  return ks_database_find(database, table) && ks_database_describe(database, table, &columns) &&
         ks_database_column_find(&columns, a) && ks_database_column_find(&columns, b);
}

bool ks_nsys_placement(ks_trace *trace, ks_placement *placement) {
  ks_database *database = &trace->database;
  // The table has the environment too, which is never read.
  if (has_columns(database, "TARGET_INFO_SYSTEM_ENV", "name", "value")) {
    sqlite3_stmt *host = ks_database_prepare(
        database, "SELECT value FROM \"%w\".TARGET_INFO_SYSTEM_ENV WHERE name = 'Hostname' LIMIT 1",
        database->schema);
    const char *name =
        ks_database_step(database, host) ? ks_database_text(database, host, 0) : NULL;
    if (name && *name) placement->host = ks_format(trace->keep, "%s", name);
  }
  if (!has_columns(database, "MPI_RANKS", "globalTid", "rank")) return ks_job_ok(trace->job);
  sqlite3_stmt *list = ks_database_prepare(
      database, "SELECT globalTid, rank FROM \"%w\".MPI_RANKS WHERE rank >= 0", database->schema);
  while (ks_database_step(database, list)) {
    ks_process_rank own = {ks_pid_of(ks_database_integer(list, 0)), ks_database_integer(list, 1)};
    KS_TRY(KS_PUSH(trace->keep, &placement->ranks, own));
  }
  return ks_job_ok(trace->job);
}
