#include "findings/plan/plan.h"

#include "analysis/path/caveat.h"

// Gains this close are a tie, since their ranges are wider.
static const double tie = 0.85;

// With no price, a fix is named if it surely shortens work that takes this much of the time.
enum { UNPRICED_STAKE_PCT = 10 };

// A step's range is from its other outlooks. They are priced where a round has room to spare, in
// the passes that two threads make at once.
enum {
  OTHERS = KS_OUTLOOKS - 1,
  MOST_OUTLOOKS = KS_LONGEST_PLAN * OTHERS,
  FULL_ROUND = 2 * KS_CHANGES_AT_ONCE
};

typedef struct {
  ks_plan *plan;
  ks_proposals *proposals;
  const ks_graph *graph;
  ks_fix_set made, open;
  ks_outcome now;
  double gains[KS_FIX_COUNT];  // of those that are open, as of the last round
  ks_outcome outcomes[KS_FIX_COUNT];
  ks_fix_set made_before[KS_LONGEST_PLAN + 1];  // each step, and after the last
  double outlooks[MOST_OUTLOOKS];               // by step
  size_t outlook_count;
} planner;

static double least_gain(const planner *at) {
  return fmax(KS_LEAST_GAIN_PCT * ks_outcome_time(at->now),
              KS_LEAST_GAIN_OF_WHOLE_PCT * ks_outcome_time(at->proposals->recorded)) /
         100;
}

// Most fixes save no more than they touch. The host's may, once the GPU has less to do.
static bool may_gain(const planner *at, const ks_proposal *own) {
  const ks_overview *overview = at->proposals->review->overview;
  double whole = ks_outcome_time(at->proposals->recorded),
         stake = own->stake + (own->kernel_times ? (double)overview->usage.idle : 0);
  return stake / (double)overview->usage.span * whole * (double)overview->devices >=
             least_gain(at) ||
         ((own->of_host || own->kernel_times) && at->made);
}

// Prices `count` changes, and after them up to `room` of the outlooks that are still to be.
static bool predict_with_outlooks(planner *at, ks_change *changes, size_t count, size_t room,
                                  ks_prediction *predictions) {
  size_t more = KS_MIN(room, at->plan->count * OTHERS - at->outlook_count);
  for (size_t i = 0; i < more; i++) {
    const ks_fix_set *made = &at->made_before[(at->outlook_count + i) / OTHERS];
    changes[count + i] = (ks_change){.graph = at->graph};
    KS_TRY(ks_add_fixes(&changes[count + i], at->proposals, made[1], made[1] & ~made[0],
                        KS_BEST + (at->outlook_count + i) % OTHERS));
  }
  KS_TRY(ks_predict(changes, count + more, predictions));
  for (size_t i = 0; i < more; i++)
    at->outlooks[at->outlook_count++] = ks_outcome_time(predictions[count + i].outcome);
  return true;
}

static bool price_open(planner *at) {
  ks_change changes[KS_FIX_COUNT + FULL_ROUND];
  ks_prediction predictions[KS_FIX_COUNT + FULL_ROUND];
  ks_fix_name names[KS_FIX_COUNT];
  ks_fix_set wanted = 0;
  size_t count = 0;
  for (ks_fix_name name = 0; name < KS_FIX_COUNT; name++) {
    at->gains[name] = 0;
    if (at->open & KS_FIX(name) && may_gain(at, &at->proposals->all[name]))
      names[count++] = name, wanted |= KS_FIX(name);
  }
  KS_TRY(ks_prepare_fixes(at->proposals, wanted));
  for (size_t i = 0; i < count; i++) {
    changes[i] = (ks_change){.graph = at->graph};
    KS_TRY(ks_add_fixes(&changes[i], at->proposals,
                        ks_complete_fixes(at->proposals, at->made | KS_FIX(names[i])), 0,
                        KS_LIKELY));
  }
  KS_TRY(predict_with_outlooks(at, changes, count, -count % FULL_ROUND, predictions));
  for (size_t i = 0; i < count; i++) {
    at->outcomes[names[i]] = predictions[i].outcome;
    if (!predictions[i].failed)
      at->gains[names[i]] = ks_outcome_time(at->now) - ks_outcome_time(predictions[i].outcome);
  }
  return true;
}

// One that needs another comes after it, if that is worth making by itself.
static bool is_ready(const planner *at, ks_fix_name name) {
  for (ks_fix_name other = 0; other < KS_FIX_COUNT; other++)
    KS_TRY(!(at->proposals->all[name].needs & KS_FIX(other)) || at->gains[other] < least_gain(at));
  return at->gains[name] >= least_gain(at);
}

