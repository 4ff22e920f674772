// SQL that a table runs on the host's connection, and a WHERE clause that it was given as text.
//
// SQLite takes the clause apart. It is put to a table whose first argument is a pointer to the
// ks_where, which SQL cannot forge; that table then notes what the planner hands it, and has no
// rows. A table that uses any of this must be KS_READS_FILES, so that no stored view can have it
// run SQL.
#pragma once

#include "table/plan.h"

#define KS_WHERE_POINTER "kstats where"

typedef struct {
  ks_query *query;
  const char *text;  // NULL for none
  ks_layout layout;  // of the table whose columns it is on
  int listener;      // the field of its first argument
  ks_fields used, given;
  ks_fields varying;  // given more than one value, as by IN or OR
  sqlite3_value *values[KS_MAX_FIELDS];
  bool heard;
} ks_where;

// A SELECT, which ends with the query's job. Its parameters are the query's arguments, by name, and
// :file for `profile`.
sqlite3_stmt *ks_select_prepare(const ks_query *query, const char *sql);

// True while there is a row. After the loop, ks_job_ok tells the end from an error.
bool ks_select_step(const ks_query *query, sqlite3_stmt *statement);

// Unless it `has_conditions`, the clause may only give arguments.
bool ks_where_read(ks_where *where, ks_query *query, const char *text, const ks_table *table,
                   bool has_conditions);

// xFilter, where one of its values is the pointer.
int ks_where_hear(ks_where *where, const char *plan_text, sqlite3_value **values);

// A query of `table` that is never run, to read arguments from: those of the clause and of its own
// query that the table takes. Fails unless the clause gives each that it uses one value.
ks_query *ks_where_query(const ks_where *where, const ks_table *table);

// Whether the clause uses anything but the arguments of `table`.
bool ks_where_goes_beyond(const ks_where *where, const ks_table *table);

// The arguments that it uses and `table` lacks, as "stream and warmup"; "" for none.
const char *ks_where_others(const ks_where *where, const ks_table *table, const char *besides);
