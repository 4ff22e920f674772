// The GPU work that ranges hold: the one roll-up, which the summary of ranges shares.
#pragma once

#include "query/deep_ranges.h"
#include "query/view.h"

// Operations that follow one another on a GPU and that the same ranges hold.
typedef struct {
  ks_range_work work;
  int64_t busy;  // the time in which any ran; what ran before them reaches into no hole of theirs
} ks_bundle;

// Called for each range that holds a bundle. `first` tells the first of those from the others.
typedef bool ks_creditor(void *context, uint32_t position, const ks_bundle *bundle, bool first);

// Goes through a row's selected operations. Takes time in proportion to the ranges' depth.
bool ks_credit_ranges(ks_job *job, const ks_view *view, const ks_range_index *index,
                      const ks_gpu_row *row, ks_creditor *credit, void *context);

// The same where ranges are deep.
bool ks_credit_deep_ranges(ks_job *job, const ks_view *view, const ks_range_rows *rows,
                           const ks_gpu_row *row);

// By range, for a view with KS_LAUNCH_RANGES.
ks_range_work *ks_range_work_measure(ks_job *job, const ks_view *view);

// By range, how many others of its thread hold it.
uint32_t *ks_range_depths(ks_job *job, const ks_host *host);
