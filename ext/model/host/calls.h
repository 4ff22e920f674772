// The calls that a program's threads made, and the join from GPU work to the call that launched it.
#pragma once

#include "model/host/api_names.h"
#include "model/host/ranges.h"
#include "trace/trace.h"

typedef struct {
  int64_t start, end;
  int64_t correlation;
  uint32_t name;
  unsigned thread : 31, failed : 1;
} ks_api_call;

typedef KS_VECTOR(ks_api_call) ks_api_calls;

typedef struct {
  ks_api_calls all;  // by start; a call that was recorded twice is here once
  ks_strings names;
  KS_VECTOR(ks_call_kind) kinds;  // by name
  size_t impossible;              // left out for their timestamps
  bool disjoint;                  // known to have no thread in two calls at once
  bool ids_ascend;                // known to be in the order of their correlation ids too
  ks_partition by_correlation;    // of each process, once indexed
} ks_calls;

// Of any kind of record that is a call, in the threads' job.
bool ks_calls_load(ks_calls *calls, ks_trace *trace, ks_threads *threads, ks_record_kind kind);

static inline ks_call_kind ks_kind_of(const ks_calls *calls, const ks_api_call *call) {
  return calls->kinds.items[call->name];
}

// Adds the ranges that are named like MPI's functions.
bool ks_calls_add_mpi_ranges(ks_calls *calls, const ks_ranges *ranges);

bool ks_calls_index(ks_calls *calls, const ks_threads *threads);

// Where the last search ended. A zeroed cursor is ready.
typedef struct {
  int64_t pid;
  size_t next, end;  // that process's positions in by_correlation that follow the call found
  ks_hints hints;
} ks_call_cursor;

uint32_t ks_calls_search(const ks_calls *calls, const ks_threads *threads, int64_t pid,
                         int64_t correlation, int64_t start, ks_call_cursor *cursor);

// The call that launched what began at `start`, or KS_NO_INDEX. Should a process use an id twice,
// it is the last such call to begin by then, else the first.
static inline uint32_t ks_calls_find(const ks_calls *calls, const ks_threads *threads, int64_t pid,
                                     int64_t correlation, int64_t start, ks_call_cursor *cursor) {
  // Mostly it is the very next call.
  if (cursor->next + 1 < cursor->end && cursor->pid == pid && correlation != KS_NULL) {
    const uint32_t *next = calls->by_correlation.members + cursor->next;
    const ks_api_call *all = calls->all.items;
    if (all[next[0]].correlation == correlation && all[next[0]].start <= start &&
        all[next[1]].correlation != correlation) {
      cursor->next++;
      return next[0];
    }
  }
  return ks_calls_search(calls, threads, pid, correlation, start, cursor);
}

// Divides the calls among their threads.
bool ks_calls_by_thread(const ks_calls *calls, const ks_threads *threads, ks_job *job,
                        ks_partition *partition);
