// The steps that stand for a long loop in a replay.
#pragma once

#include "analysis/path/graph.h"

// Sets the graph's `weights`, unless it is as well to replay every step. After its runs.
bool ks_sample_steps(ks_graph *graph, const ks_loop *loop);
