#include "model/model.h"

#include "model/checks.h"
#include "model/code/frames.h"
#include "model/code/origins.h"
#include "model/collectives.h"
#include "model/demand/demand.h"
#include "model/operations.h"
#include "model/owners/ledger.h"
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
    {KS_COLLECTIVES, KS_LAUNCH_RANGES},
    {KS_OTHER_CALLS, KS_RANGES},
    {KS_OPERATORS, KS_RANGES},
    {KS_ALLOCATIONS, KS_RANGES | KS_CALL_IDS},
    {KS_CPU_SAMPLES, KS_RANGES},
    {KS_SYNCS, KS_CALL_IDS},
    {KS_FRAMES, KS_FRAME_SOURCES},
    {KS_ORIGINS, KS_OPERATORS | KS_LAUNCHERS},
    {KS_CALL_CHECKS, KS_LAUNCHERS},
    {KS_OVERLAP_CHECK, KS_OPERATIONS},
    {KS_GPUS, KS_OPERATIONS},
    {KS_STEP_BOUNDS, KS_LAUNCH_RANGES},
    {KS_GAP_CAUSES, KS_GPUS | KS_CALL_CHECKS | KS_OTHER_CALLS},
    {KS_DEMANDS, KS_ORIGINS | KS_OVERLAP_CHECK},
    {KS_PHASES, KS_GPUS | KS_STEP_BOUNDS},
    {KS_STEPS, KS_GPUS | KS_STEP_BOUNDS},
    {KS_LEDGER, KS_STEPS | KS_GAP_CAUSES | KS_PHASES},
    {KS_STEP_REASONS, KS_STEPS | KS_GAP_CAUSES | KS_PHASES},
};

// Parts that are made side by side, once all that they need of the file is read. Each set of them
// is one thread's, which makes them in the order above. The longest comes first.
enum {
  MOST_SETS = 6,
  FIRST_PARTS = KS_CALLS | KS_RANGES | KS_CALL_IDS | KS_OPERATIONS | KS_COPIES
};
static const unsigned side_by_side[][MOST_SETS] = {
    {KS_CALLS | KS_RANGES | KS_CALL_IDS, KS_OPERATIONS | KS_COPIES},
    {KS_STEP_BOUNDS, KS_OPERATORS, KS_CALL_CHECKS, KS_GPUS, KS_GAP_CAUSES, KS_OVERLAP_CHECK},
};

unsigned ks_needs_complete(unsigned needs) {
  for (size_t i = KS_COUNT(parts); i--;) needs |= needs & parts[i].part ? parts[i].sources : 0;
  return needs;
}

typedef struct {
  ks_model *model;
  ks_trace *trace;
  unsigned needs, missing;
  unsigned sets[MOST_SETS];  // being made side by side
  ks_operations unmerged;    // graphs and copies
  ks_call_checks checks;
} maker;

// On the thread that visits the file.
static bool read_part(maker *at, ks_need part) {
  ks_model *model = at->model;
  ks_host *host = &model->host;
  switch (part) {
    case KS_CALLS:
      return ks_calls_read(&host->calls, at->trace, &host->threads, KS_CALL_RECORDS);
    case KS_RANGES:
      return ks_host_read_ranges(host, at->trace, model->reading.raw_names, model->reading.scope);
    case KS_OPERATIONS:
    case KS_COPIES:
      return (part == KS_COPIES && (at->needs | model->made) & KS_OPERATIONS) ||
             ks_operations_read(model, at->trace, part == KS_OPERATIONS, &at->unmerged);
    case KS_OPERATORS:
      return ks_operators_read(&host->operators, at->trace, &host->threads, &host->ranges);
    case KS_GPUS:  // the parts that are made beside it write there too
      return (model->owners = ks_alloc(model->job, 1, sizeof *model->owners)) != NULL;
    default:
      return true;
  }
}

