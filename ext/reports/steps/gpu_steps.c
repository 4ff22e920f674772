#include <math.h>

#include "reports/timeline/shared.h"

typedef struct {
  const char *file;
  const ks_lane_steps *lane;
  KS_VECTOR(uint32_t) numbers;  // of its selected steps
} lane_rows;

typedef struct {
  KS_VECTOR(lane_rows) lanes;
  KS_VECTOR(size_t) counts;
  ks_file_cursor place;  // among the lanes
} step_rows;

static bool make_row(ks_query *query, void *state, size_t row) {
  step_rows *rows = state;
  size_t number = ks_file_cursor_seek(&rows->place, row);
  const lane_rows *own = &rows->lanes.items[rows->place.file];
  const ks_lane_steps *lane = own->lane;
  number = own->numbers.items[number];
  int64_t duration = ks_step_duration(lane, number);
  const ks_turn *turn = &lane->process->turns[number - 1];
  double median = lane->steps[number - 1].state == KS_EMPTY ? 0 : ks_step_median(lane, number);
  ks_row_integer(query, (int64_t)number);
  ks_row_text(query, ks_shown_state(lane, number));
  ks_row_integer(query, lane->times[number - 1]);
  ks_row_integer(query, lane->times[number]);
  ks_row_integer(query, duration);
  ks_row_real(query, median > 0 ? 100 * ((double)duration - median) / median : NAN);
  ks_row_real(query, ks_percent(duration - ks_step_time(lane, number, KS_STEP_IDLE), duration));
  for (ks_step_part part = 0; part < KS_STEP_PART_COUNT; part++)
    ks_row_integer(query, ks_step_time(lane, number, part));
  ks_row_integer(query, lane->steps[number - 1].launches);
  ks_row_text(query, lane->reasons ? lane->reasons[number - 1].text : NULL);
  ks_row_text(query, lane->process->ranges ? lane->process->ranges[number - 1] : NULL);
  ks_row_text(query, own->file);
  ks_row_integer(query, lane->lane.pid);
  ks_row_integer(query, lane->lane.device);
  ks_row_text(query, ks_step_kind(lane->process, number));
  ks_row_integer(query, turn->batch < 0 ? KS_NULL : turn->batch);
  ks_row_integer(query, turn->tokens < 0 ? KS_NULL : turn->tokens);
  return ks_row_end(query);
}

static bool add_lane(ks_job *job, step_rows *rows, const ks_selection *selection, lane_rows own) {
  for (uint32_t n = 1; n <= own.lane->process->count; n++) {
    if (ks_step_is_selected(own.lane->process, n) &&
        ks_in_window(selection, own.lane->times[n - 1]))
      KS_TRY(KS_PUSH(job, &own.numbers, n));
  }
  return !own.numbers.count ||
         (KS_PUSH(job, &rows->lanes, own) && KS_PUSH(job, &rows->counts, own.numbers.count));
}

static bool run(ks_query *query) {
  bool reasons = ks_column_wanted(query, "why");
  ks_views *all = ks_read_views(query, "", reasons ? KS_STEP_REASONS : KS_STEPS);
  step_rows *rows = ks_alloc(query->job, 1, sizeof *rows);
  KS_TRY(all && rows);
  // The window chooses steps, and leaves each whole.
  ks_selection window = all->selection;
  all->selection.from = INT64_MIN, all->selection.to = INT64_MAX;
  KS_TRY(ks_views_visit(all, NULL, NULL));
  if (!all->kernels.seen.possible) return ks_kernels_check(&all->kernels, &all->selection);
  KS_TRY(ks_seen_check_steps(&all->kernels.seen, &all->selection));
  size_t count = 0;
  for (size_t file = 0; file < all->profiles.files.count; file++) {
    const ks_steps *steps = all->files[file].steps;
    for (size_t i = 0; i < steps->lanes.count; i++)
      KS_TRY(add_lane(query->job, rows, &window,
                      (lane_rows){all->profiles.files.items[file], &steps->lanes.items[i], {0}}));
  }
  for (size_t i = 0; i < rows->counts.count; i++) count += rows->counts.items[i];
  rows->place.counts = rows->counts.items;
  if (!count)
    return ks_fail(query->job,
                   KS_NO_ROWS "no selected step starts between from_time and to_time; widen them");
  return ks_rows_on_demand(query, count, make_row, rows);
}

static const ks_column columns[] = {
    KS_COLUMN("step", INTEGER,
              "The step's number, from 1. A step is one iteration of the main loop."),
    KS_ONE_OF("state", "steady, slow, eval, warmup, partial, empty",
              "steady, slow, eval (an evaluation among training steps), warmup (a leading step "
              "unlike the rest), partial (cut by the "
              "recording) or empty (it launches no kernel)."),
    KS_COLUMN("start_ns", INTEGER, "When the step before it ended."),
    KS_COLUMN("end_ns", INTEGER, "When its last operation ended."),
    KS_COLUMN("duration_ns", INTEGER, "The sum of compute_ns, both exposed times and idle_ns."),
    KS_COLUMN("vs_median_pct", REAL,
              "How much longer it is than the median of the steady and slow steps of its kind."),
    KS_COLUMN("busy_pct", REAL, "How much of it the GPU worked for this process."),
    KS_COLUMN("compute_ns", INTEGER, "The time in which a compute kernel ran."),
    KS_COLUMN("exposed_comm_ns", INTEGER, "The time of communication with no compute."),
    KS_COLUMN("exposed_copy_ns", INTEGER, "The time of copies with no kernel at all."),
    KS_COLUMN("idle_ns", INTEGER, "The rest."),
    KS_COLUMN("launches", INTEGER, "Its kernels."),
    KS_COLUMN("why", TEXT, "What differs most from the median step; NULL for a steady one."),
    KS_COLUMN("range", TEXT, "The name of the range that marks it, if one does."),
    KS_FILE_COLUMN,
    KS_COLUMN("pid", INTEGER, "The process."),
    KS_DEVICE_COLUMN,
    KS_COLUMN("kind", TEXT,
              "What it does: prefill, decode, train, eval, a marker's own word, or a letter; NULL "
              "where all are alike and nothing names them. Whether it is slow is in state."),
    KS_COLUMN("batch", INTEGER, "The requests that it serves, where its marker says."),
    KS_COLUMN("tokens", INTEGER, "The tokens that it reads or generates, where its marker says."),
    {0},
};

static const ks_argument arguments[] = {
    KS_PROFILE_ARGUMENT, KS_WINDOW_ARGUMENTS, KS_STEP_ARGUMENTS, {0}};

const ks_table ks_gpu_steps_table = {
    .name = "gpu_steps",
    .help = "Each step of each GPU: how long it took, where its time went, and why if it was slow.",
    .columns = columns,
    .arguments = arguments,
    .positional = 1,
    .run = run,
};
