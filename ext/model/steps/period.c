#include <math.h>
#include <stdlib.h>

#include "model/steps/unit.h"
#include "stats/select.h"
#include "util/sort.h"

enum { FEWEST_TURNS = 3, MANY_TURNS = KS_COMPARED_TURNS, LONGEST_STRIDE = 4, SAMPLED_GAPS = 255 };

// Of the kernel time. A program of two or three phases still has a main loop. One that
// makes most of the launches needs a third of this.
static const double least_coverage = 0.3;

bool ks_anchors_list(const ks_unit_search *search, ks_anchoring anchoring, ks_positions *anchors) {
  const ks_partition *by_token = &search->by_token;
  const uint32_t *all = by_token->members + by_token->bounds[anchoring.token];
  size_t count = by_token->bounds[anchoring.token + 1] - by_token->bounds[anchoring.token];
  anchors->count = 0;
  KS_TRY(KS_RESERVE(search->job, anchors, count));
  for (size_t i = 0; i < count; i += anchoring.stride) {
    if (!i || all[i] - all[i - 1] >= anchoring.least_gap) anchors->items[anchors->count++] = all[i];
  }
  return true;
}

void ks_bag_add(const ks_unit_search *search, int32_t *bag, const uint32_t bounds[2],
                int32_t weight) {
  for (size_t i = bounds[0]; i < bounds[1]; i++)
    bag[search->order->issues.items[i].token] += weight;
}

void ks_bag_clear(const ks_unit_search *search, int32_t *bag, const uint32_t bounds[2]) {
  for (size_t i = bounds[0]; i < bounds[1]; i++) bag[search->order->issues.items[i].token] = 0;
}

// The lower median, of a sample that no period of the gaps can line up with.
static bool find_usual_gap(ks_job *job, const ks_positions *anchors, uint32_t *usual) {
  int64_t gaps[SAMPLED_GAPS], found[2];
  size_t all = anchors->count - 1, count = KS_MIN(all, SAMPLED_GAPS);
  for (size_t i = 0; i < count; i++) {
    size_t at =
        count == all ? i : (size_t)((ks_hash_words((int64_t[]){(int64_t)i}, 1) >> 32) * all >> 32);
    gaps[i] = anchors->items[at + 1] - anchors->items[at];
  }
  KS_TRY(ks_select(job, gaps, count, (count - 1) / 2, found));
  *usual = (uint32_t)found[0];
  return true;
}

static void sample_turns(ks_unit *unit, const ks_positions *anchors) {
  const uint32_t wanted[] = {unit->regular / 4, unit->regular / 2,
                             unit->regular - 1 - unit->regular / 4};
  const uint32_t *at = anchors->items;
  uint32_t first_compared = (KS_MAX(unit->regular, KS_COMPARED_TURNS) - KS_COMPARED_TURNS) / 2;
  for (uint32_t seen = 0; seen < unit->regular; at++) {
    if (!ks_is_regular(unit, at[1] - at[0])) continue;
    if (seen - first_compared < KS_COMPARED_TURNS)
      memcpy(unit->compared[seen - first_compared], at, sizeof *unit->compared);
    for (size_t k = 0; k < KS_COUNT(wanted); k++) {
      if (wanted[k] == seen) memcpy(unit->samples[k], at, sizeof unit->samples[k]);
    }
    seen++;
  }
}

// Reads only the ends of each run of regular turns, as the launches are far apart in memory.
static double sum_regular_work(const ks_issue *issues, const ks_unit *unit,
                               const ks_positions *anchors) {
  const uint32_t *at = anchors->items;
  double work = 0;
  for (size_t first = 0, end = 0; first + 1 < anchors->count; first = ++end) {
    while (end + 1 < anchors->count && ks_is_regular(unit, at[end + 1] - at[end])) end++;
    if (end > first) work += issues[at[end]].work - issues[at[first]].work;
  }
  return work;
}

