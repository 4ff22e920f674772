#include "model/checks.h"

#include "model/lost_nodes.h"
#include "util/sort.h"

// The two clocks of a sound recording agree within this.
enum { CLOCK_TOLERANCE_NS = 50000 };

// No queue is so deep that nothing at all starts within this time of its launch.
static const int64_t deepest_queue_ns = 60000000000;

enum {
  // A clock is off beyond these shares. Fewer are single wrong times, or waits for something else.
  MOST_EARLY_KERNELS_PCT = 1,
  MOST_HASTY_WAITS_PCT = 10,

  // Of a process's launches: so few that lack kernels at either end were cut off, and not lost.
  MOST_CUT_OFF_PCT = 1,

  // Timestamps are a little loose, so overlap counts from this share of kernel time, or from the
  // second share of one kernel that has the first.
  LEAST_OVERLAP_PCT = 1,
  LEAST_KERNEL_OVERLAP_PCT = 10,

  // A kernel that waits for the one before it ends after that one. If more end within it, they
  // really ran side by side.
  MOST_WITHIN_PCT = 5,
};

enum { POLLED = 1 << 16 };

#define OF_COPY (1U << 31)

typedef struct ks_process_check {
  size_t linked, early;  // kernels with a call, and those of them that start before it
  int64_t least_delay;   // from a call's start to its kernel's
  int64_t device;
  bool several_devices;
  size_t waits, late;                  // synchronisations, and those that return too soon
  size_t certain_waits, certain_late;  // the same, of those for a whole device or for a copy
  int64_t lateness;                    // the least of the late ones
  size_t copy_waits, copy_overruns;    // see follow_copy_wait
  int64_t gpu_end, last_delay;         // of its last kernel
  size_t launches;                     // calls
  size_t lost_first, lost_last;  // before any that has rows; after them all, and never awaited
  bool any_linked;
  int capturing;
} process_state;

typedef struct {
  ks_job *job;
  ks_model *model;
  process_state *processes;
  uint32_t
      *first_of_call;  // an operation's number plus 1, a kernel's if there is one; else OF_COPY too
  bool any_shared;     // some call launched several kernels
} checker;

static process_state *process_of(const checker *check, const ks_api_call *call) {
  return &check->processes[check->model->host.threads.all.items[call->thread].process];
}

static const ks_operation *first_of(const checker *check, uint32_t call, bool copy) {
  uint32_t first = check->first_of_call[call];
  bool fits = first && (first >= OF_COPY) == copy;
  return fits ? &check->model->operations.items[(first & ~OF_COPY) - 1] : NULL;
}

static void note_wait(process_state *process, const ks_api_call *call, bool certain,
                      int64_t awaited_start) {
  int64_t lateness = awaited_start - call->end;
  bool late = lateness > CLOCK_TOLERANCE_NS;
  process->waits++;
  process->late += late;
  process->certain_waits += certain;
  process->certain_late += certain && late;
  if (late) process->lateness = KS_MIN(process->lateness, lateness);
}

static void follow_copy(const checker *check, uint32_t number) {
  const ks_model *model = check->model;
  const ks_operation *copy = &model->operations.items[number];
  const ks_api_call *call = ks_call_of(model, copy);
  if (ks_type_of(model, copy)->direction == KS_DEVICE_TO_HOST &&
      ks_kind_of(&model->host.calls, call).role == KS_AWAITS_COPY)
    note_wait(process_of(check, call), call, true, copy->start);
  if (!check->first_of_call[copy->call]) check->first_of_call[copy->call] = (number + 1) | OF_COPY;
}

