// Memory in use from one step to the next. Private to memory.c.
#pragma once

#include "analysis/operators/memory.h"

// Start with the first three set.
typedef struct {
  ks_trace *trace;
  const ks_view *view;
  bool seeks_leaks;
  ks_partition by_pool;  // the allocations
  ks_hints hints;

} ks_memory_levels;

// Sets the growth of the use's step; or with none, that of the loop, and its leak.
bool ks_growth_measure(ks_memory_use *use, ks_memory_levels *levels, uint32_t pool);
