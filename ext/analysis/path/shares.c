#include "analysis/path/shares.h"

#include "query/time_by.h"
#include "util/sort.h"

// The sums of one file are one array, with these parts. The first three are by the kind of node.
enum { TYPES = KS_MPI_NODE + 1, RANGE_NAMES, LATENCIES, PART_COUNT };

typedef struct {
  const ks_graph *graph;
  const ks_replay *replay;
  ks_span span;
  size_t (*firsts)[PART_COUNT + 1];  // by file
  size_t count;
  int64_t *on_path, *totals;
} summer;

static inline size_t slot_of(const summer *sum, const ks_node *node, ks_path_kind kind,
                             uint32_t detail) {
  const size_t *first = sum->firsts[node->file];
  if (kind == KS_ON_LATENCY) return first[LATENCIES] + detail;
  if (kind == KS_ON_HOST) {
    const ks_view *view = ks_view_of(sum->graph, node);
    return first[RANGE_NAMES] +
           (detail == KS_NO_INDEX ? 0 : (size_t)ks_range_number(view, detail) + 1);
  }
  if (ks_is_on_host(node)) return first[node->kind] + ks_node_call(sum->graph, node)->name;
  return first[TYPES] + ks_node_operation(sum->graph, node)->type;
}

static bool lay_out(summer *sum) {
  const ks_graph *graph = sum->graph;
  KS_TRY(sum->firsts = ks_alloc(graph->job, graph->file_count, sizeof *sum->firsts));
  for (size_t file = 0; file < graph->file_count; file++) {
    const ks_view *view = graph->files[file].view;
    const ks_host *host = &view->model->host;
    const size_t sizes[PART_COUNT] = {
        host->calls.names.all.count,      host->os_calls.names.all.count,
        host->mpi_calls.names.all.count,  view->model->types.count,
        host->ranges.names.all.count + 1, KS_LATENCY_COUNT};
    for (size_t part = 0; part < PART_COUNT; part++)
      sum->firsts[file][part] = sum->count, sum->count += sizes[part];
    sum->firsts[file][PART_COUNT] = sum->count;
  }
  return (sum->on_path = ks_alloc(graph->job, sum->count, sizeof *sum->on_path)) &&
         (sum->totals = ks_alloc(graph->job, sum->count, sizeof *sum->totals));
}

static bool add_segments(void *context, const ks_segment *segments, size_t count) {
  const summer *sum = context;
  for (const ks_segment *segment = segments; count--; segment++) {
    const ks_node *node = &sum->graph->nodes.items[segment->node];
    sum->on_path[slot_of(sum, node, segment->kind, segment->detail)] +=
        segment->time.end - segment->time.start;
  }
  return true;
}

// The part of a stretch of a node's file that lies in the span.
static inline int64_t in_span(const summer *sum, const ks_node *node, ks_interval time) {
  time = (ks_interval){ks_common_time(sum->graph, node->file, time.start),
                       ks_common_time(sum->graph, node->file, time.end)};
  return ks_length(ks_clip(time, sum->span.time));
}

static bool add_totals(const summer *sum) {
  const ks_graph *graph = sum->graph;
  ks_range_cursor cursor = {0};
  for (size_t i = 0; i < graph->nodes.count; i++) {
    const ks_node *node = &graph->nodes.items[i];
    ks_interval own = ks_own_time(node);
    KS_TRY(ks_poll_step(graph->job, i));
    if (node->kind > KS_WORK_NODE) continue;
    // A collective's total has its wait for the other ranks, as in every table.
    if (node->kind == KS_WORK_NODE) own.start = ks_node_operation(graph, node)->start;
    if (node->kind == KS_HOST_NODE) {
      const ks_api_call *call = ks_node_call(graph, node);
      for (int64_t end = KS_MIN(call->start, own.end); own.start < end;
           own.start = KS_MIN(cursor.time.end, end)) {
        ks_range_cursor_seek(&cursor, &ks_view_of(graph, node)->model->host, NULL, call->thread,
                             own.start);
        KS_TRY(ks_add(graph->job, &sum->totals[slot_of(sum, node, KS_ON_HOST, cursor.range)],
                      in_span(sum, node, (ks_interval){own.start, KS_MIN(cursor.time.end, end)})));
      }
    }
    KS_TRY(ks_add(graph->job, &sum->totals[slot_of(sum, node, KS_ON_API, 0)],
                  in_span(sum, node, own)));
  }
  return true;
}

