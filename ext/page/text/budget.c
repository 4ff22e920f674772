#include "page/text/budget.h"

#include "formats/slice.h"

ks_form ks_shown_form(const ks_budget *budget, const ks_block *block) {
  ks_form form = KS_WHOLE;
  for (size_t i = 0; budget->taken >> i; i++) {
    const ks_saving *saving = &budget->document->savings[i];
    if (budget->taken >> i & 1 && ks_list_find(saving->keys, ks_slice_of(block->key)) >= 0)
      form = KS_MAX(form, saving->form);
  }
  return form;
}

ks_budget ks_budget_make(const ks_document *document, ks_line_counter *count, void *context) {
  ks_budget budget = {document, .remarks = SIZE_MAX};
  size_t most = document->most_lines, lines = count(context, &budget), taken = 0, most_rows = 0;
  for (; lines > most && document->savings && document->savings[taken].keys; taken++) {
    budget.taken |= UINT64_C(1) << taken;
    lines = count(context, &budget);
  }
  if (lines > most) budget.remarks = 0;
  for (const ks_block *block = document->first; block; block = block->next) {
    if (lines > most) budget.remarks += block->kind == KS_REMARK;
    if (block->fewest_rows) most_rows = KS_MAX(most_rows, block->rows);
  }
  while (lines > most && budget.remarks) budget.remarks--, lines = count(context, &budget);
  // The last one was needed, and all were where remarks had to go.
  for (size_t i = taken ? taken - 1 : 0; i-- > 0 && budget.remarks == SIZE_MAX;) {
    ks_budget more = budget;
    more.taken &= ~(UINT64_C(1) << i);
    size_t wanted = count(context, &more);
    if (wanted <= most) budget = more, lines = wanted;
  }
  // A row can cost more than a line, where there are several tables or one is split.
  budget.extra_rows = KS_MIN(most - KS_MIN(lines, most) + 2, most_rows);
  while (budget.extra_rows && count(context, &budget) > most) budget.extra_rows--;
  return budget;
}
