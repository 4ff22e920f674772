// One call of a thread, as it is given its nodes.
#pragma once

#include "analysis/path/edges/builder.h"

typedef struct {
  ks_builder *builder;
  uint32_t number;
  const ks_api_call *call;
  ks_thread_state *thread;
  ks_process_state *process;
  const ks_sync *sync;  // or NULL
  ks_call_role role;
} ks_taking;

// The thread's time up to `until` is its own. Then it waits for `awaited`, at most up to `limit`.
static inline void ks_add_host_node(const ks_taking *at, int64_t until, uint32_t awaited,
                                    int64_t limit, ks_wait_reason reason) {
  ks_thread_state *thread = at->thread;
  until = KS_MAX(until, thread->time);
  ks_node node = {.end = until,
                  .own = until - thread->time,
                  .a = thread->last,
                  .b = awaited,
                  .source = at->number,
                  .key = ks_key_of(at->builder, KS_HOST_NODE, at->call->name),
                  .kind = KS_HOST_NODE,
                  .wait = reason & 7,
                  .taking_over = at->process->launcher != at->call->thread};
  if (awaited != KS_NO_INDEX) {
    int64_t ready = KS_MIN(ks_end_of(at->builder, awaited), KS_MAX(limit, until));
    node.slack = until - ready;
    node.end = KS_MAX(until, ready);
  }
  thread->last = ks_graph_add(at->builder->graph, node);
  thread->time = node.end;
}

static inline void ks_run_until(const ks_taking *at, int64_t until) {
  if (until > at->thread->time || at->thread->last == KS_NO_INDEX)
    ks_add_host_node(at, until, KS_NO_INDEX, until, KS_NO_WAIT);
}

// Has the call wait from its start.
static inline void ks_await(const ks_taking *at, uint32_t node, ks_wait_reason reason) {
  if (node < KS_HELD_BACK) ks_add_host_node(at, at->call->start, node, at->call->end, reason);
}

static inline uint32_t ks_if_ended(const ks_taking *at, uint32_t node, int64_t tolerance) {
  return ks_end_of(at->builder, node) - tolerance <= at->call->end ? node : KS_NO_INDEX;
}

static inline bool ks_waited_long(const ks_builder *builder, uint32_t node) {
  return node != KS_NO_INDEX && ks_made(builder, node)->slack < -KS_SKEW_NS;
}

// A launch that takes longer has waited for something.
static inline int64_t ks_slow_launch(const ks_builder *builder) {
  return 2 * builder->launch_cost + KS_PROMPT_NS / 2;
}

// waits.c
void ks_take_other(const ks_taking *at);

// launches.c. `first` is the call's first operation.
void ks_take_launch(const ks_taking *at, uint32_t first);

// Most calls launch one kernel on the stream of the call before, and wait for nothing. This takes
// those from `number` on, before `end`, as the rest of the folder would but several times sooner.
// Returns the first that it leaves.
uint32_t ks_take_plain_launches(ks_builder *builder, uint32_t number, uint32_t end);

// silences.c

// A time in which a thread made no call, or only queries, and what it may have waited for.
typedef struct {
  uint32_t awaited;  // KS_NO_INDEX where there is no such thing
  uint32_t site;
  ks_wait_reason reason;
  bool paced;  // it is a wait only if the thread keeps the GPU's pace
} ks_suspicion;

// Of the silence before the call. The second is for a helper's, which a leader may have ended.
ks_suspicion ks_suspect_silence(const ks_taking *at);
ks_suspicion ks_suspect_sleep(const ks_taking *at, ks_hand_off from);

// The wait would last from the end of the node `from` to that of the thread's last, which must have
// no wait of its own.
void ks_note_suspicion(const ks_taking *at, ks_suspicion suspicion, uint32_t from);

// Before any call but a query, and after a query.
void ks_end_queries(const ks_taking *at);
void ks_note_query(const ks_taking *at);
