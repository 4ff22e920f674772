// kernel_metrics: what a GPU's sampled counters showed while each kernel ran.
#include "analysis/sampled/metrics.h"
#include "reports/timeline/shared.h"

#define IDLE_LABEL "[idle]"

static bool sum_file(void *files, size_t file, ks_trace *trace, const ks_view *view) {
  return ks_metrics_sum_file((ks_metric_sums *)files + file, trace, view, view->selection->parts);
}

static bool add_row(ks_query *query, const ks_views *all, const ks_metric_sums *sums,
                    const ks_metric_cell *cell) {
  const ks_metric *metric = &sums->metrics.items[cell->metric];
  int64_t kernel = ks_metric_kernel(sums, cell);
  ks_part part = ks_group_part(all, &sums->subjects, &sums->subjects.all.items[cell->subject]);
  ks_row_text(query, kernel == KS_NO_KERNEL ? IDLE_LABEL : all->kernels.labels[kernel]);
  ks_row_text(query, metric->name);
  ks_row_text(query, metric->unit);
  ks_row_integer(query, cell->sum.samples);
  ks_row_real(query, ks_metric_mean(metric, cell->sum.total, cell->sum.samples));
  ks_row_real(query, ks_metric_mean(metric, cell->sum.max, 1));
  ks_row_integer(query, cell->sum.pure_samples);
  ks_row_real(query, ks_metric_mean(metric, cell->sum.pure_total, cell->sum.pure_samples));
  ks_row_split(query, &part);
  const char *name =
      kernel == KS_NO_KERNEL ? NULL : ks_strings_at(&all->kernels.names, (size_t)kernel);
  ks_row_text(query, name ? name : IDLE_LABEL);
  ks_row_parts(query, &part, KS_ALL_PARTS);
  ks_row_category(query, name);
  return ks_row_end(query);
}

static bool explain_no_rows(const ks_views *all, const ks_metric_sums *sums) {
  ks_job *job = all->profiles.job;
  if (!sums->of_used_gpu)
    return ks_fail(
        job, KS_NO_ROWS "the metrics are of GPUs that ran no recorded work; record them with: %s",
        all->kernels.seen.help->record[KS_METRIC_RECORDS]);
  return ks_fail(job,
                 KS_NO_ROWS "no %ssample falls within a selected launch; one is taken every %s. "
                            "Select more launches, or record at a higher frequency",
                 sums->overflowed ? "sound " : "", ks_format_ns((double)sums->period).text);
}

static bool run(ks_query *query) {
  ks_job *job = query->job;
  ks_views *all = ks_read_views(query, KS_SPLIT_NAMES, KS_METRIC_SOURCES);
  KS_TRY(all);
  ks_selection *selection = &all->selection;
  // A graph that is left out still keeps its GPU from being idle.
  bool shows_graphs = selection->graphs;
  selection->graphs = true;
  bool shows_idle = selection->pid == KS_NULL && selection->stream == KS_NULL &&
                    !ks_selects_ranges(selection) && !selection->categories;
  ks_metric_sums sums, *files = ks_alloc(job, all->profiles.files.count, sizeof *files);
  KS_TRY(files && ks_views_visit(all, sum_file, files) && ks_metrics_pool(&sums, all, files));
  if (!sums.recorded)
    return ks_fail(job, KS_NO_ROWS "%s",
                   ks_say_unrecorded(job, all->kernels.seen.help, KS_METRIC_RECORDS));
  KS_TRY(ks_kernels_check(&all->kernels, selection) && ks_kernels_label(&all->kernels));
  bool any = false;
  for (size_t i = 0; i < sums.all.count; i++) {
    int64_t kernel = ks_metric_kernel(&sums, &sums.all.items[i]);
    if (kernel == KS_NO_KERNEL ? !shows_idle : !shows_graphs && all->kernels.graph.items[kernel])
      continue;
    KS_TRY(add_row(query, all, &sums, &sums.all.items[i]) && ks_poll_step(job, i));
    any = true;
  }
  return any || explain_no_rows(all, &sums);
}

static const ks_column columns[] = {
    KS_COLUMN("label", TEXT, "The kernel's short name, or [idle] for the time when none ran."),
    KS_COLUMN("metric", TEXT, "The counter, as the profiler names it."),
    KS_COLUMN("unit", TEXT, "% of the peak, MHz or another; NULL where the file gives none."),
    KS_COLUMN("samples", INTEGER, "The samples that began while the kernel ran."),
    KS_COLUMN("mean", REAL, "Their mean, which includes whatever else ran in their periods."),
    KS_COLUMN("max", REAL, "The highest of them."),
    KS_COLUMN("pure_samples", INTEGER, "Those in whose whole period nothing else ran on the GPU."),
    KS_COLUMN("pure_mean", REAL, "The mean of those: the kernel's own figure."),
    KS_SPLIT_COLUMN,
    KS_COLUMN("name", TEXT, KS_NAME_HELP),
    KS_PART_COLUMNS,
    KS_CATEGORY_COLUMN,
    {0},
};

static const ks_argument arguments[] = {
    KS_PROFILE_ARGUMENT, KS_LAUNCH_ARGUMENTS, KS_SPLIT_ARGUMENT, {0}};

const ks_table ks_kernel_metrics_table = {
    .name = "kernel_metrics",
    .help = "Each kernel's sampled SM, tensor and DRAM activity, the most sampled kernel first.",
    .columns = columns,
    .arguments = arguments,
    .positional = 1,
    .run = run,
};
