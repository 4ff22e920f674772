// The few findings to act on first, and what they come to.
#include "analysis/path/caveat.h"
#include "findings/answer/answer.h"
#include "findings/ncu_command.h"
#include "findings/plan/planned.h"

// What was only seen is shown if it is about this much of the time. Beside fixes it takes the third
// figure; for a kernel, as much as they save, and at least the second.
enum { LEAST_SHOWN_PCT = 5, LEAST_KERNEL_PCT = 10, LEAST_BESIDE_FIXES_PCT = 25 };

// A GPU that computes for this much of the time is not kept waiting.
enum { BUSY_PCT = 85 };

// A few launches' worth of GPU work, in a run this many times as long, has nothing to gain.
enum { TRIFLE_NS = 50000, TRIFLE_RUN_TIMES = 10000 };

static bool is_trifle(const ks_overview *overview) {
  return !overview->turns && overview->usage.span < TRIFLE_NS &&
         !ks_selects_part(&overview->views.selection) &&
         ks_recorded_length(ks_overview_run(overview)) / TRIFLE_RUN_TIMES > overview->usage.span;
}

static double saved_pct(const ks_answer *answer) {
  double pct = 0;
  for (size_t i = 0; i < answer->shown_count; i++) {
    const ks_gain *gain = &answer->shown[i]->gain;
    if (answer->shown[i]->is_priced) pct += (100 - pct) * gain->saved / (gain->saved + gain->after);
  }
  return pct;
}

static bool is_worth_showing(const ks_answer *answer, const ks_finding *finding) {
  const ks_finding *last = answer->shown_count ? answer->shown[answer->shown_count - 1] : NULL;
  // Where the host has nearly all of the run, the GPU's part is not worth a change.
  KS_TRY(!last || !ks_is_kind(last, KS_START_UP));
  if (finding->leads) return true;
  KS_TRY(!is_trifle(answer->overview));
  if (finding->title) return true;
  KS_TRY(finding->fix != KS_NO_FIX && !ks_is_kind(finding, KS_START_UP));
  for (size_t i = 0; i < answer->shown_count; i++) KS_TRY(answer->shown[i]->fix != finding->fix);
  return finding->impact_pct >= (!last             ? LEAST_SHOWN_PCT
                                 : finding->kernel ? fmin(fmax(saved_pct(answer), LEAST_KERNEL_PCT),
                                                          LEAST_BESIDE_FIXES_PCT)
                                                   : LEAST_BESIDE_FIXES_PCT);
}

bool ks_choose_shown(ks_answer *answer, bool all_commands) {
  ks_findings *findings = &answer->findings;
  ks_finding *measured = NULL;
  for (ks_finding *own = findings->items;
       own < KS_END(findings) && answer->shown_count < KS_MOST_SHOWN; own++) {
    if (!is_worth_showing(answer, own)) continue;
    answer->shown[answer->shown_count++] = own;
    if (own->fix == KS_MEASURE) measured = own;
  }
  return ks_ncu_commands_write(
      answer->overview, all_commands ? findings : &(ks_findings){measured, measured != NULL, 0});
}

static const char *say_changes(const ks_answer *answer, size_t count, double before,
                               const ks_gain *last) {
  static const char *const counts[KS_MOST_SHOWN] = {"One change", "Two changes", "Three changes"};
  const ks_overview *overview = answer->overview;
  ks_text text = {.job = overview->job};
  double mean = ks_per_gpu_step(overview, overview->usage.span);
  ks_text_printf(&text, " %s would ", counts[count - 1]);
  // A replay is of the whole job, which may be longer than the headline's mean GPU.
  if (last->of_step == (overview->turns > 0) && fabs(before - mean) <= mean / 100)
    ks_text_printf(&text, "make it");
  else
    ks_text_printf(&text, "take %s from %s to",
                   last->of_step        ? "a step"
                   : overview->gpus > 1 ? "the whole job"
                                        : "the run",
                   KS_NS(before));
  ks_text_printf(&text, " about %s", KS_NS(last->after));
  size_t all = 0;
  for (const ks_finding *own = answer->findings.items; own < KS_END(&answer->findings); own++) {
    if (own->is_priced) all++, last = &own->gain;
  }
  if (all > count) ks_text_printf(&text, ", and the whole plan %s", KS_NS(last->after));
  ks_text_printf(&text, ".");
  return ks_text_finish(&text);
}

