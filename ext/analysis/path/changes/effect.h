// The few kinds of edit that all of change.h comes down to, and what they do to one node.
#pragma once

#include <math.h>

#include "analysis/path/changes/change.h"
#include "analysis/path/cover.h"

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

// What all of a change's edits come to, for nodes that are alike and that the same edits choose.
typedef struct {
  uint64_t tag;           // of those nodes
  double growth;          // as a share of their own time
  double growth_between;  // the same for a host node's time before its call
  double latency;         // the most that may follow `a`, or INFINITY
  bool ends_wait, removed;
  bool varies;  // a scope, or a rarer edit, makes the rest no use
} ks_edit_sum;

// A change, ready for one thread to apply.
typedef struct {
  const ks_change *change;
  uint8_t *classes;   // by node: a bit for each set of nodes that it is in; NULL without any
  ks_edit_sum *sums;  // those that were last needed, by a hash of their tags
  size_t sum_mask;
  ks_scope_cursor *cursors;  // by edit
} ks_editor;

bool ks_editor_make(ks_editor *editor, ks_job *job, const ks_change *change);

void ks_sum_edits(const ks_editor *editor, size_t node, uint64_t tag, ks_edit_sum *sum);

// It lasts until the next call.
static inline const ks_edit_sum *ks_edits_of(const ks_editor *editor, const ks_node *node,
                                             size_t number) {
  uint64_t likeness = node->key | node->kind << KS_KEY_BITS | node->wait << (KS_KEY_BITS + 3),
           tag = likeness << 9 | 1 << 8 | (editor->classes ? editor->classes[number] : 0);
  ks_edit_sum *sum = &editor->sums[tag * 0x9E3779B97F4A7C15U >> 48 & editor->sum_mask];
  if (__builtin_expect(sum->tag != tag, 0)) ks_sum_edits(editor, number, tag, sum);
  return sum;
}

// The time between the end of `a` and the start that it allowed.
static inline double ks_latency_of(const ks_node *nodes, const ks_node *node) {
  if (node->a == KS_NO_INDEX || nodes[node->a].key == KS_RANKS_KEY) return 0;
  return (double)(node->end - node->own - nodes[node->a].end) -
         (node->b == KS_NO_INDEX ? 0 : ks_slack_of_a(node));
}

// What is added to the edge from `a`, for that time to be at most `most`.
static inline double ks_tightening(double latency, double most) {
  return latency < KS_SKEW_NS && most < latency ? most - latency : 0;
}

// Of a node whose edits do not vary.
static inline double ks_plain_growth(const ks_graph *graph, const ks_edit_sum *sum,
                                     const ks_node *node) {
  if (sum->growth == sum->growth_between) return sum->growth * (double)node->own;
  int64_t before = ks_call_entry(graph, node) - ks_own_time(node).start;
  return sum->growth_between * (double)before + sum->growth * (double)(node->own - before);
}

ks_effect ks_varied_effect(const ks_editor *editor, size_t node);

static inline ks_effect ks_effect_of(const ks_editor *editor, size_t number) {
  const ks_graph *graph = editor->change->graph;
  const ks_node *node = ks_node_at(graph, number);
  const ks_edit_sum *sum = ks_edits_of(editor, node, number);
  if (sum->varies) return ks_varied_effect(editor, number);
  return (ks_effect){
      ks_plain_growth(graph, sum, node),
      ks_tightening(sum->latency < INFINITY ? ks_latency_of(graph->body.nodes.items, node) : 0,
                    sum->latency),
      sum->ends_wait ? -INFINITY : 0, .leaves = sum->removed};
}

// By how much a part of a host node's own time grows.
double ks_host_growth(const ks_editor *editor, size_t node, ks_interval part);

// The node after which an operation that leaves its stream takes no time there.
static inline uint32_t ks_left_behind(const ks_graph *graph, const ks_node *node) {
  bool arrives = node->b != KS_NO_INDEX && ks_node_at(graph, node->b)->kind == KS_ARRIVAL_NODE;
  return arrives || node->a == KS_NO_INDEX ? node->b : node->a;
}
