// A change to a program, as a list of edits to its graph, for a replay (replay.h) to price.
//
// Edits compose. Each applies to what those before it have left, so two factors multiply, and what
// one removes stays removed. They never alter the graph, so any number of changes may share one,
// and they touch only the process, the device and the range that its selection chooses. A function
// here that takes a choice of operations passes over the host's nodes in it, and the reverse.
//
//   to model                                  use
//   a narrower type, a tuned or wider kernel  ks_set_durations, ks_scale_work
//   fusion; a copy that is not made           ks_remove_work, and the above for what stays
//   a CUDA graph                              ks_replay_from_graph
//   no .item(); a copy that does not block    ks_remove_waits
//   copies or collectives beside compute      ks_move_aside, with the above if they block
//   faster host code; input that is ready     ks_scale_host
//   a memory pool                             ks_remove_calls, of ks_choose_cause
//   a rank that catches up                    ks_remove_lateness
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

// An operation's new duration, given the one that it has so far. It is asked on any thread, and
// more than once; `file` and `operation` are as in the graph's views.
typedef double ks_duration_rule(const void *context, size_t file, const ks_operation *operation,
                                double duration);
bool ks_set_durations(ks_change *change, ks_choice work, ks_duration_rule *rule,
                      const void *context);

// For such a rule: scaled, but not below a floor that it was above.
static inline double ks_toward_floor(double duration, double factor, double floor) {
  return KS_MAX(duration * factor, KS_MIN(duration, floor));
}

// The operations go, with the gaps before them, and so do the calls that launch nothing else, with
// their waits. The host's time before each such call is scaled by `dispatch`.
bool ks_remove_work(ks_change *change, ks_choice work, double dispatch);

// Each unbroken series of their launches in a step becomes one: the host's time from its first call
// to its last is gone, and each operation follows the one before it within half a microsecond. Any
// other launch breaks a series, as does MPI, and a wait for the GPU unless `through_waits`, which
// removes it. What is replayed from a graph already is no launch to capture.
bool ks_replay_from_graph(ks_change *change, ks_choice work, bool through_waits);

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
