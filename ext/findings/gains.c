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
  if (type->work == KS_COPY)
    return target == KS_MEND_COPIES || (target == KS_MEND_PAGEABLE_COPIES &&
                                        (type->from == KS_PAGEABLE || type->to == KS_PAGEABLE));
  const ks_rank_record *slow = at->overview->ranks.all.items;
  switch (target) {
    case KS_MEND_KERNEL:
      return (int64_t)at->overview->views.kernel_of[file][type->names[KS_DEMANGLED]] ==
             finding->kernel->series->key.kernel;
    case KS_MEND_CATEGORY:
      return strcmp(ks_category_name(type->category), finding->category) == 0;
    case KS_MEND_GRAPHS:
      return type->graph;
    case KS_MEND_COMMUNICATION:
      return type->work == KS_COMMUNICATION;
    case KS_MEND_SLOW_RANK:
      return type->work == KS_COMPUTE && file == slow->file && type->pid == slow->usage.lane.pid &&
             type->device == slow->usage.lane.device;
    default:
      return false;
  }
}

#define SERIES_KEY(file, kernel, of)                                                       \
  ((int64_t[]){(int64_t)(file), (int64_t)(kernel), (of)->pid, (of)->device, (of)->grid[0], \
               (of)->grid[1], (of)->grid[2], (of)->block[0], (of)->block[1], (of)->block[2]})

static bool add_series(ks_change *change, const ks_mend *mend) {
  const ks_graph *graph = change->graph;
  ks_keys keys = {.job = graph->job, .width = 10};
  ks_scaling *scalings = ks_alloc(graph->job, mend->series.count, sizeof *scalings);
  KS_TRY(scalings);
  for (size_t i = 0, number; i < mend->series.count; i++) {
    const ks_series_mend *own = &mend->series.items[i];
    const ks_group_key *key = &own->series->key;
    KS_TRY(ks_keys_add(&keys, SERIES_KEY(key->file, key->kernel, key), &number));
    scalings[number] = (ks_scaling){own->above, own->factor - 1};
  }
  for (size_t file = 0; file < graph->file_count; file++) {
    const ks_view *view = graph->files[file].view;
    ks_scaling *by_type = ks_change_types(change, file);
    KS_TRY(by_type);
    for (size_t i = 0, number; i < view->model->types.count; i++) {
      const ks_operation_type *type = &view->model->types.items[i];
      if (type->work != KS_COPY &&
          ks_keys_find(
              &keys, SERIES_KEY(file, graph->all->kernel_of[file][type->names[KS_DEMANGLED]], type),
              &number))
        by_type[i] = scalings[number];
    }
  }
  return true;
}

static bool has_cause(const void *cause, const ks_calls *calls, size_t name) {
  return calls->kinds.items[name].cause == *(const ks_cause *)cause;
}

static bool is_any(const void *context, const ks_calls *calls, size_t name) {
  (void)context, (void)calls, (void)name;
  return true;
}

static bool make_change(ks_change *change, const ks_overview *overview, const ks_finding *finding) {
  const ks_mend *mend = &finding->mend;
  bool any = false;
  KS_TRY(ks_change_make(change, overview->graph, mend->factor));
  switch (mend->target) {
    case KS_MEND_PHASE:
      return ks_change_add_ranges(change, finding->phase, false, &any);
    case KS_MEND_HOST:
      change->host = true;
      return true;
    case KS_MEND_HOST_CODE:
      change->between_calls = true;
      return true;
    case KS_MEND_CALLS:
      return mend->cause == KS_CAUSE_MPI
                 ? ks_change_add_calls(change, KS_MPI_NODE, is_any, NULL, &any)
                 : ks_change_add_calls(change, KS_HOST_NODE, has_cause, &mend->cause, &any);
    case KS_MEND_WAITS:
      change->unblocks = true;
      return true;
    case KS_MEND_SERIES:
      return add_series(change, mend);
    default:
      return ks_change_add_types(change, is_mended, &(mending){overview, finding}, &any);
  }
}

typedef struct {
  const ks_review *review;
  ks_span span;
  bool walked;
  ks_path_shares path;
} predictor;

