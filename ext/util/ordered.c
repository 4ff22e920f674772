#include "util/ordered.h"

#include "util/os/paging.h"
#include "util/sort.h"

typedef KS_VECTOR(char) any_vector;

enum { MAPPED_AT_ONCE = 1 << 18 };

bool ks_ordered_map_ahead(const void *vector, size_t extra, size_t size) {
  any_vector records;
  memcpy(&records, vector, sizeof records);
  size_t used = records.count * size, left = records.capacity * size - used;
  size_t before_next = -((uintptr_t)records.items + used) % MAPPED_AT_ONCE;
  if (before_next < extra * size)
    ks_map_pages(records.items + used + before_next,
                 KS_MIN(left - before_next, (size_t)MAPPED_AT_ONCE));
  return true;
}

// How many of the first `count` records start after `time`.
static size_t count_later(const char *records, size_t count, size_t size, int64_t time) {
  ks_field_array starts = {records, size};
  size_t later = 0;
  while (later < count && ks_field_at(starts, count - 1 - later) > time) later++;
  return later;
}

// Most of a long copy goes on faulting the new pages in, which threads can share.
enum { COPY_BLOCK = 1 << 21 };

typedef struct {
  char *to;
  const char *from;
  size_t size;
} long_copy;

static bool copy_block(void *context, size_t block) {
  const long_copy *copy = context;
  size_t at = block * COPY_BLOCK;
  size_t size = KS_MIN(copy->size - at, (size_t)COPY_BLOCK);
  ks_map_pages(copy->to + at, size);
  memcpy(copy->to + at, copy->from + at, size);
  return true;
}

static bool copy_bytes(ks_job *job, long_copy copy) {
  if (copy.size <= COPY_BLOCK) return copy_block(&copy, 0);
  return ks_parallel(job, (copy.size - 1) / COPY_BLOCK + 1, copy_block, &copy);
}

// From the back, so that it needs no third array, and a run at a time.
static bool merge_runs(ks_job *job, char *left, size_t left_count, const char *right,
                       size_t right_count, size_t size) {
  for (size_t step = 0; right_count; step++) {
    int64_t last = ks_field_at((ks_field_array){right, size}, right_count - 1);
    size_t run = count_later(left, left_count, size, last);
    left_count -= run;
    memmove(left + (left_count + right_count) * size, left + left_count * size, run * size);

    run = right_count;
    last = left_count ? ks_field_at((ks_field_array){left, size}, left_count - 1) : INT64_MIN;
    if (last > ks_field_at((ks_field_array){right, size}, 0))
      run = count_later(right, right_count, size, last - 1);
    right_count -= run;
    long_copy copy = {left + (left_count + right_count) * size, right + right_count * size,
                      run * size};
    KS_TRY(copy_bytes(job, copy) && ks_poll_step(job, step));
  }
  return true;
}

static int compare_starts(const void *a, const void *b, void *context) {
  (void)context;
  return KS_COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

typedef struct {
  ks_job *job;
  const ks_ordered_chunk *chunks;
  size_t size;
} gathering;

static bool prepare_chunk(void *context, size_t index) {
  enum { CACHED = 512, RARE = 16 };
  const gathering *all = context;
  const ks_ordered_chunk *chunk = &all->chunks[index];
  any_vector records;
  memcpy(&records, chunk->vector, sizeof records);
  ks_field_array starts = {records.items, all->size};
  size_t descents = 0;
  for (size_t first = 0; first < records.count; first += CACHED) {
    size_t end = KS_MIN(first + CACHED, records.count);
    if (chunk->renumber)
      chunk->renumber(records.items + first * all->size, end - first, chunk->numbers);
    for (size_t i = KS_MAX(first, 1); i < end; i++)
      descents += ks_field_at(starts, i) < ks_field_at(starts, i - 1);
  }
  if (!descents) return true;
  // Exports are mostly long ordered runs, which a merge sort moves far less than a radix sort.
  if (descents < records.count / RARE)
    return ks_sort(all->job, records.items, records.count, all->size, compare_starts, NULL);
  return ks_sort_by_key(all->job, records.items, records.count, all->size, 0);
}

static bool merge_sorted(ks_job *job, void *into, any_vector right, size_t size) {
  any_vector left;
  memcpy(&left, into, sizeof left);
  if (!right.count) return true;
  size_t count = left.count + right.count;
  if (count >= KS_NO_INDEX)
    return ks_fail(job, "the file has more than 4 billion events of a kind");
  if (left.count) {
    KS_TRY(left.items = ks_resize(job, left.items, count, size));
    KS_TRY(merge_runs(job, left.items, left.count, right.items, right.count, size));
    ks_free(job, right.items);
    right = (any_vector){left.items, count, count};
  }
  memcpy(into, &right, sizeof right);
  return true;
}

// Takes in records that lie further on in the vector's own array. Mostly none needs to move.
static bool take_in(ks_job *job, any_vector *left, any_vector right, size_t size) {
  int64_t last =
      left->count ? ks_field_at((ks_field_array){left->items, size}, left->count - 1) : INT64_MIN;
  size_t early = ks_count_before(right.items, right.count, size, last);
  if (early) {
    char *aside = ks_resize(job, NULL, early, size);
    KS_TRY(aside && merge_runs(job, left->items, left->count,
                               memcpy(aside, right.items, early * size), early, size));
    ks_free(job, aside);
  }
  char *to = left->items + (left->count + early) * size, *from = right.items + early * size;
  if (to != from) memmove(to, from, (right.count - early) * size);
  left->count += right.count;
  return true;
}

bool ks_ordered_gather(ks_job *job, void *into, const ks_ordered_chunks *chunks, size_t size) {
  KS_TRY(ks_parallel(job, chunks->count, prepare_chunk, &(gathering){job, chunks->items, size}));
  for (size_t first = 0, next = 1; first < chunks->count; first = next++) {
    any_vector whole, part;
    memcpy(&whole, chunks->items[first].vector, sizeof whole);
    for (; next < chunks->count; next++) {
      memcpy(&part, chunks->items[next].vector, sizeof part);
      if (part.capacity) break;
      KS_TRY(!part.count || take_in(job, &whole, part, size));
    }
    KS_TRY(merge_sorted(job, into, whole, size));
    memset(chunks->items[first].vector, 0, sizeof whole);
  }
  return true;
}

bool ks_ordered_merge(ks_job *job, void *into, void *from, size_t size) {
  return ks_ordered_gather(job, into,
                           &(ks_ordered_chunks){&(ks_ordered_chunk){.vector = from}, 1, 1}, size);
}

size_t ks_count_before(const void *records, size_t count, size_t size, int64_t time) {
  size_t low = 0, high = count;
  while (low < high) {
    size_t middle = low + (high - low) / 2;
    if (ks_field_at((ks_field_array){records, size}, middle) < time) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}
