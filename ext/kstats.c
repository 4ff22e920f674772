// The entry point: checks the host, then registers all that the catalogue lists.
#include <string.h>

#include "reports/catalogue.h"
#include "table/module.h"
#include "util/os/library.h"

SQLITE_EXTENSION_INIT1

#ifdef _WIN32
#define EXPORTED __declspec(dllexport)
#else
#define EXPORTED __attribute__((visibility("default")))
#endif

enum { OLDEST_SQLITE = 3032000 };

extern const ks_function ks_percentile_functions[], ks_share_functions[], ks_label_functions[],
    ks_category_functions[], ks_dist_functions[], ks_text_functions[], ks_profiler_functions[],
    ks_report_functions[], ks_file_functions[], ks_setting_functions[];

// In the order of the reference.
static const ks_function *const function_lists[] = {
    ks_percentile_functions,
    ks_share_functions,
    ks_label_functions,
    ks_category_functions,
    ks_dist_functions,
    ks_text_functions,
    ks_profiler_functions,
    ks_report_functions,
    ks_file_functions,
    ks_setting_functions,
    NULL,
};

static const ks_catalogue catalogue = {ks_topics, function_lists};

// A process can hold two copies of SQLite, and one's routines would corrupt the other's connection.
static bool adopt_routines(const sqlite3_api_routines *api) {
  static atomic_flag busy = ATOMIC_FLAG_INIT;
  while (atomic_flag_test_and_set(&busy)) continue;
  if (!sqlite3_api) sqlite3_api = api;
  bool adopted = sqlite3_api == api;
  atomic_flag_clear(&busy);
  return adopted;
}

// The version that this connection has loaded already, or NULL.
static char *loaded_version(sqlite3 *db) {
  sqlite3_stmt *statement = NULL;
  char *version = NULL;
  if (sqlite3_prepare_v2(db, "SELECT kstats_version()", -1, &statement, NULL) == SQLITE_OK &&
      sqlite3_step(statement) == SQLITE_ROW && sqlite3_column_text(statement, 0)) {
    version = sqlite3_mprintf("%s", sqlite3_column_text(statement, 0));
  }
  sqlite3_finalize(statement);
  return version;
}

static int register_all(ks_connection *connection) {
  connection->catalogue = &catalogue;
  int code = ks_tables_prepare(connection->db);
  for (const ks_topic *topic = ks_topics; topic->name; topic++) {
    for (const ks_table *const *table = topic->tables; *table && code == SQLITE_OK; table++) {
      code = ks_table_register(connection, *table);
    }
  }
  for (const ks_function *const *list = function_lists; *list; list++) {
    for (const ks_function *function = *list; function->name && code == SQLITE_OK; function++) {
      code = ks_function_register(connection, function);
    }
  }
  return code;
}

static int refuse(const sqlite3_api_routines *api, char **error, const char *format,
                  const char *detail) {
  if (error) *error = api->mprintf(format, detail);
  return SQLITE_ERROR;
}

static int initialise(sqlite3 *db, char **error, const sqlite3_api_routines *api) {
  if (api->libversion_number() < OLDEST_SQLITE) {
    return refuse(api, error, "kstats needs SQLite 3.32 or later; this program has %s",
                  api->libversion());
  }
  if (!adopt_routines(api)) {
    return refuse(api, error,
                  "kstats is in use by another SQLite in this process; for this one (%s), load a "
                  "copy of the file",
                  api->libversion());
  }
  char *version = loaded_version(db);
  if (version) {
    int code =
        strcmp(version, KSTATS_VERSION) == 0
            ? SQLITE_OK
            : refuse(api, error, "this connection has kstats %s; reopen it to load " KSTATS_VERSION,
                     version);
    sqlite3_free(version);
    return code;
  }
  ks_connection *connection = ks_connection_create(db);
  if (!connection) return SQLITE_NOMEM;
  int code = register_all(connection);
  ks_connection_release(connection);
  // Probing for functions left an error behind, which would fail an auto extension's sqlite3_open.
  if (code == SQLITE_OK) return sqlite3_exec(db, "", NULL, NULL, NULL);
  // SQLite now unloads the library, while what did get registered still points into it.
  ks_library_pin();
  refuse(api, error, "kstats could not be registered: %s", sqlite3_errstr(code));
  return code;
}

// Neither entry point may call the other: the loader would bind that call to the first copy of the
// library that the process loaded.
EXPORTED int sqlite3_kstats_init(sqlite3 *db, char **error, const sqlite3_api_routines *api) {
  return initialise(db, error, api);
}

// SQLite tries this name first, so the file loads whatever it is called.
EXPORTED int sqlite3_extension_init(sqlite3 *db, char **error, const sqlite3_api_routines *api) {
  return initialise(db, error, api);
}
