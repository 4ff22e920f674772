// A step's launches are replayed from a graph, so that the host no longer makes them one by one.
#include "findings/plan/fix.h"

typedef struct {
  bool found;
  ks_launched captured;
} state;

static bool is_capturable(const void *context, size_t file, const ks_operation_type *type) {
  (void)context, (void)file;
  return type->from != KS_PAGEABLE && type->to != KS_PAGEABLE;
}

static bool edit(ks_proposal *proposal, ks_change *change, ks_outlook outlook) {
  state *own = proposal->own;
  ks_choice work;
  KS_TRY(own->found ||
         (ks_choose_types(&work, change->graph, is_capturable, NULL) &&
          ks_find_captured(&own->captured, change->graph, work, ks_longest_dispatch(proposal),
                           ks_has_tiny_steps(proposal))));
  own->found = true;
  return ks_replay_from_graph(change, &own->captured,
                              ks_use_ratio(proposal, KS_REPLAY_RATIO, outlook));
}

static bool find(ks_proposal *proposal) {
  const ks_survey *survey = proposal->survey;
  const ks_review *review = proposal->review;
  const ks_overview *overview = review->overview;
  const ks_vendor *vendor = ks_overview_help(overview)->vendor;
  state *own;
  KS_TRY(KS_OWN(proposal, own));
  proposal->sign = survey->launches / (survey->launches + survey->replayed);
  // The GPU may have no gaps now, and yet wait for its launches once other fixes are made.
  proposal->stake = survey->launches > 0 ? fmax((double)overview->usage.idle, 1) : 0;
  proposal->objection =
      survey->replayed > survey->launches ? "most kernels are replayed from a graph"
      : !overview->turns                  ? KS_NEEDS_LOOP
      : overview->loop.trend              ? "the launches change from step to step"
      : vendor == &ks_other_maker         ? "this maker's runtime is not known to have graphs"
                                          : NULL;
  proposal->of_host = true;
  proposal->title = ks_format(review->job, "Replay the launches from a %s graph", vendor->api);
  proposal->summary = ks_format(
      review->job, "The host makes %s, for kernels that average %s.",
      ks_say_each(review, llround(survey->launches), "launch", "launches"),
      KS_NS((double)overview->kernels.total / (double)KS_MAX(overview->kernels.calls, 1)));
  return ks_job_ok(review->job);
}

const ks_fix ks_graphs_fix = {
    "Replay the launches from a graph",
    "all kernels are replayed from graphs",
    "launch_bound, idle_launch, idle_host, idle_api, idle_queued, costly_phase",
    KS_IDLE_EVIDENCE,
    {[KS_LLM_SERVER] =
         "Drop vLLM's --enforce-eager or SGLang's --disable-cuda-graph; capture this batch size.",
     [KS_PYTORCH] = "torch.compile(model, mode=\"reduce-overhead\"), or torch.cuda.graph; shapes "
                    "must be fixed.",
     [KS_JAX] = "Put the whole step under one jax.jit, and many steps in a lax.scan.",
     [KS_TENSORFLOW] =
         "Put the step under tf.function(jit_compile=True), and raise steps_per_execution.",
     [KS_ENGINE] = "Capture enqueueV3, as trtexec --useCudaGraph does, or set ONNX Runtime's "
                   "enable_cuda_graph.",
     [KS_NUMBA] =
         "Capture the launches with CuPy's stream.begin_capture(), or loop inside one kernel.",
     [KS_CUPY] = "Record the step between stream.begin_capture() and end_capture(), then call "
                 "graph.launch().",
     [KS_JULIA] = "Put CUDA.@captured before the loop's body.",
     [KS_OPENACC] = "Give the kernels async(1), and capture the stream of acc_get_cuda_stream(1).",
     [KS_OPENMP] =
         "OpenMP has no graphs before taskgraph: use nowait with depend, or merge target regions.",
     [KS_CUDA] =
         "Record the launches once with {api}StreamBeginCapture, then call {api}GraphLaunch."},
    find,
    edit,
};
