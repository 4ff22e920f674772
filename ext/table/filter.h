// xFilter: from a plan and its values to the rows to serve.
#pragma once

#include "table/kept.h"
#include "table/lookup.h"
#include "table/plan.h"

typedef struct {
  sqlite3_vtab base;
  ks_layout layout;
  ks_planner planner;
  struct ks_cursor *unused_cursor;  // the last one opened, until it is filtered
} ks_virtual_table;

// What a cursor keeps from one xFilter to the next. Its rows are the current result's candidates
// that are within the bounds and match every probe.
typedef struct {
  ks_kept kept;
  int round;  // of the plans that it serves
  ks_candidates candidates;
  ks_bounds bounds;
  KS_VECTOR(ks_probe) probes;
  KS_VECTOR(char) probe_bytes;
} ks_reading;

// Returns SQLite's code.
int ks_filter(ks_virtual_table *table, ks_reading *reading, const char *plan,
              sqlite3_value **values);

// Sets the table's error to the job's, and returns its code.
int ks_report_job(ks_virtual_table *table, const ks_job *job);

// Refuses a field that has no value, and names a way to give it one.
int ks_report_misuse(ks_virtual_table *table, int field);
