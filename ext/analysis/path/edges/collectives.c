// Ties the ranks together at their collectives: none ends before the last rank has arrived.
#include "analysis/path/edges/builder.h"
#include "analysis/ranks.h"
#include "stats/select.h"
#include "util/sort.h"

// How far two nodes' clocks may drift apart during a recording.
enum { DRIFT_NS = 1000000 };

// One rank's part in a collective.
typedef struct {
  const ks_collective *collective;
  ks_interval time;  // on the common clock
  uint32_t file, rank;
} member;

typedef struct {
  int64_t end;
  size_t first, count;  // among the members
} group;

typedef struct {
  ks_graph *graph;
  ks_job *job;
  ks_ranks ranks;
  KS_VECTOR(member) members;
  KS_VECTOR(group) groups;
  uint32_t *levels;  // by node
} coupler;

static bool has_window(const ks_graph_file *file) {
  return file->window.start <= file->window.end;
}

// By the times at which the files began. Those that then do not overlap are no ranks of one job.
static void align_by_start(ks_graph *graph) {
  const ks_graph_file *first = graph->files;
  while (first + 1 < graph->files + graph->file_count && !has_window(first)) first++;
  graph->body.doubts.laid_side_by_side = false;
  for (size_t i = 0; i < graph->file_count; i++) {
    ks_graph_file *file = &graph->files[i];
    if (file->left_out) continue;
    int64_t *offset = &graph->body.offsets[i];
    *offset = file->view->model->syncs->clock_start - first->view->model->syncs->clock_start;
    if (!has_window(file) || (ks_common_time(graph, i, file->window.start) <= first->window.end &&
                              ks_common_time(graph, i, file->window.end) >= first->window.start))
      continue;
    *offset = first->window.start - file->window.start;
    graph->body.doubts.laid_side_by_side = true;
  }
}

// A collective ends on all its ranks at about the same time.
static bool align_by_ends(coupler *couple) {
  const ks_rank_list *ranks = &couple->ranks.all;
  const ks_rank_record *first = ranks->items;
  for (size_t i = 1; i < ranks->count; i++) {
    if (ranks->items[i].file < first->file) first = &ranks->items[i];
  }
  size_t count = first->collectives.count;
  int64_t *differences = ks_alloc(couple->job, count, sizeof *differences), middle[2];
  KS_TRY(differences);
  for (const ks_rank_record *rank = ranks->items; rank < KS_END(ranks); rank++) {
    for (size_t n = 0; n < count; n++)
      differences[n] = first->collectives.items[n].time.end - rank->collectives.items[n].time.end;
    KS_TRY(ks_select(couple->job, differences, count, count / 2, middle));
    couple->graph->body.offsets[rank->file] = rank->file == first->file ? 0 : middle[0];
  }
  couple->graph->body.doubts.laid_side_by_side = false;
  return true;
}

static bool add_member(coupler *couple, size_t rank, size_t n) {
  const ks_rank_record *own = &couple->ranks.all.items[rank];
  const ks_collective *collective = &own->collectives.items[n];
  ks_interval time = {ks_common_time(couple->graph, own->file, collective->time.start),
                      ks_common_time(couple->graph, own->file, collective->time.end)};
  return KS_PUSH(couple->job, &couple->members,
                 (member){collective, time, (uint32_t)own->file, (uint32_t)rank});
}

// Each rank's n-th of a name, as rank_stats pairs them, if their ends agree with that.
static bool pair_by_number(coupler *couple) {
  const ks_rank_list *ranks = &couple->ranks.all;
  size_t count = ranks->items[0].collectives.count;
  KS_TRY(align_by_ends(couple));
  for (size_t n = 0; n < count; n++) {
    group found = {INT64_MIN, couple->members.count, ranks->count};
    int64_t first_end = INT64_MAX, shortest = INT64_MAX;
    for (size_t rank = 0; rank < ranks->count; rank++) {
      KS_TRY(add_member(couple, rank, n));
      ks_interval time = couple->members.items[found.first + rank].time;
      found.end = KS_MAX(found.end, time.end);
      first_end = KS_MIN(first_end, time.end);
      shortest = KS_MIN(shortest, ks_length(time));
    }
    if (found.end - first_end - DRIFT_NS <= shortest)
      KS_TRY(KS_PUSH(couple->job, &couple->groups, found));
    KS_TRY(ks_poll_step(couple->job, n));
  }
  if (couple->groups.count >= count - count / 10) return true;
  couple->groups.count = couple->members.count = 0;
  align_by_start(couple->graph);
  return true;
}

static int compare_members(const void *left, const void *right, void *context) {
  (void)context;
  const member *a = left, *b = right;
  int order = a->collective->name == b->collective->name
                  ? 0
                  : strcmp(a->collective->name, b->collective->name);
  return order ? order : KS_COMPARE(a->time.end, b->time.end);
}

