#include "findings/answer/queried.h"

#include <string.h>

#include "analysis/path/changes/targets.h"
#include "findings/rule.h"
#include "util/intern.h"

// Under this share of itself, a time has not changed.
static const double least_change = 0.001;

// Long tables repeat a few names, so each is kept once.
static const char *keep(ks_strings *texts, const char *text, size_t size) {
  size_t number;
  if (!text) return (void)ks_fail_memory(texts->arena.job), NULL;
  return ks_strings_add(texts, text, size, &number) ? ks_strings_at(texts, number) : NULL;
}

static ks_value read_value(ks_strings *texts, sqlite3_value *value) {
  ks_job *job = texts->arena.job;
  int type = sqlite3_value_type(value);
  if (type == SQLITE_INTEGER)
    return (ks_value){.type = KS_WHOLE_VALUE, .whole = sqlite3_value_int64(value)};
  if (type == SQLITE_FLOAT) return ks_real_value(sqlite3_value_double(value));
  if (type == SQLITE_NULL) return ks_text_value(NULL);
  if (type == SQLITE_BLOB)
    return ks_text_value(ks_format(job, "(%d bytes)", sqlite3_value_bytes(value)));
  const char *text = (const char *)sqlite3_value_text(value);
  size_t size = (size_t)sqlite3_value_bytes(value);
  if (!text || strlen(text) == size) return ks_text_value(keep(texts, text, size));
  ks_text whole = {.job = job};
  for (const char *part = text; part <= text + size; part += strlen(part) + 1)
    ks_text_printf(&whole, "%s%s", part > text ? "\\x00" : "", part);
  return ks_text_value(ks_text_finish(&whole));
}

ks_block *ks_block_of_rows(const ks_query *query, const char *sql) {
  ks_strings texts = ks_strings_make(query->job);
  sqlite3_stmt *statement = ks_select_prepare(query, sql);
  int count = sqlite3_column_count(statement);
  ks_block *block = ks_block_make(
      query->job, (ks_block){.kind = KS_TABLE, .key = "rows", .columns = "", .is_query = true});
  ks_value *values = ks_alloc(query->job, (size_t)count, sizeof *values);
  if (!statement || !block || !values) return NULL;
  for (int i = 0; i < count; i++) {
    const char *name = sqlite3_column_name(statement, i);
    name = keep(&texts, name, name ? strlen(name) : 0);
    block->drawn += ks_block_add_column(block, name, name);
  }
  while (ks_job_ok(query->job) && ks_select_step(query, statement)) {
    for (int i = 0; i < count; i++)
      values[i] = read_value(&texts, sqlite3_column_value(statement, i));
    ks_block_add_row(block, values);
  }
  return ks_job_ok(query->job) ? block : NULL;
}

static const char *say_outcome(const ks_query *query, const ks_block *row, ks_targets targets) {
  bool has_steps = !isnan(ks_block_number(row, 0, "step_ns"));
  double before = ks_block_number(row, 0, has_steps ? "step_ns" : "span_ns"),
         after = ks_block_number(row, 0, has_steps ? "predicted_step_ns" : "predicted_ns");
  ks_text text = {.job = query->job};
  for (ks_fix_name name = 0; name < KS_FIX_COUNT; name++) {
    if (targets.words & KS_FIX(name))
      ks_text_printf(&text, "%s %s",
                     !text.size                  ? "With"
                     : targets.words >> name > 1 ? ","
                                                 : " and",
                     ks_fix_name_of(name));
  }
  for (size_t i = 0; i < targets.all.count; i++) {
    const ks_target *target = &targets.all.items[i];
    ks_text_printf(
        &text,
        !i ? text.size ? ", and if %s took %s times as long" : "If %s took %s times as long"
        : i + 1 < targets.all.count ? ", %s %s times"
                                    : " and %s %s times",
        target->text, ks_format_value(ks_real_value(target->factor), KS_PLAIN_UNIT).text);
  }
  const char *kind = ks_block_text(row, 0, "step_kind");
  if (!has_steps || !kind)
    ks_text_printf(&text, has_steps ? ", a step would " : ", the run would ");
  else
    ks_text_printf(&text, kind[1] ? ", each %s step would " : ", a step of kind %s would ", kind);
  if (fabs(after - before) <= least_change * before) {
    ks_text_printf(&text, "still take %s.", KS_NS(before));
  } else {
    ks_text_printf(&text, "take %s", KS_NS(after));
    if (targets.words)
      ks_text_printf(&text, " (%s to %s)", KS_NS(ks_block_number(row, 0, "low_ns")),
                     KS_NS(ks_block_number(row, 0, "high_ns")));
    ks_text_printf(&text, " in place of %s: %s %s.", KS_NS(before), KS_NS(fabs(after - before)),
                   after < before ? "less" : "more");
  }
  return ks_text_finish(&text);
}

