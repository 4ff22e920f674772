// XLA draws a line for each stream, for each thread, and for views that repeat the streams' work.
#include "names/step_name.h"
#include "trace/xla/xla.h"
#include "util/sort.h"

// Where processes have no names: GPU N is N + 1, and the host is above them all.
enum { LAST_GPU_PID = 500 };

enum { MOST_REGISTERS = 512 };

typedef struct {
  int64_t tid, start, end;
  size_t row;
  bool is_runtime, is_jit, is_capture;
} span;

typedef struct {
  ks_job *job;
  ks_store *store;
  ks_keys lines;  // by pid and tid; a process has no tid
  KS_VECTOR(ks_slice) names;
  bool on_rocm;
  int64_t step_domain;
  bool *kept;  // by row of the ranges
  size_t row;
  KS_VECTOR(span) captures;  // by thread and time
} sorter;

static bool read_names(sorter *all) {
  const ks_records *records = &all->store->records;
  for (size_t i = 0, number; i < ks_records_count(records, KS_NOTES); i++) {
    ks_note note;
    ks_records_get(records, KS_NOTES, i, 1, &note);
    const char *name = ks_records_text(records, note.text);
    if (!name) continue;
    KS_TRY(ks_keys_add(&all->lines, note.values, &number) && ks_poll_step(all->job, i));
    if (number == all->names.count) KS_TRY(KS_PUSH(all->job, &all->names, ks_slice_of(name)));
    if (strstr(name, "/device:TPU:")) all->store->why_no_work = KS_UNREAD_DEVICE("this TPU");
    // CUPTI's collector calls them Compute.
    all->on_rocm |= strstr(name, "Stream #") && strstr(name, "(Kernel");
  }
  return true;
}

static ks_slice name_of(const sorter *all, int64_t pid, int64_t tid) {
  size_t number;
  return ks_keys_find(&all->lines, (int64_t[]){pid, tid}, &number) ? all->names.items[number]
                                                                   : (ks_slice){0};
}

static int64_t number_after(ks_slice name, const char *word) {
  const char *at = ks_slice_find(name, word);
  if (!at) return KS_NULL;
  const char *start = at += strlen(word);
  while (ks_is_digit(*at)) at++;
  return ks_json_integer(ks_slice_between(start, at));
}

static int64_t device_of(const sorter *all, int64_t pid) {
  ks_slice name = name_of(all, pid, KS_NULL);
  if (name.bytes) return number_after(name, "/device:GPU:");
  return pid >= 1 && pid <= LAST_GPU_PID ? pid - 1 : KS_NULL;
}

static bool is_host(const sorter *all, int64_t pid) {
  ks_slice name = name_of(all, pid, KS_NULL);
  return name.bytes ? !ks_slice_find(name, "/device:") : pid > LAST_GPU_PID;
}

// The file does not say which process it is of.
static bool place_on_gpu(const sorter *all, int64_t *pid, int64_t *device, int64_t *stream) {
  ks_slice line = name_of(all, *pid, *stream);
  *device = device_of(all, *pid);
  *pid = KS_NULL;
  if (line.bytes) *stream = ks_slice_starts(line, "Stream #") ? number_after(line, "#") : KS_NULL;
  return *device != KS_NULL && *stream != KS_NULL;
}

static bool revise_kernel(void *all, ks_record *record) {
  ks_launch *launch = &record->launch;
  // Some versions leave these unset, at least on ROCm.
  if (launch->registers > MOST_REGISTERS ||
      (((sorter *)all)->on_rocm && launch->registers != KS_NULL))
    launch->registers = launch->static_shared = KS_NULL;
  return place_on_gpu(all, &launch->pid, &launch->device, &launch->stream);
}

static bool revise_copy(void *all, ks_record *record) {
  return place_on_gpu(all, &record->copy.pid, &record->copy.device, &record->copy.stream);
}

static bool revise_call(void *all, ks_record *record) {
  KS_TRY(is_host(all, record->call.pid));
  record->call.pid = KS_NULL;
  return true;
}

// XLA's own pools of threads run no annotation.
static bool revise_range(void *all, ks_record *record) {
  static const char *const pools[] = {"tf_", "py_xla_", "pjrt", "collective_ops"};
  ks_slice line = name_of(all, record->range.pid, record->range.tid);
  for (size_t i = 0; i < KS_COUNT(pools); i++) KS_TRY(!ks_slice_starts(line, pools[i]));
  KS_TRY(is_host(all, record->range.pid));
  record->range.pid = KS_NULL;
  if (record->range.domain != KS_NULL) record->range.domain = ((const sorter *)all)->step_domain;
  return true;
}

