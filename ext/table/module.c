#include "table/module.h"

#include <stdlib.h>
#include <string.h>

#include "table/cursor.h"
#include "table/filter.h"

typedef struct {
  const ks_table *table;
  ks_connection *connection;
} registration;

// Once SQLite 3.37 and later have cut HIDDEN out of a type, they take the type's last six letters
// for the collation. So an argument's type ends with the name of its collation.
static int declare(sqlite3 *db, const ks_layout *layout) {
  sqlite3_str *sql = sqlite3_str_new(db);
  for (int i = 0; i < layout->field_count; i++) {
    const struct ks_field *field = &layout->fields[i];
    const ks_column *column =
        field->column == KS_NONE ? NULL : &layout->table->columns[field->column];
    sqlite3_str_appendf(
        sql, "%s\"%w\" %s%s%s", i ? ", " : "CREATE TABLE x(", field->name,
        !column || column->hidden ? "HIDDEN " : "", column ? column->type : "BLOB",
        field->argument ? " " KS_ARGUMENT_COLLATION " COLLATE " KS_ARGUMENT_COLLATION : "");
  }
  sqlite3_str_appendall(sql, ")");
  char *text = sqlite3_str_finish(sql);
  int code = text ? sqlite3_declare_vtab(db, text) : SQLITE_NOMEM;
  sqlite3_free(text);
  return code;
}

static int table_connect(sqlite3 *db, void *client, int argc, const char *const *argv,
                         sqlite3_vtab **out, char **error) {
  (void)argc, (void)argv, (void)error;
  const registration *registered = client;
  ks_virtual_table *table = calloc(1, sizeof *table);
  if (!table) return SQLITE_NOMEM;
  ks_layout_init(&table->layout, registered->table);
  int code = declare(db, &table->layout);
  if (code != SQLITE_OK) {
    free(table);
    return code;
  }
  if (registered->table->reach == KS_READS_FILES) sqlite3_vtab_config(db, SQLITE_VTAB_DIRECTONLY);
  if (registered->table->reach == KS_READS_NOTHING) sqlite3_vtab_config(db, SQLITE_VTAB_INNOCUOUS);
  table->planner.layout = &table->layout;
  table->planner.connection = ks_connection_retain(registered->connection);
  *out = &table->base;
  return SQLITE_OK;
}

static int table_disconnect(sqlite3_vtab *table) {
  ks_connection_release(((ks_virtual_table *)table)->planner.connection);
  free(table);
  return SQLITE_OK;
}

static int table_best_index(sqlite3_vtab *table, sqlite3_index_info *info) {
  return ks_plan_choose(&((ks_virtual_table *)table)->planner, info);
}

static int compare_bytes(void *unused, int a_size, const void *a, int b_size, const void *b) {
  (void)unused;
  int order = a_size && b_size ? memcmp(a, b, (size_t)KS_MIN(a_size, b_size)) : 0;
  return order ? order : a_size - b_size;
}

int ks_tables_prepare(sqlite3 *db) {
  int code = sqlite3_create_collation_v2(db, KS_ARGUMENT_COLLATION, SQLITE_UTF8, NULL,
                                         compare_bytes, NULL);
  return code == SQLITE_BUSY ? SQLITE_OK : code;  // left by a load that failed later on
}

static void free_registration(void *registered) {
  ks_connection_release(((registration *)registered)->connection);
  free(registered);
}

int ks_table_register(ks_connection *connection, const ks_table *table) {
  static const sqlite3_module module = {
      .xConnect = table_connect,
      .xDisconnect = table_disconnect,
      .xBestIndex = table_best_index,
      .xOpen = ks_cursor_open,
      .xClose = ks_cursor_close,
      .xFilter = ks_cursor_filter,
      .xNext = ks_cursor_next,
      .xEof = ks_cursor_eof,
      .xColumn = ks_cursor_column,
      .xRowid = ks_cursor_rowid,
  };
  registration *registered = malloc(sizeof *registered);
  if (!registered) return SQLITE_NOMEM;
  *registered = (registration){table, ks_connection_retain(connection)};
  return sqlite3_create_module_v2(connection->db, table->name, &module, registered,
                                  free_registration);
}
