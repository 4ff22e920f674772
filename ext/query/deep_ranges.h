// The GPU work of ranges that lie so deep in one another that a launch cannot visit each of them.
//
// In the order of their calls, a range's launches are a run, or a few where calls overlap. Its sums
// are then differences of running totals. Only the busy time of launches that overlap on the GPU
// does not add up: for that the rows are visited in an order in which each is much like the last.
#pragma once

#include "model/host/range_index.h"
#include "query/groups.h"

typedef struct {
  ks_interval call, run;
  uint32_t group;  // of the index, whose ranges may hold it
  bool kernel;
} ks_held_launch;

typedef struct {
  int64_t kernels, kernel_ns;
  int64_t start, end;  // of its operations, copies too; the end is KS_NULL where it has none
} ks_range_work;

// Whether some moment has so many ranges open that this is the faster way.
bool ks_ranges_are_deep(const ks_range_index *index);

typedef struct {
  const ks_range_index *index;
  ks_groups *groups;
  // Finds or adds a range's group in `groups`. Asked only about a range that holds a launch.
  bool (*find_row)(void *context, const ks_range *range, size_t *row);
  void *context;
  ks_range_work *instances;  // by range; if set, it is filled in place of the groups
} ks_range_rows;

// Adds one device's launches, which are in order of their runs' starts, to each row's `kernels`,
// `kernel_ns`, `gpu_busy_ns` and `gpu_span_ns`.
bool ks_sum_deep_ranges(ks_job *job, const ks_range_rows *rows, const ks_held_launch *launches,
                        size_t count);
