// An anchor may be anywhere in a turn. The loop's two ends show where one begins.
#include "model/steps/unit.h"

// The anchors of the regular turns, and of the turns beside them that are not far off. One that
// comes too soon is a stray launch of the anchor's kernel.
static bool list_loop_anchors(const ks_unit_search *search, const ks_unit *unit,
                              ks_positions *anchors) {
  KS_TRY(ks_anchors_list(search, unit->anchoring, anchors));
  uint32_t *all = anchors->items, half = (unit->length + 1) / 2;
  size_t first = 0, last = anchors->count - 1, kept = 1;
  while (first < last && !ks_is_regular(unit, all[first + 1] - all[first])) first++;
  while (last > first && !ks_is_regular(unit, all[last] - all[last - 1])) last--;
  while (first && all[first] - all[first - 1] >= half &&
         all[first] - all[first - 1] <= 2 * unit->length)
    first--;
  while (last + 1 < anchors->count && all[last + 1] - all[last] >= half &&
         all[last + 1] - all[last] <= 2 * unit->length)
    last++;
  all[0] = all[first];
  for (size_t i = first + 1; i <= last; i++) {
    bool stray =
        all[i] - all[kept - 1] < half ||
        (i < last && !ks_is_regular(unit, all[i] - all[kept - 1]) && all[i + 1] - all[i] < half);
    if (!stray) all[kept++] = all[i];
  }
  anchors->count = kept;
  return true;
}

// How many launches from `from` on, or with `step` -1 before it, could be part of one turn.
static uint32_t count_alike(const ks_unit_search *search, const ks_unit *unit, int64_t from,
                            int step) {
  const ks_launch_order *order = search->order;
  int32_t *left = search->bags[0];
  uint32_t count = 0, strangers = 0, most = unit->samples[1][1] - unit->samples[1][0];
  ks_bag_add(search, left, unit->samples[1], 1);
  for (int64_t at = from - (step < 0), taken = 1;
       most && at >= 0 && at < (int64_t)order->issues.count; at += step, taken++) {
    int32_t *budget = &left[order->issues.items[at].token];
    if (*budget) {
      --*budget, most--;
      count = (uint32_t)taken;
    } else if (strangers++ == unit->tolerance) {
      break;
    }
  }
  ks_bag_clear(search, left, unit->samples[1]);
  return count;
}

// Where `offset` before an anchor falls in a sampled turn, counted from its nearer end.
static uint32_t place_in(const ks_unit *unit, size_t sample, uint32_t offset) {
  const uint32_t *bounds = unit->samples[sample];
  return offset > unit->length / 2 ? bounds[0] + unit->length - offset : bounds[1] - offset;
}

// The least pause before the launch at that place.
static int64_t pause_at(const ks_unit_search *search, const ks_unit *unit, uint32_t offset) {
  const ks_issue *issues = search->order->issues.items;
  int64_t least = INT64_MAX;
  for (size_t k = 0; k < KS_COUNT(unit->samples); k++) {
    uint32_t at = place_in(unit, k, offset);
    least =
        KS_MIN(least, issues[at - 1].time == INT64_MIN ? 0 : issues[at].time - issues[at - 1].time);
  }
  return least;
}

// The offset within `reach` of this one that has the longest pause, if that is `times` its own.
static uint32_t move_to_pause(const ks_unit_search *search, const ks_unit *unit, uint32_t offset,
                              uint32_t reach, int64_t times) {
  uint32_t best = offset;
  int64_t longest = pause_at(search, unit, offset);
  for (uint32_t i = 0; i <= 2 * reach; i++) {
    uint32_t other = (offset + unit->length - reach + i) % unit->length;
    int64_t pause = pause_at(search, unit, other);
    if (pause > longest) best = other, longest = pause;
  }
  return longest / times > pause_at(search, unit, offset) ? best : offset;
}

// How many launches before an anchor a turn begins.
static uint32_t find_offset(const ks_unit_search *search, const ks_unit *unit,
                            const ks_positions *anchors) {
  const ks_launch_order *order = search->order;
  uint32_t last = anchors->items[anchors->count - 1], tail = count_alike(search, unit, last, 1);
  uint32_t by_start = count_alike(search, unit, anchors->items[0], -1) % unit->length;
  uint32_t by_end = (unit->length - KS_MIN(tail, unit->length)) % unit->length;
  const ks_interlude *final =
      order->interludes.count ? &order->interludes.items[order->interludes.count - 1] : NULL;
  bool ran_to_end = last + tail < order->issues.count ||
                    (final && final->time > order->issues.items[order->issues.count - 1].time);
  // The host pauses longest between steps.
  int64_t start_pause = pause_at(search, unit, by_start),
          end_pause = pause_at(search, unit, by_end);
  if (order->began_mid_run && !ran_to_end)
    return move_to_pause(search, unit, by_start, by_start == by_end ? 0 : unit->length / 2, 10);
  bool end_is_surer = start_pause / 2 <= end_pause && (ran_to_end || end_pause / 2 > start_pause);
  // The ends disagree a little where turns differ a little.
  uint32_t doubt = by_start == by_end ? 0 : KS_MIN(unit->tolerance, 3);
  return move_to_pause(search, unit, end_is_surer ? by_end : by_start, doubt, 10);
}

