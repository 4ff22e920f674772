// Which operations a GPU runs at a given time. Once made it is only read.
#pragma once

#include "query/view.h"

typedef struct {
  const ks_view *view;
  ks_lanes devices;
  ks_partition by_device;  // the operations
  uint32_t *outlasting;  // by position: the last earlier one there that ends later, or KS_NO_INDEX
} ks_running;

bool ks_running_make(ks_running *running, ks_job *job, const ks_view *view);

// A search at one time.
typedef struct {
  int64_t time;
  int64_t next_start;  // of the first operation after that time; INT64_MAX without one
  uint32_t position;
} ks_running_search;

ks_running_search ks_running_seek(const ks_running *running, size_t device, int64_t time,
                                  ks_hints *hints);

// The next operation that runs then, from the latest start back; KS_NO_INDEX after the last.
uint32_t ks_running_next(const ks_running *running, ks_running_search *search);
