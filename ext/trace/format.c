#include "trace/format.h"

#include "formats/file.h"
#include "formats/gzip.h"

bool ks_trace_open_input(ks_job *job, const char *path, ks_input *input) {
  return ks_file_open(job, path, input) && ks_input_gunzip(job, input);
}

ks_gpu ks_gpus_find(const ks_gpus *gpus, int64_t device) {
  for (size_t i = 0; i < gpus->count; i++) {
    if (gpus->items[i].device == device) return gpus->items[i];
  }
  return (ks_gpu){.device = device, .sm_count = KS_NULL};
}
