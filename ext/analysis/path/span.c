#include "analysis/path/span.h"

#include <math.h>

#include "analysis/path/cover.h"

static void widen(ks_interval *window, ks_interval part) {
  *window = (ks_interval){KS_MIN(window->start, part.start), KS_MAX(window->end, part.end)};
}

static bool add_run(ks_graph *graph, ks_bound_run run) {
  run.first = graph->bound_count;
  graph->bound_count += run.count;
  return KS_PUSH(graph->job, &graph->runs, run);
}

static bool add_step_runs(ks_graph *graph, size_t number) {
  ks_graph_file *file = &graph->files[number];
  const ks_view *view = file->view;
  const ks_selection *selection = view->selection;
  bool by_steps =
      view->filters_steps && !ks_selects_window(selection) && !ks_selects_ranges(selection);
  for (size_t i = 0; i < view->steps->lanes.count; i++) {
    const ks_lane_steps *lane = &view->steps->lanes.items[i];
    const size_t *selected = lane->process->selected;
    if (!ks_in_place(selection, lane->lane.pid, lane->lane.device, KS_NULL) ||
        ks_is_minor_gpu(view, lane->lane.device))
      continue;
    ks_bound_run run = {number, lane->lane.pid, lane, .count = lane->process->count + 1};
    if (by_steps && selected[0] <= selected[1]) {
      run.from = selected[0] - 1, run.to = selected[1];
      widen(&file->window, (ks_interval){lane->times[run.from], lane->times[run.to]});
      file->by_steps = true;
    }
    KS_TRY(add_run(graph, run));
  }
  return true;
}

bool ks_span_add_runs(ks_graph *graph, size_t file) {
  ks_graph_file *own = &graph->files[file];
  const ks_model *model = own->view->model;
  own->window = (ks_interval){INT64_MAX, INT64_MIN};
  KS_TRY(add_step_runs(graph, file));
  if (own->by_steps || own->left_out) return true;
  const ks_lanes *gpus = &model->owners->processes->lanes;
  for (size_t i = 0; i < gpus->all.count; i++) {
    int64_t pid = gpus->all.items[i].pid;
    if (!i || pid != gpus->all.items[i - 1].pid)
      KS_TRY(add_run(graph, (ks_bound_run){file, pid, .count = 2, .to = 1}));
  }
  for (const ks_operation *work = model->operations.items; work < KS_END(&model->operations);
       work++) {
    if (!ks_left_out(own->view, work)) widen(&own->window, (ks_interval){work->start, work->end});
  }
  return ks_poll(graph->job);
}

static int64_t step_time(const ks_graph *graph, const ks_bound_run *run, size_t bound) {
  return ks_common_time(graph, run->file, run->steps->times[bound]);
}

// A bound that no mark sets is where the one before it is.
static void put_in_order(const ks_graph *graph, ks_bound_time *bounds) {
  for (const ks_bound_run *run = graph->runs.items; run < KS_END(&graph->runs); run++) {
    for (ks_bound_time *own = bounds + run->first + 1; own < bounds + run->first + run->count;
         own++) {
      if (own->time < own[-1].time) own->time = own[-1].time, own->node = own[-1].node;
    }
  }
}

static void correct(const ks_graph *graph, ks_bound_time *bounds) {
  for (size_t i = 0; i < graph->bound_count; i++) {
    int64_t time;
    if (bounds[i].time != KS_NULL &&
        !__builtin_add_overflow(bounds[i].time, graph->body.corrections[i], &time))
      bounds[i].time = KS_MAX(KS_MIN(time, KS_TIME_LIMIT - 1), 1 - KS_TIME_LIMIT);
  }
}

void ks_bounds_settle(const ks_graph *graph, ks_bound_time *bounds) {
  put_in_order(graph, bounds);
  correct(graph, bounds);
}

bool ks_span_settle(ks_graph *graph) {
  ks_graph_body *body = &graph->body;
  KS_TRY(body->corrections = ks_alloc(body->job, graph->bound_count, sizeof *body->corrections));
  for (const ks_bound_mark *mark = body->marks.items; mark < KS_END(&body->marks); mark++) {
    size_t file = ks_file_of(graph, ks_node_at(graph, (size_t)mark->node));
    ks_bound_offer(&body->bounds[mark->bound], ks_common_time(graph, file, mark->time),
                   (uint32_t)mark->node);
  }
  put_in_order(graph, body->bounds);
  for (const ks_bound_run *run = graph->runs.items; run < KS_END(&graph->runs); run++) {
    for (size_t n = 0; run->steps && n < run->count; n++) {
      int64_t marked = body->bounds[run->first + n].time;
      if (marked != KS_NULL) body->corrections[run->first + n] = step_time(graph, run, n) - marked;
    }
  }
  correct(graph, body->bounds);
  return true;
}

static bool has_span(const ks_bound_run *run, const ks_bound_time *bounds) {
  return run->from != run->to && bounds[run->first + run->from].time != KS_NULL;
}

// How much sooner a step is over than it was.
static int64_t gain_of(const ks_graph *graph, const ks_bound_run *run, const ks_bound_time *bounds,
                       size_t number) {
  const ks_bound_time *now = &bounds[run->first + number],
                      *then = &graph->body.bounds[run->first + number];
  if (now[-1].time == KS_NULL) return 0;
  return (then->time - then[-1].time) - (now->time - now[-1].time);
}

