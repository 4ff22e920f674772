#include "analysis/path/change.h"

bool ks_change_make(ks_change *change, const ks_graph *graph, double factor) {
  *change = (ks_change){.graph = graph,
                        .factor = factor,
                        .files = ks_alloc(graph->job, graph->file_count, sizeof *change->files)};
  return change->files != NULL;
}

ks_scaling *ks_change_types(ks_change *change, size_t file) {
  const ks_graph *graph = change->graph;
  change->on_gpu = true;
  return change->files[file].types =
             ks_alloc(graph->job, graph->files[file].view->model->types.count, sizeof(ks_scaling));
}

bool ks_change_add_types(ks_change *change, ks_type_test *wants, const void *context, bool *any) {
  const ks_graph *graph = change->graph;
  for (size_t file = 0; file < graph->file_count; file++) {
    const ks_view *view = graph->files[file].view;
    ks_scaling *types = ks_change_types(change, file);
    KS_TRY(types);
    for (size_t i = 0; i < view->model->types.count; i++) {
      if (!wants(context, file, &view->model->types.items[i])) continue;
      types[i].growth = change->factor - 1;
      *any = true;
    }
  }
  return true;
}

bool ks_change_add_calls(ks_change *change, ks_node_kind kind, ks_call_test *wants,
                         const void *context, bool *any) {
  for (size_t file = 0; file < change->graph->file_count; file++) {
    const ks_calls *calls =
        ks_calls_of(change->graph, &(ks_node){.kind = kind & 0xF, .file = (unsigned)file});
    bool *wanted = change->files[file].calls[kind] =
        ks_alloc(change->graph->job, calls->names.all.count, sizeof *wanted);
    KS_TRY(wanted);
    for (size_t i = 0; i < calls->names.all.count; i++) {
      *any |= wanted[i] = wants(context, calls, i);
      change->on_threads |= wanted[i];
    }
  }
  return true;
}

typedef struct {
  const ks_range *ranges;
  bool *by_title;
} title_filter;

static bool has_title(void *context, size_t group, size_t range) {
  (void)group;
  const title_filter *filter = context;
  return filter->by_title[filter->ranges[range].title];
}

bool ks_change_add_ranges(ks_change *change, const char *name, bool pattern, bool *any) {
  ks_job *job = change->graph->job;
  ks_text scratch = {.job = job};
  change->on_gpu = change->on_threads = true;
  for (size_t file = 0; file < change->graph->file_count; file++) {
    const ks_host *host = &change->graph->files[file].view->model->host;
    const ks_ranges *ranges = &host->ranges;
    title_filter filter = {ranges->all.items, ks_alloc(job, ranges->titles.count, sizeof(bool))};
    ks_range_index *index = change->files[file].ranges = ks_alloc(job, 1, sizeof *index);
    KS_TRY(filter.by_title && index);
    for (size_t i = 0; i < ranges->titles.count; i++) {
      *any |= filter.by_title[i] =
          pattern ? ks_title_matches(ranges, i, name, &scratch)
                  : strcmp(ks_title_text(change->graph->files[file].view, (uint32_t)i), name) == 0;
      KS_TRY(ks_poll_step(job, i));
    }
    KS_TRY(ks_range_index_make(index, job, ranges, &host->threads, host->scope == KS_PROCESS_SCOPE,
                               has_title, &filter));
  }
  return true;
}

static inline double change_work(const ks_change *change, ks_range_cursor *cursor,
                                 const ks_node *node) {
  const ks_file_change *own = &change->files[node->file];
  const ks_view *view = ks_view_of(change->graph, node);
  const ks_operation *work = &view->model->operations.items[node->source];
  if (ks_left_out(view, work) & (KS_OTHER_PLACE | KS_OTHER_RANGE)) return 0;
  double time = (double)node->own;
  if (own->types)
    return time > own->types[work->type].above ? own->types[work->type].growth * time : 0;
  if (work->call == KS_NO_INDEX) return 0;
  const ks_api_call *call = ks_call_of(view->model, work);
  ks_range_cursor_seek(cursor, &view->model->host, own->ranges, call->thread, call->start);
  return cursor->wanted ? (change->factor - 1) * time : 0;
}

static inline double change_thread(const ks_change *change, ks_range_cursor *cursor,
                                   const ks_node *node, ks_interval part) {
  const ks_file_change *own = &change->files[node->file];
  const ks_host *host = &ks_view_of(change->graph, node)->model->host;
  int64_t chosen = change->host && node->kind == KS_HOST_NODE ? ks_length(part) : 0;
  if (change->on_threads || change->between_calls || change->graph->all->selection.pid != KS_NULL) {
    const ks_api_call *call = ks_node_call(change->graph, node);
    if (change->graph->all->selection.pid != KS_NULL &&
        change->graph->all->selection.pid != host->threads.all.items[call->thread].pid)
      return 0;
    if (change->between_calls && node->kind != KS_MPI_NODE)
      chosen = ks_length(node->kind == KS_OS_NODE
                             ? part
                             : (ks_interval){part.start, KS_MIN(part.end, call->start)});
    if (own->calls[node->kind] && own->calls[node->kind][call->name])
      chosen = ks_length(ks_clip(part, (ks_interval){call->start, call->end}));
    for (; own->ranges && part.start < part.end; part.start = cursor->time.end) {
      ks_range_cursor_seek(cursor, host, own->ranges, call->thread, part.start);
      if (cursor->wanted) chosen += ks_length(ks_clip(part, cursor->time));
    }
  }
  return (change->factor - 1) * (double)chosen;
}

double ks_change_amount(const ks_change *change, ks_range_cursor *cursor, const ks_node *node,
                        ks_interval part) {
  if (ks_is_on_host(node)) return change_thread(change, cursor, node, part);
  return node->kind == KS_WORK_NODE && change->on_gpu ? change_work(change, cursor, node) : 0;
}

void ks_change_fill(const ks_change *change, ks_range_cursor *cursor, const ks_node *nodes,
                    size_t count, double *amounts, size_t stride) {
  const bool on_gpu = change->on_gpu;
  const bool on_host = change->on_threads || change->host || change->between_calls;
  for (size_t i = 0; on_gpu && i < count; i++) {
    if (nodes[i].kind == KS_WORK_NODE) amounts[i * stride] = change_work(change, cursor, &nodes[i]);
  }
  for (size_t i = 0; on_host && i < count; i++) {
    if (ks_is_on_host(&nodes[i]))
      amounts[i * stride] = change_thread(change, cursor, &nodes[i], ks_own_time(&nodes[i]));
  }
}