// Keeps the unit if it repeats. `third_longest` is among the gaps.
static bool try_anchoring(ks_unit_search *search, ks_unit *unit, ks_positions *anchors,
                          uint32_t *third_longest) {
  KS_TRY(ks_anchors_list(search, unit->anchoring, anchors));
  if (anchors->count < FEWEST_TURNS) return true;
  KS_TRY(find_usual_gap(search->job, anchors, &unit->length));
  unit->tolerance = KS_MAX(unit->length / 10, unit->length >= 4);
  uint32_t longest[FEWEST_TURNS] = {0};
  size_t first = 0, last = 0;
  for (size_t i = 0; i + 1 < anchors->count; i++) {
    uint32_t gap = anchors->items[i + 1] - anchors->items[i];
    for (uint32_t k = 0, next = gap; gap > longest[FEWEST_TURNS - 1] && k < FEWEST_TURNS; k++) {
      uint32_t shorter = KS_MIN(longest[k], next);
      longest[k] = KS_MAX(longest[k], next);
      next = shorter;
    }
    if (!ks_is_regular(unit, gap)) continue;
    if (!unit->regular++) first = i;
    last = i;
  }
  *third_longest = longest[FEWEST_TURNS - 1];
  // A few turns can be regular by chance, so they must come one after another.
  size_t most_strays =
      unit->regular < MANY_TURNS ? unit->regular / 4 : 2 * (size_t)unit->regular / 3;
  if (unit->regular < FEWEST_TURNS - 1 || last + 1 - first - unit->regular > most_strays)
    return true;
  // One more turn lies around the first anchor and the last.
  const ks_issue *issues = search->order->issues.items;
  double all = issues[search->order->issues.count].work,
         work = sum_regular_work(issues, unit, anchors);
  double turns =
      (double)unit->regular + (search->order->issues.count - (size_t)unit->regular * unit->length >=
                               unit->length - unit->tolerance);
  unit->coverage = all > 0 ? fmin(1, work / unit->regular * turns / all) : 1;
  bool most_launches = 2 * turns * unit->length >= (double)search->order->issues.count;
  if (unit->coverage < (most_launches ? least_coverage / 3 : least_coverage) ||
      turns < FEWEST_TURNS)
    return true;
  sample_turns(unit, anchors);
  return KS_PUSH(search->job, &search->units, *unit);
}

// After how many launches of a token its gaps repeat, or 1. Any other stride would drift through
// the turns.
static uint32_t find_stride(const ks_positions *anchors) {
  const uint32_t *at = anchors->items;
  for (uint32_t stride = 1; stride <= LONGEST_STRIDE && stride + 2 < anchors->count; stride++) {
    size_t pairs = anchors->count - stride - 1, alike = 0;
    for (size_t i = 0; i < pairs; i++) {
      int64_t gap = at[i + 1] - at[i], later = at[i + stride + 1] - at[i + stride];
      alike += 10 * llabs(gap - later) <= gap;
    }
    if (5 * alike >= 4 * pairs) return stride;
  }
  return 1;
}

// A kernel that comes several times a turn may have one launch that follows a long absence, or the
// same number of launches in each.
static bool try_token(ks_unit_search *search, uint32_t token, ks_positions *anchors) {
  ks_unit every = {.anchoring = {token, 1, 0}};
  uint32_t long_gap = 0, unused;
  KS_TRY(try_anchoring(search, &every, anchors, &long_gap));
  size_t count = anchors->count;
  if (count < 2 * FEWEST_TURNS - 1) return true;
  uint32_t stride = find_stride(anchors);
  if (stride > 1)
    KS_TRY(try_anchoring(search, &(ks_unit){.anchoring = {token, stride, 0}}, anchors, &unused));
  uint32_t unusual = every.length + every.tolerance + 1, very_long = long_gap - long_gap / 10;
  if (long_gap >= unusual)
    KS_TRY(try_anchoring(search, &(ks_unit){.anchoring = {token, 1, unusual}}, anchors, &unused));
  if (very_long > unusual)
    KS_TRY(try_anchoring(search, &(ks_unit){.anchoring = {token, 1, very_long}}, anchors, &unused));

  return true;
}

// How many launches one of two turns has and the other lacks.
static int64_t count_differences(const ks_unit_search *search, const uint32_t *one,
                                 const uint32_t *other) {
  int32_t *bag = search->bags[0];
  int64_t differences = 0;
  ks_bag_add(search, bag, one, 1);
  ks_bag_add(search, bag, other, -1);
  for (size_t k = 0; k < 2; k++) {
    const uint32_t *bounds = k ? other : one;
    for (size_t i = bounds[0]; i < bounds[1]; i++) {
      differences += abs(bag[search->order->issues.items[i].token]);
      bag[search->order->issues.items[i].token] = 0;
    }
  }
  return differences;
}

