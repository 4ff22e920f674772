// What calls waited for, and which streams wait for the legacy default stream.
#include <string.h>

#include "trace/cupti/cupti.h"
#include "util/sort.h"

#define WAIT_TABLE "CUPTI_ACTIVITY_KIND_SYNCHRONIZATION"
#define EVENT_TABLE "CUPTI_ACTIVITY_KIND_CUDA_EVENT"

// One recording of an event.
typedef struct {
  int64_t pid, event, correlation;  // the order in which they are sorted
  int64_t use;                      // tells the event's recordings apart, where it is set
  int64_t stream;
} event_row;

typedef KS_VECTOR(event_row) event_rows;

typedef struct {
  const ks_cupti_dialect *dialect;
  event_rows all;
  ks_keys uses;  // pid, event and use
  KS_VECTOR(size_t) row_of_use;
} recorded_events;

typedef struct {
  int64_t start, end, pid, correlation, device, stream, event, use;
  int64_t room;
} wait_row;

_Static_assert(sizeof(wait_row) >= sizeof(ks_wait_record), "rows become records in place");

// CUPTI writes -1, with or without a sign, for what does not apply.
static int64_t known(int64_t id) {
  return id < 0 || id == UINT32_MAX ? KS_NULL : id;
}

static int64_t pid_of(const ks_cupti_dialect *dialect, int64_t global_id) {
  return dialect->one_process ? dialect->pid : ks_pid_of(global_id);
}

static bool keep_events(void *job, void *state, void *rows, size_t count) {
  return KS_APPEND((ks_job *)job, (event_rows *)state, rows, count);
}

static int compare_events(const void *left, const void *right, void *context) {
  (void)context;
  const event_row *a = left, *b = right;
  if (a->pid != b->pid) return KS_COMPARE(a->pid, b->pid);
  return a->event != b->event ? KS_COMPARE(a->event, b->event)
                              : KS_COMPARE(a->correlation, b->correlation);
}

static bool read_events(ks_trace *trace, recorded_events *events) {
  static const ks_scan_column columns[] = {
      KS_OPTIONAL("globalPid", event_row, pid),
      KS_OPTIONAL("eventId", event_row, event),
      KS_OPTIONAL("correlationId", event_row, correlation),
      KS_OPTIONAL("eventSyncId", event_row, use),
      KS_OPTIONAL("streamId", event_row, stream),
  };
  ks_job *job = trace->job;
  event_rows *all = &events->all;
  ks_scan scan = {EVENT_TABLE, columns, KS_COUNT(columns), sizeof(event_row), sizeof *all,
                  keep_events, job};
  ks_scan_states chunks = {0};
  KS_TRY(ks_scan_run(&trace->database, &scan, &chunks));
  for (size_t i = 0; i < chunks.count; i++) {
    event_rows *rows = chunks.items[i];
    for (size_t k = 0; k < rows->count; k++)
      rows->items[k].pid = pid_of(events->dialect, rows->items[k].pid);
    KS_TRY(KS_APPEND(job, all, rows->items, rows->count));
    KS_VECTOR_FREE(job, rows);
  }
  KS_TRY(ks_sort(job, all->items, all->count, sizeof *all->items, compare_events, NULL));
  for (size_t i = 0, number; i < all->count; i++) {
    const event_row *row = &all->items[i];
    if (known(row->use) <= 0) continue;
    KS_TRY(ks_keys_add(&events->uses, (int64_t[]){row->pid, row->event, row->use}, &number) &&
           ks_poll_step(job, i));
    if (number == events->row_of_use.count) KS_TRY(KS_PUSH(job, &events->row_of_use, i));
  }
  return true;
}

// The recording that a wait names, or else the event's last one before the wait.
static const event_row *find_event(const recorded_events *events, const wait_row *wait) {
  size_t use;
  if (ks_keys_find(&events->uses, (int64_t[]){wait->pid, wait->event, wait->use}, &use))
    return &events->all.items[events->row_of_use.items[use]];
  event_row wanted = {.pid = wait->pid, .event = wait->event, .correlation = wait->correlation};
  size_t low = ks_sorted_before(events->all.items, events->all.count, sizeof wanted, compare_events,
                                &wanted);
  const event_row *last = low ? &events->all.items[low - 1] : NULL;
  return last && last->pid == wait->pid && last->event == wait->event ? last : NULL;
}

// The column that names the kind has had three numberings, so it goes by the ids that are set.
static ks_wait_kind kind_of(const wait_row *row) {
  if (known(row->event) == KS_NULL)
    return known(row->stream) == KS_NULL ? KS_THREAD_AWAITS_DEVICE : KS_THREAD_AWAITS_STREAM;
  return known(row->stream) == KS_NULL ? KS_THREAD_AWAITS_EVENT : KS_STREAM_AWAITS_EVENT;
}

