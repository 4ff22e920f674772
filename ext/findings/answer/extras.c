// A remark each on operators, collectives and memory, where the recording tells of them.
#include <math.h>

#include "findings/answer/answer.h"

enum { MOST_OPERATORS = 3, LEAST_OPERATOR_PCT = 5 };

bool ks_answer_operators(ks_answer *answer) {
  const ks_extras *extras = &answer->overview->extras;
  if (!ks_extras_have_operators(extras)) return true;
  ks_text text = {.job = answer->review.job};
  for (size_t i = 0, told = 0; i < extras->operators.rows.count && told < MOST_OPERATORS; i++) {
    const ks_operator_time *row = &extras->operators.rows.items[i];
    if (!row->calls) continue;
    if (told && ks_percent(row->kernel_ns, row->part_total) < LEAST_OPERATOR_PCT) break;
    ks_text_printf(&text, told ? "; %s %s" : "%s has %s of kernel time", row->op,
                   KS_PERCENT(row->kernel_ns, row->part_total));
    if (row->floors.matrix_ns > 0)
      ks_text_printf(&text, ", at %s TFLOP/s", ks_format_rate(ks_operator_tflops(row)).text);
    told++;
  }
  ks_text_printf(&text, ".");
  double unknown = 100 - ks_extras_operator_pct(extras);
  if (unknown >= 2 * LEAST_OPERATOR_PCT)
    ks_text_printf(&text, " No operator is known for %s.", KS_PERCENT(unknown, 100));
  return ks_add_remark(answer->document, "operators", "Operators", ks_text_finish(&text));
}

// Only communication that holds the GPU up is worth the room.
bool ks_answer_collectives(ks_answer *answer) {
  const ks_overview *overview = answer->overview;
  const ks_collective_times *rows = &overview->collectives;
  if (!rows->count ||
      !ks_matters_to_span(&answer->review, (double)overview->usage.exposed_communication))
    return true;
  const ks_collective_time *top = rows->items;
  double bus = ks_collective_bus_bandwidth(top);
  bool paired = top->transfer_ns != KS_NULL;
  if (!paired && isnan(bus)) return true;
  ks_text text = {.job = overview->job};
  ks_text_printf(&text, "%s", top->name);
  if (top->bytes != KS_NULL) ks_text_printf(&text, " of %s", KS_BYTES(top->bytes));
  ks_text_printf(&text, " takes %s a call", KS_NS((double)top->total_ns / (double)top->calls));
  if (paired)
    ks_text_printf(&text, ", %s of it waiting for the last %s",
                   KS_PERCENT(top->wait_ns, top->wait_ns + top->transfer_ns),
                   top->lacks_ranks ? "of the ranks given" : "rank");
  if (!isnan(bus))
    ks_text_printf(&text, "; its bus bandwidth is %s%s GB/s",
                   ks_bandwidth_is_bound(top) ? "at least " : "", ks_format_rate(bus).text);
  ks_text_printf(&text, ".");
  return ks_add_remark(answer->document, "network", "Network", ks_text_finish(&text));
}

bool ks_answer_memory(ks_answer *answer) {
  const ks_memory_uses *uses = &answer->overview->extras.memory;
  if (!uses->count) return true;
  const ks_memory_use *use = uses->items;
  ks_text text = {.job = answer->review.job};
  ks_text_printf(&text, "The peak is %s%s", KS_BYTES(use->peak),
                 ks_say_rank(answer, use->file, (ks_lane){.pid = use->pid, .device = use->device}));
  if (use->peak_op) ks_text_printf(&text, ", in %s", use->peak_op);
  // The range of each step says nothing of where in it.
  const char *steps = answer->overview->loop.found_by;
  if (use->peak_range && !(steps && strstr(steps, use->peak_range)))
    ks_text_printf(&text, ", in the range '%s'", use->peak_range);
  ks_text_printf(&text, ".");
  return ks_add_remark(answer->document, "memory", "Memory", ks_text_finish(&text));
}
