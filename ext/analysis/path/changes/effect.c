#include "analysis/path/changes/effect.h"

#include "util/sort.h"

// The sets of nodes with a bit of their own in a class. Any others share the last.
enum { OWN_SETS = 15, IN_OTHER_SET = 1 << OWN_SETS };

enum { FEWEST_SUMS = 64, MOST_SUMS = 4096, SUMS_OF_KEY = 16 };

// The parts that the own time of a kind of node is made of.
static unsigned parts_of(ks_node_kind kind) {
  return kind == KS_HOST_NODE ? KS_BETWEEN_CALLS | KS_IN_CALLS
         : kind == KS_OS_NODE ? KS_IN_OS
                              : KS_IN_MPI;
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

static bool list_sets(node_sets *sets, const ks_editor *editor, ks_job *job, size_t bytes) {
  KS_TRY(add_set(sets, job, editor->graph->changeable, bytes));
  for (const ks_change *own = editor->changes; own < editor->changes + editor->count; own++) {
    for (const ks_edit *edit = own->edits.items; edit < KS_END(&own->edits); edit++)
      KS_TRY(add_set(sets, job, edit->choice.nodes, bytes));
  }
  return ks_sort(job, sets->items, sets->count, sizeof(node_set), by_members, NULL);
}

// Eight nodes at a time. The biggest sets come first, since those past OWN_SETS are slow to apply.
static bool classify(ks_editor *editor, ks_job *job) {
  typedef uint16_t eight __attribute__((vector_size(16), aligned(2), may_alias));
  enum { BLOCK = 128 };
  size_t bytes = editor->graph->body.nodes.count / 8 + 1;
  node_sets sets = {0};
  KS_TRY(list_sets(&sets, editor, job, bytes));
  if (!sets.count) return true;
  KS_TRY(editor->classes = ks_alloc(job, bytes, sizeof(eight)));
  eight spread[256], *classes = (eight *)editor->classes;
  for (size_t i = 0; i < 8 * KS_COUNT(spread); i++) spread[i / 8][i % 8] = i / 8 >> i % 8 & 1;
  for (size_t first = 0; first < bytes; first += BLOCK) {
    for (size_t set = 0, end = KS_MIN(first + BLOCK, bytes); set < sets.count; set++) {
      const uint8_t *bits = sets.items[set].bits;
      uint16_t bit = (uint16_t)(1U << KS_MIN(set, OWN_SETS));
      if (!bits[first] && !memcmp(bits + first, bits + first + 1, end - first - 1)) continue;
      for (size_t i = first; i < end; i++) classes[i] |= spread[bits[i]] * bit;
    }
    KS_TRY(ks_poll(job));
  }
  return true;
}

bool ks_editor_make(ks_editor *editor, ks_job *job, const ks_change *changes, size_t count) {
  size_t sums = FEWEST_SUMS;
  const ks_graph *graph = changes->graph;
  while (sums < MOST_SUMS &&
         sums < KS_MIN(SUMS_OF_KEY * graph->keys.count, graph->body.nodes.count))
    sums *= 2;
  *editor = (ks_editor){graph, changes, count, .sums = ks_alloc(job, sums, sizeof *editor->sums),
                        .sum_mask = sums - 1};
  for (size_t i = 0; i < count; i++)
    KS_TRY(editor->cursors[i] = ks_alloc(job, changes[i].edits.count, sizeof(ks_scope_cursor)));
  return editor->sums && classify(editor, job);
}

static void sum_on_host(ks_edit_sum *sum, size_t which, const ks_change *change, size_t number) {
  const ks_node *node = ks_node_at(change->graph, number);
  double in_call = 1, between = 1;
  for (const ks_edit *edit = change->edits.items; edit < KS_END(&change->edits); edit++) {
    if (!ks_is_chosen(change->graph, &edit->choice, number)) continue;
    unsigned parts = edit->kind == KS_SCALES_HOST ? edit->parts & parts_of(node->kind) : 0;
    if (edit->kind == KS_ENDS_WAITS && edit->reasons >> node->wait & 1)
      sum->by_b[which] = -INFINITY;
    sum->varies |= (parts && edit->scope) << which;
    in_call *= parts & KS_ANY_CALL ? edit->factor : 1;
    between *= parts & KS_BETWEEN_CALLS ? edit->factor : 1;
  }
  sum->growth[which] = in_call - 1;
  sum->more_between[which] = node->kind == KS_HOST_NODE ? between - in_call : 0;
  sum->divides |= (sum->more_between[which] != 0) << which;
}

static void sum_on_gpu(ks_edit_sum *sum, size_t which, const ks_change *change, size_t number) {
  enum { RARE = 1 << KS_SCALES_GAPS | 1 << KS_MOVES_ASIDE | 1 << KS_CATCHES_UP };
  const ks_node *node = ks_node_at(change->graph, number);
  double factor = 1;
  for (const ks_edit *edit = change->edits.items; edit < KS_END(&change->edits); edit++) {
    sum->varies |= (edit->kind == KS_CATCHES_UP && node->key == KS_RANKS_KEY) << which;
    if (node->kind == KS_JOIN_NODE || !ks_is_chosen(change->graph, &edit->choice, number)) continue;
    if (edit->kind == KS_SCALES_WORK && node->kind == KS_WORK_NODE)
      factor *= factor_of(edit, node->key);
    if (edit->kind == KS_TIGHTENS) sum->latency[which] = fmin(sum->latency[which], edit->latency);
    sum->removes |= (edit->kind == KS_REMOVES_WORK) << which;
    sum->varies |= (RARE >> edit->kind & 1) << which;
  }
  sum->growth[which] = sum->removes >> which & 1 ? -1 : factor - 1;
  sum->tightens |= (sum->latency[which] < INFINITY) << which;
}

// One that is in the way moves next door, or two that take turns would be summed again each time.
const ks_edit_sum *ks_sum_edits(const ks_editor *editor, size_t node, uint64_t tag, size_t place) {
  ks_edit_sum *sum = &editor->sums[place], *next_door = &editor->sums[place ^ 1];
  if (next_door->tag == tag) return next_door;
  if (sum->tag) *next_door = *sum;
  *sum = (ks_edit_sum){tag, .varies = tag & IN_OTHER_SET ? (1 << editor->count) - 1 : 0};
  for (size_t i = 0; i < KS_CHANGES_AT_ONCE; i++) sum->latency[i] = INFINITY;
  for (size_t i = 0; i < editor->count; i++)
    (ks_is_on_host(ks_node_at(editor->graph, node)) ? sum_on_host : sum_on_gpu)(
        sum, i, &editor->changes[i], node);
  return sum;
}

// A part of one kind, which is divided wherever it enters or leaves a scope.
static double grow_part(const ks_editor *editor, size_t which, size_t number, ks_interval left,
                        unsigned part) {
  const ks_change *change = &editor->changes[which];
  const ks_node *node = ks_node_at(change->graph, number);
  double growth = 0;
  for (int64_t until; left.start < left.end; left.start = until) {
    double factor = 1;
    until = left.end;
    for (size_t i = 0; i < change->edits.count; i++) {
      const ks_edit *edit = &change->edits.items[i];
      ks_scope_cursor *cursor = &editor->cursors[which][i];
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

double ks_host_growth(const ks_editor *editor, size_t which, size_t node, ks_interval part) {
  const ks_node *own = ks_node_at(editor->graph, node);
  if (own->kind != KS_HOST_NODE) return grow_part(editor, which, node, part, parts_of(own->kind));
  int64_t entry = ks_call_entry(editor->graph, own);
  return grow_part(editor, which, node, (ks_interval){part.start, KS_MIN(part.end, entry)},
                   KS_BETWEEN_CALLS) +
         grow_part(editor, which, node, (ks_interval){KS_MAX(part.start, entry), part.end},
                   KS_IN_CALLS);
}

static ks_effect edit_thread(const ks_editor *editor, size_t which, size_t number) {
  const ks_change *change = &editor->changes[which];
  const ks_node *node = ks_node_at(change->graph, number);
  ks_effect effect = {.growth = ks_host_growth(editor, which, number, ks_own_time(node))};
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

ks_effect ks_varied_effect(const ks_editor *editor, size_t which, size_t node) {
  return ks_is_on_host(ks_node_at(editor->graph, node)) ? edit_thread(editor, which, node)
                                                        : edit_gpu(&editor->changes[which], node);
}
