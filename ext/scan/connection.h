// What kstats keeps for each of the host's connections, and jobs that run on behalf of one.
#pragma once

#include "scan/cache.h"
#include "util/sqlite.h"

typedef struct {
  sqlite3 *db;
  const struct ks_catalogue *catalogue;  // for kstats_help
  int references;                        // one for each registered table and function
  int depth;       // of queries that are reading an attached profile, one inside another
  int threads;     // the `threads` setting
  bool sql_scan;   // the `scan` setting is 'sql'
  bool paths_off;  // the `paths` setting is 'off'
  // The `categories` setting, or NULL. The text outlives a change of the setting: it is freed with
  // the connection.
  const char *categories;
  const char *framework;      // the `framework` setting, or NULL; kept in the same way
  const char *profile;        // the `profile` setting, or NULL; kept in the same way
  const char *peaks;          // likewise
  ks_cache cache;             // of the files that were read
  struct ks_kept_text *kept;  // the newest first
  bool join_planned;          // since a table was last opened
  enum { KS_HOST_UNKNOWN, KS_HOST_THREAD_SAFE, KS_HOST_SINGLE_THREAD } host;
} ks_connection;

ks_connection *ks_connection_create(sqlite3 *db);
ks_connection *ks_connection_retain(ks_connection *connection);
void ks_connection_release(ks_connection *connection);

// A copy that lasts as long as the connection, or NULL without memory.
const char *ks_connection_keep(ks_connection *connection, const char *text);

#define KS_PATHS_ARE_OFF "paths are off on this connection"

// Fails where the `paths` setting is off. Comes before any look at a path that SQL or a file gave,
// so that not even an error tells whether it exists.
bool ks_check_paths_on(ks_job *job, const ks_connection *connection);

// A job that notices when the host interrupts the running statement.
typedef struct {
  ks_job job;
  sqlite3 *db;
  sqlite3_stmt *probe;
} ks_sql_job;

void ks_sql_job_begin(ks_sql_job *sql, ks_connection *connection);

// Stops watching for interrupts, so that the job may outlive the statement.
void ks_sql_job_detach(ks_sql_job *sql);
void ks_sql_job_end(ks_sql_job *sql);

// SQLite's result code for the job's status.
int ks_job_code(const ks_job *job);
