// Where the selection and its steps begin and end, as recorded or as replayed.
#pragma once

#include "analysis/path/graph.h"

// Adds a file's runs, and sets its window.
bool ks_span_add_runs(ks_graph *graph, size_t file);

// Once all files have their nodes: sets the recording's bounds.
bool ks_span_settle(ks_graph *graph);

// Gives a bound this time, if it is the first start or the last end so far.
static inline void ks_bound_offer(ks_bound_time *bound, int64_t time, uint32_t node) {
  if (bound->time == KS_NULL || (bound->is_start ? time < bound->time : time >= bound->time))
    *bound = (ks_bound_time){time, node, bound->is_start};
}

// Once every mark of a replay is offered.
void ks_bounds_settle(const ks_graph *graph, ks_bound_time *bounds);

// Below, `bounds` are the graph's or a replay's.

// A stretch of the selected time, from whose end the path can be followed back.
typedef struct {
  ks_interval time;
  uint32_t last;  // the node that ends it
  double weight;
} ks_span;

typedef KS_VECTOR(ks_span) ks_spans;

// The selected time of the rank that ends last, in order, in the graph's job. Of a sample, only the
// steps that are replayed. With `most_steps`, none has more.
bool ks_spans_of(const ks_graph *graph, const ks_bound_time *bounds, size_t most_steps,
                 ks_spans *spans);

typedef struct {
  int64_t span;  // of the selected steps, or from the first selected operation to the last
  double step;   // the mean of those that count, each on its own GPU; NaN without any
} ks_outcome;

ks_outcome ks_outcome_of(const ks_graph *graph, const ks_bound_time *bounds);

// How many selected processes, or sets of them, have no dependency on one another.
size_t ks_count_independent(const ks_graph *graph);
