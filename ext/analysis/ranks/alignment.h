// Lines up two ranks' series of one kind of collective.
//
// A collective ends on all its ranks at about the same time, but their clocks may differ by more
// than a step, and either series may lack some. The gaps between the ends do not depend on the
// clock, so they tell which of one series goes with which of the other, and so the clocks' offset.
// A walk along both then pairs those that end together, and follows the clocks as they drift.
#pragma once

#include "analysis/ranks/members.h"

// An arrival, by the clocks as far as they are known.
typedef struct {
  double start, end;
  int64_t bytes;  // that its partners must have too; else KS_NULL
  ks_arrival *arrival;
  uint32_t file, rank;
  uint32_t partner;  // in the other series, or KS_NO_INDEX
} ks_party;

typedef KS_VECTOR(ks_party) ks_parties;

// What it takes for two to be one collective.
typedef enum {
  KS_ENDS_TOGETHER,  // where the ranks may be of different groups
  KS_OVERLAPS,       // where all take part in each
  KS_NEXT_IN_ORDER,  // likewise, and one may be over before the other begins
} ks_match_rule;

// On one clock.
bool ks_end_together(const ks_party *a, const ks_party *b);

// Sets the partners of `own` among `others`, with the clocks as they are. Both are by their ends.
void ks_align_by_clock(const ks_parties *others, const ks_parties *own, ks_match_rule rule);

// The same with the offset that fits best, which is to be added to the times of `own`. False, with
// the partners unspecified, if none fits.
bool ks_align_by_gaps(const ks_parties *others, const ks_parties *own, ks_match_rule rule,
                      double *offset);