const char *ks_say_prospect(const ks_answer *answer) {
  const ks_overview *overview = answer->overview;
  const ks_gain *last = NULL;
  size_t count = 0;
  double saved = 0;
  if (!answer->shown_count && is_trifle(overview)) return " That is too little to tune.";
  for (size_t i = 0; i < answer->shown_count; i++) {
    if (answer->shown[i]->is_priced) last = &answer->shown[i]->gain, saved += last->saved, count++;
  }
  if (last) return say_changes(answer, count, last->after + saved, last);
  bool doubted = overview->has_lost_rows || overview->has_clock_offset || overview->doubts_exposure;
  return !answer->shown_count && !doubted &&
                 ks_percent(overview->usage.compute, overview->usage.span) >= BUSY_PCT
             ? " The run is healthy."
             : "";
}

static bool profiles_kernel(const ks_finding *own) {
  return own->fix == KS_MEASURE && own->next_command && ks_is_kind(own, "hot_kernel");
}

const char *ks_how_of(const ks_finding *finding) {
  return profiles_kernel(finding) ? finding->next_command
         : finding->title         ? finding->how
                                  : finding->advice;
}

static bool add_row(const ks_answer *answer, ks_block *list, const ks_finding *own) {
  ks_job *job = answer->review.job;
  const ks_gain *gain = &own->gain;
  bool profiles = profiles_kernel(own);
  const char *title = profiles ? ks_format(job, "Measure %s", own->kernel->label) : own->title;
  const char *outcome = own->is_priced ? ks_say_saving(job, gain) : NULL;
  if (outcome) outcome = ks_format(job, "saves %s  \xE2\x86\x92  %s", outcome, KS_NS(gain->after));
  const char *summary =
      profiles ? ks_format(job, "It takes %s, and the recording does not show what bounds it.",
                           ks_say_cost(&answer->review, (double)own->kernel->total))
               : own->summary;
  return KS_ADD_ROW(list, title, outcome, summary, ks_how_of(own), ks_fix_name_of(own->fix),
                    own->kind, own->is_priced ? gain->saved : NAN,
                    own->is_priced ? gain->after : NAN,
                    own->is_priced ? gain->after + gain->saved - gain->most : NAN,
                    own->is_priced ? gain->after + gain->saved - gain->least : NAN,
                    own->culprit.code.name, own->remark);
}

static const char *joint(size_t number, size_t count) {
  return !number ? "" : number + 1 < count ? ", " : " and ";
}

// NULL where no gain that is shown would be much different.
static const char *say_unprofiled(const ks_answer *answer) {
  const ks_finding *priced[KS_MOST_SHOWN];
  size_t count = 0, skewed = 0;
  for (size_t i = 0; i < answer->shown_count; i++) {
    if (answer->shown[i]->unprofiled_after > 0) priced[count++] = answer->shown[i];
    skewed += ks_profiler_skews(answer->shown[i]);
  }
  if (!skewed || !count) return NULL;
  ks_text text = {.job = answer->review.job};
  ks_text_printf(&text, "Without the profiler %s may save ", count > 1 ? "they" : "it");
  for (size_t i = 0; i < count; i++)
    ks_text_printf(&text, "%s%s", joint(i, count), KS_NS(priced[i]->unprofiled_gain));
  ks_text_printf(&text, ", and leave %s.", KS_NS(priced[count - 1]->unprofiled_after));
  return ks_text_finish(&text);
}

static const char *say_inflated(const ks_answer *answer) {
  ks_job *job = answer->review.job;
  size_t inflated[KS_MOST_SHOWN], count = 0;
  ks_text numbers = {.job = job};
  for (size_t i = 0; i < answer->shown_count; i++) {
    if (answer->shown[i]->is_inflated) inflated[count++] = i + 1;
  }
  for (size_t i = 0; i < count; i++)
    ks_text_printf(&numbers, "%s%zu", joint(i, count), inflated[i]);
  return count ? ks_format(job, "Some of what %s %s %s is profiler overhead.",
                           count > 1 ? "fixes" : "fix", ks_text_finish(&numbers),
                           count > 1 ? "save" : "saves")
               : NULL;
}

