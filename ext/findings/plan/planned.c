#include "findings/plan/planned.h"

#include "findings/code.h"
#include "findings/plan/plan.h"

const char *ks_say_saving(ks_job *job, const ks_gain *gain) {
  double least = gain->least < gain->saved / 1000 ? 0 : gain->least;
  ks_short_text saved = ks_format_ns(gain->saved),
                bounds[] = {ks_format_ns(least), ks_format_ns(gain->most)};
  char *unit = strchr(saved.text, ' '), *low = strchr(bounds[0].text, ' '),
       *high = strchr(bounds[1].text, ' ');
  if (least == 0 || strcmp(low, high) == 0) *low = 0;
  if (!*low && strcmp(unit, high) == 0) *high = 0;
  return ks_format(job, "%s (%s to %s)", saved.text, bounds[0].text, bounds[1].text);
}

bool ks_profiler_skews(const ks_finding *fix) {
  enum { LEAST_PCT = 10 };  // of the time before the fix
  return fix->unprofiled_after > 0 && 100 * fabs(fix->unprofiled_gain - fix->gain.saved) >=
                                          LEAST_PCT * (fix->gain.after + fix->gain.saved);
}

static bool rests_on(const ks_proposal *proposal, ks_fix_name fix, const ks_finding *finding) {
  KS_TRY(ks_is_kind(finding, ks_fixes[fix]->kinds) && !finding->title);
  if (ks_is_kind(finding, "costly_phase")) return finding->fix == fix;
  return !finding->kernel || ks_touches_kernel(proposal, finding->kernel);
}

// Much lost time that the whole plan leaves nearly as it is must still be told.
static bool outlasts_plan(const ks_plan *plan, const ks_finding *finding) {
  enum { MUCH_PCT = 10 };
  KS_TRY(plan->is_priced && finding->impact_pct >= MUCH_PCT && !finding->kernel &&
         !ks_is_kind(finding, "dominant_category, costly_phase"));
  double left = plan->count ? ks_outcome_time(plan->steps[plan->count - 1].after) /
                                  ks_outcome_time(plan->steps->before)
                            : 1;
  return 100 * (1 - left) < finding->impact_pct / 4;
}

// Takes its evidence out of the findings, and its kind from the biggest that says more than that a
// kernel is hot. Returns that one's advice, or NULL.
static const char *take_evidence(ks_review *review, const ks_plan *plan,
                                 const ks_proposal *proposal, ks_finding *fix) {
  ks_findings *findings = review->findings;
  ks_text evidence = {.job = review->job};
  const char *advice = NULL;
  size_t kept = 0;
  for (const ks_finding *own = findings->items; own < KS_END(findings); own++) {
    if (!rests_on(proposal, fix->fix, own) || outlasts_plan(plan, own)) {
      findings->items[kept++] = *own;
      continue;
    }
    if (!advice || (ks_is_kind(fix, "hot_kernel") && !ks_is_kind(own, "hot_kernel"))) {
      fix->kind = own->kind, advice = own->advice;
      if (own->kernel) fix->kernel = own->kernel;
      if (!proposal->kernel_times)
        fix->impact = own->impact, fix->impact_pct = own->impact_pct,
        fix->evidence_sql = own->evidence_sql;
    }
    if (!fix->next_command && !fix->example.series && (!own->kernel || own->kernel == fix->kernel))
      fix->next_command = own->next_command, fix->example = own->example;
    ks_text_printf(&evidence, "%s%s", evidence.size ? " " : "", own->summary);
  }
  findings->count = kept;
  fix->evidence = evidence.size ? ks_text_finish(&evidence) : NULL;
  return advice;
}

static const char *say_instead(ks_job *job, const ks_plan_step *step) {
  ks_text text = {.job = job};
  ks_text_printf(&text, "If that cannot be done, %s", ks_fix_name_of(step->instead));
  for (ks_fix_name name = 0; name < KS_FIX_COUNT; name++) {
    if (step->with_instead & KS_FIX(name)) ks_text_printf(&text, " with %s", ks_fix_name_of(name));
  }
  ks_text_printf(&text, " saves about %s.", KS_NS(step->saved_instead));
  return ks_text_finish(&text);
}

static void set_gain(const ks_review *review, const ks_plan_step *step, const ks_proposal *proposal,
                     ks_finding *fix) {
  double before = ks_outcome_time(step->before), after = ks_outcome_time(step->after);
  ks_text remark = {.job = review->job};
  fix->is_priced = true;
  // A profiler's cycles are replayed side by side, so their span is that of one.
  const ks_overview *overview = review->overview;
  double in_all = overview->turns && overview->devices > overview->gpus
                      ? (before - after) * (double)overview->turns / (double)overview->gpus
                      : (double)(step->before.span - step->after.span);
  fix->gain = (ks_gain){llround(fmin(in_all, (double)KS_TIME_LIMIT)),
                        before - after,
                        fmax(before - step->range.high, 0),
                        before - step->range.low,
                        after,
                        !isnan(step->before.step)};
  fix->basis = ks_say_basis(proposal);
  fix->is_inflated = proposal->of_host && ks_host_is_inflated(&overview->overhead);
  if (step->instead != KS_NO_FIX) fix->instead = say_instead(review->job, step);
  if (step->range.unprofiled_after > 0)
    fix->unprofiled_gain = fmax(step->range.unprofiled_gain, 0),
    fix->unprofiled_after = step->range.unprofiled_after;
  if (ks_profiler_skews(fix))
    ks_text_printf(&remark, "Without the profiler it may save about %s.",
                   KS_NS(fix->unprofiled_gain));
  else if (fix->is_inflated)
    ks_text_printf(&remark, "Some of that is profiler overhead.");
  if (fix->instead) ks_text_printf(&remark, "%s%s", remark.size ? " " : "", fix->instead);
  fix->remark = remark.size ? ks_text_finish(&remark) : NULL;
}

