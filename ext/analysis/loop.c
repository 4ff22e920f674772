#include "analysis/loop.h"

#include <math.h>
#include "names/step_name.h"

#include "util/sort.h"

typedef struct {
  int64_t duration;
  const ks_lane_steps *lane;
} ranked_lane;

typedef KS_VECTOR(ranked_lane) ranked_lanes;

bool ks_is_idle_prefill(const ks_job_kind *kind) {
  return kind->name && strcmp(kind->name, KS_PREFILL) == 0 && 2 * kind->idle > kind->time;
}

bool ks_step_is_counted(const ks_selection *selection, const ks_lane_steps *lane, size_t number) {
  KS_TRY(ks_step_has_share(lane, number) && ks_in_window(selection, lane->times[number - 1]));
  return lane->process->selected[0] || lane->steps[number - 1].state <= KS_SLOW;
}

static bool add_lane(ks_loop *loop, const ks_views *all, size_t file, const ks_lane_steps *lane) {
  ks_job *job = all->profiles.job;
  const ks_process_steps *process = lane->process;
  if (!loop->found_by)
    loop->found_by = process->found_by, loop->trend = process->trend,
    loop->family = process->family, loop->by_ranges = process->ranges;
  loop->ranks++;
  if (process->steady[0] <= process->steady[1])
    KS_TRY(ks_add(job, &loop->before,
                  KS_MAX(0, lane->times[process->steady[0] - 1] - lane->first_start)));
  for (size_t n = 1; n <= process->count; n++) {
    if (lane->steps[n - 1].state != KS_SLOW || !ks_step_is_counted(&all->selection, lane, n))
      continue;
    KS_TRY(KS_PUSH(job, &loop->slow,
                   (ks_slow_step){ks_step_duration(lane, n) - (int64_t)ks_step_median(lane, n),
                                  file, n, lane}));
  }
  return true;
}

static bool add_to_kind(ks_loop *loop, ks_job *job, ks_job_step *step,
                        const ks_process_steps *process) {
  const char *name = ks_step_kind(process, step->number);
  const ks_turn *turn = &process->turns[step->number - 1];
  for (; step->kind < loop->kinds.count; step->kind++) {
    const char *other = loop->kinds.items[step->kind].name;
    if (name && other ? strcmp(name, other) == 0 : name == other) break;
  }
  KS_TRY(step->kind < loop->kinds.count || KS_PUSH(job, &loop->kinds, (ks_job_kind){.name = name}));
  ks_job_kind *kind = &loop->kinds.items[step->kind];
  kind->counted += step->counted;
  if (step->state > KS_SLOW) return true;
  kind->steps++;
  kind->time += (double)step->duration;
  kind->idle += (double)step->times[KS_STEP_IDLE];
  kind->batch += turn->batch < 0 ? NAN : (double)turn->batch;
  kind->tokens += turn->tokens < 0 ? NAN : (double)turn->tokens;
  return true;
}

// Goes by the ranks on which the step is counted, if there are any.
static bool add_step(ks_loop *loop, const ks_views *all, const ranked_lanes *lanes,
                     ranked_lane *scratch, size_t number) {
  ks_job *job = all->profiles.job;
  ks_job_step step = {.number = number};
  size_t count = 0;
  bool slow = false;
  for (size_t i = 0; i < lanes->count; i++) {
    const ks_lane_steps *lane = lanes->items[i].lane;
    if (number > lane->process->count) continue;
    bool counted = ks_step_is_counted(&all->selection, lane, number);
    if (counted && !step.counted) count = 0;
    step.counted |= counted;
    slow |= lane->steps[number - 1].state == KS_SLOW;
    if (counted == step.counted)
      scratch[count++] = (ranked_lane){ks_step_duration(lane, number), lane};
  }
  if (count > 1) KS_TRY(ks_sort_by_key(job, scratch, count, sizeof *scratch, 0));
  const ks_lane_steps *median = scratch[count / 2].lane;
  step.state = slow ? KS_SLOW : median->steps[number - 1].state;
  step.launches = median->steps[number - 1].launches;
  for (ks_step_part part = 0; part < KS_STEP_PART_COUNT; part++) {
    step.times[part] = (ks_step_time(median, number, part) +
                        ks_step_time(scratch[(count - 1) / 2].lane, number, part)) /
                       2;
    step.duration += step.times[part];
  }
  if (step.counted) {
    if (!loop->first) loop->first = number;
    loop->last = number;
    KS_TRY(ks_sample_add(job, &loop->durations, step.duration));
  }
  return (step.state == KS_EMPTY || add_to_kind(loop, job, &step, median->process)) &&
         KS_PUSH(job, &loop->all, step);
}

