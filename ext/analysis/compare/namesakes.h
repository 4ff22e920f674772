// Which kernel of one run is which of the other, where its name has moved.
#pragma once

#include "query/kernels.h"

// By kernel of the earlier run, its name in the later one. Kernels whose names differ only in a
// line number or a hash are one kernel, as are whole graphs, if both runs have as many of that
// lineage: such numbers move, and their order stays. NULL on a failure.
const ks_slice *ks_later_names(ks_job *job, const ks_kernels *before, const ks_kernels *after);
