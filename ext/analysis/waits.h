// What the findings need to know of a file's idle time.
#pragma once

#include "query/groups.h"
#include "query/owned.h"

// The part of one gap that has one cause.
typedef struct {
  int64_t device, start, length;
  bool leads;                     // that cause has most of the gap
  const char *host_call, *range;  // each NULL where there is none
} ks_long_gap;

// The gaps of one cause, on all the file's devices.
typedef struct {
  int64_t gaps, total;
  int64_t early;          // the part of the total before the main work begins, so likely start-up
  int64_t in_slow_steps;  // the part in gaps of slow steps, each at least half the step's excess
  ks_long_gap longest;    // of length 0 where there is none
} ks_cause_sum;

typedef struct {
  ks_cause_sum by_cause[KS_CAUSE_COUNT];
  int64_t work_begins;      // where there are no steps
  int64_t early_copies[2];  // the time of those in start-up, by whether they are pageable

  // The launch-bound stretches.
  int64_t launches, work;
  int64_t idle[KS_CAUSE_COUNT], gaps[KS_CAUSE_COUNT];
  ks_stretch worst;  // the one with the most idle time
  int64_t worst_device;
} ks_waits;

// These add to a zeroed one. The ledger has causes, phases and launches. Text is in `job`.
bool ks_waits_find(ks_waits *waits, ks_job *job, const ks_view *view, const ks_ledger *ledger);
bool ks_waits_find_early(ks_waits *waits, ks_job *job, const ks_view *view, int64_t work_begins);

static inline bool ks_is_pageable(const ks_groups *copies, const ks_group *copy) {
  for (size_t i = 0; i < KS_COUNT(copy->key.kinds); i++) {
    const char *kind = ks_groups_text(copies, copy->key.kinds[i]);
    if (kind && strcmp(kind, ks_memory_name(KS_PAGEABLE)) == 0) return true;
  }
  return false;
}
