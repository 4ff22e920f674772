// What an overview tells of operators and memory. Each is empty, and costs next to
// nothing, where the files have no such records.
#pragma once

#include "analysis/operators/memory.h"
#include "analysis/operators/operator_times.h"

typedef struct {
  ks_memory_uses memory;  // gpu_memory's rows, with their leaks

  // Only where they are complete.
  ks_operator_times operators, shapes;  // op_stats' rows, whole and split by inputs

  // By file, until they are pooled.
  ks_memory_uses *file_memory;
  ks_operator_times *file_operators;
} ks_extras;

// Adds what they need to the timelines' needs. No finding needs them `complete`.
bool ks_extras_prepare(ks_extras *extras, ks_views *all, bool complete);

// On the thread that visits the file.
bool ks_extras_measure_memory(const ks_extras *extras, size_t file, ks_trace *trace,
                              const ks_view *view);

// On any thread.
bool ks_extras_measure_operators(const ks_extras *extras, size_t file, const ks_trace *trace,
                                 const ks_view *view, const ks_machines *machines);

// The kernels must be labelled.
bool ks_extras_pool(ks_extras *extras, const ks_views *all);

// The share of kernel time that has an operator.
double ks_extras_operator_pct(const ks_extras *extras);

// Whether that is enough to tell what the time is spent on.
static inline bool ks_extras_have_operators(const ks_extras *extras) {
  return ks_extras_operator_pct(extras) >= 25;
}
