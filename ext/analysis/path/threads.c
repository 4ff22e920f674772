// The nodes of the host's threads: each one's own time, and what its calls wait for.
#include "analysis/path/builder.h"

enum {
  SPIN_QUERIES = 20,
  MOST_DEVICES = 64,
};

typedef struct {
  ks_builder *builder;
  uint32_t number;
  const ks_api_call *call;
  ks_thread_state *thread;
  ks_process_state *process;
  const ks_sync *sync;  // or NULL
  ks_call_role role;
} taking;

// The thread's time up to `until` is its own. Then it waits for `awaited`, at most up to `limit`.
static inline void add_host_node(const taking *at, int64_t until, uint32_t awaited, int64_t limit) {
  ks_thread_state *thread = at->thread;
  until = KS_MAX(until, thread->time);
  ks_node node = {.end = until,
                  .own = until - thread->time,
                  .a = thread->last,
                  .b = awaited,
                  .source = at->number,
                  .kind = KS_HOST_NODE};
  if (awaited != KS_NO_INDEX) {
    int64_t ready = KS_MIN(ks_end_of(at->builder, awaited), KS_MAX(limit, until));
    node.slack = until - ready;
    node.end = KS_MAX(until, ready);
  }
  thread->last = ks_add_node(at->builder, node);
  thread->time = node.end;
}

static inline void run_until(const taking *at, int64_t until) {
  if (until > at->thread->time || at->thread->last == KS_NO_INDEX)
    add_host_node(at, until, KS_NO_INDEX, until);
}

static void await(const taking *at, uint32_t node) {
  if (node < KS_HELD_BACK) add_host_node(at, at->call->start, node, at->call->end);
}

// A wait that the program asks for, and so could do without.
static void block(const taking *at, uint32_t node) {
  await(at, node);
  if (node < KS_HELD_BACK && at->thread->last != KS_NO_INDEX)
    at->builder->graph->nodes.items[at->thread->last].blocks = true;
}

// Adds the pauses before the call, but for those that begin by `from`: a hand-off explains them.
static void pass_pauses(const taking *at, int64_t from) {
  ks_builder *builder = at->builder;
  ks_thread_state *thread = at->thread;
  for (; thread->next_pause < thread->end_of_pauses; thread->next_pause++) {
    const ks_pause *pause = &builder->pauses.items[thread->next_pause];
    if (pause->time.start >= at->call->start) return;
    ks_interval time = ks_clip(pause->time, (ks_interval){thread->time, at->call->start});
    if (ks_length(time) && (pause->time.start > from || pause->kind == KS_MPI_NODE)) {
      run_until(at, time.start);
      thread->last =
          ks_add_node(builder, (ks_node){time.end, ks_length(time), 0, thread->last, KS_NO_INDEX,
                                         pause->call, pause->kind & 0xF, 0, false});
      thread->time = time.end;
      ks_graph_doubts *doubts = &builder->graph->doubts;
      if (!thread->helper)
        *(pause->kind == KS_MPI_NODE ? &doubts->in_mpi : &doubts->in_os) +=
            ks_time_in_window(builder, time.start, time.end);
    }
    if (pause->time.end > at->call->start) return;
  }
}

// When the thread began to wait for another, as far as the operating system saw.
static int64_t find_wait_start(const taking *at, int64_t handed_at) {
  for (size_t i = at->thread->next_pause; i < at->thread->end_of_pauses; i++) {
    ks_interval time = at->builder->pauses.items[i].time;
    if (time.start > handed_at) break;
    if (time.end >= handed_at) return time.start;
  }
  return at->thread->time;
}

// The time between the thread's last call and this one.
static inline void pass_gap(const taking *at) {
  ks_thread_state *thread = at->thread;
  int64_t handed_at = INT64_MIN;
  uint32_t source = KS_NO_INDEX;
  if (at->process->active_threads > 1 &&
      (at->call->start - thread->time > KS_PROMPT_NS || thread->first_woken != KS_NO_INDEX))
    source = ks_find_hand_off(at->builder, at->number);
  if (thread->last == KS_NO_INDEX)
    thread->time = source == KS_NO_INDEX ? at->call->start : ks_end_of(at->builder, source);
  if (source != KS_NO_INDEX) {
    handed_at = ks_end_of(at->builder, source);
    add_host_node(at, find_wait_start(at, handed_at), source, handed_at);
    at->builder->graph->doubts.hand_offs += ks_is_in_window(at->builder, handed_at, handed_at);
  }
  if (thread->next_pause < thread->end_of_pauses) pass_pauses(at, handed_at);
}

