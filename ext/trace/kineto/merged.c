// Traces of several ranks that a tool has merged into one.
//
// PyTorch's profiler records one process, and a GPU's event does not name it. Each rank counts its
// own correlation ids, and on another node may have the same pid and device. Some tools put a label
// into every pid, as in "[TP01] 500". Others only join the events, or sort them by time.
#include "trace/kineto/kineto.h"
#include "util/sort.h"

enum {
  // Until the file is read, a pid with a label is far below 0, and has its code in the upper half.
  LABEL_SHIFT = 32,
  NUMBERED_LABEL = 1 << 29,  // the rest of the code is its one number; else a hash

  PID_STRIDE = 10000000,  // is added to a pid that another rank has: more than any system's
  MOST_CANDIDATES = 64,   // processes that are weighed for each GPU: more than a node has
  NEAR_BEST_PCT = 98,     // timestamps may put a few kernels before their calls
};

#define ANY_PID INT64_C(0xFFFFFFFF)

static ks_slice take_digits(ks_slice *text) {
  const char *at = text->bytes, *end = ks_slice_end(*text);
  while (at < end && !ks_is_digit(*at)) at++;
  const char *start = at;
  while (at < end && ks_is_digit(*at)) at++;
  *text = ks_slice_between(at, end);
  return ks_slice_between(start, at);
}

int64_t ks_kineto_labelled_id(ks_slice text) {
  if (!text.size) return KS_NULL;
  // The id comes first, as in "500_rank1", or else last.
  ks_slice rest = text, id = take_digits(&rest), other = {0};
  size_t others = 0;
  for (ks_slice next; (next = take_digits(&rest)).size; others++) {
    other = id.bytes == text.bytes ? next : id;
    if (id.bytes != text.bytes) id = next;
  }
  int64_t number = ks_json_integer(id), rank = others == 1 ? ks_json_integer(other) : KS_NULL;
  if (!others || number < 0 || number >= ANY_PID) return KS_NULL;
  int64_t label = ks_hash_text(ks_hash_text(0, ks_slice_between(text.bytes, id.bytes)),
                               ks_slice_between(ks_slice_end(id), ks_slice_end(text))) %
                      (NUMBERED_LABEL - 1) +
                  1;
  if (rank >= 0 && rank < NUMBERED_LABEL) label = NUMBERED_LABEL + rank;
  return INT64_MIN | label << LABEL_SHIFT | number;
}

static int64_t label_of(int64_t id) {
  return id < -KS_TIME_LIMIT ? (id & INT64_MAX) >> LABEL_SHIFT : 0;
}

int64_t ks_kineto_plain_id(int64_t id) {
  return label_of(id) ? id & ANY_PID : id;
}

int64_t ks_kineto_guess_process(const ks_chrome_part *part, int64_t gpu_id) {
  return label_of(gpu_id) ? gpu_id | ANY_PID : part->latest;
}

// The records of the GPUs, by their fields.
typedef struct {
  int64_t *pid;
  int64_t start, device, correlation;
} gpu_record;

static const ks_record_kind gpu_kinds[] = {KS_KERNEL_RECORDS, KS_COPY_RECORDS, KS_WAIT_RECORDS,
                                           KS_COLLECTIVE_RECORDS};

static gpu_record fields_of(ks_record *record, ks_record_kind kind) {
#define FIELDS(own)                                          \
  (gpu_record) {                                             \
    &(own).pid, (own).start, (own).device, (own).correlation \
  }
  return kind == KS_KERNEL_RECORDS ? FIELDS(record->launch)
         : kind == KS_COPY_RECORDS ? FIELDS(record->copy)
         : kind == KS_WAIT_RECORDS ? FIELDS(record->wait)
                                   : FIELDS(record->collective);
}

typedef struct {
  int64_t start, pid;
  size_t id;  // among the correlations
} launch_call;

typedef struct {
  ks_job *job;
  ks_store *store;
  ks_record_kind kind;  // being revised

  ks_keys processes;  // that make calls
  size_t runs;        // of calls that are of one process
  ks_keys labels;
  KS_VECTOR(int64_t) labelled;  // by label: its process, or KS_NULL where it has several

  // Where events are not told apart by their labels or their order.
  KS_VECTOR(launch_call) calls;  // by correlation and start
  ks_keys correlations;
  size_t *first_calls, *turns;  // by those
  ks_keys lanes;                // by label and device
  int64_t *owners;              // by those

  ks_keys pids, taken;  // as read; as handed out
} untangler;

