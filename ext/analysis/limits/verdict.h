// From the evidence about some launches to what bounds them.
#pragma once

#include "analysis/limits/limits.h"

// With half its warps an SM hides most latency, so more of them seldom help.
enum { KS_ENOUGH_WARPS_PCT = 50 };

// Grid, occupancy or none.
ks_limit ks_launch_limit(const ks_launch_facts *launch);

ks_verdict ks_verdict_of(const ks_kernel_limit *row);

// Whether tuning could gain little more than a kernel varies by.
bool ks_is_near_achievable(const ks_verdict *verdict);

// Why a row has no floor, or what to know of the one that it has; else NULL.
const char *ks_limit_note(const ks_kernel_limit *row);
