#include "findings/answer/document.h"

#include <string.h>

#include "util/sqlite.h"

// The first that fits a key gives its unit. An item that starts with * is an ending.
static const struct {
  const char *keys;
  ks_unit unit;
  bool in_queries;
} units[] = {
    {"start_ns, end_ns", KS_PLAIN_UNIT, true},  // three digits would not tell them apart
    {"*_ns", KS_NS_UNIT, true},
    {"*_pct, pct_of_peak", KS_PCT_UNIT, true},
    {"*label", KS_LABEL_UNIT, true},
    {"advice, evidence_sql, meaning, message, next_command, summary, value, verdict",
     KS_SENTENCE_UNIT, true},
    {"source", KS_SOURCE_UNIT, true},
    {"bar", KS_BAR_UNIT, true},
    {"*bytes, bytes_per_s", KS_BYTES_UNIT, false},
    {"*gb_per_s, tflops", KS_RATE_UNIT, false},
    {"launches", KS_MEAN_COUNT_UNIT, false},
    {"by", KS_GROUP_UNIT, false},
};

#define CHANGES                                                                       \
  "delta_ns, count_effect_ns, speed_effect_ns, by_count_ns, by_speed_ns, speed_pct, " \
  "per_call_pct, vs_median_pct, change_pct"

static bool fits(const char *key, const char *keys) {
  size_t size = strlen(key);
  for (ks_slice item; ks_list_next(&keys, &item);) {
    size_t star = *item.bytes == '*', wanted = item.size - star;
    if ((star ? size >= wanted : size == wanted) &&
        memcmp(key + size - wanted, item.bytes + star, wanted) == 0)
      return true;
  }
  return false;
}

ks_short_text ks_format_value(ks_value value, ks_unit unit) {
  double number = ks_value_number(value);
  ks_short_text text;
  if (!isfinite(number)) return ks_format_real(number, 0);
  if (unit == KS_NS_UNIT) return ks_format_ns(number);
  if (unit == KS_BYTES_UNIT) return ks_format_bytes(number);
  if (unit == KS_RATE_UNIT) return ks_format_rate(number);
  if (unit == KS_MEAN_COUNT_UNIT)
    return number < 10 ? ks_format_mean_count(number) : ks_format_real(number, 0);
  if (unit == KS_PCT_UNIT) {
    sqlite3_snprintf(sizeof text.text, text.text, "%s%%", ks_format_real(number, 1).text);
  } else if (value.type == KS_WHOLE_VALUE) {
    sqlite3_snprintf(sizeof text.text, text.text, "%lld", (long long)value.whole);
  } else {
    sqlite3_snprintf(sizeof text.text, text.text,
                     fabs(number) >= 1e5 && fabs(number) < 1e15 ? "%.0f" : "%.6g", number);
  }
  return text;
}

bool ks_block_add_column(ks_block *block, const char *key, const char *heading) {
  KS_TRY(block && key && heading);
  ks_block_column column = {key, heading, KS_PLAIN_UNIT, fits(key, CHANGES)};
  // `calls / total_ns` is no time.
  bool is_name = !strpbrk(key, " +-*/%|&<>=(.");
  for (size_t i = KS_COUNT(units); is_name && i-- > 0;) {
    if ((units[i].in_queries || !block->is_query) && fits(key, units[i].keys))
      column.unit = units[i].unit;
  }
  return KS_PUSH(block->job, &block->all, column);
}

ks_block *ks_block_make(ks_job *job, ks_block block) {
  ks_block *made = ks_alloc(job, 1, sizeof *made);
  char *key = made && block.columns ? ks_format(job, "%s", block.columns) : NULL;
  if (!key) return NULL;
  *made = block;
  made->job = job;
  for (bool drawn = true; *key;) {
    char *end = key + strcspn(key, ",;"), *colon = key + strcspn(key, ":,;"), mark = *end;
    *end = *colon = '\0';
    if (!ks_block_add_column(made, key, colon < end ? colon + 1 : key)) return NULL;
    made->drawn += drawn;
    drawn &= mark != ';';
    key = mark ? end + 2 : end;
  }
  return made;
}

bool ks_block_add_row(ks_block *block, const ks_value *values) {
  return block && KS_APPEND(block->job, &block->values, values, block->all.count) &&
         ks_poll_step(block->job, ++block->rows) && ks_job_ok(block->job);
}

ks_block *ks_document_append(ks_document *document, ks_block *block) {
  if (block) document->last = *(document->last ? &document->last->next : &document->first) = block;
  return block;
}

bool ks_add_remark(ks_document *document, const char *key, const char *topic, const char *text) {
  if (!text || !*text) return ks_job_ok(document->job);
  return KS_ADD_ROW(KS_ADD_BLOCK(document, KS_REMARK, key, "text", .title = topic), text);
}

ks_value ks_block_value(const ks_block *block, size_t row, const char *key) {
  for (size_t i = 0; i < block->all.count; i++) {
    if (strcmp(block->all.items[i].key, key) == 0) return ks_value_at(block, row, i);
  }
  return ks_text_value(NULL);
}

const char *ks_block_text(const ks_block *block, size_t row, const char *key) {
  ks_value value = ks_block_value(block, row, key);
  return value.type == KS_TEXT_VALUE ? value.text : NULL;
}

double ks_block_number(const ks_block *block, size_t row, const char *key) {
  return ks_value_number(ks_block_value(block, row, key));
}

const char *ks_block_sentence(const ks_block *block, size_t row) {
  ks_text text = {.job = block->job};
  for (size_t i = 0; i < block->drawn; i++) {
    ks_value value = ks_value_at(block, row, i);
    if (value.type == KS_TEXT_VALUE)
      ks_text_printf(&text, "%s%s", text.size ? " " : "", value.text);
  }
  return ks_text_finish(&text) ? text.bytes : "";
}

const char *ks_say_hidden_rows(const ks_block *table, size_t count) {
  return count ? ks_format(table->job, "%s more row%s: SELECT * FROM %s(:file)",
                           ks_format_count((int64_t)count).text, count > 1 ? "s" : "", table->rest)
               : NULL;
}

bool ks_block_is_numeric(const ks_block *block, size_t column) {
  for (size_t row = 0; row < block->rows; row++)
    KS_TRY(ks_value_at(block, row, column).type != KS_TEXT_VALUE);
  return true;
}
