#include "analysis/compare/change.h"

#include <math.h>

#include "stats/rank_test.h"

// Strict, since a gate that fails without cause is soon turned off.
static const double significance = 0.01;

// The share cut from each end of a mean, so that a cold first launch decides nothing.
static const double trimmed = 0.05;

// In standard errors.
static const double beyond_noise = 3;

// The tails that are tested, as shares of the launches.
static const double tails[] = {0.2, 0.1, 0.05, 0.025, 0.01};

// A longer tail must add this much of min_change_pct to the kernel's time.
static const double tail_cost = 0.2;

enum { FEWEST_TO_CALL_SAME = 5, FEWEST_IN_A_TAIL = 5 };

static double mean_of_ranks(const ks_sample *sample, size_t first, size_t end) {
  int64_t sum = 0;  // no more than the sample's total
  for (size_t rank = first; rank < end; rank++) sum += ks_sample_at(sample, rank);
  return (double)sum / (double)(end - first);
}

static size_t trim_of(const ks_sample *sample) {
  return (size_t)((double)ks_sample_count(sample) * trimmed);
}

static double trimmed_mean(const ks_sample *sample) {
  return mean_of_ranks(sample, trim_of(sample), ks_sample_count(sample) - trim_of(sample));
}

// The square of the trimmed mean's standard error, by Tukey and McLaughlin.
static double trimmed_variance(const ks_sample *sample) {
  size_t count = ks_sample_count(sample), cut = trim_of(sample);
  double mean = trimmed_mean(sample), squares = 0, kept = (double)(count - 2 * cut);
  for (size_t rank = 0; rank < count; rank++) {
    double deviation =
        (double)ks_sample_at(sample, KS_MIN(KS_MAX(rank, cut), count - 1 - cut)) - mean;
    squares += deviation * deviation;
  }
  return squares / (kept * kept);
}

static double typical_change(const ks_stratum *stratum) {
  return (double)stratum->launches * (trimmed_mean(stratum->after) - trimmed_mean(stratum->before));
}

static double tail_mean(const ks_sample *sample, double share) {
  size_t count = ks_sample_count(sample);
  return mean_of_ranks(sample, count - (size_t)ceil((double)count * share), count);
}

double ks_percent_change(double before, double after) {
  return before == after ? 0 : before > 0 ? 100 * (after - before) / before : NAN;
}

// A stratum weighs what it costs, so that a few long launches are not outvoted by many short ones.
static double weight_of(const ks_stratum *stratum) {
  return (double)stratum->before->total + (double)stratum->after->total;
}

static ks_rank_test test_ranks(const ks_stratum *strata, size_t count, double scale) {
  ks_rank_test test = {0};
  for (size_t i = 0; i < count; i++)
    ks_rank_test_add(&test, strata[i].before, scale, strata[i].after, weight_of(&strata[i]));
  return test;
}

static double total_weight(const ks_stratum *strata, size_t count) {
  double weight = 0;
  for (size_t i = 0; i < count; i++) weight += weight_of(&strata[i]);
  return weight;
}

// Ranks see how many launches moved but not how far, so time can go the other way.
static bool time_contradicts(const ks_stratum *strata, size_t count, int direction) {
  double change = 0, variance = 0;
  for (const ks_stratum *stratum = strata; stratum < strata + count; stratum++) {
    double launches = (double)stratum->launches;
    change += typical_change(stratum);
    variance += launches * launches *
                (trimmed_variance(stratum->before) + trimmed_variance(stratum->after));
  }
  return direction * change < -beyond_noise * sqrt(variance);
}

// A change is large enough if the mean says so, or if most pairs of launches do.
static int find_direction(const ks_stratum *strata, size_t count, double excess, double speed_pct,
                          double min_change_pct) {
  int direction = KS_COMPARE(excess, 0);
  if (direction == 0 || direction * speed_pct >= min_change_pct) return direction;
  double scale = 1 + direction * min_change_pct / 100;
  bool most_pairs = scale > 0 && direction * test_ranks(strata, count, scale).excess > 0;
  return most_pairs && !time_contradicts(strata, count, direction) ? direction : 0;
}

