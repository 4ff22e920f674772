// Tests a recording by its own arithmetic, so that no conclusion rests on a figure that is wrong.
#pragma once

#include "model/model.h"

// What is left to write into the operations and their types, once no other thread reads those.
typedef struct {
  struct ks_process_check *processes;
  uint32_t *first_of_call;  // an operation's number plus 1; a kernel's if there is one
  bool any_shared;          // some call launched several kernels
  ks_job *job;
} ks_call_checks;

// These set the model's `doubts`.
bool ks_check_calls(ks_model *model, const ks_trace *trace, ks_call_checks *found);
bool ks_check_overlap(ks_model *model, ks_job *job);

// Sets `off_clock` and `shares_call`.
void ks_call_checks_apply(ks_model *model, const ks_call_checks *found);

// The first launch call of this process in [from, to) that has lost its GPU rows, or NULL.
const ks_api_call *ks_lost_launch_between(const ks_model *model, uint32_t process, int64_t from,
                                          int64_t to);
