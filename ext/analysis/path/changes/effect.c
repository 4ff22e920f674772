#include "analysis/path/changes/effect.h"

#include <math.h>

#include "analysis/path/cover.h"

enum { ANY_REASON = 0xFF };

// The parts that the own time of a kind of node is made of.
static unsigned parts_of(ks_node_kind kind) {
  return kind == KS_HOST_NODE ? KS_BETWEEN_CALLS | KS_IN_CALLS
         : kind == KS_OS_NODE ? KS_IN_OS
                              : KS_IN_MPI;
}

static void scale(double *growth, double factor) {
  *growth = (1 + *growth) * factor - 1;
}

static double factor_of(const ks_edit *edit, size_t key) {
  return edit->factors ? edit->factors[key] : edit->factor;
}

// Of the edits that choose it.
static void edit_key(ks_key_effect *key, size_t number, const ks_edit *edit, ks_node_kind kind,
                     bool by_node) {
  bool on_host = kind < KS_WORK_NODE;
  if (edit->kind == KS_ENDS_WAITS) {
    key->varies |= on_host && !by_node ? edit->reasons : 0;
    key->varies_if_marked |= on_host && by_node;
  } else if (on_host != (edit->kind == KS_SCALES_HOST) ||
             (on_host && !(edit->parts & parts_of(kind)))) {
    return;
  } else if (by_node) {
    key->varies_if_marked = true;
  } else if (on_host) {
    if (edit->parts & parts_of(kind) & KS_ANY_CALL) scale(&key->growth, edit->factor);
    if (edit->parts & KS_BETWEEN_CALLS) scale(&key->growth_between, edit->factor);
  } else if (edit->kind == KS_SCALES_WORK) {
    scale(&key->growth, factor_of(edit, number));
  } else {
    key->varies = ANY_REASON;
  }
}

static void add_edit(ks_editor *editor, const ks_edit *edit) {
  const ks_graph *graph = editor->change->graph;
  const uint8_t *nodes = edit->choice.nodes ? edit->choice.nodes : graph->changeable;
  uint8_t *marked = editor->marked;
  for (size_t i = 0, size = nodes ? graph->body.nodes.count / 8 + 1 : 0; i < size; i++)
    marked[i] |= nodes[i];
  if (edit->kind == KS_CATCHES_UP) editor->keys[KS_RANKS_KEY].varies = ANY_REASON;
  for (const ks_graph_file *file = graph->files; file < graph->files + graph->file_count; file++) {
    for (ks_node_kind kind = KS_HOST_NODE; kind <= KS_WORK_NODE; kind++) {
      for (size_t i = file->first_key[kind]; i < file->first_key[kind + 1]; i++) {
        ks_key_effect *key = &editor->keys[i];
        if (edit->choice.keys && !edit->choice.keys[i]) continue;
        edit_key(key, i, edit, kind, nodes);
        bool divided = kind == KS_HOST_NODE && key->growth != key->growth_between;
        key->calls = divided ? file->view->model->host.calls.all.items : NULL;
      }
    }
  }
}

bool ks_editor_make(ks_editor *editor, ks_job *job, const ks_change *change) {
  const ks_graph *graph = change->graph;
  *editor = (ks_editor){change, ks_alloc(job, graph->keys.count, sizeof *editor->keys),
                        ks_alloc(job, graph->body.nodes.count / 8 + 1, 1),
                        ks_alloc(job, change->edits.count, sizeof *editor->cursors)};
  KS_TRY(editor->keys && editor->marked && editor->cursors);
  for (const ks_edit *edit = change->edits.items; edit < KS_END(&change->edits); edit++) {
    add_edit(editor, edit);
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
      time *= factor_of(edit, node->key);
    } else if (edit->kind == KS_TIGHTENS) {
      double latency = latency_of(graph, node);
      if (latency < KS_SKEW_NS) effect.by_a = fmin(effect.by_a, edit->latency - latency);
    } else if (edit->kind == KS_SCALES_GAPS) {
      effect.by_a += (edit->factor - 1) * latency_of(graph, node);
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
  if (!ks_effect_varies(editor, own, node))
    return (ks_effect){.growth = ks_plain_growth(&editor->keys[own->key], own)};
  return ks_is_on_host(own) ? edit_thread(editor, node) : edit_gpu(editor->change, node);
}
