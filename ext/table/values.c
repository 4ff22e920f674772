#include "table/values.h"

#include <string.h>

#include "util/intern.h"

// Rows come biggest first, so these are the values that matter.
enum { MOST_NAMED = 12 };

static bool is_listed(const char *list, const char *value) {
  for (ks_slice item; ks_list_next(&list, &item);) {
    if (item.size == strlen(value) && memcmp(item.bytes, value, item.size) == 0) return true;
  }
  return false;
}

// Until a row matches, `others` gets the values that the rows do have.
static bool look_for(ks_result *result, const ks_probe *probe, bool *found, ks_text *others) {
  ks_strings seen = ks_strings_make(others->job);
  for (size_t row = 0, place; row < result->row_count && !*found; row++) {
    const ks_cell *cells = ks_result_row(result, row);
    KS_TRY(cells && ks_result_poll_step(result, row));
    const ks_cell *cell = ks_result_cell(result, cells, probe->field);
    *found = ks_probe_matches(probe, cell);
    size_t known = seen.all.count;
    if (cell->type != KS_CELL_TEXT || known > MOST_NAMED) continue;
    KS_TRY(ks_strings_add(&seen, cell->bytes, strlen(cell->bytes), &place));
    if (place != known) continue;
    ks_text_printf(others, known < MOST_NAMED ? "%s'%.60s'" : "%sand more", known ? ", " : "",
                   cell->bytes);
  }
  return ks_text_finish(others);
}

bool ks_check_value(ks_result *result, ks_probe probe) {
  const ks_layout *layout = result->layout;
  const ks_column *column = &layout->table->columns[layout->fields[probe.field].column];
  const char *value = probe.cell.bytes;
  bool unknown = column->values && !is_listed(column->values, value), found = false;
  if (!unknown && !(result->added_parts & layout->dimensions & ks_field_bit(probe.field)))
    return true;
  ks_text others = {.job = &result->sql.job};
  KS_TRY(look_for(result, &probe, &found, &others));
  if (found) return true;
  return unknown ? ks_fail(others.job, "%s is never '%.100s'; it is one of: %s", column->name,
                           value, column->values)
                 : ks_fail(others.job, "no row has %s = '%.100s'; the rows have %s", column->name,
                           value, others.size ? others.bytes : "none");
}
