// Runs of columns that several tables share, each with the function that fills it.
#pragma once

#include "model/profiles.h"
#include "names/category.h"
#include "query/groups.h"
#include "table/table.h"
#include "util/units.h"

#define KS_LABEL_COLUMN KS_COLUMN("label", TEXT, "A short name, unique in the profile.")
#define KS_NAME_HELP "The kernel's full name."
#define KS_FILE_COLUMN KS_COLUMN("file", TEXT, "The profile's file.")

#define KS_SPREAD_COLUMNS                                                                          \
  KS_COLUMN("mean_ns", REAL, "The mean duration."),                                                \
      KS_COLUMN("stddev_ns", REAL, "The sample standard deviation; 0 for a single duration."),     \
      KS_COLUMN("min_ns", INTEGER, "The shortest duration."),                                      \
      KS_COLUMN("p50_ns", REAL, "The median."), KS_COLUMN("p90_ns", REAL, "The 90th percentile."), \
      KS_COLUMN("p95_ns", REAL, "The 95th percentile."),                                           \
      KS_COLUMN("p99_ns", REAL, "The 99th percentile."),                                           \
      KS_COLUMN("max_ns", INTEGER, "The longest duration.")

// The sample is sorted. An empty one gives NULLs.
void ks_row_spread(ks_query *query, const ks_sample *sample, ks_method method);

#define KS_EXCLUSIVE_COLUMN    \
  KS_HIDDEN(                   \
      "exclusive_ns", INTEGER, \
      "The time that is left once overlap with earlier launches on the same stream is taken off.")

#define KS_CATEGORY_COLUMN                                                                    \
  {                                                                                           \
    "category", "TEXT", "The kernel's category, as kernel_category() gives it.", true, false, \
        KS_CATEGORY_NAMES                                                                     \
  }

// Of the kernel of this name, or NULL.
void ks_row_category(ks_query *query, const char *name);

#define KS_SPLIT_COLUMN    \
  KS_COLUMN("split", TEXT, \
            "What split_by, or an argument such as device, made the row of: device=0 step=5.")

// A row's part.
typedef struct {
  const ks_profiles *profiles;
  unsigned told_apart;  // KS_FILE and so on
  const ks_group_key *key;
  const char *nvtx;
} ks_part;

void ks_row_split(ks_query *query, const ks_part *part);

// For a table with parts of its own: it adds those to `split`, which the second then frees.
void ks_split_add(ks_text *split, const char *name, const char *value);
void ks_row_split_after(ks_query *query, ks_text *split, const ks_part *part);

#define KS_PROCESS_COLUMNS \
  KS_HIDDEN("file", TEXT, "The row's file."), KS_HIDDEN("pid", INTEGER, "The row's process.")
#define KS_PLACE_COLUMNS                                              \
  KS_PROCESS_COLUMNS, KS_HIDDEN("device", INTEGER, "The row's GPU."), \
      KS_HIDDEN("stream", INTEGER, "The row's stream.")
#define KS_STEP_COLUMN KS_HIDDEN("step_number", INTEGER, "The row's step; NULL outside every step.")
#define KS_NVTX_COLUMN KS_HIDDEN("nvtx", TEXT, "The row's innermost NVTX range.")
#define KS_PART_COLUMNS                                                                     \
  KS_PLACE_COLUMNS, KS_NVTX_COLUMN, KS_HIDDEN("grid", TEXT, "The row's grid, as 244x1x6."), \
      KS_HIDDEN("block", TEXT, "The row's block, as 128x1x1."), KS_STEP_COLUMN

// Fills those of KS_PART_COLUMNS that are among `columns`, which always has the file, the pid and
// the step.
void ks_row_parts(ks_query *query, const ks_part *part, unsigned columns);

// 0 is no step.
static inline void ks_row_step_number(ks_query *query, size_t step) {
  ks_row_integer(query, step ? (int64_t)step : KS_NULL);
}

// The step of a row whose table tells steps apart only under `parts`.
void ks_row_split_step(ks_query *query, unsigned parts, size_t step);
