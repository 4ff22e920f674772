#include "table/values.h"

#include <math.h>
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

typedef struct {
  bool found;
  bool within;     // some row's text holds the value, in any case
  ks_text others;  // the values that the rows do have, until one matches
} search;

static bool holds(const char *text, const char *part) {
  size_t size = strlen(part);
  for (; size && *text; text++) {
    if (sqlite3_strnicmp(text, part, (int)size) == 0) return true;
  }
  return false;
}

static bool look_for(ks_result *result, const ks_probe *probe, search *all) {
  ks_text *others = &all->others;
  ks_strings seen = ks_strings_make(others->job);
  for (size_t row = 0, place; row < result->row_count && !all->found; row++) {
    const ks_cell *cells = ks_result_row(result, row);
    KS_TRY(cells && ks_result_poll_step(result, row));
    const ks_cell *cell = ks_result_cell(result, cells, probe->field);
    all->found = ks_probe_matches(probe, cell);
    all->within =
        all->within || (cell->type == KS_CELL_TEXT && holds(cell->bytes, probe->cell.bytes));
    size_t known = seen.all.count;
    if (cell->type != KS_CELL_TEXT || known > MOST_NAMED) continue;
    KS_TRY(ks_strings_add(&seen, cell->bytes, strlen(cell->bytes), &place));
    if (place != known) continue;
    ks_text_printf(others, known < MOST_NAMED ? "%s'%.60s'" : "%sand more", known ? ", " : "",
                   cell->bytes);
  }
  return ks_text_finish(others);
}

static bool check_text(ks_result *result, const ks_column *column, ks_probe probe) {
  const char *value = probe.cell.bytes;
  ks_fields dimension = result->layout->dimensions & ks_field_bit(probe.field);
  bool unknown = column->values && !is_listed(column->values, value);
  bool added = dimension & result->added_parts;
  // Where these are arguments, a piece of the name is enough.
  bool is_long_name = dimension && is_listed("kernel, code", column->name);
  if (!unknown && !added && !is_long_name) return true;
  ks_job *job = &result->sql.job;
  search all = {.others = {.job = job}};
  KS_TRY(look_for(result, &probe, &all));
  if (all.found) return true;
  if (unknown)
    return ks_fail(job, "%s is never '%.100s'; it is one of: %s", column->name, value,
                   column->values);
  if (all.within)
    return ks_fail(job,
                   "no row has %s = '%.100s', but some have a longer name or another case; write "
                   "%s LIKE '%%%.100s%%'%s. To pass over such a value, write +%s",
                   column->name, value, column->name, value,
                   added ? ", and add it to dimensions" : "", column->name);
  return !added || ks_fail(job, "no row has %s = '%.100s'; the rows have %s", column->name, value,
                           all.others.size ? all.others.bytes : "none");
}

// No step's number equals a kind or a span, which `steps` takes.
static bool check_step(ks_result *result, ks_probe probe) {
  const ks_layout *layout = result->layout;
  const char *name = layout->fields[probe.field].name, *value = probe.cell.bytes;
  size_t digits = strspn(value, "0123456789");
  bool is_span = digits && value[digits] == '-', is_word = *value && isnan(probe.number);
  if (!is_listed("step, step_number", name) || ks_layout_find(layout, "steps") == KS_NONE ||
      !(is_span || is_word))
    return true;
  return ks_fail(&result->sql.job,
                 "%s is a number, and never '%.100s'; for a kind or a span of steps, write steps = "
                 "'%.100s'",
                 name, value, value);
}

bool ks_check_value(ks_result *result, ks_probe probe) {
  const ks_layout *layout = result->layout;
  if (!probe.text_column) return check_step(result, probe);
  return check_text(result, &layout->table->columns[layout->fields[probe.field].column], probe);
}
