#include "analysis/operators/extras.h"

bool ks_extras_prepare(ks_extras *extras, ks_views *all, bool complete) {
  ks_job *job = all->profiles.job;
  size_t count = all->profiles.files.count;
  all->needs |= KS_ALLOCATIONS;
  KS_TRY(extras->file_memory = ks_alloc(job, count, sizeof *extras->file_memory));
  if (!complete) return true;
  all->needs |= KS_OPERATOR_NEEDS;
  extras->file_operators = ks_alloc(job, count, sizeof *extras->file_operators);
  return extras->file_operators != NULL;
}

bool ks_extras_measure_memory(const ks_extras *extras, size_t file, ks_trace *trace,
                              const ks_view *view) {
  ks_seen seen = ks_seen_make(trace->job);
  return ks_memory_measure(&extras->file_memory[file], &seen, trace, view, KS_USE_WITH_LEAK);
}

bool ks_extras_measure_operators(const ks_extras *extras, size_t file, const ks_trace *trace,
                                 const ks_view *view, const ks_machines *machines) {
  return !extras->file_operators || !view->model->host.operators.calls.all.count ||
         ks_operator_times_measure(&extras->file_operators[file], trace, view, machines, 0,
                                   KS_PER_INPUTS);
}

bool ks_extras_pool(ks_extras *extras, const ks_views *all) {
  size_t count = all->profiles.files.count;
  KS_TRY(ks_memory_pool_files(&extras->memory, all->profiles.job, extras->file_memory, count));
  if (!extras->file_operators) return true;
  // Shares would leave out a file that has no operators.
  for (size_t file = 0; file < count; file++) {
    if (!extras->file_operators[file].has_operators) return true;
  }
  return ks_operator_times_pool(&extras->operators, all, extras->file_operators, 0, true) &&
         ks_operator_times_pool(&extras->shapes, all, extras->file_operators, 0, false);
}

double ks_extras_operator_pct(const ks_extras *extras) {
  double share = 0;
  for (size_t i = 0; i < extras->operators.rows.count; i++) {
    const ks_operator_time *row = &extras->operators.rows.items[i];
    if (row->calls) share += ks_percent(row->kernel_ns, row->part_total);
  }
  return share;
}
