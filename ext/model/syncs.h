// What a file says about who waits for whom, joined to its calls.
#pragma once

#include "model/model.h"
#include "util/ordered.h"

// A wait, or the recording of an event that a wait names. What is not recorded is KS_NULL.
typedef struct {
  int64_t call;
  int64_t device, stream;
  uint32_t event;  // of a wait for one: its recording's position in the list; else KS_NO_INDEX
  ks_call_role role;
} ks_sync;

typedef struct ks_syncs {
  KS_VECTOR(ks_sync) all;  // by call, one at most for each
  ks_stream_kinds streams;
} ks_syncs;

// The position of the first that is of this call or a later one.
static inline size_t ks_first_sync(const ks_syncs *syncs, uint32_t call) {
  return KS_COUNT_BEFORE(&syncs->all, call);
}

// In the model's job; NULL on a failure.
const ks_syncs *ks_syncs_load(ks_trace *trace, const ks_model *model);
