// From a loop's cuts to the times and moments at which its steps begin on the host. Private to
// steps/.
#pragma once

#include "model/steps/turns.h"

// Fills one more of each than it has turns.
void ks_bounds_place(int64_t *times, uint32_t *moments, const ks_turns *loop,
                     const ks_launch_order *order);
