// Writes the query that shows a finding, for the same profile and with the same arguments.
#pragma once

#include "analysis/overview.h"

#define KS_TREND_EVIDENCE "start_ns, calls, p50_ns, max_ns, bar"

typedef struct {
  const char *columns, *table;
  bool omits_profile;            // for a connection that has it attached
  bool whole_run;                // the table takes no selection
  bool timeline;                 // the table is about devices, and takes no launch arguments
  const ks_kernel_view *kernel;  // for a table whose signature starts with one
  const char *dimensions;        // likewise
  const ks_group *series;        // if set, narrows the query to it
  const ks_group_key *place;     // or to this file and device
  bool no_ranges;                // nor those about ranges
  bool all_steps, folded;        // whatever the overview has
  bool by_shape;                 // a row for each shape
  const char *condition;         // more for the WHERE clause
  const char *ending;            // ORDER BY and LIMIT

  // If `from` is less than `to`, a window in place of the overview's.
  int64_t from, to;
} ks_evidence;

const char *ks_evidence_sql(const ks_overview *overview, ks_evidence evidence);

// The file or the files that such a query names.
const char *ks_evidence_profile(const ks_overview *overview);

// "column = 'value'", quoted for SQL.
const char *ks_evidence_equals(ks_job *job, const char *column, const char *value);
