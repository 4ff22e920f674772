// The few kinds of edit that all of change.h comes down to, and what they do to one node.
#pragma once

#include "analysis/path/changes/change.h"

typedef enum {
  KS_SCALES_WORK,  // by `factor`, or by its key's among `factors`
  KS_SCALES_HOST,  // its `parts` within `scope`, by `factor`
  KS_ENDS_WAITS,   // those of `reasons`
  KS_TIGHTENS,     // an operation follows `a` within `latency`
  KS_SCALES_GAPS,  // the time since `a`, by `factor`
  KS_REMOVES_WORK,
  KS_MOVES_ASIDE,
  KS_CATCHES_UP,  // the choice is of one GPU's collectives
} ks_edit_kind;

struct ks_edit {
  ks_edit_kind kind;
  ks_choice choice;
  double factor, latency;
  const double *factors;
  unsigned parts;
  const ks_scope *scope;  // its choice then has only the nodes that reach into it
  unsigned reasons;       // a bit for each ks_wait_reason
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

// What a change does to the nodes of one key, unless they vary. Growths are shares of their time.
typedef struct {
  double growth;
  double growth_between;     // of a host node's time before its call
  const ks_api_call *calls;  // its file's, where those two differ; else NULL
  uint8_t varies;            // a bit for each ks_wait_reason whose nodes need ks_effect_of
  bool varies_if_marked;
} ks_key_effect;

// A change, ready for one thread to apply.
typedef struct {
  const ks_change *change;
  ks_key_effect *keys;
  uint8_t *marked;           // a bit for each node that an edit chooses by itself
  ks_scope_cursor *cursors;  // by edit
} ks_editor;

bool ks_editor_make(ks_editor *editor, ks_job *job, const ks_change *change);

static inline bool ks_effect_varies(const ks_editor *editor, const ks_node *node, size_t number) {
  const ks_key_effect *key = &editor->keys[node->key];
  return key->varies >> node->wait & 1 ||
         (key->varies_if_marked && ks_has_bit(editor->marked, number));
}

// Of a node that does not vary.
static inline double ks_plain_growth(const ks_key_effect *key, const ks_node *node) {
  if (!key->calls) return key->growth * (double)node->own;
  int64_t before = key->calls[node->source].start - ks_own_time(node).start;
  before = KS_MIN(KS_MAX(before, 0), node->own);
  return key->growth_between * (double)before + key->growth * (double)(node->own - before);
}

ks_effect ks_effect_of(const ks_editor *editor, size_t node);

// By how much a part of a host node's own time grows.
double ks_host_growth(const ks_editor *editor, size_t node, ks_interval part);

// The node after which an operation that leaves its stream takes no time there.
static inline uint32_t ks_left_behind(const ks_graph *graph, const ks_node *node) {
  bool arrives = node->b != KS_NO_INDEX && ks_node_at(graph, node->b)->kind == KS_ARRIVAL_NODE;
  return arrives || node->a == KS_NO_INDEX ? node->b : node->a;
}
