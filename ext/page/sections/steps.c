// The chart of the steps, and why the slow ones are slow.
#include "page/sections/sections.h"
#include "page/step_chart.h"

enum { MOST_SLOW_STEPS = 8 };

bool ks_write_steps(ks_page *page) {
  const ks_loop *loop = &page->overview.loop;
  if (loop->all.count < 2) return true;
  const char *caption = ks_is_sweep(&page->overview) ? "Each step of the loop with most kernel time"
                        : loop->ranks > 1            ? "Each step, on its median rank"
                                                     : "Each step";
  ks_draw_steps(&page->out, caption, loop, ks_step_chart_height(loop));
  ks_block *table =
      ks_page_table(page, "summary:Slow step, duration_ns:Time, excess_pct:Over median");
  for (size_t i = 0; i < KS_MIN(loop->slow.count, MOST_SLOW_STEPS); i++) {
    const ks_slow_step *step = &loop->slow.items[i];
    const char *why = ks_slow_step_reason(step),
               *rank = ks_say_rank(&page->answer, step->file, step->lane->lane);
    const char *summary = ks_format(page->out.job, "Step %zu%s%s%s", step->number, rank,
                                    why ? ": " : "", why ? why : "");
    KS_TRY(KS_ADD_ROW(table, summary, ks_step_duration(step->lane, step->number),
                      100 * (double)step->excess / ks_step_median(step->lane, step->number)));
  }
  return ks_write_table(page, table, loop->slow.count,
                        loop->ranks > 1 ? "slow steps of all ranks" : "slow steps", "gpu_steps");
}
