// As calloc, realloc and free, for a caller that knows each block's size.
//
// A fresh page of 4 kB costs 14 times as much for each byte as one of 2 MB, which made faults a
// fifth of a diagnosis. Linux gives such pages only to aligned memory that asks for them before its
// first use, as malloc's cannot. So there big blocks are mapped by themselves.
#pragma once

#include <stdbool.h>
#include <stddef.h>

// Whether a block is worth huge pages, which are taken whole: it must fill most of one.
static inline bool ks_memory_is_big(size_t size) {
  return size >= 5 << 18;
}

enum { KS_HUGE_PAGE = 1 << 21 };

// For a block that is soon freed, where time matters more than the room that it wastes.
static inline size_t ks_memory_in_huge_pages(size_t size) {
  return size + -size % KS_HUGE_PAGE;
}

void *ks_memory_zeroed(size_t size);

// `block` may be NULL, with an `old_size` of 0.
void *ks_memory_resize(void *block, size_t old_size, size_t size);

void ks_memory_free(void *block, size_t size);
