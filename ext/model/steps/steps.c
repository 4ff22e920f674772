// From where steps begin on the host to the time that each takes on the GPU.
#include "model/steps/steps.h"

#include "model/steps/launch_order.h"
#include "names/step_name.h"
#include "stats/select.h"

typedef struct {
  ks_steps *steps;
  ks_job *job, *scratch;
  const ks_model *model;
  ks_launch_clock clock;
  ks_lanes lanes;
  ks_lane_steps *by_lane;
  int64_t **first_starts;  // by lane and step
  uint32_t *step_of;
} finder;

// Ranges that hold the loop's work may be its layers; then the launches show a longer unit. Or
// they may be epochs, of many steps each.
static bool mark_process(const finder *find, const ks_launch_order *order, const char *step_by,
                         ks_marks *marks) {
  bool by_launches = step_by && ks_equal_nocase(step_by, "kernels"), certain = false;
  if (!by_launches)
    KS_TRY(ks_marks_of_ranges(marks, find->scratch, find->model, order, step_by, &certain));
  if (certain && marks->bounds.count) return true;
  if (step_by && !by_launches) return true;
  ks_marks launched;
  KS_TRY(ks_marks_of_launches(&launched, find->scratch, find->model, order));
  if (!launched.bounds.count) return true;
  size_t within =
      KS_COUNT_BEFORE(&marks->bounds, launched.bounds.items[launched.bounds.count - 1]) -
      KS_COUNT_BEFORE(&marks->bounds, launched.bounds.items[0]);
  size_t turns = launched.bounds.count - 1;
  if (!marks->bounds.count || within >= 2 * turns ||
      (ks_contains_nocase(marks->family, "epoch") && within && turns >= 2 * within))
    *marks = launched;
  return true;
}

static bool keep_marks(const finder *find, const ks_marks *marks, ks_process_steps *process) {
  if (!marks->bounds.count) return true;
  const ks_ranges *ranges = &find->model->host.ranges;
  ks_job *job = find->job;
  process->count = marks->bounds.count - 1;
  process->one_of_several = marks->one_of_several;
  process->cut_first = marks->cut_first;
  process->cut_last = marks->cut_last;
  process->warmup = marks->warmup;
  process->family = marks->family ? ks_format(job, "%s", marks->family) : NULL;
  process->found_by =
      marks->family ? ks_format(job, "the ranges '%s'", marks->family) : "the launches";
  KS_TRY(process->found_by &&
         (process->bounds = ks_alloc(job, marks->bounds.count, sizeof(int64_t))));
  memcpy(process->bounds, marks->bounds.items, marks->bounds.count * sizeof(int64_t));
  KS_TRY((process->turns = ks_alloc(job, process->count, sizeof *process->turns)) &&
         (process->kinds = ks_alloc(job, KS_MOST_KINDS, sizeof *process->kinds)));
  for (size_t i = 0; i < process->count; i++) process->turns[i] = (ks_turn){0, KS_EMPTY, -1, -1};
  process->kind_count = !marks->family;
  if (!marks->family) return true;
  ks_arena names = {.job = job};
  KS_TRY(process->ranges = ks_alloc(job, process->count, sizeof *process->ranges));
  for (size_t i = 0; i < process->count; i++) {
    const char *name = ks_title_name(ranges, ranges->all.items[marks->ranges.items[i]].title);
    KS_TRY(process->ranges[i] = ks_arena_copy(&names, name, strlen(name)));
    ks_step_name said = ks_step_name_read(name);
    size_t kind = 0;
    if (!said.of_server) *said.kind = 0;
    while (kind < process->kind_count &&
           strcmp(said.kind, process->kinds[kind] ? process->kinds[kind] : "") != 0)
      kind++;
    if (kind == KS_MOST_KINDS) continue;
    if (kind == process->kind_count && ++process->kind_count && *said.kind)
      KS_TRY(process->kinds[kind] = ks_arena_copy(&names, said.kind, strlen(said.kind)));
    process->turns[i] = (ks_turn){(uint8_t)kind, KS_EMPTY, said.batch, said.tokens};
  }
  return true;
}

static bool mark_processes(finder *find, const char *step_by) {
  ks_steps *steps = find->steps;
  size_t count = find->clock.pids.count;
  const ks_launch_order *orders = ks_launch_orders_make(find->scratch, &find->clock);
  steps->processes = ks_alloc(find->job, count, sizeof *steps->processes);
  KS_TRY(orders && steps->processes);
  for (size_t i = 0, number; i < count; i++) {
    steps->processes[i].pid = orders[i].pid;
    steps->processes[i].kernel_time = orders[i].issues.items[orders[i].issues.count].work;
    ks_marks marks = {0};
    KS_TRY(ks_keys_add(&steps->pids, &orders[i].pid, &number) &&
           mark_process(find, &orders[i], step_by, &marks));
    ks_marks_note_warmup(&marks, find->model, &orders[i]);
    KS_TRY(keep_marks(find, &marks, &steps->processes[i]));
    ks_free(find->scratch, orders[i].issues.items);
  }
  return true;
}

