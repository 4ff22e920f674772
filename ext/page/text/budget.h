// Fits a document to its lines. It takes the document's savings in order until the screen fits,
// then leaves out remarks from the last, and then takes back each saving that it can do without.
// Tables get the lines that are left.
#pragma once

#include "findings/answer/document.h"

typedef struct {
  const ks_document *document;
  uint64_t taken;     // a bit for each saving
  size_t remarks;     // how many it may show, from the first
  size_t extra_rows;  // than their fewest, of the tables that fill the screen
} ks_budget;

static inline ks_budget ks_no_budget(const ks_document *document) {
  return (ks_budget){document, .remarks = SIZE_MAX, .extra_rows = SIZE_MAX / 2};
}

ks_form ks_shown_form(const ks_budget *budget, const ks_block *block);

typedef size_t ks_line_counter(void *context, const ks_budget *budget);
ks_budget ks_budget_make(const ks_document *document, ks_line_counter *count, void *context);
