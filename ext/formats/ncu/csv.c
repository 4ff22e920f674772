#include "formats/ncu/csv.h"

// In the order of the enumeration.
#define COLUMN_NAMES                                                                          \
  "ID, Process ID, Kernel Name, Stream, Block Size, Grid Size, Device, Invocations, "         \
  "Section Name, Body Item Label, Metric Name, Metric Unit, Metric Value, Minimum, Maximum, " \
  "Average"

enum {
  ID,
  PID,
  KERNEL,
  STREAM,
  BLOCK,
  GRID,
  DEVICE,
  INVOCATIONS,
  SECTION,
  ITEM,
  METRIC,
  UNIT,
  VALUE,
  MINIMUM,
  MAXIMUM,
  AVERAGE,
  RANGE,  // the NVTX range that a summary is by
};
_Static_assert(RANGE + 1 == KS_NCU_COLUMNS, "every column has a place");

// The last two are there since 2023.
#define RULE_COLUMN_NAMES "Rule Type, Rule Description, Estimated Speedup Type, Estimated Speedup"
enum { RULE_KIND, RULE_TEXT, RULE_SCOPE, RULE_SPEEDUP };

static bool has(const ks_ncu_csv *csv, int column) {
  return csv->columns[column] != SIZE_MAX;
}

static ks_slice field_at(const ks_ncu_csv *csv, size_t at) {
  return at < csv->record.fields.count ? csv->record.fields.items[at] : (ks_slice){"", 0};
}

static ks_slice field(const ks_ncu_csv *csv, int column) {
  return field_at(csv, csv->columns[column]);
}

static bool starts_with_digit(ks_slice text) {
  return text.size && ks_is_digit(text.bytes[0]);
}

// The character beside the Kernel Name heading, or 0 if this is no header.
static char header_delimiter(ks_slice line) {
  static const char *const spellings[] = {"Kernel Name", "kernel name", "KERNEL NAME",
                                          "Kernel name"};
  const char *start = NULL;
  for (size_t i = 0; !start && i < KS_COUNT(spellings); i++)
    start = strstr(line.bytes, spellings[i]);
  if (!start) return 0;
  const char *after = start + strlen("Kernel Name");
  after += strspn(after, "\" ");
  while (start > line.bytes && strchr("\" ", start[-1])) start--;
  const char *beside = *after || start == line.bytes ? after : start - 1;
  return strchr(",;\t|", *beside) ? *beside : 0;
}

static bool is_metric_heading(ks_slice name) {
  return ks_slice_find(name, "_") && !ks_slice_find(name, " ") && !ks_slice_find(name, "Domain:");
}

static bool find_columns(const ks_ncu_csv *csv, size_t columns[KS_NCU_COLUMNS]) {
  bool has_metrics = false;
  for (int i = 0; i < KS_NCU_COLUMNS; i++) columns[i] = SIZE_MAX;
  for (size_t at = 0; at < csv->record.fields.count; at++) {
    ks_slice name = field_at(csv, at);
    int column = ks_slice_find(name, "Range") ? RANGE : ks_list_find(COLUMN_NAMES, name);
    if (column >= 0 && columns[column] == SIZE_MAX) columns[column] = at;
    has_metrics |= is_metric_heading(name);
  }
  KS_TRY(columns[KERNEL] != SIZE_MAX);
  return columns[METRIC] != SIZE_MAX || (has_metrics && columns[ID] != SIZE_MAX);
}

static void find_rule_columns(ks_ncu_csv *csv) {
  for (size_t i = 0; i < KS_COUNT(csv->rule_columns); i++) csv->rule_columns[i] = SIZE_MAX;
  for (size_t at = 0; at < csv->record.fields.count; at++) {
    int column = ks_list_find(RULE_COLUMN_NAMES, field_at(csv, at));
    if (column >= 0) csv->rule_columns[column] = at;
  }
}

static bool read_wide_header(ks_ncu_csv *csv) {
  ks_ncu_builder *builder = csv->builder;
  for (size_t at = 0; at < csv->record.fields.count; at++) {
    ks_slice name = field_at(csv, at);
    if (!is_metric_heading(name)) continue;
    KS_TRY(name.bytes = ks_arena_copy(&builder->arena, name.bytes, name.size));
    KS_TRY(KS_PUSH(builder->job, &csv->wide, (ks_ncu_wide_column){.column = at, .name = name}));
    csv->needed = KS_MAX(csv->needed, at + 1);
  }
  return true;
}

