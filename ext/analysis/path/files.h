// The files of a graph, which must all be in memory at once.
#pragma once

#include "analysis/path/graph.h"

// Once all are visited: gives each its view, and numbers their keys.
bool ks_files_settle(ks_graph *graph);