// The time from the run's first selected bound to its last, without the steps that are left out.
static int64_t length_of(const ks_graph *graph, const ks_bound_run *run,
                         const ks_bound_time *bounds) {
  const ks_bound_time *own = &bounds[run->first];
  if (!run->steps || (!graph->weights && !run->steps->process->left_out))
    return own[run->to].time - own[run->from].time;
  int64_t length = 0;
  double gain = 0;
  for (size_t n = run->from + 1; n <= run->to; n++) {
    if (!ks_step_is_selected(run->steps->process, n)) continue;
    length += ks_step_duration(run->steps, n);
    gain += ks_step_weight(graph, n) * (double)gain_of(graph, run, bounds, n);
  }
  return llround(fmax(0, fmin((double)KS_TIME_LIMIT / 2, -gain))) + length -
         llround(fmax(0, fmin((double)length, gain)));
}

static int64_t first_start(const ks_bound_run *run, const ks_bound_run *end,
                           const ks_bound_time *bounds) {
  int64_t start = INT64_MAX;
  for (; run < end; run++) {
    if (has_span(run, bounds)) start = KS_MIN(start, bounds[run->first + run->from].time);
  }
  return start;
}

// Where the runs end that depend on this one: those of its process, unless the ranks are coupled.
static const ks_bound_run *end_of_dependents(const ks_graph *graph, const ks_bound_run *first) {
  const ks_bound_run *end = first + 1, *last = KS_END(&graph->runs);
  if (graph->body.doubts.coupled) return last;
  while (end < last && end->file == first->file && end->pid == first->pid) end++;
  return end;
}

// The run that ends last, and how long the span has lasted when it begins.
typedef struct {
  const ks_bound_run *run;
  int64_t lead, span;
} limit;

static int64_t add_times(int64_t a, int64_t b) {
  int64_t sum;
  return __builtin_add_overflow(a, b, &sum) ? INT64_MAX : sum;
}

// Processes that nothing ties together drift apart in a replay, from their start-up on. So each
// keeps the recorded distance between the span's start and its own.
static limit find_limit(const ks_graph *graph, const ks_bound_time *bounds) {
  const ks_bound_run *first = graph->runs.items, *last = KS_END(&graph->runs);
  int64_t begin = first_start(first, last, graph->body.bounds);
  limit found = {0};
  for (const ks_bound_run *end; first < last; first = end) {
    end = end_of_dependents(graph, first);
    int64_t start = first_start(first, end, bounds),
            recorded = first_start(first, end, graph->body.bounds);
    for (const ks_bound_run *run = first; run < end; run++) {
      if (!has_span(run, bounds)) continue;
      limit own = {run, add_times(recorded - begin, bounds[run->first + run->from].time - start),
                   0};
      own.span = add_times(own.lead, length_of(graph, run, bounds));
      if (!found.run || own.span > found.span) found = own;
    }
  }
  return found;
}

bool ks_spans_of(const ks_graph *graph, const ks_bound_time *bounds, size_t most_steps,
                 ks_spans *spans) {
  limit found = find_limit(graph, bounds);
  const ks_bound_run *run = found.run;
  *spans = (ks_spans){0};
  if (!run) return true;
  for (size_t n = run->from + 1, steps = 0; n <= run->to; n++) {
    const ks_bound_time *end = &bounds[run->first + n];
    double weight = ks_weight_on(graph, run, n);
    if (!weight || !steps || steps == most_steps || weight != spans->items[spans->count - 1].weight)
      steps = 0;
    if (!weight) continue;
    KS_TRY(steps++ || KS_PUSH(graph->job, spans, (ks_span){.time.start = end[-1].time}));
    ks_span *last = &spans->items[spans->count - 1];
    *last = (ks_span){{last->time.start, end->time}, end->node, weight};
  }
  if (spans->count) {
    int64_t *start = &spans->items->time.start;
    *start = KS_MAX(*start, found.lead - KS_TIME_LIMIT + 1) - found.lead;
  }
  return true;
}

static const ks_lane_steps *find_busiest(const ks_graph *graph) {
  const ks_lane_steps *busiest = NULL;
  for (const ks_bound_run *run = graph->runs.items; run < KS_END(&graph->runs); run++) {
    if (run->steps && (!busiest || run->steps->kernel_time > busiest->kernel_time))
      busiest = run->steps;
  }
  return busiest;
}

ks_outcome ks_outcome_of(const ks_graph *graph, const ks_bound_time *bounds) {
  const ks_lane_steps *busiest = find_busiest(graph);
  double time = 0, steps = 0;
  for (const ks_bound_run *run = graph->runs.items; run < KS_END(&graph->runs); run++) {
    // By default a sweep, or a loop that is the lesser part, is not taken for the run's steps.
    if (graph->all->selection.steps.which == KS_STEADY_IF_FOUND &&
        !graph->files[run->file].view->filters_steps)
      continue;
    if (!run->steps || ks_is_bystander(run->steps, busiest) ||
        bounds[run->first + run->count - 1].time == KS_NULL)
      continue;
    for (size_t n = 1; n < run->count; n++) {
      if (!ks_step_is_counted(&graph->all->selection, run->steps, n)) continue;
      time += (double)ks_step_duration(run->steps, n) -
              ks_step_weight(graph, n) * (double)gain_of(graph, run, bounds, n);
      steps++;
    }
  }
  return (ks_outcome){find_limit(graph, bounds).span, steps ? fmax(0, time / steps) : NAN};
}

size_t ks_count_independent(const ks_graph *graph) {
  size_t count = 0;
  for (const ks_bound_run *first = graph->runs.items, *end; first < KS_END(&graph->runs);
       first = end) {
    end = end_of_dependents(graph, first);
    count += first_start(first, end, graph->body.bounds) != INT64_MAX;
  }
  return count;
}
