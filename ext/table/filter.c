// An equality on a part means one of three things:
// - With split_by naming the part, it only filters. Every reading of the table then shares one run,
//   and a row keeps its rowid, by which SQLite knows it again in an OR or a RIGHT JOIN.
// - In a join, the part is split and filtered as well: one run, and no row for a value it lacks.
// - Otherwise it is an argument, and a value that selects nothing is an error.
// Any other dimension is no argument, so an equality on it always splits and filters.
#include "table/filter.h"

#include <stdarg.h>
#include <string.h>

#include "table/base_names.h"
#include "table/values.h"

// SQLite neither flattens it nor moves a condition into or out of it.
#define SUBQUERY "(SELECT * FROM %s WHERE %s = value LIMIT -1)"

static int report(ks_virtual_table *table, const char *format, ...) {
  sqlite3_str *message = sqlite3_str_new(NULL);
  sqlite3_str_appendf(message, "%s: ", table->layout.table->name);
  va_list details;
  va_start(details, format);
  sqlite3_str_vappendf(message, format, details);
  va_end(details);
  sqlite3_free(table->base.zErrMsg);
  table->base.zErrMsg = sqlite3_str_finish(message);
  return table->base.zErrMsg ? SQLITE_ERROR : SQLITE_NOMEM;
}

int ks_report_job(ks_virtual_table *table, const ks_job *job) {
  return job->status == KS_FAILED ? report(table, "%s", job->message) : ks_job_code(job);
}

static const char *part_of(const char *column) {
  if (strcmp(column, "step_number") == 0) return "step";
  return strcmp(column, "grid") == 0 || strcmp(column, "block") == 0 ? "shape" : column;
}

int ks_report_misuse(ks_virtual_table *table, int field) {
  const ks_layout *layout = &table->layout;
  const char *name = layout->fields[field].name, *several = ks_say_several_steps(layout, field);
  if (layout->fields[field].column != KS_NONE && ks_layout_find(layout, "dimensions") != KS_NONE)
    return report(table, "these rows have no single %s; add '%s' to dimensions%s", name, name,
                  several);
  int meant = layout->fields[field].short_for;
  if (meant != KS_NONE && layout->fields[field].column == KS_NONE)
    return report(table,
                  "%s is an argument here, short for %s: give it as %s = value, joined to other "
                  "conditions by AND. An alias of your own needs another name%s",
                  name, layout->fields[meant].name, name, several);
  if (layout->arguments & ~layout->parts & ks_field_bit(field)) {
    return report(
        table,
        "%s is an argument: give it as %s = value or %s IN (...), joined to other conditions by "
        "AND, and in ON after a LEFT JOIN. For an OR, use UNION ALL; in any join, " SUBQUERY "%s",
        name, name, name, layout->table->name, name, several);
  }
  return report(table, "these rows have no single %s; add '%s' to split_by%s%s", name,
                part_of(name), layout->fields[field].argument ? ", or choose one with =" : "",
                several);
}

typedef struct {
  ks_virtual_table *table;
  ks_plan plan;
  sqlite3_value **values;  // of the plan's equalities, and then of its bounds
  ks_request request;
  ks_fields split;  // the parts that split_by names
  ks_fields fixed;  // those given by one value that is written in the statement, or may be
} filtering;

static bool is_fixed(ks_equality equality, sqlite3_value *value) {
  return equality.origin == KS_FROM_EXPRESSION ? sqlite3_value_frombind(value)
                                               : equality.origin != KS_FROM_LIST;
}

static bool is_split(const ks_layout *layout, const ks_request *request, int part) {
  KS_TRY(request->given & ks_field_bit(layout->split_by));
  sqlite3_value *value = request->values[layout->split_by];
  const char *name = layout->fields[part].name;
  const char *list =
      sqlite3_value_type(value) == SQLITE_TEXT ? (const char *)sqlite3_value_text(value) : NULL;
  return list && ks_list_find(list, (ks_slice){name, strlen(name)}) >= 0;
}

static void read_request(filtering *filter) {
  const ks_layout *layout = &filter->table->layout;
  ks_request *request = &filter->request;
  ks_fields joined = 0;
  request->wanted = filter->plan.wanted | (filter->plan.wanted & layout->twins ? layout->twins : 0);
  request->given = filter->split = filter->fixed = 0;
  for (int i = 0; i < filter->plan.count; i++) {
    ks_equality equality = filter->plan.equalities[i];
    ks_fields field = ks_field_bit(equality.field);
    if (!filter->plan.is_arm) joined |= field & layout->dimensions;
    if (!equality.gives) continue;
    request->given |= field;
    request->values[equality.field] = filter->values[i];
    if (is_fixed(equality, filter->values[i])) {
      filter->fixed |= field;
    } else if (equality.origin == KS_FROM_EXPRESSION && !filter->plan.is_arm) {
      // Another arm may choose the same part, and must find the same rowids.
      joined |= field;
    }
  }
  // Beside `steps`, `step` can only filter.
  for (ks_fields rest = request->given & layout->shorthands; rest && !filter->plan.is_arm;) {
    ks_fields field = ks_field_bit(ks_fields_take(&rest));
    if (request->given & ks_fields_in_full(layout, field)) joined |= field;
  }
  ks_fields splittable = layout->parts | layout->dimensions;
  for (ks_fields rest = (request->given | filter->plan.missing | joined) & splittable; rest;) {
    int part = ks_fields_take(&rest);
    if (is_split(layout, request, part)) filter->split |= ks_field_bit(part);
  }
  request->added_parts = joined & splittable & ~filter->split;
  request->given &= ~(request->added_parts | filter->split);
}

