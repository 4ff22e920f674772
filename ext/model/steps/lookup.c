// Finds the step of a time, and the steps of a lane.
#include "model/steps/steps.h"
#include "util/ordered.h"

size_t ks_step_search(const int64_t *bounds, size_t count, int64_t time) {
  if (!count || time < bounds[0] || time >= bounds[count]) return 0;
  return ks_count_before(bounds, count, sizeof *bounds, time + 1);
}

ks_interval ks_stage_time(const ks_steps *steps, size_t number) {
  const ks_stage *all = steps->stages.items;
  if (number - 1 >= steps->stages.count) return (ks_interval){0, 0};
  return (ks_interval){all[number - 1].start,
                       number < steps->stages.count ? all[number].start : INT64_MAX};
}

size_t ks_count_selected_steps(const ks_lane_steps *lane) {
  size_t count = 0;
  for (size_t n = lane->process->selected[0]; n <= lane->process->selected[1]; n++)
    count += ks_step_has_share(lane, n);
  return count;
}

const ks_lane_steps *ks_steps_dividing(const ks_steps *steps, ks_lane lane) {
  const ks_lane_steps *all = steps->lanes.items, *best = NULL;
  size_t count = steps->lanes.count, first = KS_COUNT_BEFORE(&steps->lanes, lane.pid), end = first;
  while (end < count && all[end].lane.pid == lane.pid) end++;
  bool own = first < end;
  for (size_t i = 0; i < (own ? end - first : steps->busiest.count); i++) {
    const ks_lane_steps *next = &all[own ? first + i : steps->busiest.items[i]];
    int better =
        !best ? 1 : (next->lane.device == lane.device) - (best->lane.device == lane.device);
    if (better > 0 || (!better && next->kernel_time > best->kernel_time)) best = next;
  }
  return best;
}
