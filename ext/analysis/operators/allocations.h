// Which allocations a view selects, and where each was made.
#pragma once

#include "query/view.h"

// Applies a view's selection to its allocations. Start with the first two set.
typedef struct {
  const ks_view *view;
  ks_seen *seen;
  ks_host_cursor cursor;
  ks_hints operators;
  ks_code_hints code;
  size_t step;  // of the last allocation that was asked about
} ks_allocation_reader;

// Whether any may be left out.
static inline bool ks_selects_allocations(const ks_view *view) {
  return ks_selects_part(view->selection) || view->filters_steps;
}

// A failure is kept by the job of `seen`.
bool ks_allocation_is_selected(ks_allocation_reader *reader, const ks_allocation *allocation);

// Its innermost range, or NULL.
const char *ks_allocation_range(ks_allocation_reader *reader, const ks_allocation *allocation);

// Likewise, where the model has KS_FRAMES, the user's code.
const char *ks_allocation_code(ks_allocation_reader *reader, const ks_allocation *allocation);

// Likewise, where the model has these, the operator that it was made for, which is the one that
// called aten::empty.
enum { KS_ALLOCATION_OPERATORS = KS_OPERATORS | KS_LAUNCHERS };
const char *ks_allocation_operator(ks_allocation_reader *reader, const ks_allocation *allocation);
