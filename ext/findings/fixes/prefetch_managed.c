// Managed memory moves in one piece before it is used, and not a page at each fault.
#include "findings/plan/fix.h"

// However much a kernel waits for pages, this much of it is its own work.
static const double least_own_share = 0.1;

static bool is_migration(const void *context, size_t file, const ks_operation_type *type) {
  (void)context, (void)file;
  return ks_is_migration(type);
}

static bool edit(ks_proposal *proposal, ks_change *change, ks_outlook outlook) {
  const ks_survey *survey = proposal->survey;
  const ks_graph *graph = change->graph;
  double ratio = ks_use_ratio(proposal, KS_PREFETCH_RATIO, outlook),
         *factors = ks_unit_factors(graph);
  ks_choice migrations, faulting = ks_nothing;
  KS_TRY(factors && ks_choose_types(&migrations, graph, is_migration, NULL));
  for (size_t key = 0; key < graph->keys.count; key++) {
    const ks_key_sum *sum = &survey->keys[key];
    double moving = sum->migrating / sum->time;
    if (moving > 0) factors[key] = fmin(fmax(1 - moving / ratio, least_own_share) + moving, 1);
  }
  for (const ks_pause *own = survey->pauses.items; own < KS_END(&survey->pauses); own++)
    KS_TRY(!own->is_faulting || ks_choose_node(&faulting, graph, own->node));
  return ks_scale_types(change, ks_everything, factors) &&
         ks_scale_gaps(change, migrations, ratio) &&
         ks_scale_host(change, faulting, KS_HOST_CODE, NULL, ratio);
}

static bool is_prefetch(const void *context, const char *call, ks_call_kind kind) {
  (void)context, (void)kind;
  return strstr(call, "MemPrefetch") != NULL;
}

static bool find(ks_proposal *proposal) {
  const ks_survey *survey = proposal->survey;
  const ks_review *review = proposal->review;
  double in_kernels = 0, on_host = ks_idle_time(review->overview, 1 << KS_CAUSE_MIGRATION);
  for (const ks_key_sum *sum = survey->keys; sum < survey->keys + survey->graph->keys.count; sum++)
    in_kernels += fmin(sum->migrating / ks_ratios[KS_PREFETCH_RATIO].of[KS_LIKELY], sum->time);
  proposal->stake = on_host + in_kernels;
  proposal->sign = ks_per_step(review->overview, proposal->stake);
  ks_choice prefetches = ks_nothing;
  KS_TRY(!(proposal->stake > 0) || ks_choose_calls(&prefetches, survey->graph, is_prefetch, NULL));
  if (!prefetches.none)
    proposal->how =
        "Its prefetches miss some pages: cover every array, in both directions, and wait for them.";
  bool of_kernels = in_kernels > on_host;
  return (proposal->summary = ks_format(
              review->job, "Page faults hold up %s for %s%s.", of_kernels ? "kernels" : "the host",
              of_kernels ? "about " : "", ks_say_cost(review, fmax(in_kernels, on_host)))) != NULL;
}

const ks_fix ks_prefetch_managed_fix = {
    "Prefetch managed memory",
    "no managed memory moves on demand",
    "idle_migration, exposed_copies",
    KS_COPY_EVIDENCE,
    {[KS_JULIA] =
         "Use plain CuArrays and copyto!, or prefetch the unified ones before each side uses them.",
     [KS_OPENACC] =
         "Add data clauses and compile without -gpu=managed, or call cudaMemPrefetchAsync.",
     [KS_OPENMP] =
         "Add map clauses and compile without managed memory, or call {api}MemPrefetchAsync.",
     [KS_CUDA] =
         "{api}MemPrefetchAsync to the GPU before the kernel, and to the CPU before it reads."},
    find,
    edit,
};
