#include "findings/plan/proposals.h"

#include "findings/plan/unprofiled.h"

// Told the true change, replays of real pairs were off by a median of this share of the step.
static const double replay_error = 0.036;

// A change that does little leaves little to be wrong about.
static const double most_error_of_gain = 0.25;

const ks_fix *const ks_fixes[KS_FIX_COUNT] = {
    &ks_half_precision_fix, &ks_fused_attention_fix,  &ks_fused_optimizer_fix,
    &ks_load_ahead_fix,     &ks_prefetch_managed_fix, &ks_pin_memory_fix,
    &ks_reuse_memory_fix,   &ks_balance_ranks_fix,    &ks_fuse_fix,
    &ks_graphs_fix,         &ks_no_sync_fix,          &ks_keep_on_gpu_fix,
    &ks_overlap_copies_fix, &ks_overlap_comm_fix,     &ks_fill_gpu_fix,
    &ks_tune_kernel_fix,    &ks_host_code_fix};

// Each fix edits the graph once for each outlook.
static bool make_edits(ks_proposals *proposals, ks_fix_name name, ks_outlook outlook) {
  ks_proposal *own = &proposals->all[name];
  ks_change *edits = &own->changes[outlook];
  if (edits->graph) return true;
  edits->graph = proposals->survey.graph;
  return ks_fixes[name]->edit(own, edits, outlook);
}

static bool find_fix(ks_proposals *proposals, ks_fix_name name) {
  const ks_review *review = proposals->review;
  ks_proposal *own = &proposals->all[name];
  *own = (ks_proposal){review, &proposals->survey, .all = proposals->all};
  KS_TRY(ks_fixes[name]->find(own) && ks_job_ok(review->job));
  if (!own->title) own->title = ks_fixes[name]->title;
  own->how = ks_fit_to_vendor(
      review, own->how ? own->how : ks_wording(ks_fixes[name]->how, review->language));
  return ks_job_ok(review->job);
}

static bool survey_or_classify(void *context, size_t task) {
  ks_proposals *proposals = context;
  const ks_overview *overview = proposals->review->overview;
  return task ? ks_classes_admit(&(ks_change){.graph = overview->graph}, 1)
              : ks_survey_make(&proposals->survey, overview);
}

// Capturing a graph takes as long as finding all the other fixes.
static bool find_or_capture(void *context, size_t task) {
  ks_proposals *proposals = context;
  if (task)
    return !ks_is_advised(&proposals->all[KS_GRAPHS]) ||
           make_edits(proposals, KS_GRAPHS, KS_LIKELY);
  for (ks_fix_name name = 0; name < KS_FIX_COUNT; name++)
    KS_TRY(name == KS_GRAPHS || find_fix(proposals, name));
  return true;
}

bool ks_proposals_make(ks_proposals *proposals, const ks_review *review, bool for_plan) {
  const ks_graph *graph = review->overview->graph;
  int threads = ks_graph_threads(graph);
  size_t tasks = for_plan && threads > 1 ? 2 : 1;
  *proposals = (ks_proposals){review, .recorded = ks_outcome_of(graph, graph->body.bounds)};
  return ks_parallel_on(graph->job, threads, tasks, survey_or_classify, proposals) &&
         find_fix(proposals, KS_GRAPHS) &&
         ks_parallel_on(graph->job, threads, tasks, find_or_capture, proposals);
}

ks_fix_set ks_complete_fixes(const ks_proposals *proposals, ks_fix_set fixes) {
  for (ks_fix_name name = 0; name < KS_FIX_COUNT; name++)
    fixes |=
        fixes & KS_FIX(name) && proposals->all[name].stake > 0 ? proposals->all[name].needs : 0;
  return fixes;
}

typedef struct {
  ks_proposals *proposals;
  ks_fix_name names[KS_FIX_COUNT];
} preparation;

static bool prepare_fix(void *context, size_t number) {
  const preparation *all = context;
  return make_edits(all->proposals, all->names[number], KS_LIKELY);
}

bool ks_prepare_fixes(ks_proposals *proposals, ks_fix_set fixes) {
  const ks_graph *graph = proposals->survey.graph;
  preparation all = {.proposals = proposals};
  size_t count = 0;
  for (ks_fix_name name = 0; name < KS_FIX_COUNT; name++) {
    const ks_proposal *own = &proposals->all[name];
    if (fixes & KS_FIX(name) && own->stake > 0 && !own->changes[KS_LIKELY].graph)
      all.names[count++] = name;
  }
  return ks_parallel_on(graph->job, ks_graph_threads(graph), count, prepare_fix, &all);
}

bool ks_add_fixes(ks_change *change, ks_proposals *proposals, ks_fix_set fixes, ks_fix_set varied,
                  ks_outlook outlook) {
  for (ks_fix_name name = 0; name < KS_FIX_COUNT; name++) {
    ks_proposal *own = &proposals->all[name];
    ks_outlook taken = varied & KS_FIX(name) ? outlook : KS_LIKELY;
    if (!(fixes & KS_FIX(name)) || !(own->stake > 0)) continue;
    KS_TRY(make_edits(proposals, name, taken) && ks_change_add(change, &own->changes[taken]));
  }
  return true;
}

