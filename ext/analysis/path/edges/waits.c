// The calls that launch nothing: what each waits for, or has a stream wait for.
#include "analysis/path/edges/taking.h"

enum { MOST_DEVICES = 64 };

// Those of the process's devices that were idle when the call returned, or the one that it names.
static uint32_t join_devices(const ks_taking *at) {
  ks_builder *builder = at->builder;
  int64_t named = at->sync ? at->sync->device : KS_NULL;
  uint32_t joined = KS_NO_INDEX, number = at->process->first_device;
  for (size_t i = 0; number != KS_NO_INDEX && i < MOST_DEVICES; i++) {
    ks_device_state *device = &builder->devices.items[number];
    number = device->next;
    if (named != KS_NULL && named != device->id) continue;
    int64_t tolerance = at->role == KS_AWAITS_DEVICE ? KS_SKEW_NS : KS_JITTER_NS;
    joined = ks_join(builder, joined, ks_if_ended(at, ks_device_tail(builder, device), tolerance));
  }
  return joined;
}

static ks_stream_state *named_stream(const ks_taking *at) {
  ks_builder *builder = at->builder;
  uint32_t stream =
      at->sync ? builder->stream_of_sync[at->sync - builder->model->syncs->all.items] : KS_NO_INDEX;
  return stream == KS_NO_INDEX ? NULL : &builder->streams.items[stream];
}

static bool names_event(const ks_taking *at) {
  return at->sync && at->sync->event != KS_NO_INDEX;
}

// The event's node. A thread that waits for it must also have heard of its recording.
static uint32_t follow_event(const ks_taking *at) {
  const ks_builder *builder = at->builder;
  int64_t recorder = builder->model->syncs->all.items[at->sync->event].call;
  if (recorder < builder->stretch.first_call) return KS_NO_INDEX;
  uint32_t recorded = *ks_first_of(builder, (uint32_t)recorder);
  if (builder->calls[recorder].thread != at->call->thread &&
      ks_end_of(builder, recorded) <= at->call->start)
    ks_await(at, recorded, KS_THREAD_WAIT);
  return builder->event_nodes[at->sync->event];
}

static void note_unrecorded(const ks_taking *at) {
  at->builder->doubts->unrecorded_waits += ks_count_at(at->builder, at->call->start, at->call->end);
}

static uint32_t guess_awaited(const ks_taking *at) {
  ks_builder *builder = at->builder;
  size_t count = at->process->event_count;
  note_unrecorded(at);
  if (at->role == KS_AWAITS_EVENT)
    return ks_guess_event(builder, at->process, &count, NULL, at->call->end);
  if (at->role == KS_AWAITS_DEVICE) return join_devices(at);
  if (at->thread->last_stream == KS_NO_INDEX) return KS_NO_INDEX;
  return ks_if_ended(at, ks_stream_tail(builder, &builder->streams.items[at->thread->last_stream]),
                     KS_PROMPT_NS);
}

// With one device, a wait for all of it needs no record.
static bool knows_device(const ks_taking *at) {
  uint32_t first = at->process->first_device;
  return at->sync || first == KS_NO_INDEX || at->builder->devices.items[first].next == KS_NO_INDEX;
}

static void take_wait(const ks_taking *at) {
  ks_builder *builder = at->builder;
  const ks_api_call *call = at->call;
  ks_stream_state *stream = named_stream(at);
  uint32_t awaited = at->role == KS_AWAITS_EVENT && names_event(at) ? follow_event(at)
                     : at->role == KS_AWAITS_STREAM && stream ? ks_stream_tail(builder, stream)
                     : at->role == KS_AWAITS_DEVICE && knows_device(at) ? join_devices(at)
                                                                        : guess_awaited(at);
  awaited = ks_if_ended(at, awaited, KS_SKEW_NS);
  // What it still waited for afterwards.
  int64_t since = KS_MAX(ks_end_of(builder, awaited), call->start);
  if (call->end - since > KS_PROMPT_NS) {
    int64_t margin = KS_SKEW_NS + (call->end - since) / 10;
    uint32_t blocker = ks_guess_blocker(builder, at->process, KS_MAX(since, call->end - margin),
                                        call->end + KS_JITTER_NS, KS_NO_INDEX);
    builder->doubts->guessed_edges +=
        blocker == KS_NO_INDEX ? 0 : ks_count_at(builder, call->start, call->end);
    awaited = ks_join(builder, awaited, blocker);
  }
  ks_await(at, awaited, KS_ASKED_WAIT);
  ks_process_state *process = at->process;
  if (ks_waited_long(builder, at->thread->last))
    process->waits[process->wait_count++ % KS_REMEMBERED_WAITS] =
        (ks_long_wait){call->thread, at->thread->last};
}

static void take_stream_wait(const ks_taking *at) {
  ks_stream_state *stream = named_stream(at);
  if (stream && names_event(at)) {
    ks_stream_await(at->builder, stream, follow_event(at));
    return;
  }
  note_unrecorded(at);
  if (stream) {
    ks_stream_await_events(at->builder, stream, at->process->event_count, 1);
  } else {
    at->thread->unplaced_waits = KS_MIN(at->thread->unplaced_waits + 1, KS_REMEMBERED);
    at->thread->events_then = at->process->event_count;
  }
}

static void take_record(const ks_taking *at) {
  ks_builder *builder = at->builder;
  ks_stream_state *stream = named_stream(at);
  if (stream)
    builder->event_nodes[at->sync - builder->model->syncs->all.items] =
        ks_stream_tail(builder, stream);
  ks_guess_record(builder, at->thread);
}

// Loading a module and other calls can wait for the device too: they end just after its work does.
static void notice_drain(const ks_taking *at) {
  const ks_api_call *call = at->call;
  ks_builder *builder = at->builder;
  uint32_t all = join_devices(at);
  int64_t drained = ks_end_of(builder, all);
  if (drained - KS_SKEW_NS < call->start || call->end - drained > (drained - call->start) / 10)
    return;
  builder->doubts->guessed_edges += ks_count_at(builder, call->start, call->end);
  ks_await(at, all, KS_IMPLIED_WAIT);
}

void ks_take_other(const ks_taking *at) {
  if (ks_role_blocks(at->role)) {
    take_wait(at);
  } else if (at->role == KS_ORDERS_STREAM) {
    take_stream_wait(at);
  } else if (at->role == KS_RECORDS_EVENT) {
    take_record(at);
  } else if (at->role == KS_FREES) {
    ks_await(at, join_devices(at), KS_IMPLIED_WAIT);
  } else if (at->call->end - at->call->start > KS_SKEW_NS) {
    notice_drain(at);
  }
}
