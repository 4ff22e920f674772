// Ties the ranks together at their collectives: none ends before the last rank has arrived.
#include "analysis/path/edges/builder.h"
#include "analysis/ranks/pairing.h"
#include "util/sort.h"

// One rank's part in a collective.
typedef struct {
  int64_t meeting;
  const ks_arrival *arrival;
  uint32_t file, node;
} member;

typedef struct {
  int64_t end;
  size_t first, count;  // among the members
} group;

typedef struct {
  ks_graph *graph;
  ks_job *job;
  ks_pairing pairing;
  size_t *held;  // the graph's number for each of the pairing's files
  KS_VECTOR(member) members;
  KS_VECTOR(group) groups;
  uint32_t *levels;  // by node
} coupler;

static bool pair_held_files(coupler *couple) {
  const ks_graph *graph = couple->graph;
  ks_file_ranks *files = ks_alloc(couple->job, graph->file_count, sizeof *files);
  KS_TRY(files && (couple->held = ks_alloc(couple->job, graph->file_count, sizeof(size_t))));
  size_t count = 0;
  for (size_t i = 0; i < graph->file_count; i++) {
    if (graph->files[i].left_out) continue;
    couple->held[count] = i;
    KS_TRY(ks_members_list(&files[count++], couple->job, graph->files[i].view, 0));
  }
  return ks_pair_collectives(&couple->pairing, couple->job, files, count);
}

// Files that have collectives in common keep their distances. A set of them that does not overlap
// the first is another cycle of the profiler or another job, and is taken to begin with it.
static bool set_offsets(const coupler *couple) {
  ks_graph *graph = couple->graph;
  const ks_file_clock *clocks = couple->pairing.clocks, *first = NULL;
  size_t count = couple->pairing.roster.file_count;
  ks_interval *windows = ks_alloc(couple->job, count, sizeof *windows);  // by set
  KS_TRY(windows);
  for (size_t i = 0; i < count; i++) {
    size_t file = couple->held[i];
    ks_interval own = graph->files[file].window, *all = &windows[clocks[i].set];
    if (clocks[i].set == i) *all = (ks_interval){INT64_MAX, INT64_MIN};
    if (own.start > own.end) continue;
    if (!first) first = &clocks[i];
    graph->body.offsets[file] = clocks[i].offset - first->offset;
    *all = (ks_interval){KS_MIN(all->start, ks_common_time(graph, file, own.start)),
                         KS_MAX(all->end, ks_common_time(graph, file, own.end))};
  }
  for (size_t i = 0; first && i < count; i++) {
    ks_interval own = windows[clocks[i].set], both = ks_clip(own, windows[first->set]);
    int64_t *offset = &graph->body.offsets[couple->held[i]];
    *offset = clocks[i].offset - first->offset;
    if (own.start > own.end || both.start <= both.end) continue;
    if (__builtin_add_overflow(*offset, windows[first->set].start - own.start, offset)) *offset = 0;
    graph->body.doubts.laid_side_by_side = true;
  }
  return true;
}

static bool is_chosen(const coupler *couple, const member *part) {
  return part->arrival->selected &&
         ks_weight_at(&couple->graph->files[part->file], part->arrival->time) > 0;
}

// Those that have a node, and whose work is one kernel.
static bool list_members(coupler *couple) {
  ks_graph *graph = couple->graph;
  for (size_t i = 0; i < couple->pairing.roster.file_count; i++) {
    const ks_file_ranks *listed = &couple->pairing.roster.files[i];
    const ks_graph_file *file = &graph->files[couple->held[i]];
    for (const ks_arrival *own = listed->arrivals.items; own < KS_END(&listed->arrivals); own++) {
      member part = {own->meeting, own, (uint32_t)couple->held[i],
                     ks_node_of(file, own->operation)};
      if (part.node == KS_NO_INDEX) continue;
      graph->body.doubts.collectives += is_chosen(couple, &part);
      if (own->meeting != KS_NO_INDEX && ks_form_of(listed, own)->kernel_name)
        KS_TRY(KS_PUSH(couple->job, &couple->members, part));
    }
    KS_TRY(ks_poll(couple->job));
  }
  graph->body.doubts.unpaired = graph->body.doubts.collectives;
  return ks_sort_by_key(couple->job, couple->members.items, couple->members.count, sizeof(member),
                        0);
}

