// What each process launched, in the order in which it did. Private to steps/.
#pragma once

#include "model/steps/steps.h"
#include "util/ordered.h"

// One launch call's kernels: usually one, or a graph's.
typedef struct {
  int64_t time;
  double work;     // the kernel time of the launches before it
  uint32_t token;  // the same for launches of the same kernels
  uint32_t call;
} ks_issue;

// What a process does between launches that shows where a step ends.
typedef struct {
  int64_t time, end;
  enum { KS_INPUT, KS_OUTPUT, KS_WAIT } kind;  // a copy to the GPU or a memset; any other copy
} ks_interlude;

typedef struct {
  int64_t pid;
  KS_VECTOR(ks_issue) issues;  // followed by one more, which has the work of all
  KS_VECTOR(ks_interlude) interludes;
  size_t token_count;
  uint8_t *categories;  // a ks_category for each token; KS_GRAPH for a graph's kernels together
  bool began_mid_run;   // its first work was launched before the recording began
} ks_launch_order;

// Whether any of the launches within the bounds is of that category.
bool ks_launches_any(const ks_launch_order *order, const uint32_t bounds[2], ks_category category);

// When each operation was launched. One with no call follows the one before it on the GPU; in a
// process where most have none, all go by their starts.
typedef struct {
  const ks_model *model;
  ks_keys pids;             // of the processes with GPU work, ascending
  uint32_t *process_of;     // by type
  bool *by_start;           // by process
  int64_t *last;            // likewise
  ks_stream_sweep streams;  // whose reach is their last launch
} ks_launch_clock;

bool ks_launch_clock_make(ks_launch_clock *clock, ks_job *job, const ks_model *model);

// Starts again from the first operation.
void ks_launch_clock_rewind(const ks_launch_clock *clock);

// Give it every operation, in order. INT64_MIN for one that was launched before the recording.
static inline int64_t ks_launch_time(const ks_launch_clock *clock, const ks_operation *operation) {
  uint32_t process = clock->process_of[operation->type];
  if (clock->by_start[process]) return operation->start;
  const ks_api_call *call = ks_call_of(clock->model, operation);
  if (!call) return clock->last[process];
  // A stream runs its work in the order in which it got it.
  int64_t *reach = &clock->streams.reach[clock->streams.lanes.of_type[operation->type]];
  bool ordered = ks_type_of(clock->model, operation)->stream != KS_NULL;
  return clock->last[process] = *reach = ordered && call->start < *reach ? *reach + 1 : call->start;
}

// One for each of the clock's processes.
ks_launch_order *ks_launch_orders_make(ks_job *job, const ks_launch_clock *clock);

// A loop's steps, as the times from which each one's work is launched.
typedef struct {
  KS_VECTOR(int64_t) bounds;   // one more than the steps, or none
  KS_VECTOR(uint32_t) ranges;  // that mark them; none where the launches do
  const char *family;          // those ranges' folded name
  bool cut_first, cut_last;
  bool one_of_several;  // the program has other phases that are not start-up
  size_t warmup;        // the leading steps that a range calls warm-up
} ks_marks;

// From the ranges that `pattern` names or, if that is NULL, those that seem to mark the loop. Sets
// `certain` if their name says that they are steps.
bool ks_marks_of_ranges(ks_marks *marks, ks_job *job, const ks_model *model,
                        const ks_launch_order *order, const char *pattern, bool *certain);

bool ks_marks_of_launches(ks_marks *marks, ks_job *job, const ks_model *model,
                          const ks_launch_order *order);

void ks_marks_note_warmup(ks_marks *marks, const ks_model *model, const ks_launch_order *order);
