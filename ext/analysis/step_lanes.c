#include "analysis/step_lanes.h"

#include "analysis/path/walk.h"

typedef struct {
  ks_step_lanes *step;
  const ks_graph *graph;
  const ks_view *view;
  ks_lane gpu;
  ks_interval window;  // on its file's clock
  ks_lanes streams;
  KS_VECTOR(const ks_api_call *) calls;   // that reach into the window
  ks_step_lane **of_thread, **of_stream;  // the first lane of each, or NULL
} filler;

static bool add_bar(const filler *fill, ks_lane_bars *bars, ks_interval window, ks_lane_bar bar) {
  bar.duration = ks_length(bar.time);
  bar.time = ks_clip(bar.time, window);
  if (!ks_length(bar.time)) return true;
  bar.time = (ks_interval){bar.time.start - window.start, bar.time.end - window.start};
  if (bars->count) bar.time.start = KS_MAX(bar.time.start, bars->items[bars->count - 1].time.end);
  return !ks_length(bar.time) || KS_PUSH(fill->graph->job, bars, bar);
}

static int64_t time_within(const filler *fill, int64_t start, int64_t end) {
  return ks_length(ks_clip((ks_interval){start, end}, fill->window));
}

// Gives lanes, `stride` apart, to the `most` with the highest weights. They keep their order, so
// that two steps look alike.
static ks_step_lane **give_lanes(ks_job *job, const double *weights, size_t count,
                                 ks_step_lane *lanes, size_t most, size_t stride,
                                 size_t *left_out) {
  ks_step_lane **given = ks_alloc(job, count, sizeof *given);
  for (size_t place = 0; given && place < most; place++) {
    size_t best = count;
    for (size_t i = 0; i < count; i++) {
      if (!given[i] && weights[i] > (best < count ? weights[best] : 0)) best = i;
    }
    if (best < count) given[best] = lanes;
  }
  for (size_t i = 0, place = 0; given && i < count; i++) {
    if (given[i]) given[i] += stride * place++;
    *left_out += weights[i] > 0 && !given[i];
  }
  return given;
}

static unsigned paint_of(const ks_operation_type *type) {
  return type->work == KS_COPY ? KS_PAINT_COPY : type->category;
}

static bool add_streams(filler *fill) {
  ks_job *job = fill->graph->job;
  const ks_view *view = fill->view;
  const ks_operation *first = view->model->operations.items,
                     *last = KS_END(&view->model->operations);
  while (first < last && first->end <= fill->window.start) first++;
  const ks_operation *end = first;
  KS_TRY(ks_lanes_make(&fill->streams, job, view->model, KS_PID | KS_STREAM));
  const ks_lane *streams = fill->streams.all.items;
  double *busy = ks_alloc(job, fill->streams.all.count, sizeof *busy);
  KS_TRY(busy);
  for (; end < last && end->start < fill->window.end; end++) {
    size_t stream = fill->streams.of_type[end->type];
    if (streams[stream].pid == fill->gpu.pid && streams[stream].device == fill->gpu.device)
      busy[stream] += (double)time_within(fill, end->start, end->end);
  }
  KS_TRY(fill->of_stream = give_lanes(job, busy, fill->streams.all.count,
                                      &fill->step->lanes[KS_FIRST_STREAM_LANE], KS_DRAWN_STREAMS, 1,
                                      &fill->step->streams_left_out));
  ks_site_cursor sites = ks_site_cursor_make(view->model, KS_PHASES);
  for (const ks_operation *operation = first; operation < end; operation++) {
    size_t stream = fill->streams.of_type[operation->type];
    ks_step_lane *lane = fill->of_stream[stream];
    KS_TRY(ks_poll_step(job, (size_t)(operation - first)));
    if (!lane || operation->end <= fill->window.start) continue;
    lane->kind = KS_STREAM_LANE;
    lane->id = streams[stream].stream;
    ks_site_seek_call(&sites, ks_call_of(view->model, operation));
    KS_TRY(add_bar(fill, &lane->bars, fill->window,
                   (ks_lane_bar){.time = {operation->start, operation->end},
                                 .name = ks_operation_label(fill->graph->all,
                                                            fill->step->which.run->file, operation),
                                 .range = ks_title_text(view, sites.site.range),
                                 .paint = paint_of(ks_type_of(view->model, operation))}));
  }
  return true;
}

