// From what_if's `target` to a change.
#pragma once

#include "analysis/path/changes/change.h"

#define KS_TARGETS                                                          \
  "'kernel:NAME', 'category:NAME', 'op:NAME', 'module:NAME', 'code:NAME', " \
  "'range:NAME', 'api:NAME', 'comm', 'copy', 'host' or 'host:RANGE'"

typedef struct {
  const char *text;  // as given, without its factor
  int kind;
  const char *name;  // what follows the colon, or NULL
  double factor;
} ks_target;

typedef struct {
  KS_VECTOR(ks_target) all;
  unsigned needs;  // of the models, besides the graph's
  uint32_t words;  // a bit for each of those that the list has
} ks_targets;

// Reads a list such as 'category:gemm*0.4, host*0.5', or with `factor` other than NaN one that has
// no factors of its own. It may also hold `words`, the names of fixes, which take none. It reads no
// file, so a slip is told at once.
bool ks_targets_read(ks_targets *targets, ks_job *job, const char *list, double factor,
                     const char *words);

// Adds them, and says what each matched. Fails with the cause where the recording has nothing of
// one.
bool ks_targets_apply(const ks_targets *targets, ks_change *change, const char **matched);