static size_t decode(ks_decoding *chunk, void *rows, size_t count) {
  const recorded_events *events = chunk->context;
  size_t kept = 0;
  for (size_t i = 0; i < count; i++) {
    wait_row row = ((const wait_row *)rows)[i];
    if (!ks_trace_times(chunk->trace->origin, &row.start, &row.end)) continue;
    row.pid = pid_of(events->dialect, row.pid);
    const event_row *event = known(row.event) == KS_NULL ? NULL : find_event(events, &row);
    ks_wait_record wait = {
        .start = row.start,
        .end = row.end,
        .pid = row.pid,
        .correlation = row.correlation,
        .device = ks_id_map_find(&events->dialect->gpus, row.pid, row.device, known(row.device)),
        .stream = known(row.stream),
        .event_correlation = event ? event->correlation : KS_NULL,
        .event_stream = event ? known(event->stream) : KS_NULL,
        .kind = kind_of(&row)};
    memcpy((ks_wait_record *)rows + kept++, &wait, sizeof wait);
  }
  chunk->impossible += count - kept;
  return kept;
}

bool ks_cupti_scan_waits(ks_trace *trace, const ks_cupti_dialect *dialect, const char *event_column,
                         const ks_record_scan *scan, ks_scanned *scanned) {
  const ks_scan_column columns[] = {
      KS_OPTIONAL("start", wait_row, start),
      KS_OPTIONAL("end", wait_row, end),
      KS_OPTIONAL("globalPid", wait_row, pid),
      KS_OPTIONAL("correlationId", wait_row, correlation),
      KS_OPTIONAL("deviceId", wait_row, device),
      KS_OPTIONAL("streamId", wait_row, stream),
      KS_OPTIONAL(event_column, wait_row, event),
      KS_OPTIONAL("eventSyncId", wait_row, use),
  };
  recorded_events events = {.dialect = dialect, .uses = {.job = trace->job, .width = 3}};
  ks_table_reader reader = {WAIT_TABLE, columns, KS_COUNT(columns), sizeof(wait_row), decode,
                            NULL,       &events};
  return read_events(trace, &events) && ks_table_read(trace, &reader, scan, scanned);
}

typedef struct {
  int64_t pid, stream, flag;
} stream_row;

typedef KS_VECTOR(stream_row) stream_rows;

static bool keep_streams(void *job, void *state, void *rows, size_t count) {
  return KS_APPEND((ks_job *)job, (stream_rows *)state, rows, count);
}

bool ks_cupti_read_streams(ks_trace *trace, const ks_cupti_dialect *dialect,
                           ks_stream_kinds *kinds) {
  enum { BLOCKING_FLAG = 1, NULL_STREAM_FLAG = 3 };
  // nsys's tables and nvprof's. Those without flags list the null streams.
  static const struct {
    const char *name, *stream;
    bool flags;
  } tables[] = {
      {"TARGET_INFO_CUDA_CONTEXT_INFO", "nullStreamId", false},
      {"TARGET_INFO_CUDA_NULL_STREAM", "streamId", false},
      {"CUPTI_ACTIVITY_KIND_CONTEXT", "nullStreamId", false},
      {"TARGET_INFO_CUDA_STREAM", "streamId", true},
      {"CUPTI_ACTIVITY_KIND_STREAM", "streamId", true},
  };
  for (size_t i = 0; i < KS_COUNT(tables); i++) {
    const ks_scan_column columns[] = {KS_OPTIONAL("processId", stream_row, pid),
                                      KS_OPTIONAL(tables[i].stream, stream_row, stream),
                                      KS_OPTIONAL("flag", stream_row, flag)};
    ks_scan scan = {tables[i].name,      columns,      KS_COUNT(columns), sizeof(stream_row),
                    sizeof(stream_rows), keep_streams, trace->job};
    ks_scan_states chunks = {0};
    KS_TRY(ks_scan_run(&trace->database, &scan, &chunks));
    for (size_t k = 0; k < chunks.count; k++) {
      const stream_rows *rows = chunks.items[k];
      for (const stream_row *row = rows->items; row < KS_END(rows); row++) {
        ks_stream_kind kind = {dialect->one_process ? dialect->pid : row->pid, row->stream,
                               !tables[i].flags || row->flag == NULL_STREAM_FLAG};
        if (kind.legacy || row->flag == BLOCKING_FLAG) KS_TRY(KS_PUSH(trace->keep, kinds, kind));
      }
    }
  }
  return true;
}
