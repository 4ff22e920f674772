// The connection keeps the body of its last big graph, and that of its last sample.
#pragma once

#include "analysis/path/graph.h"

// Sets the body of a graph whose files have their stretches. Unless one is kept, `make` fills it.
bool ks_body_find(ks_graph *graph, bool (*make)(ks_graph *graph));
