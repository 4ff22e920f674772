// ncu_kernels: what limits each launch that Nsight Compute measured.
#include <math.h>

#include "analysis/ncu/changes.h"
#include "analysis/ncu/verdict.h"
#include "reports/profilers/path_argument.h"

typedef struct {
  const ks_ncu *ncu, *baseline;
  ks_ncu_pair pair;  // with a baseline
  ks_job row;        // holds the text of the current one
  bool wants_advice, wants_findings, wants_moves;
} state;

// A summary's means are not whole.
static void add_count(ks_query *query, double value) {
  if (value == floor(value) && fabs(value) < 0x1p63) {
    ks_row_integer(query, (int64_t)value);
  } else {
    ks_row_real(query, value);
  }
}

static const char *list_findings(ks_job *job, const ks_ncu_figures *figures) {
  ks_text list = {.job = job};
  for (size_t i = 0; i < figures->finding_count; i++) {
    const char *finding = ks_ncu_say_finding(job, &figures->findings[i]);
    if (finding) ks_text_printf(&list, "%s%s", i ? "\n" : "", finding);
  }
  return list.size ? ks_text_finish(&list) : NULL;
}

static const char *list_moves(ks_job *job, const ks_ncu_pair *pair, size_t launch) {
  ks_ncu_move moves[KS_MOST_MOVES];
  ks_text list = {.job = job};
  for (size_t i = 0, count = ks_ncu_moves(pair, launch, moves); i < count; i++) {
    const char *before = ks_ncu_say_value(job, moves[i].metric, moves[i].before),
               *after = ks_ncu_say_value(job, moves[i].metric, moves[i].after);
    if (before && after)
      ks_text_printf(&list, "%s%s: %s to %s", i ? "; " : "", moves[i].metric->name, before, after);
  }
  return list.size ? ks_text_finish(&list) : NULL;
}

static void add_change(ks_query *query, state *kernels, size_t row) {
  const ks_ncu *baseline = kernels->baseline;
  size_t other = baseline ? kernels->pair.launch_before[row] : KS_NO_LAUNCH;
  const ks_ncu_figures *before = other == KS_NO_LAUNCH ? NULL : &baseline->figures[other];
  double time = before ? before->of[KS_NCU_DURATION] : NAN;
  ks_row_text(query,
              before ? baseline->labels[baseline->report.launches.items[other].kernel] : NULL);
  add_count(query, time);
  ks_row_real(query, ks_ncu_change_pct(time, kernels->ncu->figures[row].of[KS_NCU_DURATION]));
  ks_row_text(query, before ? ks_ncu_bound(before) : NULL);
  ks_row_text(query, before && kernels->wants_moves ? list_moves(&kernels->row, &kernels->pair, row)
                                                    : NULL);
}

static void release(void *job) {
  ks_job_release(job);
}

static bool make_row(ks_query *query, void *pointer, size_t row) {
  state *kernels = pointer;
  const ks_ncu_launch *launch = &kernels->ncu->report.launches.items[row];
  const ks_ncu_figures *figures = &kernels->ncu->figures[row];
  const double *of = figures->of, duration = of[KS_NCU_DURATION];
  ks_job_release(&kernels->row);
  ks_job_init_child(&kernels->row, query->job);
  ks_text advice = {.job = &kernels->row};
  if (kernels->wants_advice) ks_ncu_advise(figures, kernels->ncu->report.error, &advice);

  ks_row_text(query, kernels->ncu->labels[launch->kernel]);
  ks_row_integer(query, launch->number);
  add_count(query, duration);
  for (int figure = KS_NCU_COMPUTE; figure <= KS_NCU_OCCUPANCY; figure++)
    ks_row_real(query, of[figure]);
  add_count(query, of[KS_NCU_REGISTERS]);
  add_count(query, of[KS_NCU_INSTRUCTIONS]);
  ks_row_real(query, duration > 0 ? of[KS_NCU_INSTRUCTIONS] * 1e9 / duration : NAN);
  ks_row_real(query, of[KS_NCU_DRAM_RATE] / 1e9);
  ks_row_text(query, ks_ncu_bound(figures));
  ks_row_text(query, ks_text_finish(&advice));
  ks_row_text(query, ks_strings_at(&kernels->ncu->report.kernels, launch->kernel));

  ks_row_text(query, ks_ncu_memory_unit(figures));
  ks_row_real(query, of[KS_NCU_THEORETICAL_OCCUPANCY]);
  for (int figure = KS_NCU_IPC; figure <= KS_NCU_L2_HITS; figure++) ks_row_real(query, of[figure]);
  ks_row_integer(query, launch->invocations);
  ks_row_integer(query, launch->pid);
  ks_row_integer(query, launch->device);
  ks_row_integer(query, launch->stream);
  ks_row_text(query, launch->grid);
  ks_row_text(query, launch->block);
  ks_row_text(query, kernels->wants_findings ? list_findings(&kernels->row, figures) : NULL);
  add_change(query, kernels, row);
  return ks_row_end(query);
}

