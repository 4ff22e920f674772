#include "analysis/path/code.h"
#include "reports/path/shared.h"

typedef struct {
  const ks_graph *graph;
  ks_segments segments;
  ks_site_cursor sites;
  ks_segment_splitter owners;
} segment_rows;

static uint32_t find_title(segment_rows *rows, const ks_segment *segment) {
  const ks_node *node = ks_node_at(rows->graph, segment->node);
  const ks_model *model = ks_view_of(rows->graph, node)->model;
  if (segment->kind == KS_ON_HOST) return segment->detail;
  if (rows->sites.model != model) rows->sites = ks_site_cursor_make(model, KS_PHASES);
  ks_site_seek_call(&rows->sites, ks_is_on_host(node)
                                      ? ks_node_call(rows->graph, node)
                                      : ks_call_of(model, ks_node_operation(rows->graph, node)));
  return rows->sites.site.range;
}

static bool make_row(ks_query *query, void *state, size_t row) {
  segment_rows *rows = state;
  const ks_graph *graph = rows->graph;
  const ks_segment *segment = &rows->segments.items[row];
  const ks_node *node = ks_node_at(graph, segment->node);
  const ks_view *view = ks_view_of(graph, node);
  ks_host_thread thread = {KS_NULL, KS_NULL, 0, false};
  ks_lane lane = {KS_NULL, KS_NULL, KS_NULL};
  if (ks_is_on_host(node)) {
    thread = view->model->host.threads.all.items[ks_node_call(graph, node)->thread];
    lane.pid = thread.pid;
  } else {
    const ks_operation_type *type = ks_node_type(graph, node);
    lane = (ks_lane){type->pid, type->device, type->stream};
  }
  ks_row_integer(query, segment->time.start);
  ks_row_integer(query, segment->time.end);
  ks_row_integer(query, ks_length(segment->time));
  ks_row_text(query, ks_path_kind_name(segment->kind));
  ks_row_text(query, ks_segment_label(graph, segment));
  ks_row_text(query, ks_title_text(view, find_title(rows, segment)));
  ks_row_text(query, graph->all->profiles.files.items[ks_file_of(graph, node)]);
  ks_row_integer(query, lane.pid);
  ks_row_integer(query, lane.device);
  ks_row_integer(query, lane.stream);
  ks_row_integer(query, thread.tid);
  KS_TRY(!rows->owners.detail || ks_segment_tell(&rows->owners, query->job, segment));
  ks_row_text(query, rows->owners.code);
  ks_row_text(query, rows->owners.module);
  return ks_row_end(query);
}

static bool run(ks_query *query) {
  segment_rows *rows = ks_alloc(query->job, 1, sizeof *rows);
  KS_TRY(rows &&
         (rows->graph = ks_read_graph(query, ks_read_code_detail(query), KS_ALL_FILES, false)) &&
         ks_path_list_all(rows->graph, &rows->segments));
  rows->owners = (ks_segment_splitter){.graph = rows->graph, .detail = ks_read_code_detail(query)};
  return ks_rows_on_demand(query, rows->segments.count, make_row, rows);
}

static const ks_column columns[] = {
    KS_COLUMN("start_ns", INTEGER,
              "Where the one before it ends, unless steps are skipped; in a glob, on the first "
              "file's clock."),
    KS_COLUMN("end_ns", INTEGER, "When it ends."),
    KS_COLUMN("duration_ns", INTEGER, "Its length."),
    KS_PATH_KIND_COLUMN,
    KS_PATH_LABEL_COLUMN,
    KS_COLUMN("nvtx", TEXT, "Its innermost range; of an operation, its launch's."),
    KS_FILE_COLUMN,
    KS_COLUMN("pid", INTEGER, "The process."),
    KS_COLUMN("device", INTEGER, "The GPU; NULL on the host."),
    KS_COLUMN("stream", INTEGER, "The stream; NULL on the host."),
    KS_HIDDEN("tid", INTEGER, "The thread; NULL on a GPU."),
    KS_COLUMN("code", TEXT, "The code that has most of it, as in time_by."),
    KS_COLUMN("module", TEXT, "The class of the PyTorch module that has most of its time."),
    {0},
};

static const ks_argument arguments[] = {KS_PROFILE_ARGUMENT, KS_PATH_ARGUMENTS, {0}};

const ks_table ks_critical_segments_table = {
    .name = "critical_segments",
    .help = "Each stretch of the critical path, in time order.",
    .columns = columns,
    .arguments = arguments,
    .positional = 1,
    .times = "start_ns, end_ns",
    .run = run,
};
