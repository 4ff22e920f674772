// The contract between a table and the module in table/ that serves them all.
//
// A table is a descriptor and a run function. The module checks the arguments against the
// descriptor, calls `run`, and serves the rows that it adds. The descriptor also yields the
// CREATE TABLE, kstats_help and the reference page.
#pragma once

#include "scan/connection.h"
#include "util/intervals.h"
#include "util/text.h"

typedef struct {
  const char *name;
  const char *type;    // "INTEGER", "REAL", "TEXT", "BLOB" or "ANY"
  const char *help;    // one line
  bool hidden;         // left out of SELECT *
  bool is_dimension;   // has a value where split_by names it; an equality on it adds it there
  const char *values;  // all that it can hold, as a comma list; an equality with another is refused
} ks_column;

#define KS_COLUMN(name, type, help) \
  { name, #type, help, false, false, NULL }
#define KS_HIDDEN(name, type, help) \
  { name, #type, help, true, false, NULL }
#define KS_ONE_OF(name, values, help) \
  { name, "TEXT", help, false, false, values }
#define KS_DIMENSION(name, values, help) \
  { name, "TEXT", help, true, true, values }

typedef enum {
  KS_TEXT,     // numbers are taken as text
  KS_INTEGER,  // 0 or more
  KS_NUMBER,   // finite, 0 or more
  KS_FLAG,     // 0 or 1
  KS_TIME,     // nanoseconds, or text such as '400ms'
  KS_CHOICE,   // one of `choices`
  KS_ANY,      // read with ks_argument_value
} ks_argument_kind;

// An argument named like a visible column is no argument of that table. One named like a hidden
// column shares it: the argument chooses a part, and the column shows each row's.
typedef struct {
  const char *name;
  ks_argument_kind kind;
  const char *help;     // one line
  const char *choices;  // of a KS_CHOICE: a comma list, the default first
  bool required;
} ks_argument;

#define KS_ARGUMENT(name, kind, help) \
  { name, kind, help, NULL, false }
#define KS_REQUIRED(name, kind, help) \
  { name, kind, help, NULL, true }
#define KS_CHOICES(name, choices, help) \
  { name, KS_CHOICE, help, choices, false }

// One run of a table.
typedef struct {
  ks_job *job;  // released once the rows are made, so rows copy their text
  ks_connection *connection;
} ks_query;

typedef enum {
  KS_READS_PROFILES,  // usable in stored views where the schema is trusted
  KS_READS_FILES,     // any file at all, so never usable in a stored view
  KS_READS_NOTHING,
} ks_reach;

typedef struct {
  const char *name;
  const char *help;              // one line
  const ks_column *columns;      // ends with {0}
  const ks_argument *arguments;  // ends with {0}
  int positional;                // how many leading arguments make the signature
  ks_reach reach;
  bool streams;  // has a row for each event, by ks_rows_on_demand; a join then indexes its partner
  bool keeps_rows;    // they take long to make from a model: see repeats.h
  const char *times;  // one or two INTEGER columns, as "start_ns, end_ns", whose bounds skip rows
  bool (*run)(ks_query *query);
} ks_table;

// A section of the catalogue and of the reference.
typedef struct {
  const char *name;
  const ks_table *const *tables;  // ends with NULL
} ks_topic;

// An argument that was not given, or that the table lacks, reads as `fallback`, 0 or NULL.
bool ks_argument_given(const ks_query *query, const char *name);
int64_t ks_argument_integer(const ks_query *query, const char *name, int64_t fallback);
double ks_argument_number(const ks_query *query, const char *name, double fallback);
const char *ks_argument_text(const ks_query *query, const char *name);
int ks_argument_choice(const ks_query *query, const char *name);
sqlite3_value *ks_argument_value(const ks_query *query, const char *name);

// Whether the statement reads this column. One that it does not read may be left NULL.
bool ks_column_wanted(const ks_query *query, const char *name);

// A row is one call for each column in order, hidden ones too, and then ks_row_end, which reports
// any failure since the last. KS_NULL, NaN and a NULL pointer all give NULL.
void ks_row_integer(ks_query *query, int64_t value);
void ks_row_real(ks_query *query, double value);
void ks_row_text(ks_query *query, const char *text);
void ks_row_blob(ks_query *query, ks_slice bytes);
void ks_row_null(ks_query *query);

// As ks_row_text, for a text that may be very long and is a block of the query's job. The row takes
// it over, and SQLite reads it there. Not for rows on demand.
void ks_row_take_text(ks_query *query, char *text);

// A hidden column with no single value for this row. Reading it is an error that names split_by.
void ks_row_unsplit(ks_query *query);

bool ks_row_end(ks_query *query);

// For long results: instead of adding rows, has `make_row` called to add each as it is read. The
// job then lives as long as the rows do, and the text of such a row is not copied: it must last
// until the next call.
typedef bool ks_row_maker(ks_query *query, void *state, size_t row);
bool ks_rows_on_demand(ks_query *query, size_t count, ks_row_maker *make_row, void *state);

// The same for a table with `times`, whose values `times_of` tells without making the row: the
// first column's as the start, and any second's as the end. Both functions must be quick for rows
// in any order. A bound then costs no row outside it, and a join on one stores nothing.
typedef ks_interval ks_row_timer(void *state, size_t row);
bool ks_rows_in_time(ks_query *query, size_t count, ks_row_maker *make_row, ks_row_timer *times_of,
                     void *state);

// For a summary that is seldom long: adds its rows now, or on demand if they are many. Their text
// is copied either way.
bool ks_rows_add(ks_query *query, size_t count, ks_row_maker *make_row, void *state);
