// How much GPU memory each process uses, where it peaks, and how it grows from step to step.
#pragma once

#include "analysis/operators/allocations.h"

// Growth that goes on through the steps, of allocations that are not released while the GPU works.
typedef struct {
  size_t steps;                   // over which it was seen; 0 where there is none
  int64_t from, to;               // bytes in use before and after them
  const char *op, *range, *code;  // that allocated most of what stays; each may be NULL
} ks_leak;

typedef struct {
  size_t file, step;
  int64_t pid, device;
  int64_t peak, peak_at, end, allocations;
  int64_t most_reserved;  // in the whole file, or KS_NULL
  const char *peak_range, *peak_op;
  double growth;  // bytes a step, under KS_STEPS; else, or with no step, NaN
  ks_leak leak;
} ks_memory_use;

typedef KS_VECTOR(ks_memory_use) ks_memory_uses;

typedef enum { KS_WHOLE_USE, KS_USE_BY_STEP, KS_USE_WITH_LEAK } ks_memory_question;

// Adds one file's, in the trace's `keep` job. Needs KS_ALLOCATIONS.
bool ks_memory_measure(ks_memory_uses *uses, ks_seen *seen, ks_trace *trace, const ks_view *view,
                       ks_memory_question question);

// Joins the files' lists: the highest peak first, or by step in time order.
bool ks_memory_pool_files(ks_memory_uses *pooled, ks_job *job, const ks_memory_uses *files,
                          size_t file_count);
