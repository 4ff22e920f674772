#include "table/result.h"

#include <stdlib.h>
#include <string.h>

#include "table/repeats.h"
#include "util/intern.h"

ks_result *ks_result_make(const ks_layout *layout, ks_connection *connection,
                          const ks_request *request) {
  ks_result *result = calloc(1, sizeof *result);
  if (!result) return NULL;
  ks_sql_job_begin(&result->sql, connection);
  ks_job_init_child(&result->work, &result->sql.job);
  result->query = (ks_query){&result->work, connection};
  result->layout = layout;
  result->wanted = request->wanted;
  result->given_fields = request->given;
  result->added_parts = request->added_parts;
  result->bytes.job = &result->sql.job;
  result->width = layout->column_count;
  for (int i = 0; i < layout->field_count; i++) result->place[i] = (int8_t)layout->fields[i].column;

  if (!ks_result_give(result, request) || !ks_poll(&result->work) || !ks_result_fill(result)) {
    (void)ks_fail(&result->work, "failed without a reason; this is a bug in kstats");
  }
  ks_sql_job_detach(&result->sql);
  if (!result->make_row) ks_job_release(&result->work);
  return result;
}

void ks_result_free(ks_result *result) {
  if (!result) return;
  if (result->make_row) ks_job_release(&result->work);
  ks_sql_job_end(&result->sql);
  free(result);
}

const ks_cell *ks_result_row(ks_result *result, size_t row) {
  if (!result->make_row) return result->cells.items + row * (size_t)result->width;
  result->cells.count = result->row_start = 0;
  while (result->latest_bytes.count)
    ks_free(&result->work, result->latest_bytes.items[--result->latest_bytes.count]);
  return result->make_row(&result->query, result->maker_state, row) ? result->cells.items : NULL;
}

bool ks_result_poll_step(ks_result *result, size_t step) {
  if ((step + 1) % 16384) return true;
  ks_sql_job watch;
  ks_sql_job_begin(&watch, result->query.connection);
  if (!ks_poll(&watch.job)) ks_job_report(&result->sql.job, watch.job.status, "interrupted");
  ks_sql_job_end(&watch);
  return ks_job_ok(&result->sql.job);
}

// Long tables repeat a few names, so each is kept once.
static bool keep_bytes(ks_result *result, ks_strings *texts, ks_cell *cell) {
  size_t size = cell->type == KS_CELL_BLOB ? (size_t)cell->size : strlen(cell->bytes);
  size_t known = texts->all.count, number;
  KS_TRY(ks_strings_add(texts, cell->bytes, size, &number));
  if (number == known) result->byte_count += size;
  cell->bytes = ks_strings_at(texts, number);
  return true;
}

bool ks_result_store(ks_result *result) {
  ks_job *job = &result->sql.job;
  int8_t place[KS_MAX_FIELDS];
  int columns[KS_MAX_FIELDS], width = 0;
  for (int i = 0; i < result->layout->field_count; i++) {
    int column = result->layout->fields[i].column;
    bool kept = column != KS_NONE && result->wanted & ks_field_bit(i);
    place[i] = (int8_t)(kept ? width : KS_NONE);
    if (kept) columns[width++] = column;
  }
  ks_cell *cells = ks_alloc(job, result->row_count, (size_t)KS_MAX(width, 1) * sizeof *cells);
  KS_TRY(cells);
  ks_cell *next = cells;
  ks_strings texts = ks_strings_make(job);
  for (size_t row = 0; row < result->row_count; row++) {
    const ks_cell *made = ks_result_row(result, row);
    KS_TRY(made && ks_result_poll_step(result, row));
    for (int i = 0; i < width; i++, next++) {
      *next = made[columns[i]];
      if (next->type == KS_CELL_TEXT || next->type == KS_CELL_BLOB)
        KS_TRY(keep_bytes(result, &texts, next));
    }
  }
  result->cells.items = cells;
  result->cells.count = result->cells.capacity = (size_t)(next - cells);
  result->width = width;
  memcpy(result->place, place, (size_t)result->layout->field_count);
  result->make_row = NULL;
  ks_job_release(&result->work);
  return true;
}
