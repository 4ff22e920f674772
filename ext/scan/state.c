#include "scan/state.h"

#include <inttypes.h>

static bool may_be_written(const ks_database *database) {
#if SQLITE_VERSION_NUMBER >= 3034000
  if (sqlite3_libversion_number() >= 3034000)
    return sqlite3_txn_state(database->db, database->schema) == SQLITE_TXN_WRITE;
#endif
  for (sqlite3_stmt *other = NULL; (other = sqlite3_next_stmt(database->db, other));) {
    if (sqlite3_stmt_busy(other) && !sqlite3_stmt_readonly(other)) return true;
  }
  return !sqlite3_get_autocommit(database->db);
}

// A column that an authorizer hides has no type, and one that it denies cannot be prepared.
static bool add_readable(ks_database *database, const char *table, uint64_t *hash) {
  char *sql = sqlite3_mprintf("SELECT * FROM \"%w\".\"%w\"", database->schema, table);
  sqlite3_stmt *select = NULL;
  int code = sql ? sqlite3_prepare_v2(database->db, sql, -1, &select, NULL) : SQLITE_NOMEM;
  for (int i = 0; i < sqlite3_column_count(select); i++)
    *hash = *hash * 31 + !sqlite3_column_decltype(select, i);
  *hash = *hash * 31 + (uint64_t)code;
  sqlite3_finalize(select);
  sqlite3_free(sql);
  return code != SQLITE_NOMEM || ks_fail_memory(database->job);
}

const char *ks_database_state(ks_database *database) {
  unsigned commits = 0;
  int moved = 0;
  uint64_t readable = 0;
  (void)sqlite3_file_control(database->db, database->schema, SQLITE_FCNTL_HAS_MOVED, &moved);
  if (moved || may_be_written(database) ||
      sqlite3_file_control(database->db, database->schema, SQLITE_FCNTL_DATA_VERSION, &commits))
    return NULL;
  for (size_t i = 0; i < database->tables.count; i++) {
    const ks_database_table *table = &database->tables.items[i];
    if (table->root_page && !add_readable(database, table->name, &readable)) return NULL;
  }
  return ks_format(database->job, "%u %" PRIu64, commits, readable);
}