// Where the next target's part of what_if's `matched` begins, or NULL.
static const char *find_next_match(const char *text, const ks_targets *targets) {
  for (const char *at = text; (at = strchr(at + 1, ' '));) {
    for (size_t i = 0; (at[-1] == '.' || at[-1] == ';') && i < KS_FIX_COUNT + targets->all.count;
         i++) {
      const char *name = i < KS_FIX_COUNT ? ks_fix_name_of((ks_fix_name)i)
                                          : targets->all.items[i - KS_FIX_COUNT].text;
      if (strncmp(at + 1, name, strlen(name)) == 0 && at[1 + strlen(name)] &&
          strchr(": ", at[1 + strlen(name)]))
        return at + 1;
    }
  }
  return NULL;
}

// A line for each target.
static bool add_matches(ks_document *document, const char *text, const ks_targets *targets) {
  for (const char *next; text && *text; text = next) {
    next = find_next_match(text, targets);
    size_t size = next ? (size_t)(next - text) - 1 - (next[-2] == ';') : strlen(text);
    KS_TRY(ks_add_remark(document, "matched", "Matched",
                         ks_format(document->job, "%.*s", (int)size, text)));
  }
  return true;
}

bool ks_prediction_write(const ks_query *query, const char *sql, ks_document *document) {
  document->question = "what_if";
  ks_block *row = ks_block_of_rows(query, sql);
  KS_TRY(row && (row->rows || ks_fail(query->job, "--where leaves no prediction")));
  ks_targets targets;
  KS_TRY(ks_targets_read(&targets, query->job, ks_argument_text(query, "target"),
                         ks_argument_number(query, "factor", NAN), KS_FIX_NAMES));
  const char *limit = ks_block_text(row, 0, "next_limit");
  double saved = ks_block_number(row, 0, "saved_pct");
  const char *in_all = ks_format(
      query->job, "%s becomes %s, %s %% %s.", KS_NS(ks_block_number(row, 0, "span_ns")),
      KS_NS(ks_block_number(row, 0, "predicted_ns")),
      ks_format_real(isnan(saved) ? 0 : fabs(saved), 1).text, saved < 0 ? "more" : "less");
  row->kind = KS_PARAGRAPHS, row->key = "prediction", row->drawn = 0,
  row->is_record = true;  // for programs
  return KS_ADD_ROW(KS_ADD_BLOCK(document, KS_HEADLINE, "answer", "headline"),
                    say_outcome(query, row, targets)) &&
         add_matches(document, ks_block_text(row, 0, "matched"), &targets) &&
         ks_add_remark(document, "in_all", "In all",
                       isnan(ks_block_number(row, 0, "step_ns")) || saved == 0 ? NULL : in_all) &&
         ks_add_remark(
             document, "next_limit", "Then",
             limit ? ks_format(query->job, "Most of the critical path is in: %s.", limit) : NULL) &&
         ks_add_remark(document, "caveat", "Caveat", ks_block_text(row, 0, "caveat")) &&
         ks_document_append(document, row);
}
