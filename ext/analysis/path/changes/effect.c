#include "analysis/path/changes/effect.h"

#include "util/sort.h"

// The sets of nodes with a bit of their own in a class. Any others share the last.
enum { OWN_SETS = 7, IN_OTHER_SET = 1 << OWN_SETS };

enum { FEWEST_SUMS = 256, MOST_SUMS = 8192, SUMS_OF_KEY = 16 };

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

typedef struct {
  const uint8_t *bits;
  size_t members;  // in a sample of it
} node_set;

static int by_members(const void *left, const void *right, void *context) {
  (void)context;
  return KS_COMPARE(((const node_set *)right)->members, ((const node_set *)left)->members);
}

typedef KS_VECTOR(node_set) node_sets;

static bool add_set(node_sets *sets, ks_job *job, const uint8_t *bits, size_t bytes) {
  enum { STRIDE = 61 };
  for (size_t i = 0; i < sets->count; i++) bits = sets->items[i].bits == bits ? NULL : bits;
  size_t members = 0;
  for (size_t i = 0; bits && i < bytes; i += STRIDE) members += bits[i] != 0;
  return !bits || KS_PUSH(job, sets, (node_set){bits, members});
}

// Eight nodes at a time. The biggest sets come first, since the rest are slow to apply.
static bool classify(ks_editor *editor, ks_job *job) {
  const ks_change *change = editor->change;
  size_t bytes = change->graph->body.nodes.count / 8 + 1;
  node_sets sets = {0};
  KS_TRY(add_set(&sets, job, change->graph->changeable, bytes));
  for (const ks_edit *edit = change->edits.items; edit < KS_END(&change->edits); edit++)
    KS_TRY(add_set(&sets, job, edit->choice.nodes, bytes));
  if (!sets.count) return true;
  uint64_t spread[256] = {0}, *classes = ks_alloc(job, bytes, sizeof *classes);
  KS_TRY(classes && ks_sort(job, sets.items, sets.count, sizeof(node_set), by_members, NULL));
  for (size_t i = 0; i < sizeof spread; i++) ((uint8_t *)spread)[i] = i / 8 >> i % 8 & 1;
  for (size_t set = 0; set < sets.count; set++) {
    const uint8_t *bits = sets.items[set].bits;
    for (size_t i = 0; i < bytes; i++) classes[i] |= spread[bits[i]] << KS_MIN(set, OWN_SETS);
    KS_TRY(ks_poll(job));
  }
  editor->classes = (uint8_t *)classes;
  return true;
}

bool ks_editor_make(ks_editor *editor, ks_job *job, const ks_change *change) {
  size_t sums = FEWEST_SUMS;
  while (sums < MOST_SUMS && sums < SUMS_OF_KEY * change->graph->keys.count) sums *= 2;
  *editor = (ks_editor){change, NULL, ks_alloc(job, sums, sizeof *editor->sums), sums - 1,
                        ks_alloc(job, change->edits.count, sizeof *editor->cursors)};
  return editor->sums && editor->cursors && classify(editor, job);
}

static void sum_on_host(ks_edit_sum *sum, const ks_edit *edit, const ks_node *node) {
  unsigned parts = edit->kind == KS_SCALES_HOST ? edit->parts & parts_of(node->kind) : 0;
  sum->ends_wait |= edit->kind == KS_ENDS_WAITS && edit->reasons >> node->wait & 1;
  sum->varies |= parts && edit->scope;
  if (parts & KS_ANY_CALL) scale(&sum->growth, edit->factor);
  if (parts & KS_BETWEEN_CALLS) scale(&sum->growth_between, edit->factor);
}

static void sum_on_gpu(ks_edit_sum *sum, const ks_edit *edit, const ks_node *node) {
  if (edit->kind == KS_SCALES_WORK && node->kind == KS_WORK_NODE)
    scale(&sum->growth, factor_of(edit, node->key));
  if (edit->kind == KS_TIGHTENS) sum->latency = fmin(sum->latency, edit->latency);
  sum->removed |= edit->kind == KS_REMOVES_WORK;
  sum->varies |=
      edit->kind == KS_SCALES_GAPS || edit->kind == KS_MOVES_ASIDE || edit->kind == KS_CATCHES_UP;
}

void ks_sum_edits(const ks_editor *editor, size_t node, uint64_t tag, ks_edit_sum *sum) {
  const ks_change *change = editor->change;
  const ks_node *own = ks_node_at(change->graph, node);
  *sum = (ks_edit_sum){tag, .latency = INFINITY, .varies = tag & IN_OTHER_SET};
  for (const ks_edit *edit = change->edits.items; edit < KS_END(&change->edits); edit++) {
    sum->varies |= edit->kind == KS_CATCHES_UP && own->key == KS_RANKS_KEY;
    if (own->kind != KS_JOIN_NODE && ks_is_chosen(change->graph, &edit->choice, node))
      (ks_is_on_host(own) ? sum_on_host : sum_on_gpu)(sum, edit, own);
  }
  if (sum->removed) sum->growth = -1;
  if (own->kind != KS_HOST_NODE) sum->growth_between = sum->growth;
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

static ks_effect edit_gpu(const ks_change *change, size_t number) {
  const ks_graph *graph = change->graph;
  const ks_node *node = ks_node_at(graph, number);
  ks_effect effect = {0};
  double time = (double)node->own, latency = ks_latency_of(graph->body.nodes.items, node);
  bool works = node->kind == KS_WORK_NODE, removed = false;
  for (const ks_edit *edit = change->edits.items; edit < KS_END(&change->edits); edit++) {
    if (edit->kind == KS_CATCHES_UP) catch_up(graph, edit, node, &effect);
    if (node->kind == KS_JOIN_NODE || !ks_is_chosen(graph, &edit->choice, number)) continue;
    if (edit->kind == KS_SCALES_WORK && works) {
      time *= factor_of(edit, node->key);
    } else if (edit->kind == KS_TIGHTENS) {
      if (latency < KS_SKEW_NS) effect.by_a = fmin(effect.by_a, edit->latency - latency);
    } else if (edit->kind == KS_SCALES_GAPS) {
      effect.by_a += (edit->factor - 1) * latency;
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

ks_effect ks_varied_effect(const ks_editor *editor, size_t node) {
  return ks_is_on_host(ks_node_at(editor->change->graph, node)) ? edit_thread(editor, node)
                                                                : edit_gpu(editor->change, node);
}
