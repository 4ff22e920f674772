// What to fix in a profile, ranked by the time at stake. docs/findings.md gives each rule.
#pragma once

#include "findings/mend.h"

// One launch, for ncu to profile.
typedef struct {
  const ks_group *series;  // NULL for none
  ks_timed launch;
} ks_chosen_launch;

// Text is plain, and holds names from the profile as they are.
typedef struct {
  const char *kind;
  int64_t impact;     // an upper bound on the time that a fix saves
  double impact_pct;  // of the overview's span
  const char *summary, *advice, *evidence_sql;
  const char *next_command;      // or NULL
  const ks_kernel_view *kernel;  // the one that it is mostly about, or NULL
  const char *category, *phase;  // likewise
  bool only_measures;            // its advice is to measure more, since no mend is known yet
  bool ends_run;                 // it saves no time, but comes before all that do
  ks_culprit culprit;            // whose its time is
  ks_chosen_launch example;      // becomes next_command

  ks_mend mend;
  int64_t saved;  // by that, of the run's length; KS_NULL where it is not predicted
  double saved_pct;
  double saved_per_step;  // of the mean step; without steps, `saved`
  const char *gain;       // then NULL; else a sentence with the assumption and the gain
} ks_finding;

typedef KS_VECTOR(ks_finding) ks_findings;

#define KS_START_UP "start_up"

// Biggest impact first, but start-up last, in the overview's job. The ncu lines cost one more pass
// over the launches, and are left out unless `commands` is set.
bool ks_findings_make(const ks_overview *overview, bool commands, ks_findings *findings);

// Its gain or, where none is predicted, half of its impact on one GPU.
double ks_expected_gain(const ks_overview *overview, const ks_finding *finding);

// Puts the biggest of those first instead.
bool ks_findings_rank(const ks_overview *overview, ks_findings *findings);
