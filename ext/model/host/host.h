// The CPU's side of one file: its calls, its ranges, and which ranges a call belongs to.
//
// Once loaded it is only read, by any number of threads, each with a cursor of its own.
#pragma once

#include "model/code/code.h"
#include "model/host/allocations.h"
#include "model/host/calls.h"
#include "model/host/operators.h"
#include "model/host/range_index.h"

// Whose ranges a call can be in.
typedef enum { KS_AUTO_SCOPE, KS_THREAD_SCOPE, KS_PROCESS_SCOPE } ks_nvtx_scope;
#define KS_NVTX_SCOPES "auto, thread, process"

typedef struct {
  ks_nvtx_scope scope;
  ks_threads threads;
  ks_calls calls, os_calls, mpi_calls, stalls;
  ks_calls cpu_samples;  // of no length; the id of each is its stack
  ks_ranges ranges;
  ks_operators operators;
  ks_code code;
  ks_allocations allocations;
  size_t traced_processes;  // the first so many have a call of the GPU's or a range
  uint32_t *main_threads;   // by process; KS_NO_INDEX where it has none
  ks_range_index all;
} ks_host;

// Where an interval of one thread lies among the ranges of an index, under nvtx_scope.
typedef struct {
  uint32_t group;     // whose ranges count
  uint32_t position;  // of the innermost; KS_NO_INDEX where none holds it
} ks_holder;

// The last search for a holder, as most calls are in the same range as the one before. A zeroed one
// is ready.
typedef struct {
  const ks_range_index *index;
  uint32_t thread;
  ks_interval least, most;  // an interval between these two, at both ends, has the same holder
  ks_holder found;
  ks_hints positions;
} ks_holder_hints;

// A zeroed cursor is ready.
typedef struct {
  ks_holder_hints ranges;
  ks_hints in_range;
} ks_host_cursor;

// After the calls are read.
bool ks_host_read_ranges(ks_host *host, ks_trace *trace, bool raw_names, ks_nvtx_scope scope);

// After they are arranged.
bool ks_host_arrange_ranges(ks_host *host, const ks_trace *trace);

// After the ranges.
bool ks_host_load_other_calls(ks_host *host, ks_trace *trace);

// KS_NO_INDEX where it has none.
static inline uint32_t ks_main_thread(const ks_host *host, size_t process) {
  return process < host->traced_processes ? host->main_threads[process] : KS_NO_INDEX;
}

// Among whose ranges a thread's own are.
static inline uint32_t ks_range_group_of(const ks_host *host, uint32_t thread) {
  return host->scope == KS_PROCESS_SCOPE ? host->threads.all.items[thread].process : thread;
}

// The other thread whose ranges count where this one has none, or KS_NO_INDEX.
static inline uint32_t ks_main_thread_for(const ks_host *host, uint32_t thread) {
  if (host->scope != KS_AUTO_SCOPE) return KS_NO_INDEX;
  uint32_t main = ks_main_thread(host, host->threads.all.items[thread].process);
  return main == thread ? KS_NO_INDEX : main;
}

// The group whose ranges are around all those of this one, or KS_NO_INDEX.
static inline uint32_t ks_group_around(const ks_host *host, uint32_t group) {
  bool held = host->scope == KS_AUTO_SCOPE && host->threads.all.items[group].takes_over;
  return held ? ks_main_thread_for(host, group) : KS_NO_INDEX;
}

void ks_host_search_holder(const ks_host *host, const ks_range_index *index, uint32_t thread,
                           ks_interval held, ks_holder_hints *hints);

// `index` may lack ranges, so long as it has one that holds each of those.
static inline ks_holder ks_host_holder(const ks_host *host, const ks_range_index *index,
                                       uint32_t thread, ks_interval held, ks_holder_hints *hints) {
  if (hints->index != index || hints->thread != thread || held.start < hints->least.start ||
      held.end < hints->least.end || held.start > hints->most.start || held.end > hints->most.end)
    ks_host_search_holder(host, index, thread, held, hints);
  return hints->found;
}

static inline ks_holder ks_host_call_holder(const ks_host *host, const ks_range_index *index,
                                            uint32_t call, ks_holder_hints *hints) {
  if (call == KS_NO_INDEX || !host->ranges.all.count) return (ks_holder){0, KS_NO_INDEX};
  const ks_api_call *made = &host->calls.all.items[call];
  // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): there are calls, as one is given
  return ks_host_holder(host, index, made->thread, (ks_interval){made->start, made->end}, hints);
}

// From one range that holds a call to the next one out.
static inline ks_holder ks_host_outer(const ks_host *host, const ks_range_index *index,
                                      ks_holder inner, uint32_t call, ks_holder_hints *hints) {
  const ks_api_call *made = &host->calls.all.items[call];
  uint32_t position = ks_range_index_outer(index, inner.group, inner.position, made->end);
  if (position != KS_NO_INDEX) return (ks_holder){inner.group, position};
  uint32_t around = ks_group_around(host, inner.group);
  return (ks_holder){around,
                     ks_range_index_inner(index, around, (ks_interval){made->start, made->end},
                                          &hints->positions)};
}

// A call's innermost range. Either may be KS_NO_INDEX.
static inline uint32_t ks_host_innermost(const ks_host *host, ks_host_cursor *cursor,
                                         uint32_t call) {
  return ks_range_index_at(&host->all,
                           ks_host_call_holder(host, &host->all, call, &cursor->ranges).position);
}

// That of any kind of call, or of a sample.
static inline uint32_t ks_host_range_around(const ks_host *host, ks_host_cursor *cursor,
                                            const ks_api_call *call) {
  ks_holder holder = ks_host_holder(host, &host->all, call->thread,
                                    (ks_interval){call->start, call->end}, &cursor->ranges);
  return ks_range_index_at(&host->all, holder.position);
}
