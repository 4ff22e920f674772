// The selected launches of one file, straight from its scan: a query that needs no more than their
// own fields then holds none of them, and makes no model.
//
// Launches reach a sink in batches, on several threads and in no promised order. Each chunk of the
// scan has a state of the sink's own, and numbers kernels by its own slots.
#pragma once

#include "query/seen.h"
#include "trace/trace.h"

// A consumer finds a launch's `slot` set: see ks_launch_chunk.
typedef bool ks_launch_consumer(void *context, void *state, const ks_launch *launches,
                                size_t count);

typedef struct {
  size_t state_size;  // a state starts zeroed
  ks_launch_consumer *consume;
  ks_launch_consumer *consume_warmup;  // optional: those that only `warmup` leaves out
  void *context;
} ks_launch_sink;

typedef struct {
  void *state;
  size_t *kernel_of;  // by slot: the number in ks_launches.names; several slots may share one
  bool graphs;        // its launches are whole graphs
} ks_launch_chunk;

typedef struct {
  // In the trace's job, so gone after the visit. In the order of the file, kernels first.
  KS_VECTOR(ks_launch_chunk) chunks;

  // In the trace's `keep` job.
  ks_strings names;          // every kernel in the file, selected or not
  size_t first_graph;        // the names from this one on are of whole graphs
  KS_VECTOR(size_t) marked;  // the kernels that the selection's kernel_id names
  ks_seen seen;
  bool graphs_left_out;  // the file has a table of them, and the selection says no
} ks_launches;

static inline bool ks_can_stream(const ks_selection *selection) {
  return !ks_uses_ranges(selection) && !ks_uses_steps(selection) && !selection->categories &&
         !selection->captures;
}

bool ks_launches_scan(ks_launches *launches, ks_trace *trace, const ks_selection *selection,
                      const ks_launch_sink *sink);

// For the error about a file with no launch.
bool ks_count_launch_calls(ks_trace *trace, ks_seen *seen);
