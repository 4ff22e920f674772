#include "model/steps/steps.h"
#include "query/owned.h"
#include "reports/timeline/shared.h"

typedef struct {
  ks_views *all;
  int64_t shortest;
  ks_ledger *ledgers;         // by file
  bool tells, ranges, steps;  // which columns are read
  unsigned detail;

  KS_VECTOR(struct gpu_gaps {
    size_t file;
    const ks_account *account;
  })
  gpus;
  KS_VECTOR(size_t) counts;
  ks_file_cursor place;  // among the GPUs
  ks_host_cursor cursor;
  ks_gap_splitter splitter;
  size_t step;
} gap_rows;

static bool list_gaps(void *context, size_t file, ks_trace *trace, const ks_view *view) {
  const gap_rows *rows = context;
  return ks_ledger_of(&rows->ledgers[file], trace->keep, view,
                      (ks_ledger_request){KS_GAP_LIST, .shortest_gap = rows->shortest});
}

static ks_interval times_of(void *state, size_t row) {
  gap_rows *rows = state;
  size_t number = ks_file_cursor_seek(&rows->place, row);
  struct gpu_gaps gpu = rows->gpus.items[rows->place.file];
  return ks_listed_gap(rows->all->files[gpu.file].model, gpu.account, number);
}

static bool make_row(ks_query *query, void *state, size_t row) {
  gap_rows *rows = state;
  size_t number = ks_file_cursor_seek(&rows->place, row),
         file = rows->gpus.items[rows->place.file].file;
  const ks_account *account = rows->gpus.items[rows->place.file].account;
  const ks_view *view = &rows->all->files[file];
  const ks_model *model = view->model;
  ks_gap gap = account->gaps.items[number];
  const ks_operation *after = &model->operations.items[gap.after];
  ks_interval within = ks_listed_gap(model, account, number);
  if (rows->splitter.sites.model != model) {
    ks_gap_splitter_init(&rows->splitter, model, rows->detail);
    rows->cursor = (ks_host_cursor){0};
  }
  ks_gap_story story = {.cause = KS_CAUSE_UNKNOWN, .range = KS_NO_INDEX};
  // A window only hides some of a gap, while steps divide it.
  ks_interval told = view->filters_steps ? within : ks_gap_interval(model, gap);
  if (rows->tells) story = ks_gap_tell(&rows->splitter, gap, told, KS_CAUSE_COUNT);
  uint32_t range =
      rows->ranges ? ks_host_innermost(&model->host, &rows->cursor, after->call) : KS_NO_INDEX;
  const ks_lane_steps *steps = rows->steps ? ks_steps_of_lane(view, account->lane, 0) : NULL;
  rows->step =
      steps ? ks_step_at(steps->times, steps->process->count, within.start, rows->step) : 0;
  ks_row_text(query, rows->all->profiles.files.items[file]);
  ks_row_integer(query, account->lane.device);
  ks_row_integer(query, within.start);
  ks_row_integer(query, within.end);
  ks_row_integer(query, ks_length(within));
  ks_row_text(query, ks_cause_name(story.cause));
  ks_row_text(query, story.host_call);
  ks_row_text(query, ks_range_name(view, range));
  ks_row_text(query,
              gap.before == gap.after
                  ? NULL
                  : ks_operation_label(rows->all, file, &model->operations.items[gap.before]));
  ks_row_text(query, ks_operation_label(rows->all, file, after));
  ks_row_text(query, ks_title_text(view, story.range));
  ks_row_text(query, story.code);
  ks_row_text(query, story.module);
  ks_row_text(query, story.host_op);
  ks_row_step_number(query, rows->step);
  return ks_row_end(query);
}

static bool run(ks_query *query) {
  gap_rows *rows = ks_alloc(query->job, 1, sizeof *rows);
  KS_TRY(rows && ks_read_min_gap(query, &rows->shortest));
  rows->tells = ks_any_column_wanted(query, "cause, host_call, host_nvtx, code, module, host_op");
  rows->ranges = ks_column_wanted(query, "nvtx");
  rows->steps = ks_column_wanted(query, "step_number");
  rows->detail = (ks_column_wanted(query, "host_nvtx") ? KS_PHASES : 0) |
                 (ks_column_wanted(query, "code") ? KS_CODE : 0) |
                 (ks_any_column_wanted(query, "module, host_op") ? KS_ORIGINS : 0);
  ks_views *all = rows->all =
      ks_read_views(query, "step",
                    KS_GPUS | rows->detail | (rows->tells ? KS_GAP_CAUSES : 0) |
                        (rows->ranges ? KS_LAUNCH_RANGES : 0) | (rows->steps ? KS_STEPS : 0));
  KS_TRY(all &&
         (rows->ledgers = ks_alloc(query->job, all->profiles.files.count, sizeof *rows->ledgers)));
  all->kept = true;
  KS_TRY(ks_views_visit(all, list_gaps, rows));
  int64_t longest = 0;
  size_t count = 0;
  for (size_t file = 0; file < all->profiles.files.count; file++) {
    const ks_ledger *ledger = &rows->ledgers[file];
    for (const ks_account *own = ledger->accounts.items; own < KS_END(&ledger->accounts); own++) {
      KS_TRY(KS_PUSH(query->job, &rows->gpus, (struct gpu_gaps){file, own}) &&
             KS_PUSH(query->job, &rows->counts, own->gaps.count));
      count += own->gaps.count;
      longest = KS_MAX(longest, own->longest_gap);
    }
  }
  rows->place.counts = rows->counts.items;
  return ks_check_gaps(all, count == 0, rows->shortest, longest) &&
         ks_kernels_label(&all->kernels) && ks_rows_in_time(query, count, make_row, times_of, rows);
}

static const ks_column columns[] = {
    KS_FILE_COLUMN,
    KS_DEVICE_COLUMN,
    KS_COLUMN("start_ns", INTEGER, "When the GPU fell idle."),
    KS_COLUMN("end_ns", INTEGER, "When its next operation started."),
    KS_COLUMN("duration_ns", INTEGER, "The gap's length."),
    KS_ONE_OF("cause", KS_CAUSE_NAMES, "The cause that has most of it, as in gpu_idle."),
    KS_COLUMN("host_call", TEXT,
              "The call of that cause that took the longest stretch of the gap."),
    KS_COLUMN("nvtx", TEXT, "The innermost range of the launch that ends the gap."),
    KS_COLUMN("prev_label", TEXT, "The operation before the gap."),
    KS_COLUMN("next_label", TEXT, "The operation that ends it."),
    KS_COLUMN("host_nvtx", TEXT, "The range that has most of the gap, as in time_by."),
    KS_COLUMN("code", TEXT, "The code that has most of the gap, as in time_by."),
    KS_COLUMN("module", TEXT, "The class of the PyTorch module that has most of its time."),
    KS_COLUMN("host_op", TEXT,
              "The operator that the program called to make host_call, as aten::item."),
    KS_STEP_COLUMN,
    {0},
};

static const ks_argument arguments[] = {
    KS_DEVICE_TIME_ARGUMENTS, KS_MIN_GAP_ARGUMENT, KS_NAME_KIND_ARGUMENT, {0}};

const ks_table ks_gpu_gaps_table = {
    .name = "gpu_gaps",
    .help = "Each stretch in which a GPU was idle, with its cause, in time order.",
    .columns = columns,
    .arguments = arguments,
    .positional = 1,
    .streams = true,
    .times = "start_ns, end_ns",
    .run = run,
};
