// Checks arguments against their descriptors, and hands them to run functions.
#include <math.h>
#include <string.h>

#include "table/result.h"
#include "util/units.h"

bool ks_values_equal(sqlite3_value *a, sqlite3_value *b) {
  int type = sqlite3_value_type(a);
  KS_TRY(type == sqlite3_value_type(b));
  if (type == SQLITE_INTEGER) return sqlite3_value_int64(a) == sqlite3_value_int64(b);
  if (type == SQLITE_FLOAT) return sqlite3_value_double(a) == sqlite3_value_double(b);
  const void *a_bytes = type == SQLITE_TEXT ? sqlite3_value_text(a) : sqlite3_value_blob(a);
  const void *b_bytes = type == SQLITE_TEXT ? sqlite3_value_text(b) : sqlite3_value_blob(b);
  int size = sqlite3_value_bytes(a);
  KS_TRY(size == sqlite3_value_bytes(b));
  return size == 0 || (a_bytes && b_bytes && memcmp(a_bytes, b_bytes, (size_t)size) == 0);
}

static const void *bound_bytes(sqlite3_value *value) {
  bool bound = sqlite3_value_type(value) == SQLITE_BLOB && sqlite3_value_frombind(value);
  return bound ? sqlite3_value_blob(value) : NULL;
}

// A file's whole content can be bound, which is too long to compare for each row of a join.
bool ks_given_equals(const ks_given *given, sqlite3_value *value) {
  return (given->bound && given->bound == bound_bytes(value) &&
          sqlite3_value_bytes(given->value) == sqlite3_value_bytes(value)) ||
         ks_values_equal(given->value, value);
}

static bool read_number(ks_given *given, int type) {
  if (type == SQLITE_TEXT)
    return ks_parse_decimal((ks_slice){given->text, strlen(given->text)}, &given->number);
  given->number = sqlite3_value_double(given->value);
  return isfinite(given->number);
}

static bool read_integer(ks_given *given, int type) {
  KS_TRY(read_number(given, type));
  if (type == SQLITE_INTEGER) {
    given->integer = sqlite3_value_int64(given->value);
    return true;
  }
  KS_TRY(fabs(given->number) < 0x1p63);
  given->integer = (int64_t)ceil(given->number);
  return true;
}

static bool parse(const ks_argument *argument, ks_given *given, int type) {
  switch (argument->kind) {
    case KS_INTEGER:
    case KS_FLAG:
      KS_TRY(read_integer(given, type) && given->number == floor(given->number));
      return given->integer >= 0 && (argument->kind == KS_INTEGER || given->integer <= 1);
    case KS_NUMBER:
      return read_number(given, type) && given->number >= 0;
    case KS_TIME:
      return type == SQLITE_TEXT ? ks_parse_time(given->text, &given->integer)
                                 : read_integer(given, type);
    case KS_CHOICE:
      given->integer =
          ks_list_find(argument->choices, (ks_slice){given->text, strlen(given->text)});
      return given->integer >= 0;
    default:
      return true;
  }
}

static bool refuse(ks_job *job, const ks_argument *argument, const char *found, bool quoted) {
  static const char *const expected[] = {
      [KS_TEXT] = "text",
      [KS_INTEGER] = "a whole number, 0 or more",
      [KS_NUMBER] = "a number, 0 or more",
      [KS_FLAG] = "0 or 1",
      [KS_TIME] = "nanoseconds or a time such as '400ms' (units: ns, us, ms, s)",
      [KS_CHOICE] = "one of: ",
      [KS_ANY] = "a value",
  };
  const char *quote = quoted ? "'" : "";
  return ks_fail(job, "%s is %s%s%s; it must be %s%s", argument->name, quote, found, quote,
                 expected[argument->kind], argument->choices ? argument->choices : "");
}

// Python's sqlite3 binds a NumPy number as its bytes.
static bool refuse_blob(ks_job *job, const ks_argument *argument, sqlite3_value *value) {
  int size = sqlite3_value_bytes(value);
  bool may_be_number = bound_bytes(value) && size <= 8 && (size & (size - 1)) == 0;
  return refuse(job, argument,
                may_be_number ? "a BLOB (in Python, put int() around a NumPy integer)" : "a BLOB",
                false);
}

static void free_value(void *value) {
  sqlite3_value_free(value);
}

