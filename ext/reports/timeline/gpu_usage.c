#include "query/owned.h"
#include "reports/timeline/shared.h"

typedef struct {
  ks_usages usages;
  ks_gpus gpus;
} file_usage;

static bool measure(void *context, size_t file, ks_trace *trace, const ks_view *view) {
  file_usage *result = (file_usage *)context + file;
  return ks_usage_measure(&result->usages, trace->keep, view, view->selection->parts & KS_STEP) &&
         trace->format->gpus(trace, &result->gpus);
}

static bool add_row(ks_query *query, unsigned parts, const char *file, const ks_gpus *gpus,
                    const ks_usage *usage) {
  ks_row_text(query, file);
  ks_row_integer(query, usage->lane.device);
  ks_row_text(query, ks_gpus_find(gpus, usage->lane.device).name);
  ks_row_integer(query, usage->span);
  ks_row_integer(query, usage->busy);
  ks_row_real(query, ks_percent(usage->busy, usage->span));
  ks_row_integer(query, usage->compute);
  ks_row_integer(query, usage->communication);
  ks_row_integer(query, usage->copy);
  ks_row_integer(query, usage->exposed_communication);
  ks_row_integer(query, usage->exposed_copy);
  ks_row_integer(query, usage->idle);
  ks_row_integer(query, usage->start);
  ks_row_integer(query, usage->end);
  ks_row_split_step(query, parts, usage->step);
  return ks_row_end(query);
}

static bool run(ks_query *query) {
  ks_views *all = ks_read_views(query, "step", KS_GPUS);
  KS_TRY(all);
  const ks_paths *paths = &all->profiles.files;
  file_usage *files = ks_alloc(query->job, paths->count, sizeof *files);
  KS_TRY(files && ks_views_visit(all, measure, files));
  size_t rows = 0;
  for (size_t file = 0; file < paths->count; file++) {
    for (size_t i = 0; i < files[file].usages.count; i++, rows++)
      KS_TRY(add_row(query, all->selection.parts, paths->items[file], &files[file].gpus,
                     &files[file].usages.items[i]));
  }
  return ks_views_check(all, rows == 0);
}

static const ks_column columns[] = {
    KS_FILE_COLUMN,
    KS_DEVICE_COLUMN,
    KS_COLUMN("gpu", TEXT, "The GPU's model, where it is recorded."),
    KS_COLUMN("span_ns", INTEGER, "From its first operation to its last, within the window."),
    KS_COLUMN("busy_ns", INTEGER, "The time in which any kernel, graph, copy or memset ran."),
    KS_COLUMN("busy_pct", REAL, "busy_ns as a share of span_ns."),
    KS_COLUMN("compute_ns", INTEGER,
              "The time in which a graph or a kernel other than NCCL's and the like ran."),
    KS_COLUMN("comm_ns", INTEGER, "The time in which a communication kernel ran."),
    KS_COLUMN("copy_ns", INTEGER, "The time in which a copy or a memset ran."),
    KS_COLUMN("exposed_comm_ns", INTEGER, "Communication time that no compute overlaps."),
    KS_COLUMN("exposed_copy_ns", INTEGER, "Copy time that no kernel overlaps."),
    KS_COLUMN("idle_ns", INTEGER, "The rest: span_ns less compute_ns and both exposed times."),
    KS_HIDDEN("start_ns", INTEGER, "When the span starts."),
    KS_HIDDEN("end_ns", INTEGER, "When the span ends."),
    KS_STEP_COLUMN,
    {0},
};

static const ks_argument arguments[] = {KS_DEVICE_TIME_ARGUMENTS, {0}};

const ks_table ks_gpu_usage_table = {
    .name = "gpu_usage",
    .help = "How busy each GPU was, and with what: compute, communication, copies or nothing.",
    .columns = columns,
    .arguments = arguments,
    .positional = 1,
    .run = run,
};
