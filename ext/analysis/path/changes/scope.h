// A part of the program, at any depth: some ranges, operators, modules or code. It says when a
// thread is in there, and so what is launched there.
#pragma once

#include "analysis/path/changes/choice.h"
#include "model/owners/sites.h"

// The second and third need KS_ORIGINS, and the last KS_CODE.
typedef enum { KS_RANGE_SCOPE, KS_OPERATOR_SCOPE, KS_MODULE_SCOPE, KS_CODE_SCOPE } ks_scope_kind;

typedef struct {
  ks_scope_kind kind;
  struct ks_file_scope *files;
  bool backward;     // it has the ledger's range for autograd's thread
  ks_strings names;  // that it matched
} ks_scope;

// `name` is a name, or with `pattern` what a user may mean by it: a GLOB pattern too. For modules
// and code it is always what in_module and in_code take. In the graph's job; NULL on a failure.
const ks_scope *ks_scope_make(const ks_graph *graph, ks_scope_kind kind, const char *name,
                              bool pattern);

// Of the ranges whose names `wants` accepts. Likewise.
const ks_scope *ks_scope_of_ranges(const ks_graph *graph, bool (*wants)(const char *name));

// For one scope. A zeroed one is ready.
typedef struct {
  bool inside;

  // Private.
  size_t file;
  const ks_model *model;
  uint32_t thread;
  bool taking_over;
  ks_interval least, most;  // as in ks_site_cursor
  ks_hints hints, outer_hints;
  ks_site_cursor sites;
} ks_scope_cursor;

void ks_scope_search(ks_scope_cursor *cursor, const ks_scope *scope, const ks_graph *graph,
                     const ks_node *node, uint32_t thread, ks_interval held);

// Says whether all of an interval of a node's thread is inside. For one nanosecond, returns until
// when that holds.
static inline int64_t ks_scope_seek(ks_scope_cursor *cursor, const ks_scope *scope,
                                    const ks_graph *graph, const ks_node *node, uint32_t thread,
                                    ks_interval held) {
  if (!cursor->model || cursor->file != ks_file_of(graph, node) || cursor->thread != thread ||
      cursor->taking_over != node->taking_over || held.start < cursor->least.start ||
      held.end < cursor->least.end || held.start > cursor->most.start ||
      held.end > cursor->most.end)
    ks_scope_search(cursor, scope, graph, node, thread, held);
  return cursor->most.start < cursor->most.end ? cursor->most.start + 1 : cursor->most.end;
}

// How much of some time of a host node's thread is inside.
int64_t ks_time_in_scope(ks_scope_cursor *cursor, const ks_scope *scope, const ks_graph *graph,
                         const ks_node *node, ks_interval time);

bool ks_is_launched_in(ks_scope_cursor *cursor, const ks_scope *scope, const ks_graph *graph,
                       const ks_node *node);

// Keeps the host's nodes with any time inside.
bool ks_narrow_host_to_scope(ks_choice *choice, const ks_graph *graph, const ks_scope *scope);

// Keeps the operations that are launched inside.
bool ks_narrow_to_scope(ks_choice *choice, const ks_graph *graph, const ks_scope *scope);
