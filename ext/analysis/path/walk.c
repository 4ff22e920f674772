#include "analysis/path/walk.h"

#include "query/time_by.h"

enum { BATCH = 256, READ_AHEAD = 64 };

const char *ks_path_kind_name(ks_path_kind kind) {
  static const char *const names[] = {"kernel", "comm", "copy", "latency", "api", "host"};
  return names[kind];
}

const char *ks_latency_label(ks_latency latency) {
  static const char *const labels[KS_LATENCY_COUNT] = {"[after the launch]", "[between operations]",
                                                       "[between streams]", "[between ranks]",
                                                       "[unknown]"};
  return labels[latency];
}

const char *ks_segment_label(const ks_graph *graph, const ks_segment *segment) {
  const ks_node *node = &graph->nodes.items[segment->node];
  if (segment->kind == KS_ON_LATENCY) return ks_latency_label((ks_latency)segment->detail);
  if (segment->kind == KS_ON_HOST) {
    const char *name = ks_range_name(ks_view_of(graph, node), segment->detail);
    return name ? name : KS_NO_RANGE;
  }
  if (ks_is_on_host(node))
    return ks_strings_at(&ks_calls_of(graph, node)->names, ks_node_call(graph, node)->name);
  return ks_operation_label(graph->all, node->file, ks_node_operation(graph, node));
}

typedef struct {
  const ks_graph *graph;
  const ks_replay *replay;
  int64_t begin, cursor;  // all from the cursor on is tiled
  ks_range_cursor ranges, changed;
  ks_segment_visitor *visit;
  void *context;
  size_t count;
  ks_segment batch[BATCH];
} walker;

// Tiles back to `time`, if that is earlier. So timestamps that disagree make no overlap.
static inline bool emit(walker *walk, int64_t time, uint32_t node, ks_path_kind kind,
                        uint32_t detail) {
  time = KS_MAX(time, walk->begin);
  if (time >= walk->cursor) return true;
  walk->batch[walk->count++] = (ks_segment){{time, walk->cursor}, node, detail, kind};
  walk->cursor = time;
  if (walk->count < BATCH) return true;
  walk->count = 0;
  return walk->visit(walk->context, walk->batch, BATCH) && ks_poll(walk->graph->job);
}

static inline int64_t to_time(double time) {
  const double most = (double)KS_TIME_LIMIT / 2;
  return (int64_t)(time < 0 ? KS_MAX(time, -most) - 0.5 : KS_MIN(most, time) + 0.5);
}

// `shift` is that of the part's end, and becomes that of its start.
static inline bool emit_part(walker *walk, uint32_t number, ks_interval part, double *shift,
                             ks_path_kind kind, uint32_t detail) {
  const ks_node *node = &walk->graph->nodes.items[number];
  if (walk->replay) {
    *shift -= ks_change_amount(&walk->replay->change, &walk->changed, node, part);
    part.start += to_time(*shift);
  }
  return emit(walk, ks_common_time(walk->graph, node->file, part.start), number, kind, detail);
}

static inline bool emit_host_time(walker *walk, uint32_t number, ks_interval left, double shift) {
  const ks_node *node = &walk->graph->nodes.items[number];
  const ks_host *host = &ks_view_of(walk->graph, node)->model->host;
  uint32_t thread = ks_node_call(walk->graph, node)->thread;
  while (left.start < left.end && walk->cursor > walk->begin) {
    ks_range_cursor_seek(&walk->ranges, host, NULL, thread, left.end - 1);
    ks_interval part = ks_clip(left, walk->ranges.time);
    KS_TRY(emit_part(walk, number, part, &shift, KS_ON_HOST, walk->ranges.range));
    left.end = part.start;
  }
  return true;
}

static inline bool emit_own_time(walker *walk, uint32_t number, double shift) {
  const ks_node *node = &walk->graph->nodes.items[number];
  ks_interval own = ks_own_time(node), in_call = own;
  if (!node->own) return true;
  shift += (double)(node->end - own.end);
  if (node->kind == KS_HOST_NODE)
    in_call.start = own.end =
        KS_MIN(KS_MAX(ks_node_call(walk->graph, node)->start, own.start), own.end);
  return emit_part(walk, number, in_call, &shift, ks_kind_of_node(walk->graph, node), 0) &&
         (node->kind != KS_HOST_NODE || emit_host_time(walk, number, own, shift));
}

static inline bool follows_b(const walker *walk, const ks_node *node, double shift) {
  if (node->a == KS_NO_INDEX || node->b == KS_NO_INDEX) return node->b != KS_NO_INDEX;
  if (!walk->replay) return node->slack < 0;
  const double *shifts = walk->replay->shifts;
  double by_b = shifts[node->b] - ks_slack_of_b(node);
  return ks_is_on_host(node) ? by_b >= shift : by_b > shifts[node->a] - ks_slack_of_a(node);
}

