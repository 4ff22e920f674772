// What the files that build one file's part of the graph share. Private to them.
//
// The calls are taken in the order of their starts, and each one's operations right after it. Work
// can wait only for what was launched before it, so every edge points back whatever the timestamps
// say. Those only give the slack, and overrule an edge that they contradict.
#pragma once

#include "analysis/path/graph.h"

enum {
  KS_SKEW_NS = 50000,    // by which timestamps may contradict a recorded edge
  KS_JITTER_NS = 2000,   // and a guessed one
  KS_PROMPT_NS = 20000,  // within this, what follows an end is taken to have waited for it
  KS_REMEMBERED = 16,    // streams and events, for guesses
};

// All the numbers in these four are positions in the builder's lists, or KS_NO_INDEX.

typedef struct {
  uint32_t process, device;
  bool legacy, blocking;

  const uint32_t *operations;  // by start
  uint32_t count, placed;
  uint32_t done;   // how many had ended at its last launch
  uint32_t depth;  // at which a launch blocks; 0 if none does

  uint32_t tail;  // the node that its next operation follows
  int64_t reach;  // the latest end of its operations
  uint32_t last_thread, last_graph, seen_legacy;
  bool awaits_unknown;  // its next operation waits for an event that is not known

  // It has changed since the device's `all`, or since the legacy stream last took its turn.
  bool unjoined, unawaited;
  uint32_t next_unjoined, next_unawaited;
} ks_stream_state;

typedef struct {
  int64_t id;
  uint32_t next;  // of its process
  uint32_t all;   // the node that follows all its work but the unjoined streams'
  uint32_t legacy, first_unjoined, first_unawaited;
} ks_device_state;

typedef struct {
  uint32_t stream, node;
} ks_guessed_event;

typedef struct {
  bool off_clock;
  uint32_t first_device;
  uint32_t next_unlinked, last_unlinked;  // its operations with no call, chained by `next_of`
  uint32_t recent[KS_REMEMBERED], recent_count;  // streams, the latest first
  ks_guessed_event events[KS_REMEMBERED];        // a ring
  size_t event_count;
  double most_work;  // of any thread
  uint32_t active_threads;
  uint32_t blocked;  // the last node of its latest copy or launch that waited long
  uint32_t latest, latest_other, latest_leader;  // threads, by their last calls
} ks_process_state;

typedef struct {
  uint32_t process;
  bool active;  // it launches or waits; other threads get no nodes
  bool helper;
  double work;       // the time of its kernels; above 0 if it launches anything
  uint32_t partner;  // a thread whose kernel comes next to one of its own on a stream
  uint32_t last_stream;

  uint32_t last;  // its latest node
  int64_t time;   // where that ends
  size_t next_pause, end_of_pauses;
  uint32_t unplaced_waits;  // for events, by streams that are not known
  size_t events_then;
  uint32_t queries;  // in a row

  // Hand-offs.
  uint32_t first_woken, next_woken, waker, awaited_by;
} ks_thread_state;

// A stretch in MPI, or in which the operating system has a thread wait for another.
typedef struct {
  ks_interval time;
  uint32_t call, thread;
  ks_node_kind kind;
} ks_pause;

typedef struct {
  ks_job *job;  // for all but the graph
  ks_graph *graph;
  ks_graph_file *file;
  uint32_t file_number;
  const ks_view *view;
  const ks_operation *operations;
  const ks_api_call *calls;

  KS_VECTOR(ks_process_state) processes;
  KS_VECTOR(ks_device_state) devices;
  KS_VECTOR(ks_stream_state) streams;
  ks_thread_state *threads;
  KS_VECTOR(ks_pause) pauses;  // by thread, and in time

  uint32_t *stream_of_type, *stream_of_sync;
  uint32_t *first_of;  // by call: its first operation plus 1; once it is taken, its node
  uint32_t *next_of;   // by operation: the next of its call plus 1
  size_t taken_calls;
  bool *wrappers;         // by call; NULL where no call lies within another
  uint32_t *event_nodes;  // by sync

  // What these usually take when nothing else holds them up.
  int64_t launch_cost, launch_latency, stream_latency;
} ks_builder;

// Fills all of the above from `processes` on.
bool ks_builder_survey(ks_builder *builder);

bool ks_builder_take_calls(ks_builder *builder);

// In `node_of`, for an operation that is launched but must wait for one before it on its stream.
#define KS_HELD_BACK (KS_NO_INDEX - 1)

bool ks_graph_grow(ks_graph *graph);

