// Makes the part KS_FRAMES.
#pragma once

#include "model/model.h"

enum { KS_FRAME_SOURCES = KS_OPERATORS | KS_LAUNCHERS | KS_CPU_SAMPLES };

bool ks_frames_load(ks_model *model, ks_trace *trace);
