#include "stats/sample.h"

#include <string.h>

#include "stats/squares.h"
#include "util/sort.h"

bool ks_sample_append(ks_job *job, ks_sample *into, const ks_sample *from) {
  return KS_APPEND(job, &into->small, from->small.items, from->small.count) &&
         KS_APPEND(job, &into->large, from->large.items, from->large.count);
}

bool ks_sample_merge(ks_job *job, ks_sample *into, ks_sample *from) {
  if (into->small.capacity < from->small.capacity) {
    ks_sample longer = *from;
    *from = *into;
    *into = longer;
  }
  KS_TRY(ks_sample_append(job, into, from));
  KS_VECTOR_FREE(job, &from->small);
  KS_VECTOR_FREE(job, &from->large);
  return true;
}

bool ks_sample_sum(ks_job *job, ks_sample *sample) {
  enum { SAFE_RUN = 1 << 30 };  // so many small durations cannot overflow
  sample->total = 0;
  for (size_t first = 0; first < sample->small.count; first += SAFE_RUN) {
    size_t end = KS_MIN(sample->small.count, first + SAFE_RUN);
    int64_t sum = 0;
    for (size_t i = first; i < end; i++) sum += sample->small.items[i];
    KS_TRY(ks_add(job, &sample->total, sum));
  }
  for (size_t i = 0; i < sample->large.count; i++) {
    KS_TRY(ks_add(job, &sample->total, sample->large.items[i]));
  }
  return true;
}

bool ks_sample_sort(ks_job *job, ks_sample *sample) {
  return ks_sample_sum(job, sample) && ks_sort_u32(job, sample->small.items, sample->small.count) &&
         ks_sort_by_key(job, sample->large.items, sample->large.count, sizeof(int64_t), 0);
}

enum { STEP_BITS = 6, BUCKETS = 33 << STEP_BITS };

// On a logarithmic scale, so that a long tail does not leave all the rest in one.
static inline size_t bucket_of(uint32_t duration) {
  enum { FRACTION_BITS = 23, EXPONENT_OF_ONE = 127 };
  float rounded = (float)(int32_t)(duration / 2) + 1;
  uint32_t bits;
  memcpy(&bits, &rounded, sizeof bits);
  return (bits >> (FRACTION_BITS - STEP_BITS)) - (EXPONENT_OF_ONE << STEP_BITS);
}

// Whether ranks [first, end) have one that some method takes for a point.
static bool holds_point(size_t first, size_t end, size_t count, const double *points) {
  enum { FARTHEST_RANK = 3 };
  for (; *points >= 0; points++) {
    double rank = (double)count * *points / 100;
    if ((double)first <= rank + FARTHEST_RANK && rank - FARTHEST_RANK < (double)end) return true;
  }
  return false;
}

bool ks_sample_sort_for(ks_job *job, ks_sample *sample, const double *points) {
  uint32_t *values = sample->small.items;
  size_t count = sample->small.count, kept = 0;
  if (count < BUCKETS || count > UINT32_MAX || sample->large.count)
    return ks_sample_sort(job, sample);
  KS_TRY(ks_sample_sum(job, sample));
  uint32_t sizes[BUCKETS] = {0};
  for (size_t i = 0; i < count; i++) sizes[bucket_of(values[i])]++;
  bool wanted[BUCKETS];
  for (size_t bucket = 0, first = 0; bucket < BUCKETS; first += sizes[bucket++])
    wanted[bucket] = sizes[bucket] && holds_point(first, first + sizes[bucket], count, points);
  for (size_t i = 0; i < count; i++) {
    uint32_t value = values[kept] = values[i];
    kept += wanted[bucket_of(value)];
  }
  KS_TRY(ks_sort_u32(job, values, kept));
  for (size_t bucket = BUCKETS, first = count; kept && bucket--;) {
    first -= sizes[bucket];
    if (wanted[bucket])
      memmove(values + first, values + (kept -= sizes[bucket]), sizes[bucket] * sizeof *values);
  }
  return true;
}

double ks_sample_percentile(const ks_sample *sample, double p, ks_method method) {
  ks_rank rank = ks_quantile_rank(ks_sample_count(sample), p / 100, method);
  return ks_interpolate((double)ks_sample_at(sample, (size_t)rank.low),
                        (double)ks_sample_at(sample, (size_t)rank.high), rank.weight);
}

double ks_sample_mean(const ks_sample *sample) {
  return (double)sample->total / (double)ks_sample_count(sample);
}

double ks_sample_stddev(const ks_sample *sample) {
  ks_squares sum = {0};
  for (size_t i = 0; i < sample->small.count; i++)
    ks_squares_add_small(&sum, sample->small.items[i]);
  for (size_t i = 0; i < sample->large.count; i++) ks_squares_add(&sum, sample->large.items[i], 1);
  return ks_squares_stddev(sum, (int64_t)ks_sample_count(sample), sample->total);
}
