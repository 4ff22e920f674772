// A recording as a graph of what had to wait for what. docs/what-if.md gives the rules.
//
// A node is a stretch of work that follows at most two earlier nodes, and the nodes are one array
// in that order. An edge holds no duration, only its slack: how much later its source could have
// ended without delaying the node. So a replay moves each node by a shift, which is 0 where nothing
// changes, and needs no common clock.
#pragma once

#include "model/steps/steps.h"
#include "model/syncs.h"
#include "query/views.h"

enum { KS_GRAPH_NEEDS = KS_CALL_CHECKS | KS_OVERLAP_CHECK | KS_OTHER_CALLS | KS_SYNCS | KS_GPUS };

typedef enum {
  // A thread's time, which follows `a`, and then perhaps a wait for `b`. The source is the call
  // that it leads up to or lies in, among the host's calls, OS calls or MPI calls.
  KS_HOST_NODE,
  KS_OS_NODE,
  KS_MPI_NODE,

  // These begin once both `a` and `b` allow. The source of the first two is an operation.
  KS_WORK_NODE,
  KS_ARRIVAL_NODE,  // a collective starts, to wait for the other ranks
  KS_JOIN_NODE,
} ks_node_kind;

enum { KS_FILE_BITS = 27 };

typedef struct {
  int64_t end;    // on its file's clock
  int64_t own;    // the time that is its own, and no wait
  int64_t slack;  // of `b`; if negative, of `a`. The other has none.
  uint32_t a, b;  // or KS_NO_INDEX
  uint32_t source;
  unsigned kind : 4, file : KS_FILE_BITS;
  unsigned blocks : 1;  // a call that is meant to wait for the GPU, or a copy, does so in `b`
} ks_node;

static inline bool ks_is_on_host(const ks_node *node) {
  return node->kind < KS_WORK_NODE;
}

static inline ks_interval ks_own_time(const ks_node *node) {
  int64_t end = ks_is_on_host(node) && node->slack < 0 ? node->end + node->slack : node->end;
  return (ks_interval){end - node->own, end};
}

// An operation whose start or end may bound the span or a step.
typedef struct {
  int64_t node;  // until the graph is built, the operation
  int64_t time;  // on its file's clock
  uint32_t file;
  uint32_t bound;  // in ks_graph.bounds
} ks_bound_mark;

// A moment that the first of some starts sets, or the last of some ends.
typedef struct {
  int64_t time;  // on the first file's clock; KS_NULL where nothing sets it
  uint32_t node;
  bool is_start;
} ks_bound_time;

// A run of bounds, each no earlier than the one before: a lane's steps, or the two ends of what is
// selected of a process.
typedef struct {
  size_t file;
  int64_t pid;
  const ks_lane_steps *steps;  // or NULL
  size_t first, count;         // in ks_graph.bounds
  size_t from, to;             // the two that enclose what is selected; equal where nothing is
} ks_bound_run;

typedef struct {
  const ks_view *view;
  ks_interval window;  // what is selected, on its own clock
  int64_t offset;      // to the first file's clock
  uint32_t *node_of;   // by operation
  bool *launches;      // by thread
} ks_graph_file;

// What the graph had to guess or leaves out, within the selection.
typedef struct {
  size_t unrecorded_waits;  // calls that wait, with no record of what for
  size_t guessed_edges;     // taken from timing alone
  size_t hand_offs;
  size_t operations, unlinked;  // the second have no launch call
  size_t collectives, unpaired;
  bool coupled, paired_by_time, laid_side_by_side;
  double unexplained, shared, polling, in_mpi, in_os;  // lengths of time
  double gpu_time;                                     // the windows of all devices
} ks_graph_doubts;

typedef struct {
  ks_job *job;
  ks_views *all;
  ks_graph_file *files;
  size_t file_count;

  KS_VECTOR(ks_node) nodes;
  KS_VECTOR(ks_bound_time) bounds;
  KS_VECTOR(ks_bound_run) runs;
  KS_VECTOR(ks_bound_mark) marks;  // by node
  ks_graph_doubts doubts;
} ks_graph;

// Call these three in order. The first adds to what `all` is about to load, and the second visits.
bool ks_graph_prepare(ks_graph *graph, ks_views *all);
ks_view_visitor ks_graph_visit;
bool ks_graph_build(ks_graph *graph);

// All three, with the kernels labelled. Fails with the cause where no operation is selected.
bool ks_graph_load(ks_graph *graph, ks_views *all);

// A time of one file on the first file's clock.
static inline int64_t ks_common_time(const ks_graph *graph, size_t file, int64_t time) {
  int64_t sum;
  if (__builtin_add_overflow(time, graph->files[file].offset, &sum)) sum = time;
  return KS_MAX(KS_MIN(sum, KS_TIME_LIMIT - 1), 1 - KS_TIME_LIMIT);
}

static inline const ks_view *ks_view_of(const ks_graph *graph, const ks_node *node) {
  return graph->files[node->file].view;
}

// Of a node on the host.
static inline const ks_calls *ks_calls_of(const ks_graph *graph, const ks_node *node) {
  const ks_host *host = &ks_view_of(graph, node)->model->host;
  return node->kind == KS_HOST_NODE ? &host->calls
         : node->kind == KS_OS_NODE ? &host->os_calls
                                    : &host->mpi_calls;
}

static inline const ks_api_call *ks_node_call(const ks_graph *graph, const ks_node *node) {
  return &ks_calls_of(graph, node)->all.items[node->source];
}

static inline const ks_operation *ks_node_operation(const ks_graph *graph, const ks_node *node) {
  return &ks_view_of(graph, node)->model->operations.items[node->source];
}
