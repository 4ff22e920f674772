// The GPU work that each range instance launched.
#pragma once

#include "query/view.h"

typedef struct {
  int64_t kernels, kernel_ns;
  int64_t start, end;  // of its operations, copies too; the end is KS_NULL where it has none
} ks_range_work;

// By range, for a view with KS_NVTX and KS_OPERATIONS.
ks_range_work *ks_range_work_measure(ks_job *job, const ks_view *view);

// By range, how many others of its thread hold it.
uint32_t *ks_range_depths(ks_job *job, const ks_host *host);
