#include "model/syncs.h"

#include "util/sort.h"

// Until the list is in order, a wait's `event` is the call that recorded it.
typedef struct {
  KS_VECTOR(ks_sync) found;
  ks_call_cursor waits, events;
} wait_chunk;

typedef struct {
  ks_job *job;
  const ks_host *host;
} wait_reader;

// The call's name knows better than the record, whose kinds differ between versions.
static ks_call_role settle_role(ks_call_role named, ks_wait_kind kind) {
  static const ks_call_role roles[] = {[KS_THREAD_AWAITS_EVENT] = KS_AWAITS_EVENT,
                                       [KS_STREAM_AWAITS_EVENT] = KS_ORDERS_STREAM,
                                       [KS_THREAD_AWAITS_STREAM] = KS_AWAITS_STREAM,
                                       [KS_THREAD_AWAITS_DEVICE] = KS_AWAITS_DEVICE};
  if (named == KS_NO_ROLE || named >= KS_LAUNCHES_WORK) return roles[kind];
  return named <= KS_ORDERS_STREAM ? named : KS_NO_ROLE;
}

static bool add_wait(const wait_reader *reader, wait_chunk *chunk, const ks_wait_record *wait) {
  const ks_calls *calls = &reader->host->calls;
  const ks_threads *threads = &reader->host->threads;
  uint32_t call =
      ks_calls_find(calls, threads, wait->pid, wait->correlation, wait->end, &chunk->waits);
  if (call == KS_NO_INDEX) return true;
  ks_sync sync = {call, wait->device, wait->stream, KS_NO_INDEX,
                  settle_role(ks_kind_of(calls, &calls->all.items[call]).role, wait->kind)};
  if (sync.role == KS_NO_ROLE) return true;
  if (sync.role >= KS_AWAITS_EVENT && wait->event_stream != KS_NULL) {
    uint32_t recorder = ks_calls_find(calls, threads, wait->pid, wait->event_correlation, wait->end,
                                      &chunk->events);
    ks_sync event = {recorder, wait->device, wait->event_stream, KS_NO_INDEX, KS_RECORDS_EVENT};
    if (recorder < call) {
      sync.event = recorder;
      KS_TRY(KS_PUSH(reader->job, &chunk->found, event));
    }
  }
  return KS_PUSH(reader->job, &chunk->found, sync);
}

static bool consume(void *reader, void *chunk, void *records, size_t count) {
  for (const ks_wait_record *wait = records; count--; wait++) KS_TRY(add_wait(reader, chunk, wait));
  return true;
}

static uint32_t find_recording(const ks_syncs *syncs, size_t before, uint32_t call) {
  size_t low = ks_count_before(syncs->all.items, before, sizeof(ks_sync), call);
  return low < before && syncs->all.items[low].role == KS_RECORDS_EVENT ? (uint32_t)low
                                                                        : KS_NO_INDEX;
}

static bool put_in_order(ks_syncs *syncs, ks_job *job) {
  ks_sync *all = syncs->all.items;
  KS_TRY(ks_sort_by_key(job, all, syncs->all.count, sizeof *all, offsetof(ks_sync, call)));
  size_t kept = 0;
  for (size_t i = 0; i < syncs->all.count; i++) {
    if (kept && all[kept - 1].call == all[i].call) continue;
    all[kept] = all[i];
    if (all[kept].event != KS_NO_INDEX)
      all[kept].event = find_recording(syncs, kept, all[kept].event);
    KS_TRY(ks_poll_step(job, kept++));
  }
  syncs->all.count = kept;
  return true;
}

static bool load(ks_syncs *syncs, ks_trace *trace, const ks_model *model) {
  wait_reader reader = {trace->job, &model->host};
  ks_record_scan scan = {.kind = KS_WAIT_RECORDS,
                         .state_size = sizeof(wait_chunk),
                         .consume = consume,
                         .context = &reader};
  ks_scanned scanned = {0};
  KS_TRY(ks_trace_scan(trace, &scan, &scanned));
  for (size_t i = 0; i < scanned.states.count; i++) {
    const wait_chunk *chunk = scanned.states.items[i];
    KS_TRY(KS_APPEND(model->job, &syncs->all, chunk->found.items, chunk->found.count));
  }
  return put_in_order(syncs, trace->job) &&
         (!trace->format->streams || trace->format->streams(trace, &syncs->streams));
}

const ks_syncs *ks_syncs_load(ks_trace *trace, const ks_model *model) {
  ks_syncs *syncs = ks_alloc(model->job, 1, sizeof *syncs);
  return syncs && load(syncs, trace, model) ? syncs : NULL;
}
