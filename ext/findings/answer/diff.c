#include "findings/answer/diff.h"

#include "util/sort.h"

enum {
  PAGE_FIGURES = 8,  // of a section
  // The least of the whole that a row must move to explain anything.
  SCREEN_PER_MILLE = 10,
  PAGE_PER_MILLE = 1,
};

static bool add_verdict(const ks_diff *diff, bool briefly, ks_document *document) {
  const ks_run_change *runs = &diff->runs;
  const ks_run_figure *answer = runs->figures.items;
  ks_block *headline = KS_ADD_BLOCK(
      document, KS_HEADLINE, "answer",
      "headline; verdict, section, before_ns, after_ns, change_pct, p_value, low_pct, high_pct");
  KS_TRY(KS_ADD_ROW(headline, ks_say_verdict(runs), answer->verdict, answer->section,
                    answer->before, answer->after, ks_figure_change_pct(answer), answer->p_value,
                    answer->low_pct, answer->high_pct) &&
         (briefly || ks_add_made_fixes(runs, document)) &&
         ks_add_remark(document, "why", "Why", ks_say_explanation(runs)) &&
         ks_add_remark(document, "note", "Note", answer->note));
  if (runs->by_step && !document->for_page) {
    size_t before = ks_steps_compared(&runs->steps, KS_BEFORE),
           after = ks_steps_compared(&runs->steps, KS_AFTER);
    const char *interval = runs->like_work ? ks_say_interval(document->job, answer) : NULL;
    const char *text = ks_format(
        document->job, "%s before and %s after%s%s%s.", ks_format_count((int64_t)before).text,
        ks_format_count((int64_t)after).text, interval ? ", which put the change at " : "",
        interval ? interval : "",
        diff->steady ? "; only steady steps count, unless --where says \"steps = 'all'\"" : "");
    KS_TRY(KS_ADD_ROW(KS_ADD_BLOCK(document, KS_REMARK, "steps", "text; steps_before, steps_after",
                                   .title = "Steps"),
                      text, before, after));
  }
  return !diff->kernel_arguments || !*diff->kernel_arguments ||
         ks_add_remark(document, "kernel_arguments", "Note",
                       ks_format(document->job, "Only the list of kernels goes by %s.",
                                 diff->kernel_arguments));
}

static size_t screen_rows_of(const char *section) {
  return ks_list_find("category, op, range", (ks_slice){section, strlen(section)}) >= 0 ? 3 : 2;
}

static bool add_figures(const ks_run_change *runs, ks_document *document) {
  const ks_run_figure *answer = runs->figures.items;
  bool for_page = document->for_page;
  ks_block *table = KS_ADD_BLOCK(
      document, KS_TABLE, "changes",
      "by:By, item:Item, before_ns:Before, after_ns:After, delta_ns:Change, change_pct:In percent",
      .title = !runs->by_step     ? "The span"
               : runs->whole_loop ? "The whole loop"
                                  : "The mean step",
      .section = "changes", .spare = "change_pct", .scale = answer->before / KS_SHORTEST_SCALE,
      .note =
          for_page
              ? "Each figure is of one GPU, and run_diff has them all. The gpu rows add up to the "
                "whole. A range is an outermost one, with the work that it launches and the idle "
                "time that it causes. "
                "A call that waits for the GPU changes with the GPU's work."
              : NULL);
  size_t shown = 0;
  for (const ks_run_figure *figure = answer + 1; figure < KS_END(&runs->figures); figure++) {
    double delta = figure->after - figure->before;
    if (strcmp(figure->section, figure[-1].section) != 0) shown = 0;
    bool explains =
        1000 * fabs(delta) > (for_page ? PAGE_PER_MILLE : SCREEN_PER_MILLE) * answer->before &&
        shown++ < (for_page ? PAGE_FIGURES : screen_rows_of(figure->section));
    if (figure < answer + runs->first_part + KS_STEP_PART_COUNT ? !figure->before && !figure->after
                                                                : !explains)
      continue;
    const char *meaning =
        for_page && strcmp(figure->section, "idle") == 0 ? ks_say_cause_named(figure->item) : NULL;
    KS_TRY(KS_ADD_ROW(
        table, figure->section,
        meaning ? ks_format(document->job, "%s: %s", figure->item, meaning) : figure->item,
        figure->before, figure->after, delta, ks_figure_change_pct(figure)));
  }
  return table;
}

bool ks_diff_write(const ks_diff *diff, bool briefly, ks_document *document) {
  document->question = "diff";
  KS_TRY(
      add_verdict(diff, briefly, document) &&
      (briefly || (add_figures(&diff->runs, document) && ks_add_kernel_changes(diff, document))));
  if (document->for_page) return true;
  ks_warnings both = {0};
  for (const ks_overview *side = diff->runs.sides; side < diff->runs.sides + KS_SIDES; side++) {
    for (size_t i = 0; i < side->warnings.count; i++) {
      ks_warning warning = side->warnings.items[i];
      if (!warning.file) warning.file = side->profile;
      KS_TRY(KS_PUSH(document->job, &both, warning));
    }
  }
  return ks_add_warnings(document, &both, true);
}
