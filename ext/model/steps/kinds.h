// Tells a loop's kinds of step apart: by their ranges' names, and else by their launches. Private
// to steps/.
#pragma once

#include "model/steps/marks.h"
#include "model/steps/steps.h"

// Sets `turns`, `kinds`, `warmup` and `trend`, in `job`, of steps that have their bounds.
bool ks_kinds_find(ks_process_steps *steps, ks_job *job, const ks_turns *loop,
                   const ks_markers *markers, ks_reader *reader);
