#include "analysis/path/changes/effect.h"

#include <math.h>

enum { ANY_REASON = 0xFF };

// The parts that the own time of a kind of node is made of.
static unsigned parts_of(ks_node_kind kind) {
  return kind == KS_HOST_NODE ? KS_BETWEEN_CALLS | KS_IN_CALLS
         : kind == KS_OS_NODE ? KS_IN_OS
                              : KS_IN_MPI;
}

// What an edit does to the keys of one kind of node, if it chooses them.
static ks_key_effect effect_on_kind(const ks_graph *graph, const ks_edit *edit, ks_node_kind kind) {
  bool on_host = kind < KS_WORK_NODE, uniform = !edit->choice.nodes && !graph->changeable;
  if (edit->kind == KS_ENDS_WAITS) return (ks_key_effect){0, on_host ? edit->reasons : 0};
  if (on_host != (edit->kind == KS_SCALES_HOST) || (on_host && !(edit->parts & parts_of(kind))))
    return (ks_key_effect){0};
  uniform &= on_host ? !edit->scope && (edit->parts & parts_of(kind)) == parts_of(kind)
                     : edit->kind == KS_SCALES_WORK && !edit->rule;
  return uniform ? (ks_key_effect){edit->factor - 1, 0} : (ks_key_effect){0, ANY_REASON};
}

static void add_edit(ks_key_effect *keys, const ks_graph *graph, const ks_edit *edit) {
  if (edit->kind == KS_CATCHES_UP) keys[KS_RANKS_KEY].varies = ANY_REASON;
  for (const ks_graph_file *file = graph->files; file < graph->files + graph->file_count; file++) {
    for (ks_node_kind kind = KS_HOST_NODE; kind <= KS_WORK_NODE; kind++) {
      ks_key_effect effect = effect_on_kind(graph, edit, kind);
      for (size_t key = file->first_key[kind]; key < file->first_key[kind + 1]; key++) {
        if (edit->choice.keys && !edit->choice.keys[key]) continue;
        keys[key].growth += effect.growth * (1 + keys[key].growth);
        keys[key].varies |= effect.varies;
      }
    }
  }
}

bool ks_editor_make(ks_editor *editor, ks_job *job, const ks_change *change) {
  *editor = (ks_editor){change, ks_alloc(job, change->graph->keys.count, sizeof *editor->keys),
                        ks_alloc(job, change->edits.count, sizeof *editor->cursors)};
  KS_TRY(editor->keys && editor->cursors);
  for (const ks_edit *edit = change->edits.items; edit < KS_END(&change->edits); edit++) {
    add_edit(editor->keys, change->graph, edit);
    KS_TRY(ks_poll(job));
  }
  return true;
}

// A part of one kind, which is divided wherever it enters or leaves a scope.
static double grow_part(const ks_editor *editor, size_t number, ks_interval left, unsigned part) {
  const ks_change *change = editor->change;
  const ks_node *node = ks_node_at(change->graph, number);
  double growth = 0;
  for (int64_t until; left.start < left.end; left.start = until) {
    double factor = 1;
    until = left.end;
    for (size_t i = 0; i < change->edits.count; i++) {
      const ks_edit *edit = &change->edits.items[i];
      ks_scope_cursor *cursor = &editor->cursors[i];
      if (edit->kind != KS_SCALES_HOST || !(edit->parts & part) ||
          !ks_is_chosen(change->graph, &edit->choice, number))
        continue;
      if (edit->scope) {
        int64_t end = ks_scope_seek(cursor, edit->scope, change->graph, node,
                                    ks_node_call(change->graph, node)->thread,
                                    (ks_interval){left.start, left.start + 1});
        until = KS_MIN(until, end);
      }
      factor *= !edit->scope || cursor->inside ? edit->factor : 1;
    }
    growth += (factor - 1) * (double)(until - left.start);
  }
  return growth;
}

