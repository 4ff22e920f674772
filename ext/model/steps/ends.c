// An anchor may be anywhere in a turn. The loop's two ends show where one begins, and where they
// disagree the host's pauses do: it pauses longest between steps.
#include "model/steps/ends.h"

#include <stdlib.h>

enum {
  NOISE_PCT = 10,   // of a turn's launches, that another may lack or add
  NEARBY = 3,       // launches, by which the two ends may miss a turn's beginning
  FAR_LONGER = 10,  // a pause that overrules the ends
  LONGEST_CYCLE = 64,
  MOST_CHUNKS_TO_A_WAIT = 4,  // after more, a wait is for an output or a check
  FEW_PASSES = 4,
  FEWEST_SHARED = 3,  // kernels, and one in so many, that a turn of another kind has of the usual
  USUAL_BAG = 2,
  PIECE_BAG,
  BEYOND_BAG,
  BUDGET_BAG = KS_BAG_COUNT - 1,
  ANY_NUMBER = INT32_MAX,
};

typedef struct {
  ks_reader *reader;
  const ks_launch_order *order;
  const uint32_t *limits;
  ks_turn_sample sample;
  uint32_t length, tolerance;
  const ks_bag *usual;
  ks_bag *budget;  // each token's count, or ANY_NUMBER where that varies; `work` is what is used
  int64_t fixed;   // the launches of those that do not vary
} placer;

// What a turn at one end of the loop is made of: as the nearest whole one, but with any number of
// the kernels whose numbers vary among the like turns there.
static void make_budget(placer *at, const uint32_t *anchors, size_t turns, int way) {
  ks_reader *reader = at->reader;
  const uint32_t *nearest = way > 0 ? anchors + turns - 1 : anchors;
  at->usual = ks_bag_fill(reader, USUAL_BAG, nearest);
  ks_bag_fill(reader, BUDGET_BAG, (uint32_t[2]){0});
  ks_bag *budget = at->budget = ks_bag_fill(reader, BUDGET_BAG, nearest);
  float like = 1;
  for (size_t i = 0; i < budget->size; i++) budget->of[ks_bag_token(reader, budget, i)].work = 0;
  for (size_t n = 1; n < KS_MIN(turns, KS_SAMPLED_TURNS); n++) {
    const uint32_t *turn = way > 0 ? nearest - n : nearest + n;
    const ks_bag *other =
        ks_turns_equal(at->order, turn, nearest) ? budget : ks_bag_fill(reader, PIECE_BAG, turn);
    if (ks_likeness(reader, other, budget) <= 0) continue;
    like++;
    for (size_t i = 0; i < budget->size; i++) {
      uint32_t token = ks_bag_token(reader, budget, i);
      budget->of[token].work += (float)(other->of[token].count != budget->of[token].count);
    }
  }
  at->fixed = 0;
  for (size_t i = 0; i < budget->size; i++) {
    __typeof__(*budget->of) *own = &budget->of[ks_bag_token(reader, budget, i)];
    if (4 * own->work > like) own->count = ANY_NUMBER;
    at->fixed += own->count == ANY_NUMBER ? 0 : own->count;
  }
}

// The launches from a position on, or with `way` -1 before it, that could be part of one turn.
typedef struct {
  uint32_t length;
  int64_t missing;
} walk;

static walk walk_turn(const placer *at, uint32_t from, int way) {
  ks_bag *budget = at->budget;
  walk found = {0, at->fixed};
  uint32_t room = way > 0 ? at->limits[1] - from : from - at->limits[0], strangers = 0;
  for (size_t i = 0; i < budget->size; i++)
    budget->of[ks_bag_token(at->reader, budget, i)].work = 0;
  for (uint32_t i = 0; i < room; i++) {
    __typeof__(*budget->of) *own =
        &budget->of[ks_launch_at(at->order, way > 0 ? from + i : from - 1 - i)->token];
    if (own->work < (float)own->count) {
      own->work++;
      found = (walk){i + 1, found.missing - (own->count != ANY_NUMBER)};
    } else if (!found.missing || strangers++ == at->tolerance) {
      break;
    }
  }
  at->reader->effort += found.length;
  return found;
}

