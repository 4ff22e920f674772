#include "analysis/path/graph.h"

#include "analysis/path/builder.h"
#include "analysis/path/span.h"
#include "util/os/paging.h"
#include "util/sort.h"

bool ks_graph_prepare(ks_graph *graph, ks_views *all) {
  ks_job *job = all->profiles.job;
  size_t count = all->profiles.files.count;
  *graph = (ks_graph){job, all, ks_alloc(job, count, sizeof *graph->files), count, {0}, {0}, {0},
                      {0}, {0}};
  all->needs |= KS_GRAPH_NEEDS;
  all->kept = true;
  return graph->files != NULL;
}

bool ks_graph_visit(void *context, size_t file, ks_trace *trace, const ks_view *view) {
  (void)trace;
  ks_graph_file *own = &((ks_graph *)context)->files[file];
  own->view = view;
  return true;
}

static bool fail_too_many(ks_job *job) {
  return ks_fail(job, "the files have more than 2 billion events; give fewer of them");
}

bool ks_graph_grow(ks_graph *graph) {
  return (graph->nodes.count < INT32_MAX || fail_too_many(graph->job)) && ks_job_ok(graph->job) &&
         KS_RESERVE(graph->job, &graph->nodes, 1);
}

// A collective's start is its arrival's.
static void resolve_marks(ks_graph *graph, size_t first) {
  for (size_t i = first; i < graph->marks.count; i++) {
    ks_bound_mark *mark = &graph->marks.items[i];
    uint32_t node = graph->files[mark->file].node_of[mark->node],
             before = graph->nodes.items[node].a;
    bool arrives = before != KS_NO_INDEX && graph->nodes.items[before].kind == KS_ARRIVAL_NODE;
    mark->node = arrives && graph->bounds.items[mark->bound].is_start ? before : node;
  }
}

static bool add_file(ks_graph *graph, ks_job *scratch, size_t number) {
  ks_graph_file *file = &graph->files[number];
  ks_builder builder = {.job = scratch,
                        .graph = graph,
                        .file = file,
                        .file_number = (uint32_t)number,
                        .view = file->view,
                        .operations = file->view->model->operations.items,
                        .calls = file->view->model->host.calls.all.items};
  size_t first_mark = graph->marks.count;
  KS_TRY(ks_span_mark(graph, number) && ks_builder_survey(&builder) &&
         ks_builder_take_calls(&builder));
  resolve_marks(graph, first_mark);
  return true;
}

static bool add_nodes(ks_graph *graph) {
  for (size_t i = 0; i <= graph->file_count; i++) {
    ks_job scratch;
    ks_job_init_child(&scratch, graph->job);
    bool done =
        i < graph->file_count ? add_file(graph, &scratch, i) : ks_couple_ranks(graph, &scratch);
    ks_job_release(&scratch);
    KS_TRY(done);
  }
  return true;
}

typedef struct {
  ks_graph *graph;
  char *room;
  size_t size;
} building;

// Fresh memory costs half as much as filling it, so a second thread maps it meanwhile. It leaves
// the first third, where both would clear the same pages.
static bool build_or_map(void *context, size_t task) {
  const building *all = context;
  if (task) ks_map_pages(all->room + all->size / 3, all->size - all->size / 3);
  return task || add_nodes(all->graph);
}

bool ks_graph_build(ks_graph *graph) {
  enum { FEW_EVENTS = 100000 };
  uint64_t events = 0, certain = 0;  // an idle thread's calls get no nodes
  for (size_t i = 0; i < graph->file_count; i++) {
    const ks_view *view = graph->files[i].view;
    events += view->model->operations.count + view->model->host.calls.all.count;
    certain += view->model->operations.count +
               KS_MIN(view->model->operations.count, view->model->host.calls.all.count);
  }
  if (events >= INT32_MAX) return fail_too_many(graph->job);
  // Room that is not used is not mapped.
  KS_TRY(KS_RESERVE(graph->job, &graph->nodes, (size_t)(events + events / 4)));
  building all = {graph, (char *)graph->nodes.items, (size_t)certain * sizeof(ks_node)};
  size_t tasks = events < FEW_EVENTS || graph->job->threads == 1 ? 1 : 2;
  KS_TRY(ks_parallel(graph->job, tasks, build_or_map, &all));
  KS_TRY(
      ks_sort_by_key(graph->job, graph->marks.items, graph->marks.count, sizeof(ks_bound_mark), 0));
  for (const ks_bound_mark *mark = graph->marks.items; mark < KS_END(&graph->marks); mark++)
    ks_bound_offer(&graph->bounds.items[mark->bound], ks_common_time(graph, mark->file, mark->time),
                   (uint32_t)mark->node);
  ks_bounds_settle(graph, graph->bounds.items);
  return true;
}

bool ks_graph_load(ks_graph *graph, ks_views *all) {
  KS_TRY(ks_graph_prepare(graph, all) && ks_views_visit(all, ks_graph_visit, graph));
  all->kernels.seen.reaching = all->copies_seen.reaching = 0;
  return ks_views_check(all, !all->kernels.seen.selected && !all->copies_seen.selected) &&
         ks_kernels_label(&all->kernels) && ks_graph_build(graph);
}
