// A file's collectives, each with what it was asked to do, and the file's place in its job.
//
// A kernel's own record counts most, then the record and the framework's range around its launch,
// and last its name. Copies between GPUs that are launched there are that collective's work too.
#pragma once

#include "model/model.h"
#include "names/collective.h"

// What is not recorded is KS_NULL.
typedef struct {
  int64_t kind;  // a ks_collective_kind
  int64_t group, ranks;
  int64_t bytes, is_share;  // as in ks_collective_record
  int64_t from, to;         // the ranks of a send or a receive
} ks_collective_request;

typedef struct {
  ks_interval time;
  uint32_t operation;  // the last to end, where copies do its work
  uint32_t request;
} ks_collective;

typedef struct ks_communication {
  KS_VECTOR(ks_collective) all;  // by start
  KS_VECTOR(ks_collective_request) requests;
  ks_placement placement;  // its ranks are by pid
  int64_t clock_start;     // when the file's clock is 0, on a clock that files of one job may share
} ks_communication;

// Whether some of its copies may be a collective's. Their types then depend on KS_COLLECTIVES.
bool ks_may_copy_for_collectives(const ks_model *model, const ks_trace *trace);

// The part KS_COLLECTIVES.
bool ks_collectives_find(ks_model *model, ks_trace *trace);

// KS_NULL where it is not recorded.
int64_t ks_rank_of_process(const ks_placement *placement, int64_t pid);
