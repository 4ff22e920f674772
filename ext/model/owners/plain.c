// The sweep's shortcut. It only adds to owners that it has met lately, and stops before
// whatever needs more: another site, thread, slot or stream, or a gap with any other call in it.
#include "model/owners/sweeper.h"

bool ks_may_sweep_plain(const sweeper *at) {
  return !at->ledger->mask && at->ledger->shortest_gap <= 1 && !(at->detail & KS_GAP_LIST) &&
         !(at->gaps.sites.detail & KS_CODE) &&
         !(at->detail & KS_GAP_CAUSES && at->model->doubts.lost.count);
}

#define INLINE __attribute__((always_inline)) static inline

// KS_NO_INDEX if it is not among the recent ones.
INLINE uint32_t known_owner(const sweeper *at, uint32_t type, ks_cause cause, bool launch_bound) {
  int64_t key = ks_owner_key(at->site, type, cause, launch_bound);
  const recent_owner *recent = &at->recent[ks_owner_place(key, KS_NO_INDEX)];  // no operators here
  return recent->key == key + 1 ? recent->owner : KS_NO_INDEX;
}

// Where a cause's time goes.
typedef struct {
  ks_entry *entry;  // a spare one, where the slot has none yet
  ks_tally *times;
  int64_t most;  // that it can take
} cause_sums;

INLINE cause_sums sums_of(sweeper *at, ks_cause cause, bool launch_bound, ks_entry *spare) {
  uint32_t owner = known_owner(at, KS_NO_INDEX, cause, launch_bound);
  bool is_open = owner != KS_NO_INDEX && at->entries.items[owner].slot != UNTOUCHED;
  return (cause_sums){is_open ? &at->entries.items[owner] : spare, &at->gap_times[cause],
                      is_open ? INT64_MAX : 0};
}

// `time` may be 0, which no branch could predict. A failure is kept by the job.
INLINE void add_time(ks_job *job, cause_sums sums, ks_gap gap, int64_t time) {
  sums.entry->time += time;
  sums.entry->count += time > 0;
  if (time > sums.entry->longest) sums.entry->longest = time, sums.entry->gap = gap;
  if (sums.times->counts && time < KS_TALLIED_NS) {
    sums.times->counts[time] += time > 0;
  } else if (time) {
    (void)ks_tally_add_to_rest(job, sums.times, time);
  }
}

// When a thread is sure to be at the site in hand, and in no call but the runtime's.
static ks_interval find_quiet_time(const sweeper *at, uint32_t thread) {
  const ks_site_cursor *sites = &at->gaps.sites;
  const ks_owners *owners = at->model->owners;
  ks_interval quiet = {sites->detail ? KS_MAX(sites->least.start, sites->least.end) : INT64_MIN,
                       ks_site_end(sites)};
  for (size_t i = 0; i < owners->layer_count; i++) {
    const ks_layer_cursor *layer = &at->gaps.layers[i];
    bool is_runtime = owners->layers[i].calls == &at->model->host.calls;
    if (is_runtime ? !owners->layers[i].calls->disjoint : layer->thread != thread)
      return (ks_interval){INT64_MAX, INT64_MIN};
    if (!is_runtime) quiet = ks_clip(quiet, (ks_interval){layer->since, layer->time.start});
  }
  return quiet;
}

// What holds throughout a run.
typedef struct {
  ks_job *job;
  uint32_t thread;
  ks_interval least, most, quiet;
  const ks_api_call *calls;
  const ks_call_kind *kinds;
  cause_sums queued, host, launch;
} run;

INLINE bool is_at_site(const run *now, const ks_api_call *call) {
  return call->thread == now->thread && call->start >= now->least.start &&
         call->end >= now->least.end && call->start <= now->most.start &&
         call->end <= now->most.end;
}

// The thread finishes the launch before, runs its own code, and launches.
INLINE bool add_causes(const run *now, const ks_api_call *call, ks_gap gap, ks_interval time) {
  if (call->end <= time.start)
    return now->queued.most && (add_time(now->job, now->queued, gap, time.end - time.start), true);
  const ks_api_call *before = call - (call > now->calls);
  KS_TRY(before->thread == now->thread && before->start <= time.start && before < call &&
         call->start <= time.end && time.start >= now->quiet.start && call->end <= now->quiet.end &&
         now->kinds[call->name].cause == KS_CAUSE_LAUNCH &&
         ((now->kinds[before->name].cause == KS_CAUSE_LAUNCH) | (before->end <= time.start)));
  int64_t launched = KS_MIN(call->end, time.end),
          own = KS_MAX(call->start, time.start) - KS_MAX(before->end, time.start);
  KS_TRY((own <= now->host.most) & (time.end - launched <= now->queued.most) && now->launch.most);
  add_time(now->job, now->host, gap, own);
  add_time(now->job, now->launch, gap, launched - time.start - own);
  add_time(now->job, now->queued, gap, time.end - launched);
  return true;
}

