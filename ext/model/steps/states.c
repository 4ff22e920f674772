// Which steps are partial, warm-up or slow.
#include <math.h>

#include "model/steps/launch_order.h"
#include "stats/sample.h"

// Fewer steps than this say nothing of their spread.
enum { FEWEST_TO_JUDGE = 4, MANY_STEPS = 10 };

const char *ks_step_state_name(ks_step_state state) {
  static const char *const names[] = {"steady", "slow", "warmup", "partial"};
  return names[state];
}

typedef enum { DURATION, LAUNCHES } measure;

typedef struct {
  double median, low, high;  // outside these two, a step is unlike the rest
} spread;

static int64_t value_of(const ks_lane_steps *lane, size_t number, measure what) {
  return what == DURATION ? ks_step_duration(lane, number) : lane->steps[number - 1].launches;
}

// Tukey's far fences, which hold where steps are of two kinds, but no nearer than `least`.
static bool find_spread(ks_job *job, const ks_lane_steps *lane, size_t first, size_t last,
                        measure what, double least, spread *found) {
  ks_sample sample = {0};
  for (size_t n = first; n <= last; n++)
    KS_TRY(ks_sample_add(job, &sample, value_of(lane, n, what)));
  KS_TRY(ks_sample_sort(job, &sample));
  bool few = last + 1 - first < MANY_STEPS;
  double low = ks_sample_percentile(&sample, 25, few ? KS_HIGHER : KS_LINEAR);
  double high = ks_sample_percentile(&sample, 75, few ? KS_LOWER : KS_LINEAR);
  double median = ks_sample_percentile(&sample, 50, KS_LINEAR),
         margin = (few ? 2.5 : 1) * least * median;
  // Three have no quartiles. The least of them is not a slow one.
  if (last - first == 2) low = ks_sample_percentile(&sample, 0, KS_LINEAR);
  double reach = (few ? 6 : 4) * fabs(high - low);
  *found =
      (spread){median, fmin(low - reach, median - margin), fmax(high + reach, median + margin)};
  KS_VECTOR_FREE(job, &sample.small);
  return true;
}

static bool is_outside(spread limits, double value) {
  return value < limits.low || value > limits.high;
}

// Moves `first` past the leading steps that are unlike the later half. `lead` is how long a step
// usually waits for its first operation, which the first step's time leaves out.
static bool skip_warmup(ks_job *job, const ks_lane_steps *lane, int64_t lead, size_t *first,
                        size_t last) {
  size_t count = last + 1 - *first, middle = *first + count / 2;
  if (count < 3) return true;
  spread time, launches;
  KS_TRY(find_spread(job, lane, middle, last, DURATION, 0.1, &time) &&
         find_spread(job, lane, middle, last, LAUNCHES, 0.02, &launches));
  for (size_t n = middle; n < last; n++) {
    launches.low = fmin(launches.low, (double)value_of(lane, n, LAUNCHES));
    launches.high = fmax(launches.high, (double)value_of(lane, n, LAUNCHES));
  }
  size_t from = *first;
  for (; *first < middle; ++*first) {
    double duration = (double)ks_step_duration(lane, *first);
    bool unlike = is_outside(time, duration) &&
                  (*first > 1 || duration > time.high || is_outside(time, duration + (double)lead));
    if (!unlike && !(is_outside(launches, (double)value_of(lane, *first, LAUNCHES)) &&
                     fabs((double)value_of(lane, *first, LAUNCHES) - launches.median) > 1))
      break;
  }
  // A long stretch that is quicker than the rest, or hardly slower, is the run before a change.
  if (*first - from > KS_MAX(count / 4, MANY_STEPS / 2)) {
    size_t end = *first;
    for (*first = from;
         *first < end && (double)ks_step_duration(lane, *first) > 1.25 * time.median;)
      ++*first;
  }
  return true;
}