// Turns of one length may still be of different launches, by chance. Many turns are less likely
// to, and may differ more: a server's kernels vary with the size of its batch.
static bool turns_are_alike(const ks_unit_search *search, const ks_unit *unit) {
  if (unit->regular < MANY_TURNS)
    return 5 * count_differences(search, unit->samples[0], unit->samples[2]) <= unit->length;
  int64_t differences = 0;
  for (size_t i = 1; i < KS_COMPARED_TURNS; i++)
    differences += count_differences(search, unit->compared[i - 1], unit->compared[i]);
  return 5 * differences <= 3 * (KS_COMPARED_TURNS - 1) * (int64_t)unit->length;
}

static bool has_wait(const ks_launch_order *order, const uint32_t bounds[2]) {
  int64_t end = order->issues.items[bounds[1]].time;
  for (size_t i = KS_COUNT_BEFORE(&order->interludes, order->issues.items[bounds[0]].time);
       i < order->interludes.count && order->interludes.items[i].time < end; i++) {
    if (order->interludes.items[i].kind == KS_WAIT) return true;
  }
  return false;
}

static bool has_optimizer(const ks_launch_order *order, const uint32_t bounds[2]) {
  return ks_launches_any(order, bounds, KS_OPTIMIZER);
}

static bool trains(const ks_launch_order *order, const uint32_t bounds[2]) {
  return has_optimizer(order, bounds) && has_wait(order, bounds) &&
         (ks_launches_any(order, bounds, KS_GEMM) || ks_launches_any(order, bounds, KS_CONV));
}

// Whether most of some regular turns in a row pass the test. Turns that lie apart could line up
// with a longer period.
static bool usually(const ks_unit_search *search, const ks_unit *unit, const ks_positions *anchors,
                    bool (*test)(const ks_launch_order *order, const uint32_t bounds[2])) {
  size_t first = 0, tried = 0, passed = 0;
  while (anchors->items[first] < unit->samples[0][0]) first++;
  for (size_t i = first; i + 1 < anchors->count && tried < MANY_TURNS; i++) {
    if (!ks_is_regular(unit, anchors->items[i + 1] - anchors->items[i])) continue;
    tried++;
    passed += test(search->order, anchors->items + i);
  }
  return 4 * passed >= 3 * tried;
}

static bool replays_graph(const ks_unit_search *search, const ks_unit *unit) {
  return ks_launches_any(search->order, unit->samples[1], KS_GRAPH);
}

// What every sampled turn of an outer unit has beyond so many turns of the inner.
typedef struct {
  int64_t launches, new_kernels;
  int64_t fewest_turns, most_turns;  // of the inner
} surplus;

static surplus measure_surplus(const ks_unit_search *search, const ks_unit *outer,
                               const ks_unit *inner, const ks_positions *inner_anchors) {
  int32_t *const *bags = search->bags, *usual = bags[3];
  int64_t turns[3] = {0};
  ks_bag_add(search, usual, inner->samples[1], 1);
  for (size_t k = 0; k < 3; k++) {
    ks_bag_add(search, bags[k], outer->samples[k], 1);
    for (size_t i = 0; i < inner_anchors->count; i++)
      turns[k] += inner_anchors->items[i] >= outer->samples[k][0] &&
                  inner_anchors->items[i] < outer->samples[k][1];
  }
  surplus found = {.fewest_turns = KS_MIN(turns[0], KS_MIN(turns[1], turns[2])),
                   .most_turns = KS_MAX(turns[0], KS_MAX(turns[1], turns[2]))};
  for (size_t i = outer->samples[1][0]; i < outer->samples[1][1]; i++) {
    uint32_t token = search->order->issues.items[i].token;
    if (!bags[1][token]) continue;
    int64_t least = INT64_MAX, most = INT64_MIN;
    for (size_t k = 0; k < 3; k++) {
      least = KS_MIN(least, bags[k][token] - turns[k] * usual[token]);
      most = KS_MAX(most, bags[k][token] - turns[k] * usual[token]);
    }
    // What varies from one turn to the next is noise.
    if (most - least <= KS_MAX(llabs(least), llabs(most)) / 10) {
      found.launches += llabs(least);
      found.new_kernels += !usual[token];
    }
    bags[1][token] = 0;
  }
  for (size_t k = 0; k < 3; k++) ks_bag_clear(search, bags[k], outer->samples[k]);
  ks_bag_clear(search, usual, inner->samples[1]);
  return found;
}

