// Big copies are of pinned memory, which the GPU reads with no staging on the host.
#include "findings/plan/fix.h"

// A pageable copy that would gain more than this is on a narrower link than the GPU can use.
static const double least_ratio = 0.3;

typedef struct {
  ks_choice copies;
  double bytes[2], time[2];  // pageable, and pinned
  double link;               // GB/s; 0 where it is not known
} state;

static void sum_rates(state *own, const ks_overview *overview) {
  const ks_groups *copies = &overview->copies;
  for (const ks_group *row = copies->all.items; row < KS_END(&copies->all); row++) {
    const char *name = ks_group_name(copies, row);
    size_t is_pinned = !ks_is_pageable(copies, row);
    bool crosses = strcmp(name, ks_direction_name(KS_HOST_TO_DEVICE)) == 0 ||
                   strcmp(name, ks_direction_name(KS_DEVICE_TO_HOST)) == 0;
    if (!crosses || row->sums->unsized ||
        (is_pinned && ks_sample_mean(&row->durations) < 10 * KS_BIG_COPY_NS))
      continue;
    own->bytes[is_pinned] += (double)row->sums->bytes;
    own->time[is_pinned] += (double)row->durations.total;
  }
}

static bool edit(ks_proposal *proposal, ks_change *change, ks_outlook outlook) {
  const state *own = proposal->own;
  const double *link = ks_ratios[KS_LINK_RATIO].of;
  // The program's own pinned copies show best what its link can do.
  double peak = own->time[1] > 0 ? link[KS_LIKELY] * own->bytes[1] / own->time[1] : own->link;
  double ratio = peak > 0 && own->time[0] > 0
                     ? ks_use_ratio(proposal, KS_LINK_RATIO, outlook) *
                           fmax(own->bytes[0] / own->time[0] / peak, least_ratio / link[KS_LIKELY])
                     : ks_use_ratio(proposal, KS_PINNED_RATIO, outlook);
  return ks_scale_work(change, own->copies, fmin(ratio, 1));
}

static bool find(ks_proposal *proposal) {
  const ks_survey *survey = proposal->survey;
  const ks_review *review = proposal->review;
  state *own;
  double all = 0, back = 0;
  KS_TRY(KS_OWN(proposal, own));
  own->copies = ks_nothing;
  for (const ks_weighed_node *copy = survey->big_copies.items; copy < KS_END(&survey->big_copies);
       copy++) {
    const ks_node *node = ks_node_of(survey, copy);
    const ks_operation_type *type = ks_node_type(survey->graph, node);
    all += ks_weighed_time(survey, copy);
    if (type->from != KS_PAGEABLE && type->to != KS_PAGEABLE) continue;
    const ks_machines *machines =
        ks_limits_machines(&review->overview->limits, ks_file_of(survey->graph, node));
    own->link = ks_link_of(ks_machine_of(machines, type->device), type->direction).gb_per_s;
    proposal->stake += ks_weighed_time(survey, copy);
    back += type->direction == KS_DEVICE_TO_HOST ? ks_weighed_time(survey, copy) : 0;
    KS_TRY(ks_choose_node(&own->copies, survey->graph, copy->node) &&
           ks_touch_copy(proposal, copy));
  }
  sum_rates(own, review->overview);
  proposal->sign = proposal->stake / all;
  // Pinning takes about as long as one copy.
  proposal->objection =
      review->overview->turns || survey->big_copies.count > 20 ? NULL : KS_NEEDS_LOOP;
  if (2 * back > proposal->stake && review->language <= KS_PYTORCH)
    proposal->how =
        "In place of .cpu(), copy_() into a tensor that is made once with pin_memory=True.";
  proposal->whose.work = 1 << KS_COPY;
  return (proposal->summary = ks_format(
              review->job, "Pageable memory is copied for %s%s%s%s.",
              ks_say_uneven_cost(proposal, proposal->stake), own->time[0] > 0 ? ", at " : "",
              own->time[0] > 0 ? ks_format_rate(own->bytes[0] / own->time[0]).text : "",
              own->time[0] > 0 ? " GB/s" : "")) != NULL;
}

const ks_fix ks_pin_memory_fix = {
    "Copy from pinned memory",
    "no big copy is of pageable memory",
    "pageable_copies, idle_copy",
    KS_COPY_EVIDENCE,
    {[KS_PYTORCH] = "DataLoader(..., pin_memory=True) or tensor.pin_memory(), then .to(device, "
                    "non_blocking=True).",
     [KS_JAX] =
         "Keep host arrays in memory_kind=\"pinned_host\", and move them with jax.device_put.",
     [KS_TENSORFLOW] = "End the pipeline with tf.data.experimental.prefetch_to_device.",
     [KS_NUMBA] = "Allocate the host's arrays with cuda.pinned_array.",
     [KS_CUPY] = "Allocate the host's arrays once with cupyx.empty_pinned.",
     [KS_JULIA] = "CUDA.pin the host's arrays once, and copyto! them.",
     [KS_OPENACC] =
         "Compile with -gpu=pinned, which is -gpu=mem:separate:pinnedalloc in newer compilers.",
     [KS_OPENMP] =
         "Compile with -gpu=pinned, or allocate with an allocator whose trait pinned is true.",
     [KS_CUDA] =
         "Allocate the host's buffers once with {api}MallocHost, or {api}HostRegister them."},
    find,
    edit,
};
