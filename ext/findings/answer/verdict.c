// What a comparison of two runs comes to, in sentences.
#include <math.h>
#include <stdio.h>

#include "findings/answer/diff.h"

// A row explains a change if it makes this much of it.
enum { TELLING_PCT = 25 };

ks_short_text ks_say_delta(double ns) {
  ks_short_text text;
  snprintf(text.text, sizeof text.text, "%s%.46s", ns > 0 ? "+" : "", KS_NS(ns));
  return text;
}

static int direction_of(const char *verdict) {
  return (strcmp(verdict, "slower") == 0) - (strcmp(verdict, "faster") == 0);
}

static void say_figures(ks_text *text, const char *subject, double before, double after, bool pct) {
  ks_text_printf(text, "%s went from %s to %s", subject, KS_NS(before), KS_NS(after));
  if (pct && before > 0 && before != after)
    ks_text_printf(text, " (%s%s)", after > before ? "+" : "-",
                   KS_PERCENT(fabs(after - before), before));
}

const char *ks_say_verdict(const ks_run_change *runs) {
  const ks_run_figure *answer = runs->figures.items;
  ks_text text = {.job = runs->sides->job};
  int direction = direction_of(answer->verdict);
  double change = ks_figure_change_pct(answer);
  bool same = strcmp(answer->verdict, "same") == 0;
  if (runs->gpus[KS_BEFORE])
    ks_text_printf(&text, "The GPU changed, from %s to %s. ", runs->gpus[KS_BEFORE],
                   runs->gpus[KS_AFTER]);
  // A stall is in the mean, and not in the verdict.
  bool mean_agrees = direction ? direction * change >= runs->min_change_pct
                               : !same || change == 0 || fabs(change) < runs->min_change_pct;
  if (direction && mean_agrees) {
    ks_text_printf(&text, "The later run is %s %s: ", KS_PERCENT(fabs(change), 100),
                   answer->verdict);
  } else if (direction || same) {
    ks_text_printf(&text, "%s later run is %s: ", mean_agrees ? "The" : "But for one stall, the",
                   same ? "about as fast" : answer->verdict);
  } else {
    ks_text_printf(&text, "The verdict is unsure: ");
  }
  say_figures(&text,
              !runs->by_step         ? "the span of the GPU's work"
              : runs->whole_loop     ? "the loop"
              : runs->first_part > 2 ? "a step, of all kinds,"
                                     : "a step",
              answer->before, answer->after, !direction || !mean_agrees);
  ks_text_printf(&text, ".");
  for (size_t i = 1; direction <= 0 && i < runs->first_part; i++) {
    if (direction_of(answer[i].verdict) <= 0) continue;
    ks_text_printf(&text, " But %s steps are %s slower.", answer[i].item,
                   KS_PERCENT(ks_figure_change_pct(&answer[i]), 100));
    break;
  }
  if (direction && ks_host_is_inflated(&runs->sides[direction > 0 ? KS_AFTER : KS_BEFORE].overhead))
    ks_text_printf(&text, " Some of that may be profiler overhead.");
  return ks_text_finish(&text);
}

const char *ks_say_interval(ks_job *job, const ks_run_figure *figure) {
  return ks_format(job, "%s%s %% to %s%s %%", figure->low_pct > 0 ? "+" : "",
                   ks_format_real(figure->low_pct, 1).text, figure->high_pct > 0 ? "+" : "",
                   ks_format_real(figure->high_pct, 1).text);
}

static double delta_of(const ks_run_figure *figure) {
  return figure->after - figure->before;
}

// The row of a section, other than `besides`, that makes most of `change`, if any makes much.
static const ks_run_figure *find_telling(const ks_run_change *runs, const char *section,
                                         double change, const ks_run_figure *besides) {
  const ks_run_figure *best = NULL;
  for (size_t i = 0; i < runs->figures.count; i++) {
    const ks_run_figure *figure = &runs->figures.items[i];
    double part = delta_of(figure) / change;
    if (strcmp(figure->section, section) == 0 && figure != besides && 100 * part >= TELLING_PCT &&
        (!best || part > delta_of(best) / change))
      best = figure;
  }
  return best;
}

static void say_part(const ks_run_change *runs, const ks_run_figure *part, ks_text *text) {
  ks_text_printf(text, "%s%s (%s)", part->item, strcmp(part->item, "idle") ? "" : " time",
                 ks_say_delta(delta_of(part)).text);
  ks_step_part kind = (ks_step_part)(part - (runs->figures.items + runs->first_part));
  const ks_run_figure *detail =
      kind == KS_STEP_COMPUTE ? find_telling(runs, "category", delta_of(part), NULL)
      : kind == KS_STEP_IDLE  ? find_telling(runs, "idle", delta_of(part), NULL)
                              : NULL;
  if (!detail) return;
  if (kind == KS_STEP_IDLE && strcmp(detail->item, ks_cause_name(KS_CAUSE_UNKNOWN)) != 0)
    ks_text_printf(text, ", above all while %s", ks_say_cause_named(detail->item));
  // Communication is no part of compute, and the rest is no category to speak of.
  if (kind == KS_STEP_COMPUTE &&
      ks_list_find("comm, graph, other", (ks_slice){detail->item, strlen(detail->item)}) < 0)
    ks_text_printf(text, ", above all in %s kernels", detail->item);
}

const char *ks_say_explanation(const ks_run_change *runs) {
  const ks_run_figure *answer = runs->figures.items;
  double change = 0, whole = 0;
  const ks_run_figure *parts = answer + runs->first_part;
  for (const ks_run_figure *part = parts; part < parts + KS_STEP_PART_COUNT; part++)
    change += delta_of(part), whole += part->before;
  int direction = direction_of(answer->verdict);
  bool worth_it = direction ? direction * change > 0
                            : strcmp(answer->verdict, "same") != 0 && change != 0 &&
                                  100 * fabs(change) >= runs->min_change_pct * whole;
  const ks_run_figure *first =
      worth_it && runs->like_work ? find_telling(runs, "gpu", change, NULL) : NULL;
  if (!first) return "";
  ks_text text = {.job = runs->sides->job};
  ks_text_printf(&text, "The difference is in ");
  say_part(runs, first, &text);
  const ks_run_figure *second = find_telling(runs, "gpu", change, first);
  if (second) {
    ks_text_printf(&text, "; and in ");
    say_part(runs, second, &text);
  }
  ks_text_printf(&text, ".");
  const ks_run_figure *phase = find_telling(runs, "range", change, NULL);
  if (phase && strcmp(phase->item, KS_NO_RANGE) != 0)
    ks_text_printf(&text, " Of the phases, '%s' %s most (%s).", phase->item,
                   change > 0 ? "grew" : "shrank", ks_say_delta(delta_of(phase)).text);
  return ks_text_finish(&text);
}