// The least pause, in the sampled turns of the usual length, so far after an anchor.
static int64_t pause_at(const placer *at, uint32_t offset) {
  int64_t least = INT64_MAX;
  for (const uint32_t *turn = at->sample.cuts; turn < at->sample.cuts + at->sample.count; turn++) {
    if (turn[1] - turn[0] == at->length && at->order->moments[turn[0]] >= KS_FIRST_MOMENT)
      least = KS_MIN(least, ks_pause_before(at->order, offset ? turn[0] + offset : turn[1]));
  }
  return least;
}

// How far after an anchor the usual turn begins, if one of `whole` launches does so far after it.
static uint32_t scale_offset(const placer *at, uint32_t after, uint32_t whole) {
  uint32_t before = whole - KS_MIN(after, whole);
  return (after <= before ? after : at->length - KS_MIN(before, at->length)) % at->length;
}

static uint32_t find_offset(placer *at, const uint32_t *anchors, size_t turns) {
  const ks_launch_order *order = at->order;
  uint32_t length = at->length, last = anchors[turns], first_length = anchors[1] - anchors[0];
  make_budget(at, anchors, turns, 1);
  walk tail = walk_turn(at, last, 1);
  make_budget(at, anchors, turns, -1);
  walk head = walk_turn(at, anchors[0], -1);
  uint32_t by_start = head.missing
                          ? scale_offset(at, first_length - KS_MIN(head.length, first_length),
                                         first_length)
                          : 0,
           by_end = tail.missing ? scale_offset(at, tail.length, last - anchors[turns - 1]) : 0;
  if (by_start == by_end) return by_end;
  bool began = order->moments[0] >= KS_FIRST_MOMENT,
       ended =
           last + tail.length < order->count ||
           ks_interludes_before(order, order->moments[order->count - 1]) < order->interludes.count;
  int64_t start_pause = pause_at(at, by_start), end_pause = pause_at(at, by_end);
  uint32_t offset = start_pause / 2 <= end_pause && (ended || end_pause / 2 > start_pause)
                        ? by_end
                        : by_start,
           reach = began || ended ? KS_MIN(at->tolerance, NEARBY) : length / 2, best = offset;
  int64_t longest = FAR_LONGER * KS_MIN(pause_at(at, offset), INT64_MAX / FAR_LONGER);
  for (uint32_t i = 0; i <= 2 * reach; i++) {
    uint32_t other = (offset + length - reach + i) % length;
    int64_t pause = pause_at(at, other);
    if (pause > longest) best = other, longest = pause;
  }
  return best;
}

// Of those from `first` to `last`, the position after the longest pause, unless `expected` has
// half.
static uint32_t find_pause(const ks_launch_order *order, int64_t first, int64_t last,
                           int64_t expected) {
  int64_t best = KS_MIN(KS_MAX(expected, first), last),
          longest = 2 * KS_MIN(ks_pause_before(order, (size_t)best), INT64_MAX / 2);
  for (int64_t i = first; i <= last; i++) {
    int64_t pause = !i || (size_t)i == order->count ? INT64_MAX : ks_pause_before(order, (size_t)i);
    if (pause > longest) best = i, longest = pause;
  }
  return (uint32_t)best;
}

// The cut between two anchors. In a turn of another length it may have moved by the difference.
static uint32_t place_cut(const placer *at, const uint32_t anchors[2], uint32_t offset) {
  bool follows = offset && offset <= at->length / 2;
  int64_t away = follows ? offset : (at->length - offset) % at->length,
          expected = follows ? anchors[0] + away : anchors[1] - away,
          doubt = KS_MIN(llabs((int64_t)anchors[1] - anchors[0] - at->length), away);
  if (!doubt) return (uint32_t)expected;
  return find_pause(at->order, KS_MAX(KS_MIN(expected, anchors[1]) - doubt, anchors[0] + 1),
                    KS_MIN(KS_MAX(expected, anchors[0] + 1) + doubt, anchors[1]), expected);
}

static void span_piece(uint32_t piece[2], uint32_t from, int way, uint32_t length) {
  piece[way < 0] = from;
  piece[way > 0] = way > 0 ? from + length : from - length;
}

