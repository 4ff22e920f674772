// Gives the nodes of replayed graphs the operators, modules and code of their captures.
#pragma once

#include "model/code/captures.h"

// Fills the model's origins where a capture fits. `ids` are the operations' nodes, or NULL. Sets
// `misfit` to why none fits, in `job`, or else to NULL.
bool ks_replays_match(ks_model *model, ks_job *job, const ks_capture_files *captures,
                      const int64_t *ids, const char **misfit);
