#include "analysis/path/shares.h"

#include <math.h>

#include "query/time_by.h"
#include "util/sort.h"

enum {
  FEW_NODES = 40000,

  // A replay's path only names the next limit. So a long one is cut at some steps' ends, to be
  // followed on several threads.
  NODES_OF_A_PIECE = 250000,
};

typedef struct {
  const ks_graph *graph;
  const ks_replay *replay;
  ks_spans spans;
  size_t count;  // of slots
  ks_path_sums layout;
  int64_t *on_path, *totals;
  size_t walkers;
  ks_mutex mutex;
} summer;

static bool lay_out(summer *sum) {
  const ks_graph *graph = sum->graph;
  size_t *first_title = ks_alloc(graph->job, graph->file_count + 1, sizeof *first_title);
  KS_TRY(first_title);
  sum->layout = (ks_path_sums){NULL, graph->keys.count, first_title};
  first_title[0] = graph->keys.count + KS_LATENCY_COUNT;
  for (size_t i = 0; i < graph->file_count; i++)
    first_title[i + 1] = first_title[i] + 2 + graph->files[i].view->model->host.ranges.titles.count;
  sum->count = first_title[graph->file_count];
  return (sum->on_path = ks_alloc(graph->job, sum->count, sizeof *sum->on_path)) &&
         (sum->totals = ks_alloc(graph->job, sum->count, sizeof *sum->totals));
}

// Each is weighed by itself, so the sums do not depend on the threads.
static bool add_spans(summer *sum, ks_job *job, ks_share share) {
  ks_path_sums own = sum->layout;
  KS_TRY(own.slots = ks_alloc(job, sum->count, sizeof *own.slots));
  for (size_t i = share.first, count; i < share.end; i += count) {
    const ks_span *span = &sum->spans.items[i];
    for (count = 1; i + count < share.end && span->weight == 1 && span[count].weight == 1;) count++;
    KS_TRY(ks_path_add(sum->graph, sum->replay, span, count, job, &own));
    ks_mutex_lock(&sum->mutex);
    for (size_t k = 0; k < sum->count; k++)
      sum->on_path[k] +=
          span->weight == 1 ? own.slots[k] : llround(span->weight * (double)own.slots[k]);
    ks_mutex_unlock(&sum->mutex);
    memset(own.slots, 0, sum->count * sizeof *own.slots);
  }
  return true;
}

// The part of a stretch of a file that lies in the spans.
static int64_t in_spans(const summer *sum, size_t file, ks_interval time) {
  const ks_span *span = sum->spans.items, *end = span + sum->spans.count;
  time = (ks_interval){ks_common_time(sum->graph, file, time.start),
                       ks_common_time(sum->graph, file, time.end)};
  int64_t length = 0;
  for (span += KS_MAX(KS_COUNT_BEFORE(&sum->spans, time.start), 1) - 1;
       span < end && span->time.start < time.end; span++)
    length += ks_length(ks_clip(time, span->time));
  return length;
}

// `whole` is the only span, where that is on the file's clock.
static inline bool add_total(const summer *sum, size_t slot, size_t file, ks_interval time,
                             const ks_interval *whole) {
  return ks_add(sum->graph->job, &sum->totals[slot],
                whole ? ks_length(ks_clip(time, *whole)) : in_spans(sum, file, time));
}

static bool add_totals(const summer *given) {
  const summer sum = {.graph = given->graph,
                      .spans = given->spans,
                      .layout = given->layout,
                      .totals = given->totals};
  const ks_graph graph = *sum.graph;  // so that adding to a total changes neither
  const ks_interval span = sum.spans.items->time;
  const ks_interval *whole =
      sum.spans.count == 1 && graph.file_count == 1 && !*graph.body.offsets ? &span : NULL;
  ks_site_cursor sites = {0};
  const ks_operation *operations = NULL;
  const ks_api_call *calls = NULL;
  for (size_t i = 0, file = SIZE_MAX; i < graph.body.nodes.count; i++) {
    const ks_node *node = ks_node_at(&graph, i);
    ks_interval own = ks_own_time(node);
    KS_TRY(ks_poll_step(graph.job, i));
    if (node->kind > KS_WORK_NODE) continue;
    if (ks_file_of(&graph, node) != file) {
      const ks_model *model = graph.files[file = ks_file_of(&graph, node)].view->model;
      operations = model->operations.items, calls = model->host.calls.all.items;
      sites = ks_site_cursor_make(model, KS_PHASES);
    }
    // A collective's total has its wait for the other ranks, as in every table.
    if (node->kind == KS_WORK_NODE) own.start = operations[node->source].start;
    if (node->kind == KS_HOST_NODE) {
      const ks_api_call *call = &calls[node->source];
      for (int64_t end = KS_MIN(call->start, own.end), until; own.start < end; own.start = until) {
        ks_site_seek(&sites, call->thread, (ks_interval){own.start, own.start + 1},
                     node->taking_over);
        until = KS_MIN(ks_site_end(&sites), end);
        KS_TRY(add_total(&sum, ks_title_slot(&sum.layout, file, sites.site.range), file,
                         (ks_interval){own.start, until}, whole));
      }
    }
    KS_TRY(add_total(&sum, node->key, file, own, whole));
  }
  return true;
}

