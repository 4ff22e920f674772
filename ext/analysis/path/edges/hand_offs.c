// Which thread a silent thread was waiting for. No profiler records this, so it goes by timing.
//
// A leader is a thread with a fair share of its process's kernel time, or with kernels between
// another's on a stream. The rest are helpers. A helper, such as a data loader, is taken to follow
// the leaders unless they plainly wait for it: at its recorded pace, it would hold every replay to
// that pace.
#include "analysis/path/edges/builder.h"

enum {
  LONG_GAP_NS = 200000,
  LOOK_BACK = 8,
};

typedef struct {
  ks_builder *builder;
  size_t call;
  uint32_t number;
  ks_thread_state *thread;
  ks_interval gap;
} silence;

// Another thread's latest node, if that ended within the gap.
static uint32_t node_within(const silence *at, uint32_t other) {
  if (other == KS_NO_INDEX || other == at->number) return KS_NO_INDEX;
  uint32_t node = at->builder->threads[other].last;
  for (int i = 0; i < LOOK_BACK && ks_end_of(at->builder, node) > at->gap.end; i++)
    node = ks_made(at->builder, node)->a;
  int64_t end = ks_end_of(at->builder, node);
  return end > at->gap.start && end <= at->gap.end ? node : KS_NO_INDEX;
}

static bool is_prompt(ks_interval wait, int64_t cause) {
  return wait.end - cause <= ks_length(wait) / 10;
}

static size_t look_ahead(const silence *at) {
  return KS_MIN(at->call + KS_LOOK_AHEAD, at->builder->stretch.end_call);
}

static bool stays_silent(const silence *at, uint32_t other) {
  const ks_api_call *calls = at->builder->calls;
  for (size_t i = at->call + 1; i < look_ahead(at); i++) {
    if (calls[i].start - at->gap.end > ks_length(at->gap) / 4) break;
    if (calls[i].thread == other) return false;
  }
  return true;
}

// The threads that this one set going, and that have finished: a fork and its join.
static uint32_t join_woken(const silence *at) {
  ks_builder *builder = at->builder;
  uint32_t joined = KS_NO_INDEX;
  for (uint32_t number = at->thread->first_woken; number != KS_NO_INDEX;
       number = builder->threads[number].next_woken) {
    ks_thread_state *other = &builder->threads[number];
    other->waker = KS_NO_INDEX;
    if (other->time > at->gap.end || ks_length(at->gap) < KS_SHORTEST_SILENCE_NS) continue;
    bool awaited = other->awaited_by == at->number || (!other->helper && stays_silent(at, number));
    if (!awaited || node_within(at, number) == KS_NO_INDEX) continue;
    other->awaited_by = at->number;
    joined = ks_join(builder, joined, other->last);
  }
  at->thread->first_woken = KS_NO_INDEX;
  return joined;
}

static void note_waker(const silence *at, uint32_t waker) {
  if (at->thread->waker != KS_NO_INDEX) return;
  ks_thread_state *other = &at->builder->threads[waker];
  at->thread->waker = waker;
  at->thread->next_woken = other->first_woken;
  other->first_woken = at->number;
}

// Whether a leader is long silent, and speaks again just after this helper's next few calls.
static bool holds_up(const silence *at, uint32_t leader) {
  const ks_api_call *calls = at->builder->calls;
  int64_t since = at->builder->threads[leader].time, done = calls[at->call].end;
  for (size_t i = at->call + 1; at->gap.end - since >= LONG_GAP_NS && i < look_ahead(at); i++) {
    if (calls[i].thread == at->number) done = calls[i].end;
    if (calls[i].thread == leader)
      return done <= calls[i].start && is_prompt((ks_interval){since, calls[i].start}, done);
  }
  return false;
}

// The longest wait for another thread that the operating system saw in the gap.
static ks_interval find_os_wait(const silence *at) {
  ks_interval longest = {0, 0};
  for (size_t i = at->thread->next_pause; i < at->thread->end_of_pauses; i++) {
    const ks_pause *pause = &at->builder->pauses.items[i];
    if (pause->time.start >= at->gap.end) break;
    ks_interval within = ks_clip(pause->time, at->gap);
    if (pause->kind == KS_OS_NODE && ks_length(within) > ks_length(longest)) longest = within;
  }
  return longest;
}

static uint32_t find_waker(const silence *at) {
  const ks_builder *builder = at->builder;
  const ks_thread_state *thread = at->thread;
  const ks_process_state *process = &builder->processes.items[thread->process];
  uint32_t latest = process->latest == at->number ? process->latest_other : process->latest;
  if (thread->last == KS_NO_INDEX)
    return node_within(at, process->latest_leader) != KS_NO_INDEX ? process->latest_leader : latest;

  // Threads that share a stream take turns, as PyTorch's main and autograd threads do.
  uint32_t sharer = thread->last_stream == KS_NO_INDEX
                        ? KS_NO_INDEX
                        : builder->streams.items[thread->last_stream].last_thread;
  if (node_within(at, sharer) != KS_NO_INDEX) return sharer;
  if (node_within(at, thread->partner) != KS_NO_INDEX) return thread->partner;
  if (node_within(at, thread->awaited_by) != KS_NO_INDEX) return thread->awaited_by;
  if (thread->helper && !thread->work) return process->latest_leader;
  if (ks_length(at->gap) < LONG_GAP_NS) return KS_NO_INDEX;
  if (thread->helper) return process->latest_leader;
  ks_interval wait = find_os_wait(at);
  int64_t cause = ks_end_of(builder, node_within(at, latest));
  return cause > wait.start && ks_length(wait) && is_prompt(wait, cause) ? latest : KS_NO_INDEX;
}

ks_hand_off ks_find_hand_off(ks_builder *builder, uint32_t call) {
  uint32_t number = builder->calls[call].thread;
  ks_thread_state *thread = &builder->threads[number];
  silence at = {builder, call, number, thread, {thread->time, builder->calls[call].start}};
  uint32_t source = join_woken(&at);
  if (source != KS_NO_INDEX || ks_length(at.gap) < KS_SHORTEST_SILENCE_NS)
    return (ks_hand_off){source, false};

  uint32_t leader = builder->processes.items[thread->process].latest_leader;
  if (thread->last != KS_NO_INDEX && thread->helper && leader != KS_NO_INDEX &&
      ks_length(at.gap) >= LONG_GAP_NS && holds_up(&at, leader)) {
    thread->awaited_by = leader;
    note_waker(&at, leader);
    return (ks_hand_off){node_within(&at, leader), true};
  }
  uint32_t waker = find_waker(&at);
  source = node_within(&at, waker);
  if (source != KS_NO_INDEX) {
    thread->awaited_by = KS_NO_INDEX;
    note_waker(&at, waker);
  }
  return (ks_hand_off){source, false};
}