static uint32_t if_ended(const taking *at, uint32_t node, int64_t tolerance) {
  return ks_end_of(at->builder, node) - tolerance <= at->call->end ? node : KS_NO_INDEX;
}

// Those of the process's devices that were idle when the call returned, or the one that it names.
static uint32_t join_devices(const taking *at) {
  ks_builder *builder = at->builder;
  int64_t named = at->sync ? at->sync->device : KS_NULL;
  uint32_t joined = KS_NO_INDEX, number = at->process->first_device;
  for (size_t i = 0; number != KS_NO_INDEX && i < MOST_DEVICES; i++) {
    ks_device_state *device = &builder->devices.items[number];
    number = device->next;
    if (named != KS_NULL && named != device->id) continue;
    int64_t tolerance = at->role == KS_AWAITS_DEVICE ? KS_SKEW_NS : KS_JITTER_NS;
    joined = ks_join(builder, joined, if_ended(at, ks_device_tail(builder, device), tolerance));
  }
  return joined;
}

static ks_stream_state *named_stream(const taking *at) {
  ks_builder *builder = at->builder;
  uint32_t stream =
      at->sync ? builder->stream_of_sync[at->sync - builder->file->view->model->syncs->all.items]
               : KS_NO_INDEX;
  return stream == KS_NO_INDEX ? NULL : &builder->streams.items[stream];
}

static bool names_event(const taking *at) {
  return at->sync && at->sync->event != KS_NO_INDEX;
}

// The event's node. A thread that waits for it must also have heard of its recording.
static uint32_t follow_event(const taking *at) {
  const ks_builder *builder = at->builder;
  int64_t recorder = builder->file->view->model->syncs->all.items[at->sync->event].call;
  uint32_t recorded = builder->first_of[recorder];
  if (builder->calls[recorder].thread != at->call->thread &&
      ks_end_of(builder, recorded) <= at->call->start)
    await(at, recorded);
  return builder->event_nodes[at->sync->event];
}

static void note_unrecorded(const taking *at) {
  at->builder->graph->doubts.unrecorded_waits +=
      ks_is_in_window(at->builder, at->call->start, at->call->end);
}

static uint32_t guess_awaited(const taking *at) {
  ks_builder *builder = at->builder;
  size_t count = at->process->event_count;
  note_unrecorded(at);
  if (at->role == KS_AWAITS_EVENT)
    return ks_guess_event(builder, at->process, &count, NULL, at->call->end);
  if (at->role == KS_AWAITS_DEVICE) return join_devices(at);
  if (at->thread->last_stream == KS_NO_INDEX) return KS_NO_INDEX;
  return if_ended(at, ks_stream_tail(builder, &builder->streams.items[at->thread->last_stream]),
                  KS_PROMPT_NS);
}

static void take_wait(const taking *at) {
  ks_builder *builder = at->builder;
  const ks_api_call *call = at->call;
  ks_stream_state *stream = named_stream(at);
  uint32_t awaited = at->role == KS_AWAITS_EVENT && names_event(at) ? follow_event(at)
                     : at->role == KS_AWAITS_STREAM && stream   ? ks_stream_tail(builder, stream)
                     : at->role == KS_AWAITS_DEVICE && at->sync ? join_devices(at)
                                                                : guess_awaited(at);
  awaited = if_ended(at, awaited, KS_SKEW_NS);
  // What it still waited for afterwards.
  int64_t since = KS_MAX(ks_end_of(builder, awaited), call->start);
  if (call->end - since > KS_PROMPT_NS) {
    int64_t margin = KS_SKEW_NS + (call->end - since) / 10;
    uint32_t blocker = ks_guess_blocker(builder, at->process, KS_MAX(since, call->end - margin),
                                        call->end + KS_JITTER_NS, KS_NO_INDEX);
    builder->graph->doubts.guessed_edges +=
        blocker != KS_NO_INDEX && ks_is_in_window(builder, call->start, call->end);
    awaited = ks_join(builder, awaited, blocker);
  }
  block(at, awaited);
}

static void take_stream_wait(const taking *at) {
  ks_stream_state *stream = named_stream(at);
  if (stream && names_event(at)) {
    ks_stream_await(at->builder, stream, follow_event(at));
    return;
  }
  note_unrecorded(at);
  if (stream) {
    ks_guess_stream_waits(at->builder, stream, at->process->event_count, 1);
  } else {
    at->thread->unplaced_waits = KS_MIN(at->thread->unplaced_waits + 1, KS_REMEMBERED);
    at->thread->events_then = at->process->event_count;
  }
}

