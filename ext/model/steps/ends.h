// From a kernel that comes once a turn to the turns themselves. Private to steps/.
#pragma once

#include "model/steps/turns.h"

// `anchors` are that kernel's launches, with `turns` like turns between them. The loop may reach
// as far as `limits`. It is left with no cuts if it has too few whole turns.
bool ks_turns_place(ks_turns *loop, ks_reader *reader, const uint32_t *anchors, size_t turns,
                    const uint32_t limits[2]);

// Joins turns that are the chunks of one: the same kernels on one stream after another, in one size
// after another, or with one wait after a few. Leaves no cuts if a few turns all differ in size,
// as do the passes of a reduction.
void ks_turns_join_chunks(ks_turns *loop, ks_reader *reader);
