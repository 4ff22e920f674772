// What rocprofv3's two formats share.
#pragma once

#include "trace/format.h"

#define KS_ROCPD_COMMAND \
  "rocprofv3 --runtime-trace --output-format rocpd (before ROCm 7.0, --output-format csv)"

extern const ks_recording_help ks_rocprof_help;
extern const ks_recording_help ks_rocprof_companion_help;  // for a CSV file without kernels

// What the rows of a domain or category are, such as HIP_RUNTIME_API_EXT: KS_CALL_RECORDS,
// KS_RANGE_RECORDS, or KS_RECORD_KINDS for those that are not read.
ks_record_kind ks_rocprof_kind(const char *domain);

// Sets a copy's direction, kinds of memory and device; `from` and `to` are its agents as devices.
void ks_rocprof_place_copy(ks_copy_record *copy, ks_direction direction, int64_t from, int64_t to);

// Sets what an agent's gfx_target_version and max_engine_clk_fcompute tell. Either may be KS_NULL.
static inline void ks_rocprof_describe_gpu(ks_gpu *gpu, int64_t version, int64_t mhz) {
  if (version > 0) gpu->major = version / 10000, gpu->minor = version / 100 % 100;
  gpu->mhz = KS_MAX(mhz, 0);
}

// From a name such as MEMORY_COPY_HOST_TO_DEVICE.
ks_direction ks_rocprof_direction(const char *name);

// A range from roctxRangeStart is of no thread. The main one's ranges hold every thread's calls.
static inline int64_t ks_rocprof_thread(int64_t pid, int64_t tid) {
  return tid ? tid : pid;
}

// A thread's vector registers. The accumulators share their file, but on an MI100.
static inline int64_t ks_rocprof_registers(int64_t plain, int64_t accumulators, bool on_mi100) {
  enum { MOST = 512 };
  if (plain < 0 || accumulators < 0 || KS_MAX(plain, accumulators) > MOST) return plain;
  return on_mi100 ? KS_MAX(plain, accumulators) : plain + accumulators;
}
