#include "analysis/ranks/alignment.h"

#include <math.h>

enum {
  END_SKEW_NS = 20000,      // by which even the shortest collective's ends may differ
  RESOLUTION_NS = 2000,     // gaps that differ by less are alike
  WINDOW = 32,              // pairs by which a lag is judged
  FARTHEST_LAG = 128,       // from a likely one
  FEWEST_TELLING_GAPS = 4,  // fewer may agree by chance
  TELLING_BITS = 2,         // gaps must agree four times better to overrule the clocks
  MISMATCH_BITS = 40,       // for a pair of different sizes
  FEWEST_PAIRS = 3,         // that show an offset, unless they are all there is
  ORDER_LOOKAHEAD = 3,      // one late rank must not pass for a lost collective
};

static const double most_drift = 0.001;  // clocks' rates differ by less

static bool sizes_agree(const ks_party *a, const ks_party *b) {
  return a->bytes == b->bytes || a->bytes == KS_NULL || b->bytes == KS_NULL;
}

// The longer a transfer, the further apart its ends may be.
static double leeway_of(const ks_party *a, const ks_party *b) {
  return fmin(a->end - a->start, b->end - b->start) / 2 + END_SKEW_NS;
}

bool ks_end_together(const ks_party *a, const ks_party *b) {
  return sizes_agree(a, b) && a->start <= b->end && b->start <= a->end &&
         fabs(a->end - b->end) <= leeway_of(a, b);
}

// A way to line the series up: the n-th of `own` goes with the (n + lag)-th of the others.
typedef struct {
  ptrdiff_t lag;
  size_t pairs;      // of the whole series
  int median, bits;  // by which the gaps differ, over a window: the median and the sum
  size_t gaps;       // that those are of
  bool agrees;       // with the clocks
  double distance;   // from them
} lining;

static int bits_of(double difference) {
  uint64_t units = (uint64_t)fmin(fabs(difference) / RESOLUTION_NS, 0x1p38);
  return units ? 64 - __builtin_clzll(units) : 0;
}

static lining line_up(const ks_parties *others, const ks_parties *own, ptrdiff_t lag) {
  size_t first = (size_t)KS_MAX(lag, 0), first_own = (size_t)KS_MAX(-lag, 0), together = 0;
  const ks_party *a = others->items + first, *b = own->items + first_own;
  lining found = {.lag = lag,
                  .pairs = KS_MIN(others->count - first, own->count - first_own),
                  .distance = fabs(a->end - b->end)};
  size_t window = KS_MIN(found.pairs, WINDOW), counts[MISMATCH_BITS + 1] = {0};
  for (size_t i = 0; i < window; i++) {
    bool alike = sizes_agree(&a[i], &b[i]);
    together += alike && fabs(a[i].end - b[i].end) <= leeway_of(&a[i], &b[i]);
    found.bits += alike ? 0 : MISMATCH_BITS;
    if (!i) continue;
    int bits =
        alike ? bits_of((a[i].end - b[i].end) - (a[i - 1].end - b[i - 1].end)) : MISMATCH_BITS;
    found.bits += alike ? bits : 0;
    counts[bits]++;
  }
  found.gaps = window - 1;
  for (size_t below = counts[0]; 2 * below < found.gaps;) below += counts[++found.median];
  found.agrees = 2 * together > window;
  return found;
}

// Without telling gaps: the one that the clocks give, or else that leaves fewest out.
static bool is_likelier(const lining *a, const lining *b) {
  if (a->agrees != b->agrees) return a->agrees;
  if (a->pairs != b->pairs) return a->pairs > b->pairs;
  return a->bits != b->bits ? a->bits < b->bits : a->distance < b->distance;
}

static bool fits_better(const lining *a, const lining *b) {
  return a->median != b->median ? a->median < b->median : is_likelier(a, b);
}

static size_t count_ending_before(const ks_parties *all, double time) {
  size_t first = 0;
  for (size_t end = all->count; first < end;) {
    size_t middle = first + (end - first) / 2;
    if (all->items[middle].end < time) {
      first = middle + 1;
    } else {
      end = middle;
    }
  }
  return first;
}

// Tries the lags near those at which the series begin together, end together, or meet by the
// clocks.
static lining find_lining(const ks_parties *others, const ks_parties *own) {
  ptrdiff_t count = (ptrdiff_t)others->count, own_count = (ptrdiff_t)own->count;
  ptrdiff_t by_clock = (ptrdiff_t)count_ending_before(others, own->items->end) -
                       (ptrdiff_t)count_ending_before(own, others->items->end);
  const ptrdiff_t likely[] = {0, count - own_count, by_clock};
  lining likeliest = line_up(others, own, 0), fittest = {.median = MISMATCH_BITS + 1};
  for (ptrdiff_t lag = 1 - own_count; lag < count; lag++) {
    bool is_near = false;
    for (size_t i = 0; i < KS_COUNT(likely); i++)
      is_near |= lag >= likely[i] - FARTHEST_LAG && lag <= likely[i] + FARTHEST_LAG;
    if (!is_near) continue;
    lining next = line_up(others, own, lag);
    // A pair or two at the series' ends may meet by chance.
    if (next.pairs < KS_MIN(FEWEST_PAIRS, KS_MIN(own->count, others->count))) next.agrees = false;
    if (is_likelier(&next, &likeliest)) likeliest = next;
    size_t telling = KS_MAX(FEWEST_TELLING_GAPS, KS_MIN(WINDOW, own->count) / 2);
    if (next.gaps >= telling && fits_better(&next, &fittest)) fittest = next;
  }
  return fittest.median + TELLING_BITS <= likeliest.median ? fittest : likeliest;
}

