// The nodes of the GPU's operations, and the order within and between streams.
#include "analysis/path/edges/builder.h"

enum { LOOK_BACK = 8 };

// What an operation follows: on the GPU, and on the host.
typedef struct {
  uint32_t a, b;
} sources;

static inline uint32_t number_of(const ks_builder *builder, const ks_stream_state *stream) {
  return (uint32_t)(stream - builder->streams.items);
}

static inline void set_tail(ks_builder *builder, ks_stream_state *stream, uint32_t node) {
  ks_device_state *device = &builder->devices.items[stream->device];
  stream->tail = node;
  if (stream->legacy) device->legacy = number_of(builder, stream);
  if (!stream->unjoined) {
    stream->unjoined = true;
    stream->next_unjoined = device->first_unjoined;
    device->first_unjoined = number_of(builder, stream);
  }
  if (stream->blocking && !stream->unawaited) {
    stream->unawaited = true;
    stream->next_unawaited = device->first_unawaited;
    device->first_unawaited = number_of(builder, stream);
  }
}

void ks_stream_await(ks_builder *builder, ks_stream_state *stream, uint32_t node) {
  if (node == KS_NO_INDEX || node == stream->tail) return;
  if (stream->placed < stream->count &&
      ks_end_of(builder, node) - KS_SKEW_NS >
          builder->operations[stream->operations[stream->placed]].start)
    return;
  set_tail(builder, stream, ks_join(builder, stream->tail, node));
}

void ks_stream_await_events(ks_builder *builder, ks_stream_state *stream, size_t count,
                            uint32_t times) {
  stream->awaits_unknown = true;
  if (stream->placed == stream->count) return;
  const ks_process_state *process = &builder->processes.items[stream->process];
  int64_t start = builder->operations[stream->operations[stream->placed]].start;
  while (times--)
    ks_stream_await(builder, stream, ks_guess_event(builder, process, &count, stream, start));
}

// The legacy default stream waits for the blocking streams, and they wait for it.
static void take_turns(ks_builder *builder, ks_stream_state *stream) {
  ks_device_state *device = &builder->devices.items[stream->device];
  while (stream->legacy && device->first_unawaited != KS_NO_INDEX) {
    ks_stream_state *other = &builder->streams.items[device->first_unawaited];
    device->first_unawaited = other->next_unawaited;
    other->unawaited = false;
    ks_stream_await(builder, stream, other->tail);
  }
  if (!stream->blocking || device->legacy == KS_NO_INDEX) return;
  uint32_t tail = builder->streams.items[device->legacy].tail;
  if (tail != stream->seen_legacy) ks_stream_await(builder, stream, stream->seen_legacy = tail);
}

uint32_t ks_stream_tail(ks_builder *builder, ks_stream_state *stream) {
  take_turns(builder, stream);
  return stream->tail;
}

uint32_t ks_device_tail(ks_builder *builder, ks_device_state *device) {
  while (device->first_unjoined != KS_NO_INDEX) {
    ks_stream_state *stream = &builder->streams.items[device->first_unjoined];
    device->first_unjoined = stream->next_unjoined;
    stream->unjoined = false;
    device->all = ks_join(builder, device->all, stream->tail);
  }
  return device->all;
}

static void remember(ks_process_state *process, uint32_t stream) {
  size_t at = 0;
  while (at < process->recent_count && process->recent[at] != stream) at++;
  if (at == process->recent_count && at < KS_REMEMBERED) process->recent_count++;
  for (at = KS_MIN(at, (size_t)KS_REMEMBERED - 1); at; at--)
    process->recent[at] = process->recent[at - 1];
  process->recent[0] = stream;
}

// For one that runs beside the last of its stream, as the branches of a graph can.
static uint32_t find_ended(const ks_builder *builder, const ks_stream_state *stream, int64_t time) {
  uint32_t found = KS_NO_INDEX;
  for (uint32_t i = stream->placed - KS_MIN(stream->placed, LOOK_BACK); i < stream->placed; i++) {
    uint32_t node = builder->node_of[stream->operations[i]];
    int64_t end = ks_end_of(builder, node);
    if (end <= time && end >= ks_end_of(builder, found)) found = node;
  }
  return found;
}

// The latest node of the process's host that had ended by then.
static uint32_t find_host_node(const ks_builder *builder, const ks_process_state *process,
                               int64_t time) {
  uint32_t node =
      process->latest == KS_NO_INDEX ? KS_NO_INDEX : builder->threads[process->latest].last;
  for (int i = 0; i < LOOK_BACK && node != KS_NO_INDEX; i++) {
    if (ks_end_of(builder, node) <= time) return node;
    node = ks_made(builder, node)->a;
  }
  return KS_NO_INDEX;
}

