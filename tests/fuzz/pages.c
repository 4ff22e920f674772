// The page scan on arbitrary database files. It must not crash, and must agree with the SQL scan.
#include <string.h>

#include "host.h"
#include "scan/scan.h"
#include "util/intern.h"

typedef struct {
  int64_t first, middle, last;
  ks_slice text;
} record;

typedef struct {
  uint64_t digest, count;
} summary;

static bool consume(void *context, void *state, void *records, size_t count) {
  (void)context;
  summary *seen = state;
  for (const record *row = records; count--; row++, seen->count++) {
    int64_t integers[] = {row->first, row->middle, row->last, row->text.bytes ? 1 : 0};
    test_mix(&seen->digest, integers, sizeof integers);
    test_mix(&seen->digest, row->text.bytes, row->text.size);
  }
  return true;
}

static bool scan_table(sqlite3 *db, bool by_sql, summary *seen) {
  static const ks_scan_column columns[] = {
      {"first", offsetof(record, first), 0},
      {"middle", offsetof(record, middle), KS_SCAN_OPTIONAL},
      {"last", offsetof(record, last), KS_SCAN_OPTIONAL},
      {"text", offsetof(record, text), KS_SCAN_OPTIONAL | KS_SCAN_TEXT},
  };
  const ks_scan scan = {"t",     columns, KS_COUNT(columns), sizeof(record), sizeof(summary),
                        consume, NULL};
  ks_connection connection = {.db = db, .threads = 1, .sql_scan = by_sql};
  ks_job job;
  ks_job_init(&job, 1);
  ks_database database;
  ks_scan_states states = {0};
  bool read = ks_database_attach(&database, &job, &connection, "main") &&
              ks_scan_run(&database, &scan, &states);
  CHECK(read == ks_job_ok(&job));
  *seen = read && states.count ? *(summary *)states.items[0] : (summary){0};
  ks_job_release(&job);
  return read;
}

typedef struct {
  int64_t start, end, id, shared;
} packable;

typedef struct {
  ks_packed_list all;
  ks_keys forms;
} packed_rows;

static bool pack(void *job, void *state, void *records, size_t count) {
  packed_rows *own = state;
  own->forms.job = job;
  own->forms.width = 2;
  for (const packable *row = records; count--; row++) {
    size_t form;
    if (row->start < -INT32_MAX || row->end < row->start) continue;
    KS_TRY(ks_keys_add(&own->forms, (int64_t[]){row->id >> 32, row->shared}, &form) &&
           KS_PUSH(job, &own->all,
                   (ks_packed){row->start, row->end, (uint32_t)row->id, (unsigned)form, 0}));
  }
  return true;
}

static bool pack_table(sqlite3 *db, bool by_sql, summary *seen) {
  static const ks_scan_column columns[] = {
      {"start", offsetof(packable, start), 0},
      {"end", offsetof(packable, end), 0},
      {"first", offsetof(packable, id), KS_SCAN_OPTIONAL | KS_SCAN_ID},
      {"middle", offsetof(packable, shared), KS_SCAN_OPTIONAL},
  };
  ks_connection connection = {.db = db, .threads = 1, .sql_scan = by_sql};
  ks_job job;
  ks_job_init(&job, 1);
  const ks_scan scan = {"t",  columns, KS_COUNT(columns), sizeof(packable), sizeof(packed_rows),
                        pack, &job};
  ks_database database;
  ks_scan_states states = {0};
  bool read =
      ks_database_attach(&database, &job, &connection, "main") &&
      ks_scan_packing(&database, &scan, &(ks_packing){&job, 0, -INT32_MAX, INT64_MAX, 0}, &states);
  CHECK(read == ks_job_ok(&job));
  const packed_rows *own = read && states.count ? states.items[0] : &(packed_rows){0};
  *seen = (summary){.count = own->all.count};
  test_mix(&seen->digest, own->all.items, own->all.count * sizeof *own->all.items);
  test_mix(&seen->digest, own->forms.words.items, own->forms.words.count * sizeof(int64_t));
  ks_job_release(&job);
  return read;
}

static bool is_intact(sqlite3 *db) {
  uint64_t verdict = 0, ok = 0;
  return test_drain(db, "PRAGMA integrity_check", &verdict) == SQLITE_OK &&
         test_drain(db, "SELECT 'ok'", &ok) == SQLITE_OK && verdict == ok;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  if (!sqlite3_api) test_close(test_open(":memory:"));
  sqlite3 *db = test_open_bytes(data, size);
  for (int packs = 0; packs <= 1; packs++) {
    bool (*read)(sqlite3 *, bool, summary *) = packs ? pack_table : scan_table;
    summary by_pages, by_sql;
    bool pages_read = read(db, false, &by_pages), sql_read = read(db, true, &by_sql);
    if (pages_read && sql_read) CHECK(memcmp(&by_pages, &by_sql, sizeof by_sql) == 0);
    // Either may notice damage that the other passes over.
    if (pages_read != sql_read) CHECK(!is_intact(db));
  }
  test_close(db);
  return 0;
}
