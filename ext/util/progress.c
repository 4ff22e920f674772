#include "util/progress.h"

// Of the process, since a connection cannot be asked while it is busy.
static _Atomic int64_t done[KS_PROGRESS_COUNT], total[KS_PROGRESS_COUNT];

void ks_progress_begin(ks_progress *work, ks_progress_unit unit, int64_t amount) {
  work->unit = unit;
  work->total = amount;
  work->done = 0;
  total[unit] += amount;
}

void ks_progress_advance(ks_progress *work, int64_t amount) {
  work->done += amount;
  done[work->unit] += amount;
}

void ks_progress_end(ks_progress *work) {
  done[work->unit] -= work->done;
  total[work->unit] -= work->total;
}

ks_progress_sum ks_progress_now(ks_progress_unit unit) {
  return (ks_progress_sum){done[unit], total[unit]};
}
