#include "model/steps/steps.h"
#include "query/range_work.h"
#include "reports/timeline/shared.h"

#define GPU_COLUMNS "kernels, kernel_ns, gpu_start_ns, gpu_end_ns"

typedef struct {
  KS_VECTOR(uint32_t) selected;
  const ks_range_work *work;  // NULL where it is not read or not known
  const uint32_t *depths;
  ks_seen seen;
} file_ranges;

typedef struct {
  ks_views *all;
  bool gpu, depths;
  file_ranges *files;
  ks_file_cursor place;
} range_rows;

static bool list_ranges(void *context, size_t file, ks_trace *trace, const ks_view *view) {
  const range_rows *rows = context;
  const ks_ranges *ranges = &view->model->host.ranges;
  file_ranges *own = &rows->files[file];
  ks_range_selector selector = {.view = view, .seen = &own->seen};
  own->seen = ks_seen_make(trace->keep);
  own->seen.possible = ranges->all.count;
  own->seen.impossible = ranges->impossible;
  for (uint32_t i = 0; i < ranges->all.count; i++) {
    if (ks_range_is_selected(&selector, i)) KS_TRY(KS_PUSH(trace->keep, &own->selected, i));
    KS_TRY(ks_poll_step(trace->job, i));
  }
  rows->place.counts[file] = own->seen.selected = own->selected.count;
  if (rows->depths) KS_TRY(own->depths = ks_range_depths(trace->keep, &view->model->host));
  if (rows->gpu && ks_any_linked(view->model))
    KS_TRY(own->work = ks_range_work_measure(trace->keep, view));
  return ks_job_ok(trace->job);
}

static ks_interval times_of(void *state, size_t row) {
  range_rows *rows = state;
  size_t at = ks_file_cursor_seek(&rows->place, row), file = rows->place.file;
  const ks_range *range =
      &rows->all->files[file].model->host.ranges.all.items[rows->files[file].selected.items[at]];
  return (ks_interval){range->start, range->end};
}

static bool make_row(ks_query *query, void *state, size_t row) {
  range_rows *rows = state;
  size_t at = ks_file_cursor_seek(&rows->place, row), file = rows->place.file;
  const file_ranges *own = &rows->files[file];
  const ks_view *view = &rows->all->files[file];
  const ks_host *host = &view->model->host;
  uint32_t number = own->selected.items[at];
  const ks_range *range = &host->ranges.all.items[number];
  const ks_host_thread *thread = &host->threads.all.items[range->thread];
  ks_range_work work =
      own->work ? own->work[number] : (ks_range_work){KS_NULL, KS_NULL, KS_NULL, KS_NULL};
  size_t step = 0;
  (void)ks_steps_keep(view, thread->pid, range->start, &step);
  ks_row_text(query, ks_title_text(view, range->title));
  ks_row_integer(query, range->start);
  ks_row_integer(query, range->end);
  ks_row_integer(query, range->end - range->start);
  ks_row_integer(query, own->depths ? own->depths[number] : KS_NULL);
  ks_row_integer(query, work.kernels);
  ks_row_integer(query, work.kernel_ns);
  ks_row_integer(query, work.end == KS_NULL ? KS_NULL : work.start);
  ks_row_integer(query, work.end);
  ks_row_text(query, ks_title_domain(&host->ranges, range->title));
  ks_row_text(query, rows->all->profiles.files.items[file]);
  ks_row_integer(query, thread->pid);
  ks_row_integer(query, thread->tid);
  ks_row_step_number(query, step);
  return ks_row_end(query);
}

static bool run(ks_query *query) {
  range_rows *rows = ks_alloc(query->job, 1, sizeof *rows);
  KS_TRY(rows);
  rows->gpu = ks_any_column_wanted(query, GPU_COLUMNS) || ks_argument_given(query, "device") ||
              ks_argument_given(query, "stream");
  rows->depths = ks_column_wanted(query, "depth");
  unsigned needs = (rows->gpu ? KS_LAUNCH_RANGES : KS_RANGES) |
                   (ks_column_wanted(query, "step_number") ? KS_STEPS : 0);
  ks_views *all = rows->all = ks_read_views(query, "step", needs);
  KS_TRY(all);
  all->kept = true;
  size_t files = all->profiles.files.count;
  rows->files = ks_alloc(query->job, files, sizeof *rows->files);
  rows->place.counts = ks_alloc(query->job, files, sizeof *rows->place.counts);
  KS_TRY(rows->files && rows->place.counts && ks_views_visit(all, list_ranges, rows));
  ks_seen seen = ks_seen_make(query->job);
  for (size_t file = 0; file < files; file++) KS_TRY(ks_seen_merge(&seen, &rows->files[file].seen));
  return ks_check_summary(all, &seen, "range", KS_RANGE_RECORDS) && ks_check_gpu_place(all) &&
         ks_rows_in_time(query, seen.selected, make_row, times_of, rows);
}

static const ks_column columns[] = {
    KS_COLUMN("name", TEXT, "The range's name."),
    KS_COLUMN("start_ns", INTEGER, "When it was opened."),
    KS_COLUMN("end_ns", INTEGER, "When it was closed."),
    KS_COLUMN("cpu_ns", INTEGER, "The time between the two."),
    KS_COLUMN("depth", INTEGER, "How many ranges of its thread it lies in."),
    KS_COLUMN("kernels", INTEGER, "Kernels launched inside it, at any depth."),
    KS_COLUMN("kernel_ns", INTEGER, "The sum of their durations."),
    KS_COLUMN("gpu_start_ns", INTEGER,
              "When the first of its kernels, copies and memsets started."),
    KS_COLUMN("gpu_end_ns", INTEGER, "When the last of them ended."),
    KS_COLUMN("domain", TEXT, "Its NVTX domain; NULL for the default one."),
    KS_FILE_COLUMN,
    KS_COLUMN("pid", INTEGER, "The process."),
    KS_COLUMN("tid", INTEGER, "The thread that opened it."),
    KS_STEP_COLUMN,
    {0},
};

static const ks_argument arguments[] = {
    KS_PROFILE_ARGUMENT, KS_WINDOW_ARGUMENTS, KS_WARMUP_ARGUMENT,
    KS_PLACE_ARGUMENTS,  KS_RANGE_ARGUMENTS,  KS_GRAPHS_ARGUMENT,
    KS_STEP_ARGUMENTS,   KS_SPLIT_BY_STEP,    {0}};

const ks_table ks_nvtx_ranges_table = {
    .name = "nvtx_ranges",
    .help = "Every range in time order, with the GPU work launched inside it.",
    .columns = columns,
    .arguments = arguments,
    .positional = 1,
    .times = "start_ns, end_ns",
    .run = run,
};