static bool ends_with(const member *first, const member *other) {
  int64_t shortest = KS_MIN(ks_length(first->time), ks_length(other->time));
  return other->time.start <= first->time.end &&
         other->time.end - first->time.end - KS_SKEW_NS <= shortest / 2 &&
         strcmp(first->collective->name, other->collective->name) == 0;
}

// For recordings that were cut at different points: those of one name that end together.
static bool pair_by_time(coupler *couple) {
  const ks_rank_list *ranks = &couple->ranks.all;
  size_t *last_group = ks_alloc(couple->job, ranks->count, sizeof *last_group);
  KS_TRY(last_group);
  for (size_t rank = 0; rank < ranks->count; rank++) {
    for (size_t n = 0; n < ranks->items[rank].collectives.count; n++)
      KS_TRY(add_member(couple, rank, n));
  }
  member *all = couple->members.items;
  KS_TRY(ks_sort(couple->job, all, couple->members.count, sizeof *all, compare_members, NULL));
  for (size_t first = 0, end = 0; first < couple->members.count; first = end) {
    do {
      last_group[all[end++].rank] = first + 1;
    } while (end < couple->members.count && last_group[all[end].rank] != first + 1 &&
             ends_with(&all[first], &all[end]));
    if (end - first > 1)
      KS_TRY(KS_PUSH(couple->job, &couple->groups,
                     (group){all[end - 1].time.end, first, end - first}));
    KS_TRY(ks_poll_step(couple->job, first));
  }
  couple->graph->body.doubts.paired_by_time = couple->groups.count;
  return true;
}

static uint32_t node_of(const coupler *couple, const member *part) {
  return ks_node_of(&couple->graph->files[part->file], part->collective->operation);
}

static bool is_chosen(const ks_graph *graph, size_t file, const ks_collective *collective) {
  return collective->selected &&
         ks_node_of(&graph->files[file], collective->operation) != KS_NO_INDEX &&
         ks_weight_at(&graph->files[file], collective->time) > 0;
}

// Keeps the members that have nodes, and the groups that then have several.
static void keep_covered(coupler *couple) {
  size_t kept = 0;
  for (size_t i = 0; i < couple->groups.count; i++) {
    group own = couple->groups.items[i];
    member *members = &couple->members.items[own.first];
    size_t covered = 0;
    for (size_t k = 0; k < own.count; k++) {
      if (node_of(couple, &members[k]) != KS_NO_INDEX) members[covered++] = members[k];
    }
    if (covered > 1) couple->groups.items[kept++] = (group){own.end, own.first, covered};
  }
  couple->groups.count = kept;
}

// A node's level is twice the number, from 1, of the last group that it follows, and a group's
// joins have the level before. A member that arrives only after a later group would close a cycle.
static uint32_t level_of_group(size_t number) {
  return 2 * (uint32_t)number + 2;
}

static bool find_levels(coupler *couple) {
  const ks_graph *graph = couple->graph;
  uint32_t *levels = couple->levels =
      ks_alloc(couple->job, graph->body.nodes.count + couple->members.count, sizeof *levels);
  KS_TRY(levels);
  for (size_t i = 0; i < couple->groups.count; i++) {
    const group *own = &couple->groups.items[i];
    for (size_t k = 0; k < own->count; k++)
      levels[node_of(couple, &couple->members.items[own->first + k])] = level_of_group(i);
  }
  for (size_t i = 0; i < graph->body.nodes.count; i++) {
    const ks_node *node = &graph->body.nodes.items[i];
    if (node->a != KS_NO_INDEX) levels[i] = KS_MAX(levels[i], levels[node->a]);
    if (node->b != KS_NO_INDEX) levels[i] = KS_MAX(levels[i], levels[node->b]);
    KS_TRY(ks_poll_step(couple->job, i));
  }
  return true;
}

// How long a member waited for the last one; negative where it cannot have. Files share no exact
// clock, so between them it goes by the shortest.
typedef struct {
  bool one_file;
  int64_t last_start, shortest;
} arrivals;

static int64_t wait_of(const coupler *couple, const member *part, arrivals all, size_t number) {
  const ks_node *node = &couple->graph->body.nodes.items[node_of(couple, part)];
  if (couple->levels[node->a] >= level_of_group(number)) return -1;
  int64_t wait = all.one_file ? all.last_start - (node->end - node->own) : node->own - all.shortest;
  return wait > node->own ? -1 : wait;
}