static bool run_task(void *context, size_t task) {
  const summer *sum = context;
  return task ? add_totals(sum)
              : ks_path_walk(sum->graph, sum->replay, sum->span, add_segments, context);
}

// The label and kind of any slot, whether or not it is on the path.
static ks_path_share describe(const summer *sum, size_t file, size_t part, size_t number) {
  const ks_graph *graph = sum->graph;
  const ks_view *view = graph->files[file].view;
  ks_node node = {.kind = part & 0xF, .file = (unsigned)file};
  if (part < TYPES)
    return (ks_path_share){.kind = ks_kind_of_node(graph, &node),
                           .label = ks_strings_at(&ks_calls_of(graph, &node)->names, number)};
  if (part == LATENCIES)
    return (ks_path_share){.kind = KS_ON_LATENCY, .label = ks_latency_label((ks_latency)number)};
  if (part == RANGE_NAMES)
    return (ks_path_share){
        .kind = KS_ON_HOST,
        .label = number ? ks_strings_at(&view->model->host.ranges.names, number - 1) : KS_NO_RANGE};
  const ks_operation_type *type = &view->model->types.items[number];
  return (ks_path_share){
      .kind = ks_kind_of_work(type->work),
      .label = ks_operation_label(graph->all, file, &(ks_operation){.type = (unsigned)number}),
      .name = type->work == KS_COPY ? NULL : ks_kernel_name(view, type)};
}

static int compare_shares(const void *left, const void *right, void *context) {
  (void)context;
  const ks_path_share *a = left, *b = right;
  if (a->on_path != b->on_path) return KS_COMPARE(b->on_path, a->on_path);
  return a->kind != b->kind ? KS_COMPARE(a->kind, b->kind) : strcmp(a->label, b->label);
}

typedef struct {
  ks_strings labels;
  ks_keys rows;  // by kind and label
  ks_path_shares *shares;
} pool;

static bool pool_part(const summer *sum, pool *all, size_t file, size_t part) {
  ks_job *job = sum->graph->job;
  const size_t *firsts = sum->firsts[file];
  for (size_t at = firsts[part], label, row; at < firsts[part + 1]; at++) {
    if (!sum->on_path[at] && !sum->totals[at]) continue;
    ks_path_share share = describe(sum, file, part, at - firsts[part]);
    KS_TRY(ks_strings_add(&all->labels, share.label, strlen(share.label), &label) &&
           ks_keys_add(&all->rows, (int64_t[]){share.kind, (int64_t)label}, &row) &&
           (row < all->shares->count || KS_PUSH(job, all->shares, share)) &&
           ks_add(job, &all->shares->items[row].total, sum->totals[at]) && ks_poll_step(job, at));
    all->shares->items[row].on_path += sum->on_path[at];
  }
  return true;
}

bool ks_path_sum(const ks_graph *graph, const ks_replay *replay, ks_span span, bool totals,
                 ks_path_shares *shares) {
  enum { FEW_NODES = 40000 };
  ks_job *job = graph->job;
  summer sum = {.graph = graph, .replay = replay, .span = span};
  pool all = {ks_strings_make(job), {.job = job, .width = 2}, shares};
  *shares = (ks_path_shares){0};
  KS_TRY(lay_out(&sum) && ks_parallel_on(job, graph->nodes.count < FEW_NODES ? 1 : job->threads,
                                         totals ? 2 : 1, run_task, &sum));
  for (size_t file = 0; file < graph->file_count; file++) {
    for (size_t part = 0; part < PART_COUNT; part++) KS_TRY(pool_part(&sum, &all, file, part));
  }
  KS_TRY(ks_sort(job, shares->items, shares->count, sizeof *shares->items, compare_shares, NULL));
  while (shares->count && !shares->items[shares->count - 1].on_path) shares->count--;
  for (size_t i = 0; i < shares->count; i++) {
    if (!totals || shares->items[i].kind == KS_ON_LATENCY) shares->items[i].total = KS_NULL;
  }
  return true;
}
