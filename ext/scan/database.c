#include "scan/database.h"

#include <stdarg.h>
#include <string.h>

#include "util/os/files.h"
#include "util/text.h"

bool ks_database_finish(const ks_database *database) {
  ks_file_kind index = KS_NO_FILE;
  if (database->absent_index)
    KS_TRY(ks_file_kind_of(database->job, database->absent_index, &index));
  return index == KS_NO_FILE ||
         ks_fail(database->job, "another program opened the file while it was read, and "
                                "may have changed it; run the query again");
}

bool ks_database_fail_damaged(ks_database *database, const char *sign) {
  KS_TRY(ks_database_finish(database));
  return ks_fail(database->job, "the file is damaged or cut short (%s); copy or export it again",
                 sign);
}

bool ks_database_fail(ks_database *database, int code) {
  const char *message = sqlite3_errmsg(database->db);
  if (code == SQLITE_IOERR_NOMEM || sqlite3_extended_errcode(database->db) == SQLITE_IOERR_NOMEM)
    code = SQLITE_NOMEM;
  switch (code & 0xFF) {
    case SQLITE_NOMEM:
      return ks_fail_memory(database->job);
    case SQLITE_INTERRUPT:
      ks_job_report(database->job, KS_INTERRUPTED, "interrupted");
      return false;
    case SQLITE_CORRUPT:
      return ks_database_fail_damaged(database, message);
    case SQLITE_NOTADB:
      return ks_fail(
          database->job,
          "not a SQLite database, nor a JSON or CSV trace in UTF-8; from Nsight Systems, a "
          "profile is made by: nsys export --type sqlite REPORT.nsys-rep");
    case SQLITE_BUSY:
      return ks_fail(database->job,
                     "another program is writing the file; try again when it has finished");
    case SQLITE_READONLY:
      return ks_fail(
          database->job,
          "a program stopped while it wrote the file; copy it, with its -journal or -wal "
          "file, to a folder that you can write, and read the copy once with sqlite3");
    case SQLITE_CANTOPEN:
      return ks_fail(database->job, "cannot open the file; check its permissions, those of any "
                                    "-wal and -shm beside it, and the limit on open files");
    default:
      return ks_fail(database->job, "%s", message);
  }
}

static void finalize(void *statement) {
  sqlite3_finalize(statement);
}

// A view or a virtual table runs code that the file's author chose, which may never end, or open
// other files. Those in temp are the user's own.
static bool check_stored(ks_database *database, const char *name, size_t size) {
  for (size_t i = 0; i < database->tables.count; i++) {
    const ks_database_table *table = &database->tables.items[i];
    if (table->root_page || strlen(table->name) != size ||
        sqlite3_strnicmp(table->name, name, (int)size) != 0 ||
        strcmp(database->schema, "temp") == 0)
      continue;
    return ks_fail(
        database->job,
        "%s is a view or a virtual table, which kstats does not run, as it could read "
        "other files or never end; if you trust it, put its rows in a table of that name "
        "with CREATE TABLE ... AS SELECT",
        table->name);
  }
  return true;
}

// A table's name follows the schema's and a dot.
static bool check_tables_in(ks_database *database, const char *sql) {
  for (const char *dot = sql; (dot = strstr(dot, "\".")); dot++) {
    bool quoted = dot[2] == '"';
    const char *name = dot + 2 + quoted;
    KS_TRY(check_stored(database, name, strcspn(name, quoted ? "\"" : " ,()")));
  }
  return true;
}

sqlite3_stmt *ks_database_prepare(ks_database *database, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  char *sql = sqlite3_vmprintf(format, arguments);
  va_end(arguments);
  sqlite3_stmt *statement = NULL;
  int code = sql ? SQLITE_OK : SQLITE_NOMEM;
  if (sql && check_tables_in(database, sql))
    code = sqlite3_prepare_v2(database->db, sql, -1, &statement, NULL);
  sqlite3_free(sql);
  if (code != SQLITE_OK) (void)ks_database_fail(database, code);
  return statement && ks_defer(database->job, finalize, statement) ? statement : NULL;
}

bool ks_database_step(ks_database *database, sqlite3_stmt *statement) {
  KS_TRY(ks_job_ok(database->job));
  int code = sqlite3_step(statement);
  return code == SQLITE_ROW || (code != SQLITE_DONE && ks_database_fail(database, code));
}

const char *ks_database_text(ks_database *database, sqlite3_stmt *statement, int column) {
  bool null = sqlite3_column_type(statement, column) == SQLITE_NULL;
  const char *text = null ? "" : (const char *)sqlite3_column_text(statement, column);
  if (text) return ks_format(database->job, "%s", text);
  (void)ks_fail_memory(database->job);
  return NULL;
}

int64_t ks_database_integer(sqlite3_stmt *statement, int column) {
  return sqlite3_column_type(statement, column) == SQLITE_INTEGER
             ? sqlite3_column_int64(statement, column)
             : KS_NULL;
}

sqlite3_file *ks_database_file(const ks_database *database) {
  sqlite3_file *file = NULL;
  sqlite3_file_control(database->db, database->schema, SQLITE_FCNTL_FILE_POINTER, (void *)&file);
  return file && file->pMethods ? file : NULL;
}

bool ks_database_begin(ks_database *database) {
  // A statement that is left on its row keeps the read lock.
  sqlite3_stmt *lock =
      ks_database_prepare(database, "SELECT count(*) FROM \"%w\".sqlite_master", database->schema);
  KS_TRY(lock && ks_database_step(database, lock));
  sqlite3_stmt *list =
      ks_database_prepare(database,
                          "SELECT name, rootpage * (sql GLOB 'CREATE TABLE*') FROM "
                          "\"%w\".sqlite_master WHERE type IN ('table', 'view')",
                          database->schema);
  while (ks_database_step(database, list)) {
    ks_database_table table = {ks_database_text(database, list, 0), sqlite3_column_int64(list, 1)};
    KS_TRY(table.name && KS_PUSH(database->job, &database->tables, table));
  }
  return ks_job_ok(database->job);
}

bool ks_database_attach(ks_database *database, ks_job *job, ks_connection *connection,
                        const char *schema) {
  *database = (ks_database){
      .job = job, .db = connection->db, .schema = schema, .sql_only = connection->sql_scan};
  return ks_database_begin(database);
}

const ks_database_table *ks_database_find(const ks_database *database, const char *table) {
  for (size_t i = 0; i < database->tables.count; i++) {
    if (ks_equal_nocase(database->tables.items[i].name, table)) return &database->tables.items[i];
  }
  return NULL;
}

bool ks_database_describe(ks_database *database, const char *table, ks_database_columns *columns) {
  enum { NAME = 1, TYPE = 2, KEY = 5, HIDDEN = 6 };
  KS_TRY(check_stored(database, table, strlen(table)));
  sqlite3_stmt *list =
      ks_database_prepare(database, "PRAGMA \"%w\".table_xinfo(%Q)", database->schema, table);
  while (ks_database_step(database, list)) {
    ks_database_column column = {
        ks_database_text(database, list, NAME), ks_database_text(database, list, TYPE),
        sqlite3_column_int(list, KEY) != 0, sqlite3_column_int(list, HIDDEN) != 0};
    KS_TRY(KS_PUSH(database->job, columns, column));
  }
  return ks_job_ok(database->job);
}

const ks_database_column *ks_database_column_find(const ks_database_columns *columns,
                                                  const char *name) {
  for (size_t i = 0; i < columns->count; i++) {
    if (ks_equal_nocase(columns->items[i].name, name)) return &columns->items[i];
  }
  return NULL;
}