static bool make_part(maker *at, ks_need part) {
  ks_model *model = at->model;
  ks_trace *trace = at->trace;
  ks_host *host = &model->host;
  switch (part) {
    case KS_CALLS:
      return ks_calls_arrange(&host->calls, &host->threads, KS_CALL_RECORDS);
    case KS_RANGES:
      return ks_host_arrange_ranges(host, trace);
    case KS_CALL_IDS:
      return ks_calls_index(&host->calls, &host->threads);
    case KS_OPERATIONS:
    case KS_COPIES:
      return ks_operations_merge(model, &at->unmerged);
    case KS_OTHER_NAMES:
      return ks_kernel_names_load(model, trace, KS_SHORT) &&
             ks_kernel_names_load(model, trace, KS_MANGLED);
    case KS_LAUNCHERS:
      return ks_operations_link(model);
    case KS_COLLECTIVES:
      return ks_collectives_find(model, trace);
    case KS_OTHER_CALLS:
      return ks_host_load_other_calls(host, trace);
    case KS_OPERATORS:
      return ks_operators_arrange(&host->operators, &host->threads, &host->ranges);
    case KS_ALLOCATIONS:
      return ks_allocations_load(&host->allocations, trace, &host->threads, &host->calls);
    case KS_CPU_SAMPLES:
      return ks_calls_load(&host->cpu_samples, trace, &host->threads, KS_CPU_SAMPLE_RECORDS);
    case KS_SYNCS:
      return (model->syncs = ks_syncs_load(trace, model)) != NULL;
    case KS_DEMANDS:
      return (model->demands = ks_demands_find(model, trace->job)) != NULL;
    case KS_FRAMES:
      return ks_frames_load(model, trace);
    case KS_ORIGINS:
      return ks_origins_find(model, trace);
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
    case KS_LEDGER:
      return !model->steps->lanes.count || ks_ledger_of_steps(model);
    case KS_STEP_REASONS:
      return ks_steps_explain(model);
    default:
      return true;
  }
}

static bool for_each_missing(maker *at, unsigned among, bool (*work)(maker *at, ks_need part)) {
  for (size_t i = 0; i < KS_COUNT(parts); i++)
    KS_TRY(!(at->missing & among & parts[i].part) || work(at, parts[i].part));
  return true;
}

static bool make_set(void *context, size_t set) {
  maker *at = context;
  return for_each_missing(at, at->sets[set], make_part);
}

// Makes a part, and those that are made beside it.
static bool make_with_others(maker *at, ks_need part) {
  memcpy(at->sets, (unsigned[MOST_SETS]){part}, sizeof at->sets);
  for (size_t i = 0; i < KS_COUNT(side_by_side) * MOST_SETS; i++) {
    if (side_by_side[i / MOST_SETS][i % MOST_SETS] & part)
      memcpy(at->sets, side_by_side[i / MOST_SETS], sizeof at->sets);
  }
  unsigned all = 0;
  int busy = 0;
  for (size_t i = 0; i < MOST_SETS; i++) {
    all |= at->sets[i] & at->missing;
    busy += (at->sets[i] & at->missing) != 0;
  }
  KS_TRY(for_each_missing(at, all, read_part) &&
         ks_parallel_on(at->trace->job, KS_MIN(busy, ks_model_threads(at->model)), MOST_SETS,
                        make_set, at));
  if (all & KS_CALL_CHECKS) ks_call_checks_apply(at->model, &at->checks);
  at->model->made |= all;
  at->missing &= ~all;
  return true;
}

static bool make_parts(ks_model *model, ks_trace *trace, unsigned needs) {
  maker at = {.model = model, .trace = trace, .needs = ks_needs_complete(needs)};
  at.missing = at.needs & ~model->made;
  KS_TRY(for_each_missing(&at, at.needs & KS_OPERATIONS ? FIRST_PARTS : 0, make_with_others));
  // The types of the copies must be settled before any other part reads them.
  if (at.needs & KS_OPERATIONS && ks_may_copy_for_collectives(model, trace)) {
    at.needs |= ks_needs_complete(KS_COLLECTIVES);
    at.missing = at.needs & ~model->made;
  }
  return for_each_missing(&at, at.needs, make_with_others);
}

// A captured launch's code goes on top of its replay's, so the frames are read where there are any.
static bool add_for_captures(ks_model *model, ks_trace *trace, unsigned *needs) {
  if (!(ks_needs_complete(*needs) & ~model->made & KS_ORIGINS)) return true;
  KS_TRY(make_parts(model, trace, KS_LAUNCH_RANGES));
  if (ks_may_replay_captures(model)) *needs |= KS_FRAMES;
  return true;
}

bool ks_model_need(ks_model *model, ks_trace *trace, unsigned needs) {
  ks_job *keep = trace->keep;
  trace->keep = model->lasting;
  bool made = add_for_captures(model, trace, &needs) && make_parts(model, trace, needs);
  trace->keep = keep;
  return made;
}
