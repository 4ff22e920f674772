// The four parts of a step, or of any span.
#pragma once

#include "model/owners/ledger.h"

static inline const char *ks_step_part_name(ks_step_part part) {
  static const char *const names[KS_STEP_PART_COUNT] = {"compute", "exposed communication",
                                                        "exposed copies", "idle"};
  return names[part];
}

static inline int64_t ks_usage_part(const ks_usage *usage, ks_step_part part) {
  return (int64_t[]){usage->compute, usage->exposed_communication, usage->exposed_copy,
                     usage->idle}[part];
}
