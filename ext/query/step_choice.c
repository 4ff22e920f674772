// What the `steps` argument keeps.
#include "query/view.h"

static bool is_chosen(const ks_process_steps *process, const ks_step_choice *choice,
                      size_t number) {
  if (choice->listed) return (int64_t)number <= choice->last && choice->listed[number];
  const char *kind = ks_step_kind(process, number);
  const ks_turn *turn = &process->turns[number - 1];
  return turn->state == KS_STEADY &&
         (choice->which != KS_STEADY_IF_FOUND || !choice->main_kind ||
          turn->kind == process->main_kind) &&
         (!choice->kind || (kind && ks_equal_nocase(kind, choice->kind)));
}

static bool select_steps(ks_process_steps *process, ks_job *job, const ks_step_choice *choice,
                         bool filters) {
  size_t *selected = process->selected, count = 0;
  selected[0] = filters, selected[1] = process->count;
  if (!filters || !process->count) return true;
  if (choice->which == KS_NUMBERED_STEPS && !choice->listed) {
    selected[0] = (size_t)choice->first;
    selected[1] = (size_t)KS_MIN(choice->last, (int64_t)process->count);
    return true;
  }
  bool *left_out = ks_alloc(job, process->count + 1, sizeof *left_out);
  KS_TRY(left_out);
  selected[1] = 0;
  for (size_t n = 1; n <= process->count; n++) {
    if ((left_out[n] = !is_chosen(process, choice, n))) continue;
    if (!count++) selected[0] = n;
    selected[1] = n;
  }
  process->left_out = selected[0] + count <= selected[1] ? left_out : NULL;
  return true;
}

static bool note_kinds(ks_seen *seen, const ks_process_steps *process) {
  size_t number;
  seen->steps = KS_MAX(seen->steps, process->count);
  for (size_t i = 0; i < process->kind_count; i++) {
    const char *kind = process->kinds[i];
    KS_TRY(!kind || ks_strings_add(&seen->kinds, kind, strlen(kind), &number));
  }
  return true;
}

// Whether nearly all the work is of processes whose loop is their whole run.
static bool speak_for_run(const ks_steps *steps, const ks_selection *selection) {
  double looped = 0, other = 0;
  for (const ks_process_steps *process = steps->processes;
       process < steps->processes + steps->pids.count; process++) {
    if (selection->pid == KS_NULL || selection->pid == process->pid)
      *(process->count && (!process->one_of_several || selection->steps.by) ? &looped : &other) +=
          process->kernel_time;
  }
  return looped > 9 * other;
}

// Where it is not a choice of steps, a stage is a window.
static bool keep_stage(ks_view *view, ks_job *job) {
  ks_selection *own = ks_alloc(job, 1, sizeof *own);
  KS_TRY(own);
  *own = *view->selection;
  ks_interval time = ks_stage_time(view->steps, (size_t)own->steps.stage);
  own->from = KS_MAX(own->from, time.start), own->to = KS_MIN(own->to, time.end);
  view->selection = own;
  return true;
}

bool ks_choose_steps_of(ks_view *view, ks_job *keep, bool may_filter) {
  const ks_step_choice *choice = &view->selection->steps;
  const ks_steps *all = view->model->steps;
  ks_steps *steps = ks_alloc(keep, 1, sizeof *steps);
  KS_TRY(steps && (steps->processes = ks_alloc(keep, all->pids.count, sizeof *steps->processes)) &&
         KS_APPEND(keep, &steps->lanes, all->lanes.items, all->lanes.count));
  steps->pids = all->pids;
  steps->stages = all->stages, steps->staged = all->staged, steps->busiest = all->busiest;
  view->launches.seen.stages = all->stages.count;
  view->steps = steps;
  view->filters_steps =
      may_filter && choice->which != KS_ALL_STEPS &&
      (choice->which != KS_STEADY_IF_FOUND || speak_for_run(all, view->selection));
  for (size_t i = 0; i < all->pids.count; i++) {
    steps->processes[i] = all->processes[i];
    KS_TRY(select_steps(&steps->processes[i], keep, choice, view->filters_steps) &&
           note_kinds(&view->launches.seen, &all->processes[i]));
  }
  for (ks_lane_steps *lane = steps->lanes.items; lane < KS_END(&steps->lanes); lane++)
    lane->process = steps->processes + (lane->process - all->processes);
  return !choice->stage || view->filters_steps || keep_stage(view, keep);
}

bool ks_steps_keep(const ks_view *view, int64_t pid, int64_t time, size_t *step) {
  const ks_process_steps *process = view->steps ? ks_steps_of_process(view->steps, pid) : NULL;
  *step = process ? ks_step_at(process->bounds, process->count, time, *step) : 0;
  return process ? ks_step_is_selected(process, *step) : !view->filters_steps;
}

const ks_lane_steps *ks_steps_of_lane(const ks_view *view, ks_lane lane, unsigned parts) {
  if (!(parts & KS_PID) && view->selection->pid != KS_NULL) lane.pid = view->selection->pid;
  return view->steps ? ks_steps_dividing(view->steps, lane) : NULL;
}
