#include "analysis/waits.h"

typedef struct {
  ks_job *job;
  const ks_view *view;
  ks_waits *waits;
  ks_gap longest[KS_CAUSE_COUNT];
  ks_interval within[KS_CAUSE_COUNT];
} tally;

static const char *keep(ks_job *job, const char *text) {
  return text ? ks_format(job, "%s", text) : NULL;
}

static bool name_longest(const tally *all) {
  ks_gap_splitter splitter;
  ks_gap_splitter_init(&splitter, all->view->model, KS_PHASES);
  for (ks_cause cause = 0; cause < KS_CAUSE_COUNT; cause++) {
    ks_long_gap *gap = &all->waits->by_cause[cause].longest;
    if (!gap->length) continue;
    ks_gap_story story = ks_gap_tell(&splitter, all->longest[cause], all->within[cause], cause);
    gap->leads =
        ks_gap_tell(&splitter, all->longest[cause], all->within[cause], KS_CAUSE_COUNT).cause ==
        cause;
    gap->range = keep(all->job, ks_title_text(all->view, story.range));
    gap->host_call = keep(all->job, story.host_call);
  }
  return ks_job_ok(all->job);
}

static bool makes_step_slow(const ks_account *account, const ks_entry *entry) {
  const ks_lane_steps *lane = account->steps;
  size_t step = ks_step_of_slot(account, entry->slot);
  return step && lane->steps[step - 1].state == KS_SLOW &&
         2 * (double)entry->longest >=
             (double)ks_step_duration(lane, step) - ks_step_median(lane, step);
}

static bool add_idle(tally *all, const ks_account *account, const ks_entry *entry) {
  const ks_owner *owner = ks_owner_of(account, entry);
  ks_cause_sum *sum = &all->waits->by_cause[owner->cause];
  KS_TRY(ks_add(all->job, &sum->total, entry->time));
  sum->gaps += entry->count;
  if (owner->launch_bound) {
    all->waits->idle[owner->cause] += entry->time;
    all->waits->gaps[owner->cause] += entry->count;
  } else if (makes_step_slow(account, entry)) {
    sum->in_slow_steps += entry->longest;
  }
  if (entry->longest < sum->longest.length || !entry->longest) return true;
  ks_interval within = ks_clip(ks_gap_interval(all->view->model, entry->gap), account->window);
  size_t step = ks_step_of_slot(account, entry->slot);
  if (step) within.start = KS_MAX(within.start, account->slots.times[step - 1]);
  int64_t start = within.start;
  if (entry->longest == sum->longest.length && start >= sum->longest.start) return true;
  sum->longest = (ks_long_gap){account->lane.device, start, entry->longest, false, NULL, NULL};
  all->longest[owner->cause] = entry->gap;
  all->within[owner->cause] =
      all->view->filters_steps ? within : ks_gap_interval(all->view->model, entry->gap);
  return true;
}

static bool add_account(tally *all, const ks_account *account) {
  ks_waits *waits = all->waits;
  for (const ks_entry *entry = account->entries.items; entry < KS_END(&account->entries); entry++) {
    const ks_owner *owner = ks_owner_of(account, entry);
    if (owner->type == KS_NO_INDEX) {
      KS_TRY(add_idle(all, account, entry));
    } else if (owner->launch_bound && all->view->model->types.items[owner->type].work != KS_COPY) {
      waits->launches += entry->count;
      KS_TRY(ks_add(all->job, &waits->work, entry->time));
    }
  }
  const ks_gpu_row *row = account->row;
  for (const ks_stretch *own = row->launch_bound.items; own < KS_END(&row->launch_bound); own++) {
    ks_stretch stretch = {ks_clip(own->time, account->window), own->idle};
    stretch.idle = KS_MIN(stretch.idle, ks_length(stretch.time));
    if (stretch.idle > waits->worst.idle &&
        ks_lane_keeps(all->view, account->lane, 0, stretch.time.end - 1))
      waits->worst = stretch, waits->worst_device = account->lane.device;
  }
  return ks_poll(all->job);
}

bool ks_waits_find(ks_waits *waits, ks_job *job, const ks_view *view, const ks_ledger *ledger) {
  waits->work_begins = KS_NULL;
  tally all = {.job = job, .view = view, .waits = waits};
  for (size_t i = 0; i < ledger->accounts.count; i++)
    KS_TRY(add_account(&all, &ledger->accounts.items[i]));
  return name_longest(&all);
}

bool ks_waits_find_early(ks_waits *waits, ks_job *job, const ks_view *view, int64_t work_begins) {
  ks_selection before = *view->selection;
  ks_view early = *view;
  ks_ledger ledger;
  waits->work_begins = work_begins;
  before.to = KS_MIN(before.to, work_begins);
  early.selection = &before;
  KS_TRY(ks_ledger_of(&ledger, job, &early,
                      (ks_ledger_request){.detail = KS_GAP_CAUSES | KS_LAUNCH_OWNERS}));
  for (const ks_account *own = ledger.accounts.items; own < KS_END(&ledger.accounts); own++) {
    for (const ks_entry *entry = own->entries.items; entry < KS_END(&own->entries); entry++) {
      const ks_owner *owner = ks_owner_of(own, entry);
      if (owner->type == KS_NO_INDEX) {
        waits->by_cause[owner->cause].early += entry->time;  // a part of its total
        continue;
      }
      const ks_operation_type *type = &view->model->types.items[owner->type];
      bool pageable = type->from == KS_PAGEABLE || type->to == KS_PAGEABLE;
      if (type->work == KS_COPY)
        KS_TRY(ks_add(job, &waits->early_copies[pageable], entry->durations));
    }
  }
  return true;
}
