// What the CPU samples say of the gaps in which the launching thread ran the program's own code.
#pragma once

#include "findings/rule.h"

// Whether those gaps have enough samples to name functions by.
bool ks_knows_host_code(const ks_overview *overview);

// "of 96 CPU samples in such gaps, 40 % are in f and 20 % in g". There must be enough.
const char *ks_say_host_code(const ks_overview *overview);

// For an idle finding whose next step is to record CPU samples: names the functions where they are
// known, and points to cpu_hotspots. The advice about a single pause stays.
void ks_note_cpu_samples(const ks_review *review, ks_cause cause, bool is_pause,
                         ks_finding *finding);

// The function with most of those samples, or the program's own that calls it. NULL where they are
// too few, or stand for little of the time.
const char *ks_top_host_function(const ks_overview *overview);
