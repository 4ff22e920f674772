// What the files of the nsys format share.
#pragma once

#include "trace/cupti/cupti.h"
#include "util/intern.h"

typedef struct {
  int64_t pid, number, gpu, sm_count;
} ks_nsys_device;

typedef KS_VECTOR(ks_nsys_device) ks_nsys_devices;

// How a metric's stored values are to be taken.
typedef enum { KS_AS_COUNT, KS_AS_PERCENT, KS_AS_HERTZ } ks_nsys_reading;

// A trace's `own`.
typedef struct {
  ks_cupti_dialect dialect;
  ks_nsys_devices devices;
  ks_string_table strings;
  ks_keys domains;  // known once the ranges are read
  KS_VECTOR(const char *) domain_names;
  ks_keys metrics;  // by type and id; known once they are listed
  KS_VECTOR(ks_nsys_reading) readings;
  ks_strings python_stacks;  // as JSON; known once the code is scanned
} ks_nsys;

static inline int64_t ks_tid_of(int64_t global_id) {
  return global_id == KS_NULL ? KS_NULL : global_id & 0xFFFFFF;
}

bool ks_nsys_scan_allocations(ks_trace *trace, const ks_record_scan *scan, ks_scanned *scanned);
bool ks_nsys_scan_collectives(ks_trace *trace, const ks_record_scan *scan, ks_scanned *scanned);
bool ks_nsys_scan_ranges(ks_trace *trace, const ks_record_scan *scan, ks_scanned *scanned);
bool ks_nsys_scan_samples(ks_trace *trace, const ks_record_scan *scan, ks_scanned *scanned);
bool ks_nsys_scan_frames(ks_trace *trace, const ks_record_scan *scan, ks_scanned *scanned);
bool ks_nsys_scan_metrics(ks_trace *trace, const ks_record_scan *scan, ks_scanned *scanned);

bool ks_nsys_scan_code(ks_trace *trace, const ks_record_scan *scan, ks_scanned *scanned);
bool ks_nsys_scan_origins(ks_trace *trace, const ks_record_scan *scan, ks_scanned *scanned);
bool ks_nsys_scan_nodes(ks_trace *trace, const ks_record_scan *scan, ks_scanned *scanned);

// As the format's `text`, for KS_CODE_TEXT.
bool ks_nsys_code_text(ks_trace *trace, int64_t id, const char **text);

// Each table of backtraces counts its own from 0.
static inline int64_t ks_backtrace_id(int64_t id, bool of_system) {
  return id < 0 || id > INT64_MAX / 4 ? KS_NULL : 2 * id + of_system;
}

// What a frame's stored name stands for, as KS_SYMBOL_NAME.
const char *ks_nsys_symbol(const char *stored);
const char *ks_nsys_module(const char *stored);

// The first steps of opening a file.
bool ks_nsys_find_origin(ks_trace *trace);
bool ks_nsys_read_devices(ks_trace *trace);

bool ks_nsys_describe(ks_trace *trace, ks_description *description);
bool ks_nsys_placement(ks_trace *trace, ks_placement *placement);
bool ks_nsys_gpus(ks_trace *trace, ks_gpus *gpus);
bool ks_nsys_losses(ks_trace *trace, ks_losses *losses);
const char *ks_nsys_why_no_work(ks_trace *trace);
bool ks_nsys_metrics(ks_trace *trace, ks_metrics *metrics);

// The number that records have for a physical GPU; KS_NULL where no process sees it.
int64_t ks_nsys_device_of(const ks_trace *trace, int64_t gpu);
