// What a finding's advice is assumed to change, so that its gain can be replayed.
#pragma once

#include "analysis/overview.h"

typedef enum {
  KS_NO_MEND,

  // These take `factor` times as long.
  KS_MEND_KERNEL,    // the finding's
  KS_MEND_CATEGORY,  // likewise
  KS_MEND_PHASE,     // likewise, with its host time
  KS_MEND_GRAPHS,
  KS_MEND_PAGEABLE_COPIES,
  KS_MEND_COPIES,
  KS_MEND_COMMUNICATION,
  KS_MEND_SLOW_RANK,  // its compute
  KS_MEND_HOST,
  KS_MEND_HOST_CODE,  // its time outside the calls of the GPU's runtime and of MPI
  KS_MEND_CALLS,      // the own time of those of `cause`

  KS_MEND_WAITS,   // no call waits for the GPU
  KS_MEND_SERIES,  // see `series`
  KS_MEND_STEPS,   // they lose their excess, which takes no replay
} ks_mend_target;

// The launches that are longer than `above` take `factor` times as long.
typedef struct {
  const ks_group *series;
  double above, factor;
  double excess;  // that they lose in all; 0 where that is not known
} ks_series_mend;

typedef struct {
  ks_mend_target target;
  double factor;
  const char *assumption;  // follows "If"
  ks_cause cause;
  KS_VECTOR(ks_series_mend) series;
} ks_mend;

#define KS_HALVED(what, subject) \
  { .target = (what), .factor = 0.5, .assumption = subject " took half as long" }

// Has `excess` go from the launches longer than `above`, which take `total`.
static inline bool ks_mend_series(ks_job *job, ks_mend *mend, const ks_group *series, double above,
                                  double excess, double total) {
  mend->target = KS_MEND_SERIES;
  return excess <= 0 || KS_PUSH(job, &mend->series,
                                (ks_series_mend){series, above, KS_MAX(1 - excess / total, 0),
                                                 KS_MIN(excess, total)});
}
