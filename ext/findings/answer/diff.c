#include "findings/answer/diff.h"

#include "util/sort.h"

enum {
  SCREEN_KERNELS = 10,  // and every slower one
  PAGE_KERNELS = 40,
  PAGE_FIGURES = 8,  // of a section
  // The least of the whole that a row must move to explain anything.
  SCREEN_PER_MILLE = 10,
  PAGE_PER_MILLE = 1,
  SHORTEST_SCALE =
      20,  // a bar is full at a twentieth of the whole or more, so no change looks none
};

static bool add_verdict(const ks_diff *diff, ks_document *document) {
  const ks_run_change *runs = &diff->runs;
  const ks_run_figure *answer = runs->figures.items;
  ks_block *headline =
      KS_ADD_BLOCK(document, KS_HEADLINE, "answer",
                   "headline; verdict, section, before_ns, after_ns, change_pct, p_value");
  KS_TRY(KS_ADD_ROW(headline, ks_say_verdict(runs), answer->verdict, answer->section,
                    answer->before, answer->after, ks_figure_change_pct(answer), answer->p_value) &&
         ks_add_remark(document, "why", "Why", ks_say_explanation(runs)) &&
         ks_add_remark(document, "note", "Note", answer->note));
  if (runs->by_step && !document->for_page) {
    size_t before = ks_steps_compared(runs, KS_BEFORE), after = ks_steps_compared(runs, KS_AFTER);
    const char *text = ks_format(
        document->job, "%s before and %s after%s.", ks_format_count((int64_t)before).text,
        ks_format_count((int64_t)after).text,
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
  return strcmp(section, "category") == 0 || strcmp(section, "range") == 0 ? 3 : 2;
}

static bool add_figures(const ks_run_change *runs, ks_document *document) {
  const ks_run_figure *answer = runs->figures.items;
  bool for_page = document->for_page;
  ks_block *table = KS_ADD_BLOCK(
      document, KS_TABLE, "changes",
      "by:By, item:Item, before_ns:Before, after_ns:After, delta_ns:Change, change_pct:In percent",
      .title = runs->by_step ? "The mean step" : "The span", .section = "changes",
      .spare = "change_pct", .scale = answer->before / SHORTEST_SCALE,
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
    if (figure <= answer + KS_STEP_PART_COUNT ? !figure->before && !figure->after : !explains)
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

typedef struct {
  const ks_kernel_change *change;
  int rank;
  double before, after, delta, by_speed, by_count;
} kernel_row;

static kernel_row make_row(const ks_diff *diff, const ks_kernel_change *change) {
  const double *steps = diff->per_step ? diff->runs.turns : (const double[]){1, 1};
  double before = (double)change->total[KS_BEFORE] / steps[KS_BEFORE],
         after = (double)change->total[KS_AFTER] / steps[KS_AFTER],
         by_speed =
             isnan(change->change.speed_effect) ? 0 : change->change.speed_effect / steps[KS_AFTER];
  int rank = strcmp(change->verdict, "slower") == 0   ? 0
             : strcmp(change->verdict, "faster") == 0 ? 1
                                                      : 2;
  return (kernel_row){change,
                      rank,
                      round(before),
                      round(after),
                      round(after - before),
                      round(by_speed),
                      round(after - before - by_speed)};
}

static int compare_rows(const void *left, const void *right, void *context) {
  (void)context;
  const kernel_row *a = left, *b = right;
  return a->rank != b->rank ? a->rank - b->rank : KS_COMPARE(fabs(b->delta), fabs(a->delta));
}

static const char *sum_up(const ks_diff *diff, const kernel_row *rows, size_t shown,
                          bool for_page) {
  static const char *const verdicts[] = {"slower", "faster", "new", "gone", "unsure", "same"};
  size_t count = diff->kernels.count;
  ks_text text = {.job = diff->runs.sides->job};
  ks_text_printf(&text, "%s kernel%s", ks_format_count((int64_t)count).text, count == 1 ? "" : "s");
  if (shown < count) ks_text_printf(&text, " (%zu not shown)", count - shown);
  for (size_t i = 0, told = 0; i < KS_COUNT(verdicts); i++) {
    size_t alike = ks_count_verdicts(diff, verdicts[i]);
    if (alike) ks_text_printf(&text, "%s %zu %s", told++ ? "," : ":", alike, verdicts[i]);
  }
  kernel_row sum = {0};
  for (const kernel_row *row = rows; row < rows + count; row++)
    sum.before += row->before, sum.after += row->after, sum.by_speed += row->by_speed,
        sum.by_count += row->by_count;
  ks_text_printf(&text, ". Kernel time went from %s to %s%s: %s by speed, %s by launches.",
                 KS_NS(sum.before), KS_NS(sum.after), diff->per_step ? " a step" : "",
                 ks_say_delta(sum.by_speed).text, ks_say_delta(sum.by_count).text);
  if (for_page)
    ks_text_printf(&text, " A verdict compares launches of one shape, and ignores their number.");
  return ks_text_finish(&text);
}

// Slower kernels, then the other changes in speed, then the largest of the rest.
static bool add_kernels(const ks_diff *diff, ks_document *document) {
  ks_job *job = document->job;
  size_t count = diff->kernels.count, slower = ks_count_verdicts(diff, "slower");
  size_t shown = KS_MIN(count, document->for_page ? PAGE_KERNELS : KS_MAX(SCREEN_KERNELS, slower));
  kernel_row *rows = ks_alloc(job, count, sizeof *rows);
  KS_TRY(rows);
  for (size_t i = 0; i < count; i++) rows[i] = make_row(diff, &diff->kernels.items[i]);
  KS_TRY(ks_sort(job, rows, count, sizeof *rows, compare_rows, NULL));
  const char *columns = ks_format(
      job,
      "label:Kernel, verdict:Verdict, per_call_pct:A launch, before_ns:Before, after_ns:After, "
      "delta_ns:Change%c by_speed_ns, by_count_ns; name",
      document->for_page ? ';' : ',');
  const char *title = ks_format(job, "Kernels%s%s, in %s", diff->condition ? " where " : "",
                                diff->condition ? diff->condition : "",
                                diff->per_step     ? "one step"
                                : diff->whole_runs ? "the whole runs"
                                                   : "all");
  ks_block *table =
      KS_ADD_BLOCK(document, KS_TABLE, "kernels", columns, .title = title,
                   .note = sum_up(diff, rows, shown, document->for_page), .section = "kernels",
                   .spare = "by_count_ns, by_speed_ns, after_ns",
                   .scale = diff->per_step ? diff->runs.figures.items->before / SHORTEST_SCALE : 0);
  for (const kernel_row *row = rows; row < rows + shown; row++)
    KS_TRY(KS_ADD_ROW(table, row->change->label, row->change->verdict,
                      row->change->change.speed_pct, row->before, row->after, row->delta,
                      row->by_speed, row->by_count, row->change->name));
  return table;
}

bool ks_diff_write(const ks_diff *diff, bool briefly, ks_document *document) {
  document->question = "diff";
  KS_TRY(add_verdict(diff, document) &&
         (briefly || (add_figures(&diff->runs, document) && add_kernels(diff, document))));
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