static bool tie(coupler *couple, size_t number) {
  ks_graph *graph = couple->graph;
  const member *first = &couple->members.items[couple->groups.items[number].first];
  const member *end = first + couple->groups.items[number].count;
  arrivals all = {true, INT64_MIN, INT64_MAX};
  for (const member *part = first; part < end; part++) {
    const ks_node *node = &graph->body.nodes.items[node_of(couple, part)];
    all =
        (arrivals){all.one_file && part->file == first->file,
                   KS_MAX(all.last_start, node->end - node->own), KS_MIN(all.shortest, node->own)};
  }
  uint32_t joined = KS_NO_INDEX;
  int64_t least = 0;
  for (const member *part = first; part < end; part++) {
    int64_t wait = wait_of(couple, part, all, number);
    uint32_t arrival = graph->body.nodes.items[node_of(couple, part)].a;
    if (wait < 0) continue;
    if (joined == KS_NO_INDEX) {
      joined = arrival, least = wait;
      continue;
    }
    joined = ks_graph_add(graph, (ks_node){.slack = wait - least,
                                           .a = joined,
                                           .b = arrival,
                                           .key = KS_RANKS_KEY,
                                           .kind = KS_JOIN_NODE});
    KS_TRY(joined != KS_NO_INDEX);
    couple->levels[joined] = level_of_group(number) - 1;
    least = KS_MIN(least, wait);
  }
  if (joined == KS_NO_INDEX || graph->body.nodes.items[joined].kind != KS_JOIN_NODE) return true;
  for (const member *part = first; part < end; part++) {
    int64_t wait = wait_of(couple, part, all, number);
    ks_node *node = &graph->body.nodes.items[node_of(couple, part)];
    if (wait < 0) continue;
    node->b = node->a, node->slack = wait;
    node->a = joined;
    node->own -= wait;
    graph->body.doubts.unpaired -= is_chosen(graph, part->file, part->collective);
  }
  return true;
}

// A counting sort by level, in place. `levels` becomes each node's new number.
static bool sort_nodes(coupler *couple) {
  ks_graph *graph = couple->graph;
  ks_node *nodes = graph->body.nodes.items;
  uint32_t *places = couple->levels, count = (uint32_t)graph->body.nodes.count;
  size_t level_count = level_of_group(couple->groups.count);
  uint32_t *next = ks_alloc(couple->job, level_count + 1, sizeof *next);
  KS_TRY(next);
  for (uint32_t i = 0; i < count; i++) next[places[i] + 1]++;
  for (size_t i = 1; i < level_count; i++) next[i] += next[i - 1];
  for (uint32_t i = 0; i < count; i++) places[i] = next[places[i]]++;
  for (uint32_t i = 0; i < count; i++) {
    if (nodes[i].a != KS_NO_INDEX) nodes[i].a = places[nodes[i].a];
    if (nodes[i].b != KS_NO_INDEX) nodes[i].b = places[nodes[i].b];
  }
  for (size_t i = 0; i < graph->body.marks.count; i++)
    graph->body.marks.items[i].node = places[graph->body.marks.items[i].node];
  for (uint32_t i = 0, moves = 0; i < count; i++) {
    ks_node held = nodes[i];
    for (uint32_t to = places[i]; to != i; moves++) {
      ks_node displaced = nodes[to];
      uint32_t onward = places[to];
      nodes[to] = held, places[to] = to;
      held = displaced, to = onward;
      KS_TRY(ks_poll_step(couple->job, moves));
    }
    nodes[i] = held;
  }
  return true;
}

static bool communicates(const ks_view *view) {
  for (size_t i = 0; i < view->model->types.count; i++) {
    if (view->model->types.items[i].work == KS_COMMUNICATION) return true;
  }
  return false;
}

static bool list_ranks(coupler *couple) {
  ks_graph *graph = couple->graph;
  ks_rank_list *files = ks_alloc(couple->job, graph->file_count, sizeof *files);
  KS_TRY(files);
  for (size_t i = 0; i < graph->file_count; i++) {
    if (communicates(graph->files[i].view))
      KS_TRY(ks_ranks_measure(&files[i], couple->job, graph->files[i].view));
  }
  KS_TRY(ks_ranks_compare(&couple->ranks, couple->job, files, graph->file_count));
  const ks_rank_list *ranks = &couple->ranks.all;
  for (const ks_rank_record *rank = ranks->items; rank < KS_END(ranks); rank++) {
    for (size_t n = 0; n < rank->collectives.count; n++)
      graph->body.doubts.collectives += is_chosen(graph, rank->file, &rank->collectives.items[n]);
  }
  graph->body.doubts.unpaired = graph->body.doubts.collectives;
  return true;
}

bool ks_couple_ranks(ks_graph *graph, ks_job *scratch) {
  coupler couple = {.graph = graph, .job = scratch};
  align_by_start(graph);
  KS_TRY(list_ranks(&couple));
  if (couple.ranks.all.count < 2) return true;
  if (!couple.ranks.unpaired && couple.ranks.all.items[0].collectives.count)
    KS_TRY(pair_by_number(&couple));
  if (!couple.groups.count && !graph->body.doubts.laid_side_by_side) KS_TRY(pair_by_time(&couple));
  keep_covered(&couple);
  if (!couple.groups.count) return true;
  graph->body.doubts.coupled = true;
  KS_TRY(ks_sort_by_key(scratch, couple.groups.items, couple.groups.count, sizeof(group), 0) &&
         find_levels(&couple));
  for (size_t i = 0; i < couple.groups.count; i++)
    KS_TRY(tie(&couple, i) && ks_poll_step(scratch, i));
  return sort_nodes(&couple);
}
