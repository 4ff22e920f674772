// What else a reader must know before the figures: the selection and the ranks.
#include "findings/answer/answer.h"

bool ks_answer_selection(ks_answer *answer) {
  const ks_overview *overview = answer->overview;
  const ks_selection *selection = &overview->views.selection;
  ks_text text = {.job = overview->job};
  if (selection->pid != KS_NULL) ks_text_printf(&text, " of process %" PRId64, selection->pid);
  if (selection->device != KS_NULL) ks_text_printf(&text, " on device %" PRId64, selection->device);
  if (selection->in_range)
    ks_text_printf(&text, " launched in the range '%s'", selection->in_range);
  if (selection->in_code) ks_text_printf(&text, " launched in the code '%s'", selection->in_code);
  if (selection->in_module)
    ks_text_printf(&text, " launched in the module '%s'", selection->in_module);
  if (selection->from != INT64_MIN) ks_text_printf(&text, " from %s", KS_NS(selection->from));
  if (selection->to != INT64_MAX) ks_text_printf(&text, " until %s", KS_NS(selection->to));
  KS_TRY(!text.size || ks_add_remark(answer->document, "chosen", "Chosen",
                                     ks_format(text.job, "The work%s.", text.bytes)));
  return !selection->warmup ||
         ks_add_remark(answer->document, "chosen", "Chosen",
                       ks_format(text.job, "Kernel times lack each kernel's first %s.",
                                 ks_say_count(text.job, selection->warmup, "launch", "launches")));
}

// So much more compute than the median is worth a word, even if evening it out would save nothing.
enum { FAR_ABOVE_PCT = 25 };

static bool names_late_rank(const ks_answer *answer) {
  const ks_overview *overview = answer->overview;
  const ks_rank_row *late = overview->ranks.late;
  for (size_t i = 0; late && i < answer->findings.count; i++) {
    if (ks_is_kind(&answer->findings.items[i], "slow_rank")) return true;
  }
  return late && late->waited_ns == KS_NULL && late->vs_median_pct >= FAR_ABOVE_PCT &&
         !overview->has_lost_rows && !overview->loop.has_bystanders;
}

bool ks_answer_ranks(ks_answer *answer) {
  const ks_overview *overview = answer->overview;
  const ks_rank_list *ranks = &overview->ranks.all;
  if (overview->devices > overview->gpus) {
    const char *cycles =
        ks_format(overview->job,
                  "The %zu files are cycles of the profiler on %s. Each counts its steps from 1.",
                  ks_overview_files(overview)->count,
                  ks_say_count(overview->job, overview->gpus, "GPU", "GPUs"));
    KS_TRY(ks_add_remark(answer->document, "ranks", "Cycles", cycles));
  }
  if (ranks->count < 2) return true;
  const ks_rank_row *least = ranks->items, *most = ranks->items, *late = overview->ranks.late;
  for (const ks_rank_row *rank = ranks->items; rank < KS_END(ranks); rank++) {
    if (rank->pace < least->pace) least = rank;
    if (rank->pace > most->pace) most = rank;
  }
  const char *sums = overview->turns ? "" : " Below the bar, times are sums over all of them.";
  if (!most->usage.compute)
    return ks_add_remark(
        answer->document, "ranks", "Ranks",
        ks_format(overview->job, "None of the %zu computes.%s", ranks->count, sums));
  ks_short_text low = ks_format_ns((double)least->pace), high = ks_format_ns((double)most->pace);
  ks_text text = {.job = overview->job};
  ks_text_printf(&text, "Each of the %zu computes for %s", ranks->count, low.text);
  if (strcmp(low.text, high.text) != 0) ks_text_printf(&text, " to %s", high.text);
  ks_text_printf(&text, "%s.", overview->ranks.by_step ? " a step" : "");
  if (names_late_rank(answer)) {
    ks_text_printf(&text, " %s ", ks_say_which_rank(&answer->review, late, "one"));
    if (late->waited_ns != KS_NULL) {
      ks_text_printf(&text, "keeps %s waiting.",
                     late->partners + 1 < ranks->count
                         ? ks_say_count(text.job, (int64_t)late->partners, "other", "others")
                     : ranks->count > 2 ? "the others"
                                        : "the other");
    } else {
      ks_text_printf(&text, "is %s above the median.", KS_PERCENT(late->vs_median_pct, 100));
    }
  }
  ks_text_printf(&text, "%s", sums);
  return ks_add_remark(answer->document, "ranks", "Ranks", ks_text_finish(&text));
}
