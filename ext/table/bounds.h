// Passes over the rows that bounds on a table's time columns rule out.
//
// SQLite still tests every row that is served, and rows keep their numbers, so only the time
// changes. One reading tests each row's times before it makes the row. From the second, as in a
// join, a tree of the least and greatest times of neighbouring rows leads to those that may pass.
// It is right in any order of rows, and quick where they are roughly in time order, file by file.
#pragma once

#include "table/result.h"

// A constraint on a time column.
typedef struct {
  uint8_t time;  // which of the table's
  bool from_below, from_above;
} ks_bound;

// The values that each time column may have, both ends included.
typedef struct {
  ks_interval of[KS_MAX_TIMES];
} ks_time_box;

typedef struct {
  bool apply;
  ks_time_box box;
  const struct ks_time_tree *tree;  // or NULL
} ks_bounds;

// Starts with no bound.
void ks_bounds_clear(ks_bounds *bounds);

// It may turn text in `value` into the number that SQLite would compare.
void ks_bounds_narrow(ks_bounds *bounds, ks_bound bound, sqlite3_value *value);

// Before a reading. `repeated` says that it is not the result's first.
bool ks_bounds_prepare(ks_bounds *bounds, ks_result *result, bool repeated);

// `row` if it may be within the bounds, and else a later one, before which none is. That is at most
// the count of rows.
size_t ks_bounds_skip(const ks_bounds *bounds, const ks_result *result, size_t row);
