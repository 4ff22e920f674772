// Whether a run got faster, and what explains it. docs/compare.md gives the reasoning.
#pragma once

#include "analysis/compare/step_mix.h"

typedef struct {
  // Set by the caller: two overviews that are ready to load.
  ks_overview sides[KS_SIDES];
  double min_change_pct;

  ks_overview unloaded[KS_SIDES];  // as they were given

  // The answer, the kinds of step, and from `first_part` on the parts of a step in their order.
  // Within each later section, the biggest change comes first.
  KS_VECTOR(ks_run_figure) figures;
  size_t first_part;
  bool by_step;
  bool whole_loop;  // its steps are other units of work, so the figures are of them all together
  bool like_work;   // a step of one side, or else its whole run, may stand beside the other's
  double turns[KS_SIDES];      // what each side's totals are divided by
  ks_step_pairing steps;       // where it is by step
  ks_step_mix mix;             // of the steps that the verdict counts
  const char *gpus[KS_SIDES];  // their models, where those differ; else NULL
} ks_run_change;

bool ks_runs_compare(ks_run_change *runs);

// Whether a mean step is anything else than the sides' own totals, divided by `turns`.
static inline bool ks_is_remixed(const ks_run_change *runs) {
  return runs->mix.items->sides != runs->sides;
}

// Both sides, for their main kind of step and with their graphs; NULL on a failure.
const ks_overview *ks_sides_replay(const ks_run_change *runs);

static inline double ks_figure_change_pct(const ks_run_figure *figure) {
  return ks_percent_change(figure->before, figure->after);
}

// Whether a kernel's totals over the same steps, divided by `turns`, compare step with step.
static inline bool ks_compares_steps(const ks_run_change *runs) {
  return runs->by_step && runs->like_work;
}