INLINE size_t sweep(sweeper *at, ks_gap_finder *finder, size_t position, size_t end, run now,
                    bool has_causes, bool has_launches) {
  const ks_operation *operations = at->model->operations.items;
  const ks_operation_type *types = at->model->types.items;
  const ks_gpu_row row = *at->account->row;
  const ks_stretch *stretch = at->stretch < at->last_stretch ? at->stretch : NULL;
  bool launch_bound = stretch && stretch->time.start < finder->reach;
  int64_t last_start = !stretch       ? INT64_MAX
                       : launch_bound ? stretch->time.end
                                      : stretch->time.start,
          until = KS_MIN(at->sure_until, last_start), reach = finder->reach, busy = 0, copying = 0,
          longest = 0;
  uint32_t last = finder->last;
  ks_entry spare = {0};
  if (has_causes) {
    now.queued = sums_of(at, KS_CAUSE_QUEUED, launch_bound, &spare);
    now.host = sums_of(at, KS_CAUSE_HOST, launch_bound, &spare);
    now.launch = sums_of(at, KS_CAUSE_LAUNCH, launch_bound, &spare);
  }
  for (; position < end; position++) {
    uint32_t number = (uint32_t)ks_row_operation(&row, position);
    const ks_operation own = operations[number];
    const ks_operation_type *type = &types[own.type];
    const ks_api_call *call =
        (has_causes || has_launches) && own.call != KS_NO_INDEX ? &now.calls[own.call] : NULL;
    ks_entry *entry = NULL;
    if (own.end <= reach || own.end >= until || ks_counts_as(type) == KS_COMMUNICATION ||
        own.end > operations[ks_row_operation(&row, position + 1)].start)
      break;
    if ((has_causes || has_launches) && (!call || type->off_clock || !is_at_site(&now, call)))
      break;
    uint32_t owner = has_launches ? known_owner(at, own.type, 0, launch_bound) : 0;
    if (has_launches && (owner == KS_NO_INDEX || !(entry = touch(at, owner)) ||
                         entry->durations > KS_TIME_LIMIT / 2))
      break;
    if (has_causes && own.start > reach &&
        !add_causes(&now, call, (ks_gap){last, number}, (ks_interval){reach, own.start}))
      break;
    int64_t time = own.end - own.start;
    if (has_launches) entry->time += time, entry->durations += time, entry->count++;
    longest = KS_MAX(longest, own.start - reach);
    if (type->work == KS_COPY) copying += time;
    busy += time, reach = own.end, last = number;
  }
  if (last == finder->last) return position;
  at->sharers[KS_COMPUTE].running += busy - copying,
      at->sharers[KS_COMPUTE].owned += busy - copying;
  at->sharers[KS_COPY].running += copying, at->sharers[KS_COPY].owned += copying;
  at->usage.idle += reach - finder->reach - busy;
  at->usage.end = reach;
  at->account->longest_gap = KS_MAX(at->account->longest_gap, longest);
  *finder = (ks_gap_finder){reach, last};
  return position;
}

size_t ks_sweep_plain(sweeper *at, ks_gap_finder *finder, size_t position, size_t end) {
  const ks_model *model = at->model;
  const ks_site_cursor *sites = &at->gaps.sites;
  bool has_causes = at->detail & KS_GAP_CAUSES, has_launches = at->detail & KS_LAUNCH_OWNERS;
  if (!has_causes && !has_launches) return sweep(at, finder, position, end, (run){0}, false, false);
  const ks_api_call *call = ks_model_has(model, KS_LAUNCHERS)
                                ? ks_call_of(model, &model->operations.items[finder->last])
                                : NULL;
  if (!call || at->site_moves != sites->moves ||
      (sites->detail && (sites->thread != call->thread || sites->taking_over)))
    return position;
  run now = {at->job,
             call->thread,
             sites->detail ? sites->least : (ks_interval){INT64_MIN, INT64_MIN},
             sites->detail ? sites->most : (ks_interval){INT64_MAX, INT64_MAX},
             .calls = model->host.calls.all.items,
             .kinds = model->host.calls.kinds.items};
  if (!has_causes) return sweep(at, finder, position, end, now, false, true);
  now.quiet = find_quiet_time(at, now.thread);
  return has_launches ? sweep(at, finder, position, end, now, true, true)
                      : sweep(at, finder, position, end, now, true, false);
}
