// The biggest kernels, or those that a condition chose.
#include "findings/answer/answer.h"
#include "findings/limits.h"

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

// Of the whole kernel, so a part of one has none.
static const ks_kernel_limit *limit_at(const ks_answer *answer, size_t row) {
  static const ks_kernel_limit none = {.verdict.pct_of_peak = NAN};
  const ks_overview *overview = answer->overview;
  const char *name = answer->chosen ? ks_block_text(answer->chosen, row, "name") : NULL;
  size_t number;
  if (!name) return ks_limit_of(overview, &overview->kernels.all.items[row]);
  bool known = !answer->splits &&
               ks_strings_find(&overview->views.kernels.names, name, strlen(name), &number);
  return known && overview->limits.kernels[number].launches ? &overview->limits.kernels[number]
                                                            : &none;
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
  ks_block *table = KS_ADD_BLOCK(
      answer->document, KS_TABLE, "kernels",
      "label, split, share_pct, time_ns, launches, p50_ns, p99_ns, "
      "max_ns, bound_by; total_ns, calls, cum_share_pct, bound, pct_of_peak",
      .title = title, .spare = "max_ns, p99_ns, p50_ns, bound_by", .fewest_rows = FEWEST_KERNELS,
      .hidden_rows = count - KS_MIN(count, MOST_KERNELS));
  for (size_t i = 0; i < KS_MIN(count, MOST_KERNELS); i++) {
    listed kernel = kernel_at(answer, i);
    running += (double)kernel.total;
    const ks_kernel_limit *limit = limit_at(answer, i);
    KS_TRY(ks_block_add_row(
        table,
        (ks_value[]){
            KS_FOUR(kernel.label, kernel.split, kernel.share_pct, (double)kernel.total / steps),
            KS_FOUR((double)kernel.calls / steps, kernel.p50, kernel.p99, kernel.max),
            KS_FOUR(ks_say_limit_briefly(overview->job, limit), kernel.total, kernel.calls,
                    100 * running / total),
            KS_VALUE(ks_limit_name(limit->verdict.bound)), KS_VALUE(limit->verdict.pct_of_peak)}));
  }
  return true;
}
