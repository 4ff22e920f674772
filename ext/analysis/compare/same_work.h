// Whether a step of one run does the work of a step of the other.
#pragma once

#include "analysis/compare/change.h"
#include "analysis/overview.h"

typedef struct {
  bool identical;  // both launch the same kernels, as often in all
  // How much a later step does beside an earlier one, by the threads of the kernels that they share
  // and the bytes of their copies; NaN where they share too little.
  double size_ratio;
} ks_likeness;

// `steps` are what each side's totals are to be divided by.
bool ks_compare_work(const ks_overview sides[KS_SIDES], const double steps[KS_SIDES],
                     ks_likeness *found);