static void take_record(const taking *at) {
  ks_builder *builder = at->builder;
  ks_stream_state *stream = named_stream(at);
  if (stream)
    builder->event_nodes[at->sync - builder->file->view->model->syncs->all.items] =
        ks_stream_tail(builder, stream);
  ks_guess_record(builder, at->thread);
}

// Loading a module and other calls can wait for the device too: they end just after its work does.
static void notice_drain(const taking *at) {
  const ks_api_call *call = at->call;
  ks_builder *builder = at->builder;
  uint32_t all = join_devices(at);
  int64_t drained = ks_end_of(builder, all);
  if (drained - KS_SKEW_NS < call->start || call->end - drained > (drained - call->start) / 10)
    return;
  builder->graph->doubts.guessed_edges += ks_is_in_window(builder, call->start, call->end);
  await(at, all);
}

// A copy that blocks can hold the driver's lock, so another thread's call returns just after it.
static void pass_lock(const taking *at) {
  const ks_api_call *call = at->call;
  int64_t released = ks_end_of(at->builder, at->process->blocked);
  if (released - KS_SKEW_NS < call->start || released - KS_PROMPT_NS > call->end ||
      call->end - released > KS_PROMPT_NS + (released - call->start) / 10)
    return;
  at->builder->graph->doubts.guessed_edges += ks_is_in_window(at->builder, call->start, call->end);
  await(at, at->process->blocked);
}

// A launch returns only once the queue has room. Returns what could make it wait, had it not.
static inline uint32_t pass_queue(const taking *at, ks_stream_state *stream) {
  const ks_builder *builder = at->builder;
  const ks_api_call *call = at->call;
  if (!stream->depth || stream->placed < stream->depth - stream->depth / 10) return KS_NO_INDEX;
  const uint32_t *node_of = builder->file->node_of;
  uint32_t freed = stream->placed < stream->depth
                       ? KS_NO_INDEX
                       : node_of[stream->operations[stream->placed - stream->depth]];
  // Launches take more or less room, so a slow one near the limit has met it.
  if (call->end - call->start > 2 * builder->launch_cost + KS_PROMPT_NS / 2) {
    while (stream->done < stream->placed &&
           builder->operations[stream->operations[stream->done]].end <= call->end)
      stream->done++;
    if (stream->done && stream->placed - stream->done >= stream->depth - stream->depth / 20 &&
        ks_end_of(builder, freed) <= call->start)
      freed = node_of[stream->operations[stream->done - 1]];
  }
  if (ks_end_of(builder, freed) <= call->start) return freed;
  await(at, if_ended(at, freed, KS_JITTER_NS));
  return KS_NO_INDEX;
}

// Whether the call returns only once its operation is done, or nearly so.
static inline bool awaits_own_work(const taking *at, const ks_operation *work) {
  const ks_api_call *call = at->call;
  if (work->start - KS_JITTER_NS > call->end) return false;
  const ks_operation_type *type = ks_type_of(at->builder->view->model, work);
  bool done = work->end - KS_JITTER_NS <= call->end;
  bool slow = call->end - call->start > at->builder->launch_cost + KS_PROMPT_NS;
  if (type->work != KS_COPY || type->direction == KS_MEMSET ||
      type->direction == KS_DEVICE_TO_DEVICE)
    return done && slow && call->end - work->end < KS_PROMPT_NS;  // CUDA_LAUNCH_BLOCKING
  if (type->to == KS_PAGEABLE || at->role == KS_AWAITS_COPY) return true;
  return slow && (done || type->from == KS_PAGEABLE);
}

