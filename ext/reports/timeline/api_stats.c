#include "reports/timeline/shared.h"

#define PARTS "file, pid, nvtx, step, code"

#define SOURCES "cuda, os, mpi"

static const struct source {
  unsigned needs;
  ks_summary *summarize;
  const char *noun;  // NULL for the vendor's own
  ks_record_kind kind;
} sources[] = {
    {KS_CALLS, ks_summarize_calls, NULL, KS_CALL_RECORDS},
    {KS_OTHER_CALLS, ks_summarize_os_calls, "OS call", KS_OS_CALL_RECORDS},
    {KS_OTHER_CALLS, ks_summarize_mpi_calls, "MPI call", KS_MPI_CALL_RECORDS},
};

static bool run(ks_query *query) {
  ks_groups groups;
  const struct source *source = &sources[ks_argument_choice(query, "source")];
  ks_views *all = ks_read_views(query, PARTS, source->needs);
  bool by_code = ks_list_find(ks_argument_text(query, "split_by"), ks_slice_of("code")) >= 0;
  KS_TRY(all);
  if (by_code) all->needs |= KS_CODE, all->selection.parts |= KS_CALLING_CODE;
  KS_TRY(ks_pool_summaries(all, source->summarize, &groups));
  const char *noun = source->noun ? source->noun : all->files[0].launches.seen.help->call;
  KS_TRY(ks_check_summary(all, &groups.seen, noun, source->kind));
  for (size_t i = 0; i < groups.all.count; i++) {
    const ks_group *group = &groups.all.items[i];
    ks_part part = ks_group_part(all, &groups, group);
    ks_row_text(query, ks_group_name(&groups, group));
    ks_row_count_and_total(query, &group->durations);
    ks_row_real(query, ks_percent(group->durations.total, group->part_total));
    ks_row_spread(query, &group->durations, ks_read_method(query));
    const char *code = ks_groups_text(&groups, group->key.kinds[0]),
               *op = ks_groups_text(&groups, group->key.kinds[1]);
    ks_text split = {.job = query->job};
    if (code || (by_code && !op)) ks_split_add(&split, "code", code);
    if (op) ks_split_add(&split, "host_op", op);
    ks_row_split_after(query, &split, &part);
    by_code ? ks_row_text(query, code) : ks_row_unsplit(query);
    by_code ? ks_row_text(query, op) : ks_row_unsplit(query);
    ks_row_parts(query, &part, KS_NVTX);
    KS_TRY(ks_row_end(query));
  }
  return true;
}

static const ks_column columns[] = {
    KS_COLUMN("name", TEXT, "The function, without its version."),
    KS_COLUMN("calls", INTEGER, "Its calls; a CUDA call that was recorded twice counts once."),
    KS_COLUMN("total_ns", INTEGER, "The CPU's time in them, over all threads."),
    KS_COLUMN("share_pct", REAL,
              "The share of all selected calls' time, or of its split where split_by is given."),
    KS_SPREAD_COLUMNS,
    KS_SPLIT_COLUMN,
    KS_DIMENSION("code", NULL, "The code that made the row's calls, as in time_by."),
    KS_HIDDEN("host_op", TEXT,
              "With that, the operator that it called to make them, as aten::item."),
    KS_PROCESS_COLUMNS,
    KS_NVTX_COLUMN,
    KS_STEP_COLUMN,
    {0},
};

static const ks_argument arguments[] = {
    KS_PROFILE_ARGUMENT,
    KS_WINDOW_ARGUMENTS,
    KS_PROCESS_ARGUMENTS,
    KS_RANGE_ARGUMENTS,
    KS_SPLIT_BY(PARTS),
    KS_METHOD_ARGUMENT,
    KS_STEP_ARGUMENTS,
    KS_CHOICES("source", SOURCES,
               "Whose functions: CUDA's or HIP's, the operating system's, or MPI's."),
    {0},
};

const ks_table ks_api_stats_table = {
    .name = "api_stats",
    .help = "The CPU's time in each function of CUDA, the operating system or MPI, biggest first.",
    .columns = columns,
    .arguments = arguments,
    .positional = 1,
    .run = run,
};
