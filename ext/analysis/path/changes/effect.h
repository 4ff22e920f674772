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

// One pass over the nodes can apply this many changes, which then share the cost of reading them.
enum { KS_CHANGES_AT_ONCE = 4 };

// What the edits of each change come to, for nodes that are alike and that the same edits choose.
typedef struct {
  uint64_t tag;  // of those nodes

  // A bit for each change.
  uint8_t removes, tightens, divides;  // the last: it has `more_between`
  uint8_t varies;                      // a scope, or a rarer edit, makes the rest no use

  double growth[KS_CHANGES_AT_ONCE];        // as a share of their own time
  double more_between[KS_CHANGES_AT_ONCE];  // is added to that, for a host's time before its call
  double latency[KS_CHANGES_AT_ONCE];       // the most that may follow `a`, or INFINITY
  double by_b[KS_CHANGES_AT_ONCE];          // as in ks_effect
} ks_edit_sum;

// Some changes of one graph, ready for one thread to apply.
typedef struct {
  const ks_graph *graph;
  const ks_change *changes;
  size_t count;
  uint16_t *classes;  // by node: a bit for each set of nodes that it is in; NULL without any
  ks_edit_sum *sums;  // those that were last needed, by a hash of their tags
  size_t sum_mask;
  ks_scope_cursor *cursors[KS_CHANGES_AT_ONCE];  // by edit
} ks_editor;

bool ks_editor_make(ks_editor *editor, ks_job *job, const ks_change *changes, size_t count);

const ks_edit_sum *ks_sum_edits(const ks_editor *editor, size_t node, uint64_t tag, size_t place);

// It lasts until the next call.
static inline const ks_edit_sum *ks_edits_of(const ks_editor *editor, const ks_node *node,
                                             size_t number) {
  uint64_t likeness = (uint32_t)node->key | (uint32_t)node->kind << KS_KEY_BITS |
                      (uint32_t)node->wait << (KS_KEY_BITS + 3) | 1U << 31,
           tag = likeness << 16 | (editor->classes ? editor->classes[number] : 0);
  size_t place = tag * 0x9E3779B97F4A7C15U >> 48 & editor->sum_mask;
  const ks_edit_sum *sum = &editor->sums[place];
  return __builtin_expect(sum->tag == tag, 1) ? sum : ks_sum_edits(editor, number, tag, place);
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

static inline double ks_time_before_call(const ks_graph *graph, const ks_node *node) {
  return (double)(ks_call_entry(graph, node) - ks_own_time(node).start);
}

// Of the change `which`, edit by edit.
ks_effect ks_varied_effect(const ks_editor *editor, size_t which, size_t node);

static inline ks_effect ks_effect_of(const ks_editor *editor, size_t which, size_t number) {
  const ks_graph *graph = editor->graph;
  const ks_node *node = ks_node_at(graph, number);
  const ks_edit_sum *sum = ks_edits_of(editor, node, number);
  if (sum->varies >> which & 1) return ks_varied_effect(editor, which, number);
  ks_effect effect = {sum->growth[which] * (double)node->own, .by_b = sum->by_b[which],
                      .leaves = sum->removes >> which & 1};
  if (sum->divides) effect.growth += sum->more_between[which] * ks_time_before_call(graph, node);
  if (sum->tightens)
    effect.by_a = ks_tightening(ks_latency_of(graph->body.nodes.items, node), sum->latency[which]);
  return effect;
}

// By how much a part of a host node's own time grows.
double ks_host_growth(const ks_editor *editor, size_t which, size_t node, ks_interval part);

// The node after which an operation that leaves its stream takes no time there.
static inline uint32_t ks_left_behind(const ks_graph *graph, const ks_node *node) {
  bool arrives = node->b != KS_NO_INDEX && ks_node_at(graph, node->b)->kind == KS_ARRIVAL_NODE;
  return arrives || node->a == KS_NO_INDEX ? node->b : node->a;
}
