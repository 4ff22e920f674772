#include "analysis/operators/memory.h"
#include "reports/timeline/shared.h"

typedef struct {
  ks_memory_uses *uses;
  ks_seen *seen;
} by_file;

static bool measure_file(void *context, size_t file, ks_trace *trace, const ks_view *view) {
  const by_file *files = context;
  files->seen[file] = ks_seen_make(trace->keep);
  return ks_memory_measure(&files->uses[file], &files->seen[file], trace, view,
                           view->selection->parts & KS_STEP ? KS_USE_BY_STEP : KS_WHOLE_USE);
}

static bool add_row(ks_query *query, const ks_views *all, const ks_memory_use *use) {
  ks_row_integer(query, use->peak);
  ks_row_integer(query, use->peak_at);
  ks_row_text(query, use->peak_range);
  ks_row_integer(query, use->end);
  ks_row_real(query, use->growth);
  ks_row_integer(query, use->allocations);
  ks_row_text(query, all->profiles.files.items[use->file]);
  ks_row_integer(query, use->pid);
  ks_row_integer(query, use->device);
  ks_row_text(query, use->peak_op);
  ks_row_integer(query, use->most_reserved);
  ks_row_split_step(query, all->selection.parts, use->step);
  return ks_row_end(query);
}

static bool run(ks_query *query) {
  unsigned needs = KS_ALLOCATIONS |
                   (ks_column_wanted(query, "peak_op") ? KS_ALLOCATION_OPERATORS : 0) |
                   (ks_column_wanted(query, "growth_per_step_bytes") ? KS_STEPS : 0);
  ks_views *all = ks_read_views(query, "step", needs);
  KS_TRY(all);
  size_t count = all->profiles.files.count;
  by_file files = {ks_alloc(query->job, count, sizeof *files.uses),
                   ks_alloc(query->job, count, sizeof *files.seen)};
  KS_TRY(files.uses && files.seen && ks_views_visit(all, measure_file, &files));
  for (size_t i = 1; i < count; i++) KS_TRY(ks_seen_merge(&files.seen[0], &files.seen[i]));
  ks_memory_uses uses;
  KS_TRY(ks_check_summary(all, &files.seen[0], "allocation", KS_ALLOCATION_RECORDS) &&
         ks_memory_pool_files(&uses, query->job, files.uses, count));
  for (size_t i = 0; i < uses.count; i++) KS_TRY(add_row(query, all, &uses.items[i]));
  return true;
}

static const ks_column columns[] = {
    KS_COLUMN("peak_bytes", INTEGER, "The most that was in use."),
    KS_COLUMN("peak_at_ns", INTEGER, "When that was first seen."),
    KS_COLUMN("peak_nvtx", TEXT, "The innermost range then."),
    KS_COLUMN("end_bytes", INTEGER, "What was in use after the last allocation or release."),
    KS_COLUMN("growth_per_step_bytes", REAL,
              "The mean rise from the start of one steady step to the next; NULL without steps."),
    KS_COLUMN("allocations", INTEGER, "How many were made."),
    KS_FILE_COLUMN,
    KS_COLUMN("pid", INTEGER, "The process."),
    KS_DEVICE_COLUMN,
    KS_HIDDEN("peak_op", TEXT, "The operator at the peak."),
    KS_COLUMN("reserved_bytes", INTEGER,
              "The most that PyTorch's allocator held in the whole file, its cache included."),
    KS_STEP_COLUMN,
    {0},
};

static const ks_argument arguments[] = {KS_PROFILE_ARGUMENT, KS_WINDOW_ARGUMENTS,
                                        KS_RANGE_ARGUMENTS,  KS_STEP_ARGUMENTS,
                                        KS_SPLIT_BY_STEP,    {0}};

const ks_table ks_gpu_memory_table = {
    .name = "gpu_memory",
    .help = "Each process's memory on each GPU: the peak, where it falls, and growth by step.",
    .columns = columns,
    .arguments = arguments,
    .positional = 1,
    .run = run,
};
