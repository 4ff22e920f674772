// Which of a graph's nodes an edit applies to. Choose by type or by name first, which costs nothing
// for each node, and then narrow that if you must. All memory is the graph's job's.
#pragma once

#include "analysis/path/graph.h"

typedef struct {
  const bool *keys;      // by key; NULL for any
  const uint8_t *nodes;  // a bit for each; NULL for any
  bool none;             // it is known to have no node
} ks_choice;

static const ks_choice ks_everything = {0};

static inline bool ks_is_chosen(const ks_graph *graph, const ks_choice *choice, size_t node) {
  return (!choice->keys || choice->keys[ks_node_at(graph, node)->key]) &&
         (!choice->nodes || ks_has_bit(choice->nodes, node)) &&
         (!graph->changeable || ks_has_bit(graph->changeable, node));
}

// The operations of the types that `wants` accepts.
typedef bool ks_type_test(const void *context, size_t file, const ks_operation_type *type);
bool ks_choose_types(ks_choice *choice, const ks_graph *graph, ks_type_test *wants,
                     const void *context);

// The calls of the runtime, the operating system and MPI that it accepts, with the time before
// each.
typedef bool ks_call_test(const void *context, const char *name, ks_call_kind kind);
bool ks_choose_calls(ks_choice *choice, const ks_graph *graph, ks_call_test *wants,
                     const void *context);

bool ks_choose_cause(ks_choice *choice, const ks_graph *graph, ks_cause cause);

// Keeps the operations, or the host's nodes, that `wants` accepts. It is asked about each of those
// that are chosen so far, in order and on this thread, so it may keep a cursor.
typedef bool ks_node_test(void *context, const ks_graph *graph, const ks_node *node);
bool ks_narrow_work(ks_choice *choice, const ks_graph *graph, ks_node_test *wants, void *context);
bool ks_narrow_host(ks_choice *choice, const ks_graph *graph, ks_node_test *wants, void *context);
