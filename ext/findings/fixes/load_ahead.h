#pragma once

#include "findings/plan/fix.h"

// How much of one of the survey's pauses this fix is advised for.
double ks_input_time(const ks_proposal *load_ahead, size_t pause);
