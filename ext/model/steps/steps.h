// A run's stages, and the turns of each process's main loop. docs/timeline.md says what they mean.
//
// Each repeating range or kernel proposes a way to cut the launches, in the host's order, into
// turns. One measure judges them all: how well each turn's kernels describe the next turn's. Where
// loops nest, the step is the turn that is complete: it ends with an optimizer, passes through all
// of a model's layers, or is waited for. Ranges win where they agree with the launches, and a
// profiler's own markers and `step_by` are believed.
//
//   launch_order.c  lists each process's launches, copies and waits
//   turns.c         has the one measure of a reading, and the one choice between nested readings
//   loops.c, ends.c propose readings from the launches, and marks.c from the ranges
//   choice.c        weighs the two
//   bounds.c        places the turns on the host, and slots.c on the GPUs
//   kinds.c         sorts them into kinds; states.c judges each beside its kind, and why.c explains
//   stages.c        divides the run
#pragma once

#include "model/model.h"

typedef enum { KS_STEADY, KS_SLOW, KS_WARMING_UP, KS_PARTIAL, KS_EMPTY } ks_step_state;

const char *ks_step_state_name(ks_step_state state);

typedef struct {
  int64_t launches;
  int64_t work[KS_WORK_COUNT];  // the time that each kind adds to those before it
  ks_step_state state;
  uint32_t kind;  // among its process's
} ks_step;

// What a step is on all of its process's GPUs.
typedef struct {
  uint8_t kind;
  uint8_t state;          // a ks_step_state other than KS_SLOW
  int32_t batch, tokens;  // as its marker gives them; else -1
} ks_turn;

enum { KS_MOST_KINDS = 16 };

// What a step's time is made of. All but the last are the kinds of work.
typedef enum {
  KS_STEP_COMPUTE,
  KS_STEP_COMMUNICATION,
  KS_STEP_COPIES,
  KS_STEP_IDLE,
  KS_STEP_PART_COUNT
} ks_step_part;

typedef struct {
  const char *text;
  ks_step_part part;  // that differs most
} ks_step_reason;

typedef struct {
  int64_t pid;
  size_t count;              // 0 where it has no loop
  int64_t *bounds;           // step n owns what is launched from bounds[n - 1] up to bounds[n]
  const char **ranges;       // the name of each step's range; NULL where the launches mark them
  const char *family;        // the folded name of those ranges, or their pattern
  const char *found_by;      // for people: "the ranges 'step #'", or "the launches"
  const char *runner_up;     // a close second reading, as "40 turns, by the launches"; or NULL
  double kernel_time;        // in steps or not
  bool gives_steps;          // among the stages' loops
  bool one_of_several;       // of the program's phases, so that it does not speak for the run
  bool cut_first, cut_last;  // the recording may have cut these steps
  int trend;       // -1 where the work shrinks by design, as in a factorisation; 1 where it grows
                   // grow
  size_t warmup;   // the leading steps that a range calls warm-up
  ks_turn *turns;  // step n is turns[n - 1]
  const char **kinds;  // their names; a lone kind's may be NULL
  size_t kind_count;
  size_t main_kind;  // whose steady and slow steps take most time
  size_t steady[2];  // the first and the last step that is steady or slow

  // In a view. Steps between the first and the last may be left out: ask ks_step_is_selected.
  size_t selected[2];    // the first is after the last where none is, and 0 for the whole file
  const bool *left_out;  // by step, from 0; NULL where none between those is
} ks_process_steps;

// A process's steps on one of its devices.
typedef struct {
  ks_lane lane;
  const ks_process_steps *process;
  int64_t *times;   // step n lasts from times[n - 1] up to times[n]
  ks_step *steps;   // step n is steps[n - 1]
  double *medians;  // by kind, of the steady and slow steps' durations
  double median;    // the main kind's
  double kernel_time;
  int64_t lead;                   // what step 1 lacks of the usual wait for a first operation
  int64_t first_start, last_end;  // of its operations, in a step or not
  ks_step_reason *reasons;        // as `steps`, under KS_STEP_REASONS; else NULL
} ks_lane_steps;

typedef enum { KS_START_UP_STAGE, KS_LOOP_STAGE, KS_ONCE_STAGE, KS_SHUT_DOWN_STAGE } ks_stage_kind;

const char *ks_stage_kind_name(ks_stage_kind kind);

