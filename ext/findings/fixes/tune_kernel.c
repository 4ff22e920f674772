// A kernel with a known floor comes to what good kernels of its kind achieve. A library's kernels
// of one category go together, since one change of sizes or of library mends them all.
#include "findings/limits.h"
#include "findings/plan/fix.h"

// An earlier fix that is advised replaces the kernel.
static bool is_replaced(const ks_proposal *proposal, const ks_kernel_view *kernel) {
  for (const ks_proposal *own = proposal->all; own < proposal; own++) {
    if (ks_is_advised(own) && ks_touches_kernel(own, kernel)) return true;
  }
  return false;
}

// cuDNN runs these around a convolution whose tensors are not in the layout that it computes in.
static bool converts_layout(const ks_kernel_view *kernel) {
  return strstr(kernel->name, "nchwToNhwc") || strstr(kernel->name, "nhwcToNchw");
}

static bool propose_one_layout(ks_proposal *proposal) {
  static ks_wordings hows = {
      [KS_PYTORCH] = "Call .to(memory_format=torch.channels_last) on the model and on its input.",
      [KS_JAX] = "Give the convolutions NHWC arrays.",
      [KS_TENSORFLOW] = "Build the model with data_format=\"channels_last\".",
      [KS_CUDA] =
          "Give cuDNN its tensors and filters as CUDNN_TENSOR_NHWC, which is channels_last."};
  proposal->title = "Keep the tensors channels-last";
  proposal->how = ks_wording(hows, proposal->review->language);
  return (proposal->summary =
              ks_format(proposal->review->job, "Converting between NCHW and NHWC takes %s.",
                        ks_say_cost(proposal->review, proposal->stake))) != NULL;
}

static double excess_of(const ks_proposal *proposal, const ks_kernel_view *kernel) {
  if (converts_layout(kernel)) return (double)kernel->total;
  const ks_kernel_limit *limit = ks_limit_of(proposal->review->overview, kernel);
  const ks_verdict *verdict = &limit->verdict;
  // Samples that find no unit busy do not say how busy one could be.
  bool known =
      verdict->floor > 0 && (verdict->source == KS_BY_NCU || verdict->bound == KS_COMPUTE_LIMIT ||
                             verdict->bound == KS_MEMORY_LIMIT);
  return known && !kernel->communication && !is_replaced(proposal, kernel) ? ks_tunable_time(limit)
                                                                           : 0;
}

static bool edit(ks_proposal *proposal, ks_change *change, ks_outlook outlook) {
  double *factors = ks_unit_factors(change->graph),
         kept = ks_use_ratio(proposal, KS_TUNING_RATIO, outlook);
  KS_TRY(factors);
  for (size_t key = 0; key < change->graph->keys.count; key++) {
    const ks_kernel_view *kernel = proposal->survey->keys[key].kernel;
    if (kernel && ks_touches_kernel(proposal, kernel))
      factors[key] = 1 - (1 - kept) * excess_of(proposal, kernel) / (double)kernel->total;
  }
  return ks_scale_types(change, ks_everything, factors);
}

static bool find(ks_proposal *proposal) {
  const ks_review *review = proposal->review;
  const ks_kernel_views *kernels = &review->overview->kernels;
  const ks_kernel_view *top = NULL;
  double most = 0;
  proposal->sign = 0;  // of the conversions alone
  for (const ks_kernel_view *own = kernels->all.items; own < KS_END(&kernels->all); own++) {
    double excess = excess_of(proposal, own);
    proposal->sign += converts_layout(own) ? ks_per_step(review->overview, excess) : 0;
    if (excess > most) most = excess, top = own;
  }
  if (!top) return true;
  const ks_kernel_limit *limit = ks_limit_of(review->overview, top);
  size_t count = 0;
  for (const ks_kernel_view *own = kernels->all.items; own < KS_END(&kernels->all); own++) {
    bool alike =
        converts_layout(top) || converts_layout(own)
            ? converts_layout(top) == converts_layout(own)
            : own == top || (limit->verdict.source == KS_BY_SHAPES &&
                             own->category == top->category && excess_of(proposal, own) > 0);
    count += alike;
    KS_TRY(!alike || ks_touch_kernel(proposal, own, (double)own->total));
  }
  if (converts_layout(top)) return propose_one_layout(proposal);
  proposal->sign = proposal->sign > 0 ? NAN : 0;
  const char *clause = ks_say_limit(review, limit);
  proposal->how = ks_advise_tuning(review, top);
  proposal->title =
      count > 1 ? ks_format(review->job, "Tune %zu kernels, above all %s", count, top->label)
                : ks_format(review->job, "Tune %s", top->label);
  proposal->whose = (ks_time_choice){KS_ALL_WORK, .kernel = top->name};
  return clause && (proposal->summary = ks_format(review->job, "%s: %s.",
                                                  ks_say_cost(review, proposal->stake), clause));
}

const ks_fix ks_tune_kernel_fix = {
    "Tune a kernel",
    "no kernel with a known floor is far from it",
    "hot_kernel",
    KS_LIMIT_EVIDENCE,
    {[KS_CUDA] = "See what bounds it in speed_of_light."},
    find,
    edit,
};
