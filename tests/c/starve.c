// usage: starve [--cold] DATABASE THREADS MOST SQL
//        starve load
//
// Runs the query, or loads kstats, again and again, failing a later allocation each time: first
// that one alone, then it and all that follow. Each run must give the right rows or say "out of
// memory", and must leak nothing. kstats' allocations and thread starts (through the linker's
// --wrap) and SQLite's are failed in separate rounds. Of those that kstats reaches by one chain of
// calls, the first and the last are failed, so that the runs grow with the code and not with the
// input. Of more than MOST such in a round, an even sample is failed; with a MOST of 0, every
// allocation is. Prints how many runs there were of each kind.
//
// The connection keeps what the first run read. With --cold each run reads the files anew, and what
// a failed one keeps must serve the next query.
#include <errno.h>
#include <execinfo.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "host.h"
#include "util/os/thread.h"

typedef enum { NOBODY, KSTATS, SQLITE } allocator;

static struct {
  allocator victim, round;
  bool lasting;
  long first_failure;
  atomic_long seen;  // the victim's allocations in this run
} plan;

static atomic_long live_blocks;

// The allocations of a run in which none fails.
static struct allocation {
  uint64_t chain;
  long number;
} survey[1 << 18];

extern const char __executable_start[], etext[];  // the linker's bounds of this program's code

// A hash of the calls that led here, but for those within SQLite.
static uint64_t chain_of_calls(void) {
  void *frames[128];
  uint64_t hash = 0;
  for (int depth = backtrace(frames, 128); depth-- > 0;) {
    uintptr_t at = (uintptr_t)frames[depth], start = (uintptr_t)__executable_start;
    if (at >= start && at < (uintptr_t)etext) hash = (hash ^ (at - start)) * 0x100000001B3;
  }
  return hash;
}

static bool fails(allocator who) {
  if (who != plan.victim) return false;
  long number = plan.seen++;
  if (plan.first_failure < 0) {
    CHECK((size_t)number < sizeof survey / sizeof *survey);
    survey[number] = (struct allocation){chain_of_calls(), number};
  }
  bool failing = plan.lasting ? number >= plan.first_failure : number == plan.first_failure;
  if (failing) errno = ENOMEM;
  return failing;
}

static void *counted(void *block) {
  if (block) live_blocks++;
  return block;
}

void *__real_malloc(size_t size);
void *__real_calloc(size_t count, size_t size);
void *__real_realloc(void *block, size_t size);
void __real_free(void *block);
int __real_pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
                          void *context);

void *__wrap_malloc(size_t size) {
  return fails(KSTATS) ? NULL : counted(__real_malloc(size));
}

void *__wrap_calloc(size_t count, size_t size) {
  return fails(KSTATS) ? NULL : counted(__real_calloc(count, size));
}

void *__wrap_realloc(void *block, size_t size) {
  if (!block) return __wrap_malloc(size);
  return fails(KSTATS) ? NULL : __real_realloc(block, size);
}

void __wrap_free(void *block) {
  if (block) live_blocks--;
  __real_free(block);
}

int __wrap_pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
                          void *context) {
  return fails(KSTATS) ? EAGAIN : __real_pthread_create(thread, attributes, run, context);
}

static sqlite3_mem_methods usual;

static void *allocate_for_sqlite(int size) {
  return fails(SQLITE) ? NULL : usual.xMalloc(size);
}

static void *reallocate_for_sqlite(void *block, int size) {
  return fails(SQLITE) ? NULL : usual.xRealloc(block, size);
}

static void intercept_sqlite(void) {
  CHECK(sqlite3_config(SQLITE_CONFIG_GETMALLOC, &usual) == SQLITE_OK);
  sqlite3_mem_methods methods = usual;
  methods.xMalloc = allocate_for_sqlite;
  methods.xRealloc = reallocate_for_sqlite;
  CHECK(sqlite3_config(SQLITE_CONFIG_MALLOC, &methods) == SQLITE_OK);
  CHECK(sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 1) == SQLITE_OK);
  CHECK(sqlite3_config(SQLITE_CONFIG_LOOKASIDE, 0, 0) == SQLITE_OK);
}

static struct {
  sqlite3 *db;  // NULL when loading is the subject
  const char *sql;
  uint64_t right_rows;
  long idle_blocks;
  bool cold;
} subject;

static _Noreturn void blame(const char *fault, const char *detail) {
  fprintf(stderr, "%s%s\nfailed: allocation %ld%s of %s\nin: %s\n", fault, detail,
          plan.first_failure, plan.lasting ? " and all later ones" : "",
          plan.round == KSTATS ? "kstats" : "SQLite", subject.sql);
  _Exit(1);
}

// Returns whether the query succeeded.
static bool query(sqlite3 *db) {
  uint64_t rows = 0;
  int code = test_drain(db, subject.sql, &rows);
  if (code == SQLITE_OK && rows != subject.right_rows) blame("wrong rows", "");
  if (code != SQLITE_OK && code != SQLITE_NOMEM && !strstr(sqlite3_errmsg(db), "memory")) {
    blame("a misleading error: ", sqlite3_errmsg(db));
  }
  if (sqlite3_next_stmt(db, NULL)) blame("a statement is left open", "");
  return code == SQLITE_OK;
}