// Takes the kernels from `first` on for as long as they are of one thread and device, so that the
// sums stay in registers. Gives where it stopped.
static uint32_t follow_kernels(checker *check, uint32_t first, uint32_t limit) {
  const ks_operation *all = check->model->operations.items;
  const ks_operation_type *types = check->model->types.items;
  const ks_api_call *calls = check->model->host.calls.all.items;
  uint32_t *first_of_call = check->first_of_call, thread = calls[all[first].call].thread, i = first;
  process_state *process = process_of(check, &calls[all[first].call]);
  int64_t device = types[all[first].type].device, end = process->gpu_end,
          least_delay = process->least_delay, delay = 0;
  size_t early = 0;
  bool shared = false;
  for (; i < limit; i++) {
    const ks_operation own = all[i];
    ks_read_ahead(&all[i]);
    if (own.call == KS_NO_INDEX || calls[own.call].thread != thread ||
        types[own.type].work == KS_COPY || types[own.type].device != device)
      break;
    bool is_first = first_of_call[own.call] - 1 >= OF_COPY;
    ks_read_ahead(&calls[own.call]);
    if (is_first) first_of_call[own.call] = i + 1;
    shared |= !is_first;
    delay = own.start - calls[own.call].start;
    end = KS_MAX(end, own.end), least_delay = KS_MIN(least_delay, delay);
    early += delay < -CLOCK_TOLERANCE_NS;
  }
  check->any_shared |= shared;
  process->gpu_end = end, process->last_delay = delay, process->least_delay = least_delay;
  process->several_devices |= process->linked && process->device != device;
  process->device = device, process->early += early, process->linked += i - first;
  return i;
}

static bool follow_operations(checker *check) {
  const ks_model *model = check->model;
  if (model->operations.count >= INT32_MAX)
    return ks_fail(check->job, "the file has more than 2 billion events; record a shorter run");
  for (uint32_t i = 0, count = (uint32_t)model->operations.count; i < count;) {
    for (uint32_t limit = KS_MIN(count, i + POLLED); i < limit;) {
      const ks_operation *operation = &model->operations.items[i];
      if (operation->call == KS_NO_INDEX) {
        i++;
      } else if (ks_type_of(model, operation)->work == KS_COPY) {
        follow_copy(check, i++);
      } else {
        i = follow_kernels(check, i, limit);
      }
    }
    KS_TRY(ks_poll(check->job));
  }
  return true;
}

static bool note_launch(const checker *check, uint32_t number, bool counts_lost) {
  const ks_api_call *call = &check->model->host.calls.all.items[number];
  process_state *process = process_of(check, call);
  process->launches++;
  if (check->first_of_call[number]) {
    process->any_linked = true;
    process->lost_last = 0;
    return true;
  }
  int64_t id = ks_call_id(&check->model->host.calls, number);
  if (!counts_lost || process->capturing || call->failed || id == KS_NULL || id == 0) return true;
  process->lost_first += !process->any_linked;
  process->lost_last += process->any_linked;
  ks_lost_launch lost = {call->start, (uint32_t)(process - check->processes), number};
  return KS_PUSH(check->model->job, &check->model->doubts.lost, lost);
}

typedef struct {
  const ks_operation *first, *last;  // of its kernels since it last waited; else NULL
  int64_t launch_end;                // of its last launch call that has GPU rows
  const ks_operation *copy;          // that its last call made
  int64_t copy_stream;               // of the last copy that it waited for
} thread_state;

// A copy and then a wait, always on one stream, is a blocking copy: the two end together. Where the
// copy instead ends later by just the least delay of any kernel, both measure the clocks' offset.
static void follow_copy_wait(const checker *check, thread_state *thread, const ks_api_call *call) {
  process_state *process = process_of(check, call);
  int64_t stream = ks_type_of(check->model, thread->copy)->stream;
  int64_t overrun = thread->copy->end - call->end;
  process->copy_waits++;
  process->copy_overruns += stream == thread->copy_stream && overrun > CLOCK_TOLERANCE_NS &&
                            overrun - CLOCK_TOLERANCE_NS < process->least_delay &&
                            process->least_delay - CLOCK_TOLERANCE_NS < overrun;
  thread->copy_stream = stream;
}

