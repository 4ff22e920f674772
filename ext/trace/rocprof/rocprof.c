#include "trace/rocprof/rocprof.h"

#define RECORD KS_ROCPD_COMMAND
#define UNSEEN "another profiler, since rocprofv3 does not see them"
#define HELP                                                                                    \
  .vendor = &ks_amd, .call = "HIP call", .range = "ROCTx range", .marking = "roctxRangePush",   \
  .record = KS_RECORD_WITH(RECORD, UNSEEN, RECORD, KS_RECORD_OPERATORS, KS_RECORD_ALLOCATIONS), \
  .graph_nodes = RECORD

const ks_recording_help ks_rocprof_help = {HELP};
const ks_recording_help ks_rocprof_companion_help = {
    HELP, .kernels_elsewhere = "rocprofv3 writes them to PREFIXkernel_trace.csv; name that file, "
                               "which brings this one along"};

ks_record_kind ks_rocprof_kind(const char *domain) {
  if (ks_contains_nocase(domain, "marker_core")) return KS_RANGE_RECORDS;
  return ks_contains_nocase(domain, "hip_") && ks_contains_nocase(domain, "_api") ? KS_CALL_RECORDS
                                                                                  : KS_RECORD_KINDS;
}

ks_direction ks_rocprof_direction(const char *name) {
  return ks_contains_nocase(name, "HOST_TO_DEVICE")     ? KS_HOST_TO_DEVICE
         : ks_contains_nocase(name, "DEVICE_TO_HOST")   ? KS_DEVICE_TO_HOST
         : ks_contains_nocase(name, "DEVICE_TO_DEVICE") ? KS_DEVICE_TO_DEVICE
         : ks_contains_nocase(name, "HOST_TO_HOST")     ? KS_HOST_TO_HOST
                                                        : KS_UNKNOWN_DIRECTION;
}

// Whether the host's memory is pinned is not recorded.
void ks_rocprof_place_copy(ks_copy_record *copy, ks_direction direction, int64_t from, int64_t to) {
  bool within = direction == KS_DEVICE_TO_DEVICE;
  bool from_device = within || direction == KS_DEVICE_TO_HOST;
  copy->direction = within && from != to ? KS_PEER_TO_PEER : direction;
  copy->from = from_device ? KS_DEVICE_MEMORY : KS_UNKNOWN_MEMORY;
  copy->to = within || direction == KS_HOST_TO_DEVICE ? KS_DEVICE_MEMORY : KS_UNKNOWN_MEMORY;
  copy->device = direction == KS_HOST_TO_HOST ? KS_NULL : from_device ? from : to;
}
