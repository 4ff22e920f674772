#include "formats/ncu/text.h"

#include "formats/ncu/heading.h"

// A title is repeated for each of its metrics. ncu's are under 100 bytes.
enum { LONGEST_TITLE = 1000 };

enum { PROSE_WIDTH = 120, PROSE_INDENT = 10 };  // to which ncu pads what its rules say

ks_ncu_text ks_ncu_text_make(ks_ncu_builder *builder) {
  ks_text empty = {.job = builder->job};
  return (ks_ncu_text){.builder = builder,
                       .pid = empty,
                       .prose = empty,
                       .device = empty,
                       .section = empty,
                       .item = empty,
                       .first_section = empty,
                       .cells = {empty, empty, empty, empty, empty}};
}

static ks_slice slice_of(const ks_text *text) {
  return (ks_slice){text->size ? text->bytes : "", text->size};
}

static void set(ks_text *text, ks_slice value) {
  text->size = 0;
  ks_text_add(text, value.bytes, value.size);
}

static bool parse_rule(ks_slice line, ks_ncu_rule *rule) {
  *rule = (ks_ncu_rule){.start = strspn(line.bytes, " ")};
  KS_TRY(line.bytes[rule->start] == '-' && strspn(line.bytes, "- ") == line.size);
  ks_slice rest = line;
  while (ks_slice_take_word(&rest).size) {
    KS_TRY(rule->count < KS_NCU_SUMMARY_CELLS);
    rule->ends[rule->count++] = line.size - rest.size;
  }
  return rule->count == KS_NCU_PLAIN_CELLS || rule->count == KS_NCU_SUMMARY_CELLS;
}

// Columns count bytes or, where a separator such as U+202F is padded as one, characters.
static bool cut_cells(const ks_ncu_rule *rule, ks_slice line, bool by_character, ks_slice *cells) {
  size_t at = 0, column = 0;
  for (size_t i = 0; i < rule->count; i++) {
    size_t start = at;
    bool is_last = i + 1 == rule->count;
    if (is_last || !by_character) at = is_last ? line.size : KS_MIN(rule->ends[i], line.size);
    for (; by_character && at < line.size && column < rule->ends[i]; column++) {
      do at++;
      while ((line.bytes[at] & 0xC0) == 0x80);
    }
    KS_TRY(at == line.size || line.bytes[at] == ' ');
    cells[i] = ks_slice_trim((ks_slice){line.bytes + start, at - start});
  }
  return true;
}

static bool split_row(const ks_ncu_rule *rule, ks_slice line, ks_slice *cells) {
  KS_TRY(strspn(line.bytes, " ") >= rule->start && !memchr(line.bytes, '\t', line.size));
  // Whichever way makes the line as wide as the rule is the way that it was padded.
  bool by_character =
      line.size > rule->ends[rule->count - 1] && !ks_is_plain(line.bytes, line.size);
  return cut_cells(rule, line, by_character, cells) && !ks_slice_find(cells[1], " ");
}

static bool flush_row(ks_ncu_text *text) {
  if (!text->row_line) return true;
  ks_ncu_builder *builder = text->builder;
  const ks_text *cells = text->cells;
  ks_slice parts[] = {slice_of(&text->section), slice_of(&text->item), slice_of(&cells[0]),
                      slice_of(&cells[1])};
  ks_slice extremes[] = {slice_of(&cells[2]), slice_of(&cells[3])};
  bool is_summary = text->rule.count == KS_NCU_SUMMARY_CELLS;
  // Messages name the row's own line.
  int64_t current_line = builder->lines->number;
  builder->lines->number = text->row_line;
  size_t metric;
  KS_TRY(ks_job_ok(builder->job) && ks_ncu_add_metric(builder, parts, &metric));
  KS_TRY(ks_ncu_add_reading(builder, text->launch, metric, slice_of(&cells[text->rule.count - 1]),
                            is_summary ? extremes : NULL));
  builder->lines->number = current_line;
  text->row_line = 0;
  return true;
}

static bool end_table(ks_ncu_text *text) {
  KS_TRY(flush_row(text));
  text->state = KS_NCU_OUTSIDE;
  text->item.size = 0;
  return true;
}

// ncu wraps lists of instances between words, and old versions wrap a long name anywhere.
static void continue_row(ks_ncu_text *text, const ks_slice *cells) {
  for (size_t i = 0; i < text->rule.count; i++) {
    if (i >= 2 && cells[i].size) ks_text_add(&text->cells[i], " ", 1);
    ks_text_add(&text->cells[i], cells[i].bytes, cells[i].size);
  }
}

// A line in a table that does not fit its columns.
static bool read_stray_line(ks_ncu_text *text, ks_slice line) {
  bool is_other_output = line.bytes[0] != ' ' && !ks_slice_find(line, "   ") && text->rule.start;
  if (is_other_output) return true;
  return ks_lines_expected(text->builder->lines, "a metric's name, unit and value in their columns",
                           ks_slice_trim(line));
}

