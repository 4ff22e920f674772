#include "model/steps/loops.h"

#include "model/steps/ends.h"
#include "util/sort.h"

// A loop's turns are at least so alike, on the whole.
static const double least_likeness = 0.2;

// A loop with less of both the launches and their time is not worth a contest.
static const double least_share = 0.002;

// The level that gives the steps replaces another only if it has this much of that one's launches.
static const double least_as_level = 0.5;

// Of a turn. Far less than it costs to cut one in two at a stray launch.
static const double turn_credit = 0.5;

// The work of a search is linear. Kernels that come at uneven distances get only the smaller part.
enum { FREE_EFFORT = 1 << 22, UNEVEN_READS = 2, MOST_READS = 64, NOISE_PCT = 10 };

struct ks_recurrence {
  uint32_t count, first, last;
  uint32_t gap, even;  // the last distance, and how many were about the one before
  uint32_t token;
};

ks_recurrence *ks_recurrences_make(ks_job *job, size_t token_count) {
  return ks_alloc(job, token_count, sizeof(ks_recurrence));
}

typedef struct {
  ks_reader *reader;
  const ks_launch_order *order;
  uint32_t from, to;
  ks_loops loops;
  ks_positions anchors, long_gaps;
  KS_VECTOR(float) gains;
} search;

static bool list_anchors(search *at, uint32_t token, uint32_t from, uint32_t to) {
  const ks_launch_order *order = at->order;
  at->anchors.count = 0;
  for (uint32_t i = from; i < to; i++) {
    if (ks_launch_at(order, i)->token == token) KS_TRY(KS_PUSH(at->reader->job, &at->anchors, i));
  }
  at->reader->effort += (to - from) / 2;
  return ks_poll(at->reader->job);
}

static size_t count_loops_ended(const search *at, uint32_t position) {
  size_t low = 0, high = at->loops.count;
  while (low < high) {
    size_t middle = low + (high - low) / 2;
    bool ended = ks_turns_end(&at->loops.items[middle]) <= position;
    *(ended ? &low : &high) = middle + ended;
  }
  return low;
}

static double described(const ks_turns *loop) {
  return loop->likeness * ks_loop_size(loop);
}

// Between two readings at one level, it pays to take in turns of another kind, and to keep them
// apart. `turn` is a turn's launches.
static double worth(const ks_turns *loop, double turn) {
  return described(loop) + ks_loop_size(loop) + turn_credit * turn * (double)ks_turn_count(loop);
}

// A loop that lies within one of another's turns is part of that turn.
static bool is_within_turn(const ks_turns *loop, const ks_turns *around) {
  const uint32_t *cuts = around->cuts.items;
  uint32_t from = loop->cuts.items[0], to = ks_turns_end(loop), middle = from + (to - from) / 2;
  size_t count = around->cuts.count;
  return middle >= cuts[0] && middle < ks_turns_end(around) &&
         ks_count_below(cuts, count, sizeof *cuts, to) <=
             ks_count_below(cuts, count, sizeof *cuts, from + 1) + 1;
}

// Whether a loop replaces those that it overlaps. The one that stays notes the other level.
static bool wins(const search *at, ks_turns *loop, ks_turns *rivals, size_t count) {
  ks_turns *best = NULL;
  double all = 0;
  size_t met = 0;
  for (ks_turns *rival = rivals; rival < rivals + count; rival++) {
    if (is_within_turn(rival, loop)) continue;
    all += described(rival), met++;
    if (!best || described(rival) > described(best)) best = rival;
  }
  if (!best || is_within_turn(loop, best)) return !best;
  ks_level as_outer = ks_choose_level(at->reader, loop, ks_turn_starts(best)),
           as_inner =
               as_outer ? KS_NOT_NESTED : ks_choose_level(at->reader, best, ks_turn_starts(loop));
  if (!as_outer && !as_inner) {
    double turn = KS_MIN(ks_loop_size(loop) / (double)ks_turn_count(loop),
                         ks_loop_size(best) / (double)ks_turn_count(best));
    // Loops in a row are one if a turn at each joint describes the next at all.
    return met > 1 ? described(loop) > all - (double)(met - 1) * turn
                   : worth(loop, turn) > worth(best, turn);
  }
  ks_turns *outer = as_outer ? loop : best, *inner = as_outer ? best : loop;
  double outer_size = ks_loop_size(outer), inner_size = ks_loop_size(inner);
  ks_level level = as_outer ? as_outer : as_inner;
  bool outer_wins = level == KS_OUTER   ? outer_size >= least_as_level * inner_size
                    : level == KS_INNER ? described(inner) < least_as_level * described(outer)
                                        : inner_size < least_as_level * outer_size;
  ks_turns *winner = outer_wins ? outer : inner, *loser = outer_wins ? inner : outer;
  if (loser->likeness >= least_as_level &&
      KS_MIN(outer_size, inner_size) >= least_as_level * KS_MAX(outer_size, inner_size))
    winner->other_turns = ks_turn_count(loser);
  return winner == loop && described(loop) >= least_as_level * (all - described(best));
}

