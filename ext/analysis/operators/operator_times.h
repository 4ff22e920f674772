// Kernel time by the operator that launched it.
#pragma once

#include "analysis/limits/floor.h"
#include "query/views.h"

#define KS_NO_OPERATOR "[no operator]"

// What rows are told apart by, beside the operator and the selection's parts.
enum { KS_PER_INPUTS = 1, KS_PER_MODULE = 2 };

typedef struct {
  ks_group_key part;
  const char *op, *inputs, *module, *module_path, *nvtx;  // all but the first may be NULL
  int64_t kernel_ns, kernels, calls, cpu_ns;

  ks_floor_sum floors;  // of the calls whose kernels are all in this row

  // Once pooled.
  int64_t part_total;
  size_t top_kernel;
} ks_operator_time;

typedef struct {
  size_t row, kernel;
  int64_t time;
} ks_operator_kernel;

typedef struct {
  KS_VECTOR(ks_operator_time) rows;  // once pooled, the biggest first
  KS_VECTOR(ks_operator_kernel) kernels;
  bool has_operators, has_shapes, has_modules;
} ks_operator_times;

enum { KS_OPERATOR_NEEDS = KS_DEMANDS };

// One file's, in the trace's `keep` job. It reads only the model, so any thread may call it.
// `parts` are some of the selection's.
bool ks_operator_times_measure(ks_operator_times *times, const ks_trace *trace, const ks_view *view,
                               const ks_machines *machines, unsigned parts, unsigned by);

// With `merges_inputs`, rows that differ only in those become one.
bool ks_operator_times_pool(ks_operator_times *pooled, const ks_views *all,
                            const ks_operator_times *files, unsigned parts, bool merges_inputs);

// NaN where no call's arithmetic is known.
double ks_operator_tflops(const ks_operator_time *row);