static bool read_row(ks_ncu_text *text, ks_slice line) {
  const ks_ncu_rule *rule = &text->rule;
  ks_slice cells[KS_NCU_SUMMARY_CELLS] = {{0}};
  bool fits = split_row(rule, line, cells);
  bool is_counter = fits && ks_slice_find(cells[0], "_") && !ks_slice_find(cells[0], " ");
  bool name_only = fits && ks_slice_trim(line).size == cells[0].size;
  if (!text->framed && text->after_blank && (!is_counter || name_only)) return end_table(text);
  text->after_blank = false;
  if (!fits) return read_stray_line(text, line);
  if (text->builder->lines->unterminated && line.size < rule->ends[rule->count - 1])
    return ks_lines_fail_cut(text->builder->lines, line);

  size_t width = rule->ends[0] - rule->start, named = text->cells[0].size;
  bool name_wraps = name_only && named % width == 0;
  if (text->row_line && (!cells[0].size || name_wraps)) {
    continue_row(text, cells);
    return true;
  }
  if (!cells[0].size || (name_only && !is_counter)) return read_stray_line(text, line);
  KS_TRY(flush_row(text));
  for (size_t i = 0; i < rule->count; i++) set(&text->cells[i], cells[i]);
  text->row_line = text->builder->lines->number;
  return true;
}

static bool begin_rows(ks_ncu_text *text, ks_slice line) {
  ks_lines *lines = text->builder->lines;
  // A second table with no section can only be another launch's raw page.
  if (!text->in_launch || (text->has_content && !text->section.size))
    return ks_lines_expected(lines, "a kernel's name, context and stream above this table", line);
  text->state = KS_NCU_ROWS;
  text->has_content = true;
  text->after_blank = false;
  return true;
}

static bool check_launch_whole(const ks_ncu_text *text, ks_slice found) {
  const ks_lines *lines = text->builder->lines;
  bool in_table = text->state == KS_NCU_HEADED || (text->state != KS_NCU_OUTSIDE && text->framed);
  const char *what = in_table                                ? "the rest of a table"
                     : text->in_launch && !text->has_content ? "the kernel's metrics"
                                                             : NULL;
  if (!what) return true;
  if (found.size) return ks_lines_expected(lines, what, found);
  return ks_lines_fail(lines, "expected %s, found the end; the file seems cut short", what);
}

// "OPT Est. Speedup: 31.07% The ratio of ..."
static bool end_prose(ks_ncu_text *text) {
  ks_slice rest = slice_of(&text->prose), kind = ks_slice_take_word(&rest), speedup = {0};
  if (!text->prose.size) return true;
  text->prose.size = 0;
  bool is_local = ks_slice_take(&rest, " Est. Local Speedup:");
  if (is_local || ks_slice_take(&rest, " Est. Speedup:")) speedup = ks_slice_take_word(&rest);
  ks_slice_take_end(&speedup, "%");
  return ks_ncu_add_finding(text->builder, text->launch, kind, rest, speedup, is_local);
}

static void add_prose(ks_ncu_text *text, ks_slice line) {
  if (!text->in_launch || !text->builder->tag_of || text->prose.size > LONGEST_TITLE) return;
  for (ks_slice word; (word = ks_slice_take_word(&line)).size;) {
    ks_text_add(&text->prose, word.bytes, word.size);
    ks_text_add(&text->prose, " ", 1);
  }
}

static bool begin_launch(ks_ncu_text *text, ks_ncu_heading *heading, ks_slice line) {
  ks_ncu_builder *builder = text->builder;
  KS_TRY(check_launch_whole(text, line) && end_table(text));
  heading->pid = slice_of(&text->pid);
  if (!heading->device.size) heading->device = slice_of(&text->device);
  text->launch = builder->report->launches.count;
  text->in_launch = text->expects_table = builder->lines->recognised = true;
  text->has_content = false;
  text->section.size = text->first_section.size = 0;
  return ks_ncu_add_launch(builder, KS_NULL, heading);
}

static bool begin_section(ks_ncu_text *text, ks_slice title) {
  if (!text->in_launch) return true;
  if (ks_slice_equal(title, slice_of(&text->first_section)))
    return ks_lines_expected(text->builder->lines, "a kernel's name above a repeated section",
                             title);
  if (!text->first_section.size) set(&text->first_section, title);
  if (ks_slice_starts(title, "GPU Speed Of Light")) text->awaits_statistics = true;
  if (ks_slice_is(title, "Launch Statistics")) text->awaits_statistics = false;
  set(&text->section, title);
  text->item.size = 0;
  text->has_content = text->expects_table = true;
  return true;
}

// "[3662588] program@host"
static bool parse_process(ks_slice line, ks_slice *pid) {
  const char *close = ks_slice_take(&line, "[") ? ks_slice_find(line, "] ") : NULL;
  int64_t value;
  KS_TRY(close && ks_slice_find(line, "@"));
  *pid = ks_slice_between(line.bytes, close);
  return ks_parse_digits(*pid, &value);
}

