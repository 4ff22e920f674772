#include "model/model.h"
#include "util/sort.h"

typedef struct {
  ks_lane lane;
  size_t type;
} type_lane;

static int compare_lanes(const void *left, const void *right, void *context) {
  (void)context;
  const ks_lane *a = left, *b = right;
  if (a->pid != b->pid) return KS_COMPARE(a->pid, b->pid);
  return a->device != b->device ? KS_COMPARE(a->device, b->device)
                                : KS_COMPARE(a->stream, b->stream);
}

bool ks_lanes_make(ks_lanes *lanes, ks_job *job, const ks_model *model, unsigned parts) {
  size_t count = model->types.count;
  type_lane *sorted = ks_alloc(job, count, sizeof *sorted);
  *lanes = (ks_lanes){.of_type = ks_alloc(job, count, sizeof *lanes->of_type)};
  KS_TRY(sorted && lanes->of_type);
  for (size_t i = 0; i < count; i++) {
    const ks_operation_type *type = &model->types.items[i];
    sorted[i] = (type_lane){
        {parts & KS_PID ? type->pid : 0, type->device, parts & KS_STREAM ? type->stream : 0}, i};
  }
  KS_TRY(ks_sort(job, sorted, count, sizeof *sorted, compare_lanes, NULL));
  for (size_t i = 0; i < count; i++) {
    if (i == 0 || compare_lanes(&sorted[i - 1], &sorted[i], NULL))
      KS_TRY(KS_PUSH(job, &lanes->all, sorted[i].lane));
    lanes->of_type[sorted[i].type] = (uint32_t)lanes->all.count - 1;
  }
  ks_free(job, sorted);
  return true;
}

bool ks_stream_sweep_make(ks_stream_sweep *sweep, ks_job *job, const ks_model *model) {
  KS_TRY(ks_lanes_make(&sweep->lanes, job, model, KS_PID | KS_STREAM));
  KS_TRY(sweep->reach = ks_alloc(job, sweep->lanes.all.count, sizeof *sweep->reach));
  for (size_t i = 0; i < sweep->lanes.all.count; i++) sweep->reach[i] = INT64_MIN;
  return true;
}
