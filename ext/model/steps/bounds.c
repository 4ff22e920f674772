#include "model/steps/bounds.h"

static bool has_input_before(const ks_launch_order *order, size_t position) {
  size_t end = ks_interludes_before(order, ks_moment_of_launch(order, position));
  for (size_t i = position ? ks_interludes_before(order, order->moments[position - 1]) : 0; i < end;
       i++) {
    if (order->interludes.items[i].kind == KS_INPUT) return true;
  }
  return false;
}

typedef struct {
  int64_t time;
  uint32_t moment;
  const ks_interlude *taken;  // the copies and waits that it leaves to the step before
  size_t count;
} bound;

// After a step's last kernel, results are read and awaited; then the next input is copied, unless
// such copies close a step. The last step gets only what is `usual`.
// `next` is an interlude no later than the first after that kernel.
static bound place_after(const ks_launch_order *order, size_t cut, bool inputs_lead,
                         const bound *usual, size_t *next) {
  const ks_interlude *all = order->interludes.items;
  uint32_t last = order->moments[cut - 1], limit = ks_moment_of_launch(order, cut);
  bound found = {ks_time_of_moment(order, last).end, limit, NULL, 0};
  while (*next < order->interludes.count && all[*next].moment < last) ++*next;
  for (; *next < order->interludes.count && all[*next].moment < limit; ++*next, found.count++) {
    if (!found.count) found.taken = &all[*next];
    if (usual ? found.count == usual->count || usual->taken[found.count].kind != all[*next].kind
              : inputs_lead && all[*next].kind == KS_INPUT) {
      found.moment = all[*next].moment;
      break;
    }
    found.time = KS_MAX(found.time, ks_time_of_moment(order, all[*next].moment).end);
  }
  if (found.moment < limit || cut < order->count)
    found.time =
        KS_MIN(found.time, ks_time_of_moment(order, found.moment & ~1U).start + found.moment % 2);
  found.moment = KS_MAX(found.moment, KS_MIN(last + 1, limit));
  return found;
}

// The first step gets as many copies and waits before its first kernel as the second has, and as
// much time before those, in which its ranges open.
static bound place_first(const ks_launch_order *order, const uint32_t *cuts, bound second) {
  uint32_t first = order->moments[cuts[0]], before = cuts[0] ? order->moments[cuts[0] - 1] : 0;
  if (first < KS_FIRST_MOMENT || second.moment < KS_FIRST_MOMENT) return (bound){.time = INT64_MIN};
  size_t own = ks_interludes_before(order, order->moments[cuts[1]]) -
               ks_interludes_before(order, second.moment),
         end = ks_interludes_before(order, first),
         earliest = ks_interludes_before(order, before + 1),
         start = KS_MAX(end - KS_MIN(own, end), earliest);
  if (start < end) first = order->interludes.items[start].moment;
  if (start > earliest) before = order->interludes.items[start - 1].moment;
  int64_t time = ks_time_of_moment(order, first).start,
          lead = ks_time_of_moment(order, second.moment).start -
                 KS_MAX(second.time, 1 - KS_TIME_LIMIT);
  time = KS_MIN(time,
                KS_MAX(time - KS_MIN(lead, KS_TIME_LIMIT), ks_time_of_moment(order, before).end));
  return (bound){.time = time, .moment = first};
}

void ks_bounds_place(int64_t *times, uint32_t *moments, const ks_turns *loop,
                     const ks_launch_order *order) {
  const uint32_t *cuts = loop->cuts.items;
  size_t count = ks_turn_count(loop), next = 0;
  bound usual = {0};
  if (loop->family) {
    const ks_range *ranges = order->model->host.ranges.all.items;
    for (size_t i = 0; i < count; i++)
      moments[i] = ks_moment_at(order, times[i] = ranges[loop->ranges.items[i]].start);
    moments[count] = loop->last_moment;
    times[count] =
        KS_MAX(ks_time_of_moment(order, (loop->last_moment - 1) & ~1U).start, times[count - 1]) + 1;
    if (order->model->host.ranges.unclosed < KS_FEWEST_TURNS)
      times[count] = KS_MAX(times[count], ranges[loop->ranges.items[count - 1]].end);
    return;
  }
  bool inputs_lead = has_input_before(order, cuts[0]) || !has_input_before(order, cuts[count]);
  next = ks_interludes_before(order, order->moments[cuts[0]]);
  for (size_t i = 1; i <= count; i++) {
    bound own = place_after(order, cuts[i], inputs_lead, i < count ? NULL : &usual, &next);
    if (i == 1) {
      bound first = place_first(order, cuts, own);
      times[0] = first.time, moments[0] = first.moment;
    }
    if (i == (count + 1) / 2) usual = own;
    times[i] = KS_MAX(own.time, times[i - 1]), moments[i] = own.moment;
  }
}
