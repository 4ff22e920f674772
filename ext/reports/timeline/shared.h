// What the view's tables share.
#pragma once

#include "query/summaries.h"
#include "query/views.h"
#include "reports/arguments.h"
#include "reports/columns.h"

#define KS_DEVICE_COLUMN KS_COLUMN("device", INTEGER, "The GPU's id.")

// Of the tables about devices' busy and idle time.
#define KS_TIME_OF_GPU_ARGUMENTS                                                                  \
  KS_PROFILE_ARGUMENT, KS_ARGUMENT("from_time", KS_TIME, "Count only the time from this one."),   \
      KS_ARGUMENT("to_time", KS_TIME, "Count only the time up to this one."), KS_PLACE_ARGUMENTS, \
      KS_RANGE_ARGUMENTS, KS_GRAPHS_ARGUMENT, KS_CATEGORY_ARGUMENT, KS_WARMUP_ARGUMENT

#define KS_DEVICE_TIME_ARGUMENTS KS_TIME_OF_GPU_ARGUMENTS, KS_STEP_ARGUMENTS, KS_SPLIT_BY_STEP

#define KS_MIN_GAP_ARGUMENT \
  KS_ARGUMENT("min_gap", KS_TIME, "Leave out gaps shorter than this; by default none.")

#define KS_CODE_HELP                                                                             \
  "The innermost function of your own, as model.py:88 forward. In PyTorch's traces, the number " \
  "is "                                                                                          \
  "that function's first line."

#define KS_CAUSE_HELP                                                                           \
  "queued or migration; or what the launching thread did: sync, copy, alloc, launch, api, os, " \
  "mpi, profiler, loading or host; or unknown."

// The query's files and selection, in the query's job, for ks_views_visit. `parts` are those
// that split_by may name.
ks_views *ks_read_views(ks_query *query, const char *parts, unsigned needs);

// Whether the statement reads any of a comma list of columns.
bool ks_any_column_wanted(const ks_query *query, const char *names);

bool ks_read_min_gap(ks_query *query, int64_t *shortest);

// Fails with the cause where an argument is why no gap was found.
bool ks_check_gaps(ks_views *all, bool empty, int64_t shortest, int64_t longest);

// Visits the files, and pools and finishes their summaries.
bool ks_pool_summaries(ks_views *all, ks_summary *summarize, ks_groups *groups);

// For a summary of `noun`s: says how to record them if the files have none, else as ks_seen_check.
bool ks_check_summary(ks_views *all, ks_seen *seen, const char *noun, ks_record_kind kind);

// In the tables of ranges, device and stream choose only among the GPU's work. This checks them.
bool ks_check_gpu_place(ks_views *all);

// A count, and a total that is NULL where the count is 0.
void ks_row_count_and_total(ks_query *query, const ks_sample *sample);

// The P50 and the P99 of a sorted sample, by the `method` argument.
void ks_row_median_and_tail(ks_query *query, const ks_sample *sample);
extern const double ks_median_and_tail[];  // its points, as ks_views has them

static inline ks_part ks_group_part(const ks_views *all, const ks_groups *groups,
                                    const ks_group *group) {
  return (ks_part){&all->profiles, all->selection.parts, &group->key,
                   ks_groups_text(groups, group->key.nvtx)};
}

// Finds a streamed row's file. Start with `counts` set and the rest 0.
typedef struct {
  size_t *counts;  // of each file's rows
  size_t file, first_row;
} ks_file_cursor;

// Moves to the row's file, and returns its number among that file's rows.
static inline size_t ks_file_cursor_seek(ks_file_cursor *cursor, size_t row) {
  if (row < cursor->first_row) cursor->file = cursor->first_row = 0;
  while (row - cursor->first_row >= cursor->counts[cursor->file])
    cursor->first_row += cursor->counts[cursor->file++];
  return row - cursor->first_row;
}