static bool run_task(void *context, size_t task) {
  summer *sum = context;
  if (task == sum->walkers) return add_totals(sum);
  ks_job scratch;
  ks_job_init_child(&scratch, sum->graph->job);
  bool added = add_spans(sum, &scratch, ks_share_of(sum->spans.count, task, sum->walkers));
  ks_job_release(&scratch);
  return added;
}

static ks_path_share describe_key(const ks_graph *graph, size_t key) {
  size_t file = graph->keys.items[key].file;
  const ks_graph_file *own = &graph->files[file];
  ks_node_kind kind = KS_HOST_NODE;
  while (key >= own->first_key[kind + 1]) kind++;
  size_t number = key - own->first_key[kind];
  if (kind != KS_WORK_NODE)
    return (ks_path_share){.kind = kind == KS_MPI_NODE ? KS_ON_COMM : KS_ON_API,
                           .label = ks_strings_at(&ks_calls_of(own->view, kind)->names, number)};
  const ks_operation_type *type = &own->view->model->types.items[number];
  return (ks_path_share){.kind = ks_kind_of_work(ks_counts_as(type)),
                         .label = ks_type_label(graph, file, type),
                         .name = type->work == KS_COPY ? NULL : ks_kernel_name(own->view, type)};
}

// The label and kind of a slot that has time. `file` follows the slots.
static ks_path_share describe(const summer *sum, size_t slot, size_t *file) {
  const size_t *first_title = sum->layout.first_title;
  if (slot < sum->layout.first_latency) return describe_key(sum->graph, slot);
  if (slot < first_title[0])
    return (ks_path_share){
        .kind = KS_ON_LATENCY,
        .label = ks_latency_label((ks_latency)(slot - sum->layout.first_latency))};
  while (slot >= first_title[*file + 1]) ++*file;
  size_t number = slot - first_title[*file];
  return (ks_path_share){
      .kind = KS_ON_HOST,
      .label = !number ? KS_NO_RANGE
                       : ks_title_text(sum->graph->files[*file].view,
                                       number == 1 ? KS_BACKWARD_TITLE : (uint32_t)number - 2)};
}

static int compare_shares(const void *left, const void *right, void *context) {
  (void)context;
  const ks_path_share *a = left, *b = right;
  if (a->on_path != b->on_path) return KS_COMPARE(b->on_path, a->on_path);
  return a->kind != b->kind ? KS_COMPARE(a->kind, b->kind) : strcmp(a->label, b->label);
}

static bool pool_slots(const summer *sum, ks_path_shares *shares) {
  ks_job *job = sum->graph->job;
  ks_strings labels = ks_strings_make(job);
  ks_keys rows = {.job = job, .width = 2};  // by kind and label
  for (size_t at = 0, file = 0, label, row; at < sum->count; at++) {
    if (!sum->on_path[at] && !sum->totals[at]) continue;
    ks_path_share share = describe(sum, at, &file);
    KS_TRY(ks_strings_add(&labels, share.label, strlen(share.label), &label) &&
           ks_keys_add(&rows, (int64_t[]){share.kind, (int64_t)label}, &row) &&
           (row < shares->count || KS_PUSH(job, shares, share)) &&
           ks_add(job, &shares->items[row].total, sum->totals[at]) && ks_poll_step(job, at));
    shares->items[row].on_path += sum->on_path[at];
  }
  return true;
}

bool ks_path_sum(const ks_graph *graph, const ks_replay *replay, bool totals,
                 ks_path_shares *shares) {
  ks_job *job = graph->job;
  summer sum = {.graph = graph, .replay = replay};
  size_t nodes = graph->body.nodes.count, pieces = replay ? nodes / NODES_OF_A_PIECE : 0,
         most_steps = pieces > 1 ? graph->bound_count / graph->runs.count / pieces + 1 : SIZE_MAX;
  int threads = nodes < FEW_NODES ? 1 : job->threads;
  *shares = (ks_path_shares){0};
  KS_TRY(lay_out(&sum) &&
         ks_spans_of(graph, replay ? replay->bounds : graph->body.bounds, most_steps, &sum.spans));
  sum.walkers = KS_MIN((size_t)threads, sum.spans.count);
  ks_mutex_init(&sum.mutex);
  bool summed = ks_parallel_on(job, threads, sum.walkers + (totals && sum.walkers), run_task, &sum);
  ks_mutex_destroy(&sum.mutex);
  KS_TRY(summed && pool_slots(&sum, shares));
  KS_TRY(ks_sort(job, shares->items, shares->count, sizeof *shares->items, compare_shares, NULL));
  while (shares->count && !shares->items[shares->count - 1].on_path) shares->count--;
  for (size_t i = 0; i < shares->count; i++) {
    if (!totals || shares->items[i].kind == KS_ON_LATENCY) shares->items[i].total = KS_NULL;
  }
  return true;
}
