// The few findings to act on first, and what they come to.
#include "findings/answer/answer.h"
#include "findings/ncu_command.h"
#include "findings/plan/planned.h"

// What was only seen is shown if it is about this much of the time; beside fixes, about as much as
// they save, up to the second.
enum { LEAST_SHOWN_PCT = 5, LEAST_BESIDE_FIXES_PCT = 25 };

// A GPU that computes for this much of the time is not kept waiting.
enum { BUSY_PCT = 85 };

static bool is_worth_showing(const ks_answer *answer, const ks_finding *finding) {
  const ks_finding *last = answer->shown_count ? answer->shown[answer->shown_count - 1] : NULL;
  // Where the host has nearly all of the run, the GPU's part is not worth a change.
  KS_TRY(!last || !ks_is_kind(last, KS_START_UP));
  if (finding->leads || finding->title) return true;
  KS_TRY(finding->fix != KS_NO_FIX && !ks_is_kind(finding, KS_START_UP));
  for (size_t i = 0; i < answer->shown_count; i++) KS_TRY(answer->shown[i]->fix != finding->fix);
  if (last && !finding->kernel) return finding->impact_pct >= LEAST_BESIDE_FIXES_PCT;
  double saved_pct = 0;
  for (size_t i = 0; i < answer->shown_count; i++) {
    const ks_finding *own = answer->shown[i];
    if (own->is_priced)
      saved_pct += (100 - saved_pct) * own->gain.saved / (own->gain.saved + own->gain.after);
  }
  return finding->impact_pct >=
         (last ? fmin(fmax(saved_pct, 2 * LEAST_SHOWN_PCT), LEAST_BESIDE_FIXES_PCT)
               : LEAST_SHOWN_PCT);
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

const char *ks_say_prospect(const ks_answer *answer) {
  static const char *const counts[KS_MOST_SHOWN] = {"One change", "Two changes", "Three changes"};
  const ks_overview *overview = answer->overview;
  const ks_finding *last = NULL;
  size_t count = 0;
  for (size_t i = 0; i < answer->shown_count; i++) {
    if (answer->shown[i]->is_priced) last = answer->shown[i], count++;
  }
  if (last)
    return ks_format(overview->job, " %s would make %s about %s.", counts[count - 1],
                     last->gain.of_step && !overview->turns ? "a step" : "it",
                     KS_NS(last->gain.after));
  bool doubted = overview->has_lost_rows || overview->has_clock_offset || overview->doubts_exposure;
  return !answer->shown_count && !doubted &&
                 ks_percent(overview->usage.compute, overview->usage.span) >= BUSY_PCT
             ? " The run is healthy."
             : "";
}

static bool add_row(const ks_answer *answer, ks_block *list, const ks_finding *own) {
  ks_job *job = answer->review.job;
  const ks_gain *gain = &own->gain;
  bool profiles = own->fix == KS_MEASURE && own->next_command && ks_is_kind(own, "hot_kernel");
  const char *title = profiles ? ks_format(job, "Measure %s", own->kernel->label) : own->title;
  const char *outcome = own->is_priced ? ks_say_saving(job, gain) : NULL;
  if (outcome) outcome = ks_format(job, "saves %s  \xE2\x86\x92  %s", outcome, KS_NS(gain->after));
  const char *summary =
      profiles ? ks_format(job, "It takes %s, and the recording does not show what bounds it.",
                           ks_say_cost(&answer->review, (double)own->kernel->total))
               : own->summary;
  return KS_ADD_ROW(list, title, outcome, summary,
                    profiles ? own->next_command
                    : title  ? own->how
                             : own->advice,
                    ks_fix_name_of(own->fix), own->kind, own->is_priced ? gain->saved : NAN,
                    own->is_priced ? gain->after : NAN,
                    own->is_priced ? gain->after + gain->saved - gain->most : NAN,
                    own->is_priced ? gain->after + gain->saved - gain->least : NAN,
                    own->culprit.code.name, own->remark);
}

bool ks_answer_plan(ks_answer *answer) {
  if (answer->document->for_page) return true;
  ks_block *list = KS_ADD_BLOCK(answer->document, KS_PLAN, "plan",
                                "title, outcome, summary, how; fix, kind, saved_per_step_ns, "
                                "step_after_ns, low_ns, high_ns, code, remark");
  for (size_t i = 0; i < answer->shown_count; i++) KS_TRY(add_row(answer, list, answer->shown[i]));
  // Programs also get the fixes that the screen has no room for.
  const ks_finding *later = answer->shown_count ? answer->shown[answer->shown_count - 1] + 1 : NULL;
  for (; later && answer->document->for_programs && later < KS_END(&answer->findings); later++)
    KS_TRY(!later->is_priced || add_row(answer, list, later));
  return list;
}
