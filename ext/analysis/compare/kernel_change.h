// What changed for each kernel between two runs. docs/compare.md gives the reasoning.
#pragma once

#include "analysis/compare/step_mix.h"
#include "query/kernel_groups.h"

typedef struct {
  const char *label, *name, *verdict;
  int64_t calls[2], total[2];  // before and after
  ks_tested_change change;
  double adjusted_p;
} ks_kernel_change;

// The biggest change in total time comes first.
typedef KS_VECTOR(ks_kernel_change) ks_kernel_changes;

// Of `sides`, only the profiles and the selection are read. With a `mix`, the totals and their
// split into speed and count are of that, and the rest is of the selection.
bool ks_kernels_compare(ks_kernel_changes *changes, const ks_kernel_groups sides[2],
                        double min_change_pct, const ks_step_mix *mix);