static int check_request(const filtering *filter) {
  const ks_layout *layout = &filter->table->layout;
  if (filter->plan.confuses_steps)
    return report(filter->table,
                  "step and step_number are one column here, so use one of them. For another "
                  "table's step, put that table before it, as in s.step");
  ks_fields missing = filter->plan.missing & ~filter->split;
  // Without split_by itself, no advice about a part would help.
  if (missing & ~layout->parts) missing &= ~layout->parts;
  if (missing) return ks_report_misuse(filter->table, ks_fields_take(&missing));
  for (int i = 0; i < filter->plan.count; i++) {
    ks_equality equality = filter->plan.equalities[i];
    const char *name = layout->fields[equality.field].name;
    if (!equality.gives && filter->fixed & filter->request.given & ks_field_bit(equality.field) &&
        is_fixed(equality, filter->values[i]) &&
        !ks_values_equal(filter->request.values[equality.field], filter->values[i])) {
      return report(filter->table,
                    "%s has two values; give one, or use IN for an answer to each. To test it as "
                    "well, give it in a subquery: " SUBQUERY,
                    name, layout->table->name, name);
    }
  }
  return SQLITE_OK;
}

// A chosen part's value may be one of many, of which some can well be absent. The advice to split
// is tried first, as the failure may have another cause.
static int report_failed_run(const filtering *filter, const ks_result *failed) {
  const ks_layout *layout = failed->layout;
  const ks_job *job = &failed->sql.job;
  ks_request splitting = filter->request;
  ks_fields doubted = 0;
  for (int i = 0; i < filter->plan.count; i++) {
    ks_equality equality = filter->plan.equalities[i];
    if (equality.gives && (equality.origin != KS_FROM_LITERAL || filter->plan.is_arm))
      doubted |= layout->parts & splitting.given & ks_field_bit(equality.field);
  }
  if (!doubted || job->status != KS_FAILED) return ks_report_job(filter->table, job);
  splitting.given &= ~doubted;
  splitting.added_parts |= doubted;
  ks_result *split = ks_result_make(layout, failed->query.connection, &splitting);
  if (!split) return SQLITE_NOMEM;
  int code = ks_job_code(&split->sql.job);
  ks_result_free(split);
  if (code != SQLITE_OK) return code == SQLITE_ERROR ? ks_report_job(filter->table, job) : code;
  return report(filter->table, "%s. To pass over such a value, add '%s' to split_by", job->message,
                layout->fields[ks_fields_take(&doubted)].name);
}

// A part's `file` may be a base name, as the argument may. A visible one is plain text, where a
// base name would quietly match nothing. In a join, both are compared as they stand.
static bool read_file(const filtering *filter, ks_result *result, ks_equality equality,
                      sqlite3_value *value, ks_probe *probe) {
  bool is_part = result->layout->parts & ks_field_bit(equality.field);
  bool joined = equality.origin == KS_FROM_EXPRESSION && !is_fixed(equality, value);
  if (probe->cell.type != KS_CELL_TEXT || (is_part && !equality.gives) ||
      (joined && !(filter->request.added_parts & ks_field_bit(equality.field)))) {
    return true;
  }
  const char *name = probe->cell.bytes, *path;
  KS_TRY(ks_result_find_file(result, name, &path));
  ks_probe_set_text(probe, path);
  return is_part || path == name ||
         ks_fail(&result->sql.job, "file holds the path, not '%s' alone; write file = '%s'", name,
                 path);
}

// A literal that the profile lacks is most likely a slip, which choosing that part explains.
static int check_literal(const filtering *filter, ks_result *result, ks_probe probe) {
  ks_candidates found;
  if (!ks_lookup(result, &probe, 1, &found)) return ks_report_job(filter->table, &result->sql.job);
  if (found.first < result->row_count) return SQLITE_OK;
  ks_request choosing = filter->request;
  choosing.given |= ks_field_bit(probe.field);
  ks_result *chosen = ks_result_make(result->layout, result->query.connection, &choosing);
  if (!chosen) return SQLITE_NOMEM;
  const ks_job *job = &chosen->sql.job;
  int code = job->status != KS_FAILED
                 ? ks_job_code(job)
                 : report(filter->table, "%s. To pass over such a value, write +%s", job->message,
                          result->layout->fields[probe.field].name);
  ks_result_free(chosen);
  return code;
}

