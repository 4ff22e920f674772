// Data that goes to the host and back, or that is sent again in every step, stays on the GPU.
//
// A recording has no addresses, so sizes stand for arrays. In a framework, what is sent in every
// step is the next batch, and only round trips count.
#include "findings/fixes/keep_on_gpu.h"

// A thread reads memory no faster, so with less time than that it has not touched the data.
static const double host_gb_per_s = 20;

// So many copies may lie between one to the host and its return.
enum { LOOK_AHEAD = 16 };

typedef struct {
  ks_launched copies;
  double bytes;
  const bool *round_trips;  // by big copy
} state;

bool ks_is_round_trip(const ks_proposal *proposal, size_t copy) {
  const state *own = proposal->own;
  return ks_of_framework(proposal) && own->round_trips[copy];
}

// By big copy; KS_NULL where it is not recorded.
static int64_t *find_sizes(const ks_survey *survey) {
  const ks_graph *graph = survey->graph;
  int64_t *sizes = ks_alloc(graph->job, survey->big_copies.count, sizeof *sizes);
  for (size_t i = 0; sizes && i < survey->big_copies.count; i++) {
    const ks_node *node = ks_node_of(survey, &survey->big_copies.items[i]);
    const ks_model *model = ks_view_of(graph, node)->model;
    sizes[i] = model->copy_bytes.items[ks_copy_number(model, node->source)];
    if (!ks_poll(graph->job)) return NULL;
  }
  return sizes;
}

static bool is_upload(const ks_survey *survey, size_t copy) {
  const ks_node *node = ks_node_of(survey, &survey->big_copies.items[copy]);
  return ks_node_type(survey->graph, node)->direction == KS_HOST_TO_DEVICE;
}

static bool is_same_step(const ks_survey *survey, size_t a, size_t b) {
  const ks_node *first = ks_node_of(survey, &survey->big_copies.items[a]),
                *second = ks_node_of(survey, &survey->big_copies.items[b]);
  const ks_model *model = ks_view_of(survey->graph, first)->model;
  return ks_step_of(model, first->source) == ks_step_of(model, second->source);
}

// Marks each copy to the host that one of its size follows back to the same GPU, and that one.
static bool mark_round_trips(const ks_proposal *proposal, const int64_t *sizes, bool *marked) {
  const ks_survey *survey = proposal->survey;
  const ks_key_place *places = survey->graph->keys.items;
  const ks_weighed_node *all = survey->big_copies.items;
  bool any = false;
  for (size_t out = 0; out < survey->big_copies.count; out++) {
    if (is_upload(survey, out) || sizes[out] == KS_NULL) continue;
    for (size_t in = out + 1;
         !marked[out] && in < KS_MIN(out + LOOK_AHEAD, survey->big_copies.count); in++) {
      if (!marked[in] && is_upload(survey, in) && sizes[in] == sizes[out] &&
          places[ks_node_of(survey, &all[in])->key].gpu ==
              places[ks_node_of(survey, &all[out])->key].gpu &&
          (!ks_of_framework(proposal) || is_same_step(survey, out, in)))
        any = marked[out] = marked[in] = true;
    }
  }
  return any;
}

static bool edit(ks_proposal *proposal, ks_change *change, ks_outlook outlook) {
  state *own = proposal->own;
  (void)outlook;
  return (own->copies.calls.nodes ||
          ks_find_launched(&own->copies, change->graph, own->copies.work)) &&
         ks_remove_work(change, &own->copies, 1);
}

static bool find(ks_proposal *proposal) {
  const ks_survey *survey = proposal->survey;
  const ks_review *review = proposal->review;
  const ks_overview *overview = review->overview;
  const int64_t *sizes = find_sizes(survey);
  bool *marked = ks_alloc(review->job, survey->big_copies.count, sizeof *marked);
  state *own;
  double all = 0;
  KS_TRY(sizes && marked && KS_OWN(proposal, own));
  for (size_t i = 0; i < survey->big_copies.count; i++)
    all += sizes[i] == KS_NULL ? 0 : survey->big_copies.items[i].weight * (double)sizes[i];
  bool returns = mark_round_trips(proposal, sizes, marked),
       repeats = overview->turns > overview->devices && !ks_of_framework(proposal);
  bool untouched =
      repeats && ks_idle_time(overview, KS_HOST_CAUSES | 1 << KS_CAUSE_MPI) < all / host_gb_per_s;
  own->copies.work = ks_nothing;
  own->round_trips = marked;
  for (size_t i = 0; i < survey->big_copies.count; i++) {
    const ks_weighed_node *copy = &survey->big_copies.items[i];
    // A host that works between the copies reads what comes back, but need not change what it
    // sends.
    if (!(repeats ? untouched || (returns && is_upload(survey, i)) : marked[i])) continue;
    proposal->stake += ks_weighed_time(survey, copy);
    own->bytes += sizes[i] == KS_NULL ? 0 : copy->weight * (double)sizes[i];
    KS_TRY(ks_choose_node(&own->copies.work, survey->graph, copy->node) &&
           ks_touch_copy(proposal, copy));
  }
  proposal->stake = fmin(proposal->stake, (double)overview->usage.busy);  // copies may overlap
  proposal->sign = ks_per_step(overview, all);
  proposal->objection = 4 * (double)overview->usage.exposed_copy < proposal->stake
                            ? "the copies run beside compute"
                            : NULL;
  proposal->may_be_partial = true;
  proposal->whose.work = 1 << KS_COPY;
  return (proposal->summary = ks_format(
              review->job,
              untouched ? "%s are copied for %s; the host has no time to use them."
              : repeats ? "%s are sent to the GPU again in every step, for %s."
                        : "%s go to the host and back, for %s.",
              KS_BYTES(ks_per_step(overview, own->bytes)),
              repeats && !untouched ? KS_NS(ks_per_step(overview, proposal->stake))
                                    : ks_say_uneven_cost(proposal, proposal->stake))) != NULL;
}

const ks_fix ks_keep_on_gpu_fix = {
    "Keep the data on the GPU",
    "no big copy goes to the host and back",
    "exposed_copies, pageable_copies, idle_copy",
    KS_COPY_EVIDENCE,
    {[KS_PYTORCH] = "Drop the .cpu() or .numpy() and the .to(device) after it, and do that work on "
                    "the tensor.",
     [KS_JAX] = "Do that work with jax.numpy inside the jitted step, in place of NumPy.",
     [KS_TENSORFLOW] = "Drop the .numpy() or py_function, and place that work on the GPU.",
     [KS_NUMBA] = "cuda.to_device the arrays once; passing a NumPy array copies it both ways at "
                  "each launch.",
     [KS_CUPY] =
         "Call cupy.asarray before the loop and .get() after it, and do the work between in CuPy.",
     [KS_JULIA] = "Make the CuArrays once, and call Array() only after the loop.",
     [KS_OPENACC] =
         "Put one acc data region around the loop, with update only for what the host needs.",
     [KS_OPENMP] =
         "Put one target data region around the loop, with target update for what the host needs.",
     [KS_CUDA] =
         "Copy the arrays in before the loop and out after it, unless they change on the host."},
    find,
    edit,
};
