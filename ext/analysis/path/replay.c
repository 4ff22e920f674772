#include "analysis/path/replay.h"

#include <math.h>

#include "util/os/paging.h"

enum { BETWEEN_POLLS = 8192, READ_AHEAD = 32 };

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

// One change's part in a pass.
typedef struct {
  const ks_graph *graph;
  ks_job *job;
  ks_replay *replay;
  const ks_editor *editor;
  size_t which;  // of the editor's changes
  gpu_state *gpus;

  // Those of all the changes lie side by side: `width` for each slot or, without slots, each node.
  double *shifts;
  const uint32_t *slots;
  size_t width;
} pass;

static inline double *place_of(const pass *run, size_t node) {
  return &run->shifts[(run->slots ? run->slots[node] : node) * run->width + run->which];
}

static inline double shift_of(const pass *run, uint32_t node) {
  return node == KS_NO_INDEX ? 0 : *place_of(run, node);
}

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
  ks_effect effect = ks_effect_of(run->editor, run->which, number);
  double by_a = ks_allowed_by_a(node, shift_of(run, node->a)) + effect.by_a,
         by_b = ks_allowed_by_b(node, shift_of(run, node->b)) + effect.by_b;
  if (ks_is_on_host(node))
    return later((node->a == KS_NO_INDEX && by_b == -INFINITY ? 0 : by_a) + effect.growth, by_b);
  double start = later(by_a, by_b);
  uint32_t before = ks_left_behind(run->graph, node);
  if (effect.aside) move_aside(run, number, effect, start);
  if (!effect.leaves) return start + effect.growth;
  if (before == KS_NO_INDEX) return -(double)node->own;
  return shift_of(run, before) + (double)(ks_node_at(run->graph, before)->end - node->end);
}

#define INLINE __attribute__((always_inline)) static inline
#define FOR_EACH_CHANGE _Pragma("GCC unroll 4") for (size_t k = 0; k < width; k++)

// The same for the usual nodes, sooner. `a` and `b` are the shifts of its sources.
INLINE void shift_thread(double *restrict own, const ks_graph *graph, const ks_node *node,
                         const ks_edit_sum *sum, const double *a, const double *b, size_t width) {
  double growth[KS_CHANGES_AT_ONCE];
  FOR_EACH_CHANGE growth[k] = sum->growth[k] * (double)node->own;
  if (sum->divides) {
    double before = ks_time_before_call(graph, node);
    FOR_EACH_CHANGE growth[k] += sum->more_between[k] * before;
  }
  if (node->b == KS_NO_INDEX) {
    FOR_EACH_CHANGE own[k] = a[k] + growth[k];
    return;
  }
  // A thread's own time comes before its wait.
  double of_a = ks_slack_of_a(node), of_b = ks_slack_of_b(node);
  FOR_EACH_CHANGE own[k] = later(a[k] + (growth[k] - of_a), b[k] + (sum->by_b[k] - of_b));
}

INLINE void shift_work(double *restrict own, const ks_graph *graph, const ks_node *node,
                       const ks_edit_sum *sum, const double *a, const double *b, size_t width) {
  bool has_b = node->b != KS_NO_INDEX;
  double by_a[KS_CHANGES_AT_ONCE], growth[KS_CHANGES_AT_ONCE];
  double of_a = has_b ? ks_slack_of_a(node) : 0, of_b = has_b ? ks_slack_of_b(node) : INFINITY;
  FOR_EACH_CHANGE growth[k] = sum->growth[k] * (double)node->own, by_a[k] = growth[k] - of_a;
  if (sum->tightens) {
    double latency = ks_latency_of(graph->body.nodes.items, node);
    FOR_EACH_CHANGE by_a[k] += ks_tightening(latency, sum->latency[k]);
  }
  FOR_EACH_CHANGE own[k] = later(a[k] + by_a[k], b[k] + (growth[k] - of_b));
  if (!sum->removes) return;
  uint32_t before = ks_left_behind(graph, node);
  const double *left = before == node->a ? a : b;
  double sooner = (double)(ks_node_at(graph, before)->end - node->end);
  FOR_EACH_CHANGE own[k] = sum->removes >> k & 1 ? left[k] + sooner : own[k];
}

