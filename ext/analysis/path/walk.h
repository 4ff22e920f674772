// The critical path: from the end of a span back through whatever each node waited for last.
#pragma once

#include "analysis/path/replay.h"
#include "analysis/path/span.h"

typedef enum {
  KS_ON_KERNEL,
  KS_ON_COMM,
  KS_ON_COPY,
  KS_ON_LATENCY,
  KS_ON_API,
  KS_ON_HOST,
} ks_path_kind;

const char *ks_path_kind_name(ks_path_kind kind);

static inline ks_path_kind ks_kind_of_work(ks_work work) {
  return work == KS_COMPUTE ? KS_ON_KERNEL : work == KS_COPY ? KS_ON_COPY : KS_ON_COMM;
}

// What a node's start followed, where time passed in between.
typedef enum {
  KS_AFTER_LAUNCH,
  KS_AFTER_OPERATION,  // of its stream
  KS_AFTER_OTHER_STREAM,
  KS_AFTER_OTHER_RANK,
  KS_AFTER_UNKNOWN,
  KS_LATENCY_COUNT
} ks_latency;

const char *ks_latency_label(ks_latency latency);

typedef struct {
  ks_interval time;  // on the common clock
  uint32_t node;
  uint32_t detail;  // of host time its range, or KS_NO_INDEX; of latency a ks_latency
  ks_path_kind kind;
} ks_segment;

// The segments come in batches, the last one first, and tile the span. None is empty.
typedef bool ks_segment_visitor(void *context, const ks_segment *segments, size_t count);

// Of the recording or, unless it is NULL, of a replay that has kept its shifts.
bool ks_path_walk(const ks_graph *graph, const ks_replay *replay, ks_span span,
                  ks_segment_visitor *visit, void *context);

// Of a node that does work or is in a call; one of the host's may begin with time between calls.
static inline ks_path_kind ks_kind_of_node(const ks_graph *graph, const ks_node *node) {
  if (ks_is_on_host(node)) return node->kind == KS_MPI_NODE ? KS_ON_COMM : KS_ON_API;
  return ks_kind_of_work(
      ks_type_of(ks_view_of(graph, node)->model, ks_node_operation(graph, node))->work);
}

// Once the kernels are labelled.
const char *ks_segment_label(const ks_graph *graph, const ks_segment *segment);

typedef KS_VECTOR(ks_segment) ks_segments;

// The recording's, in time order, in `job`.
bool ks_path_list(const ks_graph *graph, ks_span span, ks_job *job, ks_segments *segments);