static ks_interval time_of(const coupler *couple, const member *part) {
  return (ks_interval){ks_common_time(couple->graph, part->file, part->arrival->time.start),
                       ks_common_time(couple->graph, part->file, part->arrival->time.end)};
}

// A rank that may leave before the others arrive is tied to them only if it ran beside the longest.
static bool add_group(coupler *couple, member *first, const member *end) {
  group made = {INT64_MIN, (size_t)(first - couple->members.items), 0};
  bool all_wait = ks_meeting_of(&couple->pairing, first->arrival)->all_wait;
  ks_interval longest = time_of(couple, first);
  for (const member *part = first; part < end; part++) {
    if (ks_length(part->arrival->time) > ks_length(longest)) longest = time_of(couple, part);
  }
  for (const member *part = first; part < end; part++) {
    ks_interval time = time_of(couple, part), both = ks_clip(time, longest);
    if (!all_wait) couple->graph->body.doubts.unpaired -= is_chosen(couple, part);
    if (!all_wait && both.end < both.start) continue;
    made.end = KS_MAX(made.end, time.end);
    first[made.count++] = *part;
  }
  return made.count < 2 || KS_PUSH(couple->job, &couple->groups, made);
}

static bool list_groups(coupler *couple) {
  for (member *first = couple->members.items, *end; first < KS_END(&couple->members); first = end) {
    for (end = first; end < KS_END(&couple->members) && end->meeting == first->meeting;) end++;
    KS_TRY(add_group(couple, first, end) && ks_poll_step(couple->job, couple->groups.count));
  }
  return ks_sort_by_key(couple->job, couple->groups.items, couple->groups.count, sizeof(group), 0);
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
      levels[couple->members.items[own->first + k].node] = level_of_group(i);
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
  const ks_node *node = &couple->graph->body.nodes.items[part->node];
  if (couple->levels[node->a] >= level_of_group(number)) return -1;
  int64_t wait = all.one_file ? all.last_start - (node->end - node->own) : node->own - all.shortest;
  return wait > node->own ? -1 : wait;
}

static bool tie(coupler *couple, size_t number) {
  ks_graph *graph = couple->graph;
  const member *first = &couple->members.items[couple->groups.items[number].first];
  const member *end = first + couple->groups.items[number].count;
  arrivals all = {!graph->files[first->file].view->model->communication->placement.is_merged,
                  INT64_MIN, INT64_MAX};
  for (const member *part = first; part < end; part++) {
    const ks_node *node = &graph->body.nodes.items[part->node];
    all =
        (arrivals){all.one_file && part->file == first->file,
                   KS_MAX(all.last_start, node->end - node->own), KS_MIN(all.shortest, node->own)};
  }
  uint32_t joined = KS_NO_INDEX;
  int64_t least = 0;
  for (const member *part = first; part < end; part++) {
    int64_t wait = wait_of(couple, part, all, number);
    uint32_t arrival = graph->body.nodes.items[part->node].a;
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
    ks_node *node = &graph->body.nodes.items[part->node];
    if (wait < 0) continue;
    node->b = node->a, node->slack = wait;
    node->a = joined;
    node->own -= wait;
    if (ks_meeting_of(&couple->pairing, part->arrival)->all_wait)
      graph->body.doubts.unpaired -= is_chosen(couple, part);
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

bool ks_couple_ranks(ks_graph *graph, ks_job *scratch) {
  coupler couple = {.graph = graph, .job = scratch};
  KS_TRY(pair_held_files(&couple) && set_offsets(&couple) && list_members(&couple) &&
         list_groups(&couple));
  if (!couple.groups.count) return true;
  graph->body.doubts.coupled = true;
  KS_TRY(find_levels(&couple));
  for (size_t i = 0; i < couple.groups.count; i++)
    KS_TRY(tie(&couple, i) && ks_poll_step(scratch, i));
  return sort_nodes(&couple);
}