INLINE void shift_nodes(const pass *runs, size_t first, size_t end, size_t width) {
  const ks_editor editor = *runs->editor;
  const ks_graph *graph = editor.graph;
  const ks_node *nodes = graph->body.nodes.items;
  const uint32_t *slots = runs->slots;
  double *shifts = runs->shifts;
#define SHIFTS_OF(node) (shifts + (width > 1 ? (size_t)slots[node] : (node)) * width)
  for (size_t i = first; i < end; i++) {
    const ks_node *node = &nodes[i];
    __builtin_prefetch(node + KS_MIN(READ_AHEAD, end - i));
    const ks_edit_sum *sum = ks_edits_of(&editor, node, i);
    unsigned varies = (1U << editor.count) - 1;
    if (__builtin_expect(node->a != KS_NO_INDEX, 1)) {
      const double *a = SHIFTS_OF(node->a), *b = node->b == KS_NO_INDEX ? a : SHIFTS_OF(node->b);
      double *own = SHIFTS_OF(i);
      if (ks_is_on_host(node)) {
        shift_thread(own, graph, node, sum, a, b, width);
      } else {
        shift_work(own, graph, node, sum, a, b, width);
      }
      varies = sum->varies;
    }
    for (; __builtin_expect(varies, 0); varies &= varies - 1)
      SHIFTS_OF(i)[__builtin_ctz(varies)] = shift_edited(&runs[__builtin_ctz(varies)], i);
  }
}

static double shift_of_mark(const pass *run, const ks_bound_mark *mark) {
  size_t number = (size_t)mark->node;
  const ks_node *node = ks_node_at(run->graph, number);
  ks_interval own = ks_own_time(node);
  if (mark->kind == KS_END_MARK || mark->time > own.end) return *place_of(run, number);
  if (mark->kind == KS_START_MARK)
    return *place_of(run, number) - ks_effect_of(run->editor, run->which, number).growth;
  return shift_of(run, node->a) +
         ks_host_growth(run->editor, run->which, number, (ks_interval){own.start, mark->time});
}

