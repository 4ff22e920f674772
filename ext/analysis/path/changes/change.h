// A change to a program, as a list of edits to its graph, for a replay (replay.h) to price.
//
// Edits compose. Each applies to what those before it have left, so two factors multiply, and what
// one removes stays removed. They never alter the graph, so any number of changes may share one,
// and they touch only the process, the device and the range that its selection chooses. A function
// here that takes a choice of operations passes over the host's nodes in it, and the reverse.
#pragma once

#include "analysis/path/changes/scope.h"

typedef struct ks_edit ks_edit;

// Start from `{graph}`. Its memory is the graph's job's, and what it is given must last as long.
typedef struct {
  const ks_graph *graph;
  KS_VECTOR(ks_edit) edits;
} ks_change;

// Adds all of another's edits.
bool ks_change_add(ks_change *change, const ks_change *other);

// The GPU's work. A collective's duration leaves out its wait for the other ranks.

bool ks_scale_work(ks_change *change, ks_choice work, double factor);

// The same with a factor for each of the graph's keys.
bool ks_scale_types(ks_change *change, ks_choice work, const double *factors);

// Scales the time between each operation and the one before it.
bool ks_scale_gaps(ks_change *change, ks_choice work, double factor);

// Some operations, and the calls that launch nothing else.
typedef struct {
  ks_choice work, calls;
} ks_launched;

bool ks_find_launched(ks_launched *launched, const ks_graph *graph, ks_choice work);

// The operations go, with the gaps before them, and so do the calls, with their waits. The host's
// time before each such call is scaled by `dispatch`.
bool ks_remove_work(ks_change *change, const ks_launched *launched, double dispatch);

// Leaves out of the calls what holds more of the host's own time than `longest_dispatch`, which is
// the program's other work and stays.
bool ks_keep_dispatch(ks_launched *launched, const ks_graph *graph, int64_t longest_dispatch);

// Makes `calls` those that a graph of these operations would spare: all but the first of each
// unbroken series of their launches. Any other launch breaks a series, as do MPI, a wait for the
// GPU, more of the host's own time than `longest_dispatch`, and a step's end unless `across_steps`.
// What is replayed from a graph already is no launch to capture.
bool ks_find_captured(ks_launched *captured, const ks_graph *graph, ks_choice work,
                      int64_t longest_dispatch, bool across_steps);

// The host's time in and before those calls is scaled by `left`, and each operation follows the one
// before it within half a microsecond.
bool ks_replay_from_graph(ks_change *change, const ks_launched *captured, double left);

typedef enum {
  KS_WHEN_READY,  // each starts no sooner than it could before, as a collective in DDP
  KS_PIPELINED,   // or any time in its step, as with a second buffer or in chunks
} ks_overlap;

// The operations leave their streams, and nothing waits for them but the end of their step. Each
// GPU runs one at a time of each kind: copies to it, copies from it, and all others.
bool ks_move_aside(ks_change *change, ks_choice work, ks_overlap overlap);

// The others no longer wait for this process's GPU at their collectives, and it keeps up with them.
bool ks_remove_lateness(ks_change *change, size_t file, int64_t pid, int64_t device);

// The host. No edit scales a wait for something that has a node: it ends when that does.

enum {
  KS_BETWEEN_CALLS = 1,
  KS_IN_CALLS = 2,  // of the GPU's runtime
  KS_IN_OS = 4,     // waiting for threads that launch nothing
  KS_IN_MPI = 8,
  KS_HOST_CODE = KS_BETWEEN_CALLS | KS_IN_OS,
  KS_ANY_CALL = KS_IN_CALLS | KS_IN_OS | KS_IN_MPI,
};

// Scales those `parts` of the chosen nodes' own time that lie in `scope`, which may be NULL.
bool ks_scale_host(ks_change *change, ks_choice host, unsigned parts, const ks_scope *scope,
                   double factor);

// The chosen nodes no longer wait for the GPU, in a call that is meant to or unseen.
bool ks_remove_waits(ks_change *change, ks_choice host);

// The calls go, with all that they wait for.
bool ks_remove_calls(ks_change *change, ks_choice calls);
