#include "analysis/excerpt.h"

#include "util/sort.h"

static const ks_interval never = {INT64_MAX, INT64_MIN}, always = {INT64_MIN, INT64_MAX};

typedef struct {
  bool has_work, has_selected_work;
  ks_interval time;   // its calls start in this, and its ranges overlap it
  ks_interval reach;  // which is widened to the end of those calls
} process_part;

typedef struct {
  ks_excerpt *excerpt;
  ks_job *job;
  const ks_view *view;
  process_part *processes;
  bool *launches;  // by call
} cutter;

static ks_interval hull(ks_interval a, ks_interval b) {
  return (ks_interval){KS_MIN(a.start, b.start), KS_MAX(a.end, b.end)};
}

static bool add_operations(const cutter *cut) {
  const ks_view *view = cut->view;
  ks_excerpt *excerpt = cut->excerpt;
  uint32_t copies = 0;
  for (size_t i = 0, number; i < view->model->operations.count; i++) {
    const ks_operation *operation = &view->model->operations.items[i];
    const ks_operation_type *type = ks_type_of(view->model, operation);
    const ks_api_call *call = ks_call_of(view->model, operation);
    process_part unknown = {0}, *process = &unknown;
    if (ks_keys_find(&view->model->host.threads.processes, &type->pid, &number))
      process = &cut->processes[number];
    process->has_work = true;
    copies += type->work == KS_COPY;
    if (call) cut->launches[operation->call] = true;
    KS_TRY(ks_poll_step(cut->job, i));
    if (ks_left_out(view, operation)) continue;
    process->has_selected_work = true;
    if (call) {
      excerpt->last_start[operation->call] = operation->start;
      process->time = hull(process->time, (ks_interval){call->start, call->end});
    }
    KS_TRY(KS_PUSH(cut->job, &excerpt->pieces,
                   (ks_piece){{operation->start, operation->end},
                              type->pid,
                              excerpt->streams.of_type[operation->type],
                              (uint32_t)i,
                              copies - 1,
                              KS_OPERATION_PIECE}));
  }
  return true;
}

// Beside the launches themselves. A process that never uses a GPU may feed those that do.
static ks_interval chosen_time(const ks_view *view, const process_part *process, int64_t pid,
                               ks_interval window) {
  const ks_selection *selection = view->selection;
  if (process->has_work ? !process->has_selected_work : ks_selects_place(selection)) return never;
  if (ks_selects_window(selection) || ks_selects_ranges(selection)) return window;
  if (!view->filters_steps) return always;
  size_t found;
  if (!process->has_work || !ks_keys_find(&view->steps->pids, &pid, &found)) return window;
  const ks_process_steps *steps = &view->steps->processes[found];
  return (ks_interval){steps->bounds[steps->selected[0] - 1], steps->bounds[steps->selected[1]]};
}

// Whether it lies in a step that is left out between two selected ones.
static bool is_skipped(const ks_view *view, uint32_t thread, ks_interval time) {
  int64_t pid = view->model->host.threads.all.items[thread].pid;
  const ks_process_steps *steps = ks_steps_of_process(view->steps, pid);
  KS_TRY(steps && steps->left_out);
  size_t step = ks_step_search(steps->bounds, steps->count, time.start);
  return step > steps->selected[0] && step < steps->selected[1] &&
         !ks_step_is_selected(steps, step) && time.end <= steps->bounds[step];
}

static bool add_on_thread(const cutter *cut, ks_piece_kind kind, size_t source, uint32_t thread,
                          ks_interval time) {
  int64_t pid = cut->view->model->host.threads.all.items[thread].pid;
  return KS_PUSH(cut->job, &cut->excerpt->pieces,
                 (ks_piece){time, pid, thread, (uint32_t)source, 0, kind});
}

static bool add_calls(const cutter *cut) {
  const ks_host *host = &cut->view->model->host;
  for (size_t i = 0; i < host->calls.all.count; i++) {
    const ks_api_call *call = &host->calls.all.items[i];
    process_part *process = &cut->processes[host->threads.all.items[call->thread].process];
    ks_interval time = {call->start, call->end};
    KS_TRY(ks_poll_step(cut->job, i));
    if (cut->launches[i] ? cut->excerpt->last_start[i] == KS_NULL
                         : time.start < process->time.start || time.start >= process->time.end ||
                               is_skipped(cut->view, call->thread, time))
      continue;
    process->reach = hull(process->reach, time);
    KS_TRY(add_on_thread(cut, KS_CALL_PIECE, i, call->thread, time));
  }
  return true;
}

static bool add_ranges(const cutter *cut) {
  const ks_host *host = &cut->view->model->host;
  for (size_t i = 0; i < host->ranges.all.count; i++) {
    const ks_range *range = &host->ranges.all.items[i];
    const process_part *process = &cut->processes[host->threads.all.items[range->thread].process];
    ks_interval time = {range->start, range->end};
    KS_TRY(ks_poll_step(cut->job, i));
    if (time.start < process->time.end && time.end > process->time.start &&
        !is_skipped(cut->view, range->thread, time))
      KS_TRY(add_on_thread(cut, KS_RANGE_PIECE, i, range->thread, ks_clip(time, process->reach)));
  }
  return true;
}

static int compare_pieces(const void *left, const void *right, void *context) {
  (void)context;
  const ks_piece *a = left, *b = right;
  bool on_gpu = a->kind == KS_OPERATION_PIECE;
  if (a->pid != b->pid) return KS_COMPARE(a->pid, b->pid);
  if (on_gpu != (b->kind == KS_OPERATION_PIECE)) return on_gpu ? 1 : -1;
  if (a->place != b->place) return KS_COMPARE(a->place, b->place);
  if (a->time.start != b->time.start) return KS_COMPARE(a->time.start, b->time.start);
  return a->time.end != b->time.end ? KS_COMPARE(b->time.end, a->time.end)
                                    : KS_COMPARE(a->kind, b->kind);
}

bool ks_excerpt_make(ks_excerpt *excerpt, ks_job *job, const ks_view *view, ks_interval window) {
  const ks_keys *pids = &view->model->host.threads.processes;
  size_t calls = view->model->host.calls.all.count;
  *excerpt = (ks_excerpt){.last_start = ks_alloc(job, calls, sizeof(int64_t))};
  cutter cut = {excerpt, job, view, ks_alloc(job, pids->count, sizeof(process_part)),
                ks_alloc(job, calls, sizeof(bool))};
  KS_TRY(excerpt->last_start && cut.processes && cut.launches &&
         ks_lanes_make(&excerpt->streams, job, view->model, KS_PID | KS_STREAM));
  for (size_t i = 0; i < calls; i++) excerpt->last_start[i] = KS_NULL;
  for (size_t i = 0; i < pids->count; i++) cut.processes[i].time = never;
  KS_TRY(add_operations(&cut));
  for (size_t i = 0; i < pids->count; i++) {
    process_part *process = &cut.processes[i];
    process->reach = process->time =
        hull(process->time, chosen_time(view, process, *ks_keys_at(pids, i), window));
  }
  return add_calls(&cut) && add_ranges(&cut) &&
         ks_sort(job, excerpt->pieces.items, excerpt->pieces.count, sizeof(ks_piece),
                 compare_pieces, NULL);
}
