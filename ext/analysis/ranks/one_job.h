// Files are pooled as the ranks of one job. Two runs of a program are not that, and a verdict on
// their mean would be true of neither.
#pragma once

#include "analysis/ranks/ranks.h"
#include "model/profiles.h"

// Fails where the files show that they hold two runs, and those differ in speed.
bool ks_check_one_job(const ks_ranks *ranks, const ks_profiles *profiles);
