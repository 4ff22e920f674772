// Operators, collectives and memory. Each is left out unless the recording tells of it.
#include <math.h>

#include "formats/slice.h"
#include "page/sections/sections.h"

enum { MOST_ROWS = 12 };

#define OPERATOR_COLUMNS(detail) \
  "op:Operator, detail:" detail ", share_pct:Share, kernel_ns:Time, calls:Calls, tflops:TFLOP/s"

static bool add_operator(ks_block *table, const ks_operator_time *row, const char *detail) {
  return KS_ADD_ROW(table, row->op, detail, ks_percent(row->kernel_ns, row->part_total),
                    row->kernel_ns, row->calls ? row->calls : KS_NULL, ks_operator_tflops(row));
}

// Without the inputs at the end that are no tensors.
static const char *shorten_shapes(ks_job *job, const char *shapes) {
  ks_slice text = ks_slice_of(shapes);
  if (!ks_slice_take_end(&text, "]")) return shapes;
  while (ks_slice_take_end(&text, ", []")) continue;
  return ks_format(job, "%.*s]", (int)text.size, text.bytes);
}

static bool write_shapes(ks_page *page, const ks_operator_times *shapes) {
  ks_block *table = ks_page_table(page, OPERATOR_COLUMNS("Inputs"));
  size_t count = 0;
  for (const ks_operator_time *row = shapes->rows.items; row < KS_END(&shapes->rows); row++) {
    if (row->floors.matrix_ns > 0 && count++ < MOST_ROWS)
      KS_TRY(add_operator(table, row, shorten_shapes(page->out.job, row->inputs)));
  }
  if (count)
    ks_html_add(&page->out,
                "<p class=\"note\">Matrix products, convolutions and attention, by shape. "
                "Compare a rate with the GPU's peak for that type of number.</p>\n");
  return ks_write_table(page, table, count, "shapes", "op_stats");
}

bool ks_write_operators(ks_page *page) {
  ks_text *out = &page->out;
  const ks_extras *extras = &page->overview.extras;
  if (!ks_extras_have_operators(extras)) return true;
  const ks_operator_time *rows = extras->operators.rows.items;
  size_t count = extras->operators.rows.count, shown = KS_MIN(count, MOST_ROWS);
  ks_text_printf(out,
                 "<p class=\"note\">All kernel time, by the innermost PyTorch operator around each "
                 "launch.%s</p>\n",
                 ks_page_totals_note(page));
  ks_block *table = ks_page_table(page, OPERATOR_COLUMNS("Biggest kernel"));
  for (size_t i = 0; i < shown; i++)
    KS_TRY(add_operator(table, &rows[i], page->overview.views.kernels.labels[rows[i].top_kernel]));
  return ks_write_table(page, table, count, "operators", "op_stats") &&
         write_shapes(page, &extras->shapes);
}

bool ks_write_collectives(ks_page *page) {
  ks_text *out = &page->out;
  const ks_collective_times *rows = &page->overview.collectives;
  size_t shown = KS_MIN(rows->count, MOST_ROWS);
  bool any_paired = false, any_bounded = false;
  for (size_t i = 0; i < shown; i++) {
    const ks_collective_time *row = &rows->items[i];
    any_paired |= row->transfer_ns != KS_NULL;
    any_bounded |= ks_bandwidth_is_bound(row) && row->bytes != KS_NULL;
  }
  if (!any_paired && !any_bounded) return true;
  ks_text_printf(out, "<p class=\"note\">Summed over the ranks given.%s%s</p>\n",
                 any_bounded
                     ? " A wait for a rank that is missing or does not pair counts as transfer, "
                       "and the bandwidth is then a lower bound."
                     : "",
                 ks_page_totals_note(page));
  ks_block *table = ks_page_table(page, "name:Collective, bytes:Size, ranks:Ranks, calls:Calls, "
                                        "total_ns:Time, wait_ns:Waiting, bus_gb_per_s:Bus GB/s");
  for (const ks_collective_time *row = rows->items; row < rows->items + shown; row++)
    KS_TRY(KS_ADD_ROW(table, row->name, row->bytes, row->ranks, row->calls, row->total_ns,
                      row->wait_ns, ks_collective_bus_bandwidth(row)));
  return ks_write_table(page, table, rows->count, "kinds of collective", "collective_stats");
}

bool ks_write_memory(ks_page *page) {
  ks_text *out = &page->out;
  const ks_memory_uses *uses = &page->overview.extras.memory;
  size_t shown = KS_MIN(uses->count, MOST_ROWS);
  if (!shown) return true;
  ks_html_add(out, "<p class=\"note\">GPU memory in use, the highest peak first.</p>\n");
  ks_block *table = ks_page_table(
      page,
      "rank:Rank, range:Range at the peak, op:Operator, peak_bytes:Peak, end_bytes:At the end, "
      "growth_bytes:Growth a step, allocations:Allocations");
  for (const ks_memory_use *use = uses->items; use < uses->items + shown; use++) {
    const char *rank =
        ks_rank_title(page, use->file, (ks_lane){.pid = use->pid, .device = use->device});
    KS_TRY(KS_ADD_ROW(table, rank, use->peak_range, use->peak_op, use->peak, use->end, use->growth,
                      use->allocations));
  }
  return ks_write_table(page, table, uses->count, "ranks", "gpu_memory");
}
