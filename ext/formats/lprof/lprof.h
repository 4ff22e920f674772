// Reads line_profiler's results: a .lprof file, or the text of kernprof -l -v.
#pragma once

#include <math.h>

#include "formats/input.h"
#include "util/vector.h"

// A line that ran.
typedef struct {
  int64_t number, hits, time_ns;
  const char *input;  // NULL where unknown
} ks_lprof_line;

typedef struct {
  const char *file;
  const char *name;  // NULL in text whose source file was missing
  int64_t number;    // of its first line, which is a decorator's if it has one
  int64_t total_ns;
  size_t first, count;  // its lines in the profile, in order of number
} ks_lprof_function;

typedef struct {
  KS_VECTOR(ks_lprof_function) functions;
  KS_VECTOR(ks_lprof_line) lines;
  bool is_pickle;  // and so holds no source
} ks_lprof;

bool ks_lprof_read(ks_job *job, const ks_input *input, ks_lprof *profile);

// The two forms, between which ks_lprof_read chooses.
bool ks_lprof_read_pickle(ks_job *job, const ks_input *input, ks_lprof *profile);
bool ks_lprof_read_text(ks_job *job, const ks_input *input, ks_lprof *profile);

// Rounds to whole nanoseconds. False, with no error, for a negative or impossible time.
static inline bool ks_lprof_round(double ns, int64_t *rounded) {
  KS_TRY(ns >= 0 && ns < 0x1p63);
  *rounded = (int64_t)round(ns);
  return true;
}