// An autotuner times a kernel or two over and over, before the loop that uses them.
static bool is_tuning(const ks_unit *unit, const ks_unit *loop) {
  return unit->length <= 3 && loop->length >= 20 && unit->samples[2][1] <= loop->samples[0][0] &&
         loop->coverage >= least_coverage / 2;
}

// Layers with a head and an optimizer around them are a step. Steps that each wait for the GPU,
// with a log or a checkpoint now and then, stay the steps. So do graphs' replays, beside the
// warm-up or the prefill that is launched kernel by kernel.
static bool encloses(const ks_unit_search *search, const ks_unit *outer, const ks_unit *inner,
                     const ks_positions *inner_anchors) {
  if (is_tuning(inner, outer) && turns_are_alike(search, outer)) return true;
  if (outer->coverage < 0.6 * inner->coverage || !turns_are_alike(search, outer) ||
      (replays_graph(search, inner) && !replays_graph(search, outer)))
    return false;
  if (2 * outer->length < 3 * inner->length) return outer->coverage > inner->coverage;
  surplus more = measure_surplus(search, outer, inner, inner_anchors);
  // A few turns may be chance, unless each has as many inner ones, or nearly and kernels of its
  // own.
  int64_t leeway = more.new_kernels ? 2 + more.fewest_turns / 10 : more.fewest_turns > 10;
  if (outer->regular < MANY_TURNS && more.most_turns - more.fewest_turns > leeway) return false;
  // An optimizer ends a training step, however many batches it has gathered.
  if (more.fewest_turns > 1 && usually(search, inner, inner_anchors, trains)) return false;
  if (5 * more.launches >= outer->length || (has_optimizer(search->order, outer->samples[1]) &&
                                             !usually(search, inner, inner_anchors, has_optimizer)))
    return true;
  if (usually(search, inner, inner_anchors, has_wait))
    return more.new_kernels >= 2 && 4 * more.launches >= inner->length;
  return more.launches >= KS_MAX(2, inner->length / 50) ||
         (more.launches && (inner->length <= 2 || has_wait(search->order, outer->samples[1])));
}

static int compare_units(const void *left, const void *right, void *context) {
  (void)context;
  const ks_unit *a = left, *b = right;
  if (a->length != b->length) return KS_COMPARE(a->length, b->length);
  // Not by token, whose number depends on how the file was read.
  return a->coverage != b->coverage ? KS_COMPARE(b->coverage, a->coverage)
                                    : KS_COMPARE(a->samples[0][0], b->samples[0][0]);
}

// The best of the units of about the length of `*next`, which moves on to the next longer.
static const ks_unit *take_level(const ks_unit_search *search, size_t *next) {
  const ks_unit *first = &search->units.items[*next], *best = first;
  for (; *next < search->units.count && ks_is_regular(first, search->units.items[*next].length);
       ++*next) {
    const ks_unit *unit = &search->units.items[*next];
    int order = KS_COMPARE(replays_graph(search, unit), replays_graph(search, best));
    if (!order) order = KS_COMPARE(unit->coverage, best->coverage);
    if (order ? order > 0 : unit->regular > best->regular) best = unit;
  }
  return best;
}

// Replaces the turns by the unit's, if it has enough.
static bool place_turns(ks_turns *turns, const ks_unit_search *search, const ks_unit *unit,
                        bool *placed) {
  ks_turns own = {0};
  KS_TRY(ks_turns_place(&own, search, unit));
  // Two cut turns count as one.
  *placed = own.starts.count > (size_t)FEWEST_TURNS + (own.cut_first && own.cut_last);
  if (*placed) *turns = own;
  return true;
}

