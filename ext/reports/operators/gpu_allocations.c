#include "analysis/operators/memory.h"
#include "model/steps/steps.h"
#include "reports/timeline/shared.h"

typedef struct {
  KS_VECTOR(uint32_t) selected;  // empty where all are
  ks_seen seen;
  ks_allocation_reader reader;
} file_allocations;

typedef struct {
  ks_views *all;
  file_allocations *files;
  ks_file_cursor place;
  bool ranges, operators;  // whether their columns are read
} allocation_rows;

static bool list_allocations(void *context, size_t file, ks_trace *trace, const ks_view *view) {
  const allocation_rows *rows = context;
  const ks_allocations *allocations = &view->model->host.allocations;
  file_allocations *own = &rows->files[file];
  own->reader = (ks_allocation_reader){.view = view, .seen = &own->seen};
  own->seen = ks_seen_make(trace->keep);
  own->seen.possible = allocations->all.count;
  own->seen.impossible = allocations->impossible;
  bool filters = ks_selects_allocations(view);
  for (uint32_t i = 0; filters && i < allocations->all.count; i++) {
    if (ks_allocation_is_selected(&own->reader, &allocations->all.items[i]))
      KS_TRY(KS_PUSH(trace->keep, &own->selected, i));
    KS_TRY(ks_poll_step(trace->job, i));
  }
  rows->place.counts[file] = own->seen.selected =
      filters ? own->selected.count : allocations->all.count;
  return ks_job_ok(trace->job);
}

static bool make_row(ks_query *query, void *state, size_t row) {
  allocation_rows *rows = state;
  size_t at = ks_file_cursor_seek(&rows->place, row), file = rows->place.file;
  file_allocations *own = &rows->files[file];
  const ks_view *view = own->reader.view;
  const ks_allocations *allocations = &view->model->host.allocations;
  const ks_allocation *allocation =
      &allocations->all.items[own->selected.count ? own->selected.items[at] : at];
  const ks_memory_pool *pool = &allocations->pools.items[allocation->pool];
  if (view->steps) (void)ks_steps_keep(view, pool->pid, allocation->time, &own->reader.step);
  ks_row_integer(query, allocation->time);
  ks_row_integer(query, allocation->change);
  ks_row_integer(query, allocation->in_use);
  ks_row_text(query, rows->ranges ? ks_allocation_range(&own->reader, allocation) : NULL);
  ks_row_text(query, rows->operators ? ks_allocation_operator(&own->reader, allocation) : NULL);
  ks_row_text(query, rows->all->profiles.files.items[file]);
  ks_row_integer(query, pool->pid);
  ks_row_integer(query, pool->device);
  ks_row_integer(query, allocation->address);
  ks_row_step_number(query, own->reader.step);
  return ks_row_end(query);
}

static bool run(ks_query *query) {
  allocation_rows *rows = ks_alloc(query->job, 1, sizeof *rows);
  KS_TRY(rows);
  rows->ranges = ks_column_wanted(query, "nvtx");
  rows->operators = ks_column_wanted(query, "op");
  unsigned needs = KS_ALLOCATIONS | (rows->operators ? KS_ALLOCATION_OPERATORS : 0) |
                   (ks_column_wanted(query, "step_number") ? KS_STEPS : 0);
  ks_views *all = rows->all = ks_read_views(query, "step", needs);
  KS_TRY(all);
  all->kept = true;
  size_t files = all->profiles.files.count;
  rows->files = ks_alloc(query->job, files, sizeof *rows->files);
  rows->place.counts = ks_alloc(query->job, files, sizeof *rows->place.counts);
  KS_TRY(rows->files && rows->place.counts && ks_views_visit(all, list_allocations, rows));
  ks_seen seen = ks_seen_make(query->job);
  for (size_t file = 0; file < files; file++) KS_TRY(ks_seen_merge(&seen, &rows->files[file].seen));
  return ks_check_summary(all, &seen, "allocation", KS_ALLOCATION_RECORDS) &&
         ks_rows_on_demand(query, seen.selected, make_row, rows);
}

static const ks_column columns[] = {
    KS_COLUMN("time_ns", INTEGER, "When it was made."),
    KS_COLUMN("change_bytes", INTEGER, "Its size; negative for a release."),
    KS_COLUMN("in_use_bytes", INTEGER, "What the process had in use on that GPU afterwards."),
    KS_COLUMN("nvtx", TEXT, "Its innermost range."),
    KS_COLUMN("op", TEXT, "Its innermost operator, or the one that called aten::empty."),
    KS_FILE_COLUMN,
    KS_COLUMN("pid", INTEGER, "The process."),
    KS_DEVICE_COLUMN,
    KS_HIDDEN("address", INTEGER, "Shared by an allocation and its release, and then used again."),
    KS_STEP_COLUMN,
    {0},
};

static const ks_argument arguments[] = {KS_PROFILE_ARGUMENT, KS_WINDOW_ARGUMENTS,
                                        KS_RANGE_ARGUMENTS,  KS_STEP_ARGUMENTS,
                                        KS_SPLIT_BY_STEP,    {0}};

const ks_table ks_gpu_allocations_table = {
    .name = "gpu_allocations",
    .help = "Every allocation and release of GPU memory, in time order within each file.",
    .columns = columns,
    .arguments = arguments,
    .positional = 1,
    .times = "time_ns",
    .run = run,
};
