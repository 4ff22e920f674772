// The reports: each is one HTML page that needs no script and loads nothing.
//
// A page stays under 1 MB because each section caps its rows, and each piece of a profile's text
// its bytes. It computes nothing that a table does, but draws the overview that the findings stand
// on. The result is in the job's memory, or NULL.
#pragma once

#include "findings/answer/diff.h"
#include "page/sections/sections.h"

// Loads an overview that is ready to load.
ks_page *ks_page_load(const ks_overview *unloaded);

// `kernel_names` is NULL, or the only kernels to list: their full names, one a line.
char *ks_page_draw(ks_page *page, const char *kernel_names);

const char *ks_diff_page_draw(const ks_diff *diff);

// A page of nothing but the document.
const char *ks_document_page_draw(const ks_document *document);