// Where shapes move apart their tests cancel, so one that makes most of the change speaks alone.
static void try_single_strata(const ks_stratum *strata, size_t count, double net_change,
                              ks_tested_change *change) {
  int direction = KS_COMPARE(net_change, 0);
  double weight = total_weight(strata, count);
  for (const ks_stratum *stratum = strata; stratum < strata + count; stratum++) {
    if (direction * typical_change(stratum) < fabs(net_change) / 2) continue;
    ks_rank_test test = test_ranks(stratum, 1, 1);
    double p = fmin(1, 2 * ks_rank_test_p(&test) * weight / weight_of(stratum));  // Bonferroni
    if (direction * test.excess <= 0 || (change->direction == direction && p >= change->p_value))
      continue;
    change->direction = direction;
    change->p_value = p;
  }
}

static void measure_tails(const ks_stratum *strata, size_t count, double min_change_pct,
                          ks_tested_change *change) {
  double weight = total_weight(strata, count), time = 0;
  for (size_t i = 0; i < count; i++)
    time += (double)strata[i].launches * ks_sample_mean(strata[i].after);
  change->tail_p_value = 1;
  for (const ks_stratum *stratum = strata; stratum < strata + count; stratum++) {
    double all = (double)(ks_sample_count(stratum->before) + ks_sample_count(stratum->after));
    size_t levels = 0;
    while (levels < KS_COUNT(tails) && all * tails[levels] >= FEWEST_IN_A_TAIL) levels++;
    for (size_t level = 0; level < levels; level++) {
      double before = tail_mean(stratum->before, tails[level]),
             after = tail_mean(stratum->after, tails[level]);
      double added = (after - before) * (double)stratum->launches * tails[level];
      if (added <= 0 || added < time * tail_cost * min_change_pct / 100) continue;
      double p = ks_tail_test_p(stratum->before, 1 + min_change_pct / 100, stratum->after,
                                (size_t)(all * tails[level]));
      p *= (double)levels * weight / weight_of(stratum);  // Bonferroni, for having looked so often
      if (p >= change->tail_p_value) continue;
      change->tail_p_value = p;
      change->tail_pct = ks_percent_change(before, after);
    }
  }
}

ks_tested_change ks_change_measure(const ks_stratum *strata, size_t count, double min_change_pct) {
  ks_tested_change change = {
      .speed_pct = NAN, .p_value = NAN, .tail_pct = NAN, .tail_p_value = NAN};
  if (!count) return change;
  double typical_before = 0, typical_after = 0;
  for (const ks_stratum *stratum = strata; stratum < strata + count; stratum++) {
    size_t afters = stratum->launches;
    change.compared += KS_MIN(afters, ks_sample_count(stratum->before));
    change.speed_effect +=
        (double)afters * (ks_sample_mean(stratum->after) - ks_sample_mean(stratum->before));
    typical_before += (double)afters * trimmed_mean(stratum->before);
    typical_after += (double)afters * trimmed_mean(stratum->after);
  }
  ks_rank_test test = test_ranks(strata, count, 1);
  change.speed_pct = ks_percent_change(typical_before, typical_after);
  change.p_value = ks_rank_test_p(&test);
  change.direction = find_direction(strata, count, test.excess, change.speed_pct, min_change_pct);
  if (count > 1 && fabs(change.speed_pct) >= min_change_pct)
    try_single_strata(strata, count, typical_after - typical_before, &change);
  measure_tails(strata, count, min_change_pct, &change);
  return change;
}

const char *ks_change_verdict(const ks_tested_change *change, double p_value, double tail_p_value,
                              double min_change_pct) {
  int direction = p_value <= significance ? change->direction : 0;
  if (direction > 0 || (tail_p_value <= significance && change->speed_effect > 0)) return "slower";
  if (direction < 0) return "faster";
  bool looks_changed = !(fabs(change->speed_pct) < min_change_pct) && change->speed_pct != 0;
  return change->compared < FEWEST_TO_CALL_SAME || looks_changed ? "unsure" : "same";
}
