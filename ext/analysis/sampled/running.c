#include "analysis/sampled/running.h"

static size_t device_of(const void *context, size_t operation) {
  const ks_running *running = context;
  return running->devices.of_type[running->view->model->operations.items[operation].type];
}

static const ks_operation *operation_at(const ks_running *running, size_t position) {
  return &running->view->model->operations.items[running->by_device.members[position]];
}

// From a position back, the first whose operation ends after `time`.
static uint32_t find_unfinished(const ks_running *running, uint32_t position, int64_t time) {
  while (position != KS_NO_INDEX && operation_at(running, position)->end <= time)
    position = running->outlasting[position];
  return position;
}

static uint32_t position_before(const ks_running *running, size_t device, size_t position) {
  return position > running->by_device.bounds[device] ? (uint32_t)position - 1 : KS_NO_INDEX;
}

bool ks_running_make(ks_running *running, ks_job *job, const ks_view *view) {
  size_t count = view->model->operations.count;
  *running = (ks_running){.view = view, .outlasting = ks_alloc(job, count, sizeof(uint32_t))};
  KS_TRY(running->outlasting && ks_lanes_make(&running->devices, job, view->model, 0) &&
         ks_partition_make(&running->by_device, job, count, running->devices.all.count, device_of,
                           running));
  const size_t *bounds = running->by_device.bounds;
  for (size_t device = 0; device < running->devices.all.count; device++) {
    for (size_t i = bounds[device]; i < bounds[device + 1]; i++) {
      running->outlasting[i] = find_unfinished(running, position_before(running, device, i),
                                               operation_at(running, i)->end);
      KS_TRY(ks_poll_step(job, i));
    }
  }
  return true;
}

ks_running_search ks_running_seek(const ks_running *running, size_t device, int64_t time,
                                  ks_hints *hints) {
  const ks_partition *all = &running->by_device;
  size_t after = ks_partition_seek(
      all, device, KS_FIELD_ARRAY(running->view->model->operations.items, start), time, hints);
  return (ks_running_search){
      time, after < all->bounds[device + 1] ? operation_at(running, after)->start : INT64_MAX,
      position_before(running, device, after)};
}

uint32_t ks_running_next(const ks_running *running, ks_running_search *search) {
  uint32_t found = search->position = find_unfinished(running, search->position, search->time);
  if (found == KS_NO_INDEX) return KS_NO_INDEX;
  uint32_t operation = running->by_device.members[found];
  search->position = position_before(running, device_of(running, operation), found);
  return operation;
}