static bool list_processes(untangler *all) {
  const ks_records *records = &all->store->records;
  int64_t last = KS_NULL;
  for (size_t i = 0, number; i < ks_records_count(records, KS_CALL_RECORDS); i++) {
    ks_call_record call;
    ks_records_get(records, KS_CALL_RECORDS, i, 1, &call);
    KS_TRY(ks_poll_step(all->job, i));
    if (call.pid == last || call.pid == KS_NULL) continue;
    last = call.pid;
    all->runs++;
    KS_TRY(ks_keys_add(&all->processes, &call.pid, &number) &&
           ks_keys_add(&all->labels, (int64_t[]){label_of(call.pid)}, &number) &&
           (number < all->labelled.count || KS_PUSH(all->job, &all->labelled, call.pid)));
    if (all->labelled.items[number] != call.pid) all->labelled.items[number] = KS_NULL;
  }
  return true;
}

static bool list_launch_calls(untangler *all) {
  const ks_records *records = &all->store->records;
  for (size_t i = 0, id; i < ks_records_count(records, KS_CALL_RECORDS); i++) {
    ks_call_record call;
    ks_records_get(records, KS_CALL_RECORDS, i, 1, &call);
    const char *name = ks_records_text(records, call.name);
    if (!name || call.pid == KS_NULL || !(strstr(name, "Launch") || strstr(name, "Mem"))) continue;
    KS_TRY(ks_keys_add(&all->correlations, &call.correlation, &id) && ks_poll_step(all->job, i) &&
           KS_PUSH(all->job, &all->calls, (launch_call){call.start, call.pid, id}));
  }
  size_t count = all->correlations.count;
  KS_TRY(ks_sort_by_key(all->job, all->calls.items, all->calls.count, sizeof(launch_call), 0) &&
         ks_sort_by_key(all->job, all->calls.items, all->calls.count, sizeof(launch_call),
                        offsetof(launch_call, id)) &&
         (all->first_calls = ks_alloc(all->job, count + 1, sizeof(size_t))) &&
         (all->turns = ks_alloc(all->job, count, sizeof(size_t))));
  for (size_t i = 0; i < all->calls.count; i++)
    all->first_calls[all->calls.items[i].id + 1] = i + 1;
  return true;
}

typedef struct {
  int64_t device;
  size_t lane;
  size_t votes[MOST_CANDIDATES];  // by process: the kernels that it can have launched
} ballot;

typedef KS_VECTOR(ballot) ballots;

static bool count_votes(untangler *all, ballots *lanes) {
  const ks_records *records = &all->store->records;
  for (size_t i = 0, lane, id, process; i < ks_records_count(records, KS_KERNEL_RECORDS); i++) {
    ks_launch kernel;
    ks_records_get(records, KS_KERNEL_RECORDS, i, 1, &kernel);
    KS_TRY(ks_keys_add(&all->lanes, (int64_t[]){label_of(kernel.pid), kernel.device}, &lane) &&
           (lane < lanes->count || KS_PUSH(all->job, lanes, (ballot){kernel.device, lane, {0}})) &&
           ks_poll_step(all->job, i));
    if (!ks_keys_find(&all->correlations, &kernel.correlation, &id)) continue;
    size_t end = KS_MIN(all->first_calls[id + 1], all->first_calls[id] + MOST_CANDIDATES);
    for (const launch_call *call = &all->calls.items[all->first_calls[id]];
         call < all->calls.items + end && call->start <= kernel.start; call++) {
      if (label_of(call->pid) == label_of(kernel.pid) &&
          ks_keys_find(&all->processes, &call->pid, &process) && process < MOST_CANDIDATES)
        lanes->items[lane].votes[process]++;
    }
  }
  return ks_sort_by_key(all->job, lanes->items, lanes->count, sizeof(ballot), 0);
}

// Of the free processes that fit a GPU as well as any, the lowest, and how many there are.
static size_t count_fitting(const untangler *all, const ballot *lane, const bool *busy,
                            size_t *lowest) {
  size_t most = 0, count = 0;
  for (size_t i = 0; i < all->processes.count; i++)
    most = KS_MAX(most, busy[i] ? 0 : lane->votes[i]);
  for (size_t i = 0; most && i < all->processes.count; i++) {
    if (busy[i] || 100 * lane->votes[i] < NEAR_BEST_PCT * most) continue;
    if (!count++ || *ks_keys_at(&all->processes, i) < *ks_keys_at(&all->processes, *lowest))
      *lowest = i;
  }
  return count;
}

