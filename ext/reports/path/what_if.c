#include <math.h>

#include "analysis/loop.h"
#include "analysis/path/caveat.h"
#include "analysis/path/changes/targets.h"
#include "analysis/path/shares.h"
#include "query/time_by.h"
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

static bool run(ks_query *query) {
  ks_targets targets;
  KS_TRY(ks_targets_read(&targets, query->job, ks_argument_text(query, "target"),
                         ks_argument_number(query, "factor", NAN)));
  ks_change change = {.graph = ks_read_graph(query, targets.needs, KS_LIMITING_FILES, true)};
  const char *matched, *limit = NULL;
  ks_replay replay;
  KS_TRY(change.graph && ks_targets_apply(&targets, &change, &matched) &&
         ks_replay_make(&replay, &change));
  if (replay.prediction.failed)
    return ks_fail(query->job, "the run would change by decades; use a smaller factor");
  KS_TRY(!ks_column_wanted(query, "next_limit") || find_limit(&replay, &limit));
  ks_outcome before = ks_outcome_of(change.graph, change.graph->body.bounds),
             after = replay.prediction.outcome;
  ks_row_integer(query, before.span);
  ks_row_integer(query, after.span);
  ks_row_integer(query, before.span - after.span);
  ks_row_real(query, ks_percent(before.span - after.span, before.span));
  ks_row_real(query, before.step);
  ks_row_real(query, after.step);
  ks_row_text(query, limit);
  ks_row_text(query, ks_graph_caveat(change.graph));
  ks_row_text(query, matched);
  ks_row_text(query, ks_chosen_kind(change.graph->all));
  return ks_row_end(query);
}

static const ks_column columns[] = {
    KS_COLUMN("span_ns", INTEGER,
              "The time of the selected steps, or from the first selected operation to the last."),
    KS_COLUMN("predicted_ns", INTEGER, "The same after the change."),
    KS_COLUMN("saved_ns", INTEGER, "The difference; negative for a loss."),
    KS_COLUMN("saved_pct", REAL, "The same as a share of the span."),
    KS_COLUMN("step_ns", REAL, "The mean step; NULL without steps."),
    KS_COLUMN("predicted_step_ns", REAL, "The same after the change."),
    KS_COLUMN("next_limit", TEXT, "What then has most of the critical path."),
    KS_COLUMN("caveat", TEXT, "What was inferred or is left out, where it matters; else NULL."),
    KS_COLUMN("matched", TEXT, "What each target is in this recording."),
    KS_COLUMN(
        "step_kind", TEXT,
        "The kind of step that it is of, where there are several: by default that with most time."),
    {0},
};

static const ks_argument arguments[] = {
    KS_REQUIRED("target", KS_TEXT,
                "What changes: " KS_TARGETS
                ". Or a list with factors, as 'category:gemm*0.4, host*0.5'."),
    KS_ARGUMENT("factor", KS_NUMBER,
                "What its durations are multiplied by, unless it says: 0.5 for twice as fast."),
    KS_PROFILE_ARGUMENT,
    KS_PATH_ARGUMENTS,
    {0},
};

const ks_table ks_what_if_table = {
    .name = "what_if",
    .help = "How long the run would take if something were faster or slower, by replaying it.",
    .columns = columns,
    .arguments = arguments,
    .positional = 3,
    .run = run,
};
