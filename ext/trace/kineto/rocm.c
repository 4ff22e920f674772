// What Kineto gets wrong on ROCm, and the rest of the trace can put right.
#include "trace/kineto/kineto.h"
#include "util/sort.h"

// Where each process has run kernels, or copied to.
typedef struct {
  ks_keys keys;  // by process, stream and device; the last two may be ANY
  KS_VECTOR(int64_t) devices;
} places;

#define ANY (KS_NULL + 1)

static bool note_place(places *all, int64_t pid, int64_t stream, int64_t device) {
  const int64_t keys[][3] = {
      {pid, stream, device}, {pid, stream, ANY}, {pid, ANY, device}, {pid, ANY, ANY}};
  size_t number;
  if (ks_keys_find(&all->keys, keys[0], &number)) return true;
  for (size_t i = 0; i < KS_COUNT(keys); i++) {
    KS_TRY(ks_keys_add(&all->keys, keys[i], &number));
    if (number == all->devices.count) KS_TRY(KS_PUSH(all->keys.job, &all->devices, device));
  }
  return true;
}

static bool goes_to_host(const ks_copy_record *copy) {
  return copy->direction == KS_DEVICE_TO_HOST || copy->direction == KS_HOST_TO_HOST;
}

static bool revise_device(void *context, ks_record *record) {
  const places *all = context;
  ks_copy_record *copy = &record->copy;
  const int64_t keys[][3] = {{copy->pid, copy->stream, copy->device},
                             {copy->pid, copy->stream, ANY},
                             {copy->pid, ANY, copy->device},
                             {copy->pid, ANY, ANY}};
  for (size_t i = 0, number; goes_to_host(copy) && i < KS_COUNT(keys); i++) {
    if (!ks_keys_find(&all->keys, keys[i], &number)) continue;
    copy->device = all->devices.items[number];
    break;
  }
  return true;
}

// With rocprofiler-sdk, a copy has the number of where it goes, which may be a CPU's.
static bool place_copies_to_host(ks_job *job, ks_records *records) {
  places all = {.keys = {.job = job, .width = 3}};
  ks_record work;
  for (size_t i = 0; i < ks_records_count(records, KS_KERNEL_RECORDS); i++) {
    ks_records_get(records, KS_KERNEL_RECORDS, i, 1, &work);
    KS_TRY(note_place(&all, work.launch.pid, work.launch.stream, work.launch.device) &&
           ks_poll_step(job, i));
  }
  for (size_t i = 0; i < ks_records_count(records, KS_COPY_RECORDS); i++) {
    ks_records_get(records, KS_COPY_RECORDS, i, 1, &work);
    if (!goes_to_host(&work.copy))
      KS_TRY(note_place(&all, work.copy.pid, work.copy.stream, work.copy.device));
  }
  return ks_records_revise(records, KS_COPY_RECORDS, revise_device, &all);
}

typedef struct {
  int64_t start, pid;
  int64_t id;  // a call's correlation, or a kernel's row
} unpaired;

typedef KS_VECTOR(unpaired) unpaired_list;

typedef struct {
  int64_t *ids;  // by row; 0 where it stays as it is
  size_t row;
} renumbering;

static bool revise_correlation(void *context, ks_record *record) {
  renumbering *all = context;
  int64_t id = all->ids[all->row++];
  if (id) record->launch.correlation = id;
  return true;
}

static bool list_unpaired(ks_job *job, const ks_records *records, unpaired_list *kernels,
                          unpaired_list *calls) {
  ks_keys taken = {.job = job, .width = 2};
  ks_record record;
  size_t number, count = ks_records_count(records, KS_KERNEL_RECORDS);
  for (size_t i = 0; i < count; i++) {
    ks_records_get(records, KS_KERNEL_RECORDS, i, 1, &record);
    if (!record.launch.correlation)
      KS_TRY(KS_PUSH(job, kernels, (unpaired){record.launch.start, record.launch.pid, (int64_t)i}));
  }
  for (size_t i = 0; kernels->count && i < count; i++) {
    ks_records_get(records, KS_KERNEL_RECORDS, i, 1, &record);
    KS_TRY(
        ks_keys_add(&taken, (int64_t[]){record.launch.pid, record.launch.correlation}, &number) &&
        ks_poll_step(job, i));
  }
  for (size_t i = 0; kernels->count && i < ks_records_count(records, KS_CALL_RECORDS); i++) {
    ks_records_get(records, KS_CALL_RECORDS, i, 1, &record);
    const ks_call_record *call = &record.call;
    const char *name = ks_records_text(records, call->name);
    if (name && strstr(name, "LaunchKernel") && call->correlation > 0 &&
        !ks_keys_find(&taken, (int64_t[]){call->pid, call->correlation}, &number))
      KS_TRY(KS_PUSH(job, calls, (unpaired){call->start, call->pid, call->correlation}));
  }
  return ks_sort_by_key(job, kernels->items, kernels->count, sizeof(unpaired), 0) &&
         ks_sort_by_key(job, calls->items, calls->count, sizeof(unpaired), 0);
}

// RCCL's kernels can have the correlation 0. They are of the launches that have no kernel, in
// order, if the two lists agree.
static bool link_unnumbered_kernels(ks_job *job, ks_records *records) {
  unpaired_list kernels = {0}, calls = {0};
  KS_TRY(list_unpaired(job, records, &kernels, &calls));
  if (!kernels.count || kernels.count != calls.count) return true;
  renumbering all = {
      .ids = ks_alloc(job, ks_records_count(records, KS_KERNEL_RECORDS), sizeof(int64_t))};
  KS_TRY(all.ids);
  for (size_t i = 0; i < kernels.count; i++) {
    if (kernels.items[i].pid != calls.items[i].pid || kernels.items[i].start < calls.items[i].start)
      return true;
    all.ids[kernels.items[i].id] = calls.items[i].id;
  }
  return ks_records_revise(records, KS_KERNEL_RECORDS, revise_correlation, &all);
}

bool ks_kineto_correct_rocm(ks_job *job, ks_records *records) {
  return place_copies_to_host(job, records) && link_unnumbered_kernels(job, records);
}