// The GPU with the least choice chooses first. Launchers start ranks in the order of their GPUs, so
// that breaks ties.
static bool elect_owners(untangler *all, const ballots *lanes) {
  bool busy[MOST_CANDIDATES] = {0};
  KS_TRY(all->owners = ks_alloc(all->job, lanes->count, sizeof *all->owners));
  for (size_t i = 0; i < lanes->count; i++) all->owners[i] = KS_NULL;
  for (size_t round = 0; round < all->processes.count; round++) {
    size_t fewest = SIZE_MAX, lane = 0, process = 0;
    for (const ballot *own = lanes->items; own < KS_END(lanes); own++) {
      size_t lowest = 0,
             count = all->owners[own->lane] == KS_NULL ? count_fitting(all, own, busy, &lowest) : 0;
      if (count && count < fewest) fewest = count, lane = own->lane, process = lowest;
    }
    if (fewest == SIZE_MAX) break;
    all->owners[lane] = *ks_keys_at(&all->processes, process);
    busy[process] = true;
  }
  return true;
}

static bool weigh_processes(untangler *all) {
  static const ks_loss tangled = {
      .count = 1,
      .kind = "shared_device",
      .message = "Several ranks' traces were merged and sorted, and their GPUs' events cannot be "
                 "told apart. Kernel times hold, but figures for a GPU, a step or a rank do not; "
                 "give the ranks' own files."};
  ballots lanes = {0};
  KS_TRY(list_launch_calls(all));
  if (all->calls.count == all->correlations.count) return true;
  KS_TRY(count_votes(all, &lanes));
  if (lanes.count <= 1) return true;
  if (lanes.count >= all->processes.count && all->processes.count <= MOST_CANDIDATES)
    return elect_owners(all, &lanes);
  all->store->devices_may_clash = true;
  return KS_PUSH(&all->store->records.job, &all->store->losses, tangled);
}

static bool revise_process(void *context, ks_record *record) {
  untangler *all = context;
  gpu_record own = fields_of(record, all->kind);
  int64_t label = label_of(*own.pid);
  size_t found;
  if (all->kind == KS_COLLECTIVE_RECORDS && record->collective.tid != KS_NULL) return true;
  if (label && ks_keys_find(&all->labels, &label, &found) &&
      all->labelled.items[found] != KS_NULL) {
    *own.pid = all->labelled.items[found];
  } else if (all->owners && ks_keys_find(&all->lanes, (int64_t[]){label, own.device}, &found) &&
             all->owners[found] != KS_NULL) {
    *own.pid = all->owners[found];
  } else if (all->turns && ks_keys_find(&all->correlations, &own.correlation, &found)) {
    // All have one device number, so the n-th with an id is taken to be of the n-th call.
    size_t first = all->first_calls[found], count = all->first_calls[found + 1] - first;
    *own.pid = all->calls.items[first + all->turns[found]++ % count].pid;
  }
  return true;
}

static bool drop_label(void *context, int64_t *pid, int64_t *device) {
  (void)device;
  untangler *all = context;
  size_t number, same;
  if (!label_of(*pid)) return true;
  KS_TRY(ks_keys_add(&all->pids, pid, &number));
  if (number == all->taken.count) {
    // A rank of which only the GPU's events are there has no pid.
    int64_t plain = (*pid & ANY_PID) == ANY_PID ? 0 : *pid & ANY_PID, label = label_of(*pid);
    if (ks_keys_find(&all->taken, &plain, &same)) plain += PID_STRIDE * (int64_t)number;
    while (ks_keys_find(&all->taken, &plain, &same)) plain += PID_STRIDE;
    bool is_rank = label >= NUMBERED_LABEL && (!ks_keys_find(&all->labels, &label, &same) ||
                                               all->labelled.items[same] != KS_NULL);
    KS_TRY(ks_keys_add(&all->taken, &plain, &same) &&
           (!is_rank || KS_PUSH(&all->store->records.job, &all->store->placement.ranks,
                                (ks_process_rank){plain, label - NUMBERED_LABEL})));
  }
  *pid = *ks_keys_at(&all->taken, number);
  return true;
}

static bool drop_askers_label(void *context, ks_record *record) {
  return drop_label(context, &record->note.values[KS_ASKER], NULL);
}

