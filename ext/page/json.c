// A document for programs: one object, with the rows of each block under its key, every column of
// them, and numbers as numbers.
#include <inttypes.h>
#include <string.h>

#include "page/draw.h"
#include "util/sqlite.h"
#include "util/utf8.h"

// Rises when a key goes or changes its meaning, and not when one is added.
enum { JSON_VERSION = 1 };

// Keys that a program can count on, even where there is nothing to say.
static const struct {
  const char *question, *key, *nothing;
} promised[] = {
    {"profile", "stages", "[]"},     {"profile", "steps", "null"}, {"profile", "step_kinds", "[]"},
    {"profile", "slow_steps", "[]"}, {"profile", "plan", "[]"},    {"profile", "kernels", "[]"},
    {"diff", "changes", "[]"},       {"diff", "kernels", "[]"},    {"diff", "gates", "[]"},
    {"diff", "warnings", "[]"},
};

// It may end in a terminal, so it holds nothing that one obeys.
static void add_string(ks_text *out, const char *before, const char *text) {
  ks_text_printf(out, "%s%s", before, text ? "\"" : "null");
  if (!text) return;
  for (size_t left = strlen(text), size; left; text += KS_MAX(size, 1), left -= KS_MAX(size, 1)) {
    size = ks_utf8_character_size(text, left);
    if (*text == '"' || *text == '\\') ks_text_add(out, "\\", 1);
    if (ks_utf8_printable_size(text, left)) {
      ks_text_add(out, text, size);
    } else {
      ks_text_printf(out, "\\u%04x", size ? ks_utf8_code(text, size) : 0xFFFD);
    }
  }
  ks_text_add(out, "\"", 1);
}

static void add_value(ks_text *out, ks_value value) {
  ks_short_text real;
  if (value.type == KS_WHOLE_VALUE) {
    ks_text_printf(out, ": %" PRId64, value.whole);
  } else if (value.type == KS_REAL_VALUE && isfinite(value.real)) {
    ks_text_printf(out, ": %s",
                   sqlite3_snprintf(sizeof real.text, real.text, "%!.15g", value.real));
  } else {
    add_string(out, ": ", value.type == KS_TEXT_VALUE ? value.text : NULL);
  }
}

static void add_members(ks_text *out, const ks_block *block, size_t row, const char *before) {
  for (size_t i = 0; i < block->all.count; i++) {
    add_string(out, i ? ", " : before, block->all.items[i].key);
    add_value(out, ks_value_at(block, row, i));
  }
}

static bool is_remark(const ks_block *block) {
  return block->kind == KS_REMARK || block->kind == KS_ALERT;
}

static const ks_block *find(const ks_block *block, const char *key) {
  while (block && (is_remark(block) || strcmp(block->key, key) != 0)) block = block->next;
  return block;
}

// The rows of this block and of the later ones with its key.
static void add_rows(ks_text *out, const ks_block *block) {
  add_string(out, ",\n ", block->key);
  if ((block->is_record || block->kind == KS_HEADLINE) && block->rows) {
    add_members(out, block, 0, ": {");
    ks_text_printf(out, "}");
    return;
  }
  ks_text_printf(out, ": [");
  for (size_t count = 0; block; block = find(block->next, block->key)) {
    for (size_t row = 0; row < block->rows && ks_poll_step(out->job, row); row++) {
      add_members(out, block, row, count++ ? ",\n  {" : "\n  {");
      ks_text_printf(out, "}");
    }
  }
  ks_text_printf(out, "]");
}

// The screen's lines, and the notes under its tables.
static void add_remarks(ks_text *out, const ks_document *document) {
  size_t count = 0;
  ks_text_printf(out, ",\n \"remarks\": [");
  for (const ks_block *block = document->first; block; block = block->next) {
    for (size_t row = 0; row < (is_remark(block) ? block->rows : block->note != NULL); row++) {
      add_string(out, count++ ? ",\n  {\"key\": " : "\n  {\"key\": ", block->key);
      is_remark(block) ? add_members(out, block, row, ", ")
                       : add_string(out, ", \"text\": ", block->note);
      ks_text_printf(out, "}");
    }
  }
  ks_text_printf(out, "]");
}

char *ks_draw_json(const ks_document *document) {
  ks_text out = {.job = document->job};
  ks_text_printf(&out, "{\"version\": %d, \"kstats\": \"" KSTATS_VERSION "\", \"question\": \"%s\"",
                 JSON_VERSION, document->question);
  for (const ks_block *block = document->first; block; block = block->next) {
    if (find(document->first, block->key) == block) add_rows(&out, block);
  }
  for (size_t i = 0; i < KS_COUNT(promised); i++) {
    if (strcmp(promised[i].question, document->question) == 0 &&
        !find(document->first, promised[i].key))
      ks_text_printf(&out, ",\n \"%s\": %s", promised[i].key, promised[i].nothing);
  }
  add_remarks(&out, document);
  ks_text_printf(&out, "}\n");
  return ks_text_finish(&out);
}
