// What the formats that are SQLite files share: from a table's rows to records.
#pragma once

#include "trace/format.h"

#define KS_NEEDED(name, type, field) \
  { name, offsetof(type, field), 0 }
#define KS_OPTIONAL(name, type, field) \
  { name, offsetof(type, field), KS_SCAN_OPTIONAL }

// The correlation id of a record that is its own row. The decoder then promises to leave that id as
// it is, to take the times through ks_trace_times, and to make all else from the other columns
// alone.
#define KS_ID(name, type, field) \
  { name, offsetof(type, field), KS_SCAN_OPTIONAL | KS_SCAN_ID }

// One chunk of a table, as its decoder sees it.
typedef struct {
  ks_trace *trace;
  const ks_record_scan *scan;
  const void *context;  // the reader's
  size_t impossible;
  void *notes;  // for the decoder to keep until `finish`; at first NULL
} ks_decoding;

typedef struct {
  const char *table;
  const ks_scan_column *columns;
  size_t column_count, row_size;

  // Turns a batch of rows into records in the same place, and returns how many.
  size_t (*decode)(ks_decoding *chunk, void *rows, size_t count);
  bool (*finish)(ks_decoding *chunk, ks_scanned *scanned);  // optional; for each chunk in order
  const void *context;
} ks_table_reader;

bool ks_table_read(ks_trace *trace, const ks_table_reader *reader, const ks_record_scan *scan,
                   ks_scanned *scanned);

// Adds the number of the table's rows, if there is such a table.
bool ks_table_count(ks_trace *trace, const char *table, int64_t *count);

// A table of strings by id. Start with `table` and `id_column` set.
typedef struct {
  const char *table, *id_column;
  sqlite3_stmt *lookup;
  ks_text latest;
} ks_string_table;

// As a format's `text`.
bool ks_string_table_find(ks_trace *trace, ks_string_table *strings, ks_name_kind kind, int64_t id,
                          const char **text);