static void follow_wait(process_state *process, thread_state *thread, const ks_api_call *call,
                        ks_call_role role) {
  bool whole_device = role == KS_AWAITS_DEVICE;
  if (whole_device || call->end > process->gpu_end) process->lost_last = 0;
  if (role == KS_AWAITS_COPY || !thread->last) return;
  note_wait(process, call, whole_device, (whole_device ? thread->last : thread->first)->start);
  thread->first = thread->last = NULL;
}

// Of one thread's launches of kernels in a row, only the first and the last tell anything. Gives
// how many lie between the two, if a call is the first.
static uint32_t count_plain_launches(const checker *check, uint32_t first) {
  const ks_calls *calls = &check->model->host.calls;
  const ks_api_call *all = calls->all.items;
  uint32_t end = first, limit = (uint32_t)KS_MIN(calls->all.count, (size_t)first + POLLED);
  while (end < limit && all[end].thread == all[first].thread &&
         check->first_of_call[end] - 1 < OF_COPY &&
         calls->kinds.items[all[end].name].role == KS_LAUNCHES_WORK)
    end++;
  return KS_MAX(end - first, 2) - 2;
}

static bool follow_calls(const checker *check) {
  const ks_model *model = check->model;
  const ks_calls *calls = &model->host.calls;
  size_t thread_count = model->host.threads.all.count;
  thread_state *threads = ks_alloc(check->job, thread_count, sizeof *threads);
  KS_TRY(threads);
  for (size_t i = 0; i < thread_count; i++)
    threads[i] = (thread_state){NULL, NULL, KS_NULL, NULL, KS_NULL};
  for (uint32_t i = 0, taken = 0; i < calls->all.count; i++, taken++) {
    const ks_api_call *call = &calls->all.items[i];
    thread_state *thread = &threads[call->thread];
    ks_call_role role = calls->kinds.items[call->name].role;
    uint32_t first = check->first_of_call[i];
    const ks_operation *kernel = first_of(check, i, false);
    if (kernel) thread->last = kernel;
    if (!thread->first) thread->first = thread->last;
    if ((role == KS_AWAITS_STREAM || role == KS_AWAITS_EVENT) && thread->copy)
      follow_copy_wait(check, thread, call);
    thread->copy = first_of(check, i, true);
    if (role == KS_LAUNCHES_WORK) {
      // The runtime's launch calls the driver's, and only one of the two has the rows.
      ks_lost_launches *lost = &check->model->doubts.lost;
      const ks_api_call *last =
          lost->count ? &calls->all.items[lost->items[lost->count - 1].call] : NULL;
      bool in_lost = last && last->thread == call->thread && call->start < last->end;
      lost->count -= in_lost && first;
      KS_TRY(note_launch(check, i, !in_lost && call->start >= thread->launch_end));
      if (first) thread->launch_end = call->end;
      uint32_t between = kernel && !in_lost ? count_plain_launches(check, i) : 0;
      process_of(check, call)->launches += between, i += between;
    } else if (role == KS_BEGINS_CAPTURE || role == KS_ENDS_CAPTURE) {
      int *capturing = &process_of(check, call)->capturing;
      *capturing = role == KS_BEGINS_CAPTURE ? *capturing + 1 : KS_MAX(*capturing - 1, 0);
    } else if (ks_role_blocks(role) || role == KS_AWAITS_COPY) {
      follow_wait(process_of(check, call), thread, call, role);
    }
    KS_TRY(ks_poll_step(check->job, taken));
  }
  return true;
}

// One among several that agree is a wrong time, and no wrong clock.
static bool is_lone(size_t odd, size_t all) {
  return odd == 1 && all > 3;
}

// A wait for one stream, or for one of several devices, may rightly return before the thread's
// launches start. But not every time, in a process of which no kernel ever starts promptly.
static int64_t find_offset(const process_state *process) {
  if (100 * process->early > MOST_EARLY_KERNELS_PCT * process->linked &&
      !is_lone(process->early, process->linked))
    return process->least_delay;
  if (!process->several_devices &&
      100 * process->certain_late > MOST_HASTY_WAITS_PCT * process->certain_waits &&
      !is_lone(process->certain_late, process->certain_waits))
    return process->lateness;
  if (!process->linked || process->least_delay <= CLOCK_TOLERANCE_NS) return 0;
  bool all_late = process->waits && process->late == process->waits;
  bool measured = 2 * process->copy_overruns > process->copy_waits;
  return all_late || measured || process->least_delay > deepest_queue_ns ? process->least_delay : 0;
}

