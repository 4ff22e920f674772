#include "formats/perf/stat_reader.h"

#include <math.h>

static ks_perf_status status_of(ks_slice value) {
  if (ks_slice_is(value, "<not counted>")) return KS_PERF_NOT_COUNTED;
  return ks_slice_is(value, "<not supported>") ? KS_PERF_NOT_SUPPORTED : KS_PERF_COUNTED;
}

bool ks_perf_is_value(ks_slice text) {
  ks_number number;
  return status_of(text) != KS_PERF_COUNTED || ks_number_parse(text, &number);
}

bool ks_perf_is_unit(ks_slice text) {
  return text.size && ks_list_find("msec, ns, Joules, MiB, MB, Bytes, mWatts, C, rpm", text) >= 0;
}

static bool take_digits(ks_slice *text) {
  size_t size = 0;
  while (size < text->size && ks_is_digit(text->bytes[size])) size++;
  *text = ks_slice_after(*text, size);
  return size > 0;
}

ks_perf_place ks_perf_place_of(ks_slice text) {
  ks_slice rest = text;
  if (ks_slice_take(&rest, "CPU") && take_digits(&rest) && !rest.size) return KS_PERF_ONE_PLACE;
  rest = text;
  if ((ks_slice_take(&rest, "S") || ks_slice_take(&rest, "N")) && take_digits(&rest) &&
      (!rest.size || (rest.size > 1 && rest.bytes[0] == '-' && !ks_is_digit(rest.bytes[1]))))
    return KS_PERF_CPU_GROUP;
  rest = text;
  while (rest.size && ks_is_digit(rest.bytes[rest.size - 1])) rest.size--;
  bool thread = rest.size < text.size && ks_slice_take_end(&rest, "-") && rest.size;
  return thread && !ks_perf_is_value(text) ? KS_PERF_ONE_PLACE : KS_PERF_NOWHERE;
}

bool ks_perf_read_seconds(ks_perf_reader *reader, ks_slice text, int64_t *ns) {
  ks_number number;
  bool parsed = ks_number_parse(text, &number) && !number.negative;
  bool grouped = parsed && number.mark && !memchr(text.bytes, number.mark, text.size);
  return (parsed && !grouped && ks_number_integer(&number, number.doubt, 9, ns)) ||
         ks_lines_expected(&reader->lines, "a time in seconds", text);
}

static bool intern(ks_perf_reader *reader, ks_slice text, const char **copy) {
  size_t number;
  *copy = NULL;
  if (!text.size) return true;
  KS_TRY(ks_strings_add(&reader->strings, text.bytes, text.size, &number));
  *copy = ks_strings_at(&reader->strings, number);
  return true;
}

// Some versions of perf print the clocks with no unit: milliseconds with decimals, or nanoseconds.
static ks_slice unit_of(const ks_perf_fields *fields) {
  if (fields->unit.size || !ks_slice_find(fields->event, "-clock")) return fields->unit;
  ks_perf_meaning meaning = ks_perf_event_meaning(ks_perf_event_split(fields->event).name);
  ks_number number;
  bool clock = meaning == KS_PERF_TASK_CLOCK || meaning == KS_PERF_CPU_CLOCK;
  if (!clock || !ks_number_parse(fields->value, &number)) return fields->unit;
  return ks_slice_of(number.exponent < 0 ? "msec" : "ns");
}

static bool find_counter(ks_perf_reader *reader, const ks_perf_fields *fields, uint32_t *found) {
  ks_perf_counter counter;
  KS_TRY(intern(reader, fields->cpu, &counter.cpu) &&
         intern(reader, unit_of(fields), &counter.unit));
  KS_TRY(intern(reader, fields->event, &counter.name));
  KS_TRY(intern(reader, fields->cgroup, &counter.cgroup));
  int64_t key[] = {(intptr_t)counter.cpu, (intptr_t)counter.name, (intptr_t)counter.unit,
                   (intptr_t)counter.cgroup};
  size_t number;
  KS_TRY(ks_keys_add(&reader->counters, key, &number));
  *found = (uint32_t)number;
  if (number < reader->stat->counters.count) return true;

  ks_perf_event event = ks_perf_event_split(fields->event);
  KS_TRY(intern(reader, event.pmu, &counter.pmu) && intern(reader, event.name, &counter.event));
  KS_TRY(intern(reader, event.modifier, &counter.modifier));
  counter.meaning = ks_perf_event_meaning(event.name);
  return KS_PUSH(reader->job, &reader->stat->counters, counter);
}

