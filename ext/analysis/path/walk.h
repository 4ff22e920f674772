// The critical path: from the end of a span back through whatever each node waited for last.
#pragma once

#include "analysis/path/replay.h"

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
  KS_AFTER_FAULT,  // the host's, on managed memory
  KS_AFTER_UNKNOWN,
  KS_LATENCY_COUNT
} ks_latency;

const char *ks_latency_label(ks_latency latency);

typedef struct {
  ks_interval time;  // on the common clock
  uint32_t node;
  uint32_t detail;  // of host time its range's title, as in ks_site; of latency a ks_latency
  ks_path_kind kind;
} ks_segment;

typedef KS_VECTOR(ks_segment) ks_segments;

// The recording's, in time order, in `job`. They tile the spans, and none is empty.
bool ks_path_list(const ks_graph *graph, const ks_span *spans, size_t count, ks_job *job,
                  ks_segments *segments);

// That of all the selected time, in the graph's job.
bool ks_path_list_all(const ks_graph *graph, ks_segments *segments);

// Once the kernels are labelled.
const char *ks_segment_label(const ks_graph *graph, const ks_segment *segment);

// Lengths of time by what they are spent on. The first slots are the graph's keys.
typedef struct {
  int64_t *slots;
  size_t first_latency;
  const size_t *first_title;  // by file: of no range, then of autograd's thread, then of each title
} ks_path_sums;

static inline size_t ks_title_slot(const ks_path_sums *sums, size_t file, uint32_t title) {
  return sums->first_title[file] +
         (uint32_t)(KS_NO_INDEX - title < 2 ? KS_NO_INDEX - title : title + 2);
}

// Adds the path of the recording or, unless it is NULL, of a replay. `job` is for scratch.
bool ks_path_add(const ks_graph *graph, const ks_replay *replay, const ks_span *spans, size_t count,
                 ks_job *job, const ks_path_sums *sums);
