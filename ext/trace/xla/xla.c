// The Chrome JSON that JAX and TensorFlow write through XLA's profiler: NAME.trace.json.gz.
#include "trace/xla/xla.h"

// The limit is one million, or five in later versions, and users who raise it choose round numbers.
enum { ROUND_LIMIT = 1000000 };

#define RECORD "jax.profiler.trace(FOLDER)"
#define UNSEEN "another profiler, since XLA's does not see them"
#define HELP(maker, call_name)                                                                    \
  {                                                                                               \
    .vendor = &(maker), .call = (call_name), .range = "annotation",                               \
    .marking = "jax.profiler.TraceAnnotation or StepTraceAnnotation",                             \
    .record = KS_RECORD_WITH(RECORD, UNSEEN, UNSEEN, KS_RECORD_OPERATORS, KS_RECORD_ALLOCATIONS), \
    .graph_nodes = RECORD, .code = RECORD, .modules = "jax.named_scope, or Flax's modules",       \
  }

static const ks_recording_help cuda_help = HELP(ks_nvidia, "CUDA call");
static const ks_recording_help rocm_help = HELP(ks_amd, "HIP call");

// Its events have no category, and its first ones name the devices.
static bool recognises(const ks_trace *trace) {
  static const char *const signs[] = {"\"highres-ticks\"",  "/device:GPU:",
                                      "/device:TPU:",       "/host:CPU\"",
                                      "\"kernel_details\"", "\"correlation_id\""};
  KS_TRY(ks_chrome_recognises(trace->head) && !ks_slice_find(trace->head, "\"cat\"") &&
         !ks_slice_find(trace->head, "\"schemaVersion\""));
  for (size_t i = 0; i < KS_COUNT(signs); i++) {
    if (ks_slice_find(trace->head, signs[i])) return true;
  }
  return false;
}

static bool is_limit(int64_t events) {
  return events >= ROUND_LIMIT && (events % ROUND_LIMIT == 0 || !(events & (events - 1)));
}

static bool read_trace(ks_trace *trace, ks_store *store) {
  static const ks_loss capped = {
      .count = 1,
      .message =
          "XLA exported as many events as its limit allows, and dropped the later ones. Counts "
          "and totals are too low; record fewer steps, or raise "
          "TF_PROFILER_TRACE_VIEWER_MAX_EVENTS."};
  ks_chrome_dialect dialect = {.take_event = ks_xla_take_event};
  ks_chrome_tally tally;
  KS_TRY(ks_chrome_read(trace, &dialect, store, &tally));
  if (is_limit(tally.events)) KS_TRY(KS_PUSH(&store->records.job, &store->losses, capped));
  bool on_rocm = tally.signs & KS_XLA_ON_ROCM;
  ks_job scratch;
  ks_job_init_child(&scratch, trace->job);
  bool sorted = ks_xla_sort_out(&scratch, store, &on_rocm);
  ks_job_release(&scratch);
  store->help = on_rocm ? &rocm_help : &cuda_help;
  store->description.exporter = "XLA profiler";
  return sorted;
}

static bool open_trace(ks_trace *trace) {
  trace->names_origins = true;
  return ks_store_open(trace, read_trace, NULL);
}

const ks_trace_format ks_xla_format = {
    .recognises = recognises,
    .open = open_trace,
    KS_STORE_METHODS,
    .help = &cuda_help,
};
