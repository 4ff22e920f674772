// The verdict of the sampled GPU metrics, in words.
#pragma once

#include "findings/rule.h"

// "DRAM bandwidth"; NULL where the samples do not tell.
const char *ks_bound_name(ks_sampled_bound bound);

// "it is bound by DRAM bandwidth, at 91 % of the peak in 400 samples". There must be a verdict.
const char *ks_say_bound(ks_job *job, const ks_activity *at);

// Gives a hot kernel's finding the advice that its samples call for, if they do.
void ks_advise_on_bound(const ks_review *review, ks_finding *finding);
