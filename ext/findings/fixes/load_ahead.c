// The input is prepared by other workers, and is ready when the step wants it.
#include "findings/fixes/load_ahead.h"

// An unnamed pause is a batch being made if a big copy to the GPU follows within this many calls.
enum { CALLS_TO_COPY = 12 };

// And if it takes this long.
enum { SHORTEST_BATCH_NS = 1000000 };

typedef struct {
  const ks_scope *loader;
  ks_choice named, unnamed;
  double *times;  // by pause: the part that is the input's
} state;

// Loading a model, a checkpoint or kernels is no input.
static bool is_loader(const char *name) {
  static const char *const signs[] = {
      "dataload",        "data load",       "data_load",  "load_data",       "load data",
      "load_batch",      "get_batch",       "next_batch", "batch_generator", "batch-generator",
      "next(",           "iteratorgetnext", "preprocess", "augment",         "data_iter",
      "input_pipeline",  "fetch_data",      "data_fetch", "read_batch",      "collate",
      "train_dataloader"};
  for (size_t i = 0; i < KS_COUNT(signs); i++) {
    if (ks_contains_nocase(name, signs[i])) return true;
  }
  return ks_equal_nocase(name, "load") || ks_equal_nocase(name, "data") ||
         ks_equal_nocase(name, "loading") || ks_equal_nocase(name, "input") ||
         ks_equal_nocase(name, "loader");
}

// The host's nodes shortly before the launch of a big copy to the GPU.
static uint8_t *find_before_uploads(const ks_survey *survey) {
  const ks_graph *graph = survey->graph;
  uint8_t *bits = ks_node_bits(graph);
  for (size_t i = 0; bits && i < survey->big_copies.count; i++) {
    const ks_node *copy = ks_node_of(survey, &survey->big_copies.items[i]);
    uint32_t at = ks_node_type(graph, copy)->direction == KS_HOST_TO_DEVICE ? copy->b : KS_NO_INDEX;
    for (int k = 0; k < CALLS_TO_COPY && at != KS_NO_INDEX && ks_is_on_host(ks_node_at(graph, at));
         k++, at = ks_node_at(graph, at)->a)
      ks_set_bit(bits, at);
  }
  return bits;
}

double ks_input_time(const ks_proposal *load_ahead, size_t pause) {
  return ks_is_advised(load_ahead) ? ((const state *)load_ahead->own)->times[pause] : 0;
}

static bool edit(ks_proposal *proposal, ks_change *change, ks_outlook outlook) {
  const state *own = proposal->own;
  const ks_overview *overview = proposal->review->overview;
  // Workers that take longer for a batch than the rest of the step does still hold it up.
  double loading = proposal->stake,
         rest = fmax((double)overview->usage.span - loading, (double)overview->usage.busy);
  double left = fmax(ks_use_ratio(proposal, KS_LOADER_RATIO, outlook) - rest / loading,
                     ks_use_ratio(proposal, KS_HAND_OVER_RATIO, outlook));
  return ks_scale_host(change, own->named, KS_HOST_CODE, own->loader, left) &&
         ks_scale_host(change, own->unnamed, KS_HOST_CODE, NULL, left);
}

// The one that holds the longest pause, where the ranges show that it has workers or none.
static void choose_how(ks_proposal *proposal, const ks_scope *loader) {
  for (size_t i = 0; proposal->review->language == KS_PYTORCH && i < loader->names.all.count; i++) {
    const char *name = ks_strings_at(&loader->names, i);
    if (strstr(name, "_SingleProcess"))
      proposal->how = "The DataLoader has no workers: pass num_workers=8 and pin_memory=True.";
    if (strstr(name, "_MultiProcessing"))
      proposal->how =
          "Its workers do not keep up: raise num_workers, or decode and augment on the GPU.";
  }
}

static bool find(ks_proposal *proposal) {
  const ks_survey *survey = proposal->survey;
  const ks_graph *graph = survey->graph;
  const ks_review *review = proposal->review;
  const uint8_t *before_uploads = find_before_uploads(survey);
  state *own;
  ks_scope_cursor cursor = {0};
  double named = 0, unnamed = 0;
  KS_TRY(before_uploads && KS_OWN(proposal, own) &&
         (own->loader = ks_scope_of_ranges(graph, is_loader)) &&
         (own->times = ks_alloc(review->job, survey->pauses.count, sizeof *own->times)));
  own->named = own->unnamed = ks_nothing;
  for (size_t i = 0; i < survey->pauses.count; i++) {
    const ks_pause *pause = &survey->pauses.items[i];
    double inside = (double)ks_time_in_scope(&cursor, own->loader, graph,
                                             ks_node_at(graph, pause->node), pause->time);
    bool feeds = inside == 0 && ks_has_bit(before_uploads, pause->node) && !pause->is_faulting &&
                 ks_length(pause->time) >= SHORTEST_BATCH_NS;
    own->times[i] = feeds ? (double)ks_length(pause->time) : inside;
    *(feeds ? &unnamed : &named) += pause->weight * own->times[i];
    KS_TRY(ks_poll_step(review->job, i) &&
           (own->times[i] == 0 ||
            (ks_choose_node(feeds ? &own->unnamed : &own->named, graph, pause->node) &&
             ks_touch_pause(proposal, pause, own->times[i]))));
  }
  proposal->stake = named + unnamed;
  proposal->sign = ks_per_step(review->overview, proposal->stake);
  // Elsewhere, what comes before a copy is as likely the step's own arithmetic.
  proposal->objection = !review->overview->turns ? KS_NEEDS_LOOP
                        : unnamed > named && !ks_of_framework(proposal)
                            ? "no range says that the pause is for input"
                        : unnamed > named && ks_rests(review->overview) ? KS_RESTS
                                                                        : NULL;
  proposal->whose.causes = KS_HOST_CAUSES;
  choose_how(proposal, own->loader);
  return (proposal->summary =
              ks_format(review->job,
                        named >= unnamed ? "Waiting for it takes %s."
                                         : "The pause before a batch is copied takes %s.",
                        ks_say_uneven_cost(proposal, proposal->stake))) != NULL;
}

const ks_fix ks_load_ahead_fix = {
    "Load the input ahead",
    "no pause lies in a loader's range, or before a big copy to the GPU",
    "idle_host, idle_os",
    {.columns = "start_ns, duration_ns, cause, nvtx, next_label",
     .table = "gpu_gaps",
     .timeline = true,
     .ending = "ORDER BY duration_ns DESC LIMIT 10"},
    {[KS_PYTORCH] = "Prepare batches in DataLoader(..., num_workers=8, pin_memory=True).",
     [KS_JAX] =
         "Prepare batches in worker processes, and jax.device_put the next while this one runs.",
     [KS_TENSORFLOW] =
         "dataset.map(..., num_parallel_calls=tf.data.AUTOTUNE).prefetch(tf.data.AUTOTUNE)",
     [KS_JULIA] =
         "Fill a Channel with batches from Threads.@spawn, or use DataLoader(parallel=true).",
     [KS_CUDA] =
         "Prepare the next input on other threads, in a second buffer, while the GPU works."},
    find,
    edit,
};
