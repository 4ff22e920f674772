// An exact collection of durations, at four bytes each. A zeroed sample is empty.
#pragma once

#include "stats/quantile.h"
#include "util/vector.h"

typedef struct {
  KS_VECTOR(uint32_t) small;  // those under 4.29 s
  KS_VECTOR(int64_t) large;   // the rest
  int64_t total;              // set by ks_sample_sum and ks_sample_sort
} ks_sample;

// `duration` is not negative.
static inline bool ks_sample_add(ks_job *job, ks_sample *sample, int64_t duration) {
  if (duration <= UINT32_MAX) return KS_PUSH(job, &sample->small, (uint32_t)duration);
  return KS_PUSH(job, &sample->large, duration);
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

static inline int64_t ks_sample_at(const ks_sample *sample, size_t rank) {
  return rank < sample->small.count ? sample->small.items[rank]
                                    : sample->large.items[rank - sample->small.count];
}

// `p` is 0 to 100.
double ks_sample_percentile(const ks_sample *sample, double p, ks_method method);
double ks_sample_mean(const ks_sample *sample);

// The sample deviation; 0 for one duration.
double ks_sample_stddev(const ks_sample *sample);
