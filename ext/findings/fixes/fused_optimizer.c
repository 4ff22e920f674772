// An optimizer that makes a pass over the weights for each term of its formula, or launches for
// each tensor, makes one pass in a few launches.
#include "findings/plan/merges.h"

// A fused kernel takes some dozens of tensors, or the passes of a few foreach kernels.
enum { SINGLE_LAUNCHES_FOR_ONE = 64, FOREACH_LAUNCHES_FOR_ONE = 4 };

// Fewer launches of single tensors in a row are a schedule's or a scaler's arithmetic.
enum { FEWEST_SINGLE_LAUNCHES = 8 };

typedef enum { NO_PART, FOREACH, SINGLE, ZEROING } part;

typedef struct {
  ks_proposal *proposal;
  const ks_scope *updates, *zeroing;
  ks_scope_cursor cursors[2];
} finder;

static bool is_update(const char *name) {
  return ks_contains_nocase(name, "optim") && !ks_contains_nocase(name, "zero_grad") &&
         !ks_contains_nocase(name, "OptimizedModule") && !ks_contains_nocase(name, "optimization");
}

static bool is_zeroing(const char *name) {
  return ks_contains_nocase(name, "zero_grad");
}

// PyTorch's foreach kernels are named after one operation, and the fused ones after the optimizer.
static bool is_foreach(const ks_kernel_view *kernel) {
  return kernel->category == KS_OPTIMIZER && strstr(kernel->name, "at::native") &&
         strstr(kernel->name, "multi_tensor_apply") && !strstr(kernel->name, "Fused");
}

static part part_of(finder *at, const ks_weighed_node *own) {
  const ks_survey *survey = at->proposal->survey;
  const ks_kernel_view *kernel = ks_kernel_at(survey, own);
  const ks_node *node = ks_node_of(survey, own);
  if (kernel && kernel->category == KS_OPTIMIZER) return is_foreach(kernel) ? FOREACH : NO_PART;
  if (!kernel || kernel->category != KS_ELEMENTWISE) return NO_PART;
  return ks_is_launched_in(&at->cursors[0], at->zeroing, survey->graph, node)   ? ZEROING
         : ks_is_launched_in(&at->cursors[1], at->updates, survey->graph, node) ? SINGLE
                                                                                : NO_PART;
}

static bool merge_run(ks_proposal *proposal, const ks_weighed_node *first, size_t count,
                      part kind) {
  if (kind == NO_PART || count < (kind == FOREACH ? 2 : FEWEST_SINGLE_LAUNCHES)) return true;
  size_t most = kind == FOREACH ? FOREACH_LAUNCHES_FOR_ONE : SINGLE_LAUNCHES_FOR_ONE;
  for (const ks_weighed_node *end = first + count, *last; first < end; first = last + 1) {
    double time = 0, after[KS_OUTLOOKS] = {0};
    last = first + KS_MIN(most, (size_t)(end - first)) - 1;
    for (const ks_weighed_node *own = first; own <= last; own++)
      time += (double)ks_node_of(proposal->survey, own)->own;
    for (ks_outlook outlook = 0; kind != ZEROING && outlook < KS_OUTLOOKS; outlook++)
      after[outlook] =
          time * ks_use_ratio(proposal,
                              kind == FOREACH ? KS_FOREACH_RATIO : KS_TENSOR_BY_TENSOR_RATIO,
                              outlook);
    KS_TRY(ks_merge(proposal->own, proposal, first, last, first, after));
  }
  return true;
}

static bool find(ks_proposal *proposal) {
  const ks_survey *survey = proposal->survey;
  const ks_review *review = proposal->review;
  finder at = {proposal, ks_scope_of_ranges(survey->graph, is_update),
               .zeroing = ks_scope_of_ranges(survey->graph, is_zeroing)};
  ks_merges *merges;
  KS_TRY(at.updates && at.zeroing && KS_OWN(proposal, merges));
  const ks_weighed_node *first = survey->work.items;
  part kind = NO_PART;
  bool zeroes = false;
  for (size_t i = 0; ks_of_framework(proposal) && i <= survey->work.count; i++) {
    const ks_weighed_node *own = survey->work.items + i;
    part next = i < survey->work.count ? part_of(&at, own) : NO_PART;
    KS_TRY(ks_poll_step(review->job, i));
    if (next == kind) continue;
    zeroes |= kind == ZEROING && own - first >= FEWEST_SINGLE_LAUNCHES;
    KS_TRY(merge_run(proposal, first, (size_t)(own - first), kind));
    first = own, kind = next;
  }
  if (zeroes && review->language == KS_PYTORCH)
    proposal->how = "Pass fused=True to the optimizer, and call zero_grad(set_to_none=True).";
  proposal->sign = ks_per_step(review->overview, merges->launches);
  return (proposal->summary =
              ks_format(review->job, "The optimizer takes %s, for %s of kernels.",
                        ks_say_each(review, llround(merges->launches), "launch", "launches"),
                        KS_NS(ks_per_step(review->overview, proposal->stake)))) != NULL;
}

const ks_fix ks_fused_optimizer_fix = {
    "Use a fused optimizer",
    "no optimizer is seen that is not fused",
    "costly_phase",
    {.columns = "item, share_pct, per_step_ns, launches",
     .table = "time_by",
     .timeline = true,
     .dimensions = "phase"},
    {[KS_PYTORCH] =
         "Pass fused=True to the optimizer, as in torch.optim.AdamW(params, fused=True).",
     [KS_JAX] = "Make the update a part of the jitted step.",
     [KS_TENSORFLOW] = "Compile the model with jit_compile=True.",
     [KS_CUDA] = "Update all tensors in one kernel."},
    find,
    ks_edit_merges,
};
