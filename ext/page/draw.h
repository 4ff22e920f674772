// A document, drawn. Each result is in the document's job, or NULL.
#pragma once

#include "findings/answer/document.h"

typedef struct {
  size_t width;  // of the terminal; 0 for a pipe, which has none
  bool markdown, colour, ascii;
} ks_text_style;

char *ks_draw_text(const ks_document *document, ks_text_style style);
char *ks_draw_json(const ks_document *document);

// The blocks of one section of a page, or with NULL those of its top.
void ks_draw_html(ks_text *out, const ks_document *document, const char *section);
void ks_draw_html_table(ks_text *out, const ks_block *table);
