// A list of launches' starts and durations, at eight bytes each. A zeroed list is empty.
//
// Each is kept as its distance from a base, and gets a new base where that distance is too great.
#pragma once

#include "stats/sample.h"

typedef struct {
  int64_t start, duration;
} ks_timed;

typedef struct {
  int64_t first;  // the number of the first launch that has it
  ks_timed launch;
} ks_timed_base;

typedef struct {
  int32_t start;
  uint32_t duration;
} ks_timed_offset;

typedef struct {
  ks_timed_offset *items;  // a vector, with the next two; read it by ks_timed_at
  size_t count, capacity;
  ks_timed base;  // the last of the bases
  KS_VECTOR(ks_timed_base) bases;
  int64_t total;  // of the durations
} ks_timed_list;

// For ks_timed_add.
bool ks_timed_add_base(ks_job *job, ks_timed_list *list, ks_timed launch);

static inline bool ks_timed_add(ks_job *job, ks_timed_list *list, ks_timed launch) {
  int64_t start = launch.start - list->base.start, duration = launch.duration - list->base.duration;
  if (!list->count || start != (int32_t)start || duration != (uint32_t)duration)
    return ks_timed_add_base(job, list, launch);
  ks_write_ahead(list->items + list->count);
  return KS_PUSH(job, list, (ks_timed_offset){(int32_t)start, (uint32_t)duration}) &&
         ks_add(job, &list->total, launch.duration);
}

// Moves all of `from` to the end of `into`. Both belong to `job`.
bool ks_timed_merge(ks_job *job, ks_timed_list *into, ks_timed_list *from);

ks_timed ks_timed_at(const ks_timed_list *list, size_t number);

// The same for ascending numbers. `base` is the caller's, and starts as 0.
static inline ks_timed ks_timed_next(const ks_timed_list *list, size_t number, size_t *base) {
  const ks_timed_base *bases = list->bases.items;
  while (*base + 1 < list->bases.count && (size_t)bases[*base + 1].first <= number) ++*base;
  return (ks_timed){bases[*base].launch.start + list->items[number].start,
                    bases[*base].launch.duration + list->items[number].duration};
}

// Adds the durations of launches [from, to) to a sample.
bool ks_timed_sample(ks_job *job, const ks_timed_list *list, size_t from, size_t to,
                     ks_sample *sample);

// True only if the median duration of launches [from, to) is from `least` to `most`.
bool ks_timed_median_is_within(const ks_timed_list *list, size_t from, size_t to, int64_t least,
                               int64_t most);
