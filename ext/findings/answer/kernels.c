// The biggest kernels, or those that a condition chose.
#include "findings/answer/answer.h"

enum { FEWEST_KERNELS = 5, MOST_KERNELS = 15 };

typedef struct {
  const char *label, *split;
  double share_pct, p50, p99;
  int64_t total, calls, max;
} listed;

static listed kernel_at(const ks_answer *answer, size_t row) {
  const ks_block *chosen = answer->chosen;
  if (chosen)
    return (listed){
        ks_block_text(chosen, row, "label"),        ks_block_text(chosen, row, "split"),
        ks_block_number(chosen, row, "share_pct"),  ks_block_number(chosen, row, "p50_ns"),
        ks_block_number(chosen, row, "p99_ns"),     ks_block_value(chosen, row, "total_ns").whole,
        ks_block_value(chosen, row, "calls").whole, ks_block_value(chosen, row, "max_ns").whole};
  const ks_kernel_view *kernel = &answer->overview->kernels.all.items[row];
  const ks_sample *durations = &kernel->durations;
  return (listed){kernel->label,
                  NULL,
                  ks_percent(kernel->total, answer->overview->kernels.total),
                  ks_quantile(durations, 50),
                  ks_quantile(durations, 99),
                  kernel->total,
                  kernel->calls,
                  ks_sample_at(durations, (size_t)kernel->calls - 1)};
}

bool ks_answer_kernels(ks_answer *answer) {
  if (answer->document->for_page) return true;
  const ks_overview *overview = answer->overview;
  size_t count = answer->chosen ? answer->chosen->rows : overview->kernels.all.count;
  bool per_step = overview->turns && !answer->splits;
  double steps = per_step ? (double)overview->turns : 1, total = 0, calls = 0, running = 0;
  for (size_t i = 0; i < count; i++) {
    listed kernel = kernel_at(answer, i);
    total += (double)kernel.total, calls += (double)kernel.calls;
  }
  ks_short_text launches = ks_format_mean_count(calls / steps);
  const char *title = ks_format(
      overview->job, "%s kernel%s%s%s: %s in %s launch%s%s", ks_format_count((int64_t)count).text,
      count == 1 ? "" : "s", answer->chosen ? " where " : "",
      answer->chosen ? answer->condition : "", KS_NS(total / steps), launches.text,
      strcmp(launches.text, "1") ? "es" : "", per_step ? " a step" : "");
  ks_block *table = KS_ADD_BLOCK(answer->document, KS_TABLE, "kernels",
                                 "label, split, share_pct, time_ns, launches, p50_ns, p99_ns, "
                                 "max_ns; total_ns, calls, cum_share_pct",
                                 .title = title, .spare = "max_ns, p99_ns, p50_ns",
                                 .fewest_rows = FEWEST_KERNELS, .cut_short = count > MOST_KERNELS);
  for (size_t i = 0; i < KS_MIN(count, MOST_KERNELS); i++) {
    listed kernel = kernel_at(answer, i);
    running += (double)kernel.total;
    KS_TRY(KS_ADD_ROW(table, kernel.label, kernel.split, kernel.share_pct,
                      (double)kernel.total / steps, (double)kernel.calls / steps, kernel.p50,
                      kernel.p99, kernel.max, kernel.total, kernel.calls, 100 * running / total));
  }
  return true;
}
