#include <math.h>

#include "reports/timeline/shared.h"

#define PARTS "file, pid, device, stream, nvtx, step"

static bool run(ks_query *query) {
  ks_groups groups;
  ks_views *all = ks_read_views(query, PARTS, KS_COPIES);
  KS_TRY(all && ks_pool_summaries(all, ks_summarize_copies, &groups) &&
         ks_check_summary(all, &all->copies_seen, "copy", KS_COPY_RECORDS));
  for (size_t i = 0; i < groups.all.count; i++) {
    const ks_group *group = &groups.all.items[i];
    ks_part part = ks_group_part(all, &groups, group);
    int64_t bytes = group->sums->unsized ? KS_NULL : group->sums->bytes,
            total = group->durations.total;
    ks_row_text(query, ks_group_name(&groups, group));
    ks_row_text(query, ks_groups_text(&groups, group->key.kinds[0]));
    ks_row_text(query, ks_groups_text(&groups, group->key.kinds[1]));
    ks_row_integer(query, (int64_t)ks_sample_count(&group->durations));
    ks_row_integer(query, bytes);
    ks_row_integer(query, total);
    ks_row_real(query, bytes != KS_NULL && total ? (double)bytes / (double)total : NAN);
    ks_row_spread(query, &group->durations, ks_read_method(query));
    ks_row_split(query, &part);
    ks_row_parts(query, &part, KS_DEVICE | KS_STREAM | KS_NVTX);
    KS_TRY(ks_row_end(query));
  }
  return true;
}

static const ks_column columns[] = {
    KS_COLUMN("operation", TEXT, "The direction, such as Host-to-Device; or Memset."),
    KS_COLUMN("source_kind", TEXT, "The memory read: Pageable, Pinned, Device, Managed and so on."),
    KS_COLUMN("destination_kind", TEXT, "The memory written."),
    KS_COLUMN("calls", INTEGER, "How many there were."),
    KS_COLUMN("bytes", INTEGER, "The bytes that they moved."),
    KS_COLUMN("total_ns", INTEGER, "The sum of their durations on the GPU."),
    KS_COLUMN("gb_per_s", REAL, "bytes over total_ns, which is in units of 10^9 bytes a second."),
    KS_SPREAD_COLUMNS,
    KS_SPLIT_COLUMN,
    KS_PLACE_COLUMNS,
    KS_NVTX_COLUMN,
    KS_STEP_COLUMN,
    {0},
};

static const ks_argument arguments[] = {
    KS_PROFILE_ARGUMENT, KS_WINDOW_ARGUMENTS, KS_PLACE_ARGUMENTS, KS_RANGE_ARGUMENTS,
    KS_SPLIT_BY(PARTS),  KS_METHOD_ARGUMENT,  KS_STEP_ARGUMENTS,  {0}};

const ks_table ks_memcpy_stats_table = {
    .name = "memcpy_stats",
    .help = "What copies and memsets cost, by direction and kind of memory, biggest first.",
    .columns = columns,
    .arguments = arguments,
    .positional = 1,
    .run = run,
};
