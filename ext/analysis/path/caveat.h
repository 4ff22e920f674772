// What a prediction from this graph rests on or leaves out.
#pragma once

#include "analysis/path/graph.h"

// Sets the doubt `host_share` of a graph that is otherwise made, once the kernels are labelled.
bool ks_doubt_path(ks_graph *graph);

// Sentences in the graph's job, or NULL where there is nothing to say. A failure is kept by it.
const char *ks_graph_caveat(const ks_graph *graph);

// Whether its operations follow their launch calls, with few missing, and the recording says what
// they mostly waited for.
bool ks_graph_predicts(const ks_graph *graph);