static int compare_excesses(const void *a, const void *b, void *context) {
  (void)context;
  return KS_COMPARE(((const ks_slow_step *)b)->excess, ((const ks_slow_step *)a)->excess);
}

static bool is_chosen(const ks_views *all, size_t file, const ks_lane_steps *lane) {
  return !ks_is_minor_gpu(&all->files[file], lane->lane.device) &&
         ks_in_place(&all->selection, lane->lane.pid, lane->lane.device, all->selection.stream);
}

static const ks_lane_steps *find_busiest(const ks_views *all) {
  const ks_lane_steps *busiest = NULL;
  for (size_t file = 0; file < all->profiles.files.count; file++) {
    const ks_steps *steps = all->files[file].steps;
    for (size_t i = 0; i < steps->lanes.count; i++) {
      const ks_lane_steps *lane = &steps->lanes.items[i];
      if (is_chosen(all, file, lane) && (!busiest || lane->kernel_time > busiest->kernel_time))
        busiest = lane;
    }
  }
  return busiest;
}

bool ks_is_bystander(const ks_lane_steps *lane, const ks_lane_steps *busiest) {
  return lane->process != busiest->process && 4 * lane->kernel_time < busiest->kernel_time &&
         (lane->median > 1.5 * busiest->median || 1.5 * lane->median < busiest->median);
}

const char *ks_chosen_kind(const ks_views *all) {
  const ks_step_choice *choice = &all->selection.steps;
  const char *kind = NULL;
  bool several = false;
  if (!choice->kind && !(choice->which == KS_STEADY_IF_FOUND && choice->main_kind)) return NULL;
  for (const ks_view *view = all->files; view < all->files + all->profiles.files.count; view++) {
    for (size_t i = 0; view->filters_steps && i < view->steps->lanes.count; i++) {
      const ks_process_steps *process = view->steps->lanes.items[i].process;
      if (process->kind_count < 2 || process->selected[0] > process->selected[1]) continue;
      const char *own = ks_step_kind(process, process->selected[0]);
      several |= !own || (kind && strcmp(kind, own) != 0);
      kind = own;
    }
  }
  return several ? NULL : kind;
}

bool ks_loop_pool(ks_loop *loop, const ks_views *all) {
  ks_job *job = all->profiles.job;
  const ks_lane_steps *busiest = find_busiest(all);
  ranked_lanes lanes = {0};
  size_t most = 0;
  *loop = (ks_loop){0};
  for (size_t file = 0; busiest && file < all->profiles.files.count; file++) {
    const ks_steps *steps = all->files[file].steps;
    for (const ks_lane_steps *lane = steps->lanes.items; lane < KS_END(&steps->lanes); lane++) {
      if (!is_chosen(all, file, lane)) continue;
      if (ks_is_bystander(lane, busiest)) {
        loop->has_bystanders = true;
        continue;
      }
      most = KS_MAX(most, lane->process->count);
      KS_TRY(add_lane(loop, all, file, lane) && KS_PUSH(job, &lanes, (ranked_lane){0, lane}));
    }
  }
  ranked_lane *scratch = ks_alloc(job, lanes.count, sizeof *scratch);
  KS_TRY(scratch);
  for (size_t n = 1; n <= most; n++)
    KS_TRY(add_step(loop, all, &lanes, scratch, n) && ks_poll_step(job, n));
  loop->kind = ks_chosen_kind(all);
  return ks_sample_sort(job, &loop->durations) &&
         ks_sort(job, loop->slow.items, loop->slow.count, sizeof(ks_slow_step), compare_excesses,
                 NULL);
}