// Turns differ a little, so the anchor nearest to their beginning places it best. It is `offset`
// launches after that.
static const ks_unit *find_nearest(const ks_unit_search *search, const ks_unit *unit,
                                   int64_t *offset) {
  int32_t *unit_of = search->bags[0];
  for (size_t i = 0; i < search->units.count; i++) {
    const ks_unit *other = &search->units.items[i];
    if (other->anchoring.stride == 1 && !other->anchoring.least_gap &&
        ks_is_regular(unit, other->length) && other->coverage >= unit->coverage - 0.05 &&
        other->regular + 1 >= unit->regular)
      unit_of[other->anchoring.token] = (int32_t)i + 1;
  }
  const ks_unit *nearest = unit;
  int64_t beginning = place_in(unit, 1, (uint32_t)*offset),
          limit = KS_MIN(*offset, unit->length / 2);
  for (int64_t i = 0; i < 2 * limit; i++) {
    int64_t away = i % 2 ? -(i + 1) / 2 : i / 2;
    if (beginning + away < 0 || !unit_of[search->order->issues.items[beginning + away].token])
      continue;
    nearest =
        &search->units.items[unit_of[search->order->issues.items[beginning + away].token] - 1];
    *offset = away;
    break;
  }
  for (size_t i = 0; i < search->units.count; i++)
    unit_of[search->units.items[i].anchoring.token] = 0;
  return nearest;
}

// In training, a short turn with no optimizer is an evaluation's, and joins the step before it.
static void join_evaluations(ks_turns *turns, const ks_launch_order *order, const ks_unit *unit) {
  uint32_t *starts = turns->starts.items;
  size_t count = turns->starts.count, kept = 1, end = 1;
  if (count < 2 || !ks_launches_any(order, unit->samples[1], KS_OPTIMIZER)) return;
  for (size_t i = 1; i + 1 < count; i++) {
    if (starts[i + 1] - starts[i] + unit->tolerance < unit->length &&
        !(turns->cut_last && i + 2 == count && end == i) &&
        !ks_launches_any(order, starts + i, KS_OPTIMIZER))
      continue;
    starts[kept++] = starts[i];
    end = i + 1;
  }
  turns->cut_last &= end + 1 == count;
  starts[kept++] = starts[end];
  turns->starts.count = kept;
}

bool ks_turns_place(ks_turns *turns, const ks_unit_search *search, const ks_unit *unit) {
  ks_job *job = search->job;
  ks_positions anchors = {0}, *starts = &turns->starts;
  KS_TRY(list_loop_anchors(search, unit, &anchors));
  int64_t offset = find_offset(search, unit, &anchors),
          count = (int64_t)search->order->issues.count;
  unit = find_nearest(search, unit, &offset);
  KS_TRY(list_loop_anchors(search, unit, &anchors));
  size_t first = 0, end = anchors.count;
  // The launches before the first anchor are a turn's only if they are like one's.
  first += offset > (int64_t)count_alike(search, unit, anchors.items[0], -1) + unit->tolerance;
  while (first < end && anchors.items[end - 1] - offset > count) end--;
  if (first == end) return true;

  uint32_t from = (uint32_t)KS_MAX(anchors.items[first] - offset, 0),
           whole = unit->length - unit->tolerance;
  uint32_t head = count_alike(search, unit, from, -1);
  // A launch or two beyond a turn that varies are no more than its spare ones.
  uint32_t spare = KS_MIN(unit->tolerance, 2);
  turns->cut_first = head > spare && head < whole && head == from;
  if (head >= whole || turns->cut_first) KS_TRY(KS_PUSH(job, starts, from - head));
  for (size_t i = first; i < end; i++)
    KS_TRY(KS_PUSH(job, starts, (uint32_t)KS_MAX(anchors.items[i] - offset, 0)));
  uint32_t to = starts->items[starts->count - 1], tail = count_alike(search, unit, to, 1);
  turns->cut_last = tail > spare && tail < whole && to + tail == count;
  if (tail >= whole || turns->cut_last) KS_TRY(KS_PUSH(job, starts, to + tail));
  turns->cut_first |= search->order->issues.items[starts->items[0]].time == INT64_MIN;
  join_evaluations(turns, search->order, unit);
  return true;
}
