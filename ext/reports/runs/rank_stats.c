#include <math.h>

#include "analysis/ranks/ranks.h"
#include "reports/timeline/shared.h"

static bool measure_file(void *files, size_t file, ks_trace *trace, const ks_view *view) {
  ks_file_ranks *own = (ks_file_ranks *)files + file;
  return ks_members_list(own, trace->keep, view, view->selection->parts) &&
         ks_members_measure(own, trace->keep, view, view->selection->parts);
}

static bool add_row(ks_query *query, const ks_views *all, const ks_rank_row *rank) {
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
  ks_row_integer(query, rank->number);
  ks_row_integer(query, rank->steps ? rank->steps : KS_NULL);
  ks_row_real(query, rank->steps ? (double)rank->step_compute / (double)rank->steps : NAN);
  ks_row_text(query, rank->host);
  ks_row_integer(query, (int64_t)rank->place_count);
  ks_row_integer(query, rank->usage.exposed_communication);
  ks_row_split_step(query, all->selection.parts, rank->usage.step);
  return ks_row_end(query);
}

static bool run(ks_query *query) {
  ks_views *all = ks_read_views(query, "step", KS_MEMBER_NEEDS | KS_CALL_CHECKS | KS_STEPS);
  KS_TRY(all);
  ks_file_ranks *files = ks_alloc(query->job, all->profiles.files.count, sizeof *files);
  ks_ranks ranks;
  KS_TRY(files && ks_views_visit(all, measure_file, files) &&
         ks_kernels_check(&all->kernels, &all->selection) &&
         ks_ranks_compare(&ranks, query->job, files, all->profiles.files.count));
  for (size_t i = 0; i < ranks.all.count; i++) KS_TRY(add_row(query, all, &ranks.all.items[i]));
  return ranks.all.count || ks_fail(query->job, KS_NO_ROWS
                                    "no rank has a selected launch in a step; leave out split_by");
}

static const ks_column columns[] = {
    KS_COLUMN("file", TEXT, "The rank's file; the first, where it has several."),
    KS_COLUMN("pid", INTEGER, "The process."),
    KS_COLUMN("device", INTEGER, "Its GPU, numbered within the file."),
    KS_COLUMN("kernel_ns", INTEGER, "The sum of its kernels' durations."),
    KS_COLUMN("compute_ns", INTEGER, "The time in which a compute kernel ran."),
    KS_COLUMN("comm_ns", INTEGER,
              "The time in which a communication kernel ran, waiting included."),
    KS_COLUMN("busy_pct", REAL, "How much of its span the GPU worked for this process."),
    KS_COLUMN("vs_median_pct", REAL,
              "How far its compute time is above the median rank's: that of a step, where steps "
              "are marked or differ in number."),
    KS_COLUMN("waited_ns", INTEGER,
              "How much longer its collectives took than the last rank's to arrive; NULL where "
              "none of them pairs."),
    KS_COLUMN("late_count", INTEGER, "The collectives at which it arrived last."),
    KS_COLUMN("straggler", TEXT,
              "'waits least' or 'computes longest' for a rank that holds the others up."),
    KS_COLUMN("caused_wait_ns", INTEGER,
              "How long the others waited, in all, where it arrived last."),
    KS_COLUMN("rank", INTEGER, "Its number in the job, where the file records that."),
    KS_COLUMN("step_count", INTEGER,
              "Its selected steps, or by default those that are steady or slow."),
    KS_COLUMN("compute_per_step_ns", REAL, "The mean compute time of those."),
    KS_HIDDEN("hostname", TEXT, "Its machine, where the file records that."),
    KS_HIDDEN("files", INTEGER, "How many files it has, as from a profiler's cycles."),
    KS_HIDDEN("exposed_comm_ns", INTEGER, "Communication time that no compute overlaps."),
    KS_STEP_COLUMN,
    {0},
};

static const ks_argument arguments[] = {
    KS_PROFILE_ARGUMENT, KS_WINDOW_ARGUMENTS, KS_WARMUP_ARGUMENT, KS_RANGE_ARGUMENTS,
    KS_GRAPHS_ARGUMENT,  KS_STEP_ARGUMENTS,   KS_SPLIT_BY_STEP,   {0}};

const ks_table ks_rank_stats_table = {
    .name = "rank_stats",
    .help = "Each rank of a job, the likeliest straggler first.",
    .columns = columns,
    .arguments = arguments,
    .positional = 1,
    .run = run,
};