// A turn at a loop's end may be of another kind, as a prefill or a last small batch. It is about as
// long, has some of the usual kernels, and is more like the loop than like what lies beyond it.
static uint32_t find_odd_turn(const placer *at, uint32_t from, int way) {
  uint32_t room = way > 0 ? at->limits[1] - from : from - at->limits[0], piece[2], beyond[2];
  int64_t least = (at->length + 1) / 2, most = (int64_t)KS_MIN(2 * at->usual->kernels, room);
  if (most < least) return 0;
  uint32_t end = way > 0
                     ? find_pause(at->order, from + least, from + most, from + at->length)
                     : find_pause(at->order, from - most, from - least, (int64_t)from - at->length),
           length = way > 0 ? end - from : from - end;
  span_piece(piece, from, way, length);
  span_piece(beyond, end, way, KS_MIN(length, room - length));
  const ks_bag *own = ks_bag_fill(at->reader, PIECE_BAG, piece);
  size_t shared = 0;
  for (size_t i = 0; i < own->size; i++)
    shared += at->usual->of[ks_bag_token(at->reader, own, i)].count > 0;
  bool belongs = shared >= FEWEST_SHARED && FEWEST_SHARED * shared >= at->usual->size &&
                 ks_likeness(at->reader, own, at->usual) >
                     ks_likeness(at->reader, own, ks_bag_fill(at->reader, BEYOND_BAG, beyond));
  return belongs ? length : 0;
}

// Adds the turn beyond the last of the cuts, and any odd one beyond that. `halves` counts two for a
// whole turn and one for a cut one.
static bool extend(const placer *at, ks_positions *cuts, int way, size_t *halves, bool *cut) {
  // A program that is seen to make its first launch, and to wait for its last, was not cut.
  uint32_t count = (uint32_t)at->order->count;
  bool is_excerpt = at->order->moments[0] < KS_FIRST_MOMENT ||
                    !ks_turn_waits(at->order, (uint32_t[]){count - 1, count}, true);
  for (bool first = true;; first = false) {
    uint32_t from = cuts->items[cuts->count - 1];
    walk next = walk_turn(at, from, way);
    bool whole = next.length && 100 * next.missing <= NOISE_PCT * at->fixed;
    *cut = is_excerpt && !whole && next.length > at->tolerance &&
           next.length == (way > 0 ? count - from : from);
    uint32_t length = whole || *cut ? next.length : find_odd_turn(at, from, way);
    *halves += whole ? 2 : *cut;
    KS_TRY(!length || KS_PUSH(at->reader->job, cuts, way > 0 ? from + length : from - length));
    if (!whole || !first) return true;
  }
}

bool ks_turns_place(ks_turns *loop, ks_reader *reader, const uint32_t *anchors, size_t turns,
                    const uint32_t limits[2]) {
  placer at = {reader, reader->order, limits,
               .sample = ks_sample_turns(reader->order, anchors, turns, KS_SAMPLED_TURNS)};
  at.length = at.sample.usual[1] - at.sample.usual[0];
  at.tolerance = KS_MAX(at.length * NOISE_PCT / 100, at.length > KS_FEWEST_TURNS);
  uint32_t offset = find_offset(&at, anchors, turns);
  size_t halves = 2 * (turns - 1);
  ks_positions *cuts = &loop->cuts;
  KS_TRY(KS_PUSH(reader->job, cuts, place_cut(&at, anchors, offset)) &&
         extend(&at, cuts, -1, &halves, &loop->cut_first) && KS_RESERVE(reader->job, cuts, turns));
  for (size_t i = 0, k = cuts->count - 1; i < k; i++, k--) {
    uint32_t later = cuts->items[i];
    cuts->items[i] = cuts->items[k], cuts->items[k] = later;
  }
  for (size_t i = 1; i < turns; i++)
    cuts->items[cuts->count++] = place_cut(&at, anchors + i, offset);
  make_budget(&at, anchors, turns, 1);
  KS_TRY(extend(&at, cuts, 1, &halves, &loop->cut_last));
  if (halves < 2 * (size_t)KS_FEWEST_TURNS) KS_VECTOR_FREE(reader->job, cuts);
  ks_bag_fill(reader, BUDGET_BAG, (uint32_t[2]){0});
  return true;
}

