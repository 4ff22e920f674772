// What a kernel's floor, its launch or ncu shows, in words; and what follows from that.
#pragma once

#include "analysis/limits/verdict.h"
#include "findings/rule.h"

#define KS_BATCHING_ADVICE                                                                        \
  "Its launches are too short to gain much from tuning: launch it less often, on more data at a " \
  "time, or fuse it with its neighbours."

// "it runs at 79 % of the H100 SXM's BF16 peak"; "" where nothing is known.
const char *ks_say_limit(const ks_review *review, const ks_kernel_limit *limit);

// For a column: "memory 87%", "grid"; NULL where nothing is known.
const char *ks_say_limit_briefly(ks_job *job, const ks_kernel_limit *limit);

// "it has 12 blocks for 108 SMs", of a launch that cannot fill its GPU.
const char *ks_say_launch(const ks_review *review, const ks_launch_facts *launch);

// How much of the time of a kernel with a floor tuning could save; 0 where that is little.
double ks_tunable_time(const ks_kernel_limit *limit);

// How to tune one that ncu, samples or shapes have judged. NULL where they found nothing.
const char *ks_advise_tuning(const ks_review *review, const ks_kernel_view *kernel);
