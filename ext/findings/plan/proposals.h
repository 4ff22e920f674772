// Every fix for one recording, and the price of any set of them. A set has one price, whoever asks.
#pragma once

#include "analysis/path/replay.h"
#include "findings/plan/fix.h"

typedef struct {
  const ks_review *review;
  ks_survey survey;
  ks_proposal all[KS_FIX_COUNT];
  ks_outcome recorded;
  ks_change unprofiled;  // made at its first need
} ks_proposals;

extern const ks_fix *const ks_fixes[KS_FIX_COUNT];

// The review's overview has a graph. They must then stay where they are.
// With `for_plan`, a second thread meanwhile does what pricing them is sure to need.
bool ks_proposals_make(ks_proposals *proposals, const ks_review *review, bool for_plan);

// With those that they need.
ks_fix_set ks_complete_fixes(const ks_proposals *proposals, ks_fix_set fixes);

// Adds the edits of a complete set: those of `varied` with this outlook, and the others as is
// likely.
bool ks_add_fixes(ks_change *change, ks_proposals *proposals, ks_fix_set fixes, ks_fix_set varied,
                  ks_outlook outlook);

// Makes the likely edits of these ahead of that, side by side.
bool ks_prepare_fixes(ks_proposals *proposals, ks_fix_set fixes);

// The mean step or, without steps, the span.
static inline double ks_outcome_time(ks_outcome outcome) {
  return isnan(outcome.step) ? (double)outcome.span : outcome.step;
}

// Between which times the real one should fall.
typedef struct {
  double low, high;
  double unprofiled_gain, unprofiled_after;  // NaN where the profiler costs the host little
} ks_time_range;

typedef struct {
  ks_proposals *proposals;    // NULL where there are no fixes
  ks_fix_set earlier, fixes;  // the first are made in `before` too
  const ks_change *also;      // made with the second, or NULL
  double before, after[KS_OUTLOOKS];
} ks_priced;

// Of at most KS_FIX_COUNT.
bool ks_find_ranges(ks_time_range *ranges, const ks_priced *priced, size_t count);

// The ratios that a fix's price rests on, with their sources; NULL where it has used none.
const char *ks_say_basis(const ks_proposal *proposal);
