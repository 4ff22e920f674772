// A step is judged only beside the others of its kind.
#include "model/steps/states.h"

#include <math.h>

#include "names/step_name.h"
#include "stats/sample.h"

enum {
  FEWEST_TO_JUDGE = 4,  // fewer steps say nothing of their spread
  MANY_STEPS = 10,      // fewer have no quartiles to rely on, so the limits are wider
};

// A step is unlike the rest only by this much of their median, however close together they are.
static const double least_time_margin = 0.1, least_launch_margin = 0.02, few_steps_factor = 2.5;

// And only this many interquartile ranges beyond the quartiles, which steps of two lengths never
// are.
static const double fence = 4, few_steps_fence = 6;

// A step with less than this of the usual launches was cut. The first may lack more without being
// so, as it has no earlier step's work to finish.
static const double least_whole_first = 0.5, least_whole_of_few = 0.75;

// A first step lacks the wait before it, unless a marker shows that. It is not whole if that makes
// it unlike the rest, and would move their mean by more than this.
static const double most_unseen = 0.05;

// Warm-up is short. A longer stretch is the run before a change, unless it is this much slower.
static const double longest_warmup = 0.25, least_long_warmup = 1.25;

// Where every third or fourth step stalls, as for a loader's workers, the upper quartile is slow
// itself. So a stall is judged by the quicker steps: it loses half a step more than they do, and
// many times their spread.
static const double quick_pct = 60, least_stall = 0.5, stall_fence = 16;

// A step before that is shorter by more than this is an epoch's last batch, and lent no time.
static const double most_lent = 0.25;

const char *ks_step_state_name(ks_step_state state) {
  static const char *const names[] = {"steady", "slow", "warmup", "partial", "empty"};
  return names[state];
}

const char *ks_shown_state(const ks_lane_steps *lane, size_t number) {
  const ks_step *step = &lane->steps[number - 1];
  const char *kind = ks_step_kind(lane->process, number);
  bool evaluates = step->state == KS_STEADY && step->kind != lane->process->main_kind && kind &&
                   strcmp(kind, KS_EVAL) == 0;
  return evaluates ? KS_EVAL : ks_step_state_name(step->state);
}

// Some steps of one kind on one lane, by their numbers.
typedef struct {
  ks_job *job;
  const ks_lane_steps *lane;
  const uint32_t *numbers;
  size_t count;
} series;

static series part_of(series all, size_t first, size_t end) {
  return (series){all.job, all.lane, all.numbers + first, KS_MIN(end, all.count) - first};
}

typedef enum { DURATION, LAUNCHES, NOT_COMPUTING } measure;

static double value_of(series steps, size_t at, measure what) {
  size_t number = steps.numbers[at];
  if (what == LAUNCHES) return (double)steps.lane->steps[number - 1].launches;
  return (double)(ks_step_duration(steps.lane, number) -
                  (what == DURATION ? 0 : ks_step_time(steps.lane, number, KS_STEP_COMPUTE)));
}

typedef struct {
  double median, low, high;  // outside these two, a step is unlike the rest
  double least, most, quick, quick_width;
} spread;

static bool find_spread(series steps, measure what, spread *found) {
  ks_sample sample = {0};
  for (size_t i = 0; i < steps.count; i++)
    KS_TRY(ks_sample_add(steps.job, &sample, (int64_t)value_of(steps, i, what)));
  KS_TRY(ks_sample_sort(steps.job, &sample));
  bool few = steps.count < MANY_STEPS;
  // Three have no quartiles. The least of them is not a slow one.
  double low =
             ks_sample_percentile(&sample, steps.count == 3 ? 0 : 25, few ? KS_HIGHER : KS_LINEAR),
         high = ks_sample_percentile(&sample, 75, few ? KS_LOWER : KS_LINEAR),
         median = ks_sample_percentile(&sample, 50, KS_LINEAR),
         quick = ks_sample_percentile(&sample, quick_pct, KS_LOWER),
         reach = (few ? few_steps_fence : fence) * fabs(high - low),
         margin = (few ? few_steps_factor : 1) * median *
                  (what == LAUNCHES ? least_launch_margin : least_time_margin);
  *found = (spread){median,
                    fmin(low - reach, median - margin),
                    fmax(high + reach, median + margin),
                    (double)ks_sample_at(&sample, 0),
                    (double)ks_sample_at(&sample, steps.count - 1),
                    quick,
                    quick - ks_sample_percentile(&sample, 25, KS_LOWER)};
  KS_VECTOR_FREE(steps.job, &sample.small);
  KS_VECTOR_FREE(steps.job, &sample.large);
  return true;
}

