#include "analysis/path/caveat.h"
#include "analysis/path/code.h"
#include "reports/path/shared.h"

static bool run(ks_query *query) {
  const char *split = ks_argument_text(query, "split_by");
  bool by_code = ks_list_find(split, ks_slice_of("code")) >= 0,
       by_module = ks_list_find(split, ks_slice_of("module")) >= 0;
  unsigned detail = ks_read_code_detail(query) | (by_code ? KS_CODE : by_module ? KS_ORIGINS : 0);
  const ks_graph *graph = ks_read_graph(query, detail, KS_ALL_FILES, false);
  KS_TRY(graph && ks_seen_check_stacks(&graph->all->kernels.seen, by_module, by_code, NULL));
  int64_t span = ks_outcome_of(graph, graph->body.bounds).span;
  ks_path_shares shares;
  ks_path_parts parts;
  KS_TRY(ks_path_sum(graph, NULL, ks_column_wanted(query, "total_ns"), &shares) &&
         ks_path_parts_make(&parts, graph, &shares, detail, by_code, by_module));
  const char *caveat = ks_graph_caveat(graph);
  for (const ks_path_part *part = parts.items; part < KS_END(&parts); part++) {
    const ks_path_share *share = &part->share;
    double percent = ks_percent(share->on_path, span);
    ks_row_text(query, ks_path_kind_name(share->kind));
    ks_row_text(query, share->label);
    ks_row_integer(query, share->on_path);
    ks_row_real(query, percent);
    ks_row_integer(query, share->total);
    ks_row_text(query, ks_format_bar(percent / 100).text);
    ks_row_text(query, share->name);
    ks_row_text(query, caveat);
    ks_row_text(query, part->code);
    ks_row_text(query, part->module);
    KS_TRY(ks_row_end(query));
  }
  return true;
}

static const ks_column columns[] = {
    KS_PATH_KIND_COLUMN,
    KS_PATH_LABEL_COLUMN,
    KS_COLUMN("on_path_ns", INTEGER, "Its time on the path. The rows add up to the span."),
    KS_COLUMN("share_pct", REAL, "on_path_ns as a share of the span."),
    KS_COLUMN(
        "total_ns", INTEGER,
        "All its time in the span, on the path or not; NULL for latency, and under split_by."),
    KS_COLUMN("bar", TEXT, "The share, drawn."),
    KS_COLUMN("name", TEXT, "A kernel's full name."),
    KS_COLUMN("caveat", TEXT, "As in what_if."),
    KS_COLUMN("code", TEXT, "The code that has most of its time on the path, as in time_by."),
    KS_COLUMN("module", TEXT, "The class of the PyTorch module that has most of its time."),
    {0},
};

static const ks_argument arguments[] = {
    KS_PROFILE_ARGUMENT, KS_PATH_ARGUMENTS, KS_SPLIT_BY("code, module"), {0}};

const ks_table ks_critical_path_table = {
    .name = "critical_path",
    .help = "What the chain of work that decided the run's length is made of.",
    .columns = columns,
    .arguments = arguments,
    .positional = 1,
    .keeps_rows = true,
    .run = run,
};
