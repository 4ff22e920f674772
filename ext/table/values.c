#include "table/values.h"

#include <math.h>
#include <string.h>

#include "util/intern.h"

// Rows come biggest first, so these are the values that matter.
enum { MOST_NAMED = 12 };

// So few are looked through in a millisecond or two, on the mere chance of a slip.
enum { FEW_ROWS = 5000 };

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

static bool look_for(ks_result *result, const ks_probe *probe, search *all) {
  ks_text *others = &all->others;
  *all = (search){.others = {.job = &result->sql.job}};
  ks_strings seen = ks_strings_make(others->job);
  for (size_t row = 0, place; row < result->row_count && !all->found; row++) {
    const ks_cell *cells = ks_result_row(result, row);
    KS_TRY(cells && ks_result_poll_step(result, row));
    const ks_cell *cell = ks_result_cell(result, cells, probe->field);
    if (!cell || cell->type != KS_CELL_TEXT) continue;
    all->found = ks_probe_matches(probe, cell);
    all->within |= *probe->cell.bytes && ks_contains_nocase(cell->bytes, probe->cell.bytes);
    size_t known = seen.all.count;
    if (known > MOST_NAMED) continue;
    KS_TRY(ks_strings_add(&seen, cell->bytes, strlen(cell->bytes), &place));
    if (place != known) continue;
    ks_text_printf(others, known < MOST_NAMED ? "%s'%.60s'" : "%sand more", known ? ", " : "",
                   cell->bytes);
  }
  return ks_text_finish(others);
}

// The field that users may mean by this column, or KS_NONE.
static int find_rival(const ks_result *result, const char *column) {
  static const char *const rivals[][2] = {{"name", "label"}, {"kind", "state"}};
  for (size_t i = 0; i < KS_COUNT(rivals) && result->row_count <= FEW_ROWS; i++) {
    if (strcmp(column, rivals[i][0]) == 0) return ks_layout_find(result->layout, rivals[i][1]);
  }
  return KS_NONE;
}

static bool check_rival(ks_result *result, ks_probe probe, int rival) {
  const char *name = result->layout->fields[probe.field].name,
             *meant = result->layout->fields[rival].name, *value = probe.cell.bytes;
  search all;
  probe.field = rival;
  return look_for(result, &probe, &all) &&
         (!all.found || ks_fail(&result->sql.job,
                                "no row has %s = '%.100s'; write %s = '%.100s'. To pass over such "
                                "a value, write +%s",
                                name, value, meant, value, name));
}

static bool chooses_steps(const ks_result *result) {
  int steps = ks_layout_find(result->layout, "steps");
  return steps != KS_NONE && result->given[steps].value;
}

static bool check_text(ks_result *result, const ks_column *column, ks_probe probe, bool alone) {
  const char *value = probe.cell.bytes;
  ks_fields dimension = result->layout->dimensions & ks_field_bit(probe.field);
  bool unknown = column->values && !is_listed(column->values, value);
  if (!unknown && !alone) return true;
  bool added = dimension & result->added_parts;
  // Where these are arguments, a piece of the name is enough, and a kind chooses steps.
  bool is_long_name = dimension && is_listed("kernel, code", column->name);
  bool is_chosen_kind =
      !dimension && strcmp(column->name, "step_kind") == 0 && !chooses_steps(result);
  int rival = find_rival(result, column->name);
  if (!unknown && !added && !is_long_name && !is_chosen_kind && rival == KS_NONE) return true;
  ks_job *job = &result->sql.job;
  search all;
  KS_TRY(look_for(result, &probe, &all));
  if (all.found) return true;
  if (unknown)
    return ks_fail(job, "%s is never '%.100s'; it is one of: %s", column->name, value,
                   column->values);
  if (is_chosen_kind)
    return ks_fail(job, "step_kind only says which steps were chosen; write steps = '%.100s'",
                   value);
  if (rival != KS_NONE) return check_rival(result, probe, rival);
  if (all.within)
    return ks_fail(job,
                   "no row has %s = '%.100s', but some have a longer name or another case; write "
                   "%s LIKE '%%%.100s%%'%s. To pass over such a value, write +%s",
                   column->name, value, column->name, value,
                   added ? ", and add it to dimensions" : "", column->name);
  return !added || ks_fail(job, "no row has %s = '%.100s'; the rows have %s", column->name, value,
                           all.others.size ? all.others.bytes : "none");
}

// No step's number equals a kind or a span, which the argument `steps` takes.
static bool check_step(ks_result *result, ks_probe probe) {
  const ks_layout *layout = result->layout;
  const char *name = layout->fields[probe.field].name, *value = probe.cell.bytes;
  size_t digits = strspn(value, "0123456789");
  bool is_span = digits && value[digits] == '-', is_word = *value && isnan(probe.number);
  if (!is_listed("step, step_number, steps", name) || !(is_span || is_word)) return true;
  if (!(ks_field_bit(ks_layout_find(layout, "steps")) & layout->arguments))
    return ks_fail(&result->sql.job, "%s is a number here, and never '%.100s'", name, value);
  return ks_fail(&result->sql.job,
                 "%s is a number, and never '%.100s'; for a kind or a span of steps, write steps = "
                 "'%.100s'",
                 name, value, value);
}

bool ks_check_value(ks_result *result, ks_probe probe, bool alone) {
  const ks_layout *layout = result->layout;
  if (!probe.text_column) return check_step(result, probe);
  return check_text(result, &layout->table->columns[layout->fields[probe.field].column], probe,
                    alone);
}
