#include "analysis/path/replay.h"

#include <math.h>

#include "util/os/paging.h"

enum { BETWEEN_POLLS = 8192, FEW_NODES = 20000 };

// Where work runs that is moved aside.
enum { TO_GPU, FROM_GPU, OTHER_WORK, CHANNELS };

// Times are replayed ones, on its file's clock.
typedef struct {
  bool follows;  // it keeps up with the other ranks, so its own marks mean nothing
  bool begun, busy;
  double step_start, free[CHANNELS], busy_since[CHANNELS];
  double due, due_since;  // of the channel that is free last
  uint32_t last;          // its node
} gpu_state;

typedef struct {
  const ks_graph *graph;
  ks_job *job;
  ks_replay *replay;
  ks_editor editor;
  gpu_state *gpus;
} pass;

static inline double later(double a, double b) {
  return a > b ? a : b;
}

static void move_aside(const pass *run, size_t number, ks_effect effect, double start_shift) {
  const ks_node *node = ks_node_at(run->graph, number);
  const ks_operation_type *type = ks_node_type(run->graph, node);
  gpu_state *gpu = &run->gpus[run->graph->keys.items[node->key].gpu];
  double start = (double)(node->end - node->own) + start_shift;
  if (!gpu->begun) gpu->step_start = start;
  gpu->begun = true;
  if (effect.overlap == KS_PIPELINED) start = fmin(start, gpu->step_start);
  size_t channel = type->work != KS_COPY                  ? OTHER_WORK
                   : type->direction == KS_HOST_TO_DEVICE ? TO_GPU
                   : type->direction == KS_DEVICE_TO_HOST ? FROM_GPU
                                                          : OTHER_WORK;
  double *free = &gpu->free[channel];
  if (*free <= start) gpu->busy_since[channel] = start;
  *free = later(*free, start) + (double)node->own + effect.growth;
  if (!gpu->busy || *free > gpu->due)
    gpu->due = *free, gpu->due_since = gpu->busy_since[channel], gpu->last = (uint32_t)number;
  gpu->busy = true;
}

__attribute__((noinline)) static double shift_edited(const pass *run, size_t number) {
  const ks_node *node = ks_node_at(run->graph, number);
  const double *shifts = run->replay->shifts;
  ks_effect effect = ks_effect_of(&run->editor, number);
  double by_a = ks_allowed_by_a(node, shifts) + effect.by_a,
         by_b = ks_allowed_by_b(node, shifts) + effect.by_b;
  if (ks_is_on_host(node))
    return later((node->a == KS_NO_INDEX && by_b == -INFINITY ? 0 : by_a) + effect.growth, by_b);
  double start = later(by_a, by_b);
  uint32_t before = ks_left_behind(run->graph, node);
  if (effect.aside) move_aside(run, number, effect, start);
  if (!effect.leaves) return start + effect.growth;
  if (before == KS_NO_INDEX) return -(double)node->own;
  return shifts[before] + (double)(ks_node_at(run->graph, before)->end - node->end);
}

// The same for the usual nodes, sooner.
static void shift_nodes(const pass *run, size_t first, size_t end) {
  const ks_graph *graph = run->graph;
  const ks_node *nodes = graph->body.nodes.items;
  const ks_editor editor = run->editor;
  double *shifts = run->replay->shifts;
  for (size_t i = first; i < end; i++) {
    const ks_node *node = &nodes[i];
    const ks_edit_sum *sum = ks_edits_of(&editor, node, i);
    if (__builtin_expect(sum->varies || node->a == KS_NO_INDEX, 0)) {
      shifts[i] = shift_edited(run, i);
    } else if (ks_is_on_host(node)) {
      // A thread's own time comes before its wait.
      double growth = ks_plain_growth(graph, sum, node), shift = shifts[node->a];
      if (node->b == KS_NO_INDEX) {
        shifts[i] = shift + growth;
      } else {
        shift += growth - ks_slack_of_a(node);
        shifts[i] = sum->ends_wait ? shift : later(shift, shifts[node->b] - ks_slack_of_b(node));
      }
    } else if (sum->removed) {
      uint32_t before = ks_left_behind(graph, node);
      shifts[i] = shifts[before] + (double)(nodes[before].end - node->end);
    } else {
      double growth = sum->growth * (double)node->own, by_a = growth;
      if (sum->latency < INFINITY) by_a += ks_tightening(ks_latency_of(nodes, node), sum->latency);
      shifts[i] = node->b == KS_NO_INDEX ? shifts[node->a] + by_a
                                         : later(shifts[node->a] + (by_a - ks_slack_of_a(node)),
                                                 shifts[node->b] + (growth - ks_slack_of_b(node)));
    }
  }
}

static double shift_of_mark(const pass *run, const ks_bound_mark *mark) {
  size_t number = (size_t)mark->node;
  const ks_node *node = ks_node_at(run->graph, number);
  const double *shifts = run->replay->shifts;
  ks_interval own = ks_own_time(node);
  if (mark->kind == KS_END_MARK || mark->time > own.end) return shifts[number];
  if (mark->kind == KS_START_MARK)
    return shifts[number] - ks_effect_of(&run->editor, number).growth;
  return (node->a == KS_NO_INDEX ? 0 : shifts[node->a]) +
         ks_host_growth(&run->editor, number, (ks_interval){own.start, mark->time});
}

// The operation that ended a step now waits for the step's work that runs aside.
static bool end_step(const pass *run, const ks_bound_mark *mark, gpu_state *gpu) {
  double *shift = &run->replay->shifts[mark->node], delay = gpu->due - (double)mark->time - *shift;
  bool holds = gpu->busy && delay > 0;
  gpu->busy = false;
  if (holds) *shift += delay;
  return !holds || KS_PUSH(run->job, &run->replay->holds,
                           (ks_hold){mark->node, gpu->last, delay, gpu->due_since});
}

