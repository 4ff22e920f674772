// How far the ratio of two runs' mean steps can be trusted.
//
// A run's steps are no independent samples. They drift, which makes their mean less certain than
// their spread suggests; and they come in cycles, as with several loader workers, which makes it
// more.
#pragma once

#include <stdbool.h>
#include <stddef.h>

// Values in time order, none below 0.
typedef struct {
  const double *values;
  size_t count;  // at least 1
} ks_series;

// A mean, and the variance of that mean with its degrees of freedom.
typedef struct {
  double mean, variance, freedom;
} ks_estimate;

// Where both have as many steps, what they share step by step, as work that shrinks, is no noise.
void ks_estimate_means(const ks_series series[2], bool may_stall, ks_estimate estimates[2]);

// For a sum of independent means. Start from {0}.
void ks_estimate_add(ks_estimate *sum, ks_estimate part, double weight);

typedef struct {
  double low, high;  // the 95 % interval of the second over the first
  double p_value;    // of their being equal; two-sided
} ks_ratio;

// Welch's method, on logarithms.
ks_ratio ks_mean_ratio(const ks_estimate estimates[2]);
