// Where work comes from whose launch call does not tell: a node of a graph, whose capture does, and
// a kernel of XLA's, which has the name of its operation.
#pragma once

#include "model/model.h"

// Each is KS_NO_INDEX where the launch call decides.
typedef struct ks_work_origin {
  uint32_t call;  // among the operators' calls
  uint32_t module, code;
} ks_work_origin;

static const ks_work_origin ks_no_origin = {KS_NO_INDEX, KS_NO_INDEX, KS_NO_INDEX};

// Needs KS_ORIGINS.
static inline ks_work_origin ks_origin_of(const ks_model *model, const ks_operation *operation) {
  return model->origins ? model->origins[operation - model->operations.items] : ks_no_origin;
}

// Likewise. The call of an operation's innermost operator, or KS_NO_INDEX.
static inline uint32_t ks_operator_call_of(const ks_model *model, const ks_operation *operation,
                                           ks_hints *hints) {
  const ks_api_call *launcher = ks_call_of(model, operation);
  uint32_t call = ks_origin_of(model, operation).call;
  if (call != KS_NO_INDEX || !launcher) return call;
  return ks_operator_call_around(&model->host.operators, launcher->thread,
                                 (ks_interval){launcher->start, launcher->end}, hints);
}

// Likewise. Its stack of modules, not pooled. `hint` may hold anything.
static inline uint32_t ks_module_of(const ks_model *model, const ks_operation *operation,
                                    uint32_t *hint) {
  const ks_api_call *launcher = ks_call_of(model, operation);
  uint32_t module = ks_origin_of(model, operation).module;
  if (module != KS_NO_INDEX || !launcher) return module;
  return ks_stack_line_at(&model->host.operators.modules.line, launcher->thread, launcher->start,
                          hint, &(int64_t){0});
}

// Needs KS_CALLS. If so, KS_ORIGINS is made from KS_FRAMES too.
bool ks_may_replay_captures(const ks_model *model);

// Makes the part KS_ORIGINS. Fails where the reading's captures fit none of the file's replays.
bool ks_origins_find(ks_model *model, ks_trace *trace);
