// ncu_kernels: what limits each launch that Nsight Compute measured.
#include <math.h>

#include "names/label.h"
#include "reports/profilers/ncu_verdict.h"
#include "reports/profilers/path_argument.h"

typedef struct {
  ks_ncu_report report;
  ks_ncu_figures *figures;  // of each launch
  const char **labels;      // of each kernel
  ks_text advice;           // of the current row
  bool wants_advice;
} state;

// A summary's means are not whole.
static void add_count(ks_query *query, double value) {
  if (value == floor(value) && fabs(value) < 0x1p63) {
    ks_row_integer(query, (int64_t)value);
  } else {
    ks_row_real(query, value);
  }
}

static bool make_row(ks_query *query, void *pointer, size_t row) {
  state *kernels = pointer;
  const ks_ncu_launch *launch = &kernels->report.launches.items[row];
  const ks_ncu_figures *figures = &kernels->figures[row];
  const double *of = figures->of, duration = of[KS_NCU_DURATION];
  kernels->advice.size = 0;
  if (kernels->wants_advice) ks_ncu_advise(figures, kernels->report.error, &kernels->advice);

  ks_row_text(query, kernels->labels[launch->kernel]);
  ks_row_integer(query, launch->number);
  add_count(query, duration);
  for (int figure = KS_NCU_COMPUTE; figure <= KS_NCU_OCCUPANCY; figure++)
    ks_row_real(query, of[figure]);
  add_count(query, of[KS_NCU_REGISTERS]);
  add_count(query, of[KS_NCU_INSTRUCTIONS]);
  ks_row_real(query, duration > 0 ? of[KS_NCU_INSTRUCTIONS] * 1e9 / duration : NAN);
  ks_row_real(query, of[KS_NCU_DRAM_RATE] / 1e9);
  ks_row_text(query, ks_ncu_bound(figures));
  ks_row_text(query, ks_text_finish(&kernels->advice));
  ks_row_text(query, ks_strings_at(&kernels->report.kernels, launch->kernel));

  ks_row_text(query, ks_ncu_memory_unit(figures));
  ks_row_real(query, of[KS_NCU_THEORETICAL_OCCUPANCY]);
  for (int figure = KS_NCU_IPC; figure <= KS_NCU_L2_HITS; figure++) ks_row_real(query, of[figure]);
  ks_row_integer(query, launch->invocations);
  ks_row_integer(query, launch->pid);
  ks_row_integer(query, launch->device);
  ks_row_integer(query, launch->stream);
  ks_row_text(query, launch->grid);
  ks_row_text(query, launch->block);
  return ks_row_end(query);
}

static bool run(ks_query *query) {
  ks_job *job = query->job;
  ks_input input;
  state *kernels = ks_alloc(job, 1, sizeof *kernels);
  KS_TRY(kernels && ks_path_argument_open(query, &input));
  KS_TRY(ks_ncu_read_figures(job, &input, &kernels->report, &kernels->figures));
  kernels->advice.job = job;
  kernels->wants_advice = ks_column_wanted(query, "advice");

  size_t count = kernels->report.kernels.all.count;
  const char **names = ks_alloc(job, count, sizeof *names);
  KS_TRY(names && (kernels->labels = ks_alloc(job, count, sizeof *names)));
  for (size_t i = 0; i < count; i++) names[i] = ks_strings_at(&kernels->report.kernels, i);
  if (ks_column_wanted(query, "label")) KS_TRY(ks_labels_make(job, names, count, kernels->labels));
  return ks_rows_on_demand(query, kernels->report.launches.count, make_row, kernels);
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
    KS_COLUMN("bound", TEXT, "compute, memory, latency, small_grid or balanced; NULL if unknown."),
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
    {0},
};

static const ks_argument arguments[] = {KS_NCU_PATH_ARGUMENT, KS_DECIMAL_MARK_ARGUMENT, {0}};

const ks_table ks_ncu_kernels_table = {
    .name = "ncu_kernels",
    .help = "Whether each launch that Nsight Compute measured is bound by compute or by memory.",
    .columns = columns,
    .arguments = arguments,
    .positional = 1,
    .reach = KS_READS_FILES,
    .run = run,
};
