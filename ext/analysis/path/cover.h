// What a graph covers of each file.
#pragma once

#include "analysis/path/graph.h"

// Sets the file's `chosen` times and its `stretches`, from its runs, which are these.
bool ks_cover_file(ks_graph *graph, ks_graph_file *file, const ks_bound_run *runs, size_t count);

// The weight of the chosen time that an interval touches, or 0.
double ks_weight_at(const ks_graph_file *file, ks_interval time);

// Its length within the chosen times, by their weights.
double ks_weighted_length(const ks_graph_file *file, ks_interval time);

// The steps that a selected one stands for.
static inline double ks_step_weight(const ks_graph *graph, size_t number) {
  return graph->weights ? graph->weights[number] : 1;
}

// The same on one run, or 0 where it is not selected there. A run that is not of steps is one.
static inline double ks_weight_on(const ks_graph *graph, const ks_bound_run *run, size_t number) {
  if (!run->steps) return 1;
  return ks_step_is_selected(run->steps->process, number) ? ks_step_weight(graph, number) : 0;
}

enum { KS_SKEW_NS = 50000 };  // by which timestamps may contradict a recorded edge

// Whether an operation is taken to follow its call.
static inline bool ks_is_linked(const ks_model *model, const ks_operation *operation) {
  const ks_api_call *call = ks_call_of(model, operation);
  return call && call->start - KS_SKEW_NS <= operation->start &&
         !ks_type_of(model, operation)->off_clock;
}
