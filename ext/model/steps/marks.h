// The readings that a program's ranges propose. Private to steps/.
#pragma once

#include "model/steps/turns.h"
#include "names/step_name.h"

// A file's ranges, ready for each of its processes.
typedef struct {
  ks_job *job;
  const ks_model *model;
  ks_partition by_process;
  uint32_t *family_of;  // by title
  ks_step_name *said;   // likewise; only where the range can mark a step
  KS_VECTOR(struct ks_family) families;
} ks_markers;

// `pattern` names the only ranges that may mark steps, or is NULL.
bool ks_markers_make(ks_markers *markers, ks_job *job, const ks_model *model, const char *pattern);

// A process's ranges, in order.
typedef struct {
  const uint32_t *numbers;
  size_t count;
} ks_own_ranges;

ks_own_ranges ks_ranges_of(const ks_markers *markers, int64_t pid);

typedef struct {
  ks_turns turns;  // with no cuts where no ranges mark a loop
  ks_marker_rank rank;
  bool holds;    // nearly all the work of their stretch is launched within them
  bool certain;  // the launches need not be asked
} ks_marked;

bool ks_marks_find(ks_marked *marked, ks_markers *markers, ks_reader *reader);

// Whether a loop of the launches gives the steps in place of the ranges.
bool ks_marks_yield(const ks_marked *marked, ks_reader *reader, const ks_turns *launched);

// Appends the marked loop: as several, where it runs one set of kernels after another, each within
// a range of its own.
bool ks_marks_split(ks_loops *loops, const ks_marked *marked, const ks_markers *markers,
                    ks_reader *reader);
