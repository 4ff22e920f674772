#include "stats/mean_ratio.h"

#include <math.h>

enum {
  LONGEST_CYCLE = 16,  // as many loader workers as are usual
  BATCHES = 8,         // whose means show a drift that is too slow to link neighbours
  FEWEST_IN_BATCH = 4,
};

static const double least_noise = 0.01;  // a few steps may agree closer than any two runs do
static const double lone_noise = 0.1;    // taken for a single step, which shows none
static const double most_correlation = 0.9;
static const double unseen_correlation = 0.7;
static const double significance = 0.05;
static const double certain = 1e6;  // degrees of freedom

// What is left of each value once its usual part is taken off.
typedef struct {
  ks_series series;
  size_t cycle;
  double usual[LONGEST_CYCLE];  // by place in the cycle
  const double *other;          // or NULL; times `scale` it is usual too
  double scale;
} residuals;

static double residual(const residuals *of, size_t i) {
  return of->series.values[i] - (of->other ? of->scale * of->other[i] : of->usual[i % of->cycle]);
}

static double sum_of_squares(const residuals *of) {
  double sum = 0;
  for (size_t i = 0; i < of->series.count; i++) sum += residual(of, i) * residual(of, i);
  return sum;
}

static double freedom_of(const residuals *of) {
  return (double)(of->series.count - of->cycle);
}

static double spread_of(const residuals *of) {
  return sum_of_squares(of) / freedom_of(of);
}

static residuals by_cycle(ks_series series, size_t cycle) {
  residuals found = {.series = series, .cycle = cycle};
  for (size_t i = 0; i < series.count; i++) {
    size_t alike = (series.count - i % cycle + cycle - 1) / cycle;
    found.usual[i % cycle] += series.values[i] / (double)alike;
  }
  return found;
}

// A cycle is no chance if it is seen three times and explains nine tenths of the variance, or six
// times and half.
static residuals find_cycle(ks_series series) {
  residuals best = by_cycle(series, 1);
  double least = spread_of(&best);
  for (size_t cycle = 2; cycle <= LONGEST_CYCLE && 3 * cycle <= series.count; cycle++) {
    residuals next = by_cycle(series, cycle);
    if ((6 * cycle <= series.count ? 2 : 10) * spread_of(&next) >= least) continue;
    best = next;
    least = spread_of(&next);
  }
  return best;
}

static double variance_by_batches(const residuals *of) {
  size_t size = of->series.count / BATCHES;
  double squares = 0;
  for (size_t batch = 0; size >= FEWEST_IN_BATCH && batch < BATCHES; batch++) {
    double sum = 0;
    for (size_t i = batch * size; i < (batch + 1) * size; i++) sum += residual(of, i);
    squares += pow(sum / (double)size, 2);
  }
  return squares / (BATCHES - 1) / BATCHES;
}

// The correlation of neighbours says how many independent samples they are worth. A short series
// understates it, by a known bias and often by chance, so half its standard error is added too.
static double variance_of_mean(const residuals *of, double mean) {
  double count = (double)of->series.count, squares = sum_of_squares(of), products = 0;
  for (size_t i = 1; i < of->series.count; i++) products += residual(of, i) * residual(of, i - 1);
  double seen = squares > 0 ? products / squares : 0;
  // A wait that the next step makes up for counts only where batches can check it. A run too short
  // for those may lie wholly in a slow spell, and cannot show it.
  double shortness = 1 - count / (BATCHES * FEWEST_IN_BATCH);
  double least = shortness > 0 ? unseen_correlation * shortness : -most_correlation;
  double correlation =
      fmin(fmax(seen + (1 + 3 * seen) / count + 0.5 / sqrt(count), least), most_correlation);
  double worth = fmax(count * (1 - correlation) / (1 + correlation), 1);
  return fmax(fmax(squares / freedom_of(of) / worth, pow(least_noise * mean, 2) / count),
              variance_by_batches(of));
}

static ks_estimate estimate_alone(ks_series series, double *spread) {
  double mean = by_cycle(series, 1).usual[0], of_whole_cycles = 0;
  *spread = 0;
  if (series.count == 1) return (ks_estimate){mean, pow(lone_noise * mean, 2), certain};
  residuals own = find_cycle(series);
  for (size_t i = 0; i < own.cycle; i++) of_whole_cycles += own.usual[i] / (double)own.cycle;
  *spread = spread_of(&own);
  // A cycle that is cut short moves the mean.
  return (ks_estimate){mean, variance_of_mean(&own, mean) + pow(mean - of_whole_cycles, 2),
                       freedom_of(&own)};
}

