// The file that nvprof writes, which is of one process.
#include "trace/nvprof/nvprof.h"

#include <inttypes.h>

#include "names/label.h"
#include "trace/nvprof/callback_ids.h"
#include "util/os/library.h"

#define CONCURRENT_KERNEL_TABLE "CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL"
#define STRING_TABLE "StringTable"

static bool recognises(const ks_trace *trace) {
  const ks_database *database = &trace->database;
  return ks_database_find(database, CONCURRENT_KERNEL_TABLE) ||
         (ks_database_find(database, KS_KERNEL_TABLE) && ks_database_find(database, STRING_TABLE) &&
          !ks_database_find(database, "StringIds"));
}

typedef struct {
  int64_t time, pid;
} stamp;

static bool keep_earliest(void *context, void *state, void *records, size_t count) {
  (void)context;
  stamp *earliest = state;
  for (const stamp *record = records; count--; record++) {
    if (record->time <= 0 || record->time >= KS_TIME_LIMIT) continue;
    if (!earliest->time || record->time < earliest->time) *earliest = *record;
  }
  return true;
}

// Its times count from 1970, which is beyond a double's precision and no use to a reader.
static bool find_origin(ks_trace *trace, int64_t *pid) {
  static const struct {
    const char *table, *time;
  } tables[] = {
      {KS_DRIVER_TABLE, "start"},     {KS_RUNTIME_TABLE, "start"},
      {KS_MARKER_TABLE, "timestamp"}, {KS_COPY_TABLE, "start"},
      {KS_PEER_COPY_TABLE, "start"},  {KS_MEMSET_TABLE, "start"},
      {KS_KERNEL_TABLE, "start"},     {CONCURRENT_KERNEL_TABLE, "start"},
  };
  ks_scan_states chunks = {0};
  for (size_t i = 0; i < KS_COUNT(tables); i++) {
    ks_scan_column columns[] = {KS_NEEDED(tables[i].time, stamp, time),
                                KS_OPTIONAL("processId", stamp, pid)};
    ks_scan scan = {tables[i].table, columns, KS_COUNT(columns), sizeof(stamp), sizeof(stamp),
                    keep_earliest,   NULL};
    KS_TRY(ks_scan_run(&trace->database, &scan, &chunks));
  }
  for (size_t i = 0; i < chunks.count; i++) {
    const stamp *earliest = chunks.items[i];
    if (!earliest->time) continue;
    if (!trace->origin || earliest->time < trace->origin) trace->origin = earliest->time;
    if (*pid == KS_NULL) *pid = earliest->pid;
  }
  return true;
}

static bool open_file(ks_trace *trace) {
  ks_nvprof *own = trace->own = ks_alloc(trace->job, 1, sizeof *own);
  KS_TRY(own);
  *own = (ks_nvprof){
      {.table = STRING_TABLE, .id_column = "_id_"},
      {.memset_kind = "memoryKind", .pageable = 1, .one_process = true, .pid = KS_NULL}};
  return find_origin(trace, &own->dialect.pid);
}

// A call's name is CUPTI's callback id. The driver's overlap the runtime's, so they are negated.
static size_t decode_calls(ks_decoding *chunk, void *rows, size_t count) {
  bool driver = *(const bool *)chunk->context;
  ks_call_record *calls = rows;
  size_t kept = 0;
  for (size_t i = 0; i < count; i++) {
    ks_call_record call = calls[i];
    if (!ks_trace_times(chunk->trace->origin, &call.start, &call.end)) continue;
    call.tid = (uint32_t)call.tid;
    call.name = call.name < 0 ? KS_NULL : driver ? ~call.name : call.name;
    calls[kept++] = call;
  }
  chunk->impossible += count - kept;
  return kept;
}

