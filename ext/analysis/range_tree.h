// Ranges by where they nest: a node for each name under each parent, over all threads.
#pragma once

#include "query/view.h"

typedef struct {
  uint32_t parent;            // an earlier node, or KS_NO_INDEX
  const char *name, *domain;  // the domain may be NULL
  int64_t instances, cpu_ns;  // of those that are selected

  // The selected work that is launched in it or in its descendants.
  int64_t kernels, kernel_ns, copy_ns;
} ks_range_node;

typedef struct {
  KS_VECTOR(ks_range_node) nodes;  // on each thread, in the order in which they first occur
  bool linked;                     // any operation could be traced to a call
} ks_range_tree;

// In the trace's `keep` job, from a view with KS_NVTX.
bool ks_range_tree_make(ks_range_tree *tree, ks_trace *trace, const ks_view *view);

bool ks_range_trees_pool(ks_range_tree *pooled, ks_job *job, const ks_range_tree *files,
                         size_t count);
