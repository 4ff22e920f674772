// What every page has: a head, a header, links to its sections, and a footer.
#pragma once

#include "page/draw.h"
#include "page/html.h"

typedef struct {
  ks_text *out;
  const ks_document *document;
  ks_text links;
  size_t header_end;
  const char *id, *title;  // of the open section
  size_t section_start, content_start;
} ks_frame;

// Writes the header: the title, the markup of `lead`, and the top of the document.
ks_frame ks_frame_begin(ks_text *out, const ks_document *document, const char *title,
                        const char *kind, const char *lead);

// Ends the header or the section before, and draws the document's blocks of this one. A section to
// which nothing is written is left out.
void ks_frame_section(ks_frame *frame, const char *id, const char *title);

// The page, or NULL.
char *ks_frame_finish(ks_frame *frame);