static bool load_and_query(void) {
  allocator victim = plan.victim;
  plan.victim = NOBODY;
  sqlite3 *db = NULL;
  CHECK(sqlite3_open(":memory:", &db) == SQLITE_OK);
  const sqlite3_api_routines *api = test_routines();
  CHECK(test_drain(db, "SELECT * FROM sqlite_master", NULL) == SQLITE_OK);
  plan.victim = victim;
  char *error = NULL;
  bool succeeded = sqlite3_kstats_init(db, &error, api) == SQLITE_OK && query(db);
  sqlite3_free(error);

  // What a failed load leaves behind must not stop the next from finishing the job.
  plan.victim = NOBODY;
  CHECK(sqlite3_kstats_init(db, NULL, api) == SQLITE_OK);
  bool mended = test_drain(db, subject.sql, NULL) == SQLITE_OK;
  plan.victim = victim;
  if (!mended) blame("after loading again: ", sqlite3_errmsg(db));
  CHECK(sqlite3_close(db) == SQLITE_OK);
  return succeeded;
}

static void forget_files(sqlite3 *db) {
  CHECK(test_drain(db, "SELECT kstats_config('cache_mib', 0)", NULL) == SQLITE_OK);
  CHECK(test_drain(db, "SELECT kstats_config('cache_mib', 1024)", NULL) == SQLITE_OK);
}

static bool attempt(allocator victim, bool lasting, long first_failure) {
  plan.victim = victim, plan.lasting = lasting, plan.first_failure = first_failure, plan.seen = 0;
  bool succeeded = subject.db ? query(subject.db) : load_and_query();
  plan.victim = NOBODY;
  if (subject.cold) {
    if (!succeeded && !lasting && !query(subject.db)) blame("the next query fails too", "");
    forget_files(subject.db);
  }
  if (live_blocks > subject.idle_blocks) blame("a leak", "");
  return succeeded;
}

static int by_chain(const void *left, const void *right) {
  const struct allocation *a = left, *b = right;
  if (a->chain != b->chain) return a->chain < b->chain ? -1 : 1;
  return (a->number > b->number) - (a->number < b->number);
}

// Leaves the first and the last of each chain in the survey, and returns how many they are.
static long thin_survey(long count) {
  qsort(survey, (size_t)count, sizeof *survey, by_chain);
  long kept = 0;
  for (long i = 0; i < count; i++) {
    bool first = !kept || survey[kept - 1].chain != survey[i].chain;
    if (first || i + 1 == count || survey[i + 1].chain != survey[i].chain)
      survey[kept++] = survey[i];
  }
  return kept;
}

static void run_round(allocator victim, long most) {
  plan.round = victim;
  CHECK(attempt(victim, false, -1));
  long allocations = plan.seen, chosen = most ? thin_survey(allocations) : allocations;
  long runs = most && most < chosen ? most : chosen, refusals = 0;
  for (long run = 0; run < runs; run++) {
    long number = survey[run * chosen / runs].number;
    refusals += !attempt(victim, false, number);
    refusals += !attempt(victim, true, number);
  }
  CHECK(attempt(victim, false, -1));
  printf("%s %ld %ld %ld\n", victim == KSTATS ? "kstats" : "sqlite", allocations, runs, refusals);
}

int main(int count, char **words) {
  subject.cold = count > 1 && strcmp(words[1], "--cold") == 0;
  if (subject.cold) count--, words++;
  bool loading = count == 2 && strcmp(words[1], "load") == 0;
  CHECK(loading || count == 5);
  intercept_sqlite();
  ks_sleep_ms(25);  // nothing is kept of a file that has only just been written
  sqlite3 *db = test_open(loading ? ":memory:" : words[1]);
  char sql[64];
  snprintf(sql, sizeof sql, "SELECT kstats_config('threads', %s)", loading ? "1" : words[2]);
  CHECK(test_drain(db, sql, NULL) == SQLITE_OK);
  subject.db = loading ? NULL : db;
  subject.sql = loading ? "SELECT count(*), format_ns(percentile(1, 50)), kstats_version() "
                          "FROM kstats_help"
                        : words[4];
  if (test_drain(db, subject.sql, &subject.right_rows)) blame("", sqlite3_errmsg(db));
  if (subject.cold) forget_files(db);
  subject.idle_blocks = live_blocks;

  long most = loading ? 0 : strtol(words[3], NULL, 10);
  run_round(KSTATS, most);
  run_round(SQLITE, most);
  CHECK(sqlite3_close(db) == SQLITE_OK);
  sqlite3_reset_auto_extension();
  CHECK(live_blocks <= 0);  // below 0 where kstats frees what the C++ runtime allocated
  CHECK(sqlite3_memory_used() == 0);
  return 0;
}
