// The nodes of the host's threads: the time between calls, and then each call.
#include "analysis/path/edges/taking.h"

// Adds the pauses up to `until`, but for those that begin by `from`: a hand-off explains them.
static void pass_pauses(const ks_taking *at, int64_t from, int64_t until) {
  ks_builder *builder = at->builder;
  ks_thread_state *thread = at->thread;
  for (; thread->next_pause < thread->end_of_pauses; thread->next_pause++) {
    const ks_pause *pause = &builder->pauses.items[thread->next_pause];
    if (pause->time.start >= until) return;
    ks_interval time = ks_clip(pause->time, (ks_interval){thread->time, until});
    if (ks_length(time) && (pause->time.start > from || pause->kind == KS_MPI_NODE)) {
      uint32_t name = ks_calls_of(builder->view, pause->kind)->all.items[pause->call].name;
      ks_run_until(at, time.start);
      thread->last = ks_graph_add(
          builder->graph,
          (ks_node){time.end, ks_length(time), 0, thread->last, KS_NO_INDEX, pause->call,
                    ks_key_of(builder, pause->kind, name), pause->kind & 7, KS_NO_WAIT, false});
      thread->time = time.end;
      if (!thread->helper)
        *(pause->kind == KS_MPI_NODE ? &builder->doubts->in_mpi : &builder->doubts->in_os) +=
            ks_counted_time(builder, time.start, time.end);
    }
    if (pause->time.end > until) return;
  }
}

// When the thread began to wait for a moment, as far as the operating system saw.
static int64_t find_wait_start(const ks_taking *at, int64_t moment) {
  for (size_t i = at->thread->next_pause; i < at->thread->end_of_pauses; i++) {
    ks_interval time = at->builder->pauses.items[i].time;
    if (time.start > moment) break;
    if (time.end >= moment) return time.start;
  }
  return at->thread->time;
}

// Gives the time that may be a wait nodes of its own.
static void pass_suspicion(const ks_taking *at, ks_suspicion suspicion) {
  if (suspicion.awaited == KS_NO_INDEX) return;
  int64_t end = KS_MIN(ks_end_of(at->builder, suspicion.awaited), at->call->start),
          start = find_wait_start(at, end);
  pass_pauses(at, INT64_MIN, start);
  ks_run_until(at, start);
  uint32_t from = at->thread->last;
  pass_pauses(at, INT64_MIN, end);
  ks_add_host_node(at, end, KS_NO_INDEX, end, KS_NO_WAIT);
  ks_note_suspicion(at, suspicion, from);
}

// The time between the thread's last call and this one.
static void pass_gap(const ks_taking *at) {
  ks_thread_state *thread = at->thread;
  ks_process_state *process = at->process;
  bool silent = at->call->start - KS_SHORTEST_SILENCE_NS >= thread->time;
  int64_t handed_at = INT64_MIN;
  ks_hand_off source = {KS_NO_INDEX, false};
  if (process->active_threads > 1 && (silent || thread->first_woken != KS_NO_INDEX))
    source = ks_find_hand_off(at->builder, at->number);
  if (thread->last == KS_NO_INDEX) {
    thread->time = source.node == KS_NO_INDEX ? KS_MIN(at->call->start, process->origin)
                                              : ks_end_of(at->builder, source.node);
  } else if (silent && thread->helper && source.node != KS_NO_INDEX) {
    pass_suspicion(at, ks_suspect_sleep(at, source));
  } else if (silent && !thread->helper && source.node == KS_NO_INDEX) {
    pass_suspicion(at, ks_suspect_silence(at));
  }
  if (!thread->helper) process->origin = INT64_MAX;
  if (source.node != KS_NO_INDEX && !source.holds_up) {
    handed_at = ks_end_of(at->builder, source.node);
    ks_add_host_node(at, find_wait_start(at, handed_at), source.node, handed_at, KS_THREAD_WAIT);
  }
  pass_pauses(at, handed_at, at->call->start);
}

// Whether a call returned just after another had, for which it could have waited long.
static bool is_released_by(const ks_api_call *call, int64_t released) {
  return released - KS_SKEW_NS >= call->start && released - KS_PROMPT_NS <= call->end &&
         call->end - released <= KS_PROMPT_NS + (released - call->start) / 10;
}

