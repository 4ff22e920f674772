#include "functions/function.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "util/utf8.h"

enum { ANY_COUNT = -1 };

typedef struct {
  const ks_function *function;
  ks_connection *connection;
} binding;

static const ks_function *function_of(sqlite3_context *context) {
  return ((binding *)sqlite3_user_data(context))->function;
}

ks_connection *ks_function_connection(sqlite3_context *context) {
  return ((binding *)sqlite3_user_data(context))->connection;
}

void ks_function_fail(sqlite3_context *context, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  char *cause = sqlite3_vmprintf(format, arguments);
  va_end(arguments);
  char *message = cause ? sqlite3_mprintf("%s: %s", function_of(context)->name, cause) : NULL;
  if (message) {
    ks_utf8_repair(message);
    sqlite3_result_error(context, message, -1);
  } else {
    sqlite3_result_error_nomem(context);
  }
  sqlite3_free(message);
  sqlite3_free(cause);
}

void ks_function_report(sqlite3_context *context, const ks_job *job) {
  int code = ks_job_code(job);
  if (code == SQLITE_ERROR) ks_function_fail(context, "%s", job->root->message);
  if (code == SQLITE_NOMEM) sqlite3_result_error_nomem(context);
  if (code == SQLITE_INTERRUPT) sqlite3_result_error_code(context, code);
}

static void call_if_count_fits(sqlite3_context *context, int count, sqlite3_value **values) {
  const ks_function *function = function_of(context);
  if (count < function->fewest || count > function->most) {
    ks_function_fail(context, "wrong number of arguments; call it as %s(%s)", function->name,
                     function->parameters);
    return;
  }
  (function->scalar ? function->scalar : function->step)(context, count, values);
}

static void free_binding(void *bound) {
  ks_connection_release(((binding *)bound)->connection);
  free(bound);
}

static int create(ks_connection *connection, const ks_function *function, int count) {
  binding *bound = malloc(sizeof *bound);
  if (!bound) return SQLITE_NOMEM;
  *bound = (binding){function, ks_connection_retain(connection)};
  int flags = SQLITE_UTF8 | function->flags;
  ks_function_call *call = count == ANY_COUNT ? call_if_count_fits
                           : function->scalar ? function->scalar
                                              : function->step;
  if (function->scalar) {
    return sqlite3_create_function_v2(connection->db, function->name, count, flags, bound, call,
                                      NULL, NULL, free_binding);
  }
  return sqlite3_create_window_function(connection->db, function->name, count, flags, bound, call,
                                        function->final, function->value, function->inverse,
                                        free_binding);
}

// SQLITE_OK where the host has the function, SQLITE_ERROR where it has not.
static int probe_host(sqlite3 *db, const ks_function *function) {
  char *sql =
      sqlite3_mprintf("SELECT %s(%s)", function->name, function->fewest == 2 ? "0, 0" : "0");
  sqlite3_stmt *statement = NULL;
  int code = sql ? sqlite3_prepare_v2(db, sql, -1, &statement, NULL) : SQLITE_NOMEM;
  sqlite3_finalize(statement);
  sqlite3_free(sql);
  return code;
}

int ks_function_register(ks_connection *connection, const ks_function *function) {
  if (function->yields_to_host) {
    int code = probe_host(connection->db, function);
    if (code == SQLITE_OK || code == SQLITE_NOMEM) return code;
  }
  for (int count = function->fewest; count <= function->most; count++) {
    int code = create(connection, function, count);
    // Inside SELECT load_extension(), a function cannot be replaced, but it can be overloaded.
    if (code == SQLITE_BUSY) code = create(connection, function, ANY_COUNT);
    if (code != SQLITE_OK && code != SQLITE_BUSY) return code;
  }
  return SQLITE_OK;
}

void ks_function_give_text(sqlite3_context *context, ks_job *job, char *text) {
  if (text) sqlite3_result_text(context, ks_detach(job, text), -1, ks_let_go);
  ks_function_report(context, job);
}

bool ks_function_read_profile(ks_job *job, sqlite3_value *value, const char **profile) {
  if (sqlite3_value_type(value) != SQLITE_TEXT)
    return ks_fail(job, "profile must be text: an attached database's name, a path or a glob");
  *profile = (const char *)sqlite3_value_text(value);
  if (!*profile) return ks_fail_memory(job);
  return strlen(*profile) == (size_t)sqlite3_value_bytes(value) ||
         ks_fail(job, "profile must not hold a NUL character");
}
