#include "analysis/ranks.h"
#include "reports/timeline/shared.h"

static bool measure_file(void *by_file, size_t file, ks_trace *trace, const ks_view *view) {
  return ks_ranks_measure((ks_rank_list *)by_file + file, trace->keep, view);
}

static bool add_rows(ks_query *query, const ks_views *all, const ks_rank_list *by_file) {
  ks_ranks ranks;
  KS_TRY(ks_ranks_compare(&ranks, query->job, by_file, all->profiles.files.count));
  for (size_t i = 0; i < ranks.all.count; i++) {
    const ks_rank_record *rank = &ranks.all.items[i];
    ks_row_text(query, all->profiles.files.items[rank->file]);
    ks_row_integer(query, rank->usage.lane.pid);
    ks_row_integer(query, rank->usage.lane.device);
    ks_row_integer(query, rank->kernel_ns);
    ks_row_integer(query, rank->usage.compute);
    ks_row_integer(query, rank->usage.communication);
    ks_row_real(query, ks_percent(rank->usage.busy, rank->usage.span));
    ks_row_real(query, rank->vs_median_pct);
    ks_row_integer(query, rank->waited_ns);
    ks_row_integer(query, rank->late_count);
    ks_row_text(query, rank->straggler);
    ks_row_integer(query, rank->caused_ns);
    ks_row_split_step(query, all->selection.parts, rank->usage.step);
    KS_TRY(ks_row_end(query));
  }
  return true;
}

// Moves each file's list on to its ranks of the next step. Returns how many there are in all.
static size_t take_step(ks_rank_list *step, const ks_rank_list *by_file, size_t files) {
  size_t next = SIZE_MAX, count = 0;
  for (size_t i = 0; i < files; i++) {
    step[i] = (ks_rank_list){.capacity = step[i].capacity + step[i].count};  // the position
    if (step[i].capacity < by_file[i].count)
      next = KS_MIN(next, by_file[i].items[step[i].capacity].usage.step);
  }
  for (size_t i = 0; i < files; i++) {
    for (size_t at = step[i].capacity;
         at < by_file[i].count && by_file[i].items[at].usage.step == next; at++, count++) {
      if (!step[i].count++) step[i].items = &by_file[i].items[at];
    }
  }
  return count;
}

static ks_views *measure(ks_query *query, bool checked, ks_rank_list **by_file) {
  ks_views *all = ks_read_views(query, "step", KS_GPUS);
  if (!all) return NULL;
  if (checked || all->selection.parts & KS_STEP) all->needs |= KS_CALL_CHECKS;
  *by_file = ks_alloc(query->job, all->profiles.files.count, sizeof **by_file);
  bool measured = *by_file && ks_views_visit(all, measure_file, *by_file) &&
                  ks_kernels_check(&all->kernels, &all->selection);
  return measured ? all : NULL;
}

// Reading the calls is slow, and matters only to a verdict that rests on the sums of compute time.
static bool needs_checks(ks_job *job, const ks_views *all, const ks_rank_list *by_file) {
  ks_ranks ranks;
  return !(all->needs & KS_CALL_CHECKS) &&
         ks_ranks_compare(&ranks, job, by_file, all->profiles.files.count) && ranks.all.count &&
         ranks.all.items[0].straggler && ranks.all.items[0].waited_ns == KS_NULL;
}

static bool run(ks_query *query) {
  ks_rank_list *by_file;
  ks_views *all = measure(query, false, &by_file);
  if (all && needs_checks(query->job, all, by_file)) all = measure(query, true, &by_file);
  KS_TRY(all && ks_job_ok(query->job));
  size_t files = all->profiles.files.count, steps = 0;
  ks_rank_list *step = ks_alloc(query->job, files, sizeof *step);
  KS_TRY(step);
  for (; take_step(step, by_file, files); steps++)
    KS_TRY(add_rows(query, all, step) && ks_poll(query->job));
  return steps ||
         ks_fail(query->job,
                 "the selected launches took no time at all, so there is nothing to compare");
}

static const ks_column columns[] = {
    KS_FILE_COLUMN,
    KS_COLUMN("pid", INTEGER, "The process."),
    KS_COLUMN("device", INTEGER, "Its GPU, numbered within the file."),
    KS_COLUMN("kernel_ns", INTEGER, "The sum of its kernels' durations."),
    KS_COLUMN("compute_ns", INTEGER, "The time in which a compute kernel ran."),
    KS_COLUMN("comm_ns", INTEGER,
              "The time in which a communication kernel ran, waiting included."),
    KS_COLUMN("busy_pct", REAL, "How much of its span the GPU worked for this process."),
    KS_COLUMN("vs_median_pct", REAL, "How far its compute_ns is above the median rank's."),
    KS_COLUMN("waited_ns", INTEGER,
              "How much longer its collectives took than the last rank's to arrive; NULL where "
              "they do not pair."),
    KS_COLUMN("late_count", INTEGER, "The collectives at which it arrived last."),
    KS_COLUMN("straggler", TEXT,
              "'waits least' or 'computes longest' for a rank that holds the others up."),
    KS_COLUMN("caused_wait_ns", INTEGER,
              "How long the others waited, in all, where it arrived last."),
    KS_STEP_COLUMN,
    {0},
};

static const ks_argument arguments[] = {
    KS_PROFILE_ARGUMENT, KS_WINDOW_ARGUMENTS, KS_WARMUP_ARGUMENT, KS_RANGE_ARGUMENTS,
    KS_GRAPHS_ARGUMENT,  KS_STEP_ARGUMENTS,   KS_SPLIT_BY_STEP,   {0}};

const ks_table ks_rank_stats_table = {
    .name = "rank_stats",
    .help = "Each process's GPU in each file, the likeliest straggler first.",
    .columns = columns,
    .arguments = arguments,
    .positional = 1,
    .run = run,
};