// How many leading steps, of at most `*count`, are unlike some later ones.
static bool count_unlike(series steps, series later, size_t *count, double *median) {
  spread time, launches;
  KS_TRY(find_spread(later, DURATION, &time) && find_spread(later, LAUNCHES, &launches));
  size_t at = 0;
  for (; at < *count; at++) {
    double duration = value_of(steps, at, DURATION), own = value_of(steps, at, LAUNCHES),
           lacks = steps.numbers[at] == 1 ? (double)steps.lane->lead : 0;
    if (duration <= time.high && duration + lacks >= time.low &&
        own >= fmin(fmin(launches.low, launches.least), launches.median - 1) &&
        own <= fmax(fmax(launches.high, launches.most), launches.median + 1))
      break;
  }
  *count = at;
  *median = time.median;
  return true;
}

// Warm-up is unlike the later half, and unlike the steps that follow it too. Work that shrinks or
// grows by design is like those.
static bool count_warmup(series steps, size_t *count) {
  double median, unused;
  *count = steps.count < 3 ? 0 : steps.count / 2;
  if (!*count) return true;
  KS_TRY(count_unlike(steps, part_of(steps, *count, SIZE_MAX), count, &median));
  for (size_t before = 0; *count && *count != before;) {
    before = *count;
    KS_TRY(count_unlike(steps, part_of(steps, before, before + KS_MAX(before, MANY_STEPS)), count,
                        &unused));
  }
  if (*count <= MANY_STEPS / 2 || (double)*count <= longest_warmup * (double)steps.count)
    return true;
  size_t slower = 0;
  while (slower < *count && value_of(steps, slower, DURATION) > least_long_warmup * median)
    slower++;
  *count = slower;
  return true;
}

static bool find_cuts(ks_process_steps *process, series *steps) {
  spread launches;
  KS_TRY(find_spread(*steps, LAUNCHES, &launches));
  double least = steps->count < FEWEST_TO_JUDGE ? least_whole_of_few * launches.median
                                                : fmin(fmin(launches.low, launches.median - 1),
                                                       (1 - least_time_margin) * launches.median);
  size_t last = steps->count - 1;
  spread time = {0};
  double first = value_of(*steps, 0, DURATION), lacks = (double)steps->lane->lead,
         all = (double)(steps->lane->times[process->count] - steps->lane->times[0]);
  if (last > 1 && !process->ranges && lacks > most_unseen * (all + lacks))
    KS_TRY(find_spread(part_of(*steps, 1, SIZE_MAX), DURATION, &time));
  if (last && steps->numbers[0] == 1 &&
      (process->cut_first || first < time.low ||
       value_of(*steps, 0, LAUNCHES) < fmin(least, least_whole_first * launches.median))) {
    process->turns[0].state = KS_PARTIAL;
    *steps = part_of(*steps, 1, SIZE_MAX), last--;
  }
  if (last && steps->numbers[last] == process->count &&
      (process->cut_last || value_of(*steps, last, LAUNCHES) < least))
    process->turns[steps->numbers[--steps->count] - 1].state = KS_PARTIAL;
  return true;
}

// Sets aside the steps of a kind that are partial or warm-up.
static bool trim(ks_process_steps *process, series *steps) {
  size_t named = 0, unlike;
  KS_TRY(find_cuts(process, steps));
  while (named < steps->count && steps->numbers[named] <= process->warmup) named++;
  KS_TRY(count_warmup(part_of(*steps, named, SIZE_MAX), &unlike));
  for (size_t i = 0; i < named + unlike; i++)
    process->turns[steps->numbers[i] - 1].state = KS_WARMING_UP;
  *steps = part_of(*steps, named + unlike, SIZE_MAX);
  return true;
}

static double shortfall(const ks_lane_steps *lane, size_t number) {
  bool counts =
      number > 1 && number <= lane->process->count && lane->steps[number - 1].state <= KS_SLOW;
  return counts ? fmax(0, ks_step_median(lane, number) - (double)ks_step_duration(lane, number))
                : 0;
}

