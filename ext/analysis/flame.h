// The GPUs' time as a tree of modules or of code, each with all that lies under it.
#pragma once

#include "query/time_by.h"
#include "query/views.h"

typedef struct {
  const char *name;        // NULL for the root
  uint32_t parent, depth;  // the root is the first node
  int64_t time, idle;      // the second is a part of the first
  int64_t start;  // where it begins in the root, among siblings in the order of their times
} ks_flame_node;

typedef KS_VECTOR(ks_flame_node) ks_flame;

// One file's, by KS_BY_MODULE_PATH or KS_BY_CODE_PATH, in the trace's `keep` job. The view has
// KS_CODE.
bool ks_flame_measure(ks_groups *paths, ks_trace *trace, const ks_view *view, ks_dimension by);

// A parent comes before its children. Only the root, where no time has a stack.
bool ks_flame_make(ks_flame *flame, ks_job *job, const ks_groups *files, size_t count,
                   ks_dimension by);
