// What the files that make one file's nodes share. Private to them.
//
// The calls are taken in the order of their starts, and each one's operations right after it. Work
// can wait only for what was launched before it, so every edge points back whatever the timestamps
// say. Those only give the slack, and overrule an edge that they contradict.
#pragma once

#include "analysis/path/cover.h"

enum {
  KS_JITTER_NS = 2000,   // by which timestamps may contradict a guessed edge
  KS_PROMPT_NS = 20000,  // within this, what follows an end is taken to have waited for it
  KS_REMEMBERED = 16,    // streams and events, for guesses
  KS_REMEMBERED_WAITS = 4,
  KS_SHORTEST_SILENCE_NS = 50000,  // in less, no thread has slept and been woken
  KS_LOOK_AHEAD = 256,             // calls, for what another thread does next
};

// All the numbers in these are positions in the builder's lists, or KS_NO_INDEX. Operations are
// numbered from the first of the stretch in hand.

// What the builder asks of each operation's type.
typedef struct {
  uint32_t stream;
  uint8_t work;  // a ks_work
  bool off_clock;
} ks_type_state;

typedef struct {
  uint32_t process, device;
  bool legacy, blocking;

  const uint32_t *operations;  // of the stretch, by start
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

// A long wait for the GPU, by its node.
typedef struct {
  uint32_t thread, node;
} ks_long_wait;

typedef struct {
  bool off_clock;
  int64_t origin;  // when its first step starts, if that is before any call; else INT64_MAX
  uint32_t first_device;
  uint32_t next_unlinked;  // its operations with no call, chained by `next_of`
  uint32_t recent[KS_REMEMBERED], recent_count;  // streams, the latest first
  ks_guessed_event events[KS_REMEMBERED];        // a ring
  size_t event_count;
  ks_long_wait waits[KS_REMEMBERED_WAITS];  // likewise
  size_t wait_count;
  int64_t in_slow_calls;  // the time that its launching threads have spent so
  double most_work;       // of any thread
  uint32_t active_threads;
  uint32_t lock;  // the last node of the latest call that may have held the runtime's lock
  uint32_t latest, latest_other, latest_leader;  // threads, by their last calls
  uint32_t launcher;                             // the one that launched last
} ks_process_state;

typedef struct {
  uint32_t process;
  bool active;  // it launches, waits or holds another up; other threads get no nodes
  bool helper;
  double work;       // the time of its kernels; above 0 if it launches anything
  uint32_t partner;  // a thread whose kernel comes next to one of its own on a stream
  uint32_t last_stream;

  uint32_t last;  // its latest node
  int64_t time;   // where that ends
  size_t next_pause, end_of_pauses;
  uint32_t unplaced_waits;  // for events, by streams that are not known
  size_t events_then;

  // Waits that no call records.
  bool awaits_callback;
  uint32_t queries;      // in a row
  uint32_t first_query;  // the node of the first of those
  int64_t last_query_starts[2];
  uint32_t throttle;  // the site that may hold it to the GPU's pace

  // Hand-offs.
  uint32_t first_woken, next_woken, waker, awaited_by;
} ks_thread_state;

// A stretch in MPI, or in which the operating system has a thread wait for another.
typedef struct {
  ks_interval time;
  uint32_t call, thread;
  ks_node_kind kind;
} ks_pause;

// Of one stretch.
typedef struct {
  uint32_t *members;   // its operations, stream after stream
  uint32_t *starts;    // by stream, among those
  uint32_t *first_of;  // by call: its first operation plus 1; once it is taken, its node
  uint32_t *next_of;   // by operation: the next of its call, or with none of its process, plus 1
  uint32_t *first_unlinked;  // by process, plus 1
  bool *wrappers;            // by call; NULL where no call lies within another
} ks_stretch_lists;

typedef struct {
  ks_job *job;        // for all but the graph
  ks_job *lists_job;  // and for the file's `node_of`
  ks_graph *graph;
  ks_graph_doubts *doubts;
  ks_graph_file *file;
  const ks_view *view;
  const ks_model *model;
  const ks_api_call *calls;
  const ks_bound_run *runs;
  size_t run_count;

  // Set by ks_survey.
  ks_keys pids;
  KS_VECTOR(ks_process_state) processes;
  KS_VECTOR(ks_device_state) devices;
  KS_VECTOR(ks_stream_state) streams;
  ks_thread_state *threads;
  ks_type_state *types;
  KS_VECTOR(ks_pause) pauses;  // by thread, and in time
  uint32_t *stream_of_sync;
  uint32_t *event_nodes;  // by sync
  ks_stretch_lists *all_lists;
  int64_t launch_cost, launch_latency, stream_latency;  // where nothing else holds them up

  // Of the stretch in hand.
  ks_file_stretch stretch;
  ks_stretch_lists lists;
  const ks_operation *operations;
  uint32_t *node_of;
  uint32_t taken_calls;
  size_t held_back;

  struct ks_silences *silences;
} ks_builder;

// In `node_of`, for an operation that is launched but must wait for one before it on its stream.
#define KS_HELD_BACK (KS_NO_INDEX - 1)

// nodes.c

bool ks_check_node_count(ks_job *job, size_t count);
bool ks_nodes_grow(ks_graph_body *body);

// KS_NO_INDEX where it has none. It takes the model's number.
uint32_t ks_node_of(const ks_graph_file *file, uint32_t operation);

// A failure is kept by the job, and gives KS_NO_INDEX.
static inline uint32_t ks_graph_add(ks_graph *graph, ks_node node) {
  ks_graph_body *body = &graph->body;
  if (body->nodes.count == body->nodes.capacity && !ks_nodes_grow(body)) return KS_NO_INDEX;
  // Field by field: a copy of the whole goes through the stack, and stalls there.
  ks_node *own = &body->nodes.items[body->nodes.count];
  own->end = node.end, own->own = node.own, own->slack = node.slack;
  own->a = node.a, own->b = node.b, own->source = node.source;
  own->key = node.key, own->kind = node.kind, own->wait = node.wait;
  own->taking_over = node.taking_over;
  return (uint32_t)body->nodes.count++;
}

static inline ks_node *ks_made(const ks_builder *builder, uint32_t node) {
  return &builder->graph->body.nodes.items[node];
}

// `number` is that of a name or a type.
static inline unsigned ks_key_of(const ks_builder *builder, ks_node_kind kind, uint32_t number) {
  return (builder->file->first_key[kind] + number) & ((1U << KS_KEY_BITS) - 1);
}

// A missing node ends before every other.
static inline int64_t ks_end_of(const ks_builder *builder, uint32_t node) {
  return node >= KS_HELD_BACK ? -KS_TIME_LIMIT : ks_made(builder, node)->end;
}

static inline uint32_t ks_add_join(ks_builder *builder, uint32_t a, uint32_t b, int64_t end,
                                   int64_t slack) {
  return ks_graph_add(builder->graph, (ks_node){.end = end,
                                                .slack = slack,
                                                .a = a,
                                                .b = b,
                                                .key = ks_key_of(builder, KS_WORK_NODE + 1, 0),
                                                .kind = KS_JOIN_NODE});
}

static inline uint32_t ks_join(ks_builder *builder, uint32_t a, uint32_t b) {
  if (a == KS_NO_INDEX || b == KS_NO_INDEX || a == b) return KS_MIN(a, b);
  int64_t a_end = ks_end_of(builder, a), b_end = ks_end_of(builder, b);
  return ks_add_join(builder, a, b, KS_MAX(a_end, b_end), a_end - b_end);
}

// As ks_is_linked.
static inline bool ks_has_launch(const ks_builder *builder, const ks_operation *operation) {
  return operation->call != KS_NO_INDEX && !builder->types[operation->type].off_clock &&
         builder->calls[operation->call].start - KS_SKEW_NS <= operation->start;
}

// The entry of one of the stretch's calls in `first_of`.
static inline uint32_t *ks_first_of(const ks_builder *builder, uint32_t call) {
  return &builder->lists.first_of[call - builder->stretch.first_call];
}

// For the doubts: how much a moment counts, and a length of time.
static inline double ks_count_at(const ks_builder *builder, int64_t start, int64_t end) {
  return ks_weight_at(builder->file, (ks_interval){start, end});
}

static inline double ks_counted_time(const ks_builder *builder, int64_t start, int64_t end) {
  return ks_weighted_length(builder->file, (ks_interval){start, end});
}

static inline ks_stream_state *ks_stream_of(const ks_builder *builder, uint32_t operation) {
  return &builder->streams.items[builder->types[builder->operations[operation].type].stream];
}

// survey.c: what must be known before the first call is taken.
bool ks_survey(ks_builder *builder);

// lists.c: each stretch's operations by stream and by call.
bool ks_list_stretches(ks_builder *builder);

// Takes a stretch in hand, and has the threads and the streams go on from the one before.
void ks_begin_stretch(ks_builder *builder, size_t number);

// usage.c: sets those doubts that only the GPUs' operations raise.
bool ks_measure_gpus(const ks_builder *builder, ks_graph_doubts *doubts);

// marks.c: before the nodes are made, meanwhile, and after. `first` is the file's first mark.
void ks_begin_bounds(ks_builder *builder);
bool ks_mark_operations(const ks_builder *builder);
void ks_resolve_marks(const ks_builder *builder, size_t first);

// threads.c
bool ks_take_calls(ks_builder *builder);

// silences.c: once all calls are taken, turns into waits the silences that were.
void ks_settle_silences(ks_builder *builder);

// streams.c: the GPU's side.

// Gives a call's operations their nodes, and returns the last one's. With `at_once`, even those
// that another thread's launch has overtaken.
uint32_t ks_place_launch(ks_builder *builder, uint32_t first, bool at_once);

// Likewise for a process's operations with no call that start by then.
void ks_place_unlinked(ks_builder *builder, ks_process_state *process, int64_t time);

// Has the stream's later work wait for a node, unless it plainly did not.
void ks_stream_await(ks_builder *builder, ks_stream_state *stream, uint32_t node);

// Has it wait for the likeliest of the first `count` guessed events, `times` over.
void ks_stream_await_events(ks_builder *builder, ks_stream_state *stream, size_t count,
                            uint32_t times);

// The node that follows all that was given to it so far.
uint32_t ks_stream_tail(ks_builder *builder, ks_stream_state *stream);
uint32_t ks_device_tail(ks_builder *builder, ks_device_state *device);

// guesses.c: edges that were not recorded.

// The node of the process's operation that ended last, after `after` and by `time`. Unless `call`
// is KS_NO_INDEX, it is one of that call's.
uint32_t ks_guess_blocker(const ks_builder *builder, const ks_process_state *process, int64_t after,
                          int64_t time, uint32_t call);

// The node of the kernel on another stream of the device that runs at that time, and ends first.
// It has run for `since` by then. With `leading`, it is no helper's.
uint32_t ks_guess_occupant(const ks_builder *builder, const ks_stream_state *waiter, int64_t time,
                           int64_t since, bool leading);

// Notes that a thread has recorded an event, presumably on the stream of its last launch.
void ks_guess_record(ks_builder *builder, const ks_thread_state *thread);

// The latest of the first `count` such events that was complete by `time`, and not on `waiter`.
// Moves `count` back to it.
uint32_t ks_guess_event(const ks_builder *builder, const ks_process_state *process, size_t *count,
                        const ks_stream_state *waiter, int64_t time);

// hand_offs.c

// The node of another thread for which this one waited before the call, or KS_NO_INDEX.
typedef struct {
  uint32_t node;
  bool holds_up;  // it may not have, since a leader then waits for this helper
} ks_hand_off;

ks_hand_off ks_find_hand_off(ks_builder *builder, uint32_t call);

// collectives.c: sets the files' offsets, ties the ranks together and puts the nodes in order.
bool ks_couple_ranks(ks_graph *graph, ks_job *scratch);
