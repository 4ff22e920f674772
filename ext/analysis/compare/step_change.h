// The change in the mean step between two runs, with its interval. docs/compare.md gives the
// reasoning.
#pragma once

#include "analysis/compare/change.h"
#include "analysis/loop.h"
#include "stats/mean_ratio.h"

typedef struct {
  const char *section, *item;
  const char *verdict, *note;  // each may be NULL
  double before, after;
  double low_pct, high_pct, p_value;  // NaN where there is no test
} ks_run_figure;

// The steps of one kind that both runs have.
typedef struct {
  const char *name;        // NULL where the runs' steps are not told apart
  size_t kinds[KS_SIDES];  // among each loop's
  size_t counts[KS_SIDES];
} ks_common_kind;

typedef struct {
  ks_job *job;
  const ks_loop *loops[KS_SIDES];
  double min_change_pct;
  double scales[KS_SIDES];  // what each side's steps are multiplied by

  // Set by ks_steps_pair.
  KS_VECTOR(ks_common_kind) kinds;
  const ks_job_step *stalls[KS_SIDES];  // a run's only slow step, which no interval counts; or NULL
} ks_step_pairing;

// Both loops have counted steps.
bool ks_steps_pair(ks_step_pairing *pairing);

static inline bool ks_is_compared(const ks_job_step *step, const ks_common_kind *kind, int side) {
  return step->counted && (!kind->name || step->kind == kind->kinds[side]);
}

// How many of a side's steps are of the kinds that both runs have.
size_t ks_steps_compared(const ks_step_pairing *pairing, int side);

// Its share of the earlier run's steps that are compared.
double ks_weight_of_kind(const ks_step_pairing *pairing, const ks_common_kind *kind);

// Sets all of a figure but its names and its note: of one of the kinds, or with NULL of them all in
// the earlier run's mix; and of one part of a step, or with KS_STEP_PART_COUNT of the whole.
bool ks_steps_compare(const ks_step_pairing *pairing, const ks_common_kind *kind, ks_step_part part,
                      ks_run_figure *figure);

// The same for one measurement of each run, which are its `before` and `after`.
void ks_compare_once(ks_run_figure *figure, double min_change_pct);
