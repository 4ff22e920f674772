// How far each kernel is from what its GPU can do, and why, by the best evidence at hand.
//
// This folder answers three kinds of question. machine.h: what can this GPU do, and its links?
// floor.h and occupancy.h: what of one launch, as it is or as it could be? This file: what of all
// the selected launches of a kernel?
#pragma once

#include "analysis/limits/floor.h"
#include "analysis/limits/occupancy.h"
#include "analysis/ncu/figures.h"
#include "analysis/sampled/activity.h"

// The better is the later.
typedef enum { KS_BY_LAUNCH, KS_BY_SHAPES, KS_BY_METRICS, KS_BY_NCU } ks_limit_source;

const char *ks_limit_source_name(ks_limit_source source);

// What a launch alone tells.
typedef struct {
  const ks_machine *machine;
  ks_launch_size size;
  ks_occupancy occupancy;
  bool tuned;   // by a library or a compiler: see ks_is_library_kernel
  bool judged;  // false of a whole graph, and of communication, which waits for other GPUs
} ks_launch_facts;

typedef struct {
  ks_limit bound;
  ks_limit_source source;
  double judged_ns;  // the time of the launches that have a floor; 0 where none has

  // Of those. None is more than that time, and all are NaN where it is 0.
  double floor, achievable, pct_of_peak;
  bool beats_floor;

  double bound_ns;  // the time of the launches with that bound
} ks_verdict;

// The launches of one kernel and shape; or all those of a kernel.
typedef struct {
  ks_group_key key;  // of a kernel: that of its biggest shape with the same bound
  const char *nvtx;
  int64_t total, launches;
  int64_t part_total;
  const char *op;  // that launched most of the time, or NULL

  ks_launch_facts launch;
  ks_floor_sum floors;
  ks_activity activity;
  const ks_ncu_figures *ncu;  // or NULL
  ks_verdict verdict;
} ks_kernel_limit;

typedef struct {
  // Set by the caller.
  unsigned parts;     // that tell rows apart, beside the shape
  const ks_ncu *ncu;  // optional

  struct ks_file_limits *files;

  // Once pooled.
  KS_VECTOR(ks_kernel_limit) rows;  // the biggest first
  ks_kernel_limit *kernels;         // by kernel; one that was not selected has no launches
  ks_floor_sum floors;              // of all
  bool has_operators, has_shapes;
} ks_limits;

// Adds what they need to the views' needs.
bool ks_limits_prepare(ks_limits *limits, ks_views *all);

// On the thread that visits the file. Without sampled metrics it costs only the file's types.
bool ks_limits_read(const ks_limits *limits, size_t file, ks_trace *trace, const ks_view *view);

// Then this, on any thread.
bool ks_limits_sum_floors(const ks_limits *limits, size_t file, const ks_trace *trace,
                          const ks_view *view);

// `groups` are the pooled kernels, told apart by at least the shape and the parts, with the totals
// of their durations.
bool ks_limits_pool(ks_limits *limits, const ks_views *all, const ks_groups *groups);

// After a file's visit.
const ks_machines *ks_limits_machines(const ks_limits *limits, size_t file);
