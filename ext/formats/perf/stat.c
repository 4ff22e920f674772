#include <math.h>

#include "formats/perf/samples_reader.h"
#include "formats/perf/stat_reader.h"

enum { FOREIGN_SAMPLES = 1000 };

static bool read_line(ks_perf_reader *reader, ks_slice line) {
  if (ks_slice_starts(line, "# started on ") || ks_slice_starts(line, "\"# started on ")) {
    KS_TRY(ks_perf_end_run(reader));
    reader->announced = true;
    return true;
  }
  bool taken = false;
  KS_TRY(ks_perf_read_json(reader, line, &taken));
  if (!taken) KS_TRY(ks_perf_read_csv(reader, line, &taken));
  if (!taken) KS_TRY(ks_perf_read_text(reader, line, &taken));
  return true;
}

bool ks_perf_stat_read(ks_job *job, const ks_input *input, ks_perf_stat *stat) {
  *stat = (ks_perf_stat){0};
  ks_perf_reader reader = {.job = job,
                           .stat = stat,
                           .strings = ks_strings_make(job),
                           .event = {.job = job},
                           .counters = {.job = job, .width = 4},
                           .run = {.repeats = KS_NULL, .elapsed_ns = KS_NULL}};
  KS_TRY(ks_lines_open(&reader.lines, job, input, "the output of perf stat, as text, -x or -j"));
  reader.notation = ks_notation_make(&reader.lines);
  // The output of perf script is long, and need not be searched to its end.
  int samples = 0;
  for (ks_slice line; samples < FOREIGN_SAMPLES && ks_lines_next(&reader.lines, &line);) {
    KS_TRY(read_line(&reader, line));
    samples += !reader.lines.recognised && ks_perf_is_script_sample(line);
  }
  KS_TRY(ks_lines_finish(&reader.lines) && ks_notation_finish(&reader.notation));
  if (reader.in_block && reader.run.first == stat->readings.count)
    return ks_lines_fail(&reader.lines, "%s", "expected counters; the file seems cut short");
  stat->decimal_mark = reader.notation.mark;
  return ks_perf_end_run(&reader);
}

double ks_perf_value(const ks_perf_stat *stat, const ks_perf_reading *reading) {
  if (reading->status != KS_PERF_COUNTED) return NAN;
  return ks_number_real(&reading->value, stat->decimal_mark, 0);
}
