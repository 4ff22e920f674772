// What a call is, by its name: the one table of that.
#pragma once

#include "trace/records.h"

// Why a GPU was idle. Those before KS_CAUSE_HOST are also the kinds of call. Of two that took
// equally long, the earlier is the cause.
typedef enum {
  KS_CAUSE_SYNC,
  KS_CAUSE_COPY,
  KS_CAUSE_ALLOC,
  KS_CAUSE_LAUNCH,
  KS_CAUSE_API,
  KS_CAUSE_OS,
  KS_CAUSE_MPI,
  KS_CAUSE_PROFILER,
  KS_CAUSE_LOADING,
  KS_CAUSE_HOST,
  KS_CAUSE_QUEUED,
  KS_CAUSE_MIGRATION,
  KS_CAUSE_UNKNOWN,
  KS_CAUSE_COUNT
} ks_cause;

// In that order.
#define KS_CAUSE_NAMES \
  "sync, copy, alloc, launch, api, os, mpi, profiler, loading, host, queued, migration, unknown"

const char *ks_cause_name(ks_cause cause);
ks_cause ks_cause_named(const char *name);

// How a call takes part in ordering the work.
typedef enum {
  KS_NO_ROLE,
  KS_AWAITS_DEVICE,
  KS_AWAITS_STREAM,
  KS_AWAITS_EVENT,
  KS_ORDERS_STREAM,  // it tells a stream to wait for an event
  KS_RECORDS_EVENT,
  KS_POLLS,
  KS_FREES,          // it waits for the device first
  KS_AWAITS_COPY,    // it returns once its copy is made
  KS_LAUNCHES_WORK,  // a kernel or a graph, unless a graph is being captured
  KS_BEGINS_CAPTURE,
  KS_ENDS_CAPTURE,
  KS_CALLS_BACK,     // it has a stream call a function of the host's
  KS_AWAITS_THREAD,  // in the operating system
} ks_call_role;

typedef struct {
  ks_cause cause;
  ks_call_role role;
  bool replays;  // it launches a graph
} ks_call_kind;

ks_call_kind ks_call_kind_of(ks_record_kind source, const char *name);

static inline bool ks_role_blocks(ks_call_role role) {
  return role >= KS_AWAITS_DEVICE && role <= KS_AWAITS_EVENT;
}

// Without its version: cudaLaunchKernel for cudaLaunchKernel_v7000.
ks_slice ks_api_plain_name(const char *name);
