// The `dist` BLOB: an exact distribution of durations. docs/sql.md has the format.
#pragma once

#include "stats/sample.h"
#include "util/text.h"

// Encodes a sorted sample, which may be empty, into the job's memory.
bool ks_dist_encode(ks_job *job, const ks_sample *sample, ks_slice *blob);

// All the launches of one duration.
typedef struct {
  int64_t duration, count;
} ks_dist_run;

// A distribution in memory. A zeroed one is empty.
typedef struct {
  KS_VECTOR(ks_dist_run) runs;
  size_t settled;        // so many leading runs are distinct and ascending
  int64_t count, total;  // of all launches
} ks_dist;

// Checks a blob and adds its launches.
bool ks_dist_add(ks_job *job, ks_dist *dist, ks_slice blob);

// Sorts the runs and joins those of one duration. One blob alone is settled already.
bool ks_dist_settle(ks_job *job, ks_dist *dist);

// The rest need a settled distribution.

bool ks_dist_write(ks_job *job, const ks_dist *dist, ks_slice *blob);

// The duration of a rank below `count`, from 0.
int64_t ks_dist_at(const ks_dist *dist, uint64_t rank);

// Equal to ks_sample_stddev of the same launches.
double ks_dist_stddev(const ks_dist *dist);
