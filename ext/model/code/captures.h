// The launches that a file's captures recorded into graphs, each with its operator, module and
// code. They are copied out of the model, so that they serve the replays of another file too.
#pragma once

#include "model/model.h"

typedef struct {
  bool is_kernel;         // or else a copy or a memset
  uint32_t name;          // of its kernel, among the texts; KS_NO_INDEX where the call does not say
  int64_t blocks;         // as in ks_node_record
  int64_t id;             // or KS_NULL
  uint32_t call;          // of its operator, among the graph's; or KS_NO_INDEX
  uint32_t module, code;  // from where the capture began
} ks_captured_node;

typedef struct {
  int64_t end, pid;
  bool forks;  // into several streams, so its nodes may run in another order
  KS_VECTOR(ks_captured_node) nodes;
  ks_range_list calls;  // of operators, as in ks_operators
} ks_captured_graph;

typedef struct {
  KS_VECTOR(ks_captured_graph) graphs;  // in the order of their ends
  KS_VECTOR(ks_operator) operators;     // by a call's title
  ks_strings texts;
  ks_stacks modules, code;
  unsigned languages;
  bool has_first_lines;
} ks_captures;

typedef struct ks_capture_files {
  ks_captures *files;
  size_t count;
  uint64_t key;          // the same only for the same files, unchanged; 0 for the replays' own file
  const char *argument;  // that names them
} ks_capture_files;

typedef KS_VECTOR(ks_node_record) ks_node_records;

// In `job`, in time order.
bool ks_nodes_read(ks_node_records *nodes, ks_job *job, ks_trace *trace);

// Needs KS_CALLS.
bool ks_has_call_of(const ks_model *model, bool (*is_wanted)(ks_call_kind kind));
bool ks_begins_capture(ks_call_kind kind);

// Needs KS_FRAMES. All is in `job`.
bool ks_captures_list(ks_captures *captures, ks_job *job, const ks_model *model, ks_trace *trace);