// Stalls that one run met may have spared the other by chance, so it is no surer of a step.
static void share_noise(const ks_series series[2], ks_estimate estimates[2]) {
  double most = 0;
  for (int side = 0; side < 2; side++) {
    if (estimates[side].mean > 0)
      most = fmax(most, estimates[side].variance * (double)series[side].count /
                            pow(estimates[side].mean, 2));
  }
  for (int side = 0; side < 2; side++)
    estimates[side].variance = most * pow(estimates[side].mean, 2) / (double)series[side].count;
}

void ks_estimate_means(const ks_series series[2], bool may_stall, ks_estimate estimates[2]) {
  enum { FEWEST_PAIRS = 5 };  // fewer agree by chance
  double spreads[2];
  for (int side = 0; side < 2; side++)
    estimates[side] = estimate_alone(series[side], &spreads[side]);
  if (may_stall) share_noise(series, estimates);
  if (series[0].count != series[1].count || series[0].count < FEWEST_PAIRS ||
      estimates[0].mean <= 0)
    return;
  residuals paired = {series[1], 1, {0}, series[0].values, estimates[1].mean / estimates[0].mean};
  if (10 * spread_of(&paired) >= spreads[1] + paired.scale * paired.scale * spreads[0]) return;
  estimates[0].variance = 0;
  estimates[1].variance = variance_of_mean(&paired, estimates[1].mean);
  estimates[1].freedom = freedom_of(&paired);
}

// Satterthwaite's approximation.
static double pool_freedom(ks_estimate a, ks_estimate b) {
  double parts = (a.variance > 0 ? a.variance * a.variance / a.freedom : 0) +
                 (b.variance > 0 ? b.variance * b.variance / b.freedom : 0);
  return parts > 0 ? fmin(pow(a.variance + b.variance, 2) / parts, certain) : certain;
}

void ks_estimate_add(ks_estimate *sum, ks_estimate part, double weight) {
  part.variance *= weight * weight;
  *sum = (ks_estimate){sum->mean + weight * part.mean, sum->variance + part.variance,
                       pool_freedom(*sum, part)};
}

// The integral of cos^(freedom - 1) from `from` to a right angle, by Simpson's rule. With
// t = sqrt(freedom) tan(angle), Student's density becomes that.
static double integrate_tail(double from, double freedom) {
  enum { PIECES = 256 };
  double to = fmin(acos(0), from + 8 / sqrt(freedom)), width = (to - from) / PIECES, sum = 0;
  for (int i = 0; i <= PIECES; i++) {
    int weight = i == 0 || i == PIECES ? 1 : i % 2 ? 4 : 2;
    sum += weight * pow(fmax(cos(from + i * width), 0), freedom - 1);
  }
  return sum * width;
}

static double two_sided_p(double t, double freedom) {
  return integrate_tail(atan(fabs(t) / sqrt(freedom)), freedom) / integrate_tail(0, freedom);
}

static double critical_t(double freedom) {
  double low = 1.9, high = 13;  // those of the normal distribution and of one degree lie between
  for (int i = 0; i < 20; i++)
    *(two_sided_p((low + high) / 2, freedom) > significance ? &low : &high) = (low + high) / 2;
  return high;
}

ks_ratio ks_mean_ratio(const ks_estimate estimates[2]) {
  // Time that one run lacks is taken as next to none of the other's.
  double least = 1e-9 * fmax(estimates[0].mean, estimates[1].mean);
  if (least <= 0) return (ks_ratio){1, 1, 1};
  ks_estimate logs[2];
  for (int side = 0; side < 2; side++) {
    double mean = fmax(estimates[side].mean, least);
    logs[side] =
        (ks_estimate){log(mean), estimates[side].variance / mean / mean, estimates[side].freedom};
  }
  double change = logs[1].mean - logs[0].mean, error = sqrt(logs[0].variance + logs[1].variance);
  double freedom = fmax(pool_freedom(logs[0], logs[1]), 1), reach = critical_t(freedom) * error;
  return (ks_ratio){exp(change - reach), exp(change + reach),
                    error > 0 ? two_sided_p(change / error, freedom) : change == 0};
}
