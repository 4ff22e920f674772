#include "analysis/path/caveat.h"
#include "analysis/path/shares.h"
#include "reports/path/shared.h"

static bool run(ks_query *query) {
  const ks_graph *graph = ks_read_graph(query, 0, KS_ALL_FILES, false);
  KS_TRY(graph);
  int64_t span = ks_outcome_of(graph, graph->body.bounds).span;
  ks_path_shares shares;
  KS_TRY(ks_path_sum(graph, NULL, ks_column_wanted(query, "total_ns"), &shares));
  const char *caveat = ks_graph_caveat(graph);
  for (const ks_path_share *share = shares.items; share < KS_END(&shares); share++) {
    double percent = ks_percent(share->on_path, span);
    ks_row_text(query, ks_path_kind_name(share->kind));
    ks_row_text(query, share->label);
    ks_row_integer(query, share->on_path);
    ks_row_real(query, percent);
    ks_row_integer(query, share->total);
    ks_row_text(query, ks_format_bar(percent / 100).text);
    ks_row_text(query, share->name);
    ks_row_text(query, caveat);
    KS_TRY(ks_row_end(query));
  }
  return true;
}

static const ks_column columns[] = {
    KS_PATH_KIND_COLUMN,
    KS_PATH_LABEL_COLUMN,
    KS_COLUMN("on_path_ns", INTEGER, "Its time on the path. The rows add up to the span."),
    KS_COLUMN("share_pct", REAL, "The same as a share of the span."),
    KS_COLUMN("total_ns", INTEGER,
              "All its time in the span, on the path or not; NULL for latency."),
    KS_COLUMN("bar", TEXT, "The share, drawn."),
    KS_COLUMN("name", TEXT, "A kernel's full name."),
    KS_COLUMN("caveat", TEXT, "As in what_if."),
    {0},
};

static const ks_argument arguments[] = {KS_PROFILE_ARGUMENT, KS_PATH_ARGUMENTS, {0}};

const ks_table ks_critical_path_table = {
    .name = "critical_path",
    .help = "What the chain of work that decided the run's length is made of.",
    .columns = columns,
    .arguments = arguments,
    .positional = 1,
    .run = run,
};
