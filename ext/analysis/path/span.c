#include "analysis/path/span.h"

#include <math.h>

#include "analysis/loop.h"

// The operation of one stream that ends last so far, among those that share a bound.
typedef struct {
  uint32_t operation, bound;
  int64_t end;
} last_end;

typedef struct {
  size_t first_bound;  // of its lane's steps, plus 1; else 0
  size_t selection;    // likewise of its process's two ends
  bool begun_steps, begun_selection;
  last_end of_step, of_selection;
} stream_marks;

typedef struct {
  ks_graph *graph;
  uint32_t file;
  const ks_view *view;
} marker;

static bool add_mark(const marker *at, size_t operation, int64_t time, size_t bound) {
  return KS_PUSH(at->graph->job, &at->graph->marks,
                 (ks_bound_mark){(int64_t)operation, time, at->file, (uint32_t)bound});
}

static bool flush(const marker *at, const last_end *last) {
  return last->bound == KS_NO_INDEX || add_mark(at, last->operation, last->end, last->bound);
}

static inline bool note_end(const marker *at, last_end *last, size_t operation, int64_t end,
                            size_t bound) {
  if (last->bound != bound) KS_TRY(flush(at, last));
  if (last->bound != bound || end >= last->end)
    *last = (last_end){(uint32_t)operation, (uint32_t)bound, end};
  return true;
}

static bool add_run(const marker *at, ks_bound_run run) {
  ks_graph *graph = at->graph;
  run.file = at->file;
  run.first = graph->bounds.count;
  for (size_t i = 0; i < run.count; i++)
    KS_TRY(KS_PUSH(graph->job, &graph->bounds, (ks_bound_time){KS_NULL, KS_NO_INDEX, i == 0}));
  return KS_PUSH(graph->job, &graph->runs, run);
}

static void widen(ks_interval *window, ks_interval part) {
  *window = (ks_interval){KS_MIN(window->start, part.start), KS_MAX(window->end, part.end)};
}

// Both lists are in the order of their processes and devices.
static bool add_step_runs(const marker *at, const ks_lanes *streams, stream_marks *marks,
                          bool by_steps) {
  const ks_steps *steps = at->view->steps;
  size_t stream = 0;
  for (size_t i = 0; steps && i < steps->lanes.count; i++) {
    const ks_lane_steps *lane = &steps->lanes.items[i];
    const size_t *selected = lane->process->selected;
    if (!ks_in_place(at->view->selection, lane->lane.pid, lane->lane.device, KS_NULL)) continue;
    ks_bound_run run = {.pid = lane->lane.pid, .steps = lane, .count = lane->process->count + 1};
    if (by_steps && selected[0] <= selected[1]) {
      run.from = selected[0] - 1, run.to = selected[1];
      widen(&at->graph->files[at->file].window,
            (ks_interval){lane->times[run.from], lane->times[run.to]});
    }
    for (bool found = false; stream < streams->all.count; stream++) {
      ks_lane own = streams->all.items[stream];
      bool same = own.pid == lane->lane.pid && own.device == lane->lane.device;
      if (found && !same) break;
      found = same;
      if (same) marks[stream].first_bound = at->graph->bounds.count + 1;
    }
    KS_TRY(add_run(at, run));
  }
  return true;
}

static bool add_selection_runs(const marker *at, const ks_lanes *streams, stream_marks *marks) {
  for (size_t i = 0; i < streams->all.count; i++) {
    int64_t pid = streams->all.items[i].pid;
    if (!i || pid != streams->all.items[i - 1].pid)
      KS_TRY(add_run(at, (ks_bound_run){.pid = pid, .count = 2, .to = 1}));
    marks[i].selection = at->graph->bounds.count - 1;
  }
  return true;
}

static bool mark_operations(const marker *at, const ks_lanes *streams, stream_marks *marks) {
  const ks_view *view = at->view;
  ks_interval *window = &at->graph->files[at->file].window;
  for (size_t i = 0; i < view->model->operations.count; i++) {
    const ks_operation *operation = &view->model->operations.items[i];
    stream_marks *own = &marks[streams->of_type[operation->type]];
    KS_TRY(ks_poll_step(at->graph->job, i));
    if (own->first_bound && view->model->step_of[i]) {
      if (!own->begun_steps) KS_TRY(add_mark(at, i, operation->start, own->first_bound - 1));
      own->begun_steps = true;
      KS_TRY(note_end(at, &own->of_step, i, operation->end,
                      own->first_bound - 1 + view->model->step_of[i]));
    }
    if (!own->selection || ks_left_out(view, operation)) continue;
    if (!own->begun_selection) KS_TRY(add_mark(at, i, operation->start, own->selection - 1));
    own->begun_selection = true;
    widen(window, (ks_interval){operation->start, operation->end});
    KS_TRY(note_end(at, &own->of_selection, i, operation->end, own->selection));
  }
  return true;
}

