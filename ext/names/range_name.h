// The names of ranges, without what changes from one instance to the next.
#pragma once

#include "util/text.h"

// The name without PyTorch's counters, in `scratch` or in `name` itself. NULL bytes on failure.
ks_slice ks_range_plain_name(ks_slice name, ks_text *scratch);

// Whether emit_nvtx made it, as "aten::mm, op_id = 7, sizes = [[2, 3], [3, 4]]"; and if so its
// operator's name and, or else a missing slice, the sizes.
bool ks_range_is_operator(ks_slice name, ks_slice *op, ks_slice *shapes);

// The name with each number as #, as "step #", in `scratch`. A number that ends a word, as in fc1,
// stays unless the word is one that counts: step1.
ks_slice ks_range_folded_name(ks_slice name, ks_text *scratch);

// What the ranges of one loop have in common: the plain name, folded, up to any bracketed details.
const char *ks_range_family(const char *name, ks_text *scratch);

// Of a family.
bool ks_names_a_step(const char *family);

// Of a range or a kernel.
bool ks_names_backward(const char *name);

bool ks_names_warmup(const char *name);
