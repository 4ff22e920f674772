// The steps that a verdict counts, weighed as it weighs them, for all that explains it. Else a run
// that only records more decodes for each prefill would seem to compute less.
#pragma once

#include "analysis/compare/step_change.h"
#include "analysis/overview.h"

// Some of both runs' steps.
typedef struct {
  const ks_overview *sides;  // all zeros where the selection has no launch in them
  ks_step_choice steps[KS_SIDES];
  double weights[KS_SIDES];  // of their totals, in the total of a side
} ks_step_share;

typedef KS_VECTOR(ks_step_share) ks_step_mix;

// A share for each kind of step, in the earlier run's proportions; or one, of the loaded `sides`
// themselves, where those serve. `unloaded` are the same as they were given, and `turns` what their
// totals are divided by.
bool ks_mix_steps(ks_step_mix *mix, const ks_step_pairing *pairing, const ks_overview *sides,
                  const ks_overview *unloaded, const double turns[KS_SIDES]);

static inline ks_step_share ks_as_recorded(const ks_overview *sides) {
  return (ks_step_share){.sides = sides, .weights = {1, 1}};
}

// Narrows a selection to a share's steps. These are whole, where a window cuts through them.
static inline void ks_select_share(ks_selection *selection, const ks_step_share *share, int side) {
  selection->steps = share->steps[side];
  selection->from = INT64_MIN, selection->to = INT64_MAX;
}

// Whether the job failed only because a share has no launch. If so it goes on.
bool ks_take_empty_share(ks_job *job);
