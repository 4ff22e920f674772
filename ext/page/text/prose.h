// Lines of text for a terminal, or Markdown.
#pragma once

#include "page/draw.h"

#define KS_BOLD "1"
#define KS_YELLOW "33"

typedef struct {
  ks_text out;
  ks_text_style style;
  size_t prose_width, table_width;
} ks_screen;

// `code` is a terminal's, or NULL.
void ks_paint(ks_screen *to, const char *code, ks_slice text);
void ks_add_gap(ks_screen *to);

// `mark` opens the first line, and the others are indented as far.
void ks_add_prose(ks_screen *to, const char *mark, const char *text, const char *code);

// A shell line or a query, continued so that it can be pasted.
void ks_add_command(ks_screen *to, const char *indent, const char *command, bool is_sql);

size_t ks_count_lines(const char *text, size_t width);

// Where text may end and still be true. Each has the places of those before it.
typedef enum { KS_AT_SENTENCE, KS_AT_SEMICOLON, KS_AT_COLON, KS_AT_COMMA } ks_pause;

// Without its last sentence or clause, and with a full stop. NULL where it has only one.
const char *ks_drop_last(ks_job *job, const char *text, ks_pause pause);

// Drops them until it fits the width, or only one is left.
const char *ks_shorten(ks_job *job, const char *text, size_t width, ks_pause pause);
