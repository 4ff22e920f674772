#include "page/page.h"
#include "reports/runs/two_runs.h"

static bool run(ks_query *query) {
  ks_diff diff = {.step_limit = NAN, .kernel_limit = NAN};
  const char *names = ks_argument_text(query, "kernel_names");
  KS_TRY(ks_read_diff(query, false, &diff) && ks_keep_named_kernels(&diff, names));
  if (names) diff.condition = "kernel_names has them";
  ks_row_text(query, ks_diff_page_draw(&diff));
  return ks_row_end(query);
}

static const ks_column columns[] = {KS_COLUMN("html", TEXT, "The page; save it as UTF-8."), {0}};

static const ks_argument arguments[] = {
    KS_TWO_RUN_ARGUMENTS,   KS_WINDOW_ARGUMENTS,      KS_WARMUP_ARGUMENT,
    KS_PLACE_ARGUMENTS,     KS_RANGE_ARGUMENTS,       KS_NAME_KIND_ARGUMENT,
    KS_GRAPHS_ARGUMENT,     KS_STEADY_STEP_ARGUMENTS, KS_CATEGORY_ARGUMENT,
    KS_MIN_CHANGE_ARGUMENT, KS_KERNEL_NAMES_ARGUMENT, {0},
};

const ks_table ks_diff_report_table = {
    .name = "diff_report",
    .help = "One self-contained HTML page of run_diff and kernel_diff. Each argument applies to "
            "whichever of them has it.",
    .columns = columns,
    .arguments = arguments,
    .positional = 2,
    .run = run,
};
