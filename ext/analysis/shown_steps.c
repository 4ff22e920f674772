#include "analysis/shown_steps.h"

#include "analysis/path/cover.h"
#include "analysis/path/walk.h"
#include "util/sort.h"

typedef struct {
  int64_t duration;
  const ks_bound_run *run;
} ranked_run;

typedef KS_VECTOR(ranked_run) ranking;

ks_span ks_span_of_step(const ks_graph *graph, ks_rank_step step) {
  const int64_t *end = &step.run->steps->times[step.number];
  return (ks_span){
      {ks_common_time(graph, step.run->file, end[-1]), ks_common_time(graph, step.run->file, *end)},
      graph->body.bounds[step.run->first + step.number].node,
      1};
}

// Orders by duration the runs on which this step counts.
static bool rank_runs(const ks_graph *graph, size_t number, ranking *runs) {
  runs->count = 0;
  for (size_t i = 0; i < graph->runs.count; i++) {
    const ks_bound_run *run = &graph->runs.items[i];
    if (run->steps && number < run->count && ks_step_weight(graph, number) &&
        ks_step_is_counted(&graph->all->selection, run->steps, number))
      KS_TRY(KS_PUSH(graph->job, runs, (ranked_run){ks_step_duration(run->steps, number), run}));
  }
  return ks_sort_by_key(graph->job, runs->items, runs->count, sizeof(ranked_run), 0);
}

// The path's time in each process.
typedef struct {
  const ks_graph *graph;
  ks_keys processes;  // by file and pid
  KS_VECTOR(int64_t) times;
} tally;

static bool count_segments(tally *sums, const ks_segments *segments) {
  for (const ks_segment *segment = segments->items; segment < KS_END(segments); segment++) {
    const ks_node *node = ks_node_at(sums->graph, segment->node);
    int64_t key[] = {(int64_t)ks_file_of(sums->graph, node), ks_node_pid(sums->graph, node)};
    size_t number;
    KS_TRY(ks_keys_add(&sums->processes, key, &number) &&
           (number < sums->times.count || KS_PUSH(sums->graph->job, &sums->times, 0)));
    sums->times.items[number] += ks_length(segment->time);
  }
  return true;
}

static int64_t time_on(const tally *sums, const ks_bound_run *run) {
  size_t number;
  int64_t key[] = {(int64_t)run->file, run->steps->lane.pid};
  return sums->times.count && ks_keys_find(&sums->processes, key, &number)
             ? sums->times.items[number]
             : 0;
}

// A rank that only waits for another has little to show.
static bool follow_path(const ks_graph *graph, ks_rank_step *step, ranking *runs) {
  tally sums = {.graph = graph, .processes = {.job = graph->job, .width = 2}};
  KS_TRY(rank_runs(graph, step->number, runs));
  if (runs->count < 2) return true;
  ks_span span = ks_span_of_step(graph, *step);
  ks_segments segments;
  KS_TRY(ks_path_list(graph, &span, 1, graph->job, &segments) && count_segments(&sums, &segments));
  for (size_t i = runs->count; i-- > 0;) {
    if (time_on(&sums, runs->items[i].run) > time_on(&sums, step->run))
      step->run = runs->items[i].run;
  }
  return true;
}

bool ks_choose_steps(const ks_graph *graph, const ks_loop *loop, ks_rank_step *median,
                     ks_rank_step *slowest) {
  size_t counted = ks_sample_count(&loop->durations);
  if (!counted) return true;
  int64_t middle = ks_sample_at(&loop->durations, (counted - 1) / 2), longest = -1;
  ranking runs = {0};
  for (size_t i = 0; i < loop->all.count; i++) {
    const ks_job_step *step = &loop->all.items[i];
    KS_TRY(ks_poll_step(graph->job, i) && rank_runs(graph, step->number, &runs));
    if (!runs.count) continue;
    if (!median->number && step->duration == middle)
      *median = (ks_rank_step){runs.items[(runs.count - 1) / 2].run, step->number};
    if (runs.items[runs.count - 1].duration < longest) continue;
    longest = runs.items[runs.count - 1].duration;
    *slowest = (ks_rank_step){runs.items[runs.count - 1].run, step->number};
  }
  if (!median->number) return true;
  KS_TRY(follow_path(graph, median, &runs) && follow_path(graph, slowest, &runs));
  if (slowest->number == median->number && slowest->run == median->run) slowest->number = 0;
  return true;
}
