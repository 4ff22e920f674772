#include <math.h>

#include "analysis/operators/operator_times.h"
#include "reports/timeline/shared.h"

#define OWN_PARTS "inputs, module"  // in the order of their flags
#define PARTS OWN_PARTS ", file, pid, device, stream, nvtx, step"

typedef struct {
  ks_operator_times *files;
  unsigned by;
} operator_query;

static bool measure_file(void *context, size_t file, ks_trace *trace, const ks_view *view) {
  const operator_query *own = context;
  ks_machines machines;
  return ks_machines_read(&machines, trace, view->model) &&
         ks_operator_times_measure(&own->files[file], trace, view, &machines,
                                   view->selection->parts, own->by);
}

static bool check_recorded(const ks_views *all, const ks_operator_times *times, unsigned by) {
  ks_job *job = all->profiles.job;
  const ks_recording_help *help = all->kernels.seen.help;
  if (!times->has_operators)
    return ks_fail(job, KS_NO_ROWS "%s", ks_say_unrecorded(job, help, KS_OPERATOR_RECORDS));
  if (by & KS_PER_INPUTS && !times->has_shapes)
    return ks_fail(job, KS_NO_ROWS "no shapes were recorded; record them with: %s",
                   help->shapes ? help->shapes : "torch.profiler.profile(record_shapes=True)");
  if (by & KS_PER_MODULE && !times->has_modules)
    return ks_fail(job, KS_NO_ROWS "%s", ks_say_no_modules(&all->kernels.seen));
  return true;
}

static void add_split(ks_query *query, const ks_part *part, const ks_operator_time *row,
                      unsigned by) {
  ks_text split = {.job = query->job};
  if (by & KS_PER_INPUTS) ks_split_add(&split, "inputs", row->inputs);
  if (by & KS_PER_MODULE) ks_split_add(&split, "module", row->module);
  ks_row_split_after(query, &split, part);
}

static void add_own_part(ks_query *query, bool is_split, const char *value) {
  is_split ? ks_row_text(query, value) : ks_row_unsplit(query);
}

static bool add_row(ks_query *query, const ks_views *all, const ks_operator_time *row,
                    unsigned by) {
  ks_part part = {&all->profiles, all->selection.parts, &row->part, row->nvtx};
  ks_row_text(query, row->op);
  ks_row_real(query, ks_percent(row->kernel_ns, row->part_total));
  ks_row_integer(query, row->kernel_ns);
  ks_row_integer(query, row->calls ? row->calls : KS_NULL);
  ks_row_integer(query, row->kernels);
  ks_row_integer(query, row->calls ? row->cpu_ns : KS_NULL);
  ks_row_real(query, ks_operator_tflops(row));
  ks_row_text(query, all->kernels.labels[row->top_kernel]);
  add_split(query, &part, row, by);
  const ks_floor_sum *sum = &row->floors;
  ks_row_real(query, sum->bytes > 0 ? sum->bytes : NAN);
  ks_row_real(query, sum->sized_ns > 0 ? sum->bytes / sum->sized_ns : NAN);
  ks_row_real(query, ks_sum_floor(sum));
  ks_row_real(query, ks_sum_pct_of_peak(sum));
  ks_row_text(query, ks_limit_name(ks_sum_limit(sum)));
  ks_row_real(query, sum->matrix_ns > 0 ? sum->matrix_flops : NAN);
  ks_row_real(query, sum->sized_ns);
  add_own_part(query, by & KS_PER_INPUTS, row->inputs);
  add_own_part(query, by & KS_PER_MODULE, row->module);
  add_own_part(query, by & KS_PER_MODULE, row->module_path);
  ks_row_parts(query, &part, KS_DEVICE | KS_STREAM | KS_NVTX);
  return ks_row_end(query);
}

static bool run(ks_query *query) {
  operator_query own = {0};
  const char *split = ks_argument_text(query, "split_by");
  for (ks_slice word; ks_list_next(&split, &word);) {
    int part = ks_list_find(OWN_PARTS, word);
    if (part >= 0) own.by |= 1U << part;
  }
  ks_views *all = ks_read_views(query, PARTS, KS_OPERATOR_NEEDS);
  ks_operator_times times;
  KS_TRY(all && (own.files = ks_alloc(query->job, all->profiles.files.count, sizeof *own.files)) &&
         ks_views_visit(all, measure_file, &own) &&
         ks_kernels_check(&all->kernels, &all->selection) &&
         ks_operator_times_pool(&times, all, own.files, all->selection.parts, false) &&
         check_recorded(all, &times, own.by) && ks_kernels_label(&all->kernels));
  for (size_t i = 0; i < times.rows.count; i++)
    KS_TRY(add_row(query, all, &times.rows.items[i], own.by));
  return times.rows.count || ks_fail(query->job, KS_NO_ROWS "warmup leaves no launch; lower it");
}

static const ks_column columns[] = {
    KS_COLUMN("op", TEXT, "The innermost operator around the launch, or " KS_NO_OPERATOR "."),
    KS_COLUMN("share_pct", REAL,
              "The share of all selected kernel time, or of its split where split_by is given."),
    KS_COLUMN("kernel_ns", INTEGER, "The sum of its kernels' durations."),
    KS_COLUMN("calls", INTEGER, "Its calls that launched one of those kernels."),
    KS_COLUMN("kernels", INTEGER, "The launches of its kernels."),
    KS_COLUMN("cpu_ns", INTEGER, "The sum of those calls' durations on the CPU."),
    KS_COLUMN("tflops_per_s", REAL,
              "The rate of a matrix product, convolution or attention, over the calls whose inputs "
              "were recorded."),
    KS_COLUMN("top_label", TEXT, "The biggest of its kernels."),
    KS_SPLIT_COLUMN,
    KS_COLUMN("bytes", REAL, "The least that its calls must read and write, by their inputs."),
    KS_COLUMN("gb_per_s", REAL, "Those bytes over their kernels' time."),
    KS_COLUMN("floor_ns", REAL,
              "The time that their arithmetic or bytes need at the GPU's peak; never more than "
              "they took."),
    KS_COLUMN("pct_of_peak", REAL, "floor_ns as a share of their kernels' time."),
    KS_ONE_OF("bound", "compute, memory, latency",
              "compute or memory; latency where the calls are too small for either."),
    KS_HIDDEN("flops", REAL, "The floating-point operations behind tflops_per_s."),
    KS_HIDDEN("modelled_ns", REAL, "How much of kernel_ns has known bytes."),
    KS_HIDDEN("inputs", TEXT, "The shapes of the row's inputs, as JSON."),
    KS_DIMENSION("module", NULL,
                 "The row's innermost module, as Linear_3; for backward work, its forward one. "
                 "in_module takes a class."),
    KS_HIDDEN("module_path", TEXT, "The module after those around it, as Net_0 > Linear_3."),
    KS_PLACE_COLUMNS,
    KS_NVTX_COLUMN,
    KS_STEP_COLUMN,
    {0},
};

static const ks_argument arguments[] = {
    KS_PROFILE_ARGUMENT, KS_LAUNCH_ARGUMENTS, KS_SPLIT_BY(PARTS), {0}};

const ks_table ks_op_stats_table = {
    .name = "op_stats",
    .help = "Kernel time by the PyTorch operator that launched it, biggest first.",
    .columns = columns,
    .arguments = arguments,
    .positional = 1,
    .run = run,
};
