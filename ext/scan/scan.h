// Reads a table's rows into the caller's structs, by pages where that is safe and else by SQL.
//
// The table is cut into consecutive chunks, each read by one thread into a state of its own. Chunks
// in order, and records within each, are in the table's order. A page scan that meets anything
// unexpected is dropped with its states, so `consume` must write to nothing but its state.
#pragma once

#include "scan/database.h"
#include "util/text.h"

enum {
  KS_SCAN_OPTIONAL = 1,  // a table without the column reads as NULL
  KS_SCAN_TEXT = 2,      // the field is a ks_slice, valid during `consume`; else an int64_t
  KS_SCAN_ID = 4,        // see ks_packing
};

typedef struct {
  const char *name;
  size_t offset;  // of its field in the record
  unsigned flags;
} ks_scan_column;

typedef struct {
  const char *table;  // one that the database lacks has no chunks
  const ks_scan_column *columns;
  size_t column_count;
  size_t record_size;
  size_t state_size;  // a state starts zeroed

  // May change the records. Fields that no column fills keep what they held, at first 0.
  bool (*consume)(void *context, void *state, void *records, size_t count);
  void *context;
} ks_scan;

typedef KS_VECTOR(void *) ks_scan_states;

// Appends a state for each chunk. They are in the memory of the database's job.
bool ks_scan_run(ks_database *database, const ks_scan *scan, ks_scan_states *states);

// Most records differ from an earlier one only in their times and the lower half of one id. All the
// rest is their form, which is kept once.
typedef struct __attribute__((may_alias)) {
  int64_t start, end;
  uint32_t id;
  unsigned form : 31, spare : 1;
} ks_packed;

typedef KS_VECTOR(ks_packed) ks_packed_list;

// A shortcut for a `consume` that only appends each record, packed, to a list in its state.
//
// The page scan then appends a row itself if `consume` has packed one before it, in that chunk,
// whose wanted values had the same bytes. Only the times may differ, which are a record's first two
// fields, and the lower half of the column with KS_SCAN_ID; without such a column there is no
// shortcut. It also gives all of a table's lists their room in one array, as ks_ordered_chunk has
// it.
typedef struct {
  ks_job *job;               // of the lists
  size_t list;               // its offset in a state
  int64_t earliest, latest;  // `consume` keeps a row that starts and then ends within these,
  int64_t origin;            // and takes this from its times
} ks_packing;

// As ks_scan_run. `packing` may be NULL.
bool ks_scan_packing(ks_database *database, const ks_scan *scan, const ks_packing *packing,
                     ks_scan_states *states);