static bool is_capital(char c) {
  return c >= 'A' && c <= 'Z';
}

// The runtime names most of its own events after C++ methods.
static bool is_runtime(const char *name) {
  const char *colons = strstr(name, "::");
  return (colons && is_capital(name[0]) && is_capital(colons[2])) ||
         ks_list_find("Wait for donation holds, Wait for usage holds, RecordUsage",
                      ks_slice_of(name)) >= 0;
}

static span span_of(const ks_records *records, size_t row) {
  ks_range_record range;
  ks_records_get(records, KS_RANGE_RECORDS, row, 1, &range);
  const char *name = ks_records_text(records, range.name);
  return (span){range.tid,
                range.start,
                range.end,
                row,
                name && is_runtime(name),
                name && ks_slice_starts(ks_slice_of(name), "PjitFunction("),
                name && ks_list_find("command_buffer::initialize, command_buffer::update",
                                     ks_slice_of(name)) >= 0};
}

static int compare_spans(const void *left, const void *right, void *context) {
  (void)context;
  const span *a = left, *b = right;
  if (a->tid != b->tid) return KS_COMPARE(a->tid, b->tid);
  return a->start != b->start ? KS_COMPARE(a->start, b->start) : KS_COMPARE(b->end, a->end);
}

static bool is_kept(void *context, ks_record *record) {
  (void)record;
  sorter *all = context;
  return all->kept[all->row++];
}

// Annotations look just like the runtime's events, but those lie inside a call into the runtime.
// The main thread is the one that spends longest in what remains.
static bool drop_runtime_events(sorter *all) {
  ks_records *records = &all->store->records;
  size_t count = ks_records_count(records, KS_RANGE_RECORDS);
  span *spans = ks_alloc(all->job, count, sizeof *spans);
  KS_TRY(spans && (all->kept = ks_alloc(all->job, count, sizeof *all->kept)));
  for (size_t i = 0; i < count; i++) spans[i] = span_of(records, i);
  KS_TRY(ks_sort(all->job, spans, count, sizeof *spans, compare_spans, NULL));
  double time = 0, longest = -1;
  for (const span *next = spans, *call = NULL; next < spans + count; next++) {
    if (next > spans && next->tid != next[-1].tid) call = NULL, time = 0;
    KS_TRY(!next->is_capture || KS_PUSH(all->job, &all->captures, *next));
    if (call && next->end <= call->end) continue;
    if (next->is_runtime || next->is_jit) call = next;
    if (next->is_runtime) continue;
    all->kept[next->row] = true;
    if ((time += (double)next->end - (double)next->start) <= longest) continue;
    longest = time;
    all->store->main_tid = next->tid;
  }
  return ks_records_revise(records, KS_RANGE_RECORDS, is_kept, all);
}

// While XLA records a graph, its launches run nothing. No call says so, since the capture's own
// calls are not traced.
static bool unlink_if_captured(void *context, ks_record *record) {
  const sorter *all = context;
  span own = {.tid = record->call.tid, .start = record->call.start, .end = INT64_MIN};
  size_t low =
      ks_sorted_before(all->captures.items, all->captures.count, sizeof own, compare_spans, &own);
  const span *last = low ? &all->captures.items[low - 1] : NULL;
  if (last && last->tid == own.tid && record->call.end <= last->end)
    record->call.correlation = KS_NULL;
  return true;
}

bool ks_xla_sort_out(ks_job *job, ks_store *store, bool *on_rocm) {
  sorter all = {.job = job, .store = store, .lines = {.job = job, .width = 2}, .on_rocm = *on_rocm};
  ks_records *records = &store->records;
  KS_TRY(read_names(&all) &&
         ks_records_name(records, KS_RANGE_RECORDS, ks_slice_of(KS_STEP_DOMAIN), &all.step_domain));
  *on_rocm = all.on_rocm;
  return ks_records_revise_forms(records, KS_KERNEL_RECORDS, revise_kernel, &all) &&
         ks_records_revise_forms(records, KS_COPY_RECORDS, revise_copy, &all) &&
         ks_records_revise_forms(records, KS_CALL_RECORDS, revise_call, &all) &&
         ks_records_revise_forms(records, KS_RANGE_RECORDS, revise_range, &all) &&
         drop_runtime_events(&all) &&
         (!all.captures.count ||
          ks_records_revise(records, KS_CALL_RECORDS, unlink_if_captured, &all));
}
