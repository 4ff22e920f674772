// The one sweep over a GPU's operations. ledger.h says who owns what.
//
// Operations that run at once share the time through a `level` for their kind of work: it rises by
// each one's share as time passes, and an operation has earned what it rose by while it ran. So no
// event costs more than a step in a heap, however many are running.
#include "model/owners/sweeper.h"
#include "util/ordered.h"

enum { BETWEEN_POLLS = 4096 };

static bool look_up_owner(sweeper *at, int64_t key, ks_owner owner, uint32_t *found) {
  size_t number;
  KS_TRY(ks_keys_add_of_width(&at->owners, (int64_t[]){key, owner.site.op}, 2, &number));
  *found = (uint32_t)number;
  return number < at->entries.count ||
         (KS_PUSH(at->job, &at->account->owners, owner) &&
          KS_PUSH(at->scratch, &at->entries, (ks_entry){.owner = *found, .slot = UNTOUCHED}));
}

static bool look_up_site(sweeper *at) {
  // Field by field, as it was just written: a wider load would wait for those stores.
  const volatile ks_site *site = &at->gaps.sites.site;
  int64_t key[] = {(int64_t)((uint64_t)site->range << 32 | site->phase),
                   (int64_t)((uint64_t)site->code << 32 | site->module)};
  at->site_moves = at->gaps.sites.moves;
  return ks_keys_add_of_width(&at->sites, key, KS_COUNT(key), &at->site);
}

__attribute__((always_inline)) static inline ks_entry *find_entry(sweeper *at, uint32_t type,
                                                                  ks_cause cause,
                                                                  bool launch_bound) {
  if (at->site_moves != at->gaps.sites.moves && !look_up_site(at)) return NULL;
  int64_t key = ks_owner_key(at->site, type, cause, launch_bound);
  uint32_t op = at->gaps.sites.site.op;
  recent_owner *recent = &at->recent[ks_owner_place(key, op)];
  if (recent->key != key + 1 || recent->op != op) {
    ks_owner owner = {at->gaps.sites.site, type, (uint8_t)cause, launch_bound};
    if (!look_up_owner(at, key, owner, &recent->owner)) return NULL;
    recent->key = key + 1, recent->op = op;
  }
  return touch(at, recent->owner);
}

static inline bool pay(sweeper *at, running *operation) {
  sharers *own = &at->sharers[operation->work];
  if (operation->owner == KS_NO_INDEX) return true;
  ks_entry *entry = touch(at, operation->owner);
  KS_TRY(entry);
  entry->time += own->level - operation->level + own->rest;
  own->rest = 0;
  operation->level = own->level;
  return true;
}

static void open_slot(sweeper *at, int64_t time) {
  ks_slots slots = at->account->slots;
  size_t slot = ks_count_before(slots.times, slots.count, sizeof *slots.times, time + 1);
  at->slot_end = slot < slots.count ? slots.times[slot] : INT64_MAX;
  at->sure_until = KS_MIN(at->slot_end, at->account->window.end);
  at->usage = (ks_usage){.lane = at->account->lane, .step = slot};
  at->begun = false;
}

static bool close_gap_times(sweeper *at, size_t slot) {
  for (ks_cause cause = 0; cause < KS_CAUSE_COUNT; cause++) {
    ks_tally *times = &at->gap_times[cause];
    KS_TRY(ks_tally_is_empty(times) ||
           KS_PUSH(at->job, &at->account->gap_times, (ks_gap_times){slot, cause, *times}));
    *times = (ks_tally){0};
  }
  return true;
}

static bool close_slot(sweeper *at) {
  ks_account *account = at->account;
  ks_usage *usage = &at->usage;
  for (size_t i = 0; i < at->heap.count; i++) KS_TRY(pay(at, &at->heap.items[i]));
  for (size_t i = 0; i < at->touched.count; i++) {
    ks_entry *entry = &at->entries.items[at->touched.items[i]];
    KS_TRY(KS_PUSH(at->job, &account->entries, *entry));
    *entry = (ks_entry){.owner = entry->owner, .slot = UNTOUCHED};
  }
  at->touched.count = 0;
  if (at->detail & KS_GAP_TIMES) KS_TRY(close_gap_times(at, usage->step));
  sharers *all = at->sharers;
  usage->compute = all[KS_COMPUTE].owned;
  usage->communication = all[KS_COMMUNICATION].running;
  usage->exposed_communication = all[KS_COMMUNICATION].owned;
  usage->copy = all[KS_COPY].running;
  usage->exposed_copy = all[KS_COPY].owned;
  for (ks_work work = 0; work < KS_WORK_COUNT; work++) all[work].running = all[work].owned = 0;
  usage->busy = usage->compute + usage->exposed_communication + usage->exposed_copy;
  usage->span = usage->busy + usage->idle;
  return ks_poll_step(at->job, usage->step) &&
         (!at->begun || KS_PUSH(at->job, &account->usages, *usage));
}