static bool scan_calls(ks_trace *trace, bool driver, const ks_record_scan *scan,
                       ks_scanned *scanned) {
  static const ks_scan_column columns[] = {
      KS_NEEDED("start", ks_call_record, start),
      KS_NEEDED("end", ks_call_record, end),
      KS_ID("correlationId", ks_call_record, correlation),
      KS_OPTIONAL("cbid", ks_call_record, name),
      KS_OPTIONAL("processId", ks_call_record, pid),
      KS_OPTIONAL("threadId", ks_call_record, tid),
  };
  ks_table_reader reader = {driver ? KS_DRIVER_TABLE : KS_RUNTIME_TABLE,
                            columns,
                            KS_COUNT(columns),
                            sizeof(ks_call_record),
                            decode_calls,
                            NULL,
                            &driver};
  return ks_table_read(trace, &reader, scan, scanned);
}

static bool scan_records(ks_trace *trace, const ks_record_scan *scan, ks_scanned *scanned) {
  static const char *const names[3] = {"name"};
  const ks_cupti_dialect *dialect = &((const ks_nvprof *)trace->own)->dialect;
  switch (scan->kind) {
    case KS_KERNEL_RECORDS:
      return ks_cupti_scan_launches(trace, dialect, KS_KERNEL_TABLE, names, scan, scanned) &&
             ks_cupti_scan_launches(trace, dialect, CONCURRENT_KERNEL_TABLE, names, scan, scanned);
    case KS_COPY_RECORDS:
      return ks_cupti_scan_copies(trace, dialect, scan, scanned);
    case KS_CALL_RECORDS:
      return scan_calls(trace, false, scan, scanned) && scan_calls(trace, true, scan, scanned);
    case KS_RANGE_RECORDS:
      return ks_nvprof_scan_ranges(trace, scan, scanned);
    case KS_WAIT_RECORDS:
      return ks_cupti_scan_waits(trace, dialect, "cudaEventId", scan, scanned);
    default:
      return true;
  }
}

static const char *name_callback(ks_job *job, bool driver, int64_t id) {
  const char *list = driver ? ks_driver_callbacks : ks_runtime_callbacks;
  int64_t at = 1;
  for (ks_slice name; ks_list_next(&list, &name); at++) {
    if (at == id)
      return ks_format(job, "%s%.*s", driver ? "cu" : "cuda", (int)name.size, name.bytes);
  }
  return ks_format(job, "[%s call %" PRId64 "]", driver ? "driver" : "runtime", id);
}

// A kernel has only its mangled name.
static bool find_text(ks_trace *trace, ks_name_kind kind, int64_t id, const char **text) {
  if (kind == KS_CALL_NAME) return (*text = name_callback(trace->job, id < 0, id < 0 ? ~id : id));
  KS_TRY(ks_string_table_find(trace, &((ks_nvprof *)trace->own)->strings, kind, id, text));
  if (*text && kind < KS_MANGLED) *text = ks_demangle(trace->job, *text);
  if (*text && kind == KS_SHORT) *text = ks_short_name(trace->job, *text);
  return ks_job_ok(trace->job);
}

static bool describe(ks_trace *trace, ks_description *description) {
  description->exporter = "nvprof";
  return ks_cupti_count(trace, description) &&
         ks_table_count(trace, KS_MARKER_TABLE, &description->range_events);
}

static bool read_gpus(ks_trace *trace, ks_gpus *gpus) {
  static const ks_gpu_table table = {"CUPTI_ACTIVITY_KIND_DEVICE", "id", "numMultiprocessors",
                                     true};
  return ks_cupti_read_gpus(trace, &table, gpus);
}

static bool read_streams(ks_trace *trace, ks_stream_kinds *kinds) {
  return ks_cupti_read_streams(trace, &((const ks_nvprof *)trace->own)->dialect, kinds);
}

const ks_trace_format ks_nvprof_format = {
    .recognises = recognises,
    .open = open_file,
    .scan = scan_records,
    .text = find_text,
    .describe = describe,
    .gpus = read_gpus,
    .streams = read_streams,
    .help = &ks_nsys_help,
};
