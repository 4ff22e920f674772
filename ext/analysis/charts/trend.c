#include "analysis/charts/trend.h"

#include <math.h>

#include "analysis/charts/edges.h"

enum { DEFAULT_SLICES = 20 };

static bool place_edges(ks_job *job, const ks_group *groups, size_t count, size_t slices,
                        ks_edges *edges) {
  int64_t first = INT64_MAX, last = INT64_MIN;
  size_t calls = 0;
  for (const ks_group *group = groups; group < groups + count; group++) {
    calls += group->launches.count;
    for (size_t i = 0, base = 0; i < group->launches.count; i++) {
      int64_t start = ks_timed_next(&group->launches, i, &base).start;
      first = KS_MIN(first, start);
      last = KS_MAX(last, start);
    }
  }
  return ks_edges_linear(job, first, last, slices ? slices : KS_MIN(calls, DEFAULT_SLICES), edges);
}

static bool distribute(ks_job *job, const ks_timed_list *launches, const ks_edges *edges,
                       ks_sample *samples) {
  for (size_t i = 0, at = 0, base = 0; i < launches->count; i++) {
    ks_timed launch = ks_timed_next(launches, i, &base);
    if (launch.start < edges->items[at] || launch.start >= edges->items[at + 1])
      at = ks_edges_find(edges, launch.start);
    KS_TRY(ks_poll_step(job, i) && ks_sample_add(job, &samples[at], launch.duration));
  }
  return true;
}

static bool summarise(ks_job *job, ks_sample *sample, ks_method method, ks_time_slice *slice) {
  size_t calls = ks_sample_count(sample);
  KS_TRY(ks_sample_sort(job, sample));
  slice->calls = (int64_t)calls;
  slice->total = sample->total;
  slice->p50 = calls ? ks_sample_percentile(sample, 50, method) : NAN;
  slice->p99 = calls ? ks_sample_percentile(sample, 99, method) : NAN;
  slice->max = calls ? ks_sample_at(sample, calls - 1) : KS_NULL;
  return true;
}

static bool make(ks_job *job, ks_job *scratch, const ks_group *groups, size_t count, size_t slices,
                 ks_method method, ks_trend *trend) {
  ks_edges edges = {0};
  KS_TRY(place_edges(scratch, groups, count, slices, &edges));
  ks_sample *samples = ks_alloc(scratch, edges.count, sizeof *samples);
  KS_TRY(samples);
  for (size_t i = 0; i < count; i++)
    KS_TRY(distribute(scratch, &groups[i].launches, &edges, samples));
  for (size_t i = 0; i + 1 < edges.count; i++) {
    ks_time_slice slice = {.start = edges.items[i], .end = edges.items[i + 1]};
    KS_TRY(summarise(scratch, &samples[i], method, &slice) && KS_PUSH(job, &trend->slices, slice));
    trend->highest_p50 = fmax(trend->highest_p50, slice.p50);
  }
  return true;
}

bool ks_trend_make(ks_job *job, const ks_group *groups, size_t count, size_t slices,
                   ks_method method, ks_trend *trend) {
  ks_job scratch;
  ks_job_init_child(&scratch, job);
  *trend = (ks_trend){0};
  bool made = make(job, &scratch, groups, count, slices, method, trend);
  ks_job_release(&scratch);
  return made;
}
