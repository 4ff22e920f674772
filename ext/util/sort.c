#include "util/sort.h"

#include <string.h>

enum { MAX_DIGIT_BITS = 11, FEW = 48 };
// Tallying does not look for an interrupt, so its size is bounded.
enum { FEWEST_TALLIED = 4096, MOST_TALLIED = 1 << 24, MOST_TALLIES = 1 << 17 };

// Splits the bits of `range` into equal digits, smaller ones for few items.
static void plan_digits(uint64_t range, size_t count, int *passes, int *digit_bits) {
  int bits = 64 - __builtin_clzll(range | 1), most = count < 2048 ? 8 : MAX_DIGIT_BITS;
  *passes = (bits + most - 1) / most;
  *digit_bits = (bits + *passes - 1) / *passes;
}

static void counts_to_offsets(size_t *counts, size_t buckets) {
  for (size_t bucket = 0, offset = 0; bucket < buckets; bucket++) {
    size_t count = counts[bucket];
    counts[bucket] = offset;
    offset += count;
  }
}

typedef uint64_t key_reader(const char *key);

static uint64_t read_u32(const char *key) {
  uint32_t value;
  memcpy(&value, key, sizeof value);
  return value;
}

static uint64_t read_i64(const char *key) {
  uint64_t value;
  memcpy(&value, key, sizeof value);
  return value ^ (uint64_t)INT64_MIN;
}

// Inlined into each caller, so that the key reader and the record size become constants.
__attribute__((always_inline)) static inline bool radix_sort(ks_job *job, char *records,
                                                             size_t count, size_t size,
                                                             size_t key_offset, key_reader *read) {
  uint64_t low = UINT64_MAX, high = 0;
  bool ordered = true;
  for (size_t i = 0; i < count; i++) {
    uint64_t key = read(records + i * size + key_offset);
    ordered &= key >= high;
    low = KS_MIN(low, key);
    high = KS_MAX(high, key);
  }
  if (ordered) return true;

  int passes, digit_bits;
  plan_digits(high - low, count, &passes, &digit_bits);
  size_t buckets = (size_t)1 << digit_bits, offsets[1 << MAX_DIGIT_BITS];
  char *spare = ks_resize(job, NULL, count, size), *from = records, *to = spare;
  KS_TRY(spare);
  for (int shift = 0; shift < passes * digit_bits; shift += digit_bits) {
    KS_TRY(ks_poll(job));
    memset(offsets, 0, buckets * sizeof *offsets);
    for (size_t i = 0; i < count; i++) {
      offsets[(read(from + i * size + key_offset) - low) >> shift & (buckets - 1)]++;
    }
    counts_to_offsets(offsets, buckets);
    for (size_t i = 0; i < count; i++) {
      size_t digit = (read(from + i * size + key_offset) - low) >> shift & (buckets - 1);
      memcpy(to + offsets[digit]++ * size, from + i * size, size);
    }
    char *sorted = to;
    to = from;
    from = sorted;
  }
  if (from != records) memcpy(records, from, count * size);
  ks_free(job, spare);
  return true;
}

// Durations mostly lie close above the shortest, and a tally of each value sorts those at once.
// The tail is left to the radix sort.
static bool sort_many(ks_job *job, uint32_t *values, size_t count) {
  enum { AT_ONCE = 8 };
  uint32_t low = UINT32_MAX, high = 0;
  for (size_t i = 0; i < count; i++) {
    low = KS_MIN(low, values[i]);
    high = KS_MAX(high, values[i]);
  }
  size_t span = KS_MIN(KS_MIN(count, MOST_TALLIES) - 1, high - low) + 1, tail = 0;
  uint32_t *tallies = ks_alloc(job, span, sizeof *tallies);
  KS_TRY(tallies);
  for (size_t i = 0; i < count; i++) {
    if (values[i] - low < span) {
      tallies[values[i] - low]++;
    } else {
      values[tail++] = values[i];
    }
  }
  bool dense = count - tail >= span / AT_ONCE;
  uint32_t *longest = memmove(values + count - tail, values, tail * sizeof *values);
  for (uint32_t above = 0; above < span; above++) {
    // Most values occur a few times at most, and a branch on how many would often be mispredicted.
    size_t written = dense && values + AT_ONCE <= longest ? AT_ONCE : 0, times = tallies[above];
    for (size_t i = 0; written && i < AT_ONCE; i++) values[i] = low + above;
    for (; written < times; written++) values[written] = low + above;
    values += times;
  }
  ks_free(job, tallies);
  return radix_sort(job, (char *)longest, tail, sizeof *values, 0, read_u32);
}