// Whether most launches of two turns differ in their grids or, unless each waits, in their streams.
static bool are_other_chunks(const ks_launch_order *order, const uint32_t *a, const uint32_t *b,
                             bool waits) {
  const ks_model *model = order->model;
  size_t length = a[1] - a[0], differing = 0;
  KS_TRY(length == b[1] - b[0]);
  for (size_t i = 0; i < length; i++) {
    uint32_t x = order->types[a[0] + i], y = order->types[b[0] + i];
    if (KS_MAX(x, y) >= model->types.count) continue;
    const ks_operation_type *own = &model->types.items[x], *other = &model->types.items[y];
    differing += memcmp(own->grid, other->grid, sizeof own->grid) != 0 ||
                 (!waits && own->stream != other->stream);
  }
  return 2 * differing > length;
}

static bool recurs(const ks_launch_order *order, const uint32_t *turn, size_t cycle,
                   bool by_waits) {
  return ks_turns_equal(order, turn, turn + cycle) &&
         (!by_waits ||
          ks_turn_waits(order, turn, true) == ks_turn_waits(order, turn + cycle, true));
}

// Joins the turns of the run around the middle that recur after `cycle`, if that is most of them.
static bool join_cycle(ks_turns *loop, const ks_launch_order *order, size_t cycle, bool by_waits) {
  uint32_t *cuts = loop->cuts.items;
  size_t count = ks_turn_count(loop), first = (count - cycle) / 2, end = first;
  while (first && recurs(order, cuts + first - 1, cycle, by_waits)) first--;
  // The wait after the last turn may be the program's.
  while (end + cycle < count &&
         recurs(order, cuts + end, cycle, by_waits && end + cycle + 1 < count))
    end++;
  size_t joined = (end + cycle - first) / cycle, spare = (end - first) % cycle;
  KS_TRY(joined >= KS_FEWEST_TURNS && 4 * joined * cycle >= 3 * count);
  if (ks_pause_before(order, cuts[first + cycle + spare]) >
      ks_pause_before(order, cuts[first + cycle]))
    first += spare;
  for (size_t i = 0; i <= joined; i++) cuts[i] = cuts[first + i * cycle];
  *loop = (ks_turns){{cuts, joined + 1, loop->cuts.capacity}, loop->likeness, .other_turns = count};
  return true;
}

void ks_turns_join_chunks(ks_turns *loop, ks_reader *reader) {
  const ks_launch_order *order = reader->order;
  const uint32_t *cuts = loop->cuts.items;
  size_t count = ks_turn_count(loop), other = 0, waiting = 0;
  ks_turn_sample sample = ks_sample_turns(order, cuts, count, KS_SAMPLED_TURNS);
  const ks_bag *usual = ks_bag_fill(reader, USUAL_BAG, sample.usual);
  if (ks_bag_trains(usual) || ks_bag_is_pass(reader, usual)) return;
  for (size_t i = 0; count <= FEW_PASSES && i + 1 < count; i++)
    other += are_other_chunks(order, cuts + i, cuts + i + 1, true);
  if (other + 1 == count && usual->size == 1) loop->cuts.count = 0;
  const uint32_t *middle = cuts + count / 2;
  other = 0, waiting = ks_turn_waits(order, middle, true);
  for (size_t cycle = 2;
       loop->cuts.count && cycle <= KS_MIN(count / KS_FEWEST_TURNS, LONGEST_CYCLE); cycle++) {
    other += are_other_chunks(order, middle + cycle - 2, middle + cycle - 1,
                              ks_turn_waits(order, middle + cycle - 2, false));
    waiting += ks_turn_waits(order, middle + cycle - 1, true);
    bool by_waits = waiting == 1 && cycle <= MOST_CHUNKS_TO_A_WAIT;
    if ((2 * other >= cycle || by_waits) && join_cycle(loop, order, cycle, 2 * other < cycle))
      return;
  }
}