// Work that ends late moves the end of its step, and the next is then as much shorter. Work that
// ends a little early does the reverse.
static bool find_slow(series steps, spread time) {
  spread lost;
  if (steps.count < FEWEST_TO_JUDGE || time.median <= 0) return true;
  KS_TRY(find_spread(steps, NOT_COMPUTING, &lost));
  double stall = lost.quick + fmax(least_stall * time.median, stall_fence * lost.quick_width);
  for (size_t i = 0; i < steps.count; i++) {
    size_t number = steps.numbers[i];
    double early = shortfall(steps.lane, number - 1),
           duration =
               value_of(steps, i, DURATION) -
               fmax(shortfall(steps.lane, number + 1), early < most_lent * time.median ? early : 0);
    // Work that shrinks or grows by design is judged by the larger work beside it.
    size_t larger = steps.lane->process->trend < 0 ? i - 1 : i + 1;
    if (steps.lane->process->trend &&
        (larger >= steps.count || duration < (1 + least_stall) * value_of(steps, larger, DURATION)))
      continue;
    if (duration > time.high ||
        (steps.count >= MANY_STEPS && value_of(steps, i, NOT_COMPUTING) > stall &&
         duration > (1 + least_stall) * time.median))
      steps.lane->steps[number - 1].state = KS_SLOW;
  }
  return true;
}

// Lists in `numbers` the lane's steps that are steady so far, kind after kind.
static void list_kinds(series *kinds, ks_job *job, const ks_lane_steps *lane, uint32_t *numbers) {
  for (size_t kind = 0; kind < lane->process->kind_count; numbers += kinds[kind++].count) {
    kinds[kind] = (series){job, lane, numbers, 0};
    for (uint32_t n = 1; n <= lane->process->count; n++) {
      if (lane->steps[n - 1].kind == kind && lane->steps[n - 1].state == KS_STEADY)
        numbers[kinds[kind].count++] = n;
    }
  }
}

static void take_turns(const ks_lane_steps *lane) {
  for (size_t i = 0; i < lane->process->count; i++) {
    ks_step *step = &lane->steps[i];
    step->kind = lane->process->turns[i].kind;
    step->state = step->launches ? (ks_step_state)lane->process->turns[i].state : KS_EMPTY;
  }
}

bool ks_steps_judge(ks_lane_steps *lane, ks_job *job) {
  uint32_t *numbers = ks_resize(job, NULL, lane->process->count, sizeof *numbers);
  KS_TRY(numbers);
  series kinds[KS_MOST_KINDS] = {0};
  spread times[KS_MOST_KINDS] = {0};
  take_turns(lane);
  list_kinds(kinds, job, lane, numbers);
  for (size_t kind = 0; kind < lane->process->kind_count; kind++) {
    KS_TRY(!kinds[kind].count || find_spread(kinds[kind], DURATION, &times[kind]));
    lane->medians[kind] = times[kind].median;
  }
  lane->median = lane->medians[lane->process->main_kind];
  for (size_t kind = 0; kind < lane->process->kind_count; kind++)
    KS_TRY(find_slow(kinds[kind], times[kind]));
  ks_free(job, numbers);
  return true;
}

bool ks_steps_trim(ks_process_steps *process, ks_job *job, const ks_lane_steps *lane) {
  series kinds[KS_MOST_KINDS] = {0};
  uint32_t *numbers = ks_resize(job, NULL, process->count, sizeof *numbers);
  KS_TRY(numbers);
  take_turns(lane);
  list_kinds(kinds, job, lane, numbers);
  double most = -1;
  for (size_t kind = 0; kind < process->kind_count; kind++) {
    double time = 0;
    KS_TRY(!kinds[kind].count || trim(process, &kinds[kind]));
    // A server's wait for a request lies in the prefill that follows it.
    bool is_prefill = process->kinds[kind] && strcmp(process->kinds[kind], KS_PREFILL) == 0;
    for (size_t i = 0; i < kinds[kind].count; i++) {
      time += value_of(kinds[kind], i, DURATION);
      if (is_prefill) time -= (double)ks_step_time(lane, kinds[kind].numbers[i], KS_STEP_IDLE);
    }
    // With no marker, a lone first step may be long only for being the first.
    if (kinds[kind].count == 1 && kinds[kind].numbers[0] == 1 && !process->ranges) time = 0;
    if (kinds[kind].count && time > most) most = time, process->main_kind = kind;
  }
  // It is warm-up too, where the step after it is still slow for that reason.
  ks_turn *first = process->turns;
  if (!process->ranges && process->count > 1 && first->state == KS_STEADY &&
      kinds[first->kind].count == 1 && first[1].state == KS_WARMING_UP &&
      kinds[first[1].kind].count &&
      (double)ks_step_duration(lane, 2) > value_of(kinds[first[1].kind], 0, DURATION))
    first->state = KS_WARMING_UP;
  process->steady[0] = 1, process->steady[1] = 0;
  for (size_t n = 1; n <= process->count; n++) {
    if (process->turns[n - 1].state != KS_STEADY) continue;
    if (!process->steady[1]) process->steady[0] = n;
    process->steady[1] = n;
  }
  ks_free(job, numbers);
  return true;
}
