// What a GPU's sampled counters showed while each kernel ran, and while none did.
//
// A sample covers one period from its time, and counts for every kernel that runs at that time. It
// is pure if nothing else ran on its GPU in the period.
#pragma once

#include "query/views.h"

enum { KS_METRIC_SOURCES = KS_OPERATIONS };

typedef struct {
  int64_t samples, total, max;  // before the metric's divisor
  int64_t pure_samples, pure_total;
} ks_metric_sum;

// The `kernel` of the samples during which none ran.
enum { KS_NO_KERNEL = -1 };

typedef struct {
  size_t subject, metric;
  int64_t rank;  // the most samples that its subject has of any metric
  ks_metric_sum sum;
} ks_metric_cell;

typedef struct {
  ks_groups subjects;             // only their keys: a kernel and a part
  KS_VECTOR(ks_metric) metrics;   // once pooled, no two have the same name and unit
  KS_VECTOR(ks_metric_cell) all;  // none of a metric that overflowed
  int64_t period;                 // the longest; 0 where it is not known
  bool recorded, overflowed;      // some sample was, selected or not
  bool of_used_gpu;               // some sample is of a GPU that ran recorded work
} ks_metric_sums;

// Sums a file's samples by kernel and `parts`, in the trace's `keep` job. Idle time
// is in no process, stream or range, and only the window, the device and the steps choose it. GPUs
// that ran nothing are left out.
bool ks_metrics_sum_file(ks_metric_sums *sums, ks_trace *trace, const ks_view *view,
                         unsigned parts);

// Puts the kernel with the most samples first, idle time last, and the metrics of each in the
// files' order.
bool ks_metrics_pool(ks_metric_sums *pooled, const ks_views *all, const ks_metric_sums *files);

static inline int64_t ks_metric_kernel(const ks_metric_sums *sums, const ks_metric_cell *cell) {
  return sums->subjects.all.items[cell->subject].key.kernel;
}

// In the metric's unit; NaN without samples.
double ks_metric_mean(const ks_metric *metric, int64_t total, int64_t samples);
