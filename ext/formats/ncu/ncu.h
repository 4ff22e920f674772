// Reads what Nsight Compute prints: the details and raw pages and summaries, as CSV or text.
#pragma once

#include "formats/number.h"
#include "util/intern.h"

// A launch or, in a summary, all launches of one kernel and shape. KS_NULL or NULL where not shown.
typedef struct {
  int64_t number;       // ncu's ID, or else the position; unique in the file
  size_t kernel;        // in `kernels`
  int64_t invocations;  // 1 unless a summary
  int64_t pid, device, stream;
  const char *grid, *block;  // "4096x1x1"
} ks_ncu_launch;

typedef struct {
  const char *section, *item;  // `item` is a table in the section's body; each may be NULL
  const char *name;
  const char *printed_unit, *unit;  // NULL for a plain number
  int shift;                        // the power of ten that turns the one into the other
  int tag;                          // what the caller's `tag_of` returned
  bool is_list;                     // of ids, which only look like a number
} ks_ncu_metric;

typedef struct {
  ks_number number;     // in the printed unit
  const char *printed;  // NULL for an empty cell
  bool is_number;
  bool has_words;  // instead of the number, or after it
} ks_ncu_value;

typedef struct {
  uint32_t launch, metric;  // positions in the report
  size_t extremes;          // in a summary, 1 plus the position of the minimum; the maximum follows
  ks_ncu_value value;       // in a summary, the average
} ks_ncu_reading;

// What one of ncu's rules found to improve.
typedef struct {
  size_t launch;
  const char *text;    // its first sentences, without those that only point elsewhere
  double speedup_pct;  // ncu's estimate, or NaN
  bool is_local;       // that is of one unit's efficiency, not of the kernel's time
} ks_ncu_finding;

typedef struct {
  ks_strings kernels;
  KS_VECTOR(ks_ncu_launch) launches;
  KS_VECTOR(ks_ncu_metric) metrics;
  KS_VECTOR(ks_ncu_reading) readings;
  KS_VECTOR(ks_ncu_value) extremes;
  KS_VECTOR(ks_ncu_finding) findings;
  char mark;          // the file's decimal mark
  const char *error;  // ncu's first ==ERROR== line, or NULL
} ks_ncu_report;

// Asked once a metric. The readings of a metric tagged below 0 are checked but not kept.
typedef int ks_ncu_tagger(const ks_ncu_metric *metric);

// `tag_of` may be NULL. A report has at least one launch.
bool ks_ncu_read(ks_job *job, const ks_input *input, ks_ncu_tagger *tag_of, ks_ncu_report *report);

// In the metric's base unit; NaN for words or a missing value.
double ks_ncu_real(const ks_ncu_report *report, const ks_ncu_metric *metric,
                   const ks_ncu_value *value);
