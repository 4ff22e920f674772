// What a kernel's floor, its launch or ncu shows, in words; and what follows from that.
#pragma once

#include "analysis/limits/verdict.h"
#include "findings/rule.h"

#define KS_SMALL_GRID_ADVICE                                                                  \
  "A block runs on one {SM}, so most of the GPU has nothing to do: split the work into more " \
  "blocks, "                                                                                  \
  "batch several launches into one, or run other work beside it on another stream."

#define KS_BATCHING_ADVICE                                                                        \
  "Its launches are too short to gain much from tuning: launch it less often, on more data at a " \
  "time, or fuse it with its neighbours."

// "it runs at 79 % of the H100 SXM's BF16 peak"; "" where nothing is known.
const char *ks_say_limit(const ks_review *review, const ks_kernel_limit *limit);

// For a column: "memory 87%", "grid"; NULL where nothing is known.
const char *ks_say_limit_briefly(ks_job *job, const ks_kernel_limit *limit);

// Gives a hot kernel's finding the advice and the change that its limit calls for, if it does. May
// lower `impact`.
void ks_advise_on_limit(const ks_review *review, ks_finding *finding, double *impact);
