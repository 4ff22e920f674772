// Which fixes were made between two runs, and what the earlier one predicted of them.
#pragma once

#include "findings/plan/proposals.h"

typedef struct {
  ks_fix_set made;           // 0 where none is recognised
  double likely, low, high;  // as shares of the earlier run's time
} ks_recognition;

// The overviews are loaded, with their graphs.
bool ks_recognise_fixes(ks_recognition *found, const ks_overview *before, const ks_overview *after);
