// Replays of a graph that lack some of its kernels, though their launch call has rows.
#pragma once

#include "model/model.h"

// Adds their calls to the model's lost launches, in no order. Needs KS_LAUNCHERS.
bool ks_find_short_replays(ks_model *model, ks_job *job);
