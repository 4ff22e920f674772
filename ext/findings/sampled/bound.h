// The verdict of the sampled GPU metrics, in words.
#pragma once

#include "findings/rule.h"

// "DRAM bandwidth"; NULL where the samples do not tell.
const char *ks_bound_name(ks_sampled_bound bound);

// "it is bound by DRAM bandwidth, at 91 % of the peak in 400 samples". There must be a verdict.
const char *ks_say_bound(ks_job *job, const ks_activity *at);

// NULL where the samples call for none.
const char *ks_bound_advice(ks_sampled_bound bound);

// Whether they agree with the advice that the kernel's name gives away.
bool ks_bears_out_name(const ks_kernel_limit *limit, const ks_kernel_view *kernel);
