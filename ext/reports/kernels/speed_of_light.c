// speed_of_light: how far each kernel is from what its GPU can do, and why.
#include "analysis/limits/verdict.h"
#include "reports/profilers/path_argument.h"
#include "reports/timeline/shared.h"

#define PARTS "file, pid, device, stream, nvtx, step"

typedef struct {
  ks_views *all;
  ks_limits limits;
  ks_groups *files;
} state;

static bool measure_file(void *context, size_t file, ks_trace *trace, const ks_view *view) {
  const state *own = context;
  own->files[file] = ks_groups_make(trace->keep, false);
  ks_kernel_summary summary = {
      .parts = own->limits.parts | KS_SHAPE,
      .durations = true,
      .overlap = view->model->doubts.overlap_is_waiting ? KS_DROP_OVERLAP : KS_IGNORE_OVERLAP};
  return ks_summarize_kernels(&own->files[file], view, summary) &&
         ks_limits_read(&own->limits, file, trace, view) &&
         ks_limits_sum_floors(&own->limits, file, trace, view);
}

static bool add_groups(const state *own, ks_groups *groups) {
  *groups = ks_groups_make(own->all->profiles.job, false);
  for (size_t i = 0; i < own->all->profiles.files.count; i++)
    KS_TRY(ks_groups_merge(groups, &own->files[i], i, own->all->kernel_of[i]));
  for (ks_group *group = groups->all.items; group < KS_END(&groups->all); group++)
    KS_TRY(ks_sample_sum(groups->job, &group->durations));
  return true;
}

static void add_count(ks_query *query, double count) {
  ks_row_integer(query, count < 0x1p62 ? (int64_t)count : KS_NULL);
}

typedef struct {
  double modelled, partial, floor, achievable, pct_of_peak;
  ks_limit_source source;
} floors;

// A verdict by shapes leaves out partial floors, and needs floors for most of the launches.
static floors floors_of(const ks_kernel_limit *row) {
  const ks_verdict *verdict = &row->verdict;
  const ks_floor_sum *sum = &row->floors;
  if (verdict->source > KS_BY_SHAPES || isnan(ks_sum_floor(sum)))
    return (floors){verdict->judged_ns,   0,
                    verdict->floor,       verdict->achievable,
                    verdict->pct_of_peak, verdict->source};
  return (floors){sum->judged_ns + sum->partial_ns,
                  sum->partial_ns,
                  ks_sum_floor(sum),
                  fmin(sum->achievable, sum->judged_ns) + sum->partial_ns,
                  ks_sum_pct_of_peak(sum),
                  KS_BY_SHAPES};
}

static void add_hidden(ks_query *query, const ks_kernel_limit *row, const floors *own) {
  const ks_floor_sum *sum = &row->floors;
  ks_row_integer(query, row->launches);
  ks_row_real(query, own->modelled);
  ks_row_real(query, own->partial);
  ks_row_real(query, own->achievable);
  ks_row_real(query, sum->sized_ns > 0 ? sum->flops : sum->matrix_ns > 0 ? sum->matrix_flops : NAN);
  ks_row_real(query, sum->sized_ns > 0 ? sum->bytes : NAN);
  ks_row_text(query, sum->floor > 0 ? ks_precision_name(sum->precision) : NULL);
  add_count(query, row->launch.size.registers);
  add_count(query, row->launch.size.shared_bytes);
  ks_row_integer(query, row->launch.tuned);
  ks_row_text(query, ks_limit_note(row));
}

static bool make_row(ks_query *query, void *context, size_t number) {
  const state *own = context;
  const ks_views *all = own->all;
  const ks_kernel_limit *row = &own->limits.rows.items[number];
  const ks_occupancy *occupancy = &row->launch.occupancy;
  ks_part part = {&all->profiles, own->limits.parts, &row->key, row->nvtx};
  floors found = floors_of(row);
  ks_shape_text grid, block;
  ks_row_text(query, all->kernels.labels[row->key.kernel]);
  ks_row_real(query, ks_percent(row->total, row->part_total));
  ks_row_integer(query, row->total);
  ks_row_real(query, found.floor);
  ks_row_real(query, found.pct_of_peak);
  ks_row_text(query, ks_limit_name(row->verdict.bound));
  ks_row_real(query, occupancy->pct);
  ks_row_text(query, ks_limiter_name(occupancy->limiter));
  ks_row_real(query, occupancy->waves);
  ks_row_real(query, occupancy->lanes_pct);
  ks_row_text(query, ks_format_shape(row->key.grid, &grid));
  ks_row_text(query, ks_format_shape(row->key.block, &block));
  ks_row_text(query, ks_limit_source_name(found.source));
  ks_row_text(query, row->op);
  ks_row_split(query, &part);
  ks_row_text(query, ks_strings_at(&all->kernels.names, (size_t)row->key.kernel));
  add_hidden(query, row, &found);
  ks_row_parts(query, &part, KS_DEVICE | KS_STREAM | KS_NVTX);
  ks_row_category(query, ks_strings_at(&all->kernels.names, (size_t)row->key.kernel));
  return ks_row_end(query);
}

