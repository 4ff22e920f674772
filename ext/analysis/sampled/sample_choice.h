// Which CPU samples a query keeps. Private to cpu_samples.c.
#pragma once

#include "analysis/sampled/cpu_samples.h"

typedef struct {
  int64_t stack;
  size_t part;  // in the tally's parts
} ks_kept_sample;

typedef KS_VECTOR(ks_kept_sample) ks_kept_samples;

// Lists them by stack in `scratch`, and sets all of the tally but its functions.
bool ks_choose_samples(ks_kept_samples *kept, ks_job *scratch, ks_cpu_tally *tally,
                       const ks_view *view, ks_sample_choice choice);
