// The few kinds of edit that all of change.h comes down to, and what they do to one node.
#pragma once

#include "analysis/path/changes/change.h"

typedef enum {
  KS_SCALES_WORK,  // by `factor`, or by `rule`
  KS_SCALES_HOST,  // its `parts` within `scope`, by `factor`
  KS_ENDS_WAITS,   // those of `reasons`
  KS_TIGHTENS,     // an operation follows `a` within `latency`
  KS_REMOVES_WORK,
  KS_MOVES_ASIDE,
  KS_CATCHES_UP,  // the choice is of one GPU's collectives
} ks_edit_kind;

struct ks_edit {
  ks_edit_kind kind;
  ks_choice choice;
  double factor, latency;
  ks_duration_rule *rule;
  const void *context;
  unsigned parts;
  const ks_scope *scope;
  unsigned reasons;  // a bit for each ks_wait_reason
  ks_overlap overlap;
  uint32_t gpu;
};

typedef struct {
  double growth;      // of its own time
  double by_a, by_b;  // are added to what each edge allows; -INFINITY where it is gone
  bool leaves;        // its stream, where it then takes no time
  bool aside;         // and runs elsewhere
  ks_overlap overlap;
} ks_effect;

// What a change does to all nodes of one key.
typedef struct {
  double growth;    // as a share of their own time
  unsigned varies;  // a bit for each ks_wait_reason whose nodes need ks_effect_of instead
} ks_key_effect;

// A change, ready for one thread to apply.
typedef struct {
  const ks_change *change;
  ks_key_effect *keys;
  ks_scope_cursor *cursors;  // by edit
} ks_editor;

bool ks_editor_make(ks_editor *editor, ks_job *job, const ks_change *change);

static inline bool ks_effect_varies(const ks_editor *editor, const ks_node *node) {
  return editor->keys[node->key].varies >> node->wait & 1;
}

ks_effect ks_effect_of(const ks_editor *editor, size_t node);

// By how much a part of a host node's own time grows.
double ks_host_growth(const ks_editor *editor, size_t node, ks_interval part);

// The node after which an operation that leaves its stream takes no time there.
static inline uint32_t ks_left_behind(const ks_graph *graph, const ks_node *node) {
  bool arrives = node->b != KS_NO_INDEX && ks_node_at(graph, node->b)->kind == KS_ARRIVAL_NODE;
  return arrives || node->a == KS_NO_INDEX ? node->b : node->a;
}