// A stretch of the run. It lasts until the next begins.
typedef struct {
  int64_t start;  // INT64_MIN for the first
  ks_stage_kind kind;
  double kernel_time;  // of the work that it owns, on the GPU that the stages are of

  // Of a loop.
  const ks_process_steps *loop;
  size_t steps;      // that are not empty, unless all are
  double step_time;  // the mean of the steady and slow ones; NaN where there is none
} ks_stage;

typedef struct ks_steps {
  KS_VECTOR(ks_stage) stages;      // of the busiest process; the last may have no length
  ks_lane staged;                  // that process, and its busiest GPU
  ks_keys pids;                    // of the processes with GPU work
  ks_process_steps *processes;     // in that order
  KS_VECTOR(ks_lane_steps) lanes;  // those with kernels in a step, by process and device
  KS_VECTOR(size_t) busiest;       // of those, the one with most kernel time on each device
} ks_steps;

// The parts KS_STEP_BOUNDS, KS_STEPS and KS_STEP_REASONS. `needs` are all that are being made.
bool ks_steps_find(ks_model *model);
bool ks_steps_measure(ks_model *model, unsigned needs);
bool ks_steps_explain(ks_model *model);

// Of a stage, by its number from 1. Empty where there is none.
ks_interval ks_stage_time(const ks_steps *steps, size_t number);

// NULL for one with no GPU work.
static inline const ks_process_steps *ks_steps_of_process(const ks_steps *steps, int64_t pid) {
  size_t found;
  return ks_keys_find(&steps->pids, &pid, &found) ? &steps->processes[found] : NULL;
}

// The steps that divide a lane's time: its own, else those of its process, its device or its file,
// whichever has most kernel time. NULL where there are none.
const ks_lane_steps *ks_steps_dividing(const ks_steps *steps, ks_lane lane);

// Slot n lasts from times[n - 1] up to times[n]. Slot 0 is before them all, and slot `count` after.
typedef struct {
  const int64_t *times;
  size_t count;
} ks_slots;

// None for NULL.
static inline ks_slots ks_slots_of(const ks_lane_steps *lane) {
  return lane ? (ks_slots){lane->times, lane->process->count + 1} : (ks_slots){0};
}

static inline int64_t ks_step_duration(const ks_lane_steps *lane, size_t number) {
  return lane->times[number] - lane->times[number - 1];
}

static inline int64_t ks_step_time(const ks_lane_steps *lane, size_t number, ks_step_part part) {
  const int64_t *work = lane->steps[number - 1].work;
  if (part != KS_STEP_IDLE) return work[part];
  return ks_step_duration(lane, number) - work[KS_COMPUTE] - work[KS_COMMUNICATION] - work[KS_COPY];
}

static inline bool ks_step_is_selected(const ks_process_steps *process, size_t number) {
  return number >= process->selected[0] && number <= process->selected[1] &&
         !(process->left_out && process->left_out[number]);
}

// The name of a step's kind, or NULL.
static inline const char *ks_step_kind(const ks_process_steps *process, size_t number) {
  const ks_turn *turn = &process->turns[number - 1];
  return turn->state == KS_EMPTY ? NULL : process->kinds[turn->kind];
}

// Its state for a reader: an evaluation among training steps is not one of the steady ones.
const char *ks_shown_state(const ks_lane_steps *lane, size_t number);

// The median of its kind.
static inline double ks_step_median(const ks_lane_steps *lane, size_t number) {
  return lane->medians[lane->steps[number - 1].kind];
}

// Whether it is selected, and launches anything on this GPU. Figures for a step divide by these.
static inline bool ks_step_has_share(const ks_lane_steps *lane, size_t number) {
  return number && ks_step_is_selected(lane->process, number) &&
         lane->steps[number - 1].state != KS_EMPTY;
}

size_t ks_count_selected_steps(const ks_lane_steps *lane);

// The number, from 1, of the interval that holds `time`, among `count`; else 0.
size_t ks_step_search(const int64_t *bounds, size_t count, int64_t time);

// The same, with a guess.
static inline size_t ks_step_at(const int64_t *bounds, size_t count, int64_t time, size_t near) {
  bool same = near - 1 < count && bounds[near - 1] <= time && time < bounds[near];
  return same ? near : ks_step_search(bounds, count, time);
}