static ks_fix_name choose(const planner *at) {
  double most = 0;
  for (ks_fix_name name = 0; name < KS_FIX_COUNT; name++)
    most = is_ready(at, name) ? fmax(most, at->gains[name]) : most;
  for (ks_fix_name name = 0; name < KS_FIX_COUNT; name++) {
    if (is_ready(at, name) && at->gains[name] >= tie * most && at->gains[name] > 0) return name;
  }
  return KS_NO_FIX;
}

static void note_alternative(const planner *at, ks_plan_step *step,
                             const double earlier[KS_FIX_COUNT]) {
  double least =
      fmax((ks_outcome_time(step->before) - ks_outcome_time(step->after)) / 4, least_gain(at));
  for (ks_fix_name name = 0; name < KS_FIX_COUNT; name++) {
    if (at->open & KS_FIX(name) && at->gains[name] < least_gain(at) &&
        earlier[name] > fmax(least, step->saved_instead))
      step->instead = name, step->saved_instead = earlier[name];
  }
  if (step->instead != KS_NO_FIX)
    step->with_instead =
        at->proposals->all[step->instead].needs & ~at->made_before[at->plan->count - 1];
}

static bool find_ranges(planner *at) {
  ks_change changes[MOST_OUTLOOKS];
  ks_prediction predictions[MOST_OUTLOOKS];
  ks_priced priced[KS_LONGEST_PLAN];
  ks_time_range ranges[KS_LONGEST_PLAN];
  KS_TRY(predict_with_outlooks(at, changes, 0, MOST_OUTLOOKS, predictions));
  for (size_t i = 0; i < at->plan->count; i++) {
    const ks_plan_step *step = &at->plan->steps[i];
    priced[i] = (ks_priced){
        at->proposals,
        at->made_before[i],
        at->made_before[i + 1] & ~at->made_before[i],
        NULL,
        ks_outcome_time(step->before),
        {ks_outcome_time(step->after), at->outlooks[i * OTHERS], at->outlooks[i * OTHERS + 1]}};
  }
  KS_TRY(ks_find_ranges(ranges, priced, at->plan->count));
  for (size_t i = 0; i < at->plan->count; i++) at->plan->steps[i].range = ranges[i];
  return true;
}

static void list_unpriced(ks_plan *plan, const ks_proposals *proposals, ks_fix_set open) {
  double least = UNPRICED_STAKE_PCT * (double)proposals->review->overview->usage.span / 100;
  while (plan->count < KS_LONGEST_PLAN) {
    ks_fix_name best = KS_NO_FIX;
    for (ks_fix_name name = 0; name < KS_FIX_COUNT; name++) {
      const ks_proposal *own = &proposals->all[name];
      if (open & KS_FIX(name) && (own->kernel_times || name == KS_KEEP_ON_GPU) &&
          own->stake >= least && (best == KS_NO_FIX || own->stake > proposals->all[best].stake))
        best = name;
    }
    if (best == KS_NO_FIX) return;
    plan->steps[plan->count++] = (ks_plan_step){best, .instead = KS_NO_FIX};
    open &= ~KS_FIX(best);
  }
}

bool ks_plan_make(ks_plan *plan, ks_proposals *proposals) {
  planner at = {plan, proposals, proposals->survey.graph, .now = proposals->recorded};
  *plan = (ks_plan){.is_priced = ks_graph_predicts(at.graph) && ks_outcome_time(at.now) > 0};
  for (ks_fix_name name = 0; name < KS_FIX_COUNT; name++)
    at.open |= ks_is_advised(&proposals->all[name]) ? KS_FIX(name) : 0;
  if (!plan->is_priced) return list_unpriced(plan, proposals, at.open), true;
  KS_TRY(price_open(&at));
  for (ks_fix_name next; plan->count < KS_LONGEST_PLAN && (next = choose(&at)) != KS_NO_FIX;) {
    ks_plan_step *step = &plan->steps[plan->count++];
    double earlier[KS_FIX_COUNT];
    memcpy(earlier, at.gains, sizeof earlier);
    *step = (ks_plan_step){next, at.now, at.outcomes[next], .instead = KS_NO_FIX};
    at.now = step->after;
    at.made = ks_complete_fixes(proposals, at.made | KS_FIX(next));
    at.made_before[plan->count] = at.made;
    at.open &= ~at.made;
    KS_TRY(price_open(&at));
    note_alternative(&at, step, earlier);
  }
  // Where the path is in doubt, a change of the GPU's work may save more than its replay does.
  for (ks_fix_name name = 0; name < KS_FIX_COUNT; name++) {
    if (at.gains[name] < least_gain(&at) &&
        (!at.graph->body.doubts.host_share || proposals->all[name].of_host))
      plan->futile |= at.open & KS_FIX(name);
  }
  return find_ranges(&at);
}
