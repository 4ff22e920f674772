#include "analysis/path/caveat.h"
#include "analysis/path/shares.h"
#include "query/time_by.h"
#include "reports/path/shared.h"

static bool find_limit(const ks_replay *replay, ks_span span, const char **limit) {
  const ks_graph *graph = replay->change.graph;
  ks_path_shares shares;
  KS_TRY(ks_path_sum(graph, replay, span, false, &shares));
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
  const char *target = ks_argument_text(query, "target"), *limit = NULL;
  KS_TRY(ks_target_check(query->job, target));
  const ks_graph *graph =
      ks_read_graph(query, ks_any_column_wanted(query, "step_ns, predicted_step_ns") ? KS_STEP : 0);
  ks_replay replay = {.keeps_shifts = ks_column_wanted(query, "next_limit")};
  double step, predicted_step;
  KS_TRY(graph && ks_change_make(&replay.change, graph, ks_argument_number(query, "factor", 1)) &&
         ks_change_add_target(&replay.change, target) && ks_replay_all(graph, &replay, 1));
  if (replay.overflows)
    return ks_fail(query->job, "the run would change by decades; use a smaller factor");
  KS_TRY(ks_median_step(graph, graph->bounds.items, &step) &&
         ks_median_step(graph, replay.bounds, &predicted_step));
  ks_span predicted = ks_span_of(graph, replay.bounds);
  if (replay.keeps_shifts) KS_TRY(find_limit(&replay, predicted, &limit));
  int64_t span = ks_length(ks_span_of(graph, graph->bounds.items).time);
  int64_t saved = span - ks_length(predicted.time);
  ks_row_integer(query, span);
  ks_row_integer(query, span - saved);
  ks_row_integer(query, saved);
  ks_row_real(query, ks_percent(saved, span));
  ks_row_real(query, step);
  ks_row_real(query, predicted_step);
  ks_row_text(query, limit);
  ks_row_text(query, ks_graph_caveat(graph));
  return ks_row_end(query);
}

static const ks_column columns[] = {
    KS_COLUMN("span_ns", INTEGER,
              "The time of the selected steps, or from the first selected operation to the last."),
    KS_COLUMN("predicted_ns", INTEGER, "The same after the change."),
    KS_COLUMN("saved_ns", INTEGER, "The difference; negative for a loss."),
    KS_COLUMN("saved_pct", REAL, "The same as a share of the span."),
    KS_COLUMN("step_ns", REAL, "The median step; NULL without steps."),
    KS_COLUMN("predicted_step_ns", REAL, "The same after the change."),
    KS_COLUMN("next_limit", TEXT, "What then has most of the critical path."),
    KS_COLUMN("caveat", TEXT, "What was inferred or is left out, where it matters; else NULL."),
    {0},
};

static const ks_argument arguments[] = {
    KS_REQUIRED("target", KS_TEXT, "What changes: " KS_TARGETS "."),
    KS_REQUIRED("factor", KS_NUMBER,
                "What its durations are multiplied by: 0.5 for twice as fast."),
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
