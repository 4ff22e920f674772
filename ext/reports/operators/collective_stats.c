#include "analysis/ranks/collective_times.h"
#include "reports/timeline/shared.h"

#define PARTS "file, pid, device, stream, nvtx, step"

static bool measure_file(void *files, size_t file, ks_trace *trace, const ks_view *view) {
  return ks_members_list((ks_file_ranks *)files + file, trace->keep, view, view->selection->parts);
}

static bool add_row(ks_query *query, const ks_views *all, const ks_collective_time *row) {
  ks_part part = {&all->profiles, all->selection.parts, &row->part, row->nvtx};
  ks_row_text(query, row->name);
  ks_row_integer(query, row->bytes);
  ks_row_integer(query, row->ranks);
  ks_row_integer(query, row->calls);
  ks_row_integer(query, row->total_ns);
  ks_row_integer(query, row->wait_ns);
  ks_row_integer(query, row->transfer_ns);
  ks_row_real(query, ks_collective_bandwidth(row));
  ks_row_real(query, ks_collective_bus_bandwidth(row));
  ks_row_split(query, &part);
  ks_row_integer(query, row->paired);
  ks_row_parts(query, &part, KS_DEVICE | KS_STREAM | KS_NVTX);
  return ks_row_end(query);
}

static bool fail_empty(const ks_views *all, const ks_file_ranks *files) {
  for (size_t i = 0; i < all->profiles.files.count; i++) {
    if (files[i].arrivals.count)
      return ks_fail(all->profiles.job,
                     KS_NO_ROWS "no collective meets the arguments; leave one out");
  }
  return ks_fail(all->profiles.job,
                 KS_NO_ROWS "no collective ran as a kernel, as NCCL's do; record a job of several "
                            "GPUs with: %s. For MPI, see api_stats with source = 'mpi'",
                 all->kernels.seen.help->record[KS_KERNEL_RECORDS]);
}

static bool run(ks_query *query) {
  ks_views *all = ks_read_views(query, PARTS, KS_MEMBER_NEEDS);
  KS_TRY(all);
  // One file's waits are known only from the others.
  const char *chosen = ks_argument_given(query, "file") ? all->profiles.files.items[0] : NULL;
  if (chosen)
    KS_TRY(ks_profiles_find(&all->profiles, query->job, query->connection,
                            ks_argument_text(query, "profile")));
  ks_file_ranks *files = ks_alloc(query->job, all->profiles.files.count, sizeof *files);
  ks_pairing pairing;
  ks_collective_times rows;
  KS_TRY(files && ks_views_visit(all, measure_file, files) &&
         ks_kernels_check(&all->kernels, &all->selection) && ks_kernels_label(&all->kernels) &&
         ks_pair_collectives(&pairing, query->job, files, all->profiles.files.count) &&
         ks_collectives_pool(&rows, all, &pairing, all->selection.parts));
  bool any = false;
  for (size_t i = 0; i < rows.count; i++) {
    if (chosen && strcmp(chosen, all->profiles.files.items[rows.items[i].part.file]) != 0) continue;
    KS_TRY(any = add_row(query, all, &rows.items[i]));
  }
  return any || fail_empty(all, files);
}

static const ks_column columns[] = {
    KS_COLUMN("collective", TEXT,
              "AllReduce, AllGather, ReduceScatter and so on; else the kernel's label."),
    KS_COLUMN("bytes", INTEGER,
              "The size of one call, as nccl-tests counts it; NULL where it was not recorded."),
    KS_COLUMN("ranks", INTEGER, "The size of the group, as recorded, or else as paired."),
    KS_COLUMN("calls", INTEGER, "How often it ran, summed over the ranks given."),
    KS_COLUMN("total_ns", INTEGER, "The sum of their durations."),
    KS_COLUMN(
        "wait_ns", INTEGER,
        "The time that the paired calls waited for the last rank; NULL where none is paired."),
    KS_COLUMN("transfer_ns", INTEGER, "The rest of the paired calls' time."),
    KS_COLUMN("gb_per_s", REAL,
              "bytes over a call's transfer; without transfer_ns, over its total, a lower bound."),
    KS_COLUMN("bus_gb_per_s", REAL,
              "That as nccl-tests' bus bandwidth, to compare with the link's."),
    KS_SPLIT_COLUMN,
    KS_COLUMN("paired", INTEGER, "The calls that were found on another rank too."),
    KS_PLACE_COLUMNS,
    KS_NVTX_COLUMN,
    KS_STEP_COLUMN,
    {0},
};

static const ks_argument arguments[] = {
    KS_PROFILE_ARGUMENT, KS_WINDOW_ARGUMENTS, KS_WARMUP_ARGUMENT, KS_PLACE_ARGUMENTS,
    KS_RANGE_ARGUMENTS,  KS_STEP_ARGUMENTS,   KS_SPLIT_BY(PARTS), {0}};

const ks_table ks_collective_stats_table = {
    .name = "collective_stats",
    .help = "Each collective by size: waiting for other ranks, transfer and bandwidth.",
    .columns = columns,
    .arguments = arguments,
    .positional = 1,
    .run = run,
};