static bool run(ks_query *query) {
  state *own = ks_alloc(query->job, 1, sizeof *own);
  ks_views *all = own ? ks_read_views(query, PARTS, 0) : NULL;
  ks_groups groups;
  KS_TRY(all);
  *own = (state){all,
                 {.parts = all->selection.parts},
                 ks_alloc(query->job, all->profiles.files.count, sizeof groups)};
  KS_TRY(own->files && ks_read_ncu(query, "ncu", false, &own->limits.ncu) &&
         ks_limits_prepare(&own->limits, all) && ks_views_visit(all, measure_file, own) &&
         ks_kernels_check(&all->kernels, &all->selection) && ks_kernels_label(&all->kernels) &&
         add_groups(own, &groups) && ks_limits_pool(&own->limits, all, &groups));
  return own->limits.rows.count
             ? ks_rows_add(query, own->limits.rows.count, make_row, own)
             : ks_fail(query->job, KS_NO_ROWS "warmup leaves no launch; lower it");
}

static const ks_column columns[] = {
    KS_LABEL_COLUMN,
    KS_COLUMN("share_pct", REAL,
              "The share of all selected kernel time, or of its split where split_by is given."),
    KS_COLUMN("total_ns", INTEGER,
              "Its launches' time, less any in which they waited for the one before: exclusive_ns "
              "in kernel_stats."),
    KS_COLUMN("floor_ns", REAL,
              "The time that their arithmetic or bytes need at the GPU's peak; never more than "
              "they took."),
    KS_COLUMN("pct_of_peak", REAL,
              "floor_ns as a share of their time; NULL where the floor is partial."),
    KS_ONE_OF("bound", KS_LIMIT_NAMES,
              "compute, memory, grid, occupancy or latency; NULL if nothing tells."),
    KS_COLUMN("occupancy_pct", REAL,
              "Theoretical occupancy: the share of an SM's warps that its block, registers and "
              "shared memory allow."),
    KS_ONE_OF("limiter", "registers, shared_memory, block_size",
              "What keeps the occupancy under 100: registers, shared_memory or block_size."),
    KS_COLUMN("waves", REAL, "The grid's blocks over those that the GPU holds at once."),
    KS_COLUMN("lanes_pct", REAL, "How full the warps of a block are."),
    KS_COLUMN("grid", TEXT, "The grid, as 244x1x6."),
    KS_COLUMN("block", TEXT, "The block, as 128x1x1."),
    KS_ONE_OF("source", "ncu, metrics, shapes, launch",
              "The evidence for the floor and the bound: ncu, metrics, shapes or launch."),
    KS_COLUMN("op", TEXT, "The operator that launched most of its time."),
    KS_SPLIT_COLUMN,
    KS_HIDDEN("name", TEXT, KS_NAME_HELP),
    KS_HIDDEN("calls", INTEGER, "Launches."),
    KS_HIDDEN("modelled_ns", REAL, "How much of total_ns has a known floor."),
    KS_HIDDEN("partial_ns", REAL,
              "How much of modelled_ns has a floor for only a part of its work; note says why."),
    KS_HIDDEN("achievable_ns", REAL,
              "What the best kernels of its kind would take in place of modelled_ns."),
    KS_HIDDEN("flops", REAL, "The operations that its shapes call for."),
    KS_HIDDEN("bytes", REAL, "The least that they must read and write."),
    KS_HIDDEN("precision", TEXT, "The type of number whose peak applies, such as BF16."),
    KS_HIDDEN("registers", INTEGER, "Registers for each thread."),
    KS_HIDDEN("shared_bytes", INTEGER, "Shared memory for each block."),
    KS_HIDDEN("tuned", INTEGER, "1 where a library or a compiler chose the launch."),
    KS_HIDDEN("note", TEXT,
              "Why it has no floor or only a partial one, or that it beats its floor."),
    KS_PLACE_COLUMNS,
    KS_NVTX_COLUMN,
    KS_STEP_COLUMN,
    KS_CATEGORY_COLUMN,
    {0},
};

static const ks_argument arguments[] = {
    KS_PROFILE_ARGUMENT, KS_NCU_ARGUMENT, KS_LAUNCH_ARGUMENTS, KS_SPLIT_BY(PARTS), {0}};

const ks_table ks_speed_of_light_table = {
    .name = "speed_of_light",
    .help = "How close each kernel comes to its GPU's peak, and what limits it. A row for each "
            "launch shape.",
    .columns = columns,
    .arguments = arguments,
    .positional = 1,
    .run = run,
};
