#include "findings/gains.h"

#include <math.h>

#include "analysis/path/caveat.h"
#include "analysis/path/shares.h"

// A kernel with less of its time on the path than this is off it.
static const double off_path_share = 0.1;

// A gain under this share of the span is within what a replay can tell.
static const double least_gain_pct = 0.1;

typedef struct {
  const ks_overview *overview;
  const ks_finding *finding;
} mending;

static bool is_mended(const void *context, size_t file, const ks_operation_type *type) {
  const mending *at = context;
  const ks_finding *finding = at->finding;
  const ks_mend_target target = finding->mend.target;
  if (target == KS_MEND_COMMUNICATION) return ks_counts_as(type) == KS_COMMUNICATION;
  if (type->work == KS_COPY)
    return !type->communicates &&
           (target == KS_MEND_COPIES || (target == KS_MEND_PAGEABLE_COPIES &&
                                         (type->from == KS_PAGEABLE || type->to == KS_PAGEABLE)));
  const ks_ranks *ranks = &at->overview->ranks;
  switch (target) {
    case KS_MEND_KERNEL:
      return (int64_t)at->overview->views.kernel_of[file][type->names[KS_DEMANGLED]] ==
             finding->kernel->series->key.kernel;
    case KS_MEND_CATEGORY:
      return strcmp(ks_category_name(type->category), finding->category) == 0;
    case KS_MEND_GRAPHS:
      return type->graph;
    case KS_MEND_SLOW_RANK:
      return type->work == KS_COMPUTE &&
             ks_rank_has(ranks, ranks->late, file, (ks_lane){type->pid, type->device, 0});
    default:
      return false;
  }
}

#define SERIES_KEY(file, kernel, of)                                                       \
  ((int64_t[]){(int64_t)(file), (int64_t)(kernel), (of)->pid, (of)->device, (of)->grid[0], \
               (of)->grid[1], (of)->grid[2], (of)->block[0], (of)->block[1], (of)->block[2]})

typedef struct {
  const ks_graph *graph;
  const ks_series_mend **by_key;
} series_rule;

static double shorten_series(const void *context, size_t file, const ks_operation *operation,
                             double duration) {
  const series_rule *rule = context;
  const ks_series_mend *mend =
      rule->by_key[rule->graph->files[file].first_key[KS_WORK_NODE] + operation->type];
  return duration > mend->above ? duration * mend->factor : duration;
}

static bool add_series(ks_change *change, const ks_mend *mend) {
  const ks_graph *graph = change->graph;
  ks_keys keys = {.job = graph->job, .width = 10};
  series_rule *rule = ks_alloc(graph->job, 1, sizeof *rule);
  bool *chosen = ks_alloc(graph->job, graph->keys.count, sizeof *chosen), any = false;
  const ks_series_mend **numbered = ks_alloc(graph->job, mend->series.count, sizeof *numbered);
  KS_TRY(rule && chosen && numbered &&
         (rule->by_key = ks_alloc(graph->job, graph->keys.count, sizeof *rule->by_key)));
  rule->graph = graph;
  for (size_t i = 0, number; i < mend->series.count; i++) {
    const ks_group_key *key = &mend->series.items[i].series->key;
    KS_TRY(ks_keys_add(&keys, SERIES_KEY(key->file, key->kernel, key), &number));
    numbered[number] = &mend->series.items[i];
  }
  for (size_t file = 0; file < graph->file_count; file++) {
    const ks_model *model = graph->files[file].view->model;
    for (size_t i = 0, number; i < model->types.count; i++) {
      const ks_operation_type *type = &model->types.items[i];
      size_t key = graph->files[file].first_key[KS_WORK_NODE] + i;
      any |= chosen[key] =
          type->work != KS_COPY &&
          ks_keys_find(
              &keys, SERIES_KEY(file, graph->all->kernel_of[file][type->names[KS_DEMANGLED]], type),
              &number);
      if (chosen[key]) rule->by_key[key] = numbered[number];
    }
  }
  return ks_set_durations(change, (ks_choice){chosen, NULL, !any}, shorten_series, rule);
}

