// A replay is short if it has only a part of a fuller one's nodes, and the GPU seems idle for long
// enough to have run the rest. A conditional node that was skipped leaves no such room. Where no
// replay is whole, the sign is a long pause in many that had the GPU to themselves, since a graph's
// nodes follow each other within microseconds.
#include "model/lost_nodes.h"

#include <string.h>

enum {
  LONG_PAUSE_NS = 100000,  // far above the latency of a launch
  FEWEST_PAUSED = 3,       // and a quarter of the replays: fewer may have had to share the GPU
};

typedef struct {
  uint32_t call, graph;
  size_t nodes;
  double work, room;  // its nodes' time, and the GPU's idle time among and after them
  int64_t pause;      // the longest before one of them, once the call has returned
  bool queued;        // behind other work, so it may have had to wait for an event
} replay;

// Without ids, all of a GPU's replays count as one graph's.
typedef struct {
  size_t fullest, replays, paused;
  bool differs;  // some replay has a node that the fullest lacks
} graph;

typedef struct {
  ks_job *job;
  ks_model *model;
  bool *launches_graph;  // by a call's name
  ks_keys calls, graph_ids;
  KS_VECTOR(replay) replays;
  KS_VECTOR(graph) graphs;
} survey;

static bool is_node(const survey *all, const ks_operation *operation) {
  const ks_api_call *call = ks_call_of(all->model, operation);
  return call && all->launches_graph[call->name] && !ks_type_of(all->model, operation)->graph;
}

static bool find_replay(survey *all, const ks_operation *node, size_t *number) {
  KS_TRY(ks_keys_add(&all->calls, &(int64_t){node->call}, number));
  if (*number < all->replays.count) return true;
  const ks_operation_type *type = ks_type_of(all->model, node);
  size_t own;
  KS_TRY(ks_keys_add(&all->graph_ids,
                     (int64_t[]){type->pid, type->device, KS_MAX(type->graph_id, 0)}, &own));
  if (own == all->graphs.count)
    KS_TRY(KS_PUSH(all->job, &all->graphs, (graph){.fullest = *number}));
  return KS_PUSH(all->job, &all->replays, (replay){.call = node->call, .graph = (uint32_t)own});
}

static bool measure_replays(survey *all) {
  const ks_model *model = all->model;
  ks_lanes lanes;
  KS_TRY(ks_lanes_make(&lanes, all->job, model, 0));
  struct gpu {
    int64_t reach;
    size_t replay;  // of the operation that ends there, plus 1; or 0
  } *gpus = ks_alloc(all->job, lanes.all.count, sizeof *gpus);
  KS_TRY(gpus);
  for (size_t i = 0; i < lanes.all.count; i++) gpus[i].reach = -KS_TIME_LIMIT;
  for (size_t i = 0; i < model->operations.count; i++) {
    const ks_operation *next = &model->operations.items[i];
    struct gpu *gpu = &gpus[lanes.of_type[next->type]];
    size_t number = SIZE_MAX;
    if (is_node(all, next)) {
      KS_TRY(find_replay(all, next, &number));
      replay *own = &all->replays.items[number];
      int64_t launched = model->host.calls.all.items[next->call].end;
      int64_t pause = next->start - KS_MAX(gpu->reach, launched);
      if (!own->nodes++) own->queued = gpu->reach > launched;
      own->work += (double)(next->end - next->start);
      own->pause = KS_MAX(own->pause, pause);
      if (gpu->replay != number + 1) own->room += (double)KS_MAX(pause, 0);
    }
    if (gpu->replay && next->start > gpu->reach) {
      // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): it was added before
      all->replays.items[gpu->replay - 1].room += (double)(next->start - gpu->reach);
    }
    if (next->end > gpu->reach) *gpu = (struct gpu){next->end, number + 1};
    KS_TRY(ks_poll_step(all->job, i));
  }
  return true;
}

static bool is_paused(const replay *own) {
  return !own->queued && own->pause > LONG_PAUSE_NS && 3 * (double)own->pause > own->work;
}

// Nodes are alike by name and grid, as graphs for other sizes of batch are not.
static bool compare_with_fullest(survey *all) {
  const ks_model *model = all->model;
  ks_keys known = {.job = all->job, .width = 5};
  for (int of_fullest = 1; of_fullest >= 0; of_fullest--) {
    for (size_t i = 0, number, found; i < model->operations.count; i++) {
      const ks_operation *node = &model->operations.items[i];
      if (!is_node(all, node) || !ks_keys_find(&all->calls, &(int64_t){node->call}, &number))
        continue;
      uint32_t own = all->replays.items[number].graph;
      graph *whole = &all->graphs.items[own];
      if ((whole->fullest == number) != of_fullest || whole->differs) continue;
      const ks_operation_type *type = ks_type_of(model, node);
      int64_t key[] = {own, type->names[KS_DEMANGLED], type->grid[0], type->grid[1], type->grid[2]};
      if (of_fullest) KS_TRY(ks_keys_add(&known, key, &found));
      whole->differs = !ks_keys_find(&known, key, &found);
      KS_TRY(ks_poll_step(all->job, i));
    }
  }
  return true;
}

static bool lacks_nodes(const survey *all, const replay *own) {
  const replay *fullest = &all->replays.items[all->graphs.items[own->graph].fullest];
  return own->nodes < fullest->nodes && fullest->work > own->work &&
         2 * own->room >= fullest->work - own->work;
}

static bool judge_replays(survey *all) {
  ks_model *model = all->model;
  bool doubts = false;
  for (const replay *own = all->replays.items; own < KS_END(&all->replays); own++) {
    graph *whole = &all->graphs.items[own->graph];
    whole->replays++;
    whole->paused += is_paused(own);
    if (own->nodes > all->replays.items[whole->fullest].nodes)
      whole->fullest = (size_t)(own - all->replays.items);
  }
  for (const replay *own = all->replays.items; own < KS_END(&all->replays); own++)
    doubts |= is_paused(own) || lacks_nodes(all, own);
  if (!doubts) return true;
  KS_TRY(compare_with_fullest(all));
  for (const replay *own = all->replays.items; own < KS_END(&all->replays); own++) {
    const graph *whole = &all->graphs.items[own->graph];
    bool many_paused = whole->paused >= FEWEST_PAUSED && 4 * whole->paused >= whole->replays;
    if (whole->differs ? !many_paused : !lacks_nodes(all, own)) continue;
    const ks_api_call *call = &model->host.calls.all.items[own->call];
    ks_lost_launch lost = {call->start, model->host.threads.all.items[call->thread].process,
                           own->call};
    model->doubts.short_replays++;
    KS_TRY(KS_PUSH(model->job, &model->doubts.lost, lost));
  }
  return true;
}

bool ks_find_short_replays(ks_model *model, ks_job *job) {
  const ks_calls *calls = &model->host.calls;
  survey all = {.job = job,
                .model = model,
                .launches_graph = ks_alloc(job, calls->kinds.count, sizeof(bool)),
                .calls = {.job = job, .width = 1},
                .graph_ids = {.job = job, .width = 3}};
  KS_TRY(all.launches_graph);
  bool any = false;
  for (size_t i = 0; i < calls->kinds.count; i++)
    any |= all.launches_graph[i] = strstr(ks_strings_at(&calls->names, i), "GraphLaunch") != NULL;
  return !any || (measure_replays(&all) && judge_replays(&all));
}