// A step at either end that has far fewer launches than the rest was cut.
static bool find_cuts(ks_job *job, const ks_lane_steps *lane, size_t count, bool *cut_first,
                      bool *cut_last) {
  if (count < 2) return true;
  spread launches;
  KS_TRY(find_spread(job, lane, 1, count, LAUNCHES, 0.1, &launches));
  double least =
      count < FEWEST_TO_JUDGE ? 0.75 * launches.median : fmin(launches.low, launches.median - 1);
  *cut_first |= (double)lane->steps[0].launches < fmin(least, launches.median / 2);
  *cut_last |= (double)lane->steps[count - 1].launches < least;
  return true;
}

static int64_t time_not_computing(const ks_lane_steps *lane, size_t number) {
  return ks_step_duration(lane, number) - ks_step_time(lane, number, KS_STEP_COMPUTE);
}

// Where every third or fourth step stalls, as for a loader's workers, the upper quartile is slow
// itself. So a stall is judged by the quicker steps.
static bool find_least_stall(ks_job *job, const ks_lane_steps *lane, size_t first, size_t last,
                             double *least) {
  ks_sample sample = {0};
  for (size_t n = first; n <= last; n++)
    KS_TRY(ks_sample_add(job, &sample, time_not_computing(lane, n)));
  KS_TRY(ks_sample_sort(job, &sample));
  double usual = ks_sample_percentile(&sample, 60, KS_LOWER),
         width = usual - ks_sample_percentile(&sample, 25, KS_LOWER);
  *least = last + 1 - first < MANY_STEPS ? INFINITY : usual + fmax(lane->median / 2, 16 * width);
  KS_VECTOR_FREE(job, &sample.small);
  return true;
}

static double shortfall(const ks_lane_steps *lane, size_t number) {
  const size_t *steady = lane->process->steady;
  bool counts = number > 1 && number >= steady[0] && number <= steady[1];
  return counts ? fmax(0, lane->median - (double)ks_step_duration(lane, number)) : 0;
}

// Work that ends late moves the end of its step, and the next is then as much shorter. Work that
// ends a little early does the reverse; a far shorter step before is an epoch's last batch.
static bool is_slow(const ks_lane_steps *lane, size_t number, spread time, double least_stall) {
  double early = shortfall(lane, number - 1);
  double moved = fmax(shortfall(lane, number + 1), early < time.median / 4 ? early : 0);
  double duration = (double)ks_step_duration(lane, number) - moved;
  bool stalls =
      (double)time_not_computing(lane, number) > least_stall && duration > 1.5 * time.median;
  return time.median > 0 && (duration > time.high || stalls);
}

bool ks_steps_judge(ks_process_steps *process, ks_job *job, ks_lane_steps *lanes,
                    size_t lane_count) {
  bool cut_first = process->cut_first, cut_last = process->cut_last;
  const ks_lane_steps *main_lane = lanes;
  for (size_t i = 1; i < lane_count; i++) {
    if (lanes[i].kernel_time > main_lane->kernel_time) main_lane = &lanes[i];
  }
  size_t count = process->count;
  KS_TRY(find_cuts(job, main_lane, count, &cut_first, &cut_last));
  size_t whole = KS_MIN(count, (size_t)1 + cut_first), last = KS_MAX(whole, count - cut_last),
         first = whole;
  first = KS_MAX(first, KS_MIN(process->warmup + 1, last));
  KS_TRY(skip_warmup(job, main_lane, main_lane->lead, &first, last));
  process->steady[0] = first;
  process->steady[1] = last;
  for (ks_lane_steps *lane = lanes; lane < lanes + lane_count; lane++) {
    spread time;
    KS_TRY(find_spread(job, lane, first, last, DURATION, 0.1, &time));
    lane->median = time.median;
    double least_stall;
    KS_TRY(find_least_stall(job, lane, first, last, &least_stall));
    for (size_t n = 1; n <= count; n++) {
      bool slow = last + 1 - first >= FEWEST_TO_JUDGE && is_slow(lane, n, time, least_stall);
      lane->steps[n - 1].state = n < whole || n > last ? KS_PARTIAL
                                 : n < first           ? KS_WARMING_UP
                                 : slow                ? KS_SLOW
                                                       : KS_STEADY;
    }
  }
  return true;
}
