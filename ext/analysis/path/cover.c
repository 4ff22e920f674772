#include "analysis/path/cover.h"

#include "util/ordered.h"
#include "util/sort.h"

// A change takes a while to fill or drain a queue, so a stretch begins before its chosen time: by
// several times what is queued then, and some operations more. Within a sample it takes over the
// queue of the stretch before, and needs only what is queued.
enum { QUEUES_BEFORE = 8, OPERATIONS_AROUND = 8192, OPERATIONS_BEFORE_SAMPLED = 256 };

// Less than this part of a file is not worth leaving out at its start.
enum { LEAST_SKIPPED_PART = 8 };

static bool choose_steps(const ks_graph *graph, ks_graph_file *file, const ks_bound_run *run) {
  const int64_t *times = run->steps->times;
  for (size_t first = run->from, end; first < run->to; first = end) {
    double weight = ks_weight_on(graph, run, first + 1);
    for (end = first + 1; end < run->to && ks_weight_on(graph, run, end + 1) == weight;) end++;
    KS_TRY(!weight || KS_PUSH(graph->job, &file->chosen,
                              (ks_chosen_time){{times[first], times[end]}, weight}));
  }
  return ks_poll(graph->job);
}

static bool choose_times(const ks_graph *graph, ks_graph_file *file, const ks_bound_run *runs,
                         size_t count) {
  if (!file->by_steps)
    return file->window.start > file->window.end ||
           KS_PUSH(graph->job, &file->chosen, (ks_chosen_time){file->window, 1});
  for (size_t i = 0; i < count; i++) KS_TRY(choose_steps(graph, file, &runs[i]));
  ks_chosen_time *all = file->chosen.items;
  KS_TRY(ks_sort_by_key(graph->job, all, file->chosen.count, sizeof *all, 0));
  size_t kept = 0;
  for (size_t i = 0; i < file->chosen.count; i++) {
    if (kept && all[i].time.end <= all[kept - 1].time.end) continue;
    if (kept) all[i].time.start = KS_MAX(all[i].time.start, all[kept - 1].time.end);
    all[kept++] = all[i];
  }
  file->chosen.count = kept;
  return true;
}

// A step counts if it starts in a window, so the mean step needs all of it.
static ks_interval add_counted_steps(ks_interval time, const ks_graph_file *file,
                                     const ks_bound_run *runs, size_t count) {
  for (const ks_bound_run *run = runs; !file->by_steps && run < runs + count; run++) {
    for (size_t n = 1; run->steps && n < run->count; n++) {
      if (ks_step_is_counted(file->view->selection, run->steps, n))
        time = (ks_interval){KS_MIN(time.start, run->steps->times[n - 1]),
                             KS_MAX(time.end, run->steps->times[n])};
    }
  }
  return time;
}

static ks_file_stretch find_operations(const ks_model *model, ks_interval time, bool sampled,
                                       bool first_of_file) {
  const ks_operations *all = &model->operations;
  size_t first = KS_COUNT_BEFORE(all, time.start), end = KS_COUNT_BEFORE(all, time.end + 1);
  size_t queued = 0;
  if (first < all->count && ks_is_linked(model, &all->items[first])) {
    size_t running = KS_COUNT_BEFORE(all, ks_call_of(model, &all->items[first])->start);
    queued = first - KS_MIN(first, running);
  }
  size_t before = sampled && !first_of_file ? queued + OPERATIONS_BEFORE_SAMPLED
                                            : QUEUES_BEFORE * queued + OPERATIONS_AROUND;
  first -= KS_MIN(first, before);
  if (!sampled) end = KS_MIN(end + OPERATIONS_AROUND, all->count);
  if (first < (end - first) / LEAST_SKIPPED_PART) first = 0;
  return (ks_file_stretch){(uint32_t)first, (uint32_t)end, 0, 0};
}

static void find_calls(const ks_model *model, ks_file_stretch *stretch) {
  bool from_start = !stretch->first_operation,
       to_end = stretch->end_operation == model->operations.count;
  uint32_t first = KS_NO_INDEX, end = 0;
  for (size_t i = stretch->first_operation; !(from_start && to_end) && i < stretch->end_operation;
       i++) {
    uint32_t call = model->operations.items[i].call;
    first = KS_MIN(first, call);
    end = KS_MAX(end, call + 1);
  }
  stretch->end_call = to_end ? (uint32_t)model->host.calls.all.count : end;
  stretch->first_call = from_start ? 0 : KS_MIN(first, stretch->end_call);
}

static bool overlap(const ks_file_stretch *earlier, const ks_file_stretch *later) {
  return later->first_operation <= earlier->end_operation ||
         (later->first_call < earlier->end_call && later->first_call < later->end_call);
}

// Joins the stretches that overlap: in their operations, and once those are known in their calls.
static void merge_stretches(ks_graph_file *file) {
  ks_file_stretch *all = file->stretches.items;
  size_t kept = 0;
  for (size_t i = 0; i < file->stretches.count; i++) {
    ks_file_stretch own = all[i];
    for (; kept && overlap(&all[kept - 1], &own); kept--) {
      const ks_file_stretch *last = &all[kept - 1];
      own = (ks_file_stretch){KS_MIN(last->first_operation, own.first_operation),
                              KS_MAX(last->end_operation, own.end_operation),
                              KS_MIN(last->first_call, own.first_call),
                              KS_MAX(last->end_call, own.end_call)};
    }
    if (kept && own.first_call == own.end_call)
      own.first_call = own.end_call = all[kept - 1].end_call;
    all[kept++] = own;
  }
  file->stretches.count = kept;
}

bool ks_cover_file(ks_graph *graph, ks_graph_file *file, const ks_bound_run *runs, size_t count) {
  const ks_model *model = file->view->model;
  KS_TRY(choose_times(graph, file, runs, count));
  // A rank of which nothing is selected still holds the others up.
  if (!file->chosen.count)
    return !model->operations.count ||
           KS_PUSH(graph->job, &file->stretches,
                   (ks_file_stretch){0, (uint32_t)model->operations.count, 0,
                                     (uint32_t)model->host.calls.all.count});
  for (size_t i = 0; i < file->chosen.count; i++) {
    ks_interval time = add_counted_steps(file->chosen.items[i].time, file, runs, count);
    KS_TRY(KS_PUSH(graph->job, &file->stretches, find_operations(model, time, graph->weights, !i)));
  }
  merge_stretches(file);
  for (size_t i = 0; i < file->stretches.count; i++) find_calls(model, &file->stretches.items[i]);
  merge_stretches(file);
  return ks_poll(graph->job);
}

// The first chosen time that may reach `time`.
static const ks_chosen_time *find_chosen(const ks_graph_file *file, int64_t time) {
  size_t before = KS_COUNT_BEFORE(&file->chosen, time);
  return before ? &file->chosen.items[before - 1] : file->chosen.items;
}

double ks_weight_at(const ks_graph_file *file, ks_interval time) {
  for (const ks_chosen_time *own = find_chosen(file, time.start);
       own < KS_END(&file->chosen) && own->time.start <= time.end; own++) {
    if (own->time.end >= time.start) return own->weight;
  }
  return 0;
}

double ks_weighted_length(const ks_graph_file *file, ks_interval time) {
  double length = 0;
  for (const ks_chosen_time *own = find_chosen(file, time.start);
       own < KS_END(&file->chosen) && own->time.start < time.end; own++)
    length += own->weight * (double)ks_length(ks_clip(time, own->time));
  return length;
}
