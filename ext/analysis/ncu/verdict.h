// What limits a launch, by the thresholds of ncu's Speed-of-Light rule, and what to do about it.
#pragma once

#include "analysis/ncu/figures.h"

// "compute", "memory", "latency", "small_grid" or "balanced"; NULL without both percentages.
const char *ks_ncu_bound(const ks_ncu_figures *figures);

// "DRAM runs at 91 % of its peak". There must be a verdict.
const char *ks_ncu_say_verdict(ks_job *job, const ks_ncu_figures *figures);

// One sentence on what to try. There must be a verdict.
const char *ks_ncu_first_advice(const ks_ncu_figures *figures);

// "This kernel has ... (Est. speedup: 44 %)".
const char *ks_ncu_say_finding(ks_job *job, const ks_ncu_finding *finding);

// "DRAM", "L2" or "L1": the one that sets the memory percentage. NULL where the file does not show.
const char *ks_ncu_memory_unit(const ks_ncu_figures *figures);

// Adds a few sentences. `error` is ncu's own message, or NULL.
void ks_ncu_advise(const ks_ncu_figures *figures, const char *error, ks_text *advice);