// A kernel that waited for room on the GPU keeps its distance from the end of the one that had it.
static bool await_room(ks_builder *builder, const ks_stream_state *stream, const ks_operation *work,
                       sources *node) {
  KS_TRY(builder->types[work->type].work == KS_COMPUTE);
  uint32_t occupant = ks_guess_occupant(builder, stream, work->start, KS_PROMPT_NS, true);
  KS_TRY(occupant != KS_NO_INDEX);
  int64_t slack = node->a == KS_NO_INDEX ? 0 : ks_end_of(builder, node->a) - work->start;
  node->a = ks_add_join(builder, node->a, occupant, work->start, slack);
  return true;
}

// An operation that starts later than its stream and its launch allow waited for something else.
static sources explain_delay(ks_builder *builder, ks_stream_state *stream, const ks_operation *work,
                             int64_t ready, sources node) {
  const ks_process_state *process = &builder->processes.items[stream->process];
  bool linked = node.b != KS_NO_INDEX;
  bool expected = !linked || stream->awaits_unknown || stream->last_graph == work->call;
  if (!expected && work->start - ready <= KS_PROMPT_NS) return node;
  int64_t after = linked ? KS_MAX(ready, work->start - KS_PROMPT_NS) : ready;
  uint32_t blocker = KS_NO_INDEX;
  if (work->shares_call)
    blocker = ks_guess_blocker(builder, process, after, work->start, work->call);
  if (blocker == KS_NO_INDEX)
    blocker = ks_guess_blocker(builder, process, after, work->start, KS_NO_INDEX);
  double count = ks_count_at(builder, work->start, work->start);
  node.a = ks_join(builder, node.a, blocker);
  builder->doubts->guessed_edges += linked && blocker != KS_NO_INDEX ? count : 0;
  if (ks_end_of(builder, node.a) + KS_PROMPT_NS >= work->start) return node;
  if (!linked) {
    node.b = find_host_node(builder, process, work->start);
  } else if (work->start - ready > KS_SKEW_NS) {
    bool found = await_room(builder, stream, work, &node);
    builder->doubts->guessed_edges += found ? count : 0;
    if (!found) builder->doubts->unexplained += ks_counted_time(builder, ready, work->start);
  }
  return node;
}

static inline int64_t when_ready(const ks_builder *builder, uint32_t node, int64_t latency,
                                 int64_t start) {
  return KS_MIN(ks_end_of(builder, node) + latency, start);
}

// Pages that a kernel faults in move while it runs, and are a part of its time. So they share its
// node, and nothing waits for them.
static bool place_within_kernel(ks_builder *builder, ks_stream_state *stream, uint32_t number) {
  const ks_operation *work = &builder->operations[number];
  KS_TRY(ks_is_migration(ks_type_of(builder->model, work)));
  uint32_t kernel = ks_guess_occupant(builder, stream, work->start, 0, false);
  KS_TRY(kernel != KS_NO_INDEX);
  builder->node_of[number] = kernel;
  stream->placed++;
  return true;
}