static const char *advise(const ks_review *review, const ks_finding *fix, const char *more) {
  const char *gain = fix->is_priced ? ks_say_saving(review->job, &fix->gain) : "";
  ks_text text = {.job = review->job};
  ks_text_printf(&text, "%s. %s%s", fix->title, fix->how,
                 fix->how[strlen(fix->how) - 1] == '.' ? "" : ".");
  if (gain && *gain)
    ks_text_printf(&text, " That saves %s of %s of %s.", gain,
                   fix->gain.of_step ? "a step" : "a span",
                   KS_NS(fix->gain.after + fix->gain.saved));
  if (fix->remark) ks_text_printf(&text, " %s", fix->remark);
  if (more) ks_text_printf(&text, " %s", more);
  return ks_text_finish(&text);
}

static bool add_fix(ks_review *review, const ks_plan *plan, const ks_plan_step *step,
                    const ks_proposal *proposal) {
  const ks_overview *overview = review->overview;
  size_t count;
  int64_t impact = llround(fmin(proposal->stake, (double)overview->usage.span));
  ks_finding fix = {.kind = ks_fix_name_of(step->fix),
                    .fix = step->fix,
                    .impact = impact,
                    .impact_pct = ks_percent(impact, overview->usage.span),
                    .summary = proposal->summary,
                    .evidence_sql = ks_evidence_sql(overview, ks_fixes[step->fix]->evidence),
                    .how = proposal->how,
                    .kernel = ks_most_touched(proposal, &count),
                    .whose = proposal->whose,
                    .title = proposal->title};
  const char *advice = take_evidence(review, plan, proposal, &fix);
  if (plan->is_priced) set_gain(review, step, proposal, &fix);
  fix.advice = advise(review, &fix, proposal->keeps_advice ? advice : NULL);
  return ks_job_ok(review->job) && ks_name_place(review, &fix, proposal->place) &&
         KS_PUSH(review->job, review->findings, fix);
}

static bool is_planned(const ks_plan *plan, ks_fix_name fix) {
  for (size_t i = 0; i < plan->count; i++) {
    if (plan->steps[i].fix == fix) return true;
  }
  return false;
}

// False for one that goes, since its fix saves next to nothing.
static bool settle(const ks_proposals *proposals, const ks_plan *plan, ks_finding *finding) {
  for (ks_fix_name name = 0; finding->kernel && name < KS_FIX_COUNT; name++) {
    if (ks_is_advised(&proposals->all[name]) && rests_on(&proposals->all[name], name, finding)) {
      finding->fix = name;
      break;
    }
  }
  if (finding->title || finding->leads || finding->fix >= KS_FIX_COUNT) return true;
  const ks_proposal *proposal = &proposals->all[finding->fix];
  bool is_futile = plan->futile & KS_FIX(finding->fix) && rests_on(proposal, finding->fix, finding);
  // Without steps it may be of the run's start, which fixes leave alone.
  KS_TRY(!is_futile || outlasts_plan(plan, finding) ||
         (!proposals->review->overview->turns && !finding->kernel));
  if (is_futile || (outlasts_plan(plan, finding) && is_planned(plan, finding->fix))) {
    finding->fix = KS_MEASURE;
  } else if (proposal->objection && strcmp(proposal->objection, KS_NEEDS_LOOP) != 0) {
    finding->advice =
        ks_format(proposals->review->job, "The usual fix, %s, is not advised, since %s.",
                  ks_fix_name_of(finding->fix), proposal->objection);
    finding->fix = KS_MEASURE;
  } else if (!finding->kernel || ks_touches_kernel(proposal, finding->kernel)) {
    finding->how = proposal->how;
    if (finding->kernel)
      finding->advice = ks_format(proposals->review->job, "%s.", proposal->title);
  }
  return true;
}

bool ks_findings_plan(ks_review *review) {
  enum { MOST_PCT = 50 };  // such a loss matters more than a plan that leaves it
  ks_findings *findings = review->findings;
  ks_proposals *proposals = ks_alloc(review->job, 1, sizeof *proposals);
  ks_plan plan;
  KS_TRY(proposals && ks_proposals_make(proposals, review, true) && ks_plan_make(&plan, proposals));
  for (const ks_plan_step *step = plan.steps; step < plan.steps + plan.count; step++)
    KS_TRY(add_fix(review, &plan, step, &proposals->all[step->fix]));
  size_t kept = 0;
  for (ks_finding *own = findings->items; own < KS_END(findings); own++) {
    if (!settle(proposals, &plan, own)) continue;
    own->leads |= !own->title && own->impact_pct >= MOST_PCT &&
                  (outlasts_plan(&plan, own) ||
                   (!plan.is_priced && plan.count && ks_is_kind(own, "idle_unknown")));
    findings->items[kept++] = *own;
  }
  findings->count = kept;
  return ks_job_ok(review->job);
}