// Goes to the slot of a time that is counted.
static inline bool enter(sweeper *at, int64_t time) {
  if (time >= at->slot_end) {
    KS_TRY(close_slot(at));
    open_slot(at, time);
  }
  if (!at->begun) at->usage.start = time;
  at->begun = true;
  at->usage.end = time;
  return true;
}

// Within one slot, while the same operations run.
static inline void share_time(sweeper *at, int64_t until) {
  int64_t time = until - at->now;
  sharers *all = at->sharers;
  ks_work work = all[KS_COMPUTE].count         ? KS_COMPUTE
                 : all[KS_COMMUNICATION].count ? KS_COMMUNICATION
                                               : KS_COPY;
  all[KS_COMMUNICATION].running += all[KS_COMMUNICATION].count ? time : 0;
  all[KS_COPY].running += all[KS_COPY].count ? time : 0;
  sharers *own = &all[work];
  own->owned += time;
  time += own->rest;
  own->level += own->count <= 1 ? time : time / own->count;
  own->rest = own->count <= 1 ? 0 : time % own->count;
  at->usage.end = at->now = until;
}

static inline void pop(sweeper *at) {
  running *heap = at->heap.items, last = heap[--at->heap.count];
  size_t hole = 0;
  for (size_t child = 1; child < at->heap.count; hole = child, child = 2 * hole + 1) {
    child += child + 1 < at->heap.count && heap[child + 1].end < heap[child].end;
    if (heap[child].end >= last.end) break;
    heap[hole] = heap[child];
  }
  heap[hole] = last;
}

static inline bool push(sweeper *at, running operation) {
  KS_TRY(KS_RESERVE(at->scratch, &at->heap, 1));
  running *heap = at->heap.items;
  size_t hole = at->heap.count++;
  for (; hole && heap[(hole - 1) / 2].end > operation.end; hole = (hole - 1) / 2)
    heap[hole] = heap[(hole - 1) / 2];
  heap[hole] = operation;
  at->sharers[operation.work].count++;
  return true;
}

// Lets those that are running run on, up to a time.
static bool run_until(sweeper *at, int64_t time) {
  while (at->heap.count) {
    running *first = at->heap.items;
    if (first->end <= at->now) {
      KS_TRY(pay(at, first));
      at->sharers[first->work].count--;
      pop(at);
      continue;
    }
    if (at->now >= time) break;
    KS_TRY(enter(at, at->now));
    share_time(at, KS_MIN(KS_MIN(first->end, time), at->slot_end));
  }
  return true;
}

// Of the gap before an operation that starts then, and of that operation.
static inline bool is_launch_bound(sweeper *at, int64_t start) {
  while (at->stretch < at->last_stretch && at->stretch->time.end < start) at->stretch++;
  return at->stretch < at->last_stretch && at->stretch->time.start < start;
}

// The entry of the piece in hand, with its time added.
__attribute__((always_inline)) static inline ks_entry *add_piece(sweeper *at, bool launch_bound) {
  ks_cause cause = at->gaps.cause;
  ks_entry *entry = find_entry(at, KS_NO_INDEX, cause, launch_bound & LAUNCH_COSTS >> cause);
  if (entry) entry->time += at->gaps.piece.end - at->gaps.piece.start;
  return entry;
}

// `time` is all that the cause has of the gap in this slot.
__attribute__((always_inline)) static inline bool count_gap(sweeper *at, ks_entry *entry,
                                                            ks_gap gap, ks_cause cause,
                                                            int64_t time, bool crosses) {
  entry->count++;
  if (time > entry->longest) entry->longest = time, entry->gap = gap;
  if (crosses) at->crossing[cause] += time;
  return crosses || ks_tally_add(at->job, &at->gap_times[cause], time);
}

