// Keeps the rows that a run function adds.
#include <limits.h>
#include <math.h>
#include <string.h>

#include "table/result.h"

static void add_cell(ks_query *query, ks_cell cell) {
  ks_result *result = (ks_result *)query;
  (void)KS_PUSH(&result->sql.job, &result->cells, cell);
}

static const char *keep(ks_query *query, const char *bytes, size_t size) {
  ks_result *result = (ks_result *)query;
  if (!result->make_row) {
    result->byte_count += size;
    return ks_arena_copy(&result->bytes, bytes, size);
  }
  if (!result->copies_bytes) return bytes;
  char *copy = ks_alloc(query->job, size + 1, 1);
  return copy && KS_PUSH(query->job, &result->latest_bytes, copy) ? memcpy(copy, bytes, size)
                                                                  : NULL;
}

void ks_row_null(ks_query *query) {
  add_cell(query, (ks_cell){.type = KS_CELL_NULL});
}
void ks_row_unsplit(ks_query *query) {
  add_cell(query, (ks_cell){.type = KS_CELL_UNSPLIT});
}

void ks_row_integer(ks_query *query, int64_t value) {
  add_cell(query,
           (ks_cell){.type = value == KS_NULL ? KS_CELL_NULL : KS_CELL_INTEGER, .integer = value});
}

void ks_row_real(ks_query *query, double value) {
  add_cell(query, (ks_cell){.type = isnan(value) ? KS_CELL_NULL : KS_CELL_REAL, .real = value});
}

void ks_row_text(ks_query *query, const char *text) {
  const ks_result *result = (ks_result *)query;
  if (text && (!result->make_row || result->copies_bytes)) text = keep(query, text, strlen(text));
  add_cell(query, (ks_cell){.type = text ? KS_CELL_TEXT : KS_CELL_NULL, .bytes = text});
}

void ks_row_take_text(ks_query *query, char *text) {
  ks_result *result = (ks_result *)query;
  if (text && !ks_defer(&result->sql.job, ks_let_go, ks_detach(query->job, text))) return;
  result->taken_text = text;
  result->byte_count += text ? strlen(text) : 0;
  add_cell(query, (ks_cell){.type = text ? KS_CELL_TEXT : KS_CELL_NULL, .bytes = text});
}

void ks_row_blob(ks_query *query, ks_slice bytes) {
  if (bytes.size > INT_MAX) {
    (void)ks_fail(query->job, "a value is larger than SQLite's limit of 2 GB");
    return;
  }
  const char *copy = bytes.bytes ? keep(query, bytes.bytes, bytes.size) : NULL;
  add_cell(query,
           (ks_cell){
               .type = copy ? KS_CELL_BLOB : KS_CELL_NULL, .size = (int)bytes.size, .bytes = copy});
}

bool ks_row_end(ks_query *query) {
  ks_result *result = (ks_result *)query;
  KS_TRY(ks_job_ok(query->job));
  if (result->cells.count - result->row_start != (size_t)result->layout->column_count) {
    return ks_fail(query->job, "a row does not match the table's columns; this is a bug in kstats");
  }
  result->row_start = result->cells.count;
  return result->make_row || ks_poll_step(query->job, ++result->row_count);
}

bool ks_rows_on_demand(ks_query *query, size_t count, ks_row_maker *make_row, void *state) {
  ks_result *result = (ks_result *)query;
  result->row_count = count;
  result->make_row = make_row;
  result->maker_state = state;
  return true;
}

bool ks_rows_in_time(ks_query *query, size_t count, ks_row_maker *make_row, ks_row_timer *times_of,
                     void *state) {
  ((ks_result *)query)->times_of = times_of;
  return ks_rows_on_demand(query, count, make_row, state);
}

bool ks_rows_add(ks_query *query, size_t count, ks_row_maker *make_row, void *state) {
  enum { MANY_ROWS = 20000 };
  if (count >= MANY_ROWS) {
    ((ks_result *)query)->copies_bytes = true;
    return ks_rows_on_demand(query, count, make_row, state);
  }
  for (size_t row = 0; row < count; row++) KS_TRY(make_row(query, state, row));
  return true;
}
