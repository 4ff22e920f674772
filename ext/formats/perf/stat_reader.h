// What the readers of perf stat's three forms share. Each cuts a line into fields, and
// stat_reader.c gives the fields their meaning.
#pragma once

#include "formats/csv.h"
#include "formats/perf/stat.h"
#include "formats/slice.h"
#include "util/intern.h"

enum { KS_PERF_FULL_BP = 10000 };  // 100%

// A field that the line lacks is empty.
typedef struct {
  ks_slice time, cpu, value, unit, event, cgroup, variance, running;
} ks_perf_fields;

typedef struct {
  ks_job *job;
  ks_perf_stat *stat;
  ks_lines lines;
  ks_notation notation;
  ks_strings strings;
  ks_keys counters;  // numbered as stat->counters

  ks_perf_run run;  // the one being read
  bool announced;   // a line marked its start, so it is one run whatever repeats in it

  // Of the text form.
  bool in_block;         // between the banner and the elapsed time
  bool unindented;       // the block has lost its alignment, as pasted text does
  int64_t counter_line;  // the last line of the latest counter
  bool has_percentages;  // that counter has had them

  // Of the -x form.
  ks_csv_record record;
  char separator;     // 0 until a row is read
  bool has_runtimes;  // that row went on after its event
  bool has_metrics;   // and after its percentage
  ks_text event;      // a name put together from several cells
} ks_perf_reader;

// Each sets `*taken` if the line is of its form, and fails only if it is also damaged.
bool ks_perf_read_text(ks_perf_reader *reader, ks_slice line, bool *taken);
bool ks_perf_read_csv(ks_perf_reader *reader, ks_slice line, bool *taken);
bool ks_perf_read_json(ks_perf_reader *reader, ks_slice line, bool *taken);

// Of a last line with no line end, once its reading is added. `rest` follows the event's name.
bool ks_perf_text_is_whole(const ks_perf_reader *reader, const ks_perf_fields *fields,
                           ks_slice rest);

bool ks_perf_add_reading(ks_perf_reader *reader, const ks_perf_fields *fields);

// Sets the variance and running percentages of the latest reading, where the fields have them.
bool ks_perf_add_percentages(ks_perf_reader *reader, const ks_perf_fields *fields);

// Ends the run being read, if it holds anything.
bool ks_perf_end_run(ks_perf_reader *reader);

// Reads seconds, which have no thousands separators.
bool ks_perf_read_seconds(ks_perf_reader *reader, ks_slice text, int64_t *ns);

// A number, <not counted> or <not supported>.
bool ks_perf_is_value(ks_slice text);

bool ks_perf_is_unit(ks_slice text);

// Where a counter counted: CPU3, a thread as name-1234, or a group of CPUs such as S0-D0-C0 or N0,
// which is followed by its size.
typedef enum { KS_PERF_NOWHERE, KS_PERF_ONE_PLACE, KS_PERF_CPU_GROUP } ks_perf_place;
ks_perf_place ks_perf_place_of(ks_slice text);