// A gap is counted for a cause where the longest piece of that cause is.
static bool split_in_pieces(sweeper *at, ks_gap gap, bool launch_bound, bool crosses) {
  struct {
    int64_t time, longest;
    uint32_t owner;
  } causes[KS_CAUSE_COUNT];
  unsigned met = 0;
  while (ks_gap_next(&at->gaps)) {
    ks_cause cause = at->gaps.cause;
    int64_t time = at->gaps.piece.end - at->gaps.piece.start;
    const ks_entry *entry = add_piece(at, launch_bound);
    KS_TRY(entry);
    if (!(met >> cause & 1)) causes[cause].time = causes[cause].longest = 0;
    met |= 1U << cause;
    causes[cause].time += time;
    if (time > causes[cause].longest)
      causes[cause].longest = time, causes[cause].owner = entry->owner;
  }
  for (; met; met &= met - 1) {
    ks_cause cause = (ks_cause)__builtin_ctz(met);
    // NOLINTNEXTLINE(clang-analyzer-core.uninitialized.ArraySubscript): no piece is empty
    ks_entry *entry = &at->entries.items[causes[cause].owner];
    KS_TRY(count_gap(at, entry, gap, cause, causes[cause].time, crosses));
  }
  return true;
}

// The part of a gap that is in the slot in hand. Where it `crosses` into others, its times wait.
__attribute__((always_inline)) static inline bool add_idle(sweeper *at, ks_gap gap,
                                                           ks_interval within, bool listed,
                                                           bool launch_bound, bool crosses) {
  at->usage.idle += within.end - within.start;
  at->usage.end = within.end;
  if (!listed || !(at->detail & KS_GAP_CAUSES)) return true;
  ks_gap_split(&at->gaps, gap, within);
  if (!ks_gap_is_whole(&at->gaps)) return split_in_pieces(at, gap, launch_bound, crosses);
  ks_entry *entry = ks_gap_next(&at->gaps) ? add_piece(at, launch_bound) : NULL;
  return entry && count_gap(at, entry, gap, at->gaps.cause, within.end - within.start, crosses);
}

static bool add_idle_by_slot(sweeper *at, ks_gap gap, ks_interval time, bool listed,
                             bool launch_bound) {
  for (; time.start < time.end; time.start = at->usage.end) {
    KS_TRY(enter(at, time.start) &&
           add_idle(at, gap, (ks_interval){time.start, KS_MIN(time.end, at->slot_end)}, listed,
                    launch_bound, !(at->detail & KS_GAP_TIMES)));
  }
  for (ks_cause cause = 0; cause < KS_CAUSE_COUNT; cause++) {
    if (at->crossing[cause])
      KS_TRY(ks_tally_add(at->job, &at->gap_times[cause], at->crossing[cause]));
    at->crossing[cause] = 0;
  }
  return true;
}

__attribute__((always_inline)) static inline bool add_gap(sweeper *at, ks_gap gap, ks_interval time,
                                                          bool launch_bound) {
  ks_account *account = at->account;
  bool sure = time.end <= at->sure_until;
  if (!sure) time = ks_clip(time, account->window);
  if (time.end <= time.start) return true;
  bool listed = time.end - time.start >= at->ledger->shortest_gap;
  account->longest_gap = KS_MAX(account->longest_gap, time.end - time.start);
  if (listed && at->detail & KS_GAP_LIST) KS_TRY(KS_PUSH(at->job, &account->gaps, gap));
  return sure ? add_idle(at, gap, time, listed, launch_bound, false)
              : add_idle_by_slot(at, gap, time, listed, launch_bound);
}

// Finds an operation's entry, or leaves NULL where those are not kept.
__attribute__((always_inline)) static inline bool count_launch(sweeper *at,
                                                               const ks_operation *operation,
                                                               bool launch_bound, bool counts,
                                                               ks_entry **entry) {
  *entry = NULL;
  if (!(at->detail & KS_LAUNCH_OWNERS)) return true;
  ks_site_seek_operation(&at->gaps.sites, operation);
  KS_TRY(*entry = find_entry(at, operation->type, 0, launch_bound));
  (*entry)->count += counts;
  return !counts || ks_add(at->job, &(*entry)->durations, operation->end - operation->start);
}

