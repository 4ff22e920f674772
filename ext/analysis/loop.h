// The steps of a whole job: those of all its ranks, taken together.
#pragma once

#include "model/steps/steps.h"
#include "query/views.h"

// The steps of one kind, on all ranks. Ranks' kinds are matched by name.
typedef struct {
  const char *name;       // NULL where all steps are alike, and nothing names them
  size_t steps, counted;  // that are steady or slow, selected or not; that are counted
  double time, idle;      // of the first of those, summed, as are the next two
  double batch, tokens;   // NaN unless every one's marker gives it
} ks_job_kind;

// Whether they are prefills that are mostly idle, as where a server waits for its requests.
bool ks_is_idle_prefill(const ks_job_kind *kind);

// A step is one sample, however many ranks ran it: the median one.
typedef struct {
  size_t number;
  ks_step_state state;  // slow if it is on any rank
  size_t kind;          // among the loop's; an empty step has none, and 0 here
  bool counted;         // it is selected; where the whole file is, it is steady or slow too
  int64_t duration, launches;
  int64_t times[KS_STEP_PART_COUNT];
} ks_job_step;

typedef struct {
  int64_t excess;  // over the median of its kind
  size_t file, number;
  const ks_lane_steps *lane;
} ks_slow_step;

typedef struct {
  const char *found_by;  // NULL where there are no steps
  int trend;             // as a process's
  const char *family;    // as a process's
  bool by_ranges;
  bool has_bystanders;           // processes that are no ranks of it, and are left out
  KS_VECTOR(ks_job_step) all;    // selected or not
  KS_VECTOR(ks_job_kind) kinds;  // in the order in which they first come
  const char *kind;              // where there are several, and only this one is counted
  ks_sample durations;           // of those that are counted, sorted
  size_t first, last;            // their numbers
  KS_VECTOR(ks_slow_step) slow;  // of every rank, the worst first

  int64_t before;  // the GPUs' time before their first steady steps, summed over the ranks
  int64_t ranks;
} ks_loop;

// Whether it is selected and not empty; where the whole file is, whether it is steady or slow too.
bool ks_step_is_counted(const ks_selection *selection, const ks_lane_steps *lane, size_t number);

// A process that does little, at a pace of its own, as one that prepares the input.
bool ks_is_bystander(const ks_lane_steps *lane, const ks_lane_steps *busiest);

// The kind of step that a selection keeps, of several; else NULL.
const char *ks_chosen_kind(const ks_views *all);

// After the visit, which must have explained the steps if the slow ones are to have reasons.
bool ks_loop_pool(ks_loop *loop, const ks_views *all);

// Of the counted steps; 0 where there is none.
static inline double ks_loop_median(const ks_loop *loop) {
  return ks_sample_count(&loop->durations) ? ks_sample_percentile(&loop->durations, 50, KS_LINEAR)
                                           : 0;
}