typedef struct {
  const ks_parties *others, *own;
  ks_match_rule rule;
  bool drifts;
  double offset, since;  // and when that was last seen to hold
} walker;

// Of the next few pairs' ends, on average. Infinite unless the first two can be one collective.
static double distance_at(const walker *walk, size_t i, size_t j) {
  if (i >= walk->others->count || j >= walk->own->count ||
      !sizes_agree(&walk->others->items[i], &walk->own->items[j]))
    return INFINITY;
  size_t count = KS_MIN(walk->others->count - i, walk->own->count - j);
  count = KS_MIN(count, walk->rule == KS_NEXT_IN_ORDER ? ORDER_LOOKAHEAD : 1);
  double sum = 0;
  for (size_t k = 0; k < count; k++)
    sum += fabs(walk->others->items[i + k].end - walk->own->items[j + k].end - walk->offset);
  return sum / (double)count;
}

static bool can_be_one(const walker *walk, const ks_party *a, const ks_party *b, double drift) {
  double slack = walk->drifts ? drift + END_SKEW_NS : 0, end = b->end + walk->offset;
  bool overlap = a->start <= end + slack && b->start + walk->offset <= a->end + slack;
  return sizes_agree(a, b) && (walk->rule == KS_NEXT_IN_ORDER ||
                               (overlap && (walk->rule == KS_OVERLAPS ||
                                            fabs(a->end - end) <= leeway_of(a, b) + drift)));
}

// Returns the number of pairs, and sets `missed` to how many more there might have been.
static size_t walk_along(walker walk, size_t *missed) {
  size_t count = walk.others->count, own_count = walk.own->count, pairs = 0, skipped[2] = {0, 0};
  for (size_t j = 0; j < own_count; j++) walk.own->items[j].partner = KS_NO_INDEX;
  for (size_t i = 0, j = 0; i < count && j < own_count;) {
    const ks_party *a = &walk.others->items[i];
    ks_party *b = &walk.own->items[j];
    double apart = a->end - b->end - walk.offset,
           drift = walk.drifts ? fabs(b->end - walk.since) * most_drift : 0;
    // A pair that ends at once gives way only to a series that has some to spare.
    bool close = fabs(apart) <= END_SKEW_NS;
    double here = close ? fabs(apart) : distance_at(&walk, i, j);
    if (!can_be_one(&walk, a, b, drift)) {
      skipped[apart > 0]++;
      apart > 0 ? j++ : i++;
    } else if ((!close || count - i > own_count - j) && distance_at(&walk, i + 1, j) < here) {
      skipped[0]++, i++;
    } else if ((!close || count - i < own_count - j) && distance_at(&walk, i, j + 1) < here) {
      skipped[1]++, j++;
    } else {
      b->partner = (uint32_t)i++;
      j++, pairs++;
      if (walk.drifts) walk.offset += fmax(-drift, fmin(apart, drift));
      walk.since = b->end;
    }
  }
  *missed = KS_MIN(skipped[0], skipped[1]);
  return pairs;
}

void ks_align_by_clock(const ks_parties *others, const ks_parties *own, ks_match_rule rule) {
  walk_along((walker){others, own, rule, false, 0, 0}, &(size_t){0});
}

// Sets the walker to the median difference of a lining's first pairs.
static void start_walk(walker *walk, const lining *lined) {
  const ks_party *a = walk->others->items + KS_MAX(lined->lag, 0),
                 *b = walk->own->items + KS_MAX(-lined->lag, 0);
  size_t count = KS_MIN(lined->pairs, WINDOW), order[WINDOW] = {0};
  for (size_t i = 0; i < count; i++) {
    size_t at = i;
    for (; at && a[order[at - 1]].end - b[order[at - 1]].end > a[i].end - b[i].end; at--)
      order[at] = order[at - 1];
    order[at] = i;
  }
  size_t low = order[(count - 1) / 2], high = order[count / 2];
  walk->offset = ((a[low].end - b[low].end) + (a[high].end - b[high].end)) / 2;
  walk->since = (b[low].end + b[high].end) / 2;
}

bool ks_align_by_gaps(const ks_parties *others, const ks_parties *own, ks_match_rule rule,
                      double *offset) {
  lining lined = find_lining(others, own);
  walker walk = {others, own, rule, true, 0, 0};
  start_walk(&walk, &lined);
  *offset = walk.offset;
  size_t missed, pairs = walk_along(walk, &missed);
  return pairs > missed &&
         (lined.agrees || pairs >= KS_MIN(FEWEST_PAIRS, KS_MIN(own->count, others->count)));
}