static inline void take_launch(const taking *at, uint32_t first) {
  ks_builder *builder = at->builder;
  ks_thread_state *thread = at->thread;
  const ks_api_call *call = at->call;
  const ks_operation *work = &builder->operations[first];
  ks_stream_state *stream = ks_stream_of(builder, first);
  if (thread->unplaced_waits) {
    ks_guess_stream_waits(builder, stream, thread->events_then, thread->unplaced_waits);
    thread->unplaced_waits = 0;
  }
  bool blocks = awaits_own_work(at, work);
  uint32_t freed = blocks ? KS_NO_INDEX : pass_queue(at, stream);

  // When it handed the work over.
  int64_t issued = call->end;
  if (blocks || work->start < call->end) {
    issued = work->start - builder->launch_latency;
    int64_t busy = ks_end_of(builder, ks_stream_tail(builder, stream));
    if (blocks && (busy > call->start || stream->awaits_unknown))
      issued = KS_MIN(issued, call->start + builder->launch_cost);
    issued = KS_MIN(KS_MAX(issued, call->start), call->end);
  } else if (ks_type_of(builder->view->model, work)->work == KS_COPY &&
             at->role == KS_AWAITS_COPY &&
             ks_type_of(builder->view->model, work)->from == KS_PAGEABLE) {
    block(at, if_ended(at, ks_stream_tail(builder, stream), KS_JITTER_NS));
  }
  add_host_node(at, issued, freed, issued);
  builder->first_of[at->number] = thread->last;
  thread->last_stream = (uint32_t)(stream - builder->streams.items);
  stream->last_thread = call->thread;
  uint32_t placed = ks_place_launch(builder, first, blocks);
  if (blocks) block(at, placed);
}

// A loop of queries is a wait in effect, which the graph leaves out.
static void note_query(const taking *at) {
  if (++at->thread->queries >= SPIN_QUERIES && at->builder->file->launches[at->call->thread])
    at->builder->graph->doubts.polling +=
        ks_time_in_window(at->builder, at->thread->time, at->call->end);
}

static void take_other(const taking *at) {
  if (at->role == KS_POLLS) note_query(at);
  if (at->role >= KS_AWAITS_DEVICE && at->role <= KS_AWAITS_EVENT) {
    take_wait(at);
  } else if (at->role == KS_ORDERS_STREAM) {
    take_stream_wait(at);
  } else if (at->role == KS_RECORDS_EVENT) {
    take_record(at);
  } else if (at->role == KS_FREES) {
    await(at, join_devices(at));
  } else if (at->call->end - at->call->start > KS_SKEW_NS) {
    notice_drain(at);
  }
}

static bool waited_long(const ks_builder *builder, uint32_t node) {
  return node != KS_NO_INDEX && builder->graph->nodes.items[node].slack < -KS_SKEW_NS;
}

static inline void take_call(const taking *at) {
  ks_builder *builder = at->builder;
  ks_thread_state *thread = at->thread;
  ks_process_state *process = at->process;
  uint32_t first = builder->first_of[at->number];
  bool waits = at->role >= KS_AWAITS_DEVICE && at->role <= KS_ORDERS_STREAM;
  builder->first_of[at->number] = KS_NO_INDEX;
  if (process->off_clock || (builder->wrappers && builder->wrappers[at->number])) return;
  if (!thread->active) {
    if (!waits && !at->sync) return;
    thread->active = true;
    process->active_threads++;
  }
  if (process->next_unlinked != KS_NO_INDEX)
    ks_place_unlinked(builder, process, waits ? at->call->end : at->call->start);
  pass_gap(at);
  if (at->role != KS_POLLS) thread->queries = 0;
  bool slow = at->call->end - at->call->start > KS_SKEW_NS && process->active_threads > 1;
  if (slow && !waits) pass_lock(at);
  if (first) {
    take_launch(at, first - 1);
  } else {
    take_other(at);
  }
  if (slow && first && waited_long(builder, thread->last)) process->blocked = thread->last;
  run_until(at, at->call->end);
  if (!first) builder->first_of[at->number] = thread->last;

  uint32_t number = at->call->thread;
  if (process->latest != number) process->latest_other = process->latest, process->latest = number;
  if (process->latest_leader != number && !thread->helper) process->latest_leader = number;
}

bool ks_builder_take_calls(ks_builder *builder) {
  const ks_syncs *syncs = builder->file->view->model->syncs;
  size_t count = builder->view->model->host.calls.all.count, next_sync = 0;
  for (uint32_t i = 0; i < count; i++) {
    const ks_api_call *call = &builder->calls[i];
    ks_thread_state *thread = &builder->threads[call->thread];
    taking at = {builder,
                 i,
                 call,
                 thread,
                 &builder->processes.items[thread->process],
                 NULL,
                 ks_kind_of(&builder->view->model->host.calls, call).role};
    if (next_sync < syncs->all.count && syncs->all.items[next_sync].call == i) {
      at.sync = &syncs->all.items[next_sync++];
      at.role = at.sync->role;
    }
    builder->taken_calls = i + 1;
    take_call(&at);
    KS_TRY(ks_poll_step(builder->job, i));
  }
  for (size_t i = 0; i < builder->processes.count; i++)
    ks_place_unlinked(builder, &builder->processes.items[i], INT64_MAX);
  return ks_poll(builder->job);
}