static void judge_clocks(const checker *check) {
  ks_model *model = check->model;
  const ks_keys *pids = &model->host.threads.processes;
  for (size_t i = 0, process; i < model->types.count; i++) {
    ks_operation_type *type = &model->types.items[i];
    type->off_clock =
        ks_keys_find(pids, &type->pid, &process) && find_offset(&check->processes[process]);
  }
  for (size_t i = 0; i < pids->count; i++) {
    int64_t offset = find_offset(&check->processes[i]);
    if (!offset) continue;
    model->doubts.clock_offset = offset;
    model->doubts.off_clock += check->processes[i].linked;
  }
}

static int compare_lost(const void *left, const void *right, void *context) {
  (void)context;
  const ks_lost_launch *a = left, *b = right;
  return a->process != b->process ? KS_COMPARE(a->process, b->process)
                                  : KS_COMPARE(a->start, b->start);
}

static bool sort_lost(const checker *check) {
  ks_lost_launches *lost = &check->model->doubts.lost;
  return ks_sort(check->job, lost->items, lost->count, sizeof *lost->items, compare_lost, NULL);
}

// A kernel with the id 0, as RCCL's can be, is that of an earlier launch which seems to have none.
static bool excuse_unnumbered(const checker *check) {
  ks_model *model = check->model;
  ks_lost_launches *lost = &model->doubts.lost;
  const ks_keys *pids = &model->host.threads.processes;
  size_t *next = ks_alloc(check->job, pids->count, sizeof *next), kept = 0, process;
  KS_TRY(next);
  for (size_t i = lost->count; i--;) next[lost->items[i].process] = i;
  for (const ks_orphan *orphan = model->orphans.items; orphan < KS_END(&model->orphans); orphan++) {
    const ks_operation *kernel = &model->operations.items[orphan->operation];
    const ks_operation_type *type = ks_type_of(model, kernel);
    if (orphan->correlation != 0 || type->work == KS_COPY ||
        !ks_keys_find(pids, &type->pid, &process) || next[process] == lost->count)
      continue;
    ks_lost_launch *launch = &lost->items[next[process]];
    if (launch->process != process || launch->start > kernel->start) continue;
    launch->call = KS_NO_INDEX;
    next[process]++;
  }
  for (size_t i = 0; i < lost->count; i++) {
    if (lost->items[i].call != KS_NO_INDEX) lost->items[kept++] = lost->items[i];
  }
  lost->count = kept;
  return true;
}

// Far enough from its call to change the span, and for no clock's error or queue to explain it.
// A GPU may work on long after the last call, but does not begin to then.
static void find_wild_times(const checker *check) {
  enum { LEAST_EARLY_NS = 1000000, LEAST_LATE_NS = 1000000000 };
  ks_model *model = check->model;
  const ks_api_calls *calls = &model->host.calls.all;
  if (!calls->count) return;
  int64_t host_end = calls->items[calls->count - 1].end;
  int64_t span = host_end - calls->items[0].start;
  int64_t early = KS_MAX(span / 10, LEAST_EARLY_NS), late = KS_MAX(span, LEAST_LATE_NS);
  bool any = false;
  for (size_t i = 0; i < model->host.threads.processes.count; i++) {
    const process_state *process = &check->processes[i];
    if (find_offset(process)) return;
    any |= process->linked && (process->least_delay < -early || process->gpu_end - host_end > late);
  }
  ks_interval sound = {INT64_MAX, INT64_MIN};
  const ks_operation *end = KS_END(&model->operations);
  for (const ks_operation *own = model->operations.items; any && own < end; own++) {
    const ks_api_call *call = ks_call_of(model, own);
    // What follows it on its stream has ended long before it.
    const ks_operation *next = own + 1 < end ? own + 1 : NULL;
    bool outlasts = next && own->end - host_end > late && own->end - next->end > late &&
                    ks_type_of(model, next)->stream == ks_type_of(model, own)->stream &&
                    ks_type_of(model, next)->device == ks_type_of(model, own)->device &&
                    ks_type_of(model, next)->pid == ks_type_of(model, own)->pid;
    if (outlasts || (call && call->start - own->start > early) ||
        (sound.start <= sound.end && own->start - KS_MAX(host_end, sound.end) > late)) {
      model->doubts.wild++;
    } else {
      sound = (ks_interval){KS_MIN(sound.start, own->start), KS_MAX(sound.end, own->end)};
    }
  }
  model->doubts.sound_time = sound;
}

