// What samples of stacks stand for.
//
// One that falls within a call of the GPU's runtime tells who made that call. Any sample also
// stands for the time nearest to it, which is right on average. That is not so of a launch beside
// it: the samples of a loop that launches in one function and waits in another all fall in the
// second. So a launch without a sample of its own gets only what those within its kernel's other
// launches share.
#pragma once

#include "model/model.h"

// Ranges of no length, in order, with the stacks as `entries` have them; one may be empty.
typedef struct {
  ks_range_list all;
  const ks_stack_entry *entries;
} ks_stack_samples;

// Both lines are in the model's job.
bool ks_samples_spread(ks_model *model, ks_job *scratch, ks_stack_samples samples,
                       ks_stack_line *in_calls, ks_stack_line *nearby);

// Fills in the code's `of_type`, where that is empty, from its layers.
bool ks_samples_extend_to_kernels(ks_model *model, ks_job *scratch, size_t fewest);
