#include "model/model.h"

#include "model/checks.h"
#include "model/operations.h"
#include "model/owners/owners.h"
#include "model/steps/steps.h"
#include "model/syncs.h"

// In the order in which they are made. Threads are numbered as they are met, so all that meets any
// waits for the calls and the ranges: no answer then depends on what was asked before.
static const struct {
  ks_need part;
  unsigned sources;
} parts[] = {
    {KS_CALLS, 0},
    {KS_RANGES, KS_CALLS},
    {KS_CALL_IDS, KS_CALLS},
    {KS_OPERATIONS, 0},
    {KS_COPIES, 0},
    {KS_OTHER_NAMES, KS_OPERATIONS},
    {KS_LAUNCHERS, KS_CALL_IDS | KS_OPERATIONS},
    {KS_OTHER_CALLS, KS_RANGES},
    {KS_OPERATORS, KS_RANGES},
    {KS_ALLOCATIONS, KS_RANGES | KS_CALL_IDS},
    {KS_CPU_SAMPLES, KS_RANGES},
    {KS_SYNCS, KS_CALL_IDS},
    {KS_CALL_CHECKS, KS_LAUNCHERS},
    {KS_OVERLAP_CHECK, KS_OPERATIONS},
    {KS_GPUS, KS_OPERATIONS},
    {KS_STEP_BOUNDS, KS_LAUNCH_RANGES},
    {KS_GAP_CAUSES, KS_GPUS | KS_CALL_CHECKS | KS_OTHER_CALLS},
    {KS_PHASES, KS_GPUS | KS_STEP_BOUNDS},
    {KS_STEPS, KS_GPUS | KS_STEP_BOUNDS},
    {KS_STEP_REASONS, KS_STEPS | KS_GAP_CAUSES | KS_PHASES},
};

// These only read the parts before them, and no file. The longest comes first.
static const ks_need side_by_side[] = {KS_STEP_BOUNDS, KS_CALL_CHECKS, KS_GPUS, KS_OVERLAP_CHECK};

unsigned ks_needs_complete(unsigned needs) {
  for (size_t i = KS_COUNT(parts); i--;) needs |= needs & parts[i].part ? parts[i].sources : 0;
  return needs;
}

typedef struct {
  ks_model *model;
  ks_trace *trace;
  unsigned needs, missing;
  ks_call_checks checks;
} maker;

static bool make_part(maker *at, ks_need part) {
  ks_model *model = at->model;
  ks_trace *trace = at->trace;
  ks_host *host = &model->host;
  switch (part) {
    case KS_CALLS:
      return ks_calls_load(&host->calls, trace, &host->threads, KS_CALL_RECORDS);
    case KS_RANGES:
      return ks_host_load_ranges(host, trace, model->reading.raw_names, model->reading.scope);
    case KS_CALL_IDS:
      return ks_calls_index(&host->calls, &host->threads);
    case KS_OPERATIONS:
      return ks_operations_load(model, trace, true);
    case KS_COPIES:
      return ks_model_has(model, KS_OPERATIONS) || ks_operations_load(model, trace, false);
    case KS_OTHER_NAMES:
      return ks_kernel_names_load(model, trace, KS_SHORT) &&
             ks_kernel_names_load(model, trace, KS_MANGLED);
    case KS_LAUNCHERS:
      return ks_operations_link(model);
    case KS_OTHER_CALLS:
      return ks_host_load_other_calls(host, trace);
    case KS_OPERATORS:
      return ks_operators_load(&host->operators, trace, &host->threads, &host->ranges);
    case KS_ALLOCATIONS:
      return ks_allocations_load(&host->allocations, trace, &host->threads, &host->calls);
    case KS_CPU_SAMPLES:
      return ks_calls_load(&host->cpu_samples, trace, &host->threads, KS_CPU_SAMPLE_RECORDS);
    case KS_SYNCS:
      return (model->syncs = ks_syncs_load(trace, model)) != NULL;
    case KS_CALL_CHECKS:
      return ks_check_calls(model, trace, &at->checks);
    case KS_OVERLAP_CHECK:
      return ks_check_overlap(model, trace->job);
    case KS_GPUS:
      return ks_gpus_arrange(model);
    case KS_STEP_BOUNDS:
      return ks_steps_find(model);
    case KS_GAP_CAUSES:
      return ks_call_layers_make(model);
    case KS_PHASES:
      return ks_phases_find(model, trace);
    case KS_STEPS:
      return ks_steps_measure(model, at->needs);
    case KS_STEP_REASONS:
      return ks_steps_explain(model);
    default:
      return true;
  }
}

static bool make_beside(void *context, size_t task) {
  maker *at = context;
  return !(at->missing & side_by_side[task]) || make_part(at, side_by_side[task]);
}

static bool make_side_by_side(maker *at, unsigned group) {
  bool several = __builtin_popcount(at->missing & group) > 1;
  KS_TRY(ks_parallel_on(at->trace->job, several ? ks_model_threads(at->model) : 1,
                        KS_COUNT(side_by_side), make_beside, at));
  if (at->missing & KS_CALL_CHECKS) ks_call_checks_apply(at->model, &at->checks);
  return true;
}

bool ks_model_need(ks_model *model, ks_trace *trace, unsigned needs) {
  maker at = {.model = model, .trace = trace, .needs = ks_needs_complete(needs)};
  unsigned group = 0;
  for (size_t i = 0; i < KS_COUNT(side_by_side); i++) group |= side_by_side[i];
  ks_job *keep = trace->keep;
  trace->keep = model->lasting;
  for (size_t i = 0; i < KS_COUNT(parts); i++) {
    at.missing = at.needs & ~model->made;
    ks_need part = parts[i].part;
    if (!(at.missing & part)) continue;
    if (!(part & group ? make_side_by_side(&at, group) : make_part(&at, part))) break;
    model->made |= part & group ? at.missing & group : part;
  }
  trace->keep = keep;
  return ks_model_has(model, at.needs);
}
