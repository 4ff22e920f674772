// A database to read: a schema of the host's connection, or a file on a connection of its own.
//
// A database holds a read lock, so that all its tables are from one moment. Its statements, lock
// and connection end with its job.
#pragma once

#include "scan/connection.h"
#include "util/vector.h"

typedef struct {
  const char *name;
  int64_t root_page;  // 0 for a view or a virtual table
} ks_database_table;

typedef struct {
  ks_job *job;
  sqlite3 *db;
  const char *schema;
  KS_VECTOR(ks_database_table) tables;
  bool sql_only;             // the `scan` setting
  const char *sql_reason;    // why a scan last went through SQL; NULL while all read pages
  const char *absent_index;  // the -shm file, where the reading relies on there being none
} ks_database;

bool ks_database_attach(ks_database *database, ks_job *job, ks_connection *connection,
                        const char *schema);

// Takes the lock and lists the tables, for ks_database_attach and ks_database_open.
bool ks_database_begin(ks_database *database);

// Call after the last reading. Fails if what was read may not be from one moment.
bool ks_database_finish(const ks_database *database);

// NULL where the database has no such table or view.
const ks_database_table *ks_database_find(const ks_database *database, const char *table);

// The format is SQLite's printf; write a table as "%w".name with database->schema. A view is
// refused, outside the schema temp.
sqlite3_stmt *ks_database_prepare(ks_database *database, const char *format, ...);

// True while there is a row. After the loop, ks_job_ok tells the end from an error.
bool ks_database_step(ks_database *database, sqlite3_stmt *statement);

// A copy in the database's job; "" for NULL.
const char *ks_database_text(ks_database *database, sqlite3_stmt *statement, int column);

// KS_NULL for anything but an integer.
int64_t ks_database_integer(sqlite3_stmt *statement, int column);

// The host's handle on the file, or NULL for a database in memory.
sqlite3_file *ks_database_file(const ks_database *database);

// Words a result code of SQLite's.
bool ks_database_fail(ks_database *database, int code);
bool ks_database_fail_damaged(ks_database *database, const char *sign);

typedef struct {
  const char *name, *type;
  bool key, generated;
} ks_database_column;

typedef KS_VECTOR(ks_database_column) ks_database_columns;

bool ks_database_describe(ks_database *database, const char *table, ks_database_columns *columns);

// NULL where there is no such column.
const ks_database_column *ks_database_column_find(const ks_database_columns *columns,
                                                  const char *name);
