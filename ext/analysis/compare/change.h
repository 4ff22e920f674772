// How one kernel changed between two runs. docs/compare.md gives the reasoning.
#pragma once

#include "stats/sample.h"

enum { KS_DEFAULT_MIN_CHANGE_PCT = 5 };

enum { KS_BEFORE, KS_AFTER, KS_SIDES };

// The argument that names a side's files, and opens its errors.
static inline const char *ks_side_argument(int side) {
  return side == KS_BEFORE ? "before_profile" : "after_profile";
}

// NaN for a change from 0.
double ks_percent_change(double before, double after);

// Launches that should take as long as each other: those of one shape. Sorted, and not empty.
typedef struct {
  const ks_sample *before, *after;
  size_t launches;  // how many of the later ones it speaks for
} ks_stratum;

typedef struct {
  size_t compared;      // launches, on the side that has fewer
  double speed_effect;  // what the later launches took, less what they would have at the old means
  double speed_pct;     // NaN where nothing is compared, as are the p-values
  double p_value;
  int direction;  // 1 or -1 where p_value is evidence of slower or faster, by at least the minimum
  double tail_pct, tail_p_value;
} ks_tested_change;

ks_tested_change ks_change_measure(const ks_stratum *strata, size_t count, double min_change_pct);

// The p-values are the change's own, adjusted for the number of kernels.
const char *ks_change_verdict(const ks_tested_change *change, double p_value, double tail_p_value,
                              double min_change_pct);