static bool make_change(ks_change *change, const ks_overview *overview, const ks_finding *finding) {
  const ks_graph *graph = overview->graph;
  const ks_mend *mend = &finding->mend;
  ks_choice choice = ks_everything;
  const ks_scope *phase;
  *change = (ks_change){.graph = graph};
  switch (mend->target) {
    case KS_MEND_PHASE:
      return (phase = ks_scope_make(graph, KS_RANGE_SCOPE, finding->phase, false)) &&
             ks_scale_host(change, choice, KS_BETWEEN_CALLS | KS_ANY_CALL, phase, mend->factor) &&
             ks_narrow_to_scope(&choice, graph, phase) &&
             ks_scale_work(change, choice, mend->factor);
    case KS_MEND_HOST:
      return ks_scale_host(change, choice, KS_BETWEEN_CALLS | KS_IN_CALLS, NULL, mend->factor);
    case KS_MEND_HOST_CODE:
      return ks_scale_host(change, choice, KS_HOST_CODE, NULL, mend->factor);
    case KS_MEND_CALLS:
      return ks_choose_cause(&choice, graph, mend->cause) &&
             ks_scale_host(change, choice, KS_ANY_CALL, NULL, mend->factor);
    case KS_MEND_WAITS:
      return ks_remove_waits(change, choice);
    case KS_MEND_SERIES:
      return add_series(change, mend);
    default:
      return ks_choose_types(&choice, graph, is_mended, &(mending){overview, finding}) &&
             ks_scale_work(change, choice, mend->factor);
  }
}

typedef struct {
  const ks_review *review;
  ks_outcome recorded;
  bool walked;
  ks_path_shares path;
} predictor;

// "of a 114 ms step".
static const char *say_whole(const predictor *at) {
  const ks_overview *overview = at->review->overview;
  if (!overview->turns) return ks_format(overview->job, "of the %s span", KS_NS(at->recorded.span));
  double median = ks_loop_median(&overview->loop), mean = at->recorded.step;
  return ks_format(overview->job,
                   fabs(mean - median) <= median / 100 ? "of a %s step" : "of a mean step of %s",
                   KS_NS(mean));
}

// Only a hot kernel that gains little is worth the walk.
static bool find_off_path(predictor *at, const ks_finding *finding, bool *off) {
  const ks_overview *overview = at->review->overview;
  if (finding->mend.target != KS_MEND_KERNEL) return true;
  double limit = off_path_share * (double)finding->kernel->total / (double)overview->devices;
  if ((double)finding->saved >= limit) return true;
  KS_TRY(at->walked || ks_path_sum(overview->graph, NULL, false, &at->path));
  at->walked = *off = true;
  for (const ks_path_share *share = at->path.items; share < KS_END(&at->path); share++) {
    if (share->name && strcmp(share->label, finding->kernel->label) == 0)
      *off = (double)share->on_path < limit;
  }
  return true;
}

static bool is_of_host(const ks_finding *finding) {
  return finding->mend.target >= KS_MEND_HOST && finding->mend.target <= KS_MEND_WAITS;
}

static bool say_gain(predictor *at, ks_finding *finding) {
  const ks_overview *overview = at->review->overview;
  bool off = false;
  finding->saved_pct = ks_percent(finding->saved, at->recorded.span);
  KS_TRY(find_off_path(at, finding, &off));
  ks_text text = {.job = overview->job};
  ks_text_printf(&text, "%s %s, that saves ",
                 off ? "It is off the critical path, or nearly so: if" : "If",
                 finding->mend.assumption);
  if (!(finding->saved_pct >= least_gain_pct)) {
    ks_text_printf(&text, "next to nothing.");
  } else {
    const char *whole = say_whole(at);
    KS_TRY(whole);
    ks_text_printf(&text, "about %s %s.", KS_NS(finding->saved_per_step), whole);
    if (is_of_host(finding) && ks_host_is_inflated(&overview->overhead))
      ks_text_printf(&text, " Part of that is the profiler's.");
  }
  return (finding->gain = ks_text_finish(&text)) != NULL;
}

