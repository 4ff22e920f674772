// ncu's CSV: long, with a row for each launch and metric, or wide, with a column for each metric.
#pragma once

#include "formats/csv.h"
#include "formats/ncu/builder.h"

enum { KS_NCU_COLUMNS = 17, KS_NCU_MAX_COLUMNS = 100000 };

typedef struct {
  size_t column, metric;
  ks_slice name;
} ks_ncu_wide_column;

// Start from `{.builder = builder}`.
typedef struct {
  ks_ncu_builder *builder;
  ks_csv_record record;
  KS_VECTOR(char) joined;  // a record of several lines

  // Of the latest header.
  char delimiter;                      // 0 before the first
  size_t columns[KS_NCU_COLUMNS];      // where each known column is, or SIZE_MAX
  size_t rule_columns[4];              // likewise
  size_t needed;                       // the fields of a row, up to the last that is read
  size_t headings;                     // all of them, which a rule's row fills
  size_t metric_fields;                // of the latest row of a metric, up to one past `needed`
  bool ends_with_value;                // so that no figure may follow those fields
  KS_VECTOR(ks_ncu_wide_column) wide;  // empty in the long form
  bool needs_units;                    // the wide form's second row is still to come
  int64_t first_number;                // what ID 0 becomes, since each run starts there
  size_t first_launch;
  ks_strings launch_keys;  // numbered like the launches from `first_launch`
} ks_ncu_csv;

// Leaves a line that is no part of a CSV table not `taken`.
bool ks_ncu_csv_line(ks_ncu_csv *csv, ks_slice line, bool *taken);
