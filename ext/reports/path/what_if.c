#include <math.h>

#include "analysis/loop.h"
#include "analysis/path/caveat.h"
#include "analysis/path/changes/targets.h"
#include "analysis/path/shares.h"
#include "findings/plan/proposals.h"
#include "reports/overview_arguments.h"
#include "reports/path/shared.h"

static bool find_limit(const ks_replay *replay, const char **limit) {
  const ks_graph *graph = replay->change->graph;
  ks_path_shares shares;
  KS_TRY(ks_path_sum(graph, replay, false, &shares));
  if (!shares.count) return true;
  const ks_path_share *top = shares.items;
  if (top->kind == KS_ON_HOST && strcmp(top->label, KS_NO_RANGE) != 0) {
    *limit = ks_format(graph->job, "host, in '%s'", top->label);
  } else if (top->kind == KS_ON_HOST || top->kind == KS_ON_LATENCY) {
    *limit = ks_path_kind_name(top->kind);
  } else {
    *limit = top->label;
  }
  return *limit != NULL;
}

// Fixes stand on an overview, and on the graph that the findings have.
static ks_proposals *read_proposals(ks_query *query, unsigned needs) {
  ks_overview *overview = ks_alloc(query->job, 1, sizeof *overview);
  ks_review *review = ks_alloc(query->job, 1, sizeof *review);
  ks_proposals *proposals = ks_alloc(query->job, 1, sizeof *proposals);
  if (!overview || !review || !proposals) return NULL;
  *overview = (ks_overview){.views.needs = needs, .replays = true, .names_code = true};
  if (!ks_prepare_overview(query, "profile", overview) || !ks_overview_load(overview) ||
      !ks_overview_build_graph(overview))
    return NULL;
  *review = ks_review_of(overview);
  return ks_proposals_make(proposals, review, false) ? proposals : NULL;
}

static const char *say_matches(ks_job *job, const ks_proposals *proposals, ks_fix_set fixes,
                               const char *targets) {
  ks_text text = {.job = job};
  for (ks_fix_name name = 0; name < KS_FIX_COUNT; name++) {
    if (!(fixes & KS_FIX(name))) continue;
    const ks_proposal *own = &proposals->all[name];
    ks_text_printf(&text, "%s%s", text.size ? " " : "", ks_fix_name_of(name));
    if (!(own->stake > 0))
      ks_text_printf(&text, " changes nothing, since %s.", ks_fixes[name]->lacking);
    if (own->stake > 0) ks_text_printf(&text, ": %s", own->summary);
    if (own->stake > 0 && own->objection)
      ks_text_printf(&text, " It is not advised, since %s.", own->objection);
  }
  ks_text_printf(&text, "%s%s", text.size && *targets ? " " : "", targets);
  return ks_text_finish(&text);
}