static bool is_column_headings(ks_slice line) {
  return ks_slice_take(&line, "Metric Name") && ks_slice_starts(ks_slice_trim(line), "Metric Unit");
}

static bool opens_prose(ks_slice line) {
  return ks_list_find("INF, OPT, WRN, ERR, Note:", ks_slice_take_word(&line)) >= 0;
}

static bool read_outside(ks_ncu_text *text, ks_slice line, ks_slice content) {
  const char *comma;
  if (is_column_headings(content)) {
    text->framed = text->state == KS_NCU_OPENED;
    text->state = KS_NCU_HEADED;
    text->builder->lines->recognised = true;
    return true;
  }
  // Before 2022, tables had no column headings.
  if (text->state == KS_NCU_OPENED && text->framed)
    return begin_rows(text, content) && read_row(text, line);
  text->state = KS_NCU_OUTSIDE;
  if (parse_rule(line, &text->rule)) {
    text->state = KS_NCU_OPENED;
    text->framed = text->expects_table;
    text->expects_table = false;
  } else if (content.size > LONGEST_TITLE) {
    return true;
  } else if (ks_slice_take(&content, "Section: ")) {
    return begin_section(text, ks_slice_trim(content));
  } else if (ks_slice_take(&content, "Table Name : ")) {
    set(&text->item, content);
    text->expects_table = false;
  } else if (ks_slice_take(&content, "Device ") && (comma = ks_slice_find(content, ", CC "))) {
    set(&text->device, ks_slice_between(content.bytes, comma));
  } else if (opens_prose(content)) {
    text->in_prose = true;
    add_prose(text, content);
    text->expects_table = false;  // the tables of ncu's rules hold no metrics
  }
  return true;
}

// Whether a last line with no line end is known to be whole. Later sections may have been lost with
// its end, and a verdict would change without them.
static bool is_whole_last_line(const ks_ncu_text *text, ks_slice line) {
  ks_slice content = ks_slice_trim(line);
  ks_ncu_rule rule;
  if (!ks_is_blank(line.bytes[0]) && text->rule.start) return true;  // a program's output
  KS_TRY(content.size);
  if (strspn(line.bytes, "- ") == line.size) {
    return text->state == KS_NCU_ROWS && parse_rule(line, &rule) &&
           rule.count == text->rule.count &&
           rule.ends[rule.count - 1] >= text->rule.ends[rule.count - 1];
  }
  if (text->state != KS_NCU_OUTSIDE) return !ks_slice_starts(content, "Section: ");
  if (!ks_is_blank(line.bytes[0])) return true;
  KS_TRY(text->in_prose || opens_prose(content));
  // Prose may stop anywhere, so it is doubted only while a verdict's figures may be still to come.
  bool ends_sentence = content.size > 1 && ks_slice_take_end(&content, ".") &&
                       !ks_is_digit(content.bytes[content.size - 1]) &&
                       !ks_slice_take_end(&content, "Est");
  return ends_sentence || line.size == PROSE_WIDTH || !text->awaits_statistics;
}

bool ks_ncu_text_line(ks_ncu_text *text, ks_slice line) {
  const ks_lines *lines = text->builder->lines;
  if (lines->unterminated && (text->in_launch || text->pid.size) && !is_whole_last_line(text, line))
    return ks_lines_fail_cut(lines, line);
  ks_slice content = ks_slice_trim(line), pid;
  ks_ncu_heading heading;
  ks_ncu_rule rule;
  // A rule's later lines are indented past its kind, and all else is indented less.
  bool continues = text->prose.size && content.size && content.bytes - line.bytes >= PROSE_INDENT;
  if (continues) add_prose(text, content);
  if (!continues) KS_TRY(end_prose(text));
  if (!content.size) {
    text->after_blank = true;
    text->in_prose = false;
    return true;
  }
  if (ks_ncu_parse_heading(content, &heading)) return begin_launch(text, &heading, content);
  if (parse_process(content, &pid)) {
    set(&text->pid, pid);
    return true;
  }
  if (text->state == KS_NCU_HEADED) {
    if (parse_rule(line, &text->rule)) return begin_rows(text, content);
    return read_stray_line(text, line);
  }
  if (text->state != KS_NCU_ROWS) return read_outside(text, line, content);
  if (parse_rule(line, &rule)) return end_table(text);
  bool is_next_section = !text->framed && ks_slice_starts(content, "Section: ");
  KS_TRY(is_next_section ? end_table(text) : read_row(text, line));
  return text->state == KS_NCU_ROWS || read_outside(text, line, content);
}

bool ks_ncu_text_finish(ks_ncu_text *text) {
  return check_launch_whole(text, (ks_slice){0}) && flush_row(text) && end_prose(text);
}