// Gives the stream's next operation its node.
static void place(ks_builder *builder, ks_stream_state *stream) {
  uint32_t number = stream->operations[stream->placed];
  const ks_operation *work = &builder->operations[number];
  const ks_doubts *doubts = &builder->model->doubts;
  ks_process_state *process = &builder->processes.items[stream->process];
  builder->held_back -= builder->node_of[number] == KS_HELD_BACK;
  if (work->call == KS_NO_INDEX && place_within_kernel(builder, stream, number)) return;
  if (stream->blocking ||
      (stream->legacy && builder->devices.items[stream->device].first_unawaited != KS_NO_INDEX))
    take_turns(builder, stream);
  bool launched = work->call < builder->taken_calls && ks_has_launch(builder, work);
  ks_node node = {.end = work->end,
                  .a = stream->tail,
                  .b = launched ? *ks_first_of(builder, work->call) : KS_NO_INDEX,
                  .source = builder->stretch.first_operation + number,
                  .key = ks_key_of(builder, KS_WORK_NODE, work->type),
                  .kind = KS_WORK_NODE};

  // One that starts early only to wait on the GPU has what is left as its own.
  bool beside = stream->reach > work->start &&
                (stream->reach > work->end || (doubts->overlapping && !doubts->overlap_is_waiting));
  int64_t start = beside ? work->start : KS_MAX(work->start, stream->reach);
  if (beside) node.a = find_ended(builder, stream, start);

  int64_t by_stream = when_ready(builder, node.a, builder->stream_latency, start);
  int64_t by_launch = when_ready(builder, node.b, builder->launch_latency, start);
  if (KS_MAX(by_stream, by_launch) + KS_JITTER_NS / 2 < start) {
    sources found = explain_delay(builder, stream, work, KS_MAX(by_stream, by_launch),
                                  (sources){node.a, node.b});
    node.a = found.a, node.b = found.b;
    by_stream = when_ready(builder, node.a, builder->stream_latency, start);
    by_launch = when_ready(builder, node.b, builder->launch_latency, start);
  }
  node.slack = by_stream >= by_launch ? start - by_launch : by_stream - start;
  if (builder->types[work->type].work == KS_COMMUNICATION) {
    node.end = start, node.kind = KS_ARRIVAL_NODE;
    node.a = ks_graph_add(builder->graph, node);
    node.end = work->end, node.slack = 0, node.b = KS_NO_INDEX, node.kind = KS_WORK_NODE;
  }
  node.own = work->end - start;
  uint32_t placed = builder->node_of[number] = ks_graph_add(builder->graph, node);

  set_tail(builder, stream, beside ? ks_join(builder, stream->tail, placed) : placed);
  stream->reach = KS_MAX(stream->reach, work->end);
  stream->awaits_unknown = false;
  stream->placed++;
  if (!process->recent_count || process->recent[0] != number_of(builder, stream))
    remember(process, number_of(builder, stream));
}

// A stream runs its work in the order of the starts, which racing threads' calls need not have.
static inline void release(ks_builder *builder, uint32_t operation, bool at_once) {
  ks_stream_state *stream = ks_stream_of(builder, operation);
  uint32_t *node_of = builder->node_of;
  if (node_of[operation] != KS_NO_INDEX) return;
  node_of[operation] = KS_HELD_BACK;
  builder->held_back++;
  while (stream->placed < stream->count) {
    uint32_t next = stream->operations[stream->placed];
    if (node_of[next] != KS_HELD_BACK &&
        (next > operation || (!at_once && ks_has_launch(builder, &builder->operations[next]))))
      return;
    place(builder, stream);
  }
}

// The launching stream is not recorded, so the graph is taken to follow, and to be followed on, all
// the streams that its nodes use. Its inner edges come from their timing.
static uint32_t place_graph(ks_builder *builder, uint32_t first, bool at_once) {
  uint32_t call = builder->operations[first].call, entry = KS_NO_INDEX, exit = KS_NO_INDEX;
  ks_stream_state *streams[KS_REMEMBERED];
  size_t count = 0;
  for (uint32_t at = first + 1; at; at = builder->lists.next_of[at - 1]) {
    ks_stream_state *stream = ks_stream_of(builder, at - 1);
    if (stream->last_graph == call) continue;
    stream->last_graph = call;
    if (count < KS_COUNT(streams)) streams[count++] = stream;
  }
  for (size_t i = 0; count > 1 && i < count; i++) {
    uint32_t tail = ks_stream_tail(builder, streams[i]);
    if (ks_end_of(builder, tail) - KS_JITTER_NS <= builder->operations[first].start)
      entry = ks_join(builder, entry, tail);
  }
  for (size_t i = 0; i < count; i++) ks_stream_await(builder, streams[i], entry);
  for (uint32_t at = first + 1; at; at = builder->lists.next_of[at - 1])
    release(builder, at - 1, at_once);
  for (size_t i = 0; i < count; i++) exit = ks_join(builder, exit, streams[i]->tail);
  for (size_t i = 0; i < count; i++) ks_stream_await(builder, streams[i], exit);
  return exit;
}

uint32_t ks_place_launch(ks_builder *builder, uint32_t first, bool at_once) {
  if (builder->lists.next_of[first]) return place_graph(builder, first, at_once);
  release(builder, first, at_once);
  return builder->node_of[first];
}

void ks_place_unlinked(ks_builder *builder, ks_process_state *process, int64_t time) {
  for (size_t i = 1; process->next_unlinked != KS_NO_INDEX && ks_poll_step(builder->job, i) &&
                     builder->operations[process->next_unlinked].start <= time;
       i++) {
    release(builder, process->next_unlinked, false);
    process->next_unlinked = builder->lists.next_of[process->next_unlinked] - 1;
  }
}
