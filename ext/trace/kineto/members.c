// What a trace says about itself, beside its events.
#include "trace/kineto/kineto.h"

static const char *text_of(ks_job *job, ks_slice escaped) {
  ks_text scratch = {.job = job};
  ks_slice text = ks_json_text(escaped, &scratch);
  return text.size ? ks_arena_copy(&(ks_arena){.job = job}, text.bytes, text.size) : NULL;
}

static int64_t count_of(ks_slice properties, const char *key) {
  int64_t count = ks_json_integer(ks_json_find(properties, key));
  return KS_MAX(count, 0);
}

static void read_limits(ks_gpu *gpu, ks_slice properties) {
  int64_t warp_size = count_of(properties, "warpSize");
  gpu->major = count_of(properties, "computeMajor");
  gpu->minor = count_of(properties, "computeMinor");
  gpu->warps = warp_size ? count_of(properties, "maxThreadsPerMultiprocessor") / warp_size : 0;
  gpu->memory_bytes = count_of(properties, "totalGlobalMem");
  gpu->bytes_per_s = count_of(properties, "memoryBandwidth");  // only in a trace that we wrote
  // ROCm's keys for these differ, and their values with its version.
  gpu->registers = warp_size == 32 ? count_of(properties, "regsPerMultiprocessor") : 0;
  gpu->shared_bytes = warp_size == 32 ? count_of(properties, "sharedMemPerMultiprocessor") : 0;
}

static bool read_gpus(ks_kineto *kineto, ks_slice array) {
  ks_job *job = &kineto->store->records.job;
  ks_gpus *gpus = &kineto->store->gpus;
  ks_json json = ks_json_over(array);
  if (!ks_json_enter(&json, '[')) return true;
  for (ks_slice properties; ks_json_element(&json, &properties);) {
    ks_slice name = ks_json_find(properties, "name");
    int64_t sm_count = ks_json_integer(ks_json_find(properties, "numSms"));
    ks_gpu gpu = {.device = ks_json_integer(ks_json_find(properties, "id")),
                  .sm_count = sm_count > 0 ? sm_count : KS_NULL};
    if (gpu.device == KS_NULL) continue;
    gpu.name = text_of(job, name);
    read_limits(&gpu, properties);
    kineto->on_rocm |= ks_slice_starts(name, "AMD ");
    KS_TRY(ks_poll(job) && KS_PUSH(job, gpus, gpu));
  }
  return true;
}

static void read_rank(ks_store *store, ks_slice info) {
  long long rank = ks_json_integer(ks_json_find(info, "rank"));
  long long ranks = ks_json_integer(ks_json_find(info, "world_size"));
  ks_job *job = &store->records.job;
  if (rank >= 0)
    store->description.rank =
        ranks > 0 ? ks_format(job, "%lld of %lld", rank, ranks) : ks_format(job, "%lld", rank);
  store->placement.world = KS_MAX(ranks, 0);
  if (rank >= 0) (void)KS_PUSH(job, &store->placement.ranks, (ks_process_rank){KS_NULL, rank});
}

static bool read_log(ks_store *store, ks_slice lines) {
  static const ks_loss loss = {
      .count = 1,
      .message = "The profiler's buffers filled, so it stopped recording the GPU early. Counts and "
                 "totals are too low; record fewer steps."};
  if (ks_slice_find(lines, "CUPTI initialization failed"))
    store->why_no_work = "no GPU work was recorded, since CUPTI did not start; see that no other "
                         "profiler runs, and that you may profile this GPU";
  bool stopped = ks_slice_find(lines, "stopped early? = 1") ||
                 ks_slice_find(lines, "Exceeded max GPU buffer count");
  return !stopped || store->losses.count || KS_PUSH(&store->records.job, &store->losses, loss);
}

bool ks_kineto_take_member(void *context, ks_slice key, ks_slice value) {
  ks_kineto *kineto = context;
  ks_store *store = kineto->store;
  if (ks_slice_is(key, "deviceProperties")) return read_gpus(kineto, value);
  if (ks_list_find("INFO, WARNING, ERROR", key) >= 0) return read_log(store, value);
  if (ks_slice_is(key, "generator")) kineto->is_own = ks_slice_starts(value, "kstats ");
  if (ks_slice_is(key, "baseTimeNanoseconds")) kineto->base = ks_json_integer(value);
  if (ks_slice_is(key, "distributedInfo")) read_rank(store, value);
  if (ks_slice_is(key, "host_name")) store->placement.host = text_of(&store->records.job, value);
  if (ks_slice_is(key, "schemaVersion") && !store->description.schema_version) {
    kineto->has_schema = true;
    store->description.schema_version = text_of(&store->records.job, value);
  }
  kineto->on_rocm |=
      ks_slice_is(key, "hip_runtime_version") || ks_slice_is(key, "roctracer_version");
  return ks_job_ok(&store->records.job);
}

static bool is_same_model(const ks_gpu *a, const ks_gpu *b) {
  return a->sm_count == b->sm_count &&
         (a->name && b->name ? strcmp(a->name, b->name) == 0 : a->name == b->name);
}

// So a GPU is known only where all are alike.
bool ks_kineto_renumber_gpus(ks_job *job, ks_store *store) {
  ks_gpus *gpus = &store->gpus;
  size_t listed = gpus->count, number;
  gpus->count = 0;
  for (size_t i = 1; i < listed; i++) {
    if (!is_same_model(&gpus->items[0], &gpus->items[i])) return true;
  }
  if (!listed) return true;
  ks_gpu model = gpus->items[0];
  ks_keys devices = {.job = job, .width = 1};
  const ks_records *records = &store->records;
  for (int copies = 0; copies <= 1; copies++) {
    ks_record_kind kind = copies ? KS_COPY_RECORDS : KS_KERNEL_RECORDS;
    for (size_t i = 0; i < ks_records_count(records, kind); i++) {
      ks_record work;
      ks_records_get(records, kind, i, 1, &work);
      model.device = copies ? work.copy.device : work.launch.device;
      if (model.device == KS_NULL) continue;
      KS_TRY(ks_keys_add(&devices, &model.device, &number) && ks_poll_step(job, i));
      if (number == gpus->count) KS_TRY(KS_PUSH(&store->records.job, gpus, model));
    }
  }
  return true;
}