static bool make_lanes(finder *find) {
  KS_TRY(ks_lanes_make(&find->lanes, find->scratch, find->model, KS_PID));
  size_t count = find->lanes.all.count;
  find->by_lane = ks_alloc(find->scratch, count, sizeof *find->by_lane);
  find->first_starts = ks_alloc(find->scratch, count, sizeof *find->first_starts);
  KS_TRY(find->by_lane && find->first_starts);
  for (size_t i = 0, process = 0; i < count; i++) {
    ks_lane_steps *lane = &find->by_lane[i];
    lane->lane = find->lanes.all.items[i];
    lane->first_start = INT64_MAX, lane->last_end = INT64_MIN;
    KS_TRY(ks_keys_add(&find->steps->pids, &lane->lane.pid, &process));
    lane->process = &find->steps->processes[process];
    size_t steps = lane->process->count;
    lane->times = ks_alloc(find->job, steps + 1, sizeof *lane->times);
    lane->steps = ks_alloc(find->job, steps, sizeof *lane->steps);
    lane->medians = ks_alloc(find->job, lane->process->kind_count, sizeof *lane->medians);
    KS_TRY(lane->times && lane->steps && lane->medians &&
           (find->first_starts[i] = ks_alloc(find->scratch, steps + 1, sizeof(int64_t))));
    for (size_t n = 0; n <= steps; n++) lane->times[n] = find->first_starts[i][n] = KS_NULL;
  }
  return true;
}

static bool own_operations(const finder *find) {
  const ks_model *model = find->model;
  ks_launch_clock_rewind(&find->clock);
  for (size_t i = 0, step = 0; i < model->operations.count; i++) {
    const ks_operation *operation = &model->operations.items[i];
    size_t number = find->lanes.of_type[operation->type];
    ks_lane_steps *lane = &find->by_lane[number];
    KS_TRY(ks_poll_step(find->job, i));
    step = ks_step_at(lane->process->bounds, lane->process->count,
                      ks_launch_time(&find->clock, operation), step);
    find->step_of[i] = (uint32_t)step;
    // A marked first step starts at its marker, or when the work before it has ended.
    if (step && lane->times[0] == KS_NULL)
      lane->times[0] =
          KS_MIN(operation->start, lane->process->ranges && ks_call_of(model, operation)
                                       ? KS_MAX(lane->last_end, lane->process->bounds[0])
                                       : INT64_MAX);
    lane->first_start = KS_MIN(lane->first_start, operation->start);
    lane->last_end = KS_MAX(lane->last_end, operation->end);
    if (!step) continue;
    if (lane->times[step] == KS_NULL) find->first_starts[number][step] = operation->start;
    lane->times[step] = KS_MAX(lane->times[step], operation->end);
    if (ks_type_of(model, operation)->work == KS_COPY) continue;
    lane->steps[step - 1].launches++;
    lane->process->turns[step - 1].state = KS_STEADY;
    lane->kernel_time += (double)(operation->end - operation->start) + 1;
  }
  return true;
}

// Makes the steps tile the time, and finds how long one usually waits for its first operation.
static bool tile(const finder *find, size_t number) {
  ks_lane_steps *lane = &find->by_lane[number];
  int64_t *leads = find->first_starts[number], usual[2] = {0};
  size_t count = lane->process->count;
  // A turn with no work lasts to its own end on the host, so that its time is not the next one's.
  int64_t next = INT64_MAX;
  for (size_t n = count; n; n--) {
    if (lane->steps[n - 1].launches) {
      next = leads[n];
    } else {
      lane->times[n] = KS_MAX(lane->times[n], KS_MIN(lane->process->bounds[n], next));
    }
  }
  for (size_t n = 1; n <= count; n++) {
    lane->times[n] = KS_MAX(lane->times[n], lane->times[n - 1]);
    leads[n] = leads[n] > lane->times[n - 1] ? leads[n] - lane->times[n - 1] : 0;
  }
  KS_TRY(ks_select(find->scratch, leads + 1, count, count / 2, usual));
  lane->lead = lane->process->ranges ? 0 : usual[0];
  return true;
}

static bool find_steps(finder *find, const char *step_by) {
  ks_steps *steps = find->steps;
  KS_TRY(ks_launch_clock_make(&find->clock, find->scratch, find->model) &&
         mark_processes(find, step_by) && make_lanes(find) && own_operations(find));
  for (size_t i = 0; i < find->lanes.all.count; i++) {
    if (find->by_lane[i].kernel_time > 0)
      KS_TRY(tile(find, i) && KS_PUSH(find->job, &steps->lanes, find->by_lane[i]));
  }
  for (size_t i = 0, first = 0, end = 0; i < steps->pids.count; i++, first = end) {
    while (end < steps->lanes.count && steps->lanes.items[end].process == &steps->processes[i])
      end++;
    if (end == first) steps->processes[i].count = 0;
  }
  return true;
}

bool ks_steps_find(ks_model *model) {
  KS_TRY((model->steps = ks_alloc(model->lasting, 1, sizeof *model->steps)) &&
         (model->step_of = ks_resize(model->job, NULL, model->operations.count, sizeof(uint32_t))));
  model->steps->pids = (ks_keys){.job = model->lasting, .width = 1};
  ks_job scratch;
  ks_job_init_child(&scratch, model->job);
  scratch.threads = ks_model_threads(model);
  bool found = find_steps(&(finder){.steps = model->steps,
                                    .job = model->lasting,
                                    .scratch = &scratch,
                                    .model = model,
                                    .step_of = model->step_of},
                          model->reading.step_by);
  ks_job_release(&scratch);
  return found;
}
