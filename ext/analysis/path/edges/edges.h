// Makes a graph's nodes.
#pragma once

#include "analysis/path/graph.h"

// Fills the body but for its corrections, from the files' stretches. The bounds are not yet set.
bool ks_nodes_make(ks_graph *graph);
