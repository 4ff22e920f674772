// usage: print_records PATH
// Prints the waits, stalls and graph nodes that a trace hands out, one JSON array a line.
#include <inttypes.h>
#include <stdio.h>

#include "host.h"
#include "trace/trace.h"

static void print_row(const char *label, const int64_t *values, size_t count) {
  printf("[\"%s\"", label);
  for (size_t i = 0; i < count; i++)
    values[i] == KS_NULL ? printf(", null") : printf(", %" PRId64, values[i]);
  puts("]");
}

#define PRINT(label, ...) \
  print_row(label, (int64_t[]){__VA_ARGS__}, KS_COUNT(((int64_t[]){__VA_ARGS__})))

static bool print_waits(void *trace, void *state, void *records, size_t count) {
  (void)trace, (void)state;
  static const char *const kinds[] = {"thread awaits event", "stream awaits event",
                                      "thread awaits stream", "thread awaits device"};
  for (const ks_wait_record *wait = records; count--; wait++) {
    PRINT(kinds[wait->kind], wait->start, wait->end, wait->pid, wait->correlation, wait->device,
          wait->stream, wait->event_correlation, wait->event_stream);
  }
  return true;
}

static bool print_stalls(void *trace, void *state, void *records, size_t count) {
  (void)trace, (void)state;
  for (const ks_call_record *stall = records; count--; stall++)
    PRINT("stall", stall->start, stall->end, stall->pid, stall->tid);
  return true;
}

static bool print_nodes(void *trace, void *state, void *records, size_t count) {
  (void)trace, (void)state;
  for (const ks_launch *launch = records; count--; launch++) {
    if (launch->graph != KS_NULL) PRINT("node", launch->start, launch->graph, launch->correlation);
  }
  return true;
}

int main(int count, char **arguments) {
  static const ks_record_scan scans[] = {
      {.kind = KS_WAIT_RECORDS, .consume = print_waits},
      {.kind = KS_STALL_RECORDS, .consume = print_stalls},
      {.kind = KS_KERNEL_RECORDS,
       .fields = {.correlation = true, .graph = true},
       .consume = print_nodes},
  };
  CHECK(count == 2);
  sqlite3 *db = test_open(":memory:");
  ks_connection *connection = ks_connection_create(db);
  CHECK(connection);
  connection->sql_scan = true;  // so that no batch is read twice
  ks_job job;
  ks_job_init(&job, 1);
  ks_trace trace = {.job = &job, .keep = &job, .file = arguments[1]};
  bool sound = ks_trace_open(&trace, connection, trace.file) &&
               ks_trace_parse(&trace, trace.job, &(void *){NULL});
  for (size_t i = 0; sound && i < KS_COUNT(scans); i++)
    sound = ks_trace_scan(&trace, &scans[i], &(ks_scanned){0});
  ks_job_release(&job);
  ks_connection_release(connection);
  test_close(db);
  if (!sound) fprintf(stderr, "%s\n", job.message);
  return !sound;
}