static bool are_comparable(const ks_positions *starts) {
  uint32_t shortest = UINT32_MAX, longest = 0;
  for (size_t i = 1; i + 1 < starts->count; i++) {
    shortest = KS_MIN(shortest, starts->items[i] - starts->items[i - 1]);
    longest = KS_MAX(longest, starts->items[i] - starts->items[i - 1]);
  }
  return longest / 5 <= shortest;
}

// Looks for a loop of uneven turns around the unit. Where the unit has few turns, those may each be
// several of such a loop's, regular by chance.
static bool try_uneven(const ks_unit_search *search, const ks_unit *chosen, ks_turns *turns) {
  size_t next = 0;
  bool few = chosen->regular < MANY_TURNS;
  ks_turns around;
  KS_TRY(ks_turns_around(&around, search, few ? take_level(search, &next) : chosen));
  if (few ? around.starts.count > turns->starts.count + 1 && are_comparable(&around.starts)
          : around.starts.count > 0)
    *turns = around;
  return true;
}

static bool choose_unit(const ks_unit_search *search, ks_turns *turns) {
  const ks_unit *chosen = NULL;
  double best = 0;
  for (size_t next = 0; next < search->units.count;) {
    const ks_unit *unit = take_level(search, &next);
    if (unit->coverage > best && turns_are_alike(search, unit)) best = unit->coverage;
  }
  ks_positions anchors = {0};
  for (size_t next = 0; next < search->units.count;) {
    const ks_unit *unit = take_level(search, &next);
    bool better = chosen ? encloses(search, unit, chosen, &anchors)
                         : (unit->coverage >= 0.7 * best || replays_graph(search, unit) ||
                            trains(search->order, unit->samples[1])) &&
                               turns_are_alike(search, unit);
    if (better) KS_TRY(place_turns(turns, search, unit, &better));
    if (better) KS_TRY(ks_anchors_list(search, (chosen = unit)->anchoring, &anchors));
    KS_TRY(ks_poll(search->job));
  }
  return !chosen || try_uneven(search, chosen, turns);
}

static size_t token_of(const void *issues, size_t issue) {
  return ((const ks_issue *)issues)[issue].token;
}

enum { SHARES = 32 };

typedef struct {
  ks_unit_search own[SHARES];  // copies, each with the units of its tokens
} token_shares;

static bool try_share(void *context, size_t share) {
  ks_unit_search *search = &((token_shares *)context)->own[share];
  uint64_t tokens = search->order->token_count;
  ks_positions anchors = {0};
  for (uint64_t token = tokens * share / SHARES; token < tokens * (share + 1) / SHARES; token++)
    KS_TRY(try_token(search, (uint32_t)token, &anchors) &&
           ks_poll_step(search->job, 64 * (size_t)token));
  KS_VECTOR_FREE(search->job, &anchors);
  return true;
}

static bool list_units(ks_unit_search *search) {
  token_shares shares;
  for (size_t i = 0; i < SHARES; i++) shares.own[i] = *search;
  KS_TRY(ks_parallel(search->job, SHARES, try_share, &shares));
  for (ks_unit_search *own = shares.own; own < shares.own + SHARES; own++) {
    KS_TRY(KS_APPEND(search->job, &search->units, own->units.items, own->units.count));
    KS_VECTOR_FREE(search->job, &own->units);
  }
  return ks_sort(search->job, search->units.items, search->units.count, sizeof(ks_unit),
                 compare_units, NULL);
}

bool ks_turns_find(ks_turns *turns, ks_job *job, const ks_launch_order *order) {
  *turns = (ks_turns){0};
  if (order->issues.count < FEWEST_TURNS) return true;
  ks_unit_search search = {.job = job, .order = order};
  for (size_t i = 0; i < KS_COUNT(search.bags); i++)
    KS_TRY(search.bags[i] = ks_alloc(job, order->token_count, sizeof(int32_t)));
  KS_TRY(ks_partition_make(&search.by_token, job, order->issues.count, order->token_count, token_of,
                           order->issues.items));
  KS_TRY(list_units(&search) && choose_unit(&search, turns));
  ks_partition_free(&search.by_token, job);
  for (size_t i = 0; i < KS_COUNT(search.bags); i++) ks_free(job, search.bags[i]);
  return true;
}
