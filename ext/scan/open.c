#include "scan/open.h"

#include "util/os/files.h"
#include "util/text.h"

enum { LOCK_WAIT_MS = 2000, RETRY_MS = 5, STEPS_BETWEEN_POLLS = 50000 };

static void close_database(void *db) {
  sqlite3_close(db);
}
static int should_stop(void *job) {
  return !ks_poll(job);
}

static bool open_uri(ks_database *database, const char *path, const char *options) {
  // With the slashes escaped too, no path can be taken for an authority or for ":memory:".
  ks_text uri = {.job = database->job};
  ks_text_printf(&uri, "file:%s", path[0] == ':' ? "./" : "");
  for (const char *at = path; *at; at++) ks_text_printf(&uri, "%%%02X", (unsigned char)*at);
  ks_text_printf(&uri, "%s", options);
  KS_TRY(ks_text_finish(&uri));
  int flags =
      SQLITE_OPEN_READONLY | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX | SQLITE_OPEN_PRIVATECACHE;
  int code = sqlite3_open_v2(uri.bytes, &database->db, flags, NULL);
  KS_TRY(ks_defer(database->job, close_database, database->db));
  if (code != SQLITE_OK) return ks_database_fail(database, code);
  // The host may give every new connection functions that a generated column must not call.
  sqlite3_db_config(database->db, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
  sqlite3_db_config(database->db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
  sqlite3_busy_timeout(database->db, LOCK_WAIT_MS);
  sqlite3_progress_handler(database->db, STEPS_BETWEEN_POLLS, should_stop, database->job);
  return true;
}

static bool is_in_wal_mode(sqlite3_file *file) {
  enum { WRITE_VERSION_AT = 18, WAL_VERSION = 2 };
  unsigned char version = 0;
  return file && file->pMethods->xRead(file, &version, 1, WRITE_VERSION_AT) == SQLITE_OK &&
         version == WAL_VERSION;
}

// A program that is closing the database holds it for a moment. Where the file system has no locks,
// no program can be writing in WAL mode.
static bool lock_shared(ks_database *database, sqlite3_file *file) {
  for (int waited = 0; file->pMethods->xLock(file, SQLITE_LOCK_SHARED) == SQLITE_BUSY;
       waited += RETRY_MS) {
    if (waited >= LOCK_WAIT_MS) return ks_database_fail(database, SQLITE_BUSY);
    KS_TRY(ks_poll(database->job));
    ks_sleep_ms(RETRY_MS);
  }
  return true;
}

static bool refuse_log(ks_job *job, const char *path) {
  ks_text word = {.job = job};
  ks_text_add_shell_word(&word, path);
  return ks_text_finish(&word) &&
         ks_fail(job,
                 "some of its rows are in the -wal file that was copied with it; merge the two "
                 "with: sqlite3 %s 'PRAGMA wal_checkpoint'",
                 word.bytes);
}

// The first connection stays open, to hold the lock.
static bool reopen_if_unused(ks_database *database, const char *path) {
  ks_job *job = database->job;
  const char *full = sqlite3_db_filename(database->db, "main");
  const char *log = ks_format(job, "%s-wal", full), *index = ks_format(job, "%s-shm", full);
  KS_TRY(log && index && lock_shared(database, ks_database_file(database)));
  // Before the index, which a program makes before it writes to the log.
  bool has_log = ks_file_size(job, log) > 0;
  ks_file_kind kind;
  KS_TRY(ks_file_kind_of(job, index, &kind));
  if (kind != KS_NO_FILE) return true;
  if (has_log) return refuse_log(job, full);
  database->absent_index = index;
  return open_uri(database, path, "?immutable=1");
}

bool ks_database_open(ks_database *database, ks_job *job, const ks_connection *connection,
                      const char *path) {
  *database = (ks_database){.job = job, .schema = "main", .sql_only = connection->sql_scan};
  KS_TRY(open_uri(database, path, ""));
  if (is_in_wal_mode(ks_database_file(database))) KS_TRY(reopen_if_unused(database, path));
  return ks_database_begin(database);
}
