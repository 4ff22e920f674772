// Divides a run into stages, and chooses its main loop. Private to steps/.
#pragma once

#include "model/steps/steps.h"

// A process's GPU work outside its loops: before one, or after the last.
typedef struct {
  ks_interval time;  // it ends before it starts where there is none
  double kernel_time;
} ks_between;

// One of a process's loops on its busiest GPU, with what comes before it.
typedef struct {
  ks_between before;
  ks_lane_steps lane;  // its `process` is NULL after the last loop
  double launches;     // in a turn; a graph is one
} ks_loop_run;

// Each takes `count` loops, and one more item for what follows them.

// The one whose turns are the steps, unless the user chooses.
size_t ks_main_loop(const ks_loop_run *loops, size_t count);

// Whether the program has other work that is not start-up, so that this loop does not speak for it.
bool ks_has_other_phases(const ks_loop_run *loops, size_t count, size_t chosen);

bool ks_stages_make(ks_steps *steps, ks_job *job, const ks_loop_run *loops, size_t count);