// "of a 114 ms step".
static const char *say_whole(const predictor *at) {
  const ks_overview *overview = at->review->overview;
  if (!overview->turns)
    return ks_format(overview->job, "of the %s span", KS_NS(ks_length(at->span.time)));
  double median = ks_loop_median(&overview->loop);
  double mean = ks_per_step(overview, (double)overview->usage.span);
  return fabs(mean - median) <= median / 10
             ? ks_format(overview->job, "of a %s step", KS_NS(median))
             : ks_format(overview->job, "of a mean step of %s", KS_NS(mean));
}

// Only a hot kernel that gains little is worth the walk.
static bool find_off_path(predictor *at, const ks_finding *finding, bool *off) {
  const ks_overview *overview = at->review->overview;
  if (finding->mend.target != KS_MEND_KERNEL) return true;
  double limit = off_path_share * (double)finding->kernel->total / (double)overview->devices;
  if ((double)finding->saved >= limit) return true;
  KS_TRY(at->walked || ks_path_sum(overview->graph, NULL, at->span, false, &at->path));
  at->walked = *off = true;
  for (const ks_path_share *share = at->path.items; share < KS_END(&at->path); share++) {
    if (share->name && strcmp(share->label, finding->kernel->label) == 0)
      *off = (double)share->on_path < limit;
  }
  return true;
}

static bool say_gain(predictor *at, ks_finding *finding) {
  const ks_overview *overview = at->review->overview;
  bool off = false;
  finding->saved_pct = ks_percent(finding->saved, ks_length(at->span.time));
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
    ks_text_printf(&text, "about %s %s.", KS_NS(ks_saved_per_step(overview, finding)), whole);
  }
  return (finding->gain = ks_text_finish(&text)) != NULL;
}

static bool is_replayed(const ks_finding *finding) {
  return finding->mend.target != KS_NO_MEND && finding->mend.target != KS_MEND_STEPS;
}

static void settle(const predictor *at, ks_finding *finding, const ks_replay *replay) {
  const ks_overview *overview = at->review->overview;
  if (replay->overflows) return;
  finding->saved =
      ks_length(at->span.time) - ks_length(ks_span_of(overview->graph, replay->bounds).time);
  // A faster host closes other findings' gaps too, and this one must not claim those.
  bool of_host = finding->mend.target >= KS_MEND_HOST && finding->mend.target <= KS_MEND_WAITS;
  if (of_host && finding->saved > finding->impact / overview->devices) {
    finding->saved = finding->impact / overview->devices;
    finding->mend.assumption = "these gaps closed";
  }
}

bool ks_findings_predict(const ks_review *review) {
  const ks_overview *overview = review->overview;
  const ks_graph *graph = overview->graph;
  ks_finding *first = review->findings->items, *end = KS_END(review->findings);
  for (ks_finding *finding = first; finding < end; finding++) finding->saved = KS_NULL;
  if (!graph || !ks_graph_predicts(graph)) return true;

  ks_replay *replays = ks_alloc(review->job, review->findings->count, sizeof *replays);
  size_t count = 0;
  KS_TRY(replays);
  for (const ks_finding *finding = first; finding < end; finding++) {
    if (is_replayed(finding)) KS_TRY(make_change(&replays[count++].change, overview, finding));
  }
  KS_TRY(ks_replay_all(graph, replays, count));
  predictor at = {.review = review, .span = ks_span_of(graph, graph->bounds.items)};
  for (ks_finding *finding = first; finding < end; finding++) {
    if (is_replayed(finding)) settle(&at, finding, replays++);
    if (finding->mend.target == KS_MEND_STEPS) finding->saved = finding->impact / overview->devices;
    if (finding->saved != KS_NULL) KS_TRY(say_gain(&at, finding));
  }
  return true;
}

const char *ks_gains_caveat(const ks_overview *overview) {
  if (overview->graph) return ks_graph_caveat(overview->graph);
  return ks_format(overview->job,
                   "No gain is predicted, as the files take over %d GB and a replay holds them all "
                   "in memory; give fewer of them, or ask what_if.",
                   KS_MOST_REPLAYED_GB);
}