// Frames are not always read, so they must add no process.
static bool drop_frames_label(void *context, ks_record *record) {
  const untangler *all = context;
  size_t number;
  if (!label_of(record->code.pid)) return true;
  KS_TRY(ks_keys_find(&all->pids, &record->code.pid, &number));
  record->code.pid = *ks_keys_at(&all->taken, number);
  return true;
}

static bool note_process(void *tally, int64_t *pid, int64_t *device) {
  (void)device;
  ks_chrome_note(tally, KS_CALLERS, *pid);
  return true;
}

static bool drop_labels(untangler *all, ks_chrome_tally *tally) {
  ks_records *records = &all->store->records;
  tally->extremes[KS_CALLERS].least = tally->extremes[KS_CALLERS].greatest = KS_NULL;
  return ks_records_revise_places(records, drop_label, all) &&
         ks_records_revise(records, KS_NOTES, drop_askers_label, all) &&
         ks_records_revise(records, KS_CODE_RECORDS, drop_frames_label, all) &&
         ks_records_revise_places(records, note_process, tally);
}

bool ks_kineto_untangle(ks_job *job, ks_store *store, ks_chrome_tally *tally) {
  bool labelled = tally->signs & KS_HAS_LABELS;
  if (!labelled && !ks_kineto_has_several_processes(tally)) return true;
  ks_keys single = {.job = job, .width = 1};
  untangler all = {job,
                   store,
                   .processes = single,
                   .labels = single,
                   .correlations = single,
                   .lanes = {.job = job, .width = 2},
                   .pids = single,
                   .taken = single};
  KS_TRY(list_processes(&all));
  bool by_votes =
      labelled ? all.labels.count < all.processes.count : all.runs > all.processes.count;
  KS_TRY(!by_votes || weigh_processes(&all));
  for (size_t i = 0; (labelled || by_votes) && i < KS_COUNT(gpu_kinds); i++) {
    all.kind = gpu_kinds[i];
    if (all.turns) memset(all.turns, 0, all.correlations.count * sizeof *all.turns);
    KS_TRY(ks_records_revise(&store->records, all.kind, revise_process, &all));
  }
  // What the file says of its rank is true of one of them at most.
  store->placement.ranks.count = 0;
  KS_TRY(!labelled || drop_labels(&all, tally));
  store->placement.is_merged = ks_kineto_has_several_processes(tally);
  if (store->placement.is_merged) store->description.rank = NULL;
  return true;
}

typedef struct {
  ks_store *store;
  ks_keys places;  // by process and device
  ks_keys devices;
  KS_VECTOR(int64_t) users;    // by device: so far
  KS_VECTOR(int64_t) numbers;  // by place
  int64_t stride;
} device_numbers;

static bool note_device(void *context, int64_t *pid, int64_t *device) {
  device_numbers *all = context;
  ks_job *job = all->places.job;
  size_t place, number;
  if (!device || *device < 0 || *device > INT32_MAX) return true;
  KS_TRY(ks_keys_add(&all->places, (int64_t[]){*pid, *device}, &place));
  if (place < all->numbers.count) return true;
  all->stride = KS_MAX(all->stride, *device + 1);
  return ks_keys_add(&all->devices, device, &number) &&
         (number < all->users.count || KS_PUSH(job, &all->users, 0)) &&
         KS_PUSH(job, &all->numbers, all->users.items[number]++);
}

static bool renumber_device(void *context, int64_t *pid, int64_t *device) {
  const device_numbers *all = context;
  size_t place;
  if (device && ks_keys_find(&all->places, (int64_t[]){*pid, *device}, &place))
    *device += all->stride * all->numbers.items[place];
  return true;
}

bool ks_kineto_separate_gpus(ks_job *job, ks_store *store) {
  if (!store->placement.is_merged || store->devices_may_clash) return true;
  device_numbers all = {store, {.job = job, .width = 2}, .devices = {.job = job, .width = 1}};
  KS_TRY(ks_records_revise_places(&store->records, note_device, &all));
  if (all.places.count == all.devices.count) return true;
  // The file lists GPUs that no rank used, and a tool may list them once for each rank.
  ks_gpus listed = store->gpus;
  store->gpus = (ks_gpus){0};
  for (size_t i = 0; listed.count && i < all.places.count; i++) {
    ks_gpu gpu = ks_gpus_find(&listed, ks_keys_at(&all.places, i)[1]);
    gpu.device = ks_keys_at(&all.places, i)[1] + all.stride * all.numbers.items[i];
    KS_TRY(KS_PUSH(&store->records.job, &store->gpus, gpu));
  }
  return ks_records_revise_places(&store->records, renumber_device, &all);
}