// The operation that ended a step now waits for the step's work that runs aside.
static bool end_step(const pass *run, const ks_bound_mark *mark, gpu_state *gpu) {
  double *shift = place_of(run, (size_t)mark->node), delay = gpu->due - (double)mark->time - *shift;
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

static bool run_pass(const pass *runs) {
  const ks_graph_body *body = &runs->graph->body;
  const ks_bound_mark *mark = body->marks.items;
  for (size_t next = 0, polled = 0; next < body->nodes.count;) {
    size_t end = KS_MIN(polled + BETWEEN_POLLS, body->nodes.count);
    if (mark < KS_END(&body->marks)) end = KS_MIN(end, (size_t)mark->node + 1);
    if (runs->slots) {
      shift_nodes(runs, next, end, KS_CHANGES_AT_ONCE);
    } else {
      shift_nodes(runs, next, end, 1);
    }
    for (next = end; mark < KS_END(&body->marks) && (size_t)mark->node < end; mark++) {
      for (size_t i = 0; i < runs->editor->count; i++) KS_TRY(read_mark(&runs[i], mark));
    }
    if (next < polled + BETWEEN_POLLS) continue;
    polled = next;
    KS_TRY(ks_poll(runs->job));
  }
  return true;
}

static bool begin_replay(pass *run) {
  const ks_graph *graph = run->graph;
  const ks_change *change = &run->editor->changes[run->which];
  ks_bound_time *bounds = ks_resize(run->job, NULL, graph->bound_count, sizeof *bounds);
  KS_TRY((run->replay->bounds = bounds) &&
         (run->gpus = ks_alloc(run->job, graph->gpu_count, sizeof(gpu_state))));
  for (size_t i = 0; i < graph->bound_count; i++)
    bounds[i] = (ks_bound_time){KS_NULL, KS_NO_INDEX, graph->body.bounds[i].is_start};
  for (size_t i = 0; i < graph->gpu_count * CHANNELS; i++)
    run->gpus[i / CHANNELS].free[i % CHANNELS] = -INFINITY;
  for (const ks_edit *edit = change->edits.items; edit < KS_END(&change->edits); edit++) {
    if (edit->kind == KS_CATCHES_UP) run->gpus[edit->gpu].follows = true;
  }
  return true;
}

static void end_replay(ks_replay *replay, const ks_graph *graph) {
  ks_bounds_settle(graph, replay->bounds);
  bool marked = false;
  for (size_t i = 0; i < graph->bound_count; i++) marked |= replay->bounds[i].time != KS_NULL;
  replay->prediction.failed |= !marked;
  replay->prediction.outcome = ks_outcome_of(graph, replay->bounds);
}

// The first replay has the changes, and room for all their shifts. Without `slots` there is one.
static bool replay_in(ks_replay *replays, size_t count, const uint32_t *slots, ks_job *job) {
  const ks_graph *graph = replays->change->graph;
  ks_editor editor;
  pass runs[KS_CHANGES_AT_ONCE];
  KS_TRY(ks_editor_make(&editor, job, replays->change, count));
  size_t i = 0;
  do {
    runs[i] = (pass){graph,           job,   &replays[i],
                     &editor,         i,     NULL,
                     replays->shifts, slots, slots ? KS_CHANGES_AT_ONCE : 1};
    KS_TRY(begin_replay(&runs[i]));
  } while (++i < count);
  KS_TRY(run_pass(runs));
  for (i = 0; i < count; i++) end_replay(&replays[i], graph);
  return true;
}

// A second thread maps the memory that the pass is about to fill.
static bool replay_or_map(void *context, size_t task) {
  ks_replay *replay = context;
  const ks_graph *graph = replay->change->graph;
  size_t size = graph->body.nodes.count * sizeof *replay->shifts;
  if (task) ks_map_pages((char *)replay->shifts + size / 8, size - size / 8);
  return task || replay_in(replay, 1, NULL, graph->job);
}

bool ks_replay_make(ks_replay *replay, const ks_change *change) {
  const ks_graph *graph = change->graph;
  *replay =
      (ks_replay){.change = change,
                  .shifts = ks_resize(graph->job, NULL, graph->body.nodes.count, sizeof(double))};
  bool shared = ks_graph_threads(graph) > 1;
  return replay->shifts && ks_parallel(graph->job, 1 + shared, replay_or_map, replay);
}

// Most nodes are needed only by the next few thousand, so they take turns in a ring that stays in
// the processor's cache. The others have a slot each.
bool ks_prepare_replays(ks_graph *graph) {
  enum { RING = 1 << 13 };
  size_t count = graph->body.nodes.count, taken = KS_MIN(count, RING);
  uint32_t *slots = ks_resize(graph->job, NULL, count, sizeof *slots);
  KS_TRY(slots);
  ks_map_pages((char *)slots, count * sizeof *slots);
  for (size_t i = 0; i < count; i++) {
    const ks_node *node = ks_node_at(graph, i);
    slots[i] = i % RING;
    if (node->a < i && i - node->a >= RING && slots[node->a] < RING)
      slots[node->a] = (uint32_t)taken++;
    if (node->b < i && i - node->b >= RING && slots[node->b] < RING)
      slots[node->b] = (uint32_t)taken++;
    KS_TRY(ks_poll_step(graph->job, i));
  }
  graph->slots = slots, graph->slot_count = taken;
  return true;
}

typedef struct {
  const ks_change *changes;
  ks_prediction *predictions;
  size_t count, passes;
} predictor;

static bool predict_some(void *context, size_t task) {
  const predictor *all = context;
  const ks_graph *graph = all->changes->graph;
  ks_share own = ks_share_of(all->count, task, all->passes);
  ks_job scratch;
  ks_job_init_child(&scratch, graph->job);
  ks_replay replays[KS_CHANGES_AT_ONCE] = {
      {.change = &all->changes[own.first],
       .shifts = graph->slots
                     ? ks_alloc(&scratch, graph->slot_count, KS_CHANGES_AT_ONCE * sizeof(double))
                     : ks_resize(&scratch, NULL, graph->body.nodes.count, sizeof(double))}};
  bool replayed =
      replays->shifts && replay_in(replays, own.end - own.first, graph->slots, &scratch);
  for (size_t i = own.first; i < own.end; i++)
    all->predictions[i] = replays[i - own.first].prediction;
  ks_job_release(&scratch);
  return replayed;
}

// Which changes share a pass does not depend on the threads, since it may decide a rounding.
bool ks_predict(const ks_change *changes, size_t count, ks_prediction *predictions) {
  if (!count) return true;
  const ks_graph *graph = changes->graph;
  size_t passes = graph->slots ? (count - 1) / KS_CHANGES_AT_ONCE + 1 : count;
  return ks_parallel_on(graph->job, ks_graph_threads(graph), passes, predict_some,
                        &(predictor){changes, predictions, count, passes});
}
