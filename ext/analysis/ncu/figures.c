#include "analysis/ncu/figures.h"

#include <math.h>

#include "formats/slice.h"
#include "names/label.h"
#include "util/sort.h"

#define OF_ELAPSED ".avg.pct_of_peak_sustained_elapsed"
#define OF_ACTIVE ".avg.pct_of_peak_sustained_active"

enum { MAX_NAMES = 8, OTHER_METRIC = KS_NCU_FIGURES * MAX_NAMES };

// Where a launch has several of a figure's names, the first in its list wins.
static const struct {
  const char *unit;  // which tells the two called Memory Throughput apart; NULL for any
  const char *names;
} known[KS_NCU_FIGURES] = {
    [KS_NCU_DURATION] = {"ns", "gpu__time_duration.sum, Duration, gpu__time_duration.avg"},
    [KS_NCU_COMPUTE] = {"%", "sm__throughput" OF_ELAPSED
                             ", Compute (SM) Throughput, Compute (SM) [%], SM [%]"},
    [KS_NCU_MEMORY] = {"%", "gpu__compute_memory_throughput" OF_ELAPSED
                            ", Memory Throughput, Memory [%]"},
    [KS_NCU_DRAM] = {"%", "gpu__dram_throughput" OF_ELAPSED
                          ", DRAM Throughput, SOL DRAM, SOL FB, dram__throughput" OF_ELAPSED},
    [KS_NCU_L1] = {"%", "l1tex__throughput" OF_ACTIVE ", L1/TEX Cache Throughput, "
                        "SOL L1/TEX Cache, SOL TEX, l1tex__throughput" OF_ELAPSED},
    [KS_NCU_L2] = {"%", "lts__throughput" OF_ELAPSED ", L2 Cache Throughput, SOL L2 Cache, SOL L2"},
    [KS_NCU_OCCUPANCY] = {"%", "sm__warps_active" OF_ACTIVE ", Achieved Occupancy"},
    [KS_NCU_THEORETICAL_OCCUPANCY] =
        {"%", "sm__maximum_warps_per_active_cycle_pct, Theoretical Occupancy"},
    [KS_NCU_REGISTERS] = {NULL, "launch__registers_per_thread, Registers Per Thread"},
    [KS_NCU_INSTRUCTIONS] = {NULL, "smsp__inst_executed.sum, Executed Instructions, "
                                   "sm__inst_executed.sum, inst_executed"},
    [KS_NCU_IPC] = {NULL, "sm__inst_executed.avg.per_cycle_active, Executed Ipc Active"},
    [KS_NCU_WAVES] = {NULL, "launch__waves_per_multiprocessor, Waves Per SM"},
    [KS_NCU_THREADS_PER_WARP] = {NULL, "smsp__thread_inst_executed_per_inst_executed.ratio, "
                                       "Avg. Active Threads Per Warp"},
    [KS_NCU_L1_HITS] = {"%", "l1tex__t_sector_hit_rate.pct, L1/TEX Hit Rate, L1 Hit Rate"},
    [KS_NCU_L2_HITS] = {"%", "lts__t_sector_hit_rate.pct, L2 Hit Rate"},
    [KS_NCU_DRAM_RATE] = {"byte/s", "dram__bytes.sum.per_second, Memory Throughput"},
    [KS_NCU_DRAM_BYTES] = {"byte", "dram__bytes.sum"},
    [KS_NCU_DRAM_READ] = {"byte", "dram__bytes_read.sum"},
    [KS_NCU_DRAM_WRITTEN] = {"byte", "dram__bytes_write.sum"},
    [KS_NCU_BLOCKS] = {NULL, "launch__grid_size, Grid Size"},
    [KS_NCU_THREADS] = {NULL, "launch__block_size, Block Size"},
};

// --print-metric-name label-name gives "label (counter)".
static ks_slice without_label(const char *name) {
  const char *open = strrchr(name, '(');
  ks_slice counter = ks_slice_of(open ? open + 1 : "");
  return ks_slice_take_end(&counter, ")") && ks_slice_find(counter, "_") ? counter
                                                                         : ks_slice_of(name);
}

// The figure times MAX_NAMES, plus the name's place in its list.
static int tag_of(const ks_ncu_metric *metric) {
  ks_slice name = without_label(metric->name);
  for (int figure = 0; figure < KS_NCU_FIGURES; figure++) {
    const char *unit = known[figure].unit;
    if (unit && (!metric->unit || strcmp(unit, metric->unit) != 0)) continue;
    int place = ks_list_find(known[figure].names, name);
    if (place >= 0) return figure * MAX_NAMES + place;
  }
  return -1;
}

