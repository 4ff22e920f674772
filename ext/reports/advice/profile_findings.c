#include "reports/advice/profile_findings.h"

#include "analysis/path/caveat.h"
#include "findings/findings.h"
#include "findings/ncu_command.h"
#include "model/kept.h"
#include "reports/overview_arguments.h"
#include "reports/timeline/shared.h"
#include "table/repeats.h"

static bool add_rows(ks_query *query, const ks_overview *overview, const ks_findings *findings) {
  const char *caveat = ks_graph_caveat(overview->graph);
  for (const ks_finding *finding = findings->items; finding < KS_END(findings); finding++) {
    ks_row_text(query, finding->kind);
    ks_row_integer(query, finding->impact);
    ks_row_real(query, finding->impact_pct);
    ks_row_text(query, finding->summary);
    ks_row_text(query, finding->advice);
    ks_row_text(query, finding->evidence_sql);
    ks_row_text(query, finding->next_command);
    ks_row_text(query, finding->kernel ? finding->kernel->label : NULL);
    ks_row_text(query, finding->kernel ? finding->kernel->name : NULL);
    const ks_gain *gain = finding->is_priced ? &finding->gain : NULL;
    ks_row_integer(query, gain ? gain->in_all : KS_NULL);
    ks_row_text(query, caveat);
    ks_row_text(query, finding->culprit.code.name);
    ks_row_text(query, finding->culprit.module.name);
    ks_row_text(query, ks_fix_name_of(finding->fix));
    ks_row_real(query, gain ? gain->after : NAN);
    ks_row_text(query, finding->fix == KS_MEASURE ? finding->next_command : finding->how);
    ks_row_real(query, gain ? gain->after + gain->saved - gain->most : NAN);
    ks_row_real(query, gain ? gain->after + gain->saved - gain->least : NAN);
    ks_row_text(query, finding->evidence);
    ks_row_text(query, finding->basis);
    KS_TRY(ks_row_end(query));
  }
  return true;
}

static bool run(ks_query *query) {
  ks_overview overview = {.replays = true, .names_code = true};
  ks_findings findings;
  return ks_prepare_overview(query, "profile", &overview) && ks_overview_load(&overview) &&
         ks_findings_make(&overview, &findings) &&
         (!ks_any_column_wanted(query, "next_command, how") ||
          ks_ncu_commands_write(&overview, &findings)) &&
         add_rows(query, &overview, &findings);
}

static const ks_column columns[] = {
    KS_COLUMN("kind", TEXT,
              "What was seen, such as hot_kernel or idle_sync; of a fix with no finding behind it, "
              "its name. The change to make is in fix."),
    KS_COLUMN("impact_ns", INTEGER,
              "The GPU time that it is about, over all the selected steps. Findings overlap, so do "
              "not add."),
    KS_COLUMN("impact_pct", REAL, "impact_ns as a share of the GPUs' summed spans."),
    KS_COLUMN("summary", TEXT, "The finding and its figures, in one sentence."),
    KS_COLUMN("advice", TEXT, "What to do about it, and what that saves."),
    KS_COLUMN("evidence_sql", TEXT, "A query that shows it, to run as it is on this connection."),
    KS_COLUMN("next_command", TEXT,
              "A POSIX shell line for the next measurement, or NULL; replace YOUR_PROGRAM."),
    KS_HIDDEN("label", TEXT, "The label of the kernel that it is about, or NULL."),
    KS_HIDDEN("name", TEXT, "That kernel's full name."),
    KS_COLUMN(
        "saved_ns", INTEGER,
        "How much sooner the selected steps end with this fix, after those before it; or NULL."),
    KS_COLUMN("caveat", TEXT, "As in what_if."),
    KS_COLUMN("code", TEXT, "The code that has most of its time, as in time_by; or NULL."),
    KS_COLUMN("module", TEXT, "The class of the PyTorch module that has most of its time."),
    KS_ONE_OF("fix", KS_FIX_NAMES ", measure",
              "The change to make, as what_if takes it; or measure; or NULL where there is nothing "
              "to change."),
    KS_COLUMN("step_after_ns", REAL,
              "The mean step with this fix and those before it; without steps, the span."),
    KS_COLUMN(
        "how", TEXT,
        "How to make it, in the program's own language. Where fix is measure, the command to run."),
    KS_HIDDEN("low_ns", REAL, "The low end of the likely range of step_after_ns."),
    KS_HIDDEN("high_ns", REAL, "The high end of that range."),
    KS_HIDDEN("evidence", TEXT, "Of a fix: the findings that it takes the place of."),
    KS_HIDDEN("basis", TEXT, "The measured ratios behind the estimate, with their sources."),
    {0},
};

static const ks_argument arguments[] = {
    KS_PROFILE_ARGUMENT,
    KS_OVERVIEW_ARGUMENTS,
    {0},
};

const ks_table ks_profile_findings_table = {
    .name = "profile_findings",
    .help = "What to fix, in order: each change, what it saves and how to make it. Other findings "
            "follow.",
    .columns = columns,
    .arguments = arguments,
    .positional = 1,
    .keeps_rows = true,
    .run = run,
};

typedef struct {
  const ks_overview *overview;
  const ks_findings *findings;
} made_findings;

static bool add_made_rows(ks_query *query, void *context) {
  const made_findings *made = context;
  ks_findings own = {0};
  return KS_APPEND(query->job, &own, made->findings->items, made->findings->count) &&
         ks_ncu_commands_write(made->overview, &own) && add_rows(query, made->overview, &own);
}

// ncu's commands would read several files again, or one that is too big to be kept.
bool ks_keep_findings(ks_query *query, const ks_overview *overview, const ks_findings *findings) {
  return ks_overview_files(overview)->count > 1 ||
         !ks_kept_model_stays(query->connection, overview->views.files->model) ||
         ks_keep_other_rows(query, &ks_profile_findings_table, add_made_rows,
                            &(made_findings){overview, findings});
}
