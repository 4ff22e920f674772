// Fits a table to a terminal. Numbers are never cut: text is, and then the table is split.
#pragma once

#include "findings/answer/document.h"

// Its first `rows`. A small one gives its text less room, and is never split.
bool ks_add_table_lines(ks_text *out, const ks_block *table, size_t rows, size_t width, bool small);
bool ks_add_markdown_table(ks_text *out, const ks_block *table, size_t rows);

// So that Markdown shows it as it is.
void ks_add_markdown_text(ks_text *out, const char *text);
