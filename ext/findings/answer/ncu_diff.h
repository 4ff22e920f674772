// Two tunings of some kernels, as ncu measured them.
#pragma once

#include "analysis/ncu/figures.h"
#include "findings/answer/document.h"

// `limit` is that of a gate, in percent, or NaN.
bool ks_ncu_diff_write(const ks_ncu *before, const ks_ncu *after, double limit,
                       ks_document *document);