// Why the operation of `later` did not start as soon as `earlier` ended.
static ks_latency explain(const ks_graph *graph, const ks_node *earlier, const ks_node *later,
                          int64_t length) {
  enum { LONGEST_TURN_NS = 50000 };
  if (earlier->kind == KS_ARRIVAL_NODE) return KS_AFTER_OTHER_RANK;
  const ks_operation *work = ks_node_operation(graph, later);
  if (length > LONGEST_TURN_NS || (ks_is_on_host(earlier) && work->call == KS_NO_INDEX))
    return KS_AFTER_UNKNOWN;
  if (ks_is_on_host(earlier)) return KS_AFTER_LAUNCH;
  const ks_view *view = ks_view_of(graph, later);
  const ks_operation_type *a = ks_type_of(view->model, ks_node_operation(graph, earlier)),
                          *b = ks_type_of(view->model, work);
  return a->stream == b->stream && a->device == b->device ? KS_AFTER_OPERATION
                                                          : KS_AFTER_OTHER_STREAM;
}

static bool walk_back(walker *walk, uint32_t number) {
  const ks_graph *graph = walk->graph;
  const ks_node *nodes = graph->nodes.items;
  uint32_t later = number;  // the last node passed that is no join
  while (number != KS_NO_INDEX && walk->cursor > walk->begin) {
    const ks_node *node = &nodes[number];
    __builtin_prefetch(node - KS_MIN(number, READ_AHEAD));
    double shift = walk->replay ? walk->replay->shifts[number] : 0;
    bool by_b = follows_b(walk, node, shift);
    if (node->kind != KS_JOIN_NODE) {
      int64_t end = ks_common_time(graph, node->file, node->end + (shift ? to_time(shift) : 0));
      if (end < walk->cursor) {
        ks_latency why = ks_is_on_host(&nodes[later]) || later == number
                             ? KS_AFTER_UNKNOWN
                             : explain(graph, node, &nodes[later], walk->cursor - end);
        KS_TRY(emit(walk, end, later, KS_ON_LATENCY, why));
      }
      if (!by_b || !ks_is_on_host(node)) KS_TRY(emit_own_time(walk, number, shift));
      later = number;
    }
    number = by_b ? node->b : node->a;
  }
  // The time before a thread's first call.
  if (nodes[later].kind == KS_HOST_NODE && !walk->replay)
    KS_TRY(emit_host_time(walk, later,
                          (ks_interval){-KS_TIME_LIMIT, ks_own_time(&nodes[later]).start}, 0));
  return emit(walk, walk->begin, later, KS_ON_LATENCY, KS_AFTER_UNKNOWN);
}

bool ks_path_walk(const ks_graph *graph, const ks_replay *replay, ks_span span,
                  ks_segment_visitor *visit, void *context) {
  if (span.last == KS_NO_INDEX) return true;
  walker walk = {.graph = graph,
                 .replay = replay,
                 .begin = span.time.start,
                 .cursor = span.time.end,
                 .visit = visit,
                 .context = context};
  return walk_back(&walk, span.last) && visit(context, walk.batch, walk.count);
}

typedef struct {
  const ks_graph *graph;
  ks_job *job;
  ks_segments *segments;
} lister;

// A call or a gap can have several nodes.
static bool continues(const ks_graph *graph, const ks_segment *earlier, const ks_segment *later) {
  const ks_node *a = &graph->nodes.items[earlier->node], *b = &graph->nodes.items[later->node];
  return earlier->kind == later->kind && earlier->detail == later->detail && a->kind == b->kind &&
         a->source == b->source && a->file == b->file;
}

static bool keep(void *context, const ks_segment *segments, size_t count) {
  const lister *list = context;
  ks_segments *all = list->segments;
  KS_TRY(KS_RESERVE(list->job, all, count));
  for (const ks_segment *segment = segments; count--; segment++) {
    if (all->count && continues(list->graph, segment, &all->items[all->count - 1])) {
      all->items[all->count - 1].time.start = segment->time.start;
    } else {
      all->items[all->count++] = *segment;
    }
  }
  return true;
}

bool ks_path_list(const ks_graph *graph, ks_span span, ks_job *job, ks_segments *segments) {
  *segments = (ks_segments){0};
  KS_TRY(ks_path_walk(graph, NULL, span, keep, &(lister){graph, job, segments}));
  for (size_t i = 0; i < segments->count / 2; i++) {
    ks_segment *other = &segments->items[segments->count - 1 - i], held = *other;
    *other = segments->items[i];
    segments->items[i] = held;
  }
  return true;
}