static bool list_calls(filler *fill) {
  const ks_api_calls *all = &fill->view->model->host.calls.all;
  for (const ks_api_call *call = all->items; call < KS_END(all) && call->start < fill->window.end;
       call++) {
    if (time_within(fill, call->start, call->end))
      KS_TRY(KS_PUSH(fill->graph->job, &fill->calls, call));
  }
  return ks_poll(fill->graph->job);
}

// The main thread first, then those that launch, then those with the most to show.
static bool choose_threads(filler *fill) {
  const ks_host *host = &fill->view->model->host;
  size_t count = host->threads.all.count;
  double *weights = ks_alloc(fill->graph->job, count, sizeof *weights);
  bool *launches = ks_alloc(fill->graph->job, count, sizeof *launches);
  KS_TRY(weights && launches);
  for (size_t i = 0; i < fill->calls.count; i++) {
    const ks_api_call *call = fill->calls.items[i];
    weights[call->thread] += (double)time_within(fill, call->start, call->end);
    ks_cause cause = ks_kind_of(&host->calls, call).cause;
    launches[call->thread] |= cause == KS_CAUSE_LAUNCH || cause == KS_CAUSE_COPY;
  }
  for (size_t i = 0; i < host->ranges.all.count; i++) {
    const ks_range *range = &host->ranges.all.items[i];
    weights[range->thread] += (double)time_within(fill, range->start, range->end);
  }
  for (size_t i = 0; i < count; i++) {
    const ks_host_thread *thread = &host->threads.all.items[i];
    if (thread->pid != fill->gpu.pid) weights[i] = 0;
    if (!weights[i]) continue;
    weights[i] /= weights[i] + (double)fill->step->duration;
    weights[i] += host->main_threads[thread->process] == i ? 2 : launches[i];
  }
  KS_TRY(fill->of_thread =
             give_lanes(fill->graph->job, weights, count, &fill->step->lanes[1], KS_DRAWN_THREADS,
                        KS_THREAD_LANES, &fill->step->threads_left_out));
  for (size_t i = 0; i < count; i++) {
    for (size_t depth = 0; fill->of_thread[i] && depth < KS_THREAD_LANES; depth++)
      fill->of_thread[i][depth] =
          (ks_step_lane){.kind = depth < KS_DRAWN_DEPTHS ? KS_RANGE_LANE : KS_CALL_LANE,
                         .id = host->threads.all.items[i].tid,
                         .depth = depth};
  }
  return true;
}

// Of the ranges that hold the whole step, only the innermost takes a lane.
static bool add_range(const filler *fill, ks_step_lane *lanes, const ks_range *range) {
  const ks_ranges *ranges = &fill->view->model->host.ranges;
  ks_lane_bar bar = {.time = {range->start, range->end},
                     .name = ks_title_name(ranges, range->title),
                     .paint = KS_PAINT_RANGE};
  int64_t start = KS_MAX(range->start, fill->window.start) - fill->window.start;
  bool holds_step = time_within(fill, range->start, range->end) == fill->step->duration;
  for (ks_step_lane *lane = lanes; lane < lanes + KS_DRAWN_DEPTHS; lane++) {
    ks_lane_bars *bars = &lane->bars;
    if (holds_step && bars->count && ks_length(bars->items[0].time) == fill->step->duration)
      bars->count = 0;
    if (!bars->count || bars->items[bars->count - 1].time.end <= start)
      return add_bar(fill, bars, fill->window, bar);
  }
  fill->step->ranges_left_out++;
  return true;
}

static bool add_threads(const filler *fill) {
  const ks_host *host = &fill->view->model->host;
  for (size_t i = 0; i < host->ranges.all.count; i++) {
    const ks_range *range = &host->ranges.all.items[i];
    ks_step_lane *lanes = fill->of_thread[range->thread];
    KS_TRY(ks_poll_step(fill->graph->job, i));
    if (lanes && time_within(fill, range->start, range->end)) KS_TRY(add_range(fill, lanes, range));
  }
  for (size_t i = 0; i < fill->calls.count; i++) {
    const ks_api_call *call = fill->calls.items[i];
    ks_step_lane *lanes = fill->of_thread[call->thread];
    KS_TRY(ks_poll_step(fill->graph->job, i));
    if (!lanes) continue;
    KS_TRY(add_bar(fill, &lanes[KS_DRAWN_DEPTHS].bars, fill->window,
                   (ks_lane_bar){.time = {call->start, call->end},
                                 .name = ks_strings_at(&host->calls.names, call->name),
                                 .paint = KS_PAINT_CALL}));
  }
  return true;
}

