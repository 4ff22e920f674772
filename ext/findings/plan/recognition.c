#include "findings/plan/recognition.h"

#include "analysis/path/caveat.h"

// Of a fix's sign, in a run that has the fix.
static const double most_left = 0.5;

// A fix that is predicted to save less of the time is as likely a side effect of another.
static const double least_gain = 0.002;

// Their signs are times or bytes, which a smaller batch or problem lowers with the kernels' time.
static const ks_fix_set of_size = KS_FIX(KS_LOAD_AHEAD) | KS_FIX(KS_FASTER_HOST_CODE) |
                                  KS_FIX(KS_KEEP_ON_GPU) | KS_FIX(KS_PREFETCH_MANAGED) |
                                  KS_FIX(KS_REUSE_MEMORY) | KS_FIX(KS_OVERLAP_COMM) |
                                  KS_FIX(KS_BALANCE_RANKS);

// Making the first also takes away the signs of the others.
static const struct {
  ks_fix_name fix;
  ks_fix_set hides;
} side_effects[] = {
    {KS_GRAPHS, KS_FIX(KS_FASTER_HOST_CODE) | KS_FIX(KS_NO_SYNC) | KS_FIX(KS_REUSE_MEMORY)},
    {KS_KEEP_ON_GPU, KS_FIX(KS_PIN_MEMORY) | KS_FIX(KS_OVERLAP_COPIES) | KS_FIX(KS_NO_SYNC) |
                         KS_FIX(KS_REUSE_MEMORY)},
    {KS_LOAD_AHEAD, KS_FIX(KS_FASTER_HOST_CODE)},
    {KS_PREFETCH_MANAGED, KS_FIX(KS_FASTER_HOST_CODE)},
    {KS_FUSE, KS_FIX(KS_FASTER_HOST_CODE)},
    {KS_BALANCE_RANKS, KS_FIX(KS_OVERLAP_COMM)},
};

static bool predict(ks_proposals *proposals, ks_fix_set fixes, size_t outlooks, double after[]) {
  ks_change changes[KS_OUTLOOKS];
  ks_prediction predictions[KS_OUTLOOKS];
  for (ks_outlook outlook = 0; outlook < outlooks; outlook++) {
    changes[outlook] = (ks_change){.graph = proposals->survey.graph};
    KS_TRY(ks_add_fixes(&changes[outlook], proposals, ks_complete_fixes(proposals, fixes), fixes,
                        outlook));
  }
  KS_TRY(ks_predict(changes, outlooks, predictions));
  for (size_t i = 0; i < outlooks; i++) after[i] = ks_outcome_time(predictions[i].outcome);
  return true;
}

static bool propose(void *sides, size_t side) {
  ks_proposals *own = (ks_proposals *)sides + side;
  return ks_proposals_make(own, own->review, false);
}

bool ks_recognise_fixes(ks_recognition *found, const ks_overview *before,
                        const ks_overview *after) {
  ks_review reviews[] = {ks_review_of(before), ks_review_of(after)};
  ks_proposals *sides = ks_alloc(before->job, 2, sizeof *sides);
  *found = (ks_recognition){0};
  if (!sides || !ks_graph_predicts(before->graph) || !before->turns != !after->turns) return sides;
  sides[0].review = &reviews[0], sides[1].review = &reviews[1];
  KS_TRY(ks_parallel_on(before->job, ks_graph_threads(before->graph), 2, propose, sides));
  double time = ks_outcome_time(sides->recorded), alone;
  double size = fmin(ks_per_step(after, (double)after->usage.compute) /
                         ks_per_step(before, (double)before->usage.compute),
                     1);
  for (ks_fix_name name = 0; name < KS_FIX_COUNT; name++) {
    const ks_proposal *own = &sides[0].all[name];
    double most = most_left * own->sign * (of_size & KS_FIX(name) ? size : 1);
    if (!(own->stake > 0 && own->sign > 0 && sides[1].all[name].sign < most)) continue;
    KS_TRY(predict(sides, KS_FIX(name), 1, &alone));
    if (alone < (1 - least_gain) * time) found->made |= KS_FIX(name);
  }
  for (size_t i = 0; i < KS_COUNT(side_effects); i++)
    found->made &= found->made & KS_FIX(side_effects[i].fix) ? ~side_effects[i].hides : ~0U;
  if (!found->made) return true;
  ks_priced priced = {sides, .fixes = ks_complete_fixes(sides, found->made), .before = time};
  ks_time_range range;
  KS_TRY(predict(sides, found->made, KS_OUTLOOKS, priced.after) &&
         ks_find_ranges(&range, &priced, 1));
  *found = (ks_recognition){found->made, *priced.after / time, range.low / time, range.high / time};
  return true;
}