// The length of the list of counters that the readings repeat, or their count if they repeat none.
static bool find_period(ks_job *job, const ks_perf_reading *readings, size_t count,
                        size_t *period) {
  uint32_t *borders = ks_alloc(job, count, sizeof *borders);  // as in Knuth, Morris and Pratt
  KS_TRY(borders);
  for (size_t i = 1, border = 0; i < count; i++) {
    while (border && readings[i].counter != readings[border].counter) border = borders[border - 1];
    border += readings[i].counter == readings[border].counter;
    borders[i] = (uint32_t)border;
  }
  *period = count - borders[count - 1];
  if (*period > count / 2) *period = count;
  ks_free(job, borders);
  return true;
}

// Runs of -x or -j that were appended from stderr have nothing between them.
bool ks_perf_end_run(ks_perf_reader *reader) {
  ks_perf_stat *stat = reader->stat;
  ks_perf_run run = reader->run;
  size_t end = stat->readings.count, period = end - run.first;
  if (period && !reader->announced && stat->readings.items[run.first].time_ns == KS_NULL)
    KS_TRY(find_period(reader->job, stat->readings.items + run.first, period, &period));
  if (!period && run.elapsed_ns != KS_NULL) KS_TRY(KS_PUSH(reader->job, &stat->runs, run));
  for (; run.first < end; run.first += period) {
    run.count = KS_MIN(period, end - run.first);
    KS_TRY(KS_PUSH(reader->job, &stat->runs, run));
  }
  reader->run = (ks_perf_run){.first = end, .repeats = KS_NULL, .elapsed_ns = KS_NULL};
  reader->announced = reader->in_block = reader->unindented = false;
  return true;
}

static bool read_percentage(ks_perf_reader *reader, ks_slice text, float *basis_points) {
  if (!text.size) return true;
  ks_number number;
  if (!ks_number_parse(text, &number) || number.negative)
    return ks_lines_expected(&reader->lines, "a percentage", text);
  if (number.doubt) number.mark = number.doubt;
  KS_TRY(ks_notation_learn(&reader->notation, &number, text));
  *basis_points = (float)fmin(ks_number_real(&number, number.mark, 2), 1e9);
  return true;
}

bool ks_perf_add_percentages(ks_perf_reader *reader, const ks_perf_fields *fields) {
  ks_perf_reading *reading = &reader->stat->readings.items[reader->stat->readings.count - 1];
  if (reading->status != KS_PERF_COUNTED) return true;
  return read_percentage(reader, fields->variance, &reading->variance_bp) &&
         read_percentage(reader, fields->running, &reading->running_bp);
}

static bool starts_run(const ks_perf_reader *reader, int64_t time_ns) {
  const ks_perf_stat *stat = reader->stat;
  if (stat->readings.count == reader->run.first) return false;
  int64_t before = stat->readings.items[stat->readings.count - 1].time_ns;
  return time_ns < before || (before == KS_NULL && time_ns != KS_NULL);
}

bool ks_perf_add_reading(ks_perf_reader *reader, const ks_perf_fields *fields) {
  ks_perf_stat *stat = reader->stat;
  reader->lines.recognised = true;
  if (stat->readings.count == KS_PERF_MAX_READINGS) {
    return ks_lines_fail(&reader->lines,
                         "more than the limit of %d readings; record with a longer -I, or no -A",
                         KS_PERF_MAX_READINGS);
  }
  ks_perf_reading reading = {KS_NULL, {0}, NAN, NAN, 0, status_of(fields->value)};
  if (fields->time.size) KS_TRY(ks_perf_read_seconds(reader, fields->time, &reading.time_ns));
  if (starts_run(reader, reading.time_ns)) KS_TRY(ks_perf_end_run(reader));
  KS_TRY(find_counter(reader, fields, &reading.counter));
  if (reading.status == KS_PERF_COUNTED) {
    const char *unit = stat->counters.items[reading.counter].unit;
    bool whole = !unit || strcmp(unit, "ns") == 0;
    KS_TRY(ks_notation_read(&reader->notation, fields->value, whole, &reading.value));
    // The text form leaves out a variance of 0 and a running time of 100%.
    reading.running_bp = KS_PERF_FULL_BP;
    if (reader->run.repeats > 1) reading.variance_bp = 0;
  }
  return KS_PUSH(reader->job, &stat->readings, reading) && ks_perf_add_percentages(reader, fields);
}
