// Which steps are empty, partial, warm-up or slow. Private to steps/.
#pragma once

#include "model/steps/steps.h"

// By the process's busiest lane, makes turns partial or warm-up, and sets `steady` and `main_kind`.
bool ks_steps_trim(ks_process_steps *process, ks_job *job, const ks_lane_steps *lane);

// Once its steps have their work, sets their states and its medians.
bool ks_steps_judge(ks_lane_steps *lane, ks_job *job);