// A recording that starts or stops mid-run cuts off the last launches that were still queued, and
// a few more at either end. One that the program waited for was not cut off.
static bool excuse_edges(const checker *check) {
  ks_lost_launches *lost = &check->model->doubts.lost;
  size_t kept = 0;
  for (size_t first = 0, end = 0; first < lost->count; first = end) {
    const process_state *process = &check->processes[lost->items[first].process];
    while (end < lost->count && lost->items[end].process == lost->items[first].process) end++;
    size_t few = process->launches * MOST_CUT_OFF_PCT / 100, from = first, to = end;
    size_t last_ones = end - KS_MIN(process->lost_last, end - first), queued = last_ones;
    // A GPU that is far behind may have been cut off in the middle of a long kernel.
    while (queued < end && process->linked &&
           lost->items[queued].start - process->gpu_end < KS_MAX(process->last_delay, 0))
      queued++;
    if (end - queued <= few) to = last_ones;
    if (process->lost_first <= few) from += process->lost_first;
    for (size_t i = from; i < to; i++) lost->items[kept++] = lost->items[i];
  }
  lost->count = kept;
  return true;
}

static bool check_calls(checker *check) {
  ks_model *model = check->model;
  size_t count = model->host.threads.processes.count;
  check->processes = ks_alloc(check->job, count, sizeof(process_state));
  check->first_of_call = ks_alloc(check->job, model->host.calls.all.count, sizeof(uint32_t));
  KS_TRY(check->processes && check->first_of_call);
  for (size_t i = 0; i < count; i++)
    check->processes[i] =
        (process_state){.least_delay = INT64_MAX, .lateness = INT64_MAX, .gpu_end = INT64_MIN};
  KS_TRY(follow_operations(check) && follow_calls(check) && sort_lost(check) &&
         excuse_edges(check) && excuse_unnumbered(check) &&
         ks_find_short_replays(model, check->job) && sort_lost(check));
  find_wild_times(check);
  for (size_t i = 0; i < count; i++) model->doubts.launch_calls += check->processes[i].launches;
  return true;
}

static void mark_shared_calls(const checker *check) {
  ks_operations *operations = &check->model->operations;
  for (size_t i = 0; i < operations->count; i++) {
    ks_operation *operation = &operations->items[i];
    operation->shares_call = operation->call != KS_NO_INDEX &&
                             check->first_of_call[operation->call] != i + 1 &&
                             ks_type_of(check->model, operation)->work != KS_COPY;
  }
}

