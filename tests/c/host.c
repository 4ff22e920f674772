#include "host.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void test_fail(const char *file, int line, const char *condition) {
  fprintf(stderr, "%s:%d: failed: %s\n", file, line, condition);
  abort();
}

static const sqlite3_api_routines *routines;

static int note_routines(sqlite3 *db, char **error, const sqlite3_api_routines *api) {
  (void)db, (void)error;
  routines = api;
  return SQLITE_OK;
}

const sqlite3_api_routines *test_routines(void) {
  if (routines) return routines;
  sqlite3 *db = NULL;
  CHECK(sqlite3_auto_extension((void (*)(void))note_routines) == SQLITE_OK);
  CHECK(sqlite3_open(":memory:", &db) == SQLITE_OK);
  sqlite3_cancel_auto_extension((void (*)(void))note_routines);
  sqlite3_close(db);
  return routines;
}

sqlite3 *test_open(const char *path) {
  int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_URI;
  sqlite3 *db = NULL;
  CHECK(sqlite3_open_v2(path, &db, flags, NULL) == SQLITE_OK);
  CHECK(sqlite3_kstats_init(db, NULL, test_routines()) == SQLITE_OK);
  return db;
}

// A made-up view may never end.
static int is_out_of_steps(void *steps) {
  return ++*(int *)steps > 1000;
}

sqlite3 *test_open_bytes(const uint8_t *bytes, size_t size) {
  static int steps;
  sqlite3 *db = NULL;
  CHECK(sqlite3_open(":memory:", &db) == SQLITE_OK);
  unsigned char *copy = sqlite3_malloc64(size + 1);
  CHECK(copy);
  memcpy(copy, bytes, size);
  int flags = SQLITE_DESERIALIZE_FREEONCLOSE | SQLITE_DESERIALIZE_READONLY;
  CHECK(sqlite3_deserialize(db, "main", copy, (int64_t)size, (int64_t)size, flags) == SQLITE_OK);
  steps = 0;
  sqlite3_progress_handler(db, 10000, is_out_of_steps, &steps);
  sqlite3_limit(db, SQLITE_LIMIT_LENGTH, 10000000);
  return db;
}

void test_close(sqlite3 *db) {
  CHECK(sqlite3_close(db) == SQLITE_OK);
}

// The fuzzers' clock stands still, so that an input always takes the same path.
int64_t __wrap_ks_clock_ms(void) {
  return 1;
}

// FNV-1a.
void test_mix(uint64_t *digest, const void *bytes, size_t size) {
  for (size_t i = 0; i < size; i++)
    *digest = (*digest ^ ((const uint8_t *)bytes)[i]) * 1099511628211U;
}

static void mix_column(uint64_t *digest, sqlite3_stmt *statement, int column) {
  int type = sqlite3_column_type(statement, column);
  test_mix(digest, &type, sizeof type);
  if (type == SQLITE_INTEGER) {
    sqlite3_int64 integer = sqlite3_column_int64(statement, column);
    test_mix(digest, &integer, sizeof integer);
  } else if (type == SQLITE_FLOAT) {
    double real = sqlite3_column_double(statement, column);
    test_mix(digest, &real, sizeof real);
  } else {
    const void *bytes = sqlite3_column_blob(statement, column);
    if (bytes) test_mix(digest, bytes, (size_t)sqlite3_column_bytes(statement, column));
  }
}

int test_drain_statement(sqlite3_stmt *statement, uint64_t *digest) {
  uint64_t hash = 14695981039346656037U;
  while (sqlite3_step(statement) == SQLITE_ROW) {
    for (int i = 0; i < sqlite3_column_count(statement); i++) mix_column(&hash, statement, i);
  }
  if (digest) *digest = hash;
  return sqlite3_reset(statement);
}

int test_drain(sqlite3 *db, const char *sql, uint64_t *digest) {
  sqlite3_stmt *statement = NULL;
  int code = sqlite3_prepare_v2(db, sql, -1, &statement, NULL);
  if (code == SQLITE_OK) code = test_drain_statement(statement, digest);
  sqlite3_finalize(statement);
  return code;
}
