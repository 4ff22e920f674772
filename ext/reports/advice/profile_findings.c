#include "analysis/path/caveat.h"
#include "findings/findings.h"
#include "reports/overview_arguments.h"
#include "reports/timeline/shared.h"

static bool run(ks_query *query) {
  ks_overview overview = {
      .replays = ks_any_column_wanted(query, "advice, saved_ns, caveat"),
      .names_code = ks_any_column_wanted(query, "summary, advice, next_command, code, module")};
  ks_findings findings;
  KS_TRY(ks_prepare_overview(query, "profile", &overview) && ks_overview_load(&overview) &&
         ks_findings_make(&overview, ks_column_wanted(query, "next_command"), &findings));
  const char *caveat = overview.graph ? ks_graph_caveat(overview.graph) : NULL;
  for (size_t i = 0; i < findings.count; i++) {
    const ks_finding *finding = &findings.items[i];
    ks_row_text(query, finding->kind);
    ks_row_integer(query, finding->impact);
    ks_row_real(query, finding->impact_pct);
    ks_row_text(query, finding->summary);
    ks_row_text(query, finding->gain
                           ? ks_format(query->job, "%s %s", finding->advice, finding->gain)
                           : finding->advice);
    ks_row_text(query, finding->evidence_sql);
    ks_row_text(query, finding->next_command);
    ks_row_text(query, finding->kernel ? finding->kernel->label : NULL);
    ks_row_text(query, finding->kernel ? finding->kernel->name : NULL);
    ks_row_integer(query, finding->saved);
    ks_row_text(query, caveat);
    ks_row_text(query, finding->culprit.code.name);
    ks_row_text(query, finding->culprit.module.name);
    KS_TRY(ks_row_end(query));
  }
  return true;
}

static const ks_column columns[] = {
    KS_COLUMN("kind", TEXT, "The rule that found it, such as hot_kernel or idle_sync."),
    KS_COLUMN("impact_ns", INTEGER,
              "An upper bound on the GPU time that a fix saves, over all the selected steps. "
              "Findings overlap, so do not add."),
    KS_COLUMN("impact_pct", REAL, "The same as a share of the devices' summed spans."),
    KS_COLUMN("summary", TEXT, "The finding and its figures, in one sentence."),
    KS_COLUMN("advice", TEXT, "What to do about it, and what that saves under which assumption."),
    KS_COLUMN("evidence_sql", TEXT, "A query that shows it, to run as it is on this connection."),
    KS_COLUMN("next_command", TEXT,
              "A POSIX shell line for the next measurement, or NULL; replace YOUR_PROGRAM."),
    KS_HIDDEN("label", TEXT, "The label of the kernel that it is about, or NULL."),
    KS_HIDDEN("name", TEXT, "That kernel's full name."),
    KS_COLUMN("saved_ns", INTEGER,
              "How much sooner the selected steps end under that assumption, or NULL."),
    KS_COLUMN("caveat", TEXT, "As in what_if."),
    KS_COLUMN("code", TEXT, "The code that has most of its time, as in time_by; or NULL."),
    KS_COLUMN("module", TEXT, "Likewise, the module's class."),
    {0},
};

static const ks_argument arguments[] = {
    KS_PROFILE_ARGUMENT,
    KS_OVERVIEW_ARGUMENTS,
    {0},
};

const ks_table ks_profile_findings_table = {
    .name = "profile_findings",
    .help = "What to fix, ranked by the time at stake, with advice and the evidence.",
    .columns = columns,
    .arguments = arguments,
    .positional = 1,
    .run = run,
};
