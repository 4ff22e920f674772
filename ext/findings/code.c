#include "findings/code.h"

#include "findings/sampled/host_code.h"

// A smaller share is not worth a word, and a bigger one is all of it.
enum { LEAST_NAMED_PCT = 10, ALL_PCT = 99 };

const char *ks_say_code(const ks_overview *overview, const char *code) {
  const char *colon = strchr(code, ':'), *text;
  while (colon && !ks_is_digit(colon[1])) colon = strchr(colon + 1, ':');
  const char *function = colon ? strchr(colon, ' ') : NULL;
  if (function && overview->whose.has_first_lines) {
    const char *class = ks_class_of_code(&overview->whose, code);
    text = ks_format(overview->job, "in %s%s%s (%.*s)", class ? class : "", class ? "." : "",
                     function + 1, (int)(function - code), code);
  } else {
    text = ks_format(overview->job, "%s %s",
                     colon || ks_slice_starts(ks_slice_of(code), "line ") ? "at" : "in", code);
  }
  return text ? text : "";
}

const char *ks_say_wait(const ks_overview *overview, const ks_wait_site *wait) {
  const char *text =
      ks_format(overview->job, "%s%s%s", wait->op ? wait->op : wait->call, wait->code ? " " : "",
                wait->code ? ks_say_code(overview, wait->code) : "");
  return text ? text : "";
}

const char *ks_say_longest_wait(const ks_overview *overview) {
  const ks_wait_sites *waits = &overview->whose.waits;
  const char *text = waits->count ? ks_format(overview->job, ", the longest %s",
                                              ks_say_wait(overview, waits->items))
                                  : "";
  return text ? text : "";
}

static ks_time_choice time_of(const ks_finding *finding) {
  bool has_own = finding->whose.work || finding->whose.causes;
  return has_own || !finding->kernel
             ? finding->whose
             : (ks_time_choice){KS_ALL_WORK, .kernel = finding->kernel->name};
}

static bool is_worth_naming(const ks_overview *overview, const ks_finding *finding) {
  const char *code = finding->culprit.code.name;
  unsigned languages = overview->whose.languages;
  KS_TRY(code && finding->culprit.code.pct >= LEAST_NAMED_PCT && strcmp(code, "main") != 0);
  // No code delays work that is queued, and the CPU samples have a sentence of their own.
  KS_TRY(!ks_is_kind(finding, "idle_queued, idle_unknown, idle_migration"));
  if (ks_is_kind(finding, "idle_host")) return languages & KS_IN_PYTHON;
  // A directive's kernel is named after it, and the code that replays a graph is not its kernels'.
  return !(finding->kernel && languages & (KS_IN_OPENACC | KS_IN_OPENMP) && !strchr(code, '.')) &&
         !(time_of(finding).work & 1 << KS_COMPUTE && overview->whose.is_mostly_uncaptured);
}

static void name_in_sentences(ks_review *review, ks_finding *finding) {
  const ks_overview *overview = review->overview;
  const ks_culprit *own = &finding->culprit;
  const ks_wait_sites *waits = &overview->whose.waits;
  bool of_host = ks_is_kind(finding, "idle_host");
  if (ks_is_kind(finding, "idle_sync, idle_copy") && waits->count) {
    ks_finding_add_clause(review, finding,
                          ks_format(review->job, "the host waits longest for %s",
                                    ks_say_wait(overview, waits->items)));
    return;
  }
  if (!is_worth_naming(overview, finding)) return;
  const char *place = ks_say_code(overview, own->code.name);
  ks_finding_add_clause(review, finding,
                        ks_format(review->job, "%s of that time is %s%s",
                                  own->code.pct >= ALL_PCT ? "all" : KS_PERCENT(own->code.pct, 100),
                                  time_of(finding).causes ? "" : "launched ", place));
  if (!of_host || ks_rests(overview)) return;
  finding->advice = "Speed up that code, or let it run while the GPU works; time_by('cause,code') "
                    "lists the rest.";
  finding->next_command = NULL;
}

const char *ks_idle_phase(const ks_overview *overview) {
  const ks_groups *phases = &overview->phases;
  for (const ks_group *own = phases->all.items; own < KS_END(&phases->all); own++) {
    if (own->sums->idle_ns > overview->usage.idle / 2)
      return ks_time_value(phases, own, KS_BY_PHASE);
  }
  return NULL;
}

bool ks_name_place(const ks_review *review, ks_finding *fix, const char *otherwise) {
  const ks_overview *overview = review->overview;
  const ks_culprit *own = &fix->culprit;
  ks_time_choice dispatch = {.causes = 1 << KS_CAUSE_HOST | 1 << KS_CAUSE_LAUNCH};
  KS_TRY(!overview->whose.times.all.count ||
         ks_culprit_of(&fix->culprit, &overview->whose,
                       fix->fix == KS_GRAPHS ? dispatch : time_of(fix)));
  if (fix->fix == KS_NO_SYNC && overview->whose.waits.count)
    fix->culprit = (ks_culprit){.code.name = overview->whose.waits.items->code};
  const char *phase = fix->whose.causes & 1 << KS_CAUSE_HOST ? ks_idle_phase(overview) : NULL;
  const char *place = (fix->whose.work || fix->whose.causes) && is_worth_naming(overview, fix)
                          ? ks_say_code(overview, own->code.name)
                          : NULL;
  if (place && own->code.pct < ALL_PCT)
    place = ks_format(review->job, "%s %s", KS_PERCENT(own->code.pct, 100), place);
  if (!place && phase) place = ks_format(review->job, "in '%s'", phase);
  if (!place) place = otherwise;
  if (place)
    fix->summary =
        ks_format(review->job, "%.*s, %s.", (int)strlen(fix->summary) - 1, fix->summary, place);
  return ks_job_ok(review->job);
}

bool ks_findings_name_code(ks_review *review) {
  const ks_whose *whose = &review->overview->whose;
  for (ks_finding *finding = review->findings->items;
       whose->times.all.count && finding < KS_END(review->findings); finding++) {
    KS_TRY(ks_culprit_of(&finding->culprit, whose, time_of(finding)));
    name_in_sentences(review, finding);
  }
  return ks_job_ok(review->job);
}