static const char *missing_column(const ks_ncu_csv *csv) {
  if (!has(csv, UNIT)) return "Metric Unit";
  if (has(csv, AVERAGE)) return has(csv, INVOCATIONS) ? NULL : "Invocations";
  return !has(csv, VALUE) ? "Metric Value" : !has(csv, ID) ? "ID" : NULL;
}

static bool try_header(ks_ncu_csv *csv, ks_slice line, bool *taken) {
  ks_ncu_builder *builder = csv->builder;
  size_t columns[KS_NCU_COLUMNS];
  char delimiter = header_delimiter(line);
  if (!delimiter) return true;
  // Output with no line end of its own may come before the header.
  const char *id = ks_slice_find(line, "\"ID\",\"Process ID\"");
  if (id && id > line.bytes && id[-1] != ',') line = ks_slice_between(id, ks_slice_end(line));
  KS_TRY(ks_csv_split(builder->job, &csv->record, line, delimiter, KS_NCU_MAX_COLUMNS + 1));
  if (!find_columns(csv, columns)) {
    // The rows of another tool's table of kernels must not be read under our header.
    if (columns[KERNEL] != SIZE_MAX) csv->delimiter = 0;
    return true;
  }
  *taken = builder->lines->recognised = true;
  if (csv->record.fields.count > KS_NCU_MAX_COLUMNS)
    return ks_lines_fail(builder->lines, "more than the limit of %d columns", KS_NCU_MAX_COLUMNS);
  if (csv->record.state != KS_CSV_WHOLE)
    return ks_lines_expected(builder->lines, "a header whose quotes pair up", line);

  memcpy(csv->columns, columns, sizeof columns);
  csv->delimiter = delimiter;
  csv->needed = csv->wide.count = 0;
  csv->headings = csv->record.fields.count;
  for (int i = 0; i < KS_NCU_COLUMNS; i++) {
    if (has(csv, i)) csv->needed = KS_MAX(csv->needed, columns[i] + 1);
  }
  csv->first_number = builder->next_number;
  csv->first_launch = builder->report->launches.count;
  csv->launch_keys = ks_strings_make(builder->job);
  csv->needs_units = !has(csv, METRIC);
  if (csv->needs_units) KS_TRY(read_wide_header(csv));
  find_rule_columns(csv);
  bool rules_follow = ks_slice_is(field_at(csv, csv->needed), "Rule Name");
  csv->metric_fields = csv->needed + rules_follow;
  csv->ends_with_value = csv->needed == csv->record.fields.count || rules_follow;
  const char *missing = csv->needs_units ? NULL : missing_column(csv);
  return !missing || ks_lines_fail(builder->lines, "expected a '%s' column in the header%s",
                                   missing, ks_lines_cut_note(builder->lines));
}

static bool read_units(ks_ncu_csv *csv) {
  for (size_t i = 0; i < csv->wide.count; i++) {
    ks_ncu_wide_column *wide = &csv->wide.items[i];
    ks_slice parts[KS_NCU_METRIC_PARTS] = {
        [KS_NCU_NAME] = wide->name, [KS_NCU_UNIT] = field_at(csv, wide->column)};
    KS_TRY(ks_ncu_add_metric(csv->builder, parts, &wide->metric));
  }
  csv->needs_units = false;
  return true;
}

// It may be all empty, but so may a row that a spreadsheet left beside it.
static bool is_units_row(const ks_ncu_csv *csv) {
  KS_TRY(csv->wide.count && csv->builder->report->launches.count == csv->first_launch);
  KS_TRY(csv->record.fields.count >= csv->needed && !field(csv, ID).size &&
         !field(csv, KERNEL).size);
  for (size_t i = 0; i < csv->wide.count; i++) {
    if (field_at(csv, csv->wide.items[i].column).size) return true;
  }
  return csv->needs_units;
}

