// Stable, ascending sorts that can be interrupted. Each borrows as much memory as it sorts.
#pragma once

#include "util/job.h"

bool ks_sort_u32(ks_job *job, uint32_t *values, size_t count);

// A radix sort of records by the int64_t at `key_offset`; one pass where they are in order already.
bool ks_sort_by_key(ks_job *job, void *records, size_t count, size_t size, size_t key_offset);

typedef int ks_comparison(const void *a, const void *b, void *context);

// A merge sort, which is near linear for records that are nearly in order.
bool ks_sort(ks_job *job, void *records, size_t count, size_t size, ks_comparison *compare,
             void *context);

// How many records come before `wanted`. They are sorted by `compare`, which takes no context.
static inline size_t ks_sorted_before(const void *records, size_t count, size_t size,
                                      ks_comparison *compare, const void *wanted) {
  size_t low = 0;
  while (low < count) {
    size_t middle = low + (count - low) / 2;
    if (compare((const char *)records + middle * size, wanted, NULL) < 0) {
      low = middle + 1;
    } else {
      count = middle;
    }
  }
  return low;
}
