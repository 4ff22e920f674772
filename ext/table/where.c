#include "table/where.h"

#include <string.h>

static bool fail_as_host(const ks_query *query, int code) {
  if (code == SQLITE_NOMEM) return ks_fail_memory(query->job);
  ks_job_report(query->job, code == SQLITE_INTERRUPT ? KS_INTERRUPTED : KS_FAILED, "%s",
                sqlite3_errmsg(query->connection->db));
  return false;
}

static void finalize(void *statement) {
  sqlite3_finalize(statement);
}

static bool bind_arguments(const ks_query *query, sqlite3_stmt *statement) {
  for (int i = 1; i <= sqlite3_bind_parameter_count(statement); i++) {
    const char *name = sqlite3_bind_parameter_name(statement, i);
    if (name && strcmp(name, ":listener") == 0) continue;
    sqlite3_value *value =
        name ? ks_argument_value(query, strcmp(name, ":file") ? name + 1 : "profile") : NULL;
    if (!value) return ks_fail(query->job, "the parameter %s has no value", name ? name : "?");
    int code = sqlite3_bind_value(statement, i, value);
    KS_TRY(code == SQLITE_OK || fail_as_host(query, code));
  }
  return true;
}

static bool prepare(const ks_query *query, const char *sql, sqlite3_stmt **statement) {
  KS_TRY(sql);
  const char *rest;
  int code = sqlite3_prepare_v2(query->connection->db, sql, -1, statement, &rest);
  return (code == SQLITE_OK || fail_as_host(query, code)) &&
         ks_defer(query->job, finalize, *statement) &&
         (!*rest || ks_fail(query->job, "a semicolon ends the SQL early; take it out")) &&
         bind_arguments(query, *statement);
}

sqlite3_stmt *ks_select_prepare(const ks_query *query, const char *sql) {
  sqlite3_stmt *statement = NULL;
  return prepare(query, sql, &statement) ? statement : NULL;
}

bool ks_select_step(const ks_query *query, sqlite3_stmt *statement) {
  int code = sqlite3_step(statement);
  return code == SQLITE_ROW || (code != SQLITE_DONE && fail_as_host(query, code));
}

static void free_value(void *value) {
  sqlite3_value_free(value);
}

int ks_where_hear(ks_where *where, const char *plan_text, sqlite3_value **values) {
  ks_plan plan;
  ks_plan_read(plan_text, &plan);
  ks_fields given = 0;
  where->used |= ks_fields_in_full(&where->layout, plan.wanted) & ~ks_field_bit(where->listener);
  for (int i = 0; i < plan.count; i++) {
    int field = plan.equalities[i].field;
    if (where->layout.fields[field].short_for != KS_NONE)
      field = where->layout.fields[field].short_for;
    sqlite3_value **kept = &where->values[field];
    if (!(where->layout.arguments & ks_field_bit(field)) ||
        sqlite3_value_pointer(values[i], KS_WHERE_POINTER))
      continue;
    where->used |= ks_field_bit(field);
    if (plan.equalities[i].gives) given |= ks_field_bit(field);
    if (*kept && !ks_values_equal(*kept, values[i])) where->varying |= ks_field_bit(field);
    if (!*kept &&
        !((*kept = sqlite3_value_dup(values[i])) && ks_defer(where->query->job, free_value, *kept)))
      return SQLITE_NOMEM;
  }
  if (where->heard) where->varying |= where->given ^ given;
  where->heard = true;
  where->given |= given;
  return SQLITE_OK;
}

static bool explain(const ks_where *where, const char *cause, bool has_conditions) {
  ks_text names = {.job = where->query->job};
  for (const ks_argument *argument = where->layout.table->arguments; argument->name; argument++) {
    if (!ks_argument_given(where->query, argument->name)) ks_text_list(&names, argument->name);
  }
  return ks_text_finish(&names) &&
         ks_fail(names.job, "%s, in \"%.200s\"; --where takes %s of %s, %s %s", cause, where->text,
                 has_conditions ? "the columns" : "arguments", where->layout.table->name,
                 has_conditions ? "and its arguments" : "as `name = value`:", names.bytes);
}

