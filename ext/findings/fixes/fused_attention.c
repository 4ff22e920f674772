// Attention that is written out, as a product, a softmax and a product, becomes one kernel. Its
// scores then never go to memory.
#include "findings/plan/merges.h"

// Scaling, a mask, casts and dropout lie between them.
enum { MOST_BETWEEN = 8 };

// Attention's softmax passes over all that the first product writes. One that takes less of the
// time is a router's or a classifier's, between products that have nothing to do with each other.
static const double least_softmax_share = 0.02;

// A fused kernel takes these multiples of what the best attention kernels need for its arithmetic.
static const double over_achievable[KS_OUTLOOKS] = {1.6, 1, 4};

// The nearest product from `from` on, by `step`, with nothing but pointwise work before it.
static const ks_weighed_node *find_product(const ks_survey *survey, const ks_weighed_node *from,
                                           const ks_weighed_node *bound, int step) {
  for (int i = 0; i <= MOST_BETWEEN && from != bound; i++) {
    const ks_kernel_view *kernel = ks_kernel_at(survey, from += step);
    if (kernel && kernel->category == KS_GEMM) return from;
    if (kernel && kernel->category != KS_ELEMENTWISE && kernel->category != KS_LAYOUT) break;
  }
  return NULL;
}

// NaN without shapes. A product of another operator is a linear layer's, and gives a negative time.
static double achievable_time(const ks_proposal *proposal, const ks_weighed_node *product) {
  const ks_graph *graph = proposal->survey->graph;
  const ks_node *node = ks_node_of(proposal->survey, product);
  const ks_model *model = ks_view_of(graph, node)->model;
  const ks_operation *launch = ks_node_operation(graph, node);
  const char *op = ks_operator_call_name(&model->host.operators, ks_demand_of(model, launch).call);
  ks_demand demand;
  if (op && ks_list_find("aten::mm, aten::addmm, aten::linear", (ks_slice){op, strlen(op)}) >= 0)
    return -1;
  if (!ks_launch_demands(model, launch, &demand) || demand.precision <= KS_TF32) return NAN;
  const ks_machines *machines =
      ks_limits_machines(&proposal->review->overview->limits, ks_file_of(graph, node));
  demand.kind = KS_ATTENTION_WORK, demand.bytes = 0;
  return ks_floor_of(ks_machine_of(machines, ks_type_of(model, launch)->device), demand).achievable;
}

static bool merge(ks_proposal *proposal, const ks_weighed_node *first,
                  const ks_weighed_node *softmax, const ks_weighed_node *last) {
  const ks_survey *survey = proposal->survey;
  double time = 0, least = 0, after[KS_OUTLOOKS];
  for (const ks_weighed_node *own = first; own <= last; own++) {
    const ks_kernel_view *kernel = ks_kernel_at(survey, own);
    double needed = kernel && kernel->category == KS_GEMM ? achievable_time(proposal, own) : 0;
    if (needed < 0) return true;
    least += needed;
    time += kernel ? (double)ks_node_of(survey, own)->own : 0;
  }
  if ((double)ks_node_of(survey, softmax)->own < least_softmax_share * time) return true;
  bool is_single = ks_kernel_traits_of(ks_kernel_at(survey, first)->name).element.bytes == 4;
  ks_ratio_name ratio = is_single ? KS_FUSED_FP32_ATTENTION_RATIO : KS_FUSED_ATTENTION_RATIO;
  for (ks_outlook outlook = 0; outlook < KS_OUTLOOKS; outlook++)
    after[outlook] =
        least > 0
            ? fmin(fmax(least * over_achievable[outlook], time * ks_ratios[ratio].of[KS_BEST]),
                   time)
            : time * ks_use_ratio(proposal, ratio, outlook);
  return ks_merge(proposal->own, proposal, first, last, softmax, after);
}

static bool find_on_stream(ks_proposal *proposal, const ks_weighed_node *start,
                           const ks_weighed_node *end) {
  const ks_survey *survey = proposal->survey;
  for (const ks_weighed_node *own = start; own < end; own++) {
    const ks_kernel_view *kernel = ks_kernel_at(survey, own);
    if (!kernel || kernel->category != KS_SOFTMAX || own == start) continue;
    const ks_weighed_node *first = find_product(survey, own, start, -1),
                          *last = find_product(survey, own, end - 1, 1), *more;
    if (!first || !last) continue;
    // The backward pass has two products on each side.
    bool backward = ks_contains_nocase(kernel->label, "backward");
    if (backward && (more = find_product(survey, first, start, -1))) first = more;
    if (backward && (more = find_product(survey, last, end - 1, 1))) last = more;
    KS_TRY(merge(proposal, first, own, last) && ks_poll(proposal->review->job));
    own = last;
    start = KS_MIN(last + 1, end - 1);
  }
  return true;
}

static bool find(ks_proposal *proposal) {
  const ks_survey *survey = proposal->survey;
  const ks_review *review = proposal->review;
  const ks_category_sum *sums = review->overview->kernels.categories;
  ks_merges *merges;
  KS_TRY(KS_OWN(proposal, merges));
  for (size_t i = 0; sums[KS_SOFTMAX].calls && i < survey->stream_ends.count; i++)
    KS_TRY(find_on_stream(proposal, survey->work.items + (i ? survey->stream_ends.items[i - 1] : 0),
                          survey->work.items + survey->stream_ends.items[i]));
  proposal->sign = proposal->stake / (proposal->stake + (double)sums[KS_ATTENTION].total);
  proposal->whose = (ks_time_choice){KS_ALL_WORK, .category = ks_category_name(KS_SOFTMAX)};
  return (proposal->summary = ks_format(review->job, "Its products and softmax take %s.",
                                        ks_say_cost(review, proposal->stake))) != NULL;
}

const ks_fix ks_fused_attention_fix = {
    "Use fused attention",
    "no softmax lies between two batched products",
    "hot_kernel",
    KS_CATEGORY_EVIDENCE,
    {[KS_PYTORCH] = "F.scaled_dot_product_attention(q, k, v), or attn_implementation=\"sdpa\" in "
                    "transformers.",
     [KS_JAX] = "jax.nn.dot_product_attention(q, k, v, implementation=\"cudnn\")",
     [KS_TENSORFLOW] =
         "keras.ops.dot_product_attention(q, k, v), under tf.function(jit_compile=True).",
     [KS_CUDA] = "Call a library's fused attention, such as FlashAttention's or cuDNN's."},
    find,
    ks_edit_merges,
};
