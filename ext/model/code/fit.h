// Whether a replay is of a captured graph, and which of its operations is which node.
#pragma once

#include "model/code/captures.h"

typedef struct {
  int64_t call;
  int64_t id;  // of its node, or of the one that this is a copy of; or KS_NULL
  uint32_t operation;
} ks_replayed_node;

// The operations of one launch of a graph, in the order of their ids and then of their starts.
typedef struct {
  const ks_model *model;
  const ks_replayed_node *nodes;
  size_t count;
  bool of_same_file;  // as the capture, so that ids must be equal
} ks_graph_replay;

// Why a replay does not fit. Of several, the one that came furthest tells most.
typedef struct {
  size_t progress;
  const char *reason;
} ks_misfit;

// The graph has as many nodes. Sets `order` to the captured node of each of the replay's. Where it
// does not fit, `misfit` may be replaced, in `job`, which keeps any failure.
bool ks_replay_fits(ks_graph_replay replay, const ks_captures *captures,
                    const ks_captured_graph *graph, ks_job *job, uint32_t *order,
                    ks_misfit *misfit);
