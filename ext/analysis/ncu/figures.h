// The few of ncu's metrics that tell what limits a kernel, under every name that they have had.
#pragma once

#include "formats/ncu/ncu.h"

typedef enum {
  KS_NCU_DURATION,
  KS_NCU_COMPUTE,
  KS_NCU_MEMORY,
  KS_NCU_DRAM,
  KS_NCU_L1,
  KS_NCU_L2,
  KS_NCU_OCCUPANCY,
  KS_NCU_THEORETICAL_OCCUPANCY,
  KS_NCU_REGISTERS,
  KS_NCU_INSTRUCTIONS,
  KS_NCU_IPC,
  KS_NCU_WAVES,
  KS_NCU_THREADS_PER_WARP,
  KS_NCU_L1_HITS,
  KS_NCU_L2_HITS,
  KS_NCU_DRAM_RATE,
  KS_NCU_DRAM_BYTES,
  KS_NCU_DRAM_READ,
  KS_NCU_DRAM_WRITTEN,
  KS_NCU_BLOCKS,
  KS_NCU_THREADS,
  KS_NCU_FIGURES
} ks_ncu_figure;

// One launch's, in base units; NaN where not measured.
typedef struct {
  double of[KS_NCU_FIGURES];
  bool listed[KS_NCU_FIGURES];  // ncu was asked for it, whether or not it then gave a number

  const ks_ncu_finding *findings;  // the most promising first
  size_t finding_count;
} ks_ncu_figures;

// A report, and what it comes to.
typedef struct {
  ks_ncu_report report;
  ks_ncu_figures *figures;  // by launch
  const char **labels;      // by kernel
} ks_ncu;

// The readings of other metrics are kept only where `all` is set.
bool ks_ncu_load(ks_ncu *ncu, ks_job *job, const ks_input *input, bool all);