// Rows need not be in order: a spreadsheet may have sorted them.
static bool find_launch(ks_ncu_csv *csv, int64_t id, size_t *launch) {
  ks_ncu_builder *builder = csv->builder;
  ks_ncu_heading heading = {.kernel = field(csv, KERNEL),
                            .invocations = field(csv, INVOCATIONS),
                            .pid = field(csv, PID),
                            .device = field(csv, DEVICE),
                            .stream = field(csv, STREAM),
                            .grid = field(csv, GRID),
                            .block = field(csv, BLOCK)};
  ks_slice key[] = {field(csv, ID), heading.pid,   heading.kernel,   heading.device,
                    heading.grid,   heading.block, field(csv, RANGE)};
  size_t known = csv->launch_keys.all.count, parts = has(csv, ID) ? 3 : KS_COUNT(key);
  KS_TRY(ks_ncu_intern(builder, &csv->launch_keys, key, parts, launch));
  bool is_new = *launch == known;
  *launch += csv->first_launch;
  return !is_new ||
         ks_ncu_add_launch(builder, has(csv, ID) ? csv->first_number + id : KS_NULL, &heading);
}

static bool read_rule(ks_ncu_csv *csv, size_t launch, ks_slice line) {
  const size_t *at = csv->rule_columns;
  if (at[RULE_TEXT] == SIZE_MAX || !csv->builder->tag_of) return true;
  KS_TRY(ks_csv_split(csv->builder->job, &csv->record, line, csv->delimiter, csv->headings));
  return ks_ncu_add_finding(csv->builder, launch, field_at(csv, at[RULE_KIND]),
                            field_at(csv, at[RULE_TEXT]), field_at(csv, at[RULE_SPEEDUP]),
                            ks_slice_is(field_at(csv, at[RULE_SCOPE]), "local"));
}

static bool read_row(ks_ncu_csv *csv, int64_t id, ks_slice line) {
  ks_ncu_builder *builder = csv->builder;
  size_t launch, metric;
  KS_TRY(find_launch(csv, id, &launch));
  for (size_t i = 0; i < csv->wide.count; i++) {
    const ks_ncu_wide_column *wide = &csv->wide.items[i];
    KS_TRY(ks_ncu_add_reading(builder, launch, wide->metric, field_at(csv, wide->column), NULL));
  }
  if (!field(csv, METRIC).size) {  // a wide row, or the text of one of ncu's rules
    return field(csv, VALUE).size || field(csv, AVERAGE).size
               ? ks_lines_expected(builder->lines, "a metric's name", field(csv, METRIC))
               : read_rule(csv, launch, line);
  }
  ks_slice parts[] = {field(csv, SECTION), field(csv, ITEM), field(csv, METRIC), field(csv, UNIT)};
  KS_TRY(ks_ncu_add_metric(builder, parts, &metric));
  if (!has(csv, AVERAGE))
    return ks_ncu_add_reading(builder, launch, metric, field(csv, VALUE), NULL);
  ks_slice extremes[] = {field(csv, MINIMUM), field(csv, MAXIMUM)};
  return ks_ncu_add_reading(builder, launch, metric, field(csv, AVERAGE), extremes);
}

// Whether the fields are those of a row, rather than of a program's output that holds commas.
static bool is_row(const ks_ncu_csv *csv, int64_t *id) {
  ks_slice kernel = field(csv, KERNEL);
  ks_number number;
  KS_TRY(csv->record.fields.count >= csv->needed && kernel.size);
  KS_TRY(!starts_with_digit(kernel) || !ks_number_parse(kernel, &number));
  if (!has(csv, ID)) return starts_with_digit(field(csv, INVOCATIONS));
  KS_TRY(ks_number_parse(field(csv, ID), &number));
  ks_number_assume_whole(&number);
  return ks_number_integer(&number, 0, 0, id) && *id >= 0 && *id <= UINT32_MAX;
}

// Whether a line that is no row was meant to be one. Under --print-details all, ncu puts small
// tables of other shapes between the rows.
static bool is_damaged_row(const ks_ncu_csv *csv, ks_slice line) {
  const ks_ncu_report *report = csv->builder->report;
  ks_slice kernel = field(csv, KERNEL);
  size_t known, count = report->launches.count;
  if (ks_strings_find(&report->kernels, kernel.bytes, kernel.size, &known)) return true;
  if (ks_slice_starts(field(csv, GRID), "(")) return true;
  int64_t first, pid;
  bool has_first = ks_parse_digits(field_at(csv, 0), &first), quoted = ks_slice_take(&line, "\"");
  if (csv->builder->lines->unterminated && (quoted || has_first)) return true;
  if (quoted && starts_with_digit(line) && csv->record.state != KS_CSV_WHOLE) return true;
  KS_TRY(has_first && ks_parse_digits(field(csv, PID), &pid));
  return count == csv->first_launch ? quoted : pid == report->launches.items[count - 1].pid;
}

