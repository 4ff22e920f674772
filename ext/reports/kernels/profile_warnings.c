#include "analysis/ranks/ranks.h"
#include "analysis/warnings.h"
#include "reports/timeline/shared.h"

typedef struct {
  ks_warnings *warnings;
  ks_file_ranks *ranks;
  ks_selection steady;  // the steps that the first screen is of
} by_file;

static bool check_file(void *context, size_t file, ks_trace *trace, const ks_view *view) {
  const by_file *found = context;
  ks_overhead overhead;
  ks_view steady;
  return ks_view_open(&steady, trace->job, trace, &found->steady, KS_STEPS) &&
         ks_overhead_of(&overhead, trace, &steady) &&
         ks_warnings_of(trace, view, &overhead, &found->warnings[file]) &&
         ks_members_list(&found->ranks[file], trace->keep, view, 0) &&
         ks_members_measure(&found->ranks[file], trace->keep, view, 0);
}

static bool run(ks_query *query) {
  ks_views *all = ks_read_views(query, "", KS_WARNING_SOURCES | KS_MEMBER_NEEDS);
  KS_TRY(all);
  const ks_paths *files = &all->profiles.files;
  by_file found = {ks_alloc(query->job, files->count, sizeof *found.warnings),
                   ks_alloc(query->job, files->count, sizeof *found.ranks), ks_select_all()};
  found.steady.steps = (ks_step_choice){.which = KS_STEADY_IF_FOUND, .main_kind = true};
  found.steady.working_gpus = true;
  ks_ranks ranks;
  KS_TRY(found.warnings && found.ranks && ks_views_visit(all, check_file, &found) &&
         ks_ranks_compare(&ranks, query->job, found.ranks, files->count));
  ks_warnings warnings;
  KS_TRY(ks_warnings_pool(&warnings, &all->profiles, found.warnings, &ranks));
  if (ks_argument_integer(query, "merged", 0)) KS_TRY(ks_warnings_merge(&warnings, query->job));
  for (size_t i = 0; i < warnings.count; i++) {
    const ks_warning *warning = &warnings.items[i];
    ks_row_text(query, warning->file ? warning->file : ks_argument_text(query, "profile"));
    ks_row_text(query, warning->kind);
    ks_row_integer(query, warning->count);
    ks_row_text(query, warning->message);
    ks_row_integer(query, warning->files);
    KS_TRY(ks_row_end(query));
  }
  return true;
}

#define KINDS                                                                                  \
  "no_gpu_work, whole_graphs, no_api_row, bad_timestamps, unclosed_ranges, missing_gpu_rows, " \
  "clock_offset, stream_overlap, shared_device, unused_gpu, dropped_events, passed_over, "     \
  "wild_timestamps, profiler_overhead, mended_events, broken_events, unpaired_collectives"

static const ks_column columns[] = {
    KS_COLUMN("file", TEXT, "The profile's file, or the glob for a warning about all of them."),
    KS_ONE_OF("kind", KINDS, "One of: " KINDS "."),
    KS_COLUMN("count", INTEGER, "How many records it concerns."),
    KS_COLUMN("message", TEXT, "What it does to the figures, and how to fix that."),
    KS_HIDDEN("files", INTEGER, "How many files have it; more than 1 only where merged."),
    {0},
};

static const ks_argument arguments[] = {
    KS_PROFILE_ARGUMENT,
    KS_ARGUMENT(
        "merged", KS_FLAG,
        "1 gives warnings that differ only in their figures once, with their counts added."),
    {0},
};

const ks_table ks_profile_warnings_table = {
    .name = "profile_warnings",
    .help = "Reasons to distrust a figure. No rows means that none was found.",
    .columns = columns,
    .arguments = arguments,
    .positional = 1,
    .run = run,
};
