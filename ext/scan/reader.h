// What the two scans share. Private to scan/.
#pragma once

#include "scan/scan.h"

// A batch of records stays in the first-level cache.
enum { KS_BATCH = 128 };

// A wanted column that the table has.
typedef struct {
  const char *name;
  size_t position;  // among the table's columns
  size_t offset;
  bool text;
} ks_field;

typedef struct {
  ks_database *database;
  const ks_scan *scan;
  const ks_packing *packing;  // or NULL
  size_t id;                  // the offset of the field with KS_SCAN_ID
  ks_database_columns columns;
  KS_VECTOR(ks_field) fields;  // by position
  ks_scan_states absent;       // the wanted columns that the table lacks
  sqlite3_stmt *select;        // of the fields; preparing it has asked the authorizer
} ks_reader;

// One chunk's state and its batch.
typedef struct {
  const ks_reader *reader;
  void *state;
  char *records;
  size_t count;
} ks_batch;

bool ks_batch_init(ks_batch *batch, const ks_reader *reader);

static inline char *ks_batch_next(ks_batch *batch) {
  return batch->records + batch->count++ * batch->reader->scan->record_size;
}

static inline ks_packed_list *ks_packed_list_in(const ks_reader *reader, void *state) {
  return (ks_packed_list *)((char *)state + reader->packing->list);
}

// Hands the records to the consumer.
bool ks_batch_flush(ks_batch *batch);

bool ks_scan_by_sql(const ks_reader *reader, ks_scan_states *states);

// Where it cannot, says why in `refusal` and adds no state.
bool ks_scan_by_pages(ks_reader *reader, ks_scan_states *states, const char **refusal);