// A failure is kept by the job, and gives KS_NO_INDEX.
static inline uint32_t ks_graph_add(ks_graph *graph, uint32_t file, ks_node node) {
  if (graph->nodes.count == graph->nodes.capacity && !ks_graph_grow(graph)) return KS_NO_INDEX;
  // Field by field: a copy of the whole goes through the stack, and stalls there.
  ks_node *own = &graph->nodes.items[graph->nodes.count];
  own->end = node.end, own->own = node.own, own->slack = node.slack;
  own->a = node.a, own->b = node.b, own->source = node.source;
  own->kind = node.kind, own->file = file, own->blocks = false;
  return (uint32_t)graph->nodes.count++;
}

static inline uint32_t ks_add_node(ks_builder *builder, ks_node node) {
  return ks_graph_add(builder->graph, builder->file_number, node);
}

// A missing node ends before every other.
static inline int64_t ks_end_of(const ks_builder *builder, uint32_t node) {
  return node >= KS_HELD_BACK ? -KS_TIME_LIMIT : builder->graph->nodes.items[node].end;
}

static inline uint32_t ks_join(ks_builder *builder, uint32_t a, uint32_t b) {
  if (a == KS_NO_INDEX || b == KS_NO_INDEX || a == b) return KS_MIN(a, b);
  int64_t a_end = ks_end_of(builder, a), b_end = ks_end_of(builder, b);
  return ks_add_node(
      builder,
      (ks_node){.end = KS_MAX(a_end, b_end), .slack = a_end - b_end, a, b, .kind = KS_JOIN_NODE});
}

// Whether an operation is taken to follow its call.
static inline bool ks_is_linked(const ks_view *view, const ks_operation *operation) {
  const ks_api_call *call = ks_call_of(view->model, operation);
  return call && call->start - KS_SKEW_NS <= operation->start &&
         !ks_type_of(view->model, operation)->off_clock;
}

static inline bool ks_is_in_window(const ks_builder *builder, int64_t start, int64_t end) {
  return end >= builder->file->window.start && start <= builder->file->window.end;
}

static inline double ks_time_in_window(const ks_builder *builder, int64_t start, int64_t end) {
  return (double)ks_length(ks_clip((ks_interval){start, end}, builder->file->window));
}

static inline ks_stream_state *ks_stream_of(const ks_builder *builder, uint32_t operation) {
  return &builder->streams.items[builder->stream_of_type[builder->operations[operation].type]];
}

// streams.c: the GPU's side.

// Gives a call's operations their nodes, and returns the last one's. With `at_once`, even those
// that another thread's launch has overtaken.
uint32_t ks_place_launch(ks_builder *builder, uint32_t first, bool at_once);

// Likewise for a process's operations with no call that start by then.
void ks_place_unlinked(ks_builder *builder, ks_process_state *process, int64_t time);

// Has the stream's later work wait for a node, unless it plainly did not.
void ks_stream_await(ks_builder *builder, ks_stream_state *stream, uint32_t node);

// The node that follows all that was given to it so far.
uint32_t ks_stream_tail(ks_builder *builder, ks_stream_state *stream);
uint32_t ks_device_tail(ks_builder *builder, ks_device_state *device);

// guesses.c: edges that were not recorded.

// The node of the process's operation that ended last, after `after` and by `time`. Unless `call`
// is KS_NO_INDEX, it is one of that call's.
uint32_t ks_guess_blocker(const ks_builder *builder, const ks_process_state *process, int64_t after,
                          int64_t time, uint32_t call);

// The node of the kernel on another stream of the device that runs at that time, and ends first.
uint32_t ks_guess_occupant(const ks_builder *builder, const ks_stream_state *waiter, int64_t time);

// Notes that a thread has recorded an event, presumably on the stream of its last launch.
void ks_guess_record(ks_builder *builder, const ks_thread_state *thread);

// The latest of the first `count` such events that was complete by `time`, and not on `waiter`.
// Moves `count` back to it.
uint32_t ks_guess_event(const ks_builder *builder, const ks_process_state *process, size_t *count,
                        const ks_stream_state *waiter, int64_t time);

// Has the stream wait for the likeliest of the first `count` events, `times` over.
void ks_guess_stream_waits(ks_builder *builder, ks_stream_state *stream, size_t count,
                           uint32_t times);

// hand_offs.c: the node of another thread for which this one waited before the call, if any.
uint32_t ks_find_hand_off(ks_builder *builder, size_t call);

// collectives.c: sets the files' offsets, ties the ranks together and puts the nodes in order.
bool ks_couple_ranks(ks_graph *graph, ks_job *scratch);
