// The program's own functions on the stacks of CPU samples or of backtraces.
#pragma once

#include "model/model.h"

typedef struct {
  int64_t id;
  uint32_t stack;  // among the model's code
} ks_native_stack;

typedef KS_VECTOR(ks_native_stack) ks_native_stacks;

// From records of this kind, in `job` and in the order of their ids. Those with no function of the
// program's are left out.
bool ks_native_stacks_read(ks_native_stacks *stacks, ks_job *job, ks_model *model, ks_trace *trace,
                           ks_record_kind kind);

// KS_NO_INDEX for one that was left out.
static inline uint32_t ks_native_stack_of(const ks_native_stacks *stacks, int64_t id) {
  size_t at = KS_COUNT_BEFORE(stacks, id);
  return at < stacks->count && stacks->items[at].id == id ? stacks->items[at].stack : KS_NO_INDEX;
}
