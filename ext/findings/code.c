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

static bool is_kind(const ks_finding *finding, const char *kinds) {
  return ks_list_find(kinds, ks_slice_of(finding->kind)) >= 0;
}

static ks_time_choice time_of(const ks_finding *finding) {
  if (finding->kernel) return (ks_time_choice){KS_ALL_WORK, .kernel = finding->kernel->name};
  if (finding->category) return (ks_time_choice){KS_ALL_WORK, .category = finding->category};
  if (finding->phase) return (ks_time_choice){KS_ALL_WORK, KS_ALL_CAUSES, .phase = finding->phase};
  if (ks_slice_starts(ks_slice_of(finding->kind), "idle_"))
    return (ks_time_choice){.causes = 1U << finding->mend.cause};
  if (is_kind(finding, "launch_bound"))
    return (ks_time_choice){.causes =
                                1 << KS_CAUSE_HOST | 1 << KS_CAUSE_LAUNCH | 1 << KS_CAUSE_API};
  if (is_kind(finding, "pageable_copies, exposed_copies"))
    return (ks_time_choice){.work = 1 << KS_COPY};
  return (ks_time_choice){.work = is_kind(finding, "exposed_comm") ? 1 << KS_COMMUNICATION : 0};
}

static bool is_worth_naming(const ks_overview *overview, const ks_finding *finding) {
  const char *code = finding->culprit.code.name;
  unsigned languages = overview->whose.languages;
  KS_TRY(code && finding->culprit.code.pct >= LEAST_NAMED_PCT && strcmp(code, "main") != 0);
  // No code delays work that is queued, and the CPU samples have a sentence of their own.
  KS_TRY(!is_kind(finding, "idle_queued, idle_unknown, idle_migration"));
  if (is_kind(finding, "idle_host")) return languages & KS_IN_PYTHON;
  // A directive's kernel is named after it, and the code that replays a graph is not its kernels'.
  return !(finding->kernel && languages & (KS_IN_OPENACC | KS_IN_OPENMP) && !strchr(code, '.')) &&
         !(time_of(finding).work & 1 << KS_COMPUTE && overview->whose.is_mostly_uncaptured);
}

static void name_in_sentences(ks_review *review, ks_finding *finding) {
  const ks_overview *overview = review->overview;
  const ks_culprit *own = &finding->culprit;
  const ks_wait_sites *waits = &overview->whose.waits;
  bool of_host = is_kind(finding, "idle_host");
  if (is_kind(finding, "idle_sync, idle_copy") && waits->count) {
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
  if (!of_host) return;
  finding->advice = "Speed up that code, or let it run while the GPU works; time_by('cause,code') "
                    "lists the rest.";
  finding->next_command = NULL;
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
