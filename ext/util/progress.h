// How far the process is with the files that it is reading, for another thread to show.
#pragma once

#include "util/job.h"

typedef enum { KS_FILE_PROGRESS, KS_BYTE_PROGRESS, KS_PROGRESS_COUNT } ks_progress_unit;

// One piece of work, which counts from its beginning to its end. Any thread may advance it.
typedef struct {
  ks_progress_unit unit;
  int64_t total;
  _Atomic int64_t done;
} ks_progress;

void ks_progress_begin(ks_progress *work, ks_progress_unit unit, int64_t amount);
void ks_progress_advance(ks_progress *work, int64_t amount);

// Does nothing to work that is all zeros.
void ks_progress_end(ks_progress *work);

// The sum of all work under way.
typedef struct {
  int64_t done, total;
} ks_progress_sum;

ks_progress_sum ks_progress_now(ks_progress_unit unit);
