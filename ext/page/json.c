// A document for programs: every column of every block, and numbers as numbers.
#include <inttypes.h>
#include <string.h>

#include "page/draw.h"
#include "util/sqlite.h"
#include "util/utf8.h"

// Rises when a key goes or changes its meaning, and not when one is added.
enum { JSON_VERSION = 1 };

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

const char *ks_draw_json(const ks_document *document) {
  static const char *const kinds[] = {
      [KS_HEADLINE] = "headline", [KS_REMARK] = "remark", [KS_ALERT] = "alert",
      [KS_STACK] = "bar",         [KS_SHARES] = "shares", [KS_TABLE] = "table",
      [KS_PLAN] = "plan",         [KS_LIST] = "list",     [KS_PARAGRAPHS] = "paragraphs"};
  ks_text out = {.job = document->job};
  ks_text_printf(&out,
                 "{\"version\": %d, \"kstats\": \"" KSTATS_VERSION
                 "\", \"question\": \"%s\", \"blocks\": [",
                 JSON_VERSION, document->question);
  for (const ks_block *block = document->first; block; block = block->next) {
    add_string(&out, "\n {\"key\": ", block->key);
    add_string(&out, ", \"kind\": ", kinds[block->kind]);
    if (block->title) add_string(&out, ", \"title\": ", block->title);
    if (block->note) add_string(&out, ", \"note\": ", block->note);
    ks_text_printf(&out, ", \"rows\": [");
    for (size_t row = 0; row < block->rows && ks_poll_step(out.job, row); row++) {
      for (size_t i = 0; i < block->all.count; i++) {
        add_string(&out, i ? ", " : "\n  {", block->all.items[i].key);
        add_value(&out, ks_value_at(block, row, i));
      }
      ks_text_printf(&out, row + 1 < block->rows ? "}," : "}");
    }
    ks_text_printf(&out, block->next ? "]}," : "]}");
  }
  ks_text_printf(&out, "]}\n");
  return ks_text_finish(&out);
}
