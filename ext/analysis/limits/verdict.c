#include "analysis/limits/verdict.h"

#include <string.h>

#include "analysis/ncu/verdict.h"

// A grid that leaves such a share of the SMs without a block is too small. A library's may leave
// more, since its tiles are big on purpose.
static const double most_idle_sms = 0.25, most_idle_sms_if_tuned = 0.5;

static const double least_gain = 0.1;

const char *ks_limit_source_name(ks_limit_source source) {
  static const char *const names[] = {"launch", "shapes", "metrics", "ncu"};
  return names[source];
}

ks_limit ks_launch_limit(const ks_launch_facts *launch) {
  const ks_occupancy *own = &launch->occupancy;
  double idle = 1 - launch->size.blocks / launch->size.sm_count;
  if (!launch->judged) return KS_UNKNOWN_LIMIT;
  if (idle >= (launch->tuned ? most_idle_sms_if_tuned : most_idle_sms)) return KS_GRID_LIMIT;
  if (launch->tuned) return KS_UNKNOWN_LIMIT;
  // Short of one wave, more room on an SM would stay empty.
  if (own->waves < 1)
    return own->pct * own->waves < KS_ENOUGH_WARPS_PCT ? KS_GRID_LIMIT : KS_UNKNOWN_LIMIT;
  return own->pct * own->lanes_pct / 100 < KS_ENOUGH_WARPS_PCT ||
                 own->lanes_pct <= KS_ENOUGH_WARPS_PCT
             ? KS_OCCUPANCY_LIMIT
             : KS_UNKNOWN_LIMIT;
}

// The floor is then the time at which the busiest unit would be at its peak.
static ks_verdict measured(const ks_kernel_limit *row, ks_limit_source source, ks_limit bound,
                           double busiest_pct) {
  double time = (double)row->total, pct = fmin(fmax(busiest_pct, 0), 100);
  return (ks_verdict){bound, source, time, time * pct / 100, time * fmin(pct / KS_SATURATED_PCT, 1),
                      pct,   false,  time};
}

static ks_verdict by_ncu(const ks_kernel_limit *row) {
  const char *name = ks_ncu_bound(row->ncu);
  double compute = row->ncu->of[KS_NCU_COMPUTE], memory = row->ncu->of[KS_NCU_MEMORY];
  ks_limit bound = !strcmp(name, "small_grid") ? KS_GRID_LIMIT
                   : !strcmp(name, "latency")  ? KS_LATENCY_LIMIT
                   : compute >= memory         ? KS_COMPUTE_LIMIT
                                               : KS_MEMORY_LIMIT;
  return measured(row, KS_BY_NCU, bound, fmax(compute, memory));
}

static ks_verdict by_metrics(const ks_kernel_limit *row) {
  const ks_activity *at = &row->activity;
  double compute = fmax(at->issue, at->tensor);
  ks_limit bound = at->dram > compute ? KS_MEMORY_LIMIT : KS_COMPUTE_LIMIT;
  if (at->bound == KS_FEW_SMS) bound = KS_GRID_LIMIT;
  if (at->bound == KS_NOTHING_NEAR_PEAK && !(bound = ks_launch_limit(&row->launch)))
    bound = KS_LATENCY_LIMIT;
  return measured(row, KS_BY_METRICS, bound, fmax(at->dram, compute));
}

static ks_verdict by_shapes(const ks_floor_sum *sum) {
  return (ks_verdict){ks_sum_limit(sum),
                      KS_BY_SHAPES,
                      sum->judged_ns,
                      ks_sum_floor(sum),
                      fmin(sum->achievable, sum->judged_ns),
                      ks_sum_pct_of_peak(sum),
                      sum->floor > sum->judged_ns,
                      sum->judged_ns};
}

ks_verdict ks_verdict_of(const ks_kernel_limit *row) {
  bool has_shapes = 2 * row->floors.launches >= (double)row->launches;
  if (row->ncu && ks_ncu_bound(row->ncu)) return by_ncu(row);
  // Samples that find no unit busy say less than the shapes do.
  if (row->activity.bound && !(row->activity.bound == KS_NOTHING_NEAR_PEAK && has_shapes))
    return by_metrics(row);
  if (has_shapes) return by_shapes(&row->floors);
  return (ks_verdict){
      ks_launch_limit(&row->launch), KS_BY_LAUNCH, 0, NAN, NAN, NAN, false, (double)row->total};
}

bool ks_is_near_achievable(const ks_verdict *verdict) {
  return verdict->floor > 0 && verdict->achievable >= (1 - least_gain) * verdict->judged_ns;
}

const char *ks_limit_note(const ks_kernel_limit *row) {
  const ks_verdict *verdict = &row->verdict;
  if (verdict->beats_floor)
    return "It beats its floor: its data is in a cache, the clock is above the published one, or "
           "its method takes less arithmetic.";
  if (verdict->source == KS_BY_METRICS && row->activity.bound == KS_NOTHING_NEAR_PEAK)
    return "The caches and the FP64 units are not sampled, and may be busier.";
  if (verdict->source == KS_BY_SHAPES && verdict->floor == 0)
    return "It only helps its operator's main kernel, which has the floor.";
  if (verdict->source != KS_BY_LAUNCH || !row->launch.judged) return NULL;
  if (row->floors.sized_ns > row->floors.judged_ns)
    return "The GPU's peaks are not known; set them with kstats_config('peaks', ...).";
  if (row->floors.matrix_ns > row->floors.sized_ns) return "Its type of number is not recorded.";
  return row->op ? "No rule or no recorded shape gives its operator's work." : NULL;
}
