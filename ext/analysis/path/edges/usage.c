// How the GPUs spend the chosen times, as far as the graph's caveat needs it.
#include "analysis/path/edges/builder.h"
#include "util/ordered.h"

typedef struct {
  int64_t reach, compute_reach;
  uint32_t compute_stream;
  bool computes;
  double busy;
} gpu_usage;

static bool measure(const ks_builder *builder, const ks_chosen_time *chosen, gpu_usage *gpus,
                    ks_graph_doubts *doubts) {
  const ks_operations *all = &builder->model->operations;
  const uint32_t *gpu_of = builder->model->owners->processes->lanes.of_type;
  size_t end = KS_COUNT_BEFORE(all, chosen->time.end + 1), selected = 0, unlinked = 0;
  for (size_t i = KS_COUNT_BEFORE(all, chosen->time.start); i < end; i++) {
    const ks_operation *work = &all->items[i];
    ks_type_state type = builder->types[work->type];
    gpu_usage *gpu = &gpus[gpu_of[work->type]];
    KS_TRY(ks_poll_step(builder->job, i));
    bool counts = !ks_left_out(builder->view, work);
    selected += counts;
    unlinked += counts && !ks_has_launch(builder, work) &&
                !ks_is_migration(ks_type_of(builder->model, work));
    int64_t until = KS_MIN(work->end, chosen->time.end);
    gpu->busy +=
        chosen->weight * (double)ks_length((ks_interval){KS_MAX(gpu->reach, work->start), until});
    gpu->reach = KS_MAX(gpu->reach, until);
    if (type.work != KS_COMPUTE) continue;
    if (gpu->compute_reach > work->start && gpu->compute_stream != type.stream)
      doubts->shared += chosen->weight * (double)(KS_MIN(gpu->compute_reach, until) - work->start);
    if (until > gpu->compute_reach) gpu->compute_reach = until, gpu->compute_stream = type.stream;
    gpu->computes = true;
  }
  doubts->operations += chosen->weight * (double)selected;
  doubts->unlinked += chosen->weight * (double)unlinked;
  return true;
}

bool ks_measure_gpus(const ks_builder *builder, ks_graph_doubts *doubts) {
  const ks_graph_file *file = builder->file;
  size_t count = builder->model->owners->processes->lanes.all.count;
  gpu_usage *gpus = ks_alloc(builder->job, count, sizeof *gpus);
  KS_TRY(gpus);
  for (size_t i = 0; i < count; i++) gpus[i].reach = gpus[i].compute_reach = INT64_MIN;
  for (size_t i = 0; i < file->chosen.count; i++)
    KS_TRY(measure(builder, &file->chosen.items[i], gpus, doubts));
  double time = ks_weighted_length(file, file->window);
  for (size_t i = 0; time > 0 && i < count; i++) {
    doubts->gpu_time += gpus[i].computes ? time : 0;
    doubts->busiest = KS_MAX(doubts->busiest, gpus[i].busy / time);
  }
  return true;
}
