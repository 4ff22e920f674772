// Weighs what the ranges and the launches propose, and leaves a process's loops. Private to steps/.
#pragma once

#include "model/steps/loops.h"
#include "model/steps/marks.h"

typedef struct {
  ks_reader reader;
  ks_markers markers;
  ks_recurrence *recurrences;
  bool by_ranges, by_launches;  // as step_by allows
} ks_loop_chooser;

bool ks_loop_chooser_make(ks_loop_chooser *chooser, ks_job *job, const ks_launch_orders *orders);

// None for a program with no loop. It turns the reader to this process.
bool ks_loops_choose(ks_loops *loops, ks_loop_chooser *chooser, const ks_launch_order *order);
