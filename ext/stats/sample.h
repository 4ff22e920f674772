// An exact collection of durations, at four bytes each. A zeroed sample is empty.
#pragma once

#include "stats/quantile.h"
#include "util/ordered.h"

typedef struct {
  KS_VECTOR(uint32_t) small;  // those under 4.29 s
  KS_VECTOR(int64_t) large;   // the rest
  int64_t total;              // set by ks_sample_sum and ks_sample_sort

  // In a condensed one, `small` keeps its count but holds each value once. These are their ranks'
  // ends.
  const uint32_t *ends;
  size_t value_count;
} ks_sample;

// `duration` is not negative.
static inline bool ks_sample_add(ks_job *job, ks_sample *sample, int64_t duration) {
  if (duration > UINT32_MAX) return KS_PUSH(job, &sample->large, duration);
  KS_TRY(KS_PUSH(job, &sample->small, (uint32_t)duration));
  ks_write_ahead(sample->small.items + sample->small.count);
  return true;
}

static inline size_t ks_sample_count(const ks_sample *sample) {
  return sample->small.count + sample->large.count;
}

// Copies all of `from` to `into`.
bool ks_sample_append(ks_job *job, ks_sample *into, const ks_sample *from);

// Moves all of `from` to `into`. Both belong to `job`.
bool ks_sample_merge(ks_job *job, ks_sample *into, ks_sample *from);

bool ks_sample_sum(ks_job *job, ks_sample *sample);

// Sorts and sums.
bool ks_sample_sort(ks_job *job, ks_sample *sample);

// The same where only the total and these percentiles, by any method, will be read. It is several
// times quicker, and spoils the other durations. `points` end with a negative one.
bool ks_sample_sort_for(ks_job *job, ks_sample *sample, const double *points);

// The rest need a sorted sample that is not empty.

// Makes `condensed` from it, which is smaller where values repeat. That may only be read, by the
// functions below and ks_sample_pool.
bool ks_sample_condense(ks_job *job, const ks_sample *sample, ks_sample *condensed);

// Makes one of all those that lie `stride` bytes apart.
bool ks_sample_pool(ks_job *job, const ks_sample *first, size_t count, size_t stride,
                    ks_sample *pooled);

static inline int64_t ks_sample_at(const ks_sample *sample, size_t rank) {
  if (rank >= sample->small.count) return sample->large.items[rank - sample->small.count];
  if (sample->ends)
    rank = ks_count_below(sample->ends, sample->value_count, sizeof(uint32_t), (uint32_t)rank + 1);
  return sample->small.items[rank];
}

// How many are at most `limit`.
size_t ks_sample_count_up_to(const ks_sample *sample, int64_t limit);

// Of the ranks [first, end).
int64_t ks_sample_sum_between(const ks_sample *sample, size_t first, size_t end);

// `p` is 0 to 100.
double ks_sample_percentile(const ks_sample *sample, double p, ks_method method);
double ks_sample_mean(const ks_sample *sample);

// The sample deviation; 0 for one duration. Not of a condensed one.
double ks_sample_stddev(const ks_sample *sample);