static bool start_operation(sweeper *at, const ks_operation *operation, bool launch_bound) {
  ks_interval window = at->account->window,
              run = ks_clip((ks_interval){operation->start, operation->end}, window);
  bool starts_within = operation->start >= window.start && operation->start < window.end;
  if (!starts_within && run.end <= run.start) return true;
  ks_work work = ks_counts_as(ks_type_of(at->model, operation));
  ks_entry *entry;
  return enter(at, at->now = run.start) &&
         count_launch(at, operation, launch_bound, starts_within, &entry) &&
         push(at, (running){run.end, at->sharers[work].level, entry ? entry->owner : KS_NO_INDEX,
                            work});
}

// Most run with no other beside them, and so have all their time.
__attribute__((always_inline)) static inline bool run_alone(sweeper *at,
                                                            const ks_operation *operation,
                                                            bool launch_bound) {
  int64_t time = operation->end - operation->start;
  sharers *own = &at->sharers[ks_counts_as(ks_type_of(at->model, operation))];
  own->running += time;
  own->owned += time;
  at->usage.end = operation->end;
  ks_entry *entry;
  KS_TRY(count_launch(at, operation, launch_bound, true, &entry));
  if (entry) entry->time += time;
  return true;
}

static bool sweep(sweeper *at, const ks_row_cut *from, const ks_row_cut *to) {
  const ks_ledger ledger = *at->ledger;
  const ks_gpu_row row = *at->account->row;
  const ks_operation *operations = at->model->operations.items;
  ks_gap_finder finder = from->before;
  KS_TRY(look_up_site(at));
  at->slot_end = at->sure_until = INT64_MIN;
  at->last_stretch = KS_END(&row.launch_bound);
  at->stretch = row.launch_bound.items;
  bool may_be_plain = ks_may_sweep_plain(at);
  for (size_t position = from->position, end = to->position, poll_at = 0; position < end;
       position++) {
    size_t number = ks_row_operation(&row, position);
    const ks_operation *operation = &operations[number];
    uint8_t mask = ledger.mask ? ledger.mask[number] : 0;
    if (position >= poll_at) {
      KS_TRY(ks_poll(at->job));
      poll_at = position + BETWEEN_POLLS;
    }
    if (mask & ledger.unseen) continue;
    ks_interval hole = {finder.reach, operation->start};
    ks_gap gap;
    bool ends_gap = ks_gap_finder_add(&finder, operation, number, &gap);
    if (hole.start == INT64_MIN && at->account->leads_in) ends_gap = true, gap.before = gap.after;
    if (mask & ledger.uncounted) continue;
    bool launch_bound = is_launch_bound(at, operation->start);
    KS_TRY((!at->heap.count || run_until(at, operation->start)) &&
           (!ends_gap || add_gap(at, gap, hole, launch_bound)));
    bool alone = !at->heap.count && operation->end < at->sure_until && position + 1 < end &&
                 operation->end <= operations[ks_row_operation(&row, position + 1)].start;
    KS_TRY(alone ? run_alone(at, operation, launch_bound)
                 : start_operation(at, operation, launch_bound));
    if (alone && may_be_plain)
      position = ks_sweep_plain(at, &finder, position + 1, KS_MIN(end - 1, poll_at)) - 1;
  }
  return run_until(at, INT64_MAX) && close_slot(at) && close_gap_times(at, 0) && ks_job_ok(at->job);
}

bool ks_sweep(ks_account *account, ks_job *job, const ks_model *model, const ks_ledger *ledger,
              const ks_row_cut *from, const ks_row_cut *to) {
  ks_job scratch;
  ks_job_init_child(&scratch, job);
  ks_account own = *account;  // a copy, off the other threads' cache lines
  sweeper at = {.job = job,
                .scratch = &scratch,
                .model = model,
                .ledger = ledger,
                .detail = ledger->detail,
                .account = &own,
                .sites = {.job = &scratch, .width = 2},
                .owners = {.job = &scratch, .width = 2}};
  ks_gap_splitter_init(&at.gaps, model, ledger->detail);
  bool swept = sweep(&at, from, to);
  *account = own;
  ks_job_release(&scratch);
  return swept;
}
