#include "analysis/ncu/verdict.h"

#include <math.h>
#include <string.h>

#include "util/units.h"

// ncu's thresholds, in percent of the peak.
enum { HIGH = 80, LOW = 60, APART = 10 };

// Ours, for what is worth a mention.
enum { LOW_OCCUPANCY = 50, MANY_REGISTERS = 64, DIVERGENT_THREADS = 24 };

#define WHOLE(value) ks_format_real(value, 0).text

typedef enum { UNKNOWN, COMPUTE, MEMORY, LATENCY, SMALL_GRID, BALANCED } bound;

static bound bound_of(const double *of) {
  double compute = of[KS_NCU_COMPUTE], memory = of[KS_NCU_MEMORY];
  if (isnan(compute) || isnan(memory)) return UNKNOWN;
  double larger = fmax(compute, memory);
  if (larger < LOW) return of[KS_NCU_WAVES] < 1 ? SMALL_GRID : LATENCY;
  // In binary, 70.1 - 60.1 falls just short of 10.
  if (larger < HIGH && fabs(compute - memory) < APART - 1e-9) return BALANCED;
  return compute >= memory ? COMPUTE : MEMORY;
}

const char *ks_ncu_bound(const ks_ncu_figures *figures) {
  static const char *const names[] = {NULL,      "compute",    "memory",
                                      "latency", "small_grid", "balanced"};
  return names[bound_of(figures->of)];
}

// The memory percentage is the busiest unit's. L1's own counts only its active cycles, so it may
// lie above that even when another unit is busier.
const char *ks_ncu_memory_unit(const ks_ncu_figures *figures) {
  const double *of = figures->of;
  double nearly = of[KS_NCU_MEMORY] - 0.01;
  if (of[KS_NCU_DRAM] >= nearly) return "DRAM";
  if (of[KS_NCU_L2] >= nearly) return "L2";
  return of[KS_NCU_L1] >= nearly ? "L1" : NULL;
}

const char *ks_ncu_say_verdict(ks_job *job, const ks_ncu_figures *figures) {
  const double *of = figures->of;
  const char *unit = ks_ncu_memory_unit(figures);
  ks_short_text compute = ks_format_real(of[KS_NCU_COMPUTE], 0),
                memory = ks_format_real(of[KS_NCU_MEMORY], 0);
  switch (bound_of(of)) {
    case COMPUTE:
      return ks_format(job, "bound by compute, at %s %% of the peak", compute.text);
    case MEMORY:
      return ks_format(job, "bound by memory, at %s %% of %s's peak", memory.text,
                       unit ? unit : "the busiest unit");
    case BALANCED:
      return ks_format(job, "bound by both compute and memory, at %s %% and %s %% of their peaks",
                       compute.text, memory.text);
    case SMALL_GRID:
      return ks_format(
          job, "bound by its small grid of %s waves, with compute at %s %% and memory at %s %%",
          ks_format_real(of[KS_NCU_WAVES], 2).text, compute.text, memory.text);
    default:
      return ks_format(job, "bound by latency, with compute at %s %% and memory at %s %%",
                       compute.text, memory.text);
  }
}

const char *ks_ncu_first_advice(const ks_ncu_figures *figures) {
  static const char *const advice[] = {
      [COMPUTE] = "Try fewer or cheaper instructions in the busiest pipe: lower precision, or "
                  "tensor cores.",
      [MEMORY] = "Check that neighbouring threads touch neighbouring addresses, then try more "
                 "reuse or smaller types.",
      [LATENCY] = "Try higher occupancy, more independent work in each thread, and fewer barriers.",
      [SMALL_GRID] = "Try more blocks, batching this work, or running other kernels beside it.",
      [BALANCED] = "Only less of both will help: try more reuse and fewer instructions."};
  return advice[bound_of(figures->of)];
}

const char *ks_ncu_say_finding(ks_job *job, const ks_ncu_finding *finding) {
  if (isnan(finding->speedup_pct)) return finding->text;
  return ks_format(job, "%s (Est. %sspeedup: %s %%)", finding->text,
                   finding->is_local ? "local " : "", WHOLE(finding->speedup_pct));
}

static void add(ks_text *advice, const char *sentences) {
  ks_text_add(advice, sentences, strlen(sentences));
}

static void note_occupancy_and_divergence(const double *of, ks_text *advice) {
  if (of[KS_NCU_OCCUPANCY] < LOW_OCCUPANCY) {
    ks_text_printf(advice, " Occupancy is only %s%%", WHOLE(of[KS_NCU_OCCUPANCY]));
    if (of[KS_NCU_REGISTERS] > MANY_REGISTERS)
      ks_text_printf(advice, ", with %s registers a thread", WHOLE(of[KS_NCU_REGISTERS]));
    add(advice, ".");
  }
  if (of[KS_NCU_THREADS_PER_WARP] < DIVERGENT_THREADS)
    ks_text_printf(advice, " Only %s of a warp's 32 threads are active on average.",
                   WHOLE(of[KS_NCU_THREADS_PER_WARP]));
}