// Sets its paint, and gives the lane that it runs through, or NULL.
static ks_step_lane *place_segment(const filler *fill, const ks_segment *segment, unsigned *paint) {
  const ks_node *node = ks_node_at(fill->graph, segment->node);
  *paint = segment->kind == KS_ON_LATENCY ? KS_PAINT_LATENCY : KS_PAINT_ELSEWHERE;
  if (segment->kind == KS_ON_LATENCY ||
      ks_file_of(fill->graph, node) != fill->step->which.run->file)
    return NULL;
  if (ks_is_on_host(node)) {
    uint32_t thread = ks_node_call(fill->graph, node)->thread;
    if (fill->view->model->host.threads.all.items[thread].pid != fill->gpu.pid) return NULL;
    *paint = segment->kind == KS_ON_HOST  ? KS_PAINT_HOST
             : segment->kind == KS_ON_API ? KS_PAINT_CALL
                                          : KS_COMM;
    return fill->of_thread[thread] ? &fill->of_thread[thread][KS_DRAWN_DEPTHS] : NULL;
  }
  const ks_operation *operation = ks_node_operation(fill->graph, node);
  const ks_operation_type *type = ks_type_of(fill->view->model, operation);
  if (type->pid == fill->gpu.pid && type->device == fill->gpu.device) *paint = paint_of(type);
  return fill->of_stream[fill->streams.of_type[operation->type]];
}

static bool add_path(const filler *fill) {
  const ks_graph *graph = fill->graph;
  ks_span span = ks_span_of_step(graph, fill->step->which);
  ks_segments segments;
  KS_TRY(ks_path_list(graph, &span, 1, graph->job, &segments));
  for (size_t i = 0; i < segments.count; i++) {
    const ks_segment *segment = &segments.items[i];
    ks_lane_bar bar = {.time = segment->time, .name = ks_segment_label(graph, segment)};
    ks_step_lane *lane = place_segment(fill, segment, &bar.paint);
    if (segment->kind == KS_ON_HOST) {
      bar.range = segment->detail == KS_NO_INDEX ? NULL : bar.name;
      bar.name = "host code";
    }
    KS_TRY(add_bar(fill, &fill->step->lanes[0].bars, span.time, bar) &&
           (!lane || add_bar(fill, &lane->on_path, span.time, bar)) && ks_poll_step(graph->job, i));
  }
  KS_VECTOR_FREE(graph->job, &segments);
  return true;
}

// A thread's lane that would look empty is not worth its room.
static void drop_faint_lanes(ks_step_lanes *step) {
  enum { LEAST_PART = 100 };
  for (ks_step_lane *thread = &step->lanes[1]; thread < &step->lanes[KS_FIRST_STREAM_LANE];
       thread += KS_THREAD_LANES) {
    size_t dropped = 0;
    bool shown = false;
    for (ks_step_lane *lane = thread; lane < thread + KS_THREAD_LANES; lane++) {
      int64_t busy = 0;
      for (size_t i = 0; i < lane->bars.count; i++) busy += ks_length(lane->bars.items[i].time);
      bool keeps_calls = lane->kind == KS_CALL_LANE && shown;
      if (busy > step->duration / LEAST_PART || lane->on_path.count || keeps_calls) {
        shown = true;
      } else {
        dropped += lane->bars.count;
        lane->bars.count = 0;
      }
    }
    step->ranges_left_out += shown ? dropped : 0;
    step->threads_left_out += !shown && dropped;
  }
}

bool ks_step_lanes_fill(ks_step_lanes *step, const ks_graph *graph) {
  const ks_lane_steps *steps = step->which.run->steps;
  filler fill = {
      .step = step,
      .graph = graph,
      .view = graph->files[step->which.run->file].view,
      .gpu = steps->lane,
      .window = {steps->times[step->which.number - 1], steps->times[step->which.number]}};
  step->duration = ks_length(fill.window);
  KS_TRY(add_streams(&fill) && list_calls(&fill) && choose_threads(&fill) && add_threads(&fill) &&
         add_path(&fill));
  drop_faint_lanes(step);
  return true;
}
