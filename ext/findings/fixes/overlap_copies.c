// Big copies run on streams of their own, beside the kernels and each other.
#include "findings/fixes/keep_on_gpu.h"

// Copies that overlap this much of their time do so by design.
static const double overlapping = 0.2;

typedef struct {
  ks_choice copies;
  double times[2];  // to the GPU, and from it
  double hideable;
} state;

static bool edit(ks_proposal *proposal, ks_change *change, ks_outlook outlook) {
  const state *own = proposal->own;
  double sum = own->times[0] + own->times[1],
         both_ways = 2 * fmin(own->times[0], own->times[1]) / sum;
  // Moved aside, they would also hide behind the host's pauses, in which their data is being made.
  if (ks_idle_time(proposal->review->overview, KS_HOST_CAUSES) > own->hideable)
    return ks_scale_work(change, own->copies, 1 - fmin(own->hideable / sum, 1));
  return ks_scale_work(change, own->copies,
                       1 + both_ways * (ks_use_ratio(proposal, KS_BOTH_WAYS_RATIO, outlook) - 1)) &&
         ks_move_aside(change, own->copies, KS_PIPELINED);
}

static bool find(ks_proposal *proposal) {
  const ks_survey *survey = proposal->survey;
  const ks_review *review = proposal->review;
  const ks_usage *usage = &review->overview->usage;
  state *own;
  KS_TRY(KS_OWN(proposal, own));
  double needed = 0;
  own->copies = ks_nothing;
  for (const ks_weighed_node *copy = survey->big_copies.items; copy < KS_END(&survey->big_copies);
       copy++) {
    const ks_operation_type *type = ks_node_type(survey->graph, ks_node_of(survey, copy));
    if (ks_is_round_trip(&proposal->all[KS_KEEP_ON_GPU],
                         (size_t)(copy - survey->big_copies.items))) {
      needed += ks_weighed_time(survey, copy);
      continue;
    }
    own->times[type->direction == KS_DEVICE_TO_HOST] += ks_weighed_time(survey, copy);
    KS_TRY(ks_choose_node(&own->copies, survey->graph, copy->node) &&
           ks_touch_copy(proposal, copy));
  }
  double sum = own->times[0] + own->times[1];
  own->hideable = (double)usage->compute + fmin(own->times[0], own->times[1]);
  proposal->stake = fmin(sum, fmax((double)usage->exposed_copy - needed, 0));
  // The share of what could be hidden that is not.
  proposal->sign = 1 - fmin((sum - proposal->stake) / fmin(sum, own->hideable), 1);
  proposal->objection = review->overview->doubts_exposure
                            ? "the recording may lack what runs beside them"
                        : proposal->stake < (1 - overlapping) * sum ? "the copies overlap already"
                                                                    : NULL;
  proposal->needs = proposal->all[KS_PIN_MEMORY].stake > 0 ? KS_FIX(KS_PIN_MEMORY) : 0;
  if (own->times[1] > own->times[0] && review->language <= KS_PYTORCH)
    proposal->how = "Copy results out under torch.cuda.stream(side), to pinned tensors, with "
                    "non_blocking=True.";
  proposal->may_be_partial = true;
  proposal->whose.work = 1 << KS_COPY;
  return (proposal->summary =
              ks_format(review->job, "Big copies run for %s, with nothing beside them.",
                        ks_say_uneven_cost(proposal, proposal->stake))) != NULL;
}

const ks_fix ks_overlap_copies_fix = {
    "Copy beside the kernels",
    "no big copy runs alone but those that the next kernel needs back",
    "exposed_copies, pageable_copies, idle_copy",
    KS_COPY_EVIDENCE,
    {[KS_PYTORCH] =
         "Copy the next batch under torch.cuda.stream(side), pinned and with non_blocking=True.",
     [KS_JAX] = "jax.device_put the next batch before the step on this one.",
     [KS_TENSORFLOW] = "End the pipeline with tf.data.experimental.prefetch_to_device.",
     [KS_NUMBA] = "Split pinned data into chunks, and copy, launch and copy back each on its own "
                  "cuda.stream().",
     [KS_CUPY] = "Split pinned data into chunks, and set, compute and get each in its own "
                 "cupy.cuda.Stream.",
     [KS_JULIA] = "Split pinned data into chunks, and give each its own task with @async.",
     [KS_OPENACC] =
         "Split the data into chunks, and give each one's update and kernel its own async(n).",
     [KS_OPENMP] =
         "Split the data into chunks, each with target update and target under nowait and depend.",
     [KS_CUDA] = "Split pinned data into chunks, each with {api}MemcpyAsync and its kernel on its "
                 "own stream."},
    find,
    edit,
};
