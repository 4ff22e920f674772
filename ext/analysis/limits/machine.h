// One GPU's peaks, links and SM: from its file, the table of hardware and the `peaks` setting.
#pragma once

#include "analysis/limits/hardware.h"
#include "model/model.h"

// Whatever is not known is 0 or NULL.
typedef struct {
  const char *name;  // "H100 SXM"
  int64_t sm_count;
  ks_sm sm;  // its warp size may be known where the rest is not

  double gflops[KS_PRECISIONS];  // dense; so many operations a nanosecond
  double gb_per_s;               // of its memory; so many bytes a nanosecond
  double best_product;           // the share of a matrix peak that can be reached
  const ks_link *host, *peer;

  const char *source;  // of the table's figures
  bool recorded_bandwidth, overridden;
} ks_machine;

// Those of a file's GPUs.
typedef struct {
  ks_keys devices;
  KS_VECTOR(ks_machine) all;  // by number in `devices`, and last that of any other
} ks_machines;

// In the trace's `keep` job.
bool ks_machines_read(ks_machines *machines, ks_trace *trace, const ks_model *model);

static inline const ks_machine *ks_machine_of(const ks_machines *machines, int64_t device) {
  size_t number;
  return &machines->all
              .items[ks_keys_find(&machines->devices, &device, &number) ? number
                                                                        : machines->devices.count];
}

// Where the matrix units have no rate of their own for FP32 or FP64, that of the others.
double ks_peak_gflops(const ks_machine *machine, ks_precision precision);

// BF16, or FP16 on a GPU without it.
static inline ks_precision ks_half_precision(const ks_machine *machine) {
  return machine->gflops[KS_BF16] > 0 || machine->gflops[KS_FP16] == 0 ? KS_BF16 : KS_FP16;
}

#define KS_MEMORY_LINK "memory"

// What bounds a copy: a link, or the memory, which one within the GPU crosses twice.
ks_link ks_link_of(const ks_machine *machine, ks_direction direction);

// Fails unless the text is a `peaks` setting, such as 'bf16=989,gb_per_s=3350', or none.
bool ks_peaks_check(ks_job *job, const char *setting);