// Allocating, freeing and setting up hold the runtime's lock, and other threads' calls wait for it.
static bool holds_lock(const ks_taking *at) {
  const ks_builder *builder = at->builder;
  ks_call_kind kind = ks_kind_of(&builder->model->host.calls, at->call);
  KS_TRY(at->call->end - at->call->start > KS_SKEW_NS &&
         (kind.cause == KS_CAUSE_ALLOC || (kind.cause == KS_CAUSE_API && at->role == KS_NO_ROLE)));
  const ks_api_call *end =
      builder->calls + KS_MIN((size_t)at->number + KS_LOOK_AHEAD, builder->stretch.end_call);
  for (const ks_api_call *call = at->call + 1; call < end && call->start < at->call->end; call++) {
    const ks_thread_state *other = &builder->threads[call->thread];
    if (other != at->thread && other->active && other->process == at->thread->process &&
        !ks_role_blocks(ks_kind_of(&builder->model->host.calls, call).role) &&
        is_released_by(call, at->call->end))
      return true;
  }
  return false;
}

static void pass_lock(const ks_taking *at) {
  if (!is_released_by(at->call, ks_end_of(at->builder, at->process->lock))) return;
  at->builder->doubts->guessed_edges += ks_count_at(at->builder, at->call->start, at->call->end);
  ks_await(at, at->process->lock, KS_LOCK_WAIT);
}

static void take_call(const ks_taking *at) {
  ks_builder *builder = at->builder;
  ks_thread_state *thread = at->thread;
  ks_process_state *process = at->process;
  const bool *wrappers = builder->lists.wrappers;
  uint32_t first = *ks_first_of(builder, at->number), number = at->call->thread;
  int64_t time = at->call->end - at->call->start;
  *ks_first_of(builder, at->number) = KS_NO_INDEX;
  if (process->off_clock || (wrappers && wrappers[at->number - builder->stretch.first_call]))
    return;
  bool waits = at->role >= KS_AWAITS_DEVICE && at->role <= KS_ORDERS_STREAM, locks = holds_lock(at);
  if (!thread->active) {
    if (!waits && !at->sync && !locks) return;
    thread->active = true;
    process->active_threads++;
  }
  if (thread->queries && at->role != KS_POLLS) ks_end_queries(at);
  ks_place_unlinked(builder, process, waits ? at->call->end : at->call->start);
  pass_gap(at);
  bool slow = time > KS_SKEW_NS && process->active_threads > 1;
  if (slow && !waits) pass_lock(at);
  if (first) {
    ks_take_launch(at, first - 1);
  } else {
    ks_take_other(at);
  }
  // A copy or a launch that blocks may hold the lock too.
  if (slow && first && ks_waited_long(builder, thread->last)) process->lock = thread->last;
  ks_run_until(at, at->call->end);
  if (locks) process->lock = thread->last;
  if (!first) *ks_first_of(builder, at->number) = thread->last;
  if (at->role == KS_POLLS) ks_note_query(at);
  thread->awaits_callback |= at->role == KS_CALLS_BACK;
  if (!thread->helper && time > ks_slow_launch(builder))
    process->in_slow_calls += KS_MIN(time, INT64_MAX - process->in_slow_calls);

  if (process->latest != number) process->latest_other = process->latest, process->latest = number;
  if (process->latest_leader != number && !thread->helper) process->latest_leader = number;
}

static bool take_stretch(ks_builder *builder) {
  enum { BETWEEN_POLLS = 4096 };
  const ks_syncs *syncs = builder->model->syncs;
  const uint32_t end = builder->stretch.end_call;
  size_t next_sync = ks_first_sync(syncs, builder->stretch.first_call);
  for (uint32_t i = builder->stretch.first_call, polled = i; i < end; i++) {
    const ks_sync *sync = next_sync < syncs->all.count ? &syncs->all.items[next_sync] : NULL;
    if (i - polled >= BETWEEN_POLLS) polled = i;
    KS_TRY(polled == i ? ks_poll(builder->job) : ks_job_ok(builder->job));
    int64_t plain_end =
        KS_MIN(KS_MIN(end, (int64_t)polled + BETWEEN_POLLS), sync ? sync->call : end);
    if (*ks_first_of(builder, i)) i = ks_take_plain_launches(builder, i, (uint32_t)plain_end);
    if (i == end) break;
    const ks_api_call *call = &builder->calls[i];
    ks_thread_state *thread = &builder->threads[call->thread];
    ks_taking at = {builder,
                    i,
                    call,
                    thread,
                    &builder->processes.items[thread->process],
                    NULL,
                    ks_kind_of(&builder->model->host.calls, call).role};
    if (sync && sync->call == i) {
      at.sync = sync;
      at.role = sync->role;
      next_sync++;
    }
    builder->taken_calls = i + 1;
    take_call(&at);
  }
  for (size_t i = 0; i < builder->processes.count; i++)
    ks_place_unlinked(builder, &builder->processes.items[i], INT64_MAX);
  return ks_poll(builder->job);
}

bool ks_take_calls(ks_builder *builder) {
  for (size_t i = 0; i < builder->file->stretches.count; i++) {
    ks_begin_stretch(builder, i);
    KS_TRY(take_stretch(builder));
  }
  return true;
}
