#include "page/page.h"
#include "reports/overview_arguments.h"

static bool run(ks_query *query) {
  ks_overview overview = {0};
  KS_TRY(ks_prepare_overview(query, "profile", &overview));
  ks_row_text(query,
              ks_page_draw(ks_page_load(&overview), ks_argument_text(query, "kernel_names")));
  return ks_row_end(query);
}

static const ks_column columns[] = {KS_COLUMN("html", TEXT, "The page; save it as UTF-8."), {0}};

static const ks_argument arguments[] = {
    KS_PROFILE_ARGUMENT, KS_OVERVIEW_ARGUMENTS, KS_KERNEL_NAMES_ARGUMENT, {0}};

const ks_table ks_profile_report_table = {
    .name = "profile_report",
    .help = "The page of kstats_report(), of the steps or ranges that the arguments choose.",
    .columns = columns,
    .arguments = arguments,
    .positional = 1,
    .keeps_rows = true,
    .run = run,
};
