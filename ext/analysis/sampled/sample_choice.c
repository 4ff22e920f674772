#include "analysis/sampled/sample_choice.h"

#include "model/steps/steps.h"
#include "query/owned.h"
#include "util/ordered.h"
#include "util/sort.h"

typedef struct {
  ks_job *job;
  const ks_view *view;
  const ks_api_calls *samples;
  ks_sample_choice choice;
  ks_cpu_tally *tally;
  ks_keys launchers;   // a device, and a thread that launches selected work on it
  uint32_t *gap_step;  // by sample: 0 outside the chosen gaps, else the gap's step plus 1
  ks_host_cursor cursor;
  size_t step;
  int64_t main_pid;  // of the busiest process with steps
} chooser;

static bool list_launchers(chooser *at) {
  const ks_view *view = at->view;
  int64_t last[2] = {KS_NULL, KS_NULL};
  for (size_t i = 0, number; i < view->model->operations.count; i++) {
    const ks_operation *operation = &view->model->operations.items[i];
    const ks_api_call *call = ks_call_of(view->model, operation);
    int64_t device = ks_type_of(view->model, operation)->device;
    KS_TRY(ks_poll_step(at->job, i));
    if (!call || ks_left_out(view, operation) & KS_OTHER_PLACE ||
        (device == last[0] && call->thread == last[1]))
      continue;
    last[0] = device, last[1] = call->thread;
    KS_TRY(ks_keys_add(&at->launchers, last, &number));
  }
  return true;
}

static bool launches_on(const chooser *at, int64_t device, uint32_t thread) {
  size_t number;
  return ks_keys_find(&at->launchers, (int64_t[]){device, thread}, &number);
}

static bool mark_samples(chooser *at, const ks_account *account, const ks_api_call *launch,
                         ks_interval time) {
  const ks_api_call *samples = at->samples->items;
  bool by_cause = at->choice.cause != KS_CAUSE_COUNT;
  const ks_lane_steps *steps = at->view->selection->parts & KS_STEP ? account->steps : NULL;
  at->tally->idle_time += (double)ks_length(time);
  for (size_t k = KS_COUNT_BEFORE(at->samples, time.start), step = 0;
       k < at->samples->count && samples[k].start < time.end; k++) {
    if (by_cause && launch ? samples[k].thread != launch->thread
                           : !launches_on(at, account->lane.device, samples[k].thread))
      continue;
    if (steps) step = ks_step_at(steps->times, steps->process->count, samples[k].start, step);
    at->gap_step[k] = (uint32_t)step + 1;
  }
  return true;
}

static bool mark_gaps(chooser *at, const ks_account *account) {
  const ks_model *model = at->view->model;
  ks_gap_splitter splitter;
  ks_gap_splitter_init(&splitter, model, 0);
  for (size_t i = 0; i < account->gaps.count; i++) {
    ks_gap gap = account->gaps.items[i];
    const ks_operation *next = &model->operations.items[gap.after];
    ks_interval time = ks_listed_gap(model, account, i);
    KS_TRY(ks_poll_step(at->job, i));
    // Samples are on the CPU's clock.
    if (ks_type_of(model, next)->off_clock) continue;
    if (at->choice.cause == KS_CAUSE_COUNT) {
      KS_TRY(mark_samples(at, account, ks_call_of(model, next), time));
      continue;
    }
    for (ks_gap_split(&splitter, gap, time); ks_gap_next(&splitter);) {
      if (splitter.cause == at->choice.cause)
        KS_TRY(mark_samples(at, account, ks_call_of(model, next), splitter.piece));
    }
  }
  return true;
}

static bool mark_idle_samples(chooser *at) {
  ks_ledger ledger;
  ks_ledger_request request = {.detail = KS_GAP_LIST,
                               .parts = at->view->selection->parts & KS_STEP};
  KS_TRY((at->gap_step = ks_alloc(at->job, at->samples->count, sizeof *at->gap_step)) &&
         ks_ledger_of(&ledger, at->job, at->view, request));
  for (size_t i = 0; i < ledger.accounts.count; i++)
    KS_TRY(mark_gaps(at, &ledger.accounts.items[i]));
  return true;
}

// The lower quartile of the times between a thread's samples, since it takes none while it sleeps.
static bool estimate_period(const chooser *at, double *period) {
  enum { MOST_LOOKED_AT = 16384 };
  const ks_api_call **last =
      ks_alloc(at->job, at->view->model->host.threads.all.count, sizeof(void *));
  KS_VECTOR(int64_t) steps = {0};
  KS_TRY(last);
  for (size_t i = 0; i < KS_MIN(at->samples->count, MOST_LOOKED_AT); i++) {
    const ks_api_call *sample = &at->samples->items[i], *before = last[sample->thread];
    if (before) KS_TRY(KS_PUSH(at->job, &steps, sample->start - before->start));
    last[sample->thread] = sample;
  }
  KS_TRY(ks_sort_by_key(at->job, steps.items, steps.count, sizeof *steps.items, 0));
  size_t quartile = steps.count / 4;
  *period = steps.count ? (double)steps.items[quartile] : 0;
  return true;
}

