// Finds each kernel's first N launches in the same pass that reads them all.
//
// Rows are in no promised order, so each chunk holds back its N earliest launches of each kernel
// in each process and device. At the end, the N earliest of all those are the warm-up.
#pragma once

#include "query/launches.h"

// A heap with the latest launch first.
typedef KS_VECTOR(ks_launch) ks_held_launches;

// The usual case, in which ks_warmup_hold would change nothing.
static inline bool ks_warmup_is_past(const ks_held_launches *heap, int64_t warmup,
                                     const ks_launch *launch) {
  return heap->count == (uint64_t)warmup && launch->start > heap->items[0].start;
}

// Sets `held` if the launch was taken. Otherwise `launch` is now one that is not warm-up: itself,
// or a later one that it displaced.
bool ks_warmup_hold(ks_job *job, ks_held_launches *heap, int64_t warmup, ks_launch *launch,
                    bool *held);

typedef struct {
  const ks_launch *launch;
  size_t kernel, chunk;
  bool warmup;
} ks_warmup_candidate;

// Sorts the held launches of all chunks, and marks the warm-up among them.
bool ks_warmup_settle(ks_job *job, ks_warmup_candidate *candidates, size_t count, int64_t warmup);
