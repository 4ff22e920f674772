#include "table/cursor.h"

#include <stdlib.h>

#include "table/filter.h"
#include "table/where.h"

typedef struct ks_cursor {
  sqlite3_vtab_cursor base;
  ks_reading *reading;
  size_t row;
  size_t candidate;      // no later than the first from `row` on
  const ks_cell *cells;  // of the current row; NULL at the end
} ks_cursor;

static ks_virtual_table *table_of(const ks_cursor *cursor) {
  return (ks_virtual_table *)cursor->base.pVtab;
}

static ks_reading *start_reading(int round) {
  ks_reading *reading = calloc(1, sizeof *reading);
  if (!reading) return NULL;
  ks_kept_init(&reading->kept);
  reading->round = round;
  return reading;
}

static void end_reading(ks_reading *reading) {
  if (reading) ks_kept_release(&reading->kept);
  free(reading);
}

int ks_cursor_open(sqlite3_vtab *table, sqlite3_vtab_cursor **out) {
  ks_cursor *cursor = calloc(1, sizeof *cursor);
  if (!cursor) return SQLITE_NOMEM;
  ks_planner_end_round(&((ks_virtual_table *)table)->planner);
  ((ks_virtual_table *)table)->unused_cursor = cursor;
  *out = &cursor->base;
  return SQLITE_OK;
}

int ks_cursor_close(sqlite3_vtab_cursor *base) {
  ks_cursor *cursor = (ks_cursor *)base, *heir = table_of(cursor)->unused_cursor;
  // For a correlated subquery, an arm of an OR or a RIGHT JOIN's second reading, SQLite opens the
  // next cursor just before it closes the last.
  if (heir && heir != cursor) {
    heir->reading = cursor->reading;
  } else {
    end_reading(cursor->reading);
  }
  table_of(cursor)->unused_cursor = NULL;
  free(cursor);
  return SQLITE_OK;
}

// `row` if it may be served, and else a later one, before which none may. The candidates' chain and
// the bounds each take one step, so a reading takes as long as the more selective of them needs.
static size_t skip(ks_cursor *cursor, size_t row) {
  const ks_reading *reading = cursor->reading;
  const uint32_t *next = reading->candidates.next;
  if (next && cursor->candidate < row) cursor->candidate = next[cursor->candidate];
  if (next && cursor->candidate > row) return cursor->candidate;
  return reading->bounds.apply ? ks_bounds_skip(&reading->bounds, reading->kept.current, row) : row;
}

// SQLite's own test would do, but before 3.38 it skips that for `(a, b) IN (...)`.
static int move_to(ks_cursor *cursor, size_t row) {
  const ks_reading *reading = cursor->reading;
  ks_result *result = reading->kept.current;
  for (size_t step = 0; row < result->row_count; step++) {
    if (!ks_result_poll_step(result, step))
      return ks_report_job(table_of(cursor), &result->sql.job);
    size_t from = row;
    if ((row = skip(cursor, row)) != from) continue;
    cursor->row = row++;
    cursor->cells = ks_result_row(result, cursor->row);
    if (!cursor->cells) return ks_report_job(table_of(cursor), &result->sql.job);
    size_t matched = 0;
    for (; matched < reading->probes.count; matched++) {
      const ks_probe *probe = &reading->probes.items[matched];
      const ks_cell *cell = ks_result_cell(result, cursor->cells, probe->field);
      if (!cell || cell->type == KS_CELL_UNSPLIT)
        return ks_report_misuse(table_of(cursor), probe->field);
      if (!ks_probe_matches(probe, cell)) break;
    }
    if (matched == reading->probes.count) return SQLITE_OK;
  }
  cursor->cells = NULL;
  return SQLITE_OK;
}

int ks_cursor_filter(sqlite3_vtab_cursor *base, int round, const char *plan, int count,
                     sqlite3_value **values) {
  ks_cursor *cursor = (ks_cursor *)base;
  table_of(cursor)->unused_cursor = NULL;
  cursor->cells = NULL;
  if (!cursor->reading || cursor->reading->round != round) {
    end_reading(cursor->reading);
    cursor->reading = start_reading(round);
  }
  if (!cursor->reading || !plan) return SQLITE_NOMEM;
  for (int i = 0; i < count; i++) {
    ks_where *where = sqlite3_value_pointer(values[i], KS_WHERE_POINTER);
    if (where) return ks_where_hear(where, plan, values);
  }
  int code = ks_filter(table_of(cursor), cursor->reading, plan, values);
  cursor->candidate = cursor->reading->candidates.first;
  return code == SQLITE_OK ? move_to(cursor, cursor->candidate) : code;
}

int ks_cursor_next(sqlite3_vtab_cursor *base) {
  ks_cursor *cursor = (ks_cursor *)base;
  return move_to(cursor, cursor->row + 1);
}

int ks_cursor_eof(sqlite3_vtab_cursor *base) {
  return ((ks_cursor *)base)->cells == NULL;
}

// The same whenever the row is read again, and from 1 for the first arguments, as if stored.
int ks_cursor_rowid(sqlite3_vtab_cursor *base, sqlite3_int64 *rowid) {
  const ks_cursor *cursor = (ks_cursor *)base;
  *rowid = ((int64_t)cursor->reading->kept.number << 32) + (int64_t)cursor->row + 1;
  return SQLITE_OK;
}

// NULL in its place would quietly fail every condition.
static int refuse_read(ks_virtual_table *table, sqlite3_context *context, int field) {
  int code = ks_report_misuse(table, field);
  if (code == SQLITE_ERROR) sqlite3_result_error(context, table->base.zErrMsg, -1);
  return code;
}

int ks_cursor_column(sqlite3_vtab_cursor *base, sqlite3_context *context, int field) {
  const ks_cursor *cursor = (ks_cursor *)base;
  const ks_result *result = cursor->reading->kept.current;
  const ks_cell *cell = ks_result_cell(result, cursor->cells, field);
  switch (cell ? cell->type : KS_CELL_UNSPLIT) {
    case KS_CELL_NULL:
      break;
    case KS_CELL_INTEGER:
      sqlite3_result_int64(context, cell->integer);
      break;
    case KS_CELL_REAL:
      sqlite3_result_double(context, cell->real);
      break;
    case KS_CELL_TEXT:
      if (cell->bytes == result->taken_text)
        sqlite3_result_text(context, ks_hold_again(result->taken_text), -1, ks_let_go);
      else
        sqlite3_result_text(context, cell->bytes, -1, SQLITE_TRANSIENT);
      break;
    case KS_CELL_BLOB:
      sqlite3_result_blob(context, cell->bytes, cell->size, SQLITE_TRANSIENT);
      break;
    case KS_CELL_UNSPLIT:
      if (!result->given[field].value) return refuse_read(table_of(cursor), context, field);
      sqlite3_result_value(context, result->given[field].value);
  }
  return SQLITE_OK;
}
