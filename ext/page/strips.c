#include "page/strips.h"

#include <math.h>

#include "analysis/charts/edges.h"
#include "page/pieces.h"

// The least work shows, and does not round to nothing.
static void fill_strip(ks_strip *strip, const ks_account *account) {
  const int64_t *edges = account->slots.times;
  for (const ks_usage *own = account->usages.items; own < KS_END(&account->usages); own++) {
    if (!ks_step_of_slot(account, own->step)) continue;
    int64_t covered[] = {own->compute, own->compute + own->exposed_communication, own->busy};
    for (size_t work = 0; work < KS_WORK_COUNT; work++) {
      double pct = 100 * (double)covered[work] / (double)(edges[own->step] - edges[own->step - 1]);
      strip->covered[work][own->step - 1] = (uint8_t)(covered[work] ? fmax(round(pct), 1) : 0);
    }
  }
}

static ks_axis time_axis(const ks_usages *usages) {
  ks_axis time = {.low = INT64_MAX, .high = INT64_MIN};
  for (size_t i = 0; i < usages->count; i++) {
    time.low = KS_MIN(time.low, usages->items[i].start);
    time.high = KS_MAX(time.high, usages->items[i].end);
  }
  time.high = KS_MAX(time.high, time.low + 1);
  return time;
}

bool ks_strips_measure(ks_strips *strips, ks_trace *trace, const ks_view *view,
                       const ks_usages *usages) {
  if (!usages->count) return true;
  ks_job *job = trace->job;
  ks_edges edges = {0};
  strips->time = time_axis(usages);
  strips->count = KS_MIN(usages->count, KS_MOST_STRIPS);
  strips->all = ks_alloc(trace->keep, strips->count, sizeof *strips->all);
  KS_TRY(strips->all &&
         ks_edges_linear(job, strips->time.low, strips->time.high - 1, KS_STRIP_SLICES, &edges));
  strips->slices = edges.count - 1;
  ks_ledger ledger;
  KS_TRY(
      ks_ledger_of(&ledger, job, view, (ks_ledger_request){.slots = {edges.items, edges.count}}));
  for (size_t i = 0, strip = 0; i < ledger.accounts.count && strip < strips->count; i++) {
    if (ledger.accounts.items[i].usages.count)
      fill_strip(&strips->all[strip++], &ledger.accounts.items[i]);
  }
  return true;
}

// From the floor up, to be overlaid by the earlier kinds of work.
static void draw_layer(ks_text *out, const char *style, const uint8_t *heights, size_t slices) {
  ks_text_printf(out, "<path class=\"%s\" d=\"M0 100", style);
  for (size_t i = 0; i < slices; i++) {
    if (i == 0 || heights[i] != heights[i - 1])
      ks_text_printf(out, "H%dV%d", (int)i, 100 - heights[i]);
  }
  ks_text_printf(out, "H%dV100Z\"/>\n", (int)slices);
}

void ks_draw_strip(ks_text *out, const ks_strips *strips, size_t number, const ks_usage *usage) {
  const ks_strip *strip = &strips->all[number];
  ks_plot_begin(out, "strip", "The share of each moment that this GPU was busy, and with what");
  ks_plot_box(out, "idle",
              (ks_box){ks_axis_place(strips->time, usage->start),
                       ks_axis_place(strips->time, usage->end), 0, 100});
  ks_text_printf(out, "<svg viewBox=\"0 0 %d 100\" preserveAspectRatio=\"none\">\n",
                 (int)strips->slices);
  for (size_t work = KS_WORK_COUNT; work-- > 0;) {
    if (work && memcmp(strip->covered[work], strip->covered[work - 1], strips->slices) == 0)
      continue;
    draw_layer(out, ks_part_styles[work], strip->covered[work], strips->slices);
  }
  ks_html_add(out, "</svg>\n");
  ks_plot_x_axis(out, strips->time);
  ks_plot_end(out);
}