// Whether the statement itself compares the column with this text, to the letter.
static bool is_spelled_out(ks_equality equality, sqlite3_value *value, const ks_probe *probe) {
  return probe->cell.type == KS_CELL_TEXT && equality.collation == KS_BINARY &&
         (equality.origin == KS_FROM_LITERAL || sqlite3_value_frombind(value));
}

// xFilter's values may not outlast it.
static bool keep_probe_bytes(ks_reading *reading) {
  ks_job *job = &reading->kept.job;
  size_t size = 0;
  for (size_t i = 0; i < reading->probes.count; i++)
    size += (size_t)reading->probes.items[i].cell.size + 1;
  KS_TRY(KS_RESERVE(job, &reading->probe_bytes, size));
  char *next = reading->probe_bytes.items;
  for (size_t i = 0; i < reading->probes.count; i++) {
    ks_cell *cell = &reading->probes.items[i].cell;
    if (cell->type != KS_CELL_TEXT && cell->type != KS_CELL_BLOB) continue;
    cell->bytes = memcpy(next, cell->bytes, (size_t)cell->size);
    next += cell->size;
    *next++ = '\0';
  }
  return true;
}

static void read_bounds(const filtering *filter, bool repeated, ks_bounds *bounds) {
  const ks_plan *plan = &filter->plan;
  ks_bounds_clear(bounds);
  for (int i = 0; i < plan->bound_count; i++)
    ks_bounds_narrow(bounds, plan->bounds[i], filter->values[plan->count + i]);
  // Later readings look an equality up.
  for (int i = 0; !repeated && i < plan->count; i++) {
    int time = ks_layout_time(&filter->table->layout, plan->equalities[i].field);
    if (time != KS_NONE && !plan->equalities[i].matches_null)
      ks_bounds_narrow(bounds, (ks_bound){(uint8_t)time, true, true}, filter->values[i]);
  }
}

static int find_rows(const filtering *filter, ks_reading *reading) {
  ks_result *result = reading->kept.current;
  const ks_layout *layout = result->layout;
  ks_job *job = &result->sql.job;
  bool none = false, alone = !(filter->request.given & ~filter->fixed) && !filter->plan.is_arm;
  reading->probes.count = 0;
  for (int i = 0; i < filter->plan.count; i++) {
    ks_equality equality = filter->plan.equalities[i];
    sqlite3_value *value = filter->values[i];
    if (filter->request.given & ks_field_bit(equality.field)) continue;
    ks_probe probe = {.field = equality.field,
                      .collation = equality.collation,
                      .text_column = layout->texts & ks_field_bit(equality.field)};
    if (!ks_probe_read(job, &probe, value) ||
        (equality.field == layout->file && !read_file(filter, result, equality, value, &probe))) {
      return ks_report_job(filter->table, job);
    }
    if (!reading->kept.repeated && is_spelled_out(equality, value, &probe) &&
        !ks_check_value(result, probe, alone)) {
      return ks_report_job(filter->table, job);
    }
    if (equality.gives && equality.origin == KS_FROM_LITERAL && !reading->kept.repeated &&
        !(layout->shorthands & filter->request.added_parts & ks_field_bit(equality.field))) {
      int code = check_literal(filter, result, probe);
      if (code != SQLITE_OK) return code;
    }
    none |= !equality.matches_null && probe.cell.type == KS_CELL_NULL;
    if (!KS_PUSH(&reading->kept.job, &reading->probes, probe)) return SQLITE_NOMEM;
  }
  if (!keep_probe_bytes(reading)) return SQLITE_NOMEM;
  reading->candidates = (ks_candidates){none ? result->row_count : 0, NULL};
  if (none) return SQLITE_OK;
  bool repeated = reading->kept.repeated;
  read_bounds(filter, repeated, &reading->bounds);
  // Storing streamed rows does not pay for one reading.
  bool looked_up =
      (result->make_row && !repeated) ||
      ks_lookup(result, reading->probes.items, reading->probes.count, &reading->candidates);
  return looked_up && ks_bounds_prepare(&reading->bounds, result, repeated)
             ? SQLITE_OK
             : ks_report_job(filter->table, job);
}

int ks_filter(ks_virtual_table *table, ks_reading *reading, const char *plan,
              sqlite3_value **values) {
  ks_kept *kept = &reading->kept;
  filtering filter;  // too large to clear for each row of a join
  filter.table = table;
  filter.values = values;
  ks_plan_read(plan, &filter.plan);
  read_request(&filter);
  int code = check_request(&filter);
  if (code != SQLITE_OK) return code;
  if (!ks_kept_answer(kept, &table->layout, table->planner.connection, &filter.request))
    return SQLITE_NOMEM;
  return ks_job_ok(&kept->current->sql.job) ? find_rows(&filter, reading)
                                            : report_failed_run(&filter, kept->current);
}