bool ks_span_mark(ks_graph *graph, size_t file) {
  const ks_view *view = graph->files[file].view;
  const marker at = {graph, (uint32_t)file, view};
  bool by_steps = view->filters_steps && !ks_selects_window(view->selection) &&
                  !ks_selects_ranges(view->selection);
  ks_lanes streams;
  KS_TRY(ks_lanes_make(&streams, graph->job, view->model, KS_PID | KS_STREAM));
  stream_marks *marks = ks_alloc(graph->job, streams.all.count, sizeof *marks);
  KS_TRY(marks);
  for (size_t i = 0; i < streams.all.count; i++)
    marks[i].of_step.bound = marks[i].of_selection.bound = KS_NO_INDEX;
  ks_interval *window = &graph->files[file].window;
  *window = (ks_interval){INT64_MAX, INT64_MIN};
  KS_TRY(add_step_runs(&at, &streams, marks, by_steps));
  if (window->start > window->end) KS_TRY(add_selection_runs(&at, &streams, marks));
  KS_TRY(mark_operations(&at, &streams, marks));
  for (size_t i = 0; i < streams.all.count; i++)
    KS_TRY(flush(&at, &marks[i].of_step) && flush(&at, &marks[i].of_selection));
  return true;
}

void ks_bounds_settle(const ks_graph *graph, ks_bound_time *bounds) {
  for (size_t i = 1; i < graph->bounds.count; i++) {
    if (bounds[i].is_start || bounds[i].time >= bounds[i - 1].time) continue;
    bounds[i].time = bounds[i - 1].time;
    bounds[i].node = bounds[i - 1].node;
  }
}

static ks_span span_of_runs(const ks_graph *graph, const ks_bound_time *bounds, size_t first,
                            size_t end) {
  ks_span span = {{INT64_MAX, INT64_MIN}, KS_NO_INDEX};
  for (size_t i = first; i < end; i++) {
    const ks_bound_run *run = &graph->runs.items[i];
    const ks_bound_time *from = &bounds[run->first + run->from],
                        *to = &bounds[run->first + run->to];
    if (from == to || from->time == KS_NULL) continue;
    if (to->time > span.time.end) span.last = to->node;
    widen(&span.time, (ks_interval){from->time, to->time});
  }
  return span;
}

// Where the runs end that depend on this one: those of its process, unless the ranks are coupled.
static size_t end_of_dependents(const ks_graph *graph, size_t first) {
  if (graph->doubts.coupled) return graph->runs.count;
  const ks_bound_run *runs = graph->runs.items;
  size_t end = first + 1;
  while (end < graph->runs.count && runs[end].file == runs[first].file &&
         runs[end].pid == runs[first].pid)
    end++;
  return end;
}

// Processes that nothing ties together drift apart in a replay, from their start-up on. So each
// keeps the recorded distance between the span's start and its own.
ks_span ks_span_of(const ks_graph *graph, const ks_bound_time *bounds) {
  ks_span span = {{INT64_MAX, INT64_MIN}, KS_NO_INDEX};
  int64_t begin = span_of_runs(graph, graph->bounds.items, 0, graph->runs.count).time.start;
  for (size_t first = 0, end; first < graph->runs.count; first = end) {
    end = end_of_dependents(graph, first);
    ks_span own = span_of_runs(graph, bounds, first, end);
    if (own.last == KS_NO_INDEX) continue;
    int64_t lead = span_of_runs(graph, graph->bounds.items, first, end).time.start - begin;
    own.time.start = KS_MAX(own.time.start, lead - KS_TIME_LIMIT + 1) - lead;
    if (span.last == KS_NO_INDEX || ks_length(own.time) > ks_length(span.time)) span = own;
  }
  return span;
}

size_t ks_count_independent(const ks_graph *graph) {
  size_t count = 0;
  for (size_t first = 0, end; first < graph->runs.count; first = end) {
    end = end_of_dependents(graph, first);
    count += span_of_runs(graph, graph->bounds.items, first, end).last != KS_NO_INDEX;
  }
  return count;
}

// Twice the median, which is a whole number.
static bool add_middle(ks_job *job, ks_sample *from, ks_sample *into) {
  size_t count = ks_sample_count(from);
  if (!count) return true;
  KS_TRY(count == 1 || ks_sample_sort(job, from));
  int64_t sum = ks_sample_at(from, count / 2);
  KS_TRY(ks_add(job, &sum, ks_sample_at(from, (count - 1) / 2)));
  from->small.count = from->large.count = 0;
  return ks_sample_add(job, into, sum);
}

bool ks_median_step(const ks_graph *graph, const ks_bound_time *bounds, double *median) {
  ks_job *job = graph->job;
  ks_sample ranks = {0}, steps = {0};
  for (size_t n = 1, most = 1; n <= most; n++) {
    for (size_t i = 0; i < graph->runs.count; i++) {
      const ks_bound_run *run = &graph->runs.items[i];
      if (!run->steps || n >= run->count) continue;
      most = KS_MAX(most, run->count - 1);
      const ks_bound_time *end = &bounds[run->first + n];
      if (ks_step_is_counted(&graph->all->selection, run->steps, n))
        KS_TRY(ks_sample_add(job, &ranks, end->time - end[-1].time));
    }
    KS_TRY(add_middle(job, &ranks, &steps) && ks_poll_step(job, n));
  }
  KS_TRY(ks_sample_sort(job, &steps));
  *median = ks_sample_count(&steps) ? ks_sample_percentile(&steps, 50, KS_LINEAR) / 2 : NAN;
  KS_VECTOR_FREE(job, &steps.small);
  return true;
}
