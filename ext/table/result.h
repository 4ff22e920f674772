// One run of a table: the arguments that it was given and the rows that it made.
#pragma once

#include "table/table.h"
#include "util/vector.h"

// SQLite reports which of the first 63 columns a statement reads.
enum { KS_MAX_FIELDS = 63, KS_NONE = -1 };

enum { KS_MAX_TIMES = 2 };

// A set of fields, as bits.
typedef uint64_t ks_fields;

static inline ks_fields ks_field_bit(int field) {
  return field == KS_NONE ? 0 : UINT64_C(1) << field;
}

// Takes the lowest field out of a set that is not empty.
static inline int ks_fields_take(ks_fields *fields) {
  int field = __builtin_ctzll(*fields);
  *fields &= *fields - 1;
  return field;
}

// The declared columns: the visible ones, the arguments, the other hidden ones, and the shorthands.
typedef struct {
  const ks_table *table;
  int column_count;  // the cells of a row
  int field_count;
  struct ks_field {
    const char *name;
    int column;                   // in table->columns, or KS_NONE
    const ks_argument *argument;  // or NULL
    int short_for;                // the field of the argument that it gives, or KS_NONE
  } fields[KS_MAX_FIELDS];
  ks_fields texts;  // columns declared as TEXT
  ks_fields arguments;
  ks_fields parts;       // arguments that are columns too, and that split_by can name
  ks_fields dimensions;  // other columns that split_by can name
  ks_fields shorthands;
  ks_fields twins;          // step and step_number, where they are one column
  int split_by;             // its field, or KS_NONE
  int file;                 // the column that names a file of `profile`, or KS_NONE
  int times[KS_MAX_TIMES];  // the fields of the table's time columns, or KS_NONE
} ks_layout;

void ks_layout_init(ks_layout *layout, const ks_table *table);
int ks_layout_find(const ks_layout *layout, const char *name);

// Those fields, with each shorthand replaced by its argument.
ks_fields ks_fields_in_full(const ks_layout *layout, ks_fields fields);

// To end the refusal of a condition on a field: how to choose several steps, if it is `step` or
// `steps`; else "".
const char *ks_say_several_steps(const ks_layout *layout, int field);

// Which of the table's time columns a field is, or KS_NONE.
static inline int ks_layout_time(const ks_layout *layout, int field) {
  if (field == KS_NONE) return KS_NONE;
  return field == layout->times[0] ? 0 : field == layout->times[1] ? 1 : KS_NONE;
}

// `kernel_percentiles(kernel [, profile])`
void ks_layout_add_signature(const ks_layout *layout, ks_text *text);

// All that decides a run's rows.
typedef struct {
  ks_fields wanted;       // those that the statement reads
  ks_fields given;        // those that have a value
  ks_fields added_parts;  // split besides those that split_by names
  sqlite3_value *values[KS_MAX_FIELDS];
} ks_request;

typedef struct {
  sqlite3_value *value;  // as given; NULL where it was not
  const void *bound;     // where the bytes of a bound BLOB lie
  const char *text;
  int64_t integer;
  double number;
} ks_given;

typedef struct {
  enum {
    KS_CELL_NULL,
    KS_CELL_INTEGER,
    KS_CELL_REAL,
    KS_CELL_TEXT,
    KS_CELL_BLOB,
    KS_CELL_UNSPLIT
  } type;
  int size;  // of a blob
  union {
    int64_t integer;
    double real;
    const char *bytes;
  };
} ks_cell;

typedef struct ks_result {
  ks_query query;  // first, so that a query's address is its result's
  ks_sql_job sql;  // holds the arguments and the rows
  ks_job work;     // the query's job, which lives as long as `make_row` is set
  const ks_layout *layout;
  ks_fields wanted, given_fields, added_parts;
  _Atomic ks_fields consulted;  // by ks_column_wanted
  ks_given given[KS_MAX_FIELDS];
  const char *files;  // their version before the run, where its rows may be kept

  KS_VECTOR(ks_cell) cells;
  int width;                    // the cells of a row
  int8_t place[KS_MAX_FIELDS];  // each field's cell, or KS_NONE
  ks_arena bytes;
  char *taken_text;      // the last of ks_row_take_text
  size_t byte_count;     // of text, blobs and indexes
  size_t bytes_counted;  // by the ks_kept that holds it
  size_t row_count;
  size_t row_start;  // the first cell of the row being added
  ks_row_maker *make_row;
  ks_row_timer *times_of;  // or NULL
  void *maker_state;
  bool copies_bytes;               // of rows made on demand
  KS_VECTOR(char *) latest_bytes;  // those of the latest such row

  struct ks_lookups *lookups;
  struct ks_time_tree *time_tree;
  struct ks_base_names *base_names;
} ks_result;

// NULL without memory. Any other failure is in the result's sql.job.
ks_result *ks_result_make(const ks_layout *layout, ks_connection *connection,
                          const ks_request *request);
void ks_result_free(ks_result *result);

// Checks the values against the arguments' descriptors, and keeps copies.
bool ks_result_give(ks_result *result, const ks_request *request);
bool ks_values_equal(sqlite3_value *a, sqlite3_value *b);
bool ks_given_equals(const ks_given *given, sqlite3_value *value);

// The cells of a row, made now if the table makes them on demand; NULL on failure.
const ks_cell *ks_result_row(ks_result *result, size_t row);

// As ks_poll_step, for long work on a result after its run.
bool ks_result_poll_step(ks_result *result, size_t step);

// Makes all rows that were to be made on demand, and keeps their wanted cells.
bool ks_result_store(ks_result *result);

// A field's cell in a row; NULL for an argument that is no column.
static inline const ks_cell *ks_result_cell(const ks_result *result, const ks_cell *row,
                                            int field) {
  return result->place[field] == KS_NONE ? NULL : &row[result->place[field]];
}