// The further replays that ranges need, gathered so that they share their passes.
enum { SURE, UNPROFILED_BEFORE, UNPROFILED_AFTER, SIDE_REPLAYS };

typedef struct {
  ks_change changes[KS_FIX_COUNT * SIDE_REPLAYS];
  ks_prediction predictions[KS_FIX_COUNT * SIDE_REPLAYS];
  size_t count;
  const ks_prediction *of[KS_FIX_COUNT][SIDE_REPLAYS];  // by range; NULL where none is needed
} side_replays;

// `also` and `removal` may be NULL.
static bool ask(side_replays *all, const ks_prediction **answer, ks_proposals *proposals,
                ks_fix_set fixes, const ks_change *also, const ks_change *removal) {
  ks_change *change = &all->changes[all->count];
  *change = (ks_change){.graph = proposals->survey.graph};
  *answer = &all->predictions[all->count++];
  return ks_add_fixes(change, proposals, fixes, 0, KS_LIKELY) &&
         (!also || ks_change_add(change, also)) && (!removal || ks_change_add(change, removal));
}

// Without those that the program may allow only in part.
static ks_fix_set sure_fixes(const ks_priced *priced) {
  ks_fix_set sure = priced->fixes;
  for (ks_fix_name name = 0; name < KS_FIX_COUNT; name++) {
    if (sure & KS_FIX(name) && priced->proposals->all[name].may_be_partial) sure &= ~KS_FIX(name);
  }
  return sure;
}

static bool ask_for_range(side_replays *all, const ks_prediction **answers,
                          const ks_priced *priced) {
  if (!priced->fixes) return true;
  ks_proposals *proposals = priced->proposals;
  ks_change *removal = &proposals->unprofiled;
  ks_fix_set sure = sure_fixes(priced), earlier = priced->earlier;
  if (sure != priced->fixes && (sure || (priced->also && priced->also->edits.count)))
    KS_TRY(ask(all, &answers[SURE], proposals, earlier | sure, priced->also, NULL));
  if (!removal->graph) {
    removal->graph = proposals->survey.graph;
    KS_TRY(ks_remove_profiler(removal, proposals->all));
  }
  return !removal->edits.count ||
         (ask(all, &answers[UNPROFILED_BEFORE], proposals, earlier, NULL, removal) &&
          ask(all, &answers[UNPROFILED_AFTER], proposals, earlier | priced->fixes, priced->also,
              removal));
}

static ks_time_range range_of(const ks_priced *priced, const ks_prediction *const *answers) {
  const ks_prediction *bare = answers[UNPROFILED_BEFORE], *bare_after = answers[UNPROFILED_AFTER];
  ks_time_range range = {.unprofiled_gain = NAN, .unprofiled_after = NAN};
  if (bare && !bare->failed && !bare_after->failed) {
    range.unprofiled_after = ks_outcome_time(bare_after->outcome);
    range.unprofiled_gain = ks_outcome_time(bare->outcome) - range.unprofiled_after;
  }
  const double *after = priced->after;
  double before = priced->before, likely = after[KS_LIKELY], gain = before - likely,
         sure = answers[SURE]                         ? ks_outcome_time(answers[SURE]->outcome)
                : sure_fixes(priced) == priced->fixes ? likely
                                                      : before;
  double in_part = sure - (sure - likely) * ks_ratios[KS_PART_MADE_RATIO].of[KS_WORST];
  double low = fmin(fmin(likely, before - range.unprofiled_gain),
                    fmin(after[KS_BEST], after[KS_WORST])),
         high = fmax(fmax(likely, in_part), fmax(after[KS_BEST], after[KS_WORST])),
         margin = fmin(replay_error * before, most_error_of_gain * fabs(gain));
  range.low = fmax(low - margin, low / 2);
  range.high = fmin(high + margin, fmax(high, gain < 0 ? INFINITY : before));
  return range;
}

bool ks_find_ranges(ks_time_range *ranges, const ks_priced *priced, size_t count) {
  side_replays all = {0};
  for (size_t i = 0; i < count; i++) KS_TRY(ask_for_range(&all, all.of[i], &priced[i]));
  KS_TRY(ks_predict(all.changes, all.count, all.predictions));
  for (size_t i = 0; i < count; i++) ranges[i] = range_of(&priced[i], all.of[i]);
  return true;
}

const char *ks_say_basis(const ks_proposal *proposal) {
  ks_text text = {.job = proposal->review->job};
  uint32_t used = proposal->ratios | (uint32_t)proposal->may_be_partial << KS_PART_MADE_RATIO;
  for (ks_ratio_name name = 0; name < KS_RATIO_COUNT; name++) {
    const ks_known_ratio *own = &ks_ratios[name];
    if (used >> name & 1)
      ks_text_printf(&text, "%s%s: %s (%s to %s; %s)", text.size ? ". " : "", own->what,
                     ks_format_real(own->of[KS_LIKELY], 2).text,
                     ks_format_real(fmin(own->of[KS_BEST], own->of[KS_WORST]), 2).text,
                     ks_format_real(fmax(own->of[KS_BEST], own->of[KS_WORST]), 2).text,
                     own->source);
  }
  return text.size ? ks_text_finish(&text) : NULL;
}