static int tag_all(const ks_ncu_metric *metric) {
  int tag = tag_of(metric);
  return tag < 0 ? OTHER_METRIC : tag;
}

static void derive(double *of) {
  if (isnan(of[KS_NCU_MEMORY]))
    of[KS_NCU_MEMORY] = fmax(of[KS_NCU_DRAM], fmax(of[KS_NCU_L1], of[KS_NCU_L2]));
  if (isnan(of[KS_NCU_DRAM_BYTES]))
    of[KS_NCU_DRAM_BYTES] = of[KS_NCU_DRAM_READ] + of[KS_NCU_DRAM_WRITTEN];
  if (isnan(of[KS_NCU_DRAM_RATE]) && of[KS_NCU_DURATION] > 0)
    of[KS_NCU_DRAM_RATE] = of[KS_NCU_DRAM_BYTES] * 1e9 / of[KS_NCU_DURATION];
}

static bool find_figures(ks_job *job, const ks_ncu_report *report, ks_ncu_figures **figures) {
  size_t count = report->launches.count;
  // 1 plus the place of the name that gave each figure.
  unsigned char(*places)[KS_NCU_FIGURES] = ks_alloc(job, count, sizeof *places);
  KS_TRY(places && (*figures = ks_alloc(job, count, sizeof **figures)));
  for (size_t i = 0; i < report->readings.count; i++) {
    KS_TRY(ks_poll_step(job, i));
    const ks_ncu_reading *reading = &report->readings.items[i];
    const ks_ncu_metric *metric = &report->metrics.items[reading->metric];
    if (metric->tag == OTHER_METRIC) continue;
    int figure = metric->tag / MAX_NAMES, place = metric->tag % MAX_NAMES + 1;
    unsigned char *best = &places[reading->launch][figure];
    (*figures)[reading->launch].listed[figure] = true;
    if (!reading->value.is_number || (*best && *best <= place)) continue;
    *best = (unsigned char)place;
    (*figures)[reading->launch].of[figure] = ks_ncu_real(report, metric, &reading->value);
  }
  for (size_t launch = 0; launch < count; launch++) {
    double *of = (*figures)[launch].of;
    for (int figure = 0; figure < KS_NCU_FIGURES; figure++) {
      if (!places[launch][figure]) of[figure] = NAN;
    }
    derive(of);
  }
  return true;
}

// Gains in the kernel's time come before those of one unit. That no pipe is busy follows from any
// other fault, so it comes last.
static double promise_of(const ks_ncu_finding *finding) {
  if (strstr(finding->text, "All compute pipelines are under-utilized")) return -2;
  return isnan(finding->speedup_pct) ? -1 : finding->speedup_pct + (finding->is_local ? 0 : 100);
}

static int compare_findings(const void *left, const void *right, void *context) {
  (void)context;
  const ks_ncu_finding *a = left, *b = right;
  return a->launch != b->launch ? KS_COMPARE(a->launch, b->launch)
                                : KS_COMPARE(promise_of(b), promise_of(a));
}

static bool rank_findings(ks_ncu *ncu, ks_job *job) {
  ks_ncu_finding *all = ncu->report.findings.items;
  KS_TRY(ks_sort(job, all, ncu->report.findings.count, sizeof *all, compare_findings, NULL));
  for (size_t i = 0; i < ncu->report.findings.count; i++) {
    ks_ncu_figures *own = &ncu->figures[all[i].launch];
    if (!own->finding_count++) own->findings = &all[i];
  }
  return true;
}

static bool label_kernels(ks_ncu *ncu, ks_job *job) {
  const ks_strings *kernels = &ncu->report.kernels;
  const char **names = (const char **)ks_alloc(job, kernels->all.count, sizeof *names);
  KS_TRY(names && (ncu->labels = (const char **)ks_alloc(job, kernels->all.count, sizeof *names)));
  for (size_t i = 0; i < kernels->all.count; i++) names[i] = ks_strings_at(kernels, i);
  return ks_labels_make(job, names, kernels->all.count, ncu->labels);
}

bool ks_ncu_load(ks_ncu *ncu, ks_job *job, const ks_input *input, bool all) {
  return ks_ncu_read(job, input, all ? tag_all : tag_of, &ncu->report) &&
         find_figures(job, &ncu->report, &ncu->figures) && rank_findings(ncu, job) &&
         label_kernels(ncu, job);
}