bool ks_sort_u32(ks_job *job, uint32_t *values, size_t count) {
  if (count >= FEWEST_TALLIED && count <= MOST_TALLIED) return sort_many(job, values, count);
  if (count > FEW) return radix_sort(job, (char *)values, count, sizeof *values, 0, read_u32);
  for (size_t i = 1; i < count; i++) {
    uint32_t value = values[i];
    size_t at = i;
    for (; at > 0 && values[at - 1] > value; at--) values[at] = values[at - 1];
    values[at] = value;
  }
  return true;
}

bool ks_sort_by_key(ks_job *job, void *records, size_t count, size_t size, size_t key_offset) {
  switch (size) {
    case 8:
      return radix_sort(job, records, count, 8, key_offset, read_i64);
    case 16:
      return radix_sort(job, records, count, 16, key_offset, read_i64);
    default:
      return radix_sort(job, records, count, size, key_offset, read_i64);
  }
}

typedef struct {
  ks_job *job;
  size_t size;
  ks_comparison *compare;
  void *context;
  char *spare;  // room for half of the records
} merger;

static bool merge_sort(const merger *sort, char *records, size_t count) {
  if (count < 2) return true;
  size_t size = sort->size, half = count / 2;
  char *right = records + half * size, *end = records + count * size;
  KS_TRY(merge_sort(sort, records, half) && merge_sort(sort, right, count - half));
  if (count >= 4096) KS_TRY(ks_poll(sort->job));

  // Records of the left half that precede the whole right half are in place already.
  size_t placed = 0;
  if (sort->compare(right - size, right, sort->context) <= 0) return true;
  for (size_t beyond = half - 1; placed < beyond;) {
    size_t middle = placed + (beyond - placed) / 2;
    if (sort->compare(records + middle * size, right, sort->context) <= 0) {
      placed = middle + 1;
    } else {
      beyond = middle;
    }
  }
  char *out = records + placed * size, *left = sort->spare, *left_end = left + (right - out);
  memcpy(left, out, (size_t)(right - out));
  for (; left < left_end && right < end; out += size) {
    char **taken = sort->compare(left, right, sort->context) <= 0 ? &left : &right;
    memcpy(out, *taken, size);
    *taken += size;
  }
  memcpy(out, left, (size_t)(left_end - left));
  return true;
}

static bool sort_in_place(merger sort, char *records, size_t count) {
  KS_TRY((sort.spare = ks_resize(sort.job, NULL, count / 2, sort.size)) &&
         merge_sort(&sort, records, count));
  ks_free(sort.job, sort.spare);
  return true;
}

static int compare_targets(const void *a, const void *b, void *context) {
  const merger *sort = context;
  return sort->compare(*(char *const *)a, *(char *const *)b, sort->context);
}

// Each record then moves once, along the cycles of the permutation.
static bool sort_by_address(merger sort, char *records, size_t count) {
  size_t size = sort.size;
  char **sources = (char **)ks_alloc(sort.job, count, sizeof *sources),
       *held = ks_alloc(sort.job, 1, size);
  KS_TRY(sources && held);
  for (size_t i = 0; i < count; i++) sources[i] = records + i * size;
  KS_TRY(sort_in_place((merger){sort.job, sizeof *sources, compare_targets, &sort, NULL},
                       (char *)sources, count));
  for (size_t first = 0; first < count; first++) {
    if (!sources[first]) continue;
    memcpy(held, records + first * size, size);
    for (size_t to = first, from; sources[to]; to = from) {
      from = (size_t)(sources[to] - records) / size;
      memcpy(records + to * size, from == first ? held : sources[to], size);
      sources[to] = NULL;
    }
  }
  ks_free(sort.job, (void *)sources);
  ks_free(sort.job, held);
  return true;
}

bool ks_sort(ks_job *job, void *records, size_t count, size_t size, ks_comparison *compare,
             void *context) {
  enum { LARGE_RECORD = 128 };
  if (count < 2) return true;
  merger sort = {job, size, compare, context, NULL};
  return (size < LARGE_RECORD ? sort_in_place : sort_by_address)(sort, records, count);
}