// The whole turns' mean, by their kernels.
static double measure(ks_reader *reader, const ks_turns *loop) {
  const uint32_t *cuts = loop->cuts.items;
  double gain = 0, size = 0, kernels;
  for (size_t i = 1 + loop->cut_first; i + loop->cut_last < ks_turn_count(loop); i++) {
    double likeness = ks_turn_likeness(reader, cuts + i - 1, cuts + i, &kernels);
    gain += kernels * likeness, size += kernels;
  }
  return size > 0 ? gain / size : 0;
}

// Turns of few kernels are more often alike by chance.
static bool is_no_chance(ks_reader *reader, const ks_turns *loop) {
  ks_turn_sample sample =
      ks_sample_turns(reader->order, loop->cuts.items, ks_turn_count(loop), KS_SAMPLED_TURNS);
  return loop->likeness * (double)(ks_bag_fill(reader, 0, sample.usual)->size + 1) > 1;
}

// The loops that overlap a stretch, from the first up to `*end`.
static size_t find_overlapping(const search *at, uint32_t from, uint32_t to, size_t *end) {
  size_t first = *end = count_loops_ended(at, from);
  while (*end < at->loops.count && at->loops.items[*end].cuts.items[0] < to) ++*end;
  return first;
}

static bool propose(search *at, const uint32_t *anchors, size_t turns, double kernels) {
  ks_job *job = at->reader->job;
  const ks_launch_order *order = at->order;
  if (anchors[turns] - anchors[0] < least_share * (at->to - at->from) &&
      ks_work_between(order, anchors[0], anchors[turns]) <
          least_share * ks_work_between(order, at->from, at->to))
    return true;
  size_t end, first = find_overlapping(at, anchors[0], anchors[turns] + 1, &end);
  ks_turns *all = at->loops.items, loop = {0};
  // It may grow up to its neighbours, and over those that are small enough to lie within a turn.
  while (first && anchors[0] - all[first - 1].cuts.items[0] <= 2 * kernels) first--;
  while (end < at->loops.count && ks_turns_end(&all[end]) - anchors[turns] <= 2 * kernels) end++;
  uint32_t limits[] = {first ? ks_turns_end(&all[first - 1]) : at->from,
                       end < at->loops.count ? all[end].cuts.items[0] : at->to};
  KS_TRY(ks_turns_place(&loop, at->reader, anchors, turns, limits));
  if (loop.cuts.count) {
    loop.likeness = measure(at->reader, &loop);
    first = find_overlapping(at, loop.cuts.items[0], ks_turns_end(&loop), &end);
  }
  if (!loop.cuts.count || !is_no_chance(at->reader, &loop) ||
      (end > first && !wins(at, &loop, all + first, end - first))) {
    KS_VECTOR_FREE(job, &loop.cuts);
    return true;
  }
  for (size_t i = first; i < end; i++) KS_VECTOR_FREE(job, &all[i].cuts);
  KS_TRY(KS_RESERVE(job, &at->loops, 1));
  all = at->loops.items;
  memmove(all + first + 1, all + end, (at->loops.count - end) * sizeof *all);
  all[first] = loop;
  at->loops.count += 1 - (end - first);
  return true;
}

// A turn gains its kernels times its likeness to the one before. A stretch goes on across unlike
// turns wherever what it has gained on each side outweighs them.
static bool read_anchors(search *at, const ks_positions *anchors) {
  if (anchors->count < KS_FEWEST_TURNS) return true;
  const uint32_t *cuts = anchors->items;
  size_t pairs = anchors->count - 2;
  at->gains.count = 0;
  KS_TRY(KS_RESERVE(at->reader->job, &at->gains, 3 * pairs));
  float *gains = at->gains.items, *sizes = gains + pairs, *later = sizes + pairs;
  for (size_t i = 0; i < pairs; i++) {
    double kernels, likeness = ks_turn_likeness(at->reader, cuts + i, cuts + i + 1, &kernels);
    sizes[i] = (float)kernels, gains[i] = (float)(kernels * likeness);
    KS_TRY(ks_poll_step(at->reader->job, i));
  }
  double gain = 0, size = 0;
  for (size_t i = pairs; i--;) later[i] = (float)(gain = KS_MAX(gain, 0) + gains[i]);
  gain = 0;
  for (size_t i = 0, first = 0; i <= pairs; i++) {
    if (i < pairs && gain + gains[i] > 0 && later[i] > 0) {
      gain += gains[i], size += sizes[i];
      continue;
    }
    KS_TRY(i == first || gain < least_likeness * size ||
           propose(at, cuts + first, i - first + 1, size / (double)(i - first)));
    first = i + 1, gain = size = 0;
  }
  return true;
}