// Reads on to the end of a quoted field that holds line ends.
static bool join_lines(ks_ncu_csv *csv, ks_slice *line) {
  ks_lines *lines = csv->builder->lines;
  long long first = lines->number;
  csv->joined.count = 0;
  KS_TRY(KS_APPEND(lines->job, &csv->joined, line->bytes, line->size));
  ks_slice next;
  do {
    if (csv->joined.count >> 20 >= KS_MAX_LINE_MIB || !ks_lines_next(lines, &next)) {
      return ks_fail(lines->job, "line %lld: expected a closing quote; the file seems cut short",
                     first);
    }
    KS_TRY(KS_PUSH(lines->job, &csv->joined, ' '));
    KS_TRY(KS_APPEND(lines->job, &csv->joined, next.bytes, next.size));
  } while (!ks_csv_has_odd_quotes(next));
  *line = (ks_slice){csv->joined.items, csv->joined.count};
  return ks_csv_split(lines->job, &csv->record, *line, csv->delimiter, csv->needed + 1);
}

// Of a last row with no line end, whose quotes pair up. ncu quotes all but the empty field that
// ends a metric's row.
static bool check_last_row(ks_ncu_csv *csv, ks_slice line) {
  const ks_lines *lines = csv->builder->lines;
  bool is_rule = has(csv, METRIC) && !field(csv, METRIC).size;
  KS_TRY(ks_csv_split(lines->job, &csv->record, line, csv->delimiter, csv->headings + 1));
  bool lacks_field = is_rule && line.bytes[0] == '"' && line.bytes[line.size - 1] != '"';
  bool is_whole =
      csv->record.fields.count - lacks_field >= (is_rule ? csv->headings : csv->metric_fields);
  return is_whole || ks_lines_fail_cut(lines, line);
}

static bool check_row(ks_ncu_csv *csv, ks_slice line) {
  const ks_lines *lines = csv->builder->lines;
  ks_slice last = field_at(csv, csv->needed - 1), extra = field_at(csv, csv->needed);
  if (csv->needs_units) return ks_lines_expected(lines, "the row of units", line);
  if (csv->ends_with_value && starts_with_digit(extra))
    return ks_lines_expected(lines, "no further figure; quote numbers that hold commas", extra);
  if (!lines->unterminated) {
    if (field(csv, METRIC).size) csv->metric_fields = csv->record.fields.count;
    return true;
  }
  if (ks_csv_has_odd_quotes(line)) return ks_lines_expected(lines, "a closing quote", line);
  // With no quotes, a value may stop anywhere.
  if (ks_slice_end(last) == ks_slice_end(line)) return ks_lines_fail_cut(lines, line);
  return check_last_row(csv, line);
}

bool ks_ncu_csv_line(ks_ncu_csv *csv, ks_slice line, bool *taken) {
  if (!csv->delimiter) return try_header(csv, line, taken);
  ks_lines *lines = csv->builder->lines;
  // What follows the value is a rule's free text, which need not be well formed.
  KS_TRY(ks_csv_split(lines->job, &csv->record, line, csv->delimiter, csv->needed + 1));
  bool is_short = csv->record.fields.count < csv->needed;
  if (is_short && csv->record.state == KS_CSV_OPEN && is_damaged_row(csv, line))
    KS_TRY(join_lines(csv, &line));

  int64_t id = 0;
  *taken = true;
  if (is_units_row(csv)) return read_units(csv);
  if (is_row(csv, &id)) return check_row(csv, line) && read_row(csv, id, line);
  bool damaged = is_damaged_row(csv, line) || line.bytes == csv->joined.items;
  *taken = false;
  if (line.bytes != csv->joined.items) KS_TRY(try_header(csv, line, taken));
  if (*taken || !damaged) return true;
  const char *what = ks_format(lines->job, "a launch's row of at least %zu fields", csv->needed);
  return what && ks_lines_expected(lines, what, line);
}