double ks_host_growth(const ks_editor *editor, size_t node, ks_interval part) {
  const ks_node *own = ks_node_at(editor->change->graph, node);
  if (!ks_effect_varies(editor, own))
    return editor->keys[own->key].growth * (double)ks_length(part);
  if (own->kind != KS_HOST_NODE) return grow_part(editor, node, part, parts_of(own->kind));
  int64_t entry = ks_call_entry(editor->change->graph, own);
  return grow_part(editor, node, (ks_interval){part.start, KS_MIN(part.end, entry)},
                   KS_BETWEEN_CALLS) +
         grow_part(editor, node, (ks_interval){KS_MAX(part.start, entry), part.end}, KS_IN_CALLS);
}

static ks_effect edit_thread(const ks_editor *editor, size_t number) {
  const ks_change *change = editor->change;
  const ks_node *node = ks_node_at(change->graph, number);
  ks_effect effect = {.growth = ks_host_growth(editor, number, ks_own_time(node))};
  for (const ks_edit *edit = change->edits.items; edit < KS_END(&change->edits); edit++) {
    if (edit->kind == KS_ENDS_WAITS && edit->reasons >> node->wait & 1 &&
        ks_is_chosen(change->graph, &edit->choice, number))
      effect.by_b = -INFINITY;
  }
  return effect;
}

static bool is_late(const ks_graph *graph, const ks_edit *edit, uint32_t node) {
  return node != KS_NO_INDEX && ks_node_at(graph, node)->kind == KS_ARRIVAL_NODE &&
         graph->keys.items[ks_node_at(graph, node)->key].gpu == edit->gpu;
}

static void catch_up(const ks_graph *graph, const ks_edit *edit, const ks_node *node,
                     ks_effect *effect) {
  if (node->kind == KS_JOIN_NODE && is_late(graph, edit, node->a)) effect->by_a = -INFINITY;
  if (is_late(graph, edit, node->b)) effect->by_b = -INFINITY;
}

// The time between the end of `a` and the start that it allowed.
static double latency_of(const ks_graph *graph, const ks_node *node) {
  if (node->a == KS_NO_INDEX || ks_node_at(graph, node->a)->key == KS_RANKS_KEY) return 0;
  return (double)(node->end - node->own - ks_node_at(graph, node->a)->end) -
         (node->b == KS_NO_INDEX ? 0 : ks_slack_of_a(node));
}

static ks_effect edit_gpu(const ks_change *change, size_t number) {
  const ks_graph *graph = change->graph;
  const ks_node *node = ks_node_at(graph, number);
  ks_effect effect = {0};
  double time = (double)node->own;
  bool works = node->kind == KS_WORK_NODE, removed = false;
  for (const ks_edit *edit = change->edits.items; edit < KS_END(&change->edits); edit++) {
    if (edit->kind == KS_CATCHES_UP) catch_up(graph, edit, node, &effect);
    if (node->kind == KS_JOIN_NODE || !ks_is_chosen(graph, &edit->choice, number)) continue;
    if (edit->kind == KS_SCALES_WORK && works) {
      time = edit->rule ? fmax(0, edit->rule(edit->context, ks_file_of(graph, node),
                                             ks_node_operation(graph, node), time))
                        : time * edit->factor;
    } else if (edit->kind == KS_TIGHTENS) {
      effect.by_a = fmin(effect.by_a, edit->latency - latency_of(graph, node));
    } else if (edit->kind == KS_REMOVES_WORK) {
      removed = true;
    } else if (edit->kind == KS_MOVES_ASIDE && works) {
      effect.aside = true;
      effect.overlap = edit->overlap;
    }
  }
  effect.aside &= !removed;
  effect.leaves = removed || effect.aside;
  effect.growth = (removed ? 0 : time) - (double)node->own;
  return effect;
}

ks_effect ks_effect_of(const ks_editor *editor, size_t node) {
  const ks_node *own = ks_node_at(editor->change->graph, node);
  if (!ks_effect_varies(editor, own))
    return (ks_effect){.growth = editor->keys[own->key].growth * (double)own->own};
  return ks_is_on_host(own) ? edit_thread(editor, node) : edit_gpu(editor->change, node);
}