bool ks_check_overlap(ks_model *model, ks_job *job) {
  size_t count = model->names[KS_DEMANGLED].all.count, launches = 0, within = 0;
  struct {
    double total, overlap;
  } *kernels = ks_alloc(job, count, sizeof *kernels), all = {0};
  ks_stream_sweep sweep;
  KS_TRY(kernels && ks_stream_sweep_make(&sweep, job, model));
  for (size_t i = 0; i < model->operations.count; i++) {
    const ks_operation *launch = &model->operations.items[i];
    const ks_operation_type *type = ks_type_of(model, launch);
    if (type->work == KS_COPY) continue;
    int64_t duration = launch->end - launch->start, own = ks_exclusive_time(&sweep, launch);
    kernels[type->names[KS_DEMANGLED]].total += (double)duration;
    if (own < duration)
      kernels[type->names[KS_DEMANGLED]].overlap += (double)(duration - own), launches++,
          within += !own;
    KS_TRY(ks_poll_step(job, i));
  }
  for (size_t i = 0; i < count; i++)
    all.total += kernels[i].total, all.overlap += kernels[i].overlap;
  bool matters = 100 * all.overlap >= LEAST_OVERLAP_PCT * all.total;
  for (size_t i = 0; i < count; i++)
    matters |= 100 * kernels[i].total >= LEAST_OVERLAP_PCT * all.total &&
               100 * kernels[i].overlap >= LEAST_KERNEL_OVERLAP_PCT * kernels[i].total;
  model->doubts.overlapping = matters ? launches : 0;
  model->doubts.overlap_is_waiting =
      matters && launches && 100 * within <= MOST_WITHIN_PCT * launches;
  model->doubts.overlap_pct = all.overlap > 0 ? 100 * all.overlap / all.total : 0;
  return true;
}

// Processes that run kernels on one device number during the same stretch of time.
static bool check_devices(ks_model *model, ks_job *job) {
  ks_lanes lanes;
  KS_TRY(ks_lanes_make(&lanes, job, model, KS_PID));
  if (lanes.all.count < 2) return true;
  struct lane_use {
    int64_t end;
    bool begun, clashes;
  } *uses = ks_alloc(job, lanes.all.count, sizeof *uses);
  size_t *last_to_end = ks_alloc(job, lanes.all.count, sizeof *last_to_end);  // a lane, by device
  ks_keys devices = {.job = job, .width = 1};
  KS_TRY(uses && last_to_end);
  const ks_operation *first = model->operations.items, *end = first + model->operations.count;
  for (const ks_operation *launch = first; launch < end; launch++) {
    if (ks_type_of(model, launch)->work != KS_COPY)
      uses[lanes.of_type[launch->type]].end = launch->end;
  }
  for (const ks_operation *launch = first; launch < end; launch++) {
    size_t lane = lanes.of_type[launch->type], known = devices.count, device;
    struct lane_use *use = &uses[lane];
    if (ks_type_of(model, launch)->work == KS_COPY || use->begun) continue;
    use->begun = true;
    KS_TRY(ks_keys_add(&devices, &ks_type_of(model, launch)->device, &device));
    if (device == known) last_to_end[device] = lane;
    struct lane_use *other = &uses[last_to_end[device]];
    if (other != use && other->end > launch->start) use->clashes = other->clashes = true;
    if (use->end > other->end) last_to_end[device] = lane;
  }
  for (size_t i = 0; i < lanes.all.count; i++) model->doubts.clashing += uses[i].clashes;
  return true;
}

bool ks_check_calls(ks_model *model, const ks_trace *trace, ks_call_checks *found) {
  checker check = {.job = trace->job, .model = model};
  KS_TRY(check_calls(&check));
  *found = (ks_call_checks){check.processes, check.first_of_call, check.any_shared, check.job};
  return !trace->devices_may_clash || check_devices(model, trace->job);
}

void ks_call_checks_apply(ks_model *model, const ks_call_checks *found) {
  checker check = {found->job, model, found->processes, found->first_of_call, found->any_shared};
  judge_clocks(&check);
  if (check.any_shared) mark_shared_calls(&check);
  ks_free(check.job, check.first_of_call);
}

const ks_api_call *ks_lost_launch_between(const ks_model *model, uint32_t process, int64_t from,
                                          int64_t to) {
  const ks_lost_launches *lost = &model->doubts.lost;
  size_t low = ks_sorted_before(lost->items, lost->count, sizeof *lost->items, compare_lost,
                                &(ks_lost_launch){.start = from, .process = process});
  bool found =
      low < lost->count && lost->items[low].process == process && lost->items[low].start < to;
  return found ? &model->host.calls.all.items[lost->items[low].call] : NULL;
}