static bool run(ks_query *query) {
  ks_targets targets;
  KS_TRY(ks_targets_read(&targets, query->job, ks_argument_text(query, "target"),
                         ks_argument_number(query, "factor", NAN), KS_FIX_NAMES));
  const char *ncu = ks_argument_text(query, "ncu");
  if (ncu && !targets.words)
    return ks_fail(query->job,
                   "ncu '%s' helps to price a fix, and the target names none; leave it out", ncu);
  ks_proposals *proposals = targets.words ? read_proposals(query, targets.needs) : NULL;
  KS_TRY(proposals || !targets.words);
  ks_fix_set fixes = proposals ? ks_complete_fixes(proposals, targets.words) : 0;
  ks_change scaled = {.graph = proposals
                                   ? proposals->survey.graph
                                   : ks_read_graph(query, targets.needs, KS_LIMITING_FILES, true)};
  const ks_graph *graph = scaled.graph;
  const char *matched, *limit = NULL;
  KS_TRY(graph && ks_targets_apply(&targets, &scaled, &matched));
  size_t outlooks = fixes && ks_any_column_wanted(query, "low_ns, high_ns") ? KS_OUTLOOKS : 1;
  ks_change changes[KS_OUTLOOKS] = {{.graph = graph}, {.graph = graph}, {.graph = graph}};
  for (ks_outlook outlook = 0; outlook < outlooks; outlook++)
    KS_TRY((!fixes || ks_add_fixes(&changes[outlook], proposals, fixes, fixes, outlook)) &&
           ks_change_add(&changes[outlook], &scaled));
  ks_replay replay;
  ks_prediction others[KS_OUTLOOKS - 1];
  KS_TRY(ks_replay_make(&replay, changes) && ks_predict(changes + 1, outlooks - 1, others));
  if (replay.prediction.failed)
    return ks_fail(query->job, "the run would change by decades; use a smaller factor");
  KS_TRY(!ks_column_wanted(query, "next_limit") || find_limit(&replay, &limit));
  ks_outcome before = ks_outcome_of(graph, graph->body.bounds), after = replay.prediction.outcome;
  ks_priced priced = {proposals, 0, outlooks > 1 ? fixes : 0, &scaled,
                      .before = ks_outcome_time(before)};
  for (size_t i = 0; i < KS_OUTLOOKS; i++)
    priced.after[i] = ks_outcome_time(i && i < outlooks ? others[i - 1].outcome : after);
  ks_time_range range;
  KS_TRY(ks_find_ranges(&range, &priced, 1));
  ks_row_integer(query, before.span);
  ks_row_integer(query, after.span);
  ks_row_integer(query, before.span - after.span);
  ks_row_real(query, ks_percent(before.span - after.span, before.span));
  ks_row_real(query, before.step);
  ks_row_real(query, after.step);
  ks_row_text(query, limit);
  ks_row_text(query, ks_graph_caveat(graph));
  ks_row_text(query, say_matches(query->job, proposals, fixes, matched));
  ks_row_text(query, ks_chosen_kind(graph->all));
  ks_row_real(query, range.low);
  ks_row_real(query, range.high);
  return ks_row_end(query);
}

static const ks_column columns[] = {
    KS_COLUMN("span_ns", INTEGER,
              "The time of the selected steps, or from the first selected operation to the last."),
    KS_COLUMN("predicted_ns", INTEGER, "span_ns after the change."),
    KS_COLUMN("saved_ns", INTEGER,
              "The difference, over all the selected steps; negative for a loss."),
    KS_COLUMN("saved_pct", REAL, "saved_ns as a share of the span."),
    KS_COLUMN("step_ns", REAL, "The mean step; NULL without steps."),
    KS_COLUMN("predicted_step_ns", REAL, "The mean step after the change."),
    KS_COLUMN("next_limit", TEXT, "What then has most of the critical path."),
    KS_COLUMN("caveat", TEXT, "What was inferred or is left out, where it matters; else NULL."),
    KS_COLUMN("matched", TEXT, "What each target is in this recording."),
    KS_COLUMN("step_kind", TEXT,
              "The kind of step that it is of, where there are several: that with most time, "
              "unless steps names another."),
    KS_COLUMN("low_ns", REAL,
              "The low end of the likely range of the predicted step; without steps, of the span."),
    KS_COLUMN("high_ns", REAL, "The high end of that range."),
    {0},
};

static const ks_argument arguments[] = {
    KS_REQUIRED("target", KS_TEXT,
                "What changes: a fix, such as 'graphs', or " KS_TARGETS
                ". Or a list of fixes and of targets with factors, as 'fuse, category:gemm*0.4'."),
    KS_ARGUMENT("factor", KS_NUMBER,
                "What its durations are multiplied by, unless it says: 0.5 for twice as fast."),
    KS_PROFILE_ARGUMENT,
    KS_PATH_ARGUMENTS,
    KS_NCU_ARGUMENT,
    {0},
};

const ks_table ks_what_if_table = {
    .name = "what_if",
    .help = "How long a step would take with a fix, or if something were faster or slower.",
    .columns = columns,
    .arguments = arguments,
    .positional = 3,
    .keeps_rows = true,
    .run = run,
};