static bool add_remarks(const ks_answer *answer) {
  ks_job *job = answer->review.job;
  const char *unprofiled = say_unprofiled(answer);
  KS_TRY(ks_add_remark(answer->document, "inflated", "Caution",
                       unprofiled ? unprofiled : say_inflated(answer)));
  for (size_t i = 0; i < answer->shown_count; i++) {
    KS_TRY(ks_add_remark(answer->document, "instead", ks_format(job, "Fix %zu", i + 1),
                         answer->shown[i]->instead));
  }
  return true;
}

// From today's step down to the planned one.
static bool add_waterfall(const ks_answer *answer) {
  const ks_findings *findings = &answer->findings;
  ks_job *job = answer->review.job;
  ks_block *levels = NULL;
  double after = 0;
  size_t number = 0;
  for (const ks_finding *own = findings->items; own < KS_END(findings); own++) {
    const ks_gain *gain = &own->gain;
    double from = gain->after + gain->saved;
    if (!own->is_priced) continue;
    if (!levels) {
      const char *caveat = ks_graph_caveat(answer->overview->graph);
      levels = KS_ADD_BLOCK(
          answer->document, KS_WATERFALL, "waterfall",
          gain->of_step ? "name:The plan" KS_WATERFALL_COLUMNS("A step")
                        : "name:The plan" KS_WATERFALL_COLUMNS("In all"),
          .section = "findings",
          .note = ks_format(job,
                            "Each fix is priced after those above it, by a replay of the "
                            "recording. A line spans the times that it may come to.%s%s",
                            caveat ? " " : "", caveat ? caveat : ""));
      KS_TRY(KS_ADD_ROW(levels, "Today", NAN, from));
    }
    KS_TRY(KS_ADD_ROW(levels, ks_format(job, "%zu. %s", ++number, own->title),
                      ks_say_saving(job, gain), after = gain->after, from, from - gain->most,
                      from - gain->least));
  }
  return !levels ||
         KS_ADD_ROW(levels, "Planned",
                    ks_format(job, "%s", KS_NS(ks_block_number(levels, 0, "time_ns") - after)),
                    after);
}

// Where a fix is shown with no gain.
static const char *say_why_unpriced(const ks_answer *answer) {
  const char *caveat = ks_graph_caveat(answer->overview->graph);
  for (size_t i = 0; i < answer->shown_count; i++) {
    const ks_finding *own = answer->shown[i];
    if (own->title && !own->is_priced && !own->leads && !ks_graph_predicts(answer->overview->graph))
      return ks_format(answer->review.job, "This recording is not enough to predict a gain.%s%s",
                       caveat ? " " : "", caveat ? caveat : "");
  }
  return NULL;
}

bool ks_answer_plan(ks_answer *answer) {
  const char *unpriced = say_why_unpriced(answer);
  if (answer->document->for_page)
    return add_waterfall(answer) &&
           (!unpriced || KS_ADD_ROW(KS_ADD_BLOCK(answer->document, KS_PARAGRAPHS, "unpriced",
                                                 "text", .section = "findings"),
                                    unpriced));
  ks_block *list = KS_ADD_BLOCK(answer->document, KS_PLAN, "plan",
                                "title, outcome, summary, how; fix, kind, saved_per_step_ns, "
                                "step_after_ns, low_ns, high_ns, code, remark");
  for (size_t i = 0; i < answer->shown_count; i++) KS_TRY(add_row(answer, list, answer->shown[i]));
  // Programs also get the fixes that the screen has no room for.
  const ks_finding *later = answer->shown_count ? answer->shown[answer->shown_count - 1] + 1 : NULL;
  for (; later && answer->document->for_programs && later < KS_END(&answer->findings); later++)
    KS_TRY(!later->is_priced || add_row(answer, list, later));
  return list && add_remarks(answer) &&
         ks_add_remark(answer->document, "unpriced", "Gain", unpriced);
}
