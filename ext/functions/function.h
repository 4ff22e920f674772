// The descriptor of an SQL function, and what its callbacks share.
#pragma once

#include "scan/connection.h"

typedef void ks_function_call(sqlite3_context *context, int count, sqlite3_value **values);
typedef void ks_function_result(sqlite3_context *context);

#define KS_PURE (SQLITE_DETERMINISTIC | SQLITE_INNOCUOUS)

// Each file lists its functions in an array that ends with {0}.
typedef struct {
  const char *name;
  const char *parameters;  // "x, p [, method]"
  const char *help;        // one line
  int fewest, most;        // arguments
  int flags;               // KS_PURE, SQLITE_DIRECTONLY or 0
  bool yields_to_host;     // left out where the host has a function of this name
  ks_function_call *scalar;
  ks_function_call *step, *inverse;
  ks_function_result *final, *value;
} ks_function;

int ks_function_register(ks_connection *connection, const ks_function *function);

ks_connection *ks_function_connection(sqlite3_context *context);

// Raises "name: message". The format is SQLite's printf.
void ks_function_fail(sqlite3_context *context, const char *format, ...);

// Raises the job's error, if it has one.
void ks_function_report(sqlite3_context *context, const ks_job *job);

// Makes a block of the job the result, without a copy. For NULL, raises the job's error.
void ks_function_give_text(sqlite3_context *context, ks_job *job, char *text);

bool ks_function_read_profile(ks_job *job, sqlite3_value *value, const char **profile);