// The launches that follow an absence about as long as the longest few.
static bool list_long_gaps(search *at) {
  const uint32_t *all = at->anchors.items;
  uint32_t longest[KS_FEWEST_TURNS] = {0};
  at->long_gaps.count = 0;
  for (size_t i = 1; i < at->anchors.count; i++) {
    for (uint32_t k = 0, gap = all[i] - all[i - 1]; k < KS_FEWEST_TURNS; k++) {
      uint32_t shorter = KS_MIN(longest[k], gap);
      longest[k] = KS_MAX(longest[k], gap), gap = shorter;
    }
  }
  // Three turns have only two between them.
  uint32_t least = longest[longest[1] >= longest[0] - longest[0] / NOISE_PCT ? 1 : 2];
  least -= least / NOISE_PCT;
  for (size_t i = 0; i < at->anchors.count; i++) {
    if (!i || all[i] - all[i - 1] >= least)
      KS_TRY(KS_PUSH(at->reader->job, &at->long_gaps, all[i]));
  }
  if (3 * at->long_gaps.count > 2 * at->anchors.count) at->long_gaps.count = 0;
  return true;
}

static bool read_token(search *at, uint32_t token, uint32_t from, uint32_t to) {
  return from >= to || (list_anchors(at, token, from, to) && list_long_gaps(at) &&
                        read_anchors(at, &at->long_gaps) && read_anchors(at, &at->anchors));
}

// Whether a kernel can tell nothing new of a loop: it is within its turns, or once in each.
static bool is_settled(search *at, const ks_recurrence *kernel, const ks_turns *loop,
                       bool *settled) {
  size_t turns = ks_turn_count(loop);
  const uint32_t *cuts = loop->cuts.items + (turns - KS_COMPARED_TURNS) / 2;
  KS_TRY(list_anchors(at, kernel->token, cuts[0], cuts[KS_COMPARED_TURNS]));
  *settled = at->anchors.count == KS_COMPARED_TURNS
                 ? kernel->count <= turns
                 : ks_choose_level(at->reader, loop, at->anchors) == KS_OUTER;
  return true;
}

static bool try_kernel(search *at, const ks_recurrence *kernel) {
  uint32_t from = kernel->first;
  for (uint32_t seen = from; seen <= kernel->last;) {
    size_t next = count_loops_ended(at, seen);
    if (next == at->loops.count || at->loops.items[next].cuts.items[0] > kernel->last) break;
    const ks_turns *loop = &at->loops.items[next];
    uint32_t start = loop->cuts.items[0];
    bool settled;
    seen = ks_turns_end(loop);
    KS_TRY(is_settled(at, kernel, loop, &settled));
    if (!settled) continue;
    KS_TRY(read_token(at, kernel->token, from, start));
    from = seen;
  }
  return read_token(at, kernel->token, from, kernel->last + 1);
}

static int compare_rarity(const void *left, const void *right, void *context) {
  (void)context;
  const ks_recurrence *a = left, *b = right;
  return a->count != b->count ? KS_COMPARE(a->count, b->count) : KS_COMPARE(a->first, b->first);
}

bool ks_loops_find(ks_loops *loops, ks_reader *reader, ks_recurrence *by_token, uint32_t from,
                   uint32_t to) {
  ks_job *job = reader->job;
  search at = {.reader = reader, .order = reader->order, .from = from, .to = to};
  KS_VECTOR(ks_recurrence) kernels = {0};
  for (uint32_t i = from; i < to; i++) {
    uint32_t token = ks_launch_at(at.order, i)->token;
    ks_recurrence *own = &by_token[token];
    if (!own->count++) {
      own->first = i, own->token = token;
      KS_TRY(KS_PUSH(job, &kernels, *own));
    }
    uint32_t gap = i - own->last, leeway = gap / NOISE_PCT;
    own->even += gap - own->gap + leeway <= 2 * leeway;
    own->gap = gap, own->last = i;
  }
  for (ks_recurrence *own = kernels.items; own < KS_END(&kernels); own++) {
    *own = by_token[own->token];
    by_token[own->token] = (ks_recurrence){0};
  }
  KS_TRY(ks_sort(job, kernels.items, kernels.count, sizeof(ks_recurrence), compare_rarity, NULL));
  reader->effort = 0;
  for (const ks_recurrence *own = kernels.items; own < KS_END(&kernels); own++) {
    size_t reads = 2 * own->even + 2 >= own->count ? MOST_READS : UNEVEN_READS;
    if (own->count >= KS_FEWEST_TURNS && reader->effort < FREE_EFFORT + reads * (to - from))
      KS_TRY(try_kernel(&at, own));
  }
  for (ks_turns *loop = at.loops.items; loop < KS_END(&at.loops); loop++) {
    // Turns that were all launched before the recording began cannot be told apart.
    size_t unseen = 0;
    while (unseen + KS_FEWEST_TURNS < ks_turn_count(loop) &&
           at.order->moments[loop->cuts.items[unseen + 1]] < KS_FIRST_MOMENT)
      unseen++;
    memmove(loop->cuts.items, loop->cuts.items + unseen,
            (loop->cuts.count -= unseen) * sizeof(uint32_t));
    ks_turns_join_chunks(loop, reader);
    KS_TRY(!loop->cuts.count || KS_PUSH(job, loops, *loop));
  }
  KS_VECTOR_FREE(job, &kernels);
  KS_VECTOR_FREE(job, &at.loops);
  KS_VECTOR_FREE(job, &at.anchors);
  KS_VECTOR_FREE(job, &at.long_gaps);
  KS_VECTOR_FREE(job, &at.gains);
  return true;
}