bool ks_where_read(ks_where *where, ks_query *query, const char *text, const ks_table *table,
                   bool has_conditions) {
  *where = (ks_where){.query = query, .text = text && text[strspn(text, " \t\n")] ? text : NULL};
  ks_layout_init(&where->layout, table);
  where->listener = ks_layout_find(&where->layout, table->arguments->name);
  if (!where->text) return true;
  char cause[KS_MESSAGE_SIZE];
  sqlite3_stmt *statement = ks_select_prepare(
      query, ks_format(query->job, "SELECT 1 FROM %s(:listener) WHERE (%s\n)", table->name, text));
  if (!statement)
    return ks_job_take_error(query->job, cause) && explain(where, cause, has_conditions);
  sqlite3_bind_pointer(statement, 1, where, KS_WHERE_POINTER, NULL);
  ks_select_step(query, statement);
  return ks_job_ok(query->job) &&
         (where->heard || explain(where, "nothing can match", has_conditions)) &&
         (has_conditions || !(where->used & ~where->layout.arguments) ||
          explain(where, "a condition on the result", false));
}

static bool takes(const ks_table *table, const char *name) {
  const ks_argument *argument = table->arguments;
  while (argument->name && strcmp(argument->name, name) != 0) argument++;
  return argument->name;
}

static bool give(const ks_where *where, ks_result *result) {
  ks_request request = {0};
  // The clause's shorthands were heard as their arguments. Any other use of such a word is of a
  // column, and so a condition.
  for (ks_fields rest = result->layout->arguments & ~result->layout->shorthands; rest;) {
    int field = ks_fields_take(&rest);
    const char *name = result->layout->fields[field].name;
    int own = ks_layout_find(&where->layout, name);
    sqlite3_value *operand = ks_argument_value(where->query, name);
    bool used = where->used & ks_field_bit(own);
    if (operand && used)
      return ks_fail(where->query->job, "%s is given already; take it out of --where", name);
    if (used && !(where->given & ~where->varying & ks_field_bit(own)))
      return ks_fail(where->query->job,
                     "--where takes %s only as `%s = VALUE`, with AND around it%s", name, name,
                     ks_say_several_steps(result->layout, field));
    if ((request.values[field] = used ? where->values[own] : operand))
      request.given |= ks_field_bit(field);
  }
  return ks_result_give(result, &request);
}

static void release(void *job) {
  ks_job_release(job);
}

ks_query *ks_where_query(const ks_where *where, const ks_table *table) {
  ks_job *job = where->query->job;
  ks_layout *layout = ks_alloc(job, 1, sizeof *layout);
  ks_result *result = ks_alloc(job, 1, sizeof *result);
  if (!layout || !result) return NULL;
  ks_layout_init(layout, table);
  result->query = *where->query;
  result->layout = layout;
  ks_job_init_child(&result->sql.job, job);
  return ks_defer(job, release, &result->sql.job) && give(where, result) ? &result->query : NULL;
}

static ks_fields find_others(const ks_where *where, const ks_table *table) {
  ks_fields others = 0;
  for (int i = 0; i < where->layout.field_count; i++) {
    if (!takes(table, where->layout.fields[i].name)) others |= ks_field_bit(i);
  }
  return others & where->used;
}

bool ks_where_goes_beyond(const ks_where *where, const ks_table *table) {
  return find_others(where, table) != 0;
}

const char *ks_where_others(const ks_where *where, const ks_table *table, const char *besides) {
  ks_text names = {.job = where->query->job};
  for (ks_fields rest = find_others(where, table) & where->layout.arguments; rest;) {
    const char *name = where->layout.fields[ks_fields_take(&rest)].name;
    if (strcmp(name, besides) != 0) ks_text_printf(&names, "%s%s", names.size ? " and " : "", name);
  }
  return ks_text_finish(&names) ? names.bytes : "";
}
