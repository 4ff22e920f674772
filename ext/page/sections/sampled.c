// What was sampled: the GPU's counters during the big kernels, and the CPU while the GPU waited.
#include "findings/sampled/bound.h"
#include "findings/sampled/host_code.h"
#include "page/sections/sections.h"

enum { MOST_ROWS = 10, MOST_KERNELS_TRIED = 100 };

bool ks_write_metrics(ks_page *page) {
  ks_block *table =
      ks_page_table(page, "label:Kernel, bound:Bound by, sms_pct:SMs active, issue_pct:Issue, "
                          "tensor_pct:Tensor, dram_pct:DRAM, samples:Samples");
  KS_TRY(table);
  for (size_t i = 0;
       i < KS_MIN(page->kernels.all.count, MOST_KERNELS_TRIED) && table->rows < MOST_ROWS; i++) {
    const ks_kernel_view *kernel = &page->kernels.all.items[i];
    ks_activity activity = ks_limit_of(&page->overview, kernel)->activity;
    const char *bound = ks_bound_name(activity.bound);
    if (activity.samples < KS_FEWEST_SAMPLES) continue;
    KS_TRY(KS_ADD_ROW(table, kernel->label,
                      bound            ? bound
                      : activity.bound ? "none of these"
                                       : "not known",
                      activity.sms, activity.issue, activity.tensor, activity.dram,
                      activity.samples));
  }
  if (table->rows)
    ks_html_add(&page->out,
                "<p class=\"note\">The GPU's counters, as shares of their peaks, while one "
                "of the biggest kernels ran alone. <code>kernel_metrics</code> has every "
                "kernel and counter.</p>\n");
  return ks_write_table(page, table, 0, NULL, NULL);
}

bool ks_write_host_code(ks_page *page) {
  ks_text *out = &page->out;
  const ks_hotspots *all = &page->overview.host_code.functions;
  if (!ks_knows_host_code(&page->overview)) return true;
  const ks_sampled_event *event = all->events.items;
  ks_text_printf(
      out,
      "<p class=\"note\">Where the launching thread was in the %s that were taken while the "
      "GPU waited for the program's own code. <code>cpu_hotspots</code> has every function.</p>\n",
      ks_html_counted(event->weight, "sample", "samples").text);
  ks_block *table =
      ks_page_table(page, "symbol:Function, module:Module, self_pct:Own, total_pct:With callees");
  for (size_t i = 0; i < KS_MIN(all->spots.count, MOST_ROWS) && all->spots.items[i].self; i++) {
    const ks_hotspot *spot = &all->spots.items[i];
    KS_TRY(KS_ADD_ROW(table, spot->symbol, spot->module, ks_percent(spot->self, event->weight),
                      ks_percent(spot->total, event->has_totals ? event->weight : 0)));
  }
  return ks_write_table(page, table, 0, NULL, NULL);
}