static bool is_replayed(const ks_finding *finding) {
  return finding->mend.target != KS_NO_MEND && finding->mend.target != KS_MEND_STEPS;
}

// For a gain that is a total over the devices, and no replay's.
static void save_at_most(const ks_overview *overview, ks_finding *finding) {
  finding->saved = finding->impact / overview->devices;
  finding->saved_per_step =
      overview->turns ? ks_per_step(overview, (double)finding->impact) : (double)finding->saved;
}

// A few slow launches may be over- or underrepresented in a sample, but their excess is known.
// Sets `scale` to NaN where the sample has none of them.
static bool correct_for_sample(const ks_change *change, const ks_mend *mend, double *scale) {
  double sampled, excess = 0;
  if (mend->target != KS_MEND_SERIES || !change->graph->weights) return true;
  for (const ks_series_mend *own = mend->series.items; own < KS_END(&mend->series); own++)
    excess += change->graph->files[own->series->key.file].left_out ? 0 : own->excess;
  if (!excess) return true;
  KS_TRY(ks_work_growth(change, &sampled));
  *scale = sampled < 0 ? excess / -sampled : NAN;
  return true;
}

static bool settle(const predictor *at, ks_finding *finding, const ks_change *change,
                   const ks_prediction *prediction) {
  const ks_overview *overview = at->review->overview;
  const ks_graph *graph = overview->graph;
  double scale = 1;
  KS_TRY(correct_for_sample(change, &finding->mend, &scale));
  if (prediction->failed || isnan(scale) || (graph->files_left_out && !change->edits.count))
    return true;
  int64_t saved = at->recorded.span - prediction->outcome.span;
  finding->saved =
      scale == 1 ? saved : llround(fmin(scale * (double)saved, (double)at->recorded.span));
  finding->saved_per_step = overview->turns && !isnan(at->recorded.step)
                                ? scale * (at->recorded.step - prediction->outcome.step)
                                : (double)finding->saved;
  bool of_host = is_of_host(finding);
  // A faster host closes other findings' gaps too, and this one must not claim those.
  if (of_host && finding->saved > finding->impact / overview->devices) {
    save_at_most(overview, finding);
    finding->mend.assumption = "these gaps closed";
  }
  // It is the path that is in doubt, and not the work.
  if (!of_host && graph->body.doubts.host_share &&
      (double)finding->saved < off_path_share * (double)finding->impact / (double)overview->devices)
    finding->saved = KS_NULL;
  return true;
}

bool ks_findings_predict(const ks_review *review) {
  const ks_overview *overview = review->overview;
  const ks_graph *graph = overview->graph;
  ks_finding *first = review->findings->items, *end = KS_END(review->findings);
  for (ks_finding *finding = first; finding < end; finding++) finding->saved = KS_NULL;
  if (!graph || !ks_graph_predicts(graph)) return true;

  ks_change *changes = ks_alloc(review->job, review->findings->count, sizeof *changes);
  ks_prediction *predictions = ks_alloc(review->job, review->findings->count, sizeof *predictions);
  size_t count = 0;
  KS_TRY(changes && predictions);
  for (const ks_finding *finding = first; finding < end; finding++) {
    if (is_replayed(finding)) KS_TRY(make_change(&changes[count++], overview, finding));
  }
  KS_TRY(ks_predict(changes, count, predictions));
  predictor at = {.review = review, .recorded = ks_outcome_of(graph, graph->body.bounds)};
  for (ks_finding *finding = first; finding < end; finding++) {
    if (is_replayed(finding)) KS_TRY(settle(&at, finding, changes++, predictions++));
    if (finding->mend.target == KS_MEND_STEPS) save_at_most(overview, finding);
    if (finding->saved == KS_NULL) continue;
    KS_TRY(say_gain(&at, finding));
    // A profiler's cycles are replayed side by side.
    if (overview->devices > overview->gpus)
      finding->saved =
          llround(fmin((double)finding->saved * (double)overview->devices / (double)overview->gpus,
                       (double)KS_TIME_LIMIT));
  }
  return true;
}