// A process with no GPU work, as a data loader's, goes by the steps of the busiest one.
static bool is_in_steps(chooser *at, int64_t pid, int64_t time) {
  const ks_view *view = at->view;
  size_t found;
  if (!view->steps) return true;
  return ks_steps_keep(view, ks_keys_find(&view->steps->pids, &pid, &found) ? pid : at->main_pid,
                       time, &at->step);
}

static bool is_kept(chooser *at, size_t number, int64_t pid) {
  const ks_selection *selection = at->view->selection;
  const ks_api_call *sample = &at->samples->items[number];
  KS_TRY(ks_selects(selection, sample->start, pid, selection->device, selection->stream));
  const ks_host *host = &at->view->model->host;
  KS_TRY(!at->choice.main_thread ||
         ks_main_thread(host, host->threads.all.items[sample->thread].process) == sample->thread);
  if (at->gap_step) {
    KS_TRY(at->gap_step[number]);
    at->step = at->gap_step[number] - 1;
  } else {
    KS_TRY((selection->device == KS_NULL || launches_on(at, selection->device, sample->thread)) &&
           is_in_steps(at, pid, sample->start));
  }
  return ks_ranges_keep(at->view, &at->cursor, sample);
}

// `known` numbers each process, range and step as the tally's parts.
static bool find_part(chooser *at, ks_keys *known, const ks_api_call *sample, int64_t pid,
                      size_t *part) {
  const ks_host *host = &at->view->model->host;
  unsigned told_apart = at->view->selection->parts;
  int64_t key[] = {told_apart & KS_PID ? pid : 0,
                   told_apart & KS_NVTX ? ks_range_around(at->view, &at->cursor, sample) : KS_NULL,
                   told_apart & KS_STEP ? (int64_t)at->step : 0};
  if (ks_keys_find(known, key, part)) return true;
  ks_groups *parts = &at->tally->parts;
  ks_group_key own = {.pid = key[0], .step = key[2]};
  own.device = told_apart & KS_DEVICE ? at->view->selection->device : 0;
  const char *range = key[1] == KS_NULL ? NULL : ks_strings_at(&host->ranges.names, (size_t)key[1]);
  return ks_keys_insert(known, key, part) && ks_groups_add_text(parts, range, &own.nvtx) &&
         ks_groups_find(parts, &own, part);
}

bool ks_choose_samples(ks_kept_samples *kept, ks_job *scratch, ks_cpu_tally *tally,
                       const ks_view *view, ks_sample_choice choice) {
  const ks_selection *selection = view->selection;
  const ks_lane_steps *busiest = ks_steps_of_lane(view, (ks_lane){KS_NULL, KS_NULL, 0}, KS_PID);
  chooser at = {.job = scratch,
                .view = view,
                .samples = &view->model->host.cpu_samples.all,
                .choice = choice,
                .tally = tally,
                .launchers = {.job = scratch, .width = 2},
                .main_pid = busiest ? busiest->process->pid : KS_NULL};
  double period = 0;
  if (choice.while_idle || selection->device != KS_NULL) KS_TRY(list_launchers(&at));
  if (choice.while_idle) KS_TRY(mark_idle_samples(&at) && estimate_period(&at, &period));
  ks_seen *seen = &tally->parts.seen;
  ks_keys known = {.job = scratch, .width = 3};
  bool filters = ks_selects_part(selection);
  KS_TRY(KS_RESERVE(scratch, kept, at.samples->count));
  for (size_t i = 0, part = 0; i < at.samples->count; i++) {
    const ks_api_call *sample = &at.samples->items[i];
    int64_t pid = view->model->host.threads.all.items[sample->thread].pid;
    KS_TRY(
        ks_poll_step(scratch, i) &&
        (!filters || ks_seen_note(seen, sample->start, pid, selection->device, selection->stream)));
    if (!is_kept(&at, i, pid)) continue;
    if (selection->parts || !kept->count) KS_TRY(find_part(&at, &known, sample, pid, &part));
    kept->items[kept->count++] =
        (ks_kept_sample){ks_call_id(&view->model->host.cpu_samples, i), part};
  }
  seen->selected = kept->count;
  tally->sampled_time = period * (double)kept->count;
  return ks_sort_by_key(scratch, kept->items, kept->count, sizeof(ks_kept_sample), 0);
}
