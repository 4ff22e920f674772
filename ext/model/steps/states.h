// Which steps are empty, partial, warm-up or slow. Private to steps/.
#pragma once

#include "model/steps/steps.h"

// Sets the states and medians of a process's lanes, and its `steady` and `main_kind`.
bool ks_steps_judge(ks_process_steps *process, ks_job *job, ks_lane_steps *lanes,
                    size_t lane_count);
