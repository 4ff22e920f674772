// A unit that repeats in a process's launches. Private to period.c, phase.c and uneven.c.
#pragma once

#include "model/steps/period.h"

enum { KS_COMPARED_TURNS = 8 };

// Which of a token's launches are anchors.
typedef struct {
  uint32_t token;
  uint32_t stride;     // every so many
  uint32_t least_gap;  // of those that come so long after the one before
} ks_anchoring;

typedef struct {
  ks_anchoring anchoring;
  uint32_t length, tolerance;  // a turn is regular within so many launches of this length
  uint32_t regular;            // how many are
  uint32_t samples[3][2];      // the bounds of an early, a middle and a late one of those
  double coverage;             // their share of the kernel time
  uint32_t compared[KS_COMPARED_TURNS][2];  // the bounds of the middle ones, if it has so many
} ks_unit;

typedef struct {
  ks_job *job;
  const ks_launch_order *order;
  ks_partition by_token;
  KS_VECTOR(ks_unit) units;  // shortest first
  int32_t *bags[4];          // scratch: a count for each token, left at 0 between uses
} ks_unit_search;

static inline bool ks_is_regular(const ks_unit *unit, uint32_t length) {
  return length + unit->tolerance >= unit->length && length <= unit->length + unit->tolerance;
}

// Replaces `anchors`.
bool ks_anchors_list(const ks_unit_search *search, ks_anchoring anchoring, ks_positions *anchors);

// Adds `weight` to the bag for each launch within the bounds.
void ks_bag_add(const ks_unit_search *search, int32_t *bag, const uint32_t bounds[2],
                int32_t weight);
void ks_bag_clear(const ks_unit_search *search, int32_t *bag, const uint32_t bounds[2]);

// The turns of a loop that holds a varying number of the unit's; none where there is no such loop.
bool ks_turns_around(ks_turns *turns, const ks_unit_search *search, const ks_unit *inner);

// Finds where in the unit a turn begins, and the turns at both ends.
bool ks_turns_place(ks_turns *turns, const ks_unit_search *search, const ks_unit *unit);