static bool give(ks_result *result, int field, sqlite3_value *value) {
  ks_job *job = &result->sql.job;
  const ks_argument *argument = result->layout->fields[field].argument;
  ks_given *given = &result->given[field];
  int type = sqlite3_value_type(value);
  if (type == SQLITE_NULL) return refuse(job, argument, "NULL", false);
  if (type == SQLITE_BLOB && argument->kind != KS_ANY) return refuse_blob(job, argument, value);

  sqlite3_value *copy = sqlite3_value_dup(value);
  if (!copy) return ks_fail_memory(job);
  KS_TRY(ks_defer(job, free_value, copy));
  given->value = copy;
  given->bound = bound_bytes(value);
  result->byte_count += (size_t)sqlite3_value_bytes(copy);
  if (type == SQLITE_BLOB) return true;
  given->text = (const char *)sqlite3_value_text(copy);
  if (!given->text) return ks_fail_memory(job);
  if (strlen(given->text) != (size_t)sqlite3_value_bytes(copy))
    return refuse(job, argument, "cut by a NUL character", false);
  if (parse(argument, given, type)) return true;
  int meant = result->layout->fields[field].short_for;
  if (meant != KS_NONE && result->layout->fields[meant].argument != argument)
    return ks_fail(job, "%s is '%s'; it must be a number. %s takes a span or a word too",
                   argument->name, given->text, result->layout->fields[meant].name);
  return refuse(job, argument, given->text, type == SQLITE_TEXT);
}

static bool spell_out(ks_result *result, int shorthand) {
  const struct ks_field *fields = result->layout->fields;
  int meant = fields[shorthand].short_for;
  if (result->given[meant].value)
    return ks_fail(&result->sql.job, "%s is short for %s, which has a value already; give one",
                   fields[shorthand].name, fields[meant].name);
  result->given[meant] = result->given[shorthand];
  return true;
}

static bool check_required(ks_result *result) {
  for (int i = 0; i < result->layout->field_count; i++) {
    const ks_argument *argument = result->layout->fields[i].argument;
    if (!argument || !argument->required || result->given[i].value) continue;
    ks_text signature = {.job = &result->sql.job};
    ks_layout_add_signature(result->layout, &signature);
    KS_TRY(ks_text_finish(&signature));
    return ks_fail(signature.job, "%s is missing; call it as %s. %s: %s", argument->name,
                   signature.bytes, argument->name, argument->help);
  }
  return true;
}

// Only its text changes, so that the statement reads back what it gave.
static bool add_to_split(ks_result *result, ks_fields parts) {
  ks_given *split_by = &result->given[result->layout->split_by];
  while (parts) {
    const char *part = result->layout->fields[ks_fields_take(&parts)].name;
    const char *others = split_by->text && *split_by->text ? split_by->text : part;
    KS_TRY(split_by->text = ks_format(&result->sql.job, "%s,%s", part, others));
  }
  return true;
}

bool ks_result_give(ks_result *result, const ks_request *request) {
  for (ks_fields rest = request->given; rest;) {
    int field = ks_fields_take(&rest);
    KS_TRY(give(result, field, request->values[field]));
  }
  for (ks_fields rest = request->given & result->layout->shorthands; rest;)
    KS_TRY(spell_out(result, ks_fields_take(&rest)));
  return check_required(result) &&
         (!request->added_parts || add_to_split(result, request->added_parts));
}

static const ks_given *find(const ks_query *query, const char *name) {
  static const ks_given absent;
  const ks_result *result = (const ks_result *)query;
  int field = ks_layout_find(result->layout, name);
  return field == KS_NONE ? &absent : &result->given[field];
}

bool ks_argument_given(const ks_query *query, const char *name) {
  const ks_given *given = find(query, name);
  return given->value || given->text;
}

int64_t ks_argument_integer(const ks_query *query, const char *name, int64_t fallback) {
  return ks_argument_given(query, name) ? find(query, name)->integer : fallback;
}

double ks_argument_number(const ks_query *query, const char *name, double fallback) {
  return ks_argument_given(query, name) ? find(query, name)->number : fallback;
}

const char *ks_argument_text(const ks_query *query, const char *name) {
  return find(query, name)->text;
}
int ks_argument_choice(const ks_query *query, const char *name) {
  return (int)find(query, name)->integer;
}
sqlite3_value *ks_argument_value(const ks_query *query, const char *name) {
  return find(query, name)->value;
}

bool ks_column_wanted(const ks_query *query, const char *name) {
  ks_result *result = (ks_result *)query;
  int field = ks_layout_find(result->layout, name);
  result->consulted |= ks_field_bit(field);
  return result->wanted & ks_field_bit(field);
}