static bool read_mark(const pass *run, const ks_bound_mark *mark) {
  const ks_graph *graph = run->graph;
  gpu_state *gpu = &run->gpus[mark->gpu];
  if (gpu->follows) return true;
  bool sets_bound = graph->body.bounds[mark->bound].node == mark->node;
  if (sets_bound && mark->kind == KS_END_MARK) KS_TRY(end_step(run, mark, gpu));
  double shift = shift_of_mark(run, mark);
  if (!(fabs(shift) < (double)KS_TIME_LIMIT / 4)) {
    run->replay->prediction.failed = true;
    shift = 0;
  }
  if (sets_bound) gpu->begun = true, gpu->step_start = (double)mark->time + shift;
  size_t file = ks_file_of(graph, ks_node_at(graph, (size_t)mark->node));
  ks_bound_offer(&run->replay->bounds[mark->bound],
                 ks_common_time(graph, file, mark->time + llround(shift)), (uint32_t)mark->node);
  return true;
}

static bool run_pass(const pass *run) {
  const ks_graph_body *body = &run->graph->body;
  const ks_bound_mark *mark = body->marks.items;
  for (size_t next = 0, polled = 0; next < body->nodes.count;) {
    size_t end = KS_MIN(polled + BETWEEN_POLLS, body->nodes.count);
    if (mark < KS_END(&body->marks)) end = KS_MIN(end, (size_t)mark->node + 1);
    shift_nodes(run, next, end);
    for (next = end; mark < KS_END(&body->marks) && (size_t)mark->node < end; mark++)
      KS_TRY(read_mark(run, mark));
    if (next < polled + BETWEEN_POLLS) continue;
    polled = next;
    KS_TRY(ks_poll(run->job));
  }
  return true;
}

// `replay` has its change and room for its shifts.
static bool replay_in(ks_replay *replay, ks_job *job) {
  const ks_change *change = replay->change;
  const ks_graph *graph = change->graph;
  pass run = {graph, job, replay, .gpus = ks_alloc(job, graph->gpu_count, sizeof(gpu_state))};
  KS_TRY(run.gpus && ks_editor_make(&run.editor, job, change) &&
         (replay->bounds = ks_alloc(job, graph->bound_count, sizeof *replay->bounds)));
  for (size_t i = 0; i < graph->bound_count; i++)
    replay->bounds[i] = (ks_bound_time){KS_NULL, KS_NO_INDEX, graph->body.bounds[i].is_start};
  for (size_t i = 0; i < graph->gpu_count * CHANNELS; i++)
    run.gpus[i / CHANNELS].free[i % CHANNELS] = -INFINITY;
  for (const ks_edit *edit = change->edits.items; edit < KS_END(&change->edits); edit++) {
    if (edit->kind == KS_CATCHES_UP) run.gpus[edit->gpu].follows = true;
  }
  KS_TRY(run_pass(&run));
  ks_bounds_settle(graph, replay->bounds);
  bool marked = false;
  for (size_t i = 0; i < graph->bound_count; i++) marked |= replay->bounds[i].time != KS_NULL;
  replay->prediction.failed |= !marked;
  replay->prediction.outcome = ks_outcome_of(graph, replay->bounds);
  return true;
}

// A second thread maps the memory that the pass is about to fill.
static bool replay_or_map(void *context, size_t task) {
  ks_replay *replay = context;
  const ks_graph *graph = replay->change->graph;
  size_t size = graph->body.nodes.count * sizeof *replay->shifts;
  if (task) ks_map_pages((char *)replay->shifts + size / 8, size - size / 8);
  return task || replay_in(replay, graph->job);
}

bool ks_replay_make(ks_replay *replay, const ks_change *change) {
  const ks_graph *graph = change->graph;
  *replay =
      (ks_replay){.change = change,
                  .shifts = ks_resize(graph->job, NULL, graph->body.nodes.count, sizeof(double))};
  bool shared = graph->body.nodes.count >= FEW_NODES && graph->job->threads > 1;
  return replay->shifts && ks_parallel(graph->job, 1 + shared, replay_or_map, replay);
}

typedef struct {
  const ks_change *changes;
  ks_prediction *predictions;
  size_t count;
  atomic_size_t next;
} predictor;

static bool predict_some(void *context, size_t task) {
  (void)task;
  predictor *all = context;
  const ks_graph *graph = all->changes->graph;
  double *shifts = ks_resize(graph->job, NULL, graph->body.nodes.count, sizeof *shifts);
  KS_TRY(shifts);
  for (size_t i; (i = all->next++) < all->count;) {
    ks_replay replay = {.change = &all->changes[i], .shifts = shifts};
    ks_job scratch;
    ks_job_init_child(&scratch, graph->job);
    bool replayed = replay_in(&replay, &scratch);
    ks_job_release(&scratch);
    KS_TRY(replayed);
    all->predictions[i] = replay.prediction;
  }
  ks_free(graph->job, shifts);
  return true;
}

bool ks_predict(const ks_change *changes, size_t count, ks_prediction *predictions) {
  if (!count) return true;
  const ks_graph *graph = changes->graph;
  size_t threads = graph->body.nodes.count < FEW_NODES ? 1 : (size_t)graph->job->threads;
  return ks_parallel(graph->job, KS_MIN(threads, count), predict_some,
                     &(predictor){changes, predictions, count, 0});
}