static bool run(ks_query *query) {
  ks_job *job = query->job;
  state *kernels = ks_alloc(job, 1, sizeof *kernels);
  KS_TRY(kernels);
  ks_job_init_child(&kernels->row, job);
  kernels->wants_advice = ks_column_wanted(query, "advice");
  kernels->wants_findings = ks_column_wanted(query, "findings");
  kernels->wants_moves = ks_column_wanted(query, "moved") && ks_argument_given(query, "baseline");
  return ks_defer(job, release, &kernels->row) &&
         ks_read_ncu(query, "path", kernels->wants_moves, &kernels->ncu) &&
         ks_read_ncu(query, "baseline", kernels->wants_moves, &kernels->baseline) &&
         (!kernels->baseline ||
          ks_ncu_pair_make(&kernels->pair, job, kernels->baseline, kernels->ncu)) &&
         ks_rows_on_demand(query, kernels->ncu->report.launches.count, make_row, kernels);
}

static const ks_column columns[] = {
    KS_COLUMN("label", TEXT, "A short name, unique in the file."),
    KS_COLUMN("launch", INTEGER, "ncu's ID of the launch, or else its position from 0."),
    KS_COLUMN("duration_ns", INTEGER,
              "The duration under ncu, which by default lowers the clocks."),
    KS_COLUMN("compute_pct", REAL, "The throughput of the SMs, as a percentage of their peak."),
    KS_COLUMN("memory_pct", REAL, "That of memory; if absent, the largest of the next three."),
    KS_COLUMN("dram_pct", REAL, "That of DRAM."),
    KS_COLUMN("l1_pct", REAL, "That of the L1 cache and shared memory."),
    KS_COLUMN("l2_pct", REAL, "That of the L2 cache."),
    KS_COLUMN("occupancy_pct", REAL, "Achieved occupancy: active warps against the most possible."),
    KS_COLUMN("registers", INTEGER, "Registers for each thread."),
    KS_COLUMN("instructions", INTEGER, "Instructions executed, counted once a warp."),
    KS_COLUMN("instructions_per_s", REAL, "Those instructions over the duration."),
    KS_COLUMN("dram_gb_per_s", REAL, "DRAM reads and writes, in 10^9 bytes a second."),
    KS_ONE_OF("bound", "compute, memory, latency, small_grid, balanced",
              "compute, memory, latency, small_grid (grid in speed_of_light) or balanced; NULL if "
              "unknown."),
    KS_COLUMN("advice", TEXT, "What to try, and the ncu options that record what to read next."),
    KS_COLUMN("name", TEXT, "The kernel's name as ncu printed it."),
    KS_COLUMN("memory_unit", TEXT, "DRAM, L2 or L1: the one that sets memory_pct."),
    KS_COLUMN("theoretical_occupancy_pct", REAL,
              "The occupancy that the kernel's resources allow."),
    KS_HIDDEN("ipc", REAL, "Instructions for each active cycle of an SM."),
    KS_COLUMN("waves", REAL, "The grid's blocks over those that the GPU holds at once."),
    KS_HIDDEN("threads_per_warp", REAL, "Active threads for each instruction; 32 at best."),
    KS_HIDDEN("l1_hit_pct", REAL, "The L1 cache's hit rate."),
    KS_HIDDEN("l2_hit_pct", REAL, "The L2 cache's hit rate."),
    KS_HIDDEN("invocations", INTEGER, "How many launches a summary's row averages; otherwise 1."),
    KS_HIDDEN("pid", INTEGER, "The process."),
    KS_HIDDEN("device", INTEGER, "The GPU."),
    KS_HIDDEN("stream", INTEGER, "The CUDA stream."),
    KS_HIDDEN("grid", TEXT, "The grid, such as 4096x1x1."),
    KS_HIDDEN("block", TEXT, "The block, such as 256x1x1."),
    KS_COLUMN("findings", TEXT,
              "What ncu's own rules found, a line each, the most promising first."),
    KS_COLUMN("before_label", TEXT, "With a baseline: its kernel that pairs with this one."),
    KS_COLUMN("before_ns", INTEGER, "That one's duration."),
    KS_COLUMN("change_pct", REAL, "From that duration to this; below 0 is faster."),
    KS_COLUMN("before_bound", TEXT, "That one's bound."),
    KS_COLUMN("moved", TEXT, "The metrics that moved most, with both values."),
    {0},
};

static const ks_argument arguments[] = {
    KS_NCU_PATH_ARGUMENT, KS_BASELINE_ARGUMENT, KS_DECIMAL_MARK_ARGUMENT, {0}};

const ks_table ks_ncu_kernels_table = {
    .name = "ncu_kernels",
    .help = "Whether each launch that Nsight Compute measured is bound by compute or by memory, "
            "and what changed since a baseline.",
    .columns = columns,
    .arguments = arguments,
    .positional = 2,
    .reach = KS_READS_FILES,
    .run = run,
};
