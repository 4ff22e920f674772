// The two steps that are worth a close look, each on the rank that limits it.
#pragma once

#include "analysis/loop.h"
#include "analysis/path/span.h"

typedef struct {
  const ks_bound_run *run;  // one with steps
  size_t number;
} ks_rank_step;

// Of the steps that count. `number` stays 0 where there is none, and in `slowest` where that is the
// median one.
bool ks_choose_steps(const ks_graph *graph, const ks_loop *loop, ks_rank_step *median,
                     ks_rank_step *slowest);

ks_span ks_span_of_step(const ks_graph *graph, ks_rank_step step);
