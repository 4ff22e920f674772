// The program's own code, which the GPU waits for, gets quicker or runs beside it.
#include "findings/sampled/host_code.h"
#include "findings/code.h"
#include "findings/fixes/load_ahead.h"

// With less idle time than this, the pauses are as likely waits that no call records.
enum { LEAST_IDLE_PCT = 3 };

typedef struct {
  ks_choice pauses;
  double own_share;  // of their time; the rest is the profiler's
} state;

static bool edit(ks_proposal *proposal, ks_change *change, ks_outlook outlook) {
  const state *own = proposal->own;
  return ks_scale_host(
      change, own->pauses, KS_HOST_CODE, NULL,
      1 - own->own_share * (1 - ks_use_ratio(proposal, KS_HOST_CODE_RATIO, outlook)));
}

// The kernel that is launched next after a pause, or NULL.
static const char *find_next(const ks_graph *graph, const ks_pause *pause) {
  enum { LOOK_AHEAD = 200 };
  for (size_t i = pause->node; i < KS_MIN(graph->body.nodes.count, pause->node + LOOK_AHEAD); i++) {
    const ks_node *node = ks_node_at(graph, i);
    if (node->kind == KS_WORK_NODE && ks_node_type(graph, node)->work != KS_COPY &&
        node->end > pause->time.end)
      return ks_type_label(graph, ks_file_of(graph, node), ks_node_type(graph, node));
  }
  return NULL;
}

static const char *say_place(const ks_proposal *proposal, const ks_pause *longest) {
  const ks_overview *overview = proposal->review->overview;
  const char *function = ks_top_host_function(overview);
  if (function) return ks_format(overview->job, "most of all in %s", function);
  const char *next = longest ? find_next(proposal->survey->graph, longest) : NULL;
  return next ? ks_format(overview->job, "most of all before %s", next) : NULL;
}

static bool find(ks_proposal *proposal) {
  const ks_survey *survey = proposal->survey;
  const ks_review *review = proposal->review;
  const ks_overview *overview = review->overview;
  const ks_pause *longest = NULL;
  state *all;
  double time = 0;
  // Shorter stretches are the cost of launching, which is for graphs and fusion to lower.
  int64_t shortest = ks_is_advised(&proposal->all[KS_GRAPHS]) ? ks_longest_dispatch(proposal) : 0;
  KS_TRY(KS_OWN(proposal, all));
  all->pauses = ks_nothing;
  for (size_t i = 0; i < survey->pauses.count; i++) {
    const ks_pause *own = &survey->pauses.items[i];
    double length = (double)ks_length(own->time);
    // With no steps, what comes before the main kernels is the run's start-up.
    int64_t begins =
        overview->files[ks_file_of(survey->graph, ks_node_at(survey->graph, own->node))]
            .waits.work_begins;
    if (ks_length(own->time) < shortest || own->time.end <= begins || own->is_faulting ||
        2 * ks_input_time(&proposal->all[KS_LOAD_AHEAD], i) > length)
      continue;
    time += own->weight * length;
    if (!longest || own->weight * length > longest->weight * (double)ks_length(longest->time))
      longest = own;
    KS_TRY(ks_choose_node(&all->pauses, survey->graph, own->node) &&
           ks_touch_pause(proposal, own, length));
  }
  double idle = ks_idle_time(overview, KS_HOST_CAUSES);
  bool is_blocked = 2 * ks_idle_time(overview, 1 << KS_CAUSE_OS) > idle;
  all->own_share =
      time > 0 ? fmax(1 - ks_idle_time(overview, 1 << KS_CAUSE_PROFILER) / time, 0) : 0;
  time *= all->own_share;
  proposal->stake = fmin(time, fmax(idle, 1));
  proposal->objection = 100 * idle < LEAST_IDLE_PCT * (double)overview->usage.span
                            ? "the GPU seldom waits for the host's code"
                        : ks_rests(overview) ? KS_RESTS
                                             : NULL;
  proposal->keeps_advice = true;
  // Inside a compiled function, the host's time is JAX's own.
  const char *phase = ks_idle_phase(overview);
  if (phase && ks_slice_starts(ks_slice_of(phase), "PjitFunction("))
    proposal->how = "That is JAX's dispatch: wait for results less often, or lax.scan several "
                    "steps in one call.";
  if (is_blocked)
    proposal->how =
        "Make that call on another thread, ahead of its need, or speed up what it waits for.";
  proposal->sign = ks_per_step(overview, time);
  proposal->whose.causes =
      ks_knows_host_code(overview) && !(overview->whose.languages & KS_IN_PYTHON) ? 0
                                                                                  : KS_HOST_CAUSES;
  proposal->of_host = true;
  proposal->place = say_place(proposal, longest);
  const char *call = ks_blocking_call(overview);
  return (proposal->summary =
              ks_format(review->job, "It %s%s for %s.", is_blocked ? "is blocked in " : "runs",
                        !is_blocked ? ""
                        : call      ? call
                                    : "the system",
                        ks_say_uneven_cost(proposal, time))) != NULL;
}

const ks_fix ks_host_code_fix = {
    "Speed up the host's code, or run it beside the GPU",
    "the launching threads never pause",
    "idle_host, idle_os",
    {.columns = "start_ns, duration_ns, cause, nvtx, next_label",
     .table = "gpu_gaps",
     .timeline = true,
     .ending = "ORDER BY duration_ns DESC LIMIT 10"},
    {[KS_PYTORCH] =
         "Do that work on tensors on the GPU, or in a thread while the GPU runs the last launches.",
     [KS_JAX] =
         "Move that work inside the jitted step, or do it before asking for the step's results.",
     [KS_TENSORFLOW] = "Move that work into the tf.function, or into the tf.data pipeline.",
     [KS_NUMBA] = "Make that code a kernel, or compile it with @njit(parallel=True).",
     [KS_CUPY] =
         "Do that work on CuPy's arrays, or in a thread while the GPU runs the last launches.",
     [KS_JULIA] = "Run that code on the CuArrays, or spread it with Threads.@threads.",
     [KS_OPENACC] =
         "Offload that loop too, with acc parallel loop, or run it while async kernels do.",
     [KS_OPENMP] = "Offload that loop too, with target teams loop, or give it a parallel for.",
     [KS_CUDA] =
         "Move that work into a kernel or onto more threads, or launch the GPU's work before it."},
    find,
    edit,
};