static void advise_compute(const double *of, ks_text *advice) {
  ks_text_printf(advice, "The SMs run at %s%% of their peak.", WHOLE(of[KS_NCU_COMPUTE]));
  note_occupancy_and_divergence(of, advice);
  add(advice,
      " Check occupancy and divergence, then try fewer or cheaper instructions in the busiest pipe"
      " (lower precision, tensor cores). Read next: --section ComputeWorkloadAnalysis --metrics"
      " sm__warps_active.avg.pct_of_peak_sustained_active,"
      "smsp__thread_inst_executed_per_inst_executed.ratio");
}

static void advise_memory(const ks_ncu_figures *figures, ks_text *advice) {
  const double *of = figures->of;
  const char *unit = ks_ncu_memory_unit(figures);
  bool is_l1 = unit && strcmp(unit, "L1") == 0;
  ks_text_printf(advice, "%s runs at %s%% of its peak", unit ? unit : "Memory",
                 WHOLE(of[KS_NCU_MEMORY]));
  if (unit && strcmp(unit, "DRAM") == 0 && !isnan(of[KS_NCU_DRAM_RATE]))
    ks_text_printf(advice, " (%s GB/s)", WHOLE(of[KS_NCU_DRAM_RATE] / 1e9));
  add(advice, is_l1 ? ". Check the access pattern (coalescing, shared-memory bank conflicts), then"
                      " try wider loads and more reuse in registers."
                    : ". Check the access pattern (coalescing), then try more reuse (tiles in"
                      " shared memory, fused kernels) or smaller types.");
  add(advice, " Read next: --section MemoryWorkloadAnalysis --metrics"
              " l1tex__average_t_sectors_per_request_pipe_lsu_mem_global_op_ld.ratio,");
  add(advice, is_l1 ? "l1tex__data_bank_conflicts_pipe_lsu_mem_shared.sum"
                    : "l1tex__t_sector_hit_rate.pct,lts__t_sector_hit_rate.pct");
}

static void advise_latency(const ks_ncu_figures *figures, ks_text *advice) {
  const double *of = figures->of;
  add(advice, "Neither compute nor memory reaches 60% of its peak, so warps are waiting.");
  note_occupancy_and_divergence(of, advice);
  if (isnan(of[KS_NCU_WAVES])) add(advice, " The grid may also be too small.");
  add(advice, " Try higher occupancy, more independent work in each thread, and fewer barriers."
              " Read next: --section WarpStateStats --section SchedulerStats --section Occupancy");
  if (!figures->listed[KS_NCU_WAVES]) add(advice, " --section LaunchStats");
}

static void advise_unknown(const ks_ncu_figures *figures, const char *error, ks_text *advice) {
  bool failed = false;
  for (int figure = KS_NCU_COMPUTE; figure <= KS_NCU_L2; figure++) {
    bool needed = isnan(figures->of[KS_MIN(figure, KS_NCU_MEMORY)]);
    failed |= needed && figures->listed[figure];
  }
  add(advice, failed ? "ncu could not measure this launch: it lists the throughputs with no value."
                     : "A verdict needs both the compute and the memory throughput.");
  if (error) ks_text_printf(advice, " ncu said: %s.", error);
  add(advice, failed
                  ? " Check that the kernel runs without ncu, then profile it alone. If it fails"
                    " when replayed, or waits for another process, add: --replay-mode application"
                  : " Record them with: --section SpeedOfLight --section LaunchStats");
}

void ks_ncu_advise(const ks_ncu_figures *figures, const char *error, ks_text *advice) {
  const double *of = figures->of;
  switch (bound_of(of)) {
    case COMPUTE:
      advise_compute(of, advice);
      break;
    case MEMORY:
      advise_memory(figures, advice);
      break;
    case LATENCY:
      advise_latency(figures, advice);
      break;
    case SMALL_GRID:
      ks_text_printf(advice, "The grid fills only %s of a wave, so part of the GPU stays idle.",
                     ks_format_real(of[KS_NCU_WAVES], 2).text);
      add(advice, " Try more blocks, batching this work, or running other kernels beside it."
                  " Read next: --section LaunchStats --section Occupancy");
      break;
    case BALANCED:
      ks_text_printf(advice, "Compute (%s%%) and memory (%s%%) are about equally busy.",
                     WHOLE(of[KS_NCU_COMPUTE]), WHOLE(of[KS_NCU_MEMORY]));
      add(advice, " Only less of both will help: try more reuse and fewer instructions. Read next:"
                  " --section ComputeWorkloadAnalysis --section MemoryWorkloadAnalysis");
      break;
    case UNKNOWN:
      advise_unknown(figures, error, advice);
      break;
  }
}
