#include "model/steps/stages.h"

#include <math.h>

// Work outside the loops is a stage with this much of the kernel time, and a pause between two
// stages with this much of the GPU's span.
static const double least_once = 0.05, least_pause = 0.02;

// An autotuner times a kernel or two over and over, before the loop that uses them, and may take
// most of the time.
enum { MOST_TUNED_LAUNCHES = 3, FEWEST_TUNED_FOR = 20 };
static const double least_tuned_for = 0.15;

// So much of the kernel time is another phase: after the main loop, or before it.
static const double least_later_phase = 0.1, least_earlier_phase = 0.5;

// A loop of fewer is too little to set any other work aside.
enum { FEWEST_LAUNCHES = 10 };

const char *ks_stage_kind_name(ks_stage_kind kind) {
  static const char *const names[] = {"start_up", "loop", "once", "shut_down"};
  return names[kind];
}

static double sum_time(const ks_loop_run *loops, size_t count) {
  double time = loops[count].before.kernel_time;
  for (size_t i = 0; i < count; i++)
    time += loops[i].before.kernel_time + loops[i].lane.kernel_time;
  return time;
}

static bool is_tuning(const ks_loop_run *own, const ks_loop_run *later) {
  return own->launches <= MOST_TUNED_LAUNCHES && later->launches >= FEWEST_TUNED_FOR;
}

size_t ks_main_loop(const ks_loop_run *loops, size_t count) {
  size_t best = 0;
  double all = sum_time(loops, count);
  for (size_t i = 1; i < count; i++) {
    const ks_lane_steps *own = &loops[i].lane, *other = &loops[best].lane;
    bool marked = own->process->ranges, other_marked = other->process->ranges;
    if (marked != other_marked
            ? marked
            : own->kernel_time > other->kernel_time ||
                  (is_tuning(&loops[best], &loops[i]) && own->kernel_time >= least_tuned_for * all))
      best = i;
  }
  return best;
}

bool ks_has_other_phases(const ks_loop_run *loops, size_t count, size_t chosen) {
  const ks_loop_run *own = &loops[chosen];
  double all = sum_time(loops, count), before = sum_time(loops, chosen),
         after = all - before - own->lane.kernel_time;
  bool variants = false;
  for (size_t i = 0; i < count; i++) {
    if (i < chosen && is_tuning(&loops[i], own)) before -= loops[i].lane.kernel_time;
    variants |= i != chosen && loops[i].lane.process->ranges;
  }
  if (own->lane.process->ranges) return variants;
  if (own->launches * (double)own->lane.process->count < FEWEST_LAUNCHES && before > 0) return true;
  // A benchmark times one variant after another, and none of them sets the next up.
  const ks_loop_run *earlier = chosen ? own - 1 : NULL;
  bool varies = earlier && (earlier->lane.process->count == own->lane.process->count ||
                            KS_MAX(earlier->launches, own->launches) <= MOST_TUNED_LAUNCHES);
  return after > least_later_phase * all ||
         before > (varies ? least_later_phase : least_earlier_phase) * all;
}

typedef struct {
  ks_steps *steps;
  ks_job *job;
  int64_t end;    // of the last stage
  double passed;  // the kernel time since then
  double least_pause;
} tiler;

static bool add_stage(tiler *at, ks_stage stage, int64_t end) {
  stage.start = KS_MAX(stage.start, at->end);
  bool first = !at->steps->stages.count;
  if (first ? stage.start > 0 : (double)stage.start - (double)at->end > at->least_pause) {
    KS_TRY(KS_PUSH(at->job, &at->steps->stages,
                   (ks_stage){at->end, first || at->passed <= 0 ? KS_START_UP_STAGE : KS_ONCE_STAGE,
                              at->passed, .step_time = NAN}));
  } else {
    stage.start = at->end, stage.kernel_time += at->passed;
  }
  at->end = KS_MAX(end, stage.start), at->passed = 0;
  return KS_PUSH(at->job, &at->steps->stages, stage);
}

static ks_stage stage_of(const ks_lane_steps *lane) {
  ks_stage stage = {lane->times[0], KS_LOOP_STAGE, lane->kernel_time, lane->process, 0, 0};
  double steady = 0;
  for (size_t n = 1; n <= lane->process->count; n++) {
    if (!lane->steps[n - 1].launches && lane->kernel_time > 0) continue;
    stage.steps++;
    if (lane->kernel_time > 0 && lane->process->turns[n - 1].state != KS_STEADY) continue;
    stage.step_time += (double)ks_step_duration(lane, n), steady++;
  }
  stage.step_time = steady > 0 ? stage.step_time / steady : NAN;
  return stage;
}

bool ks_stages_make(ks_steps *steps, ks_job *job, const ks_loop_run *loops, size_t count) {
  const ks_lane_steps *whole = &loops[count].lane;
  tiler at = {steps, job, INT64_MIN, 0,
              least_pause * ((double)whole->last_end - (double)whole->first_start)};
  double all = sum_time(loops, count);
  steps->staged = whole->lane;
  for (size_t i = 0; i <= count; i++) {
    const ks_between *own = &loops[i].before;
    const ks_lane_steps *lane = &loops[i].lane;
    if (own->time.start <= own->time.end && own->kernel_time >= least_once * all) {
      ks_stage once = {own->time.start, KS_ONCE_STAGE, own->kernel_time, .step_time = NAN};
      KS_TRY(
          add_stage(&at, once, i < count ? KS_MIN(own->time.end, lane->times[0]) : own->time.end));
    } else {
      at.passed += own->kernel_time;
    }
    KS_TRY(i == count || add_stage(&at, stage_of(lane), lane->times[lane->process->count]));
  }
  return KS_PUSH(job, &steps->stages,
                 (ks_stage){at.end, KS_SHUT_DOWN_STAGE, at.passed, .step_time = NAN});
}
