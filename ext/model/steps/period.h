// Finds the outermost unit that repeats in a process's launches. Private to steps/.
//
// An anchor is a launch that comes once a turn, so that about as many launches lie between one and
// the next. Every kernel is tried as one. Of the units that they yield, the smallest that holds
// most of the work is taken, and then each larger one that adds something to it in every turn.
#pragma once

#include "model/steps/launch_order.h"

typedef KS_VECTOR(uint32_t) ks_positions;

typedef struct {
  ks_positions starts;  // among the issues: of each turn, and the end of the last. None for no loop
  bool cut_first, cut_last;
} ks_turns;

bool ks_turns_find(ks_turns *turns, ks_job *job, const ks_launch_order *order);
