#include "util/os/memory.h"

#include <stdlib.h>

#ifndef __has_feature
#define __has_feature(feature) 0
#endif

// A sanitizer guards only what malloc gives.
#if defined(__linux__) && !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__) && \
    !__has_feature(address_sanitizer)
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

enum { LARGEST_PLAIN_PAGE = 1 << 16 };

static size_t mapped_size(size_t size) {
  return size + -size % (ks_memory_is_big(size % KS_HUGE_PAGE) ? KS_HUGE_PAGE : LARGEST_PLAIN_PAGE);
}

static void *map(size_t size) {
  char *room =
      mmap(NULL, size + KS_HUGE_PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (room == MAP_FAILED) return NULL;
  size_t before = -(uintptr_t)room % KS_HUGE_PAGE;
  if (before) (void)munmap(room, before);
  (void)munmap(room + before + size, KS_HUGE_PAGE - before);
  (void)madvise(room + before, size, MADV_HUGEPAGE);
  return room + before;
}

void *ks_memory_zeroed(size_t size) {
  return ks_memory_is_big(size) ? map(mapped_size(size)) : calloc(1, size);
}

void *ks_memory_resize(void *block, size_t old_size, size_t size) {
  if (!ks_memory_is_big(old_size) && !ks_memory_is_big(size)) return realloc(block, size);
  if (ks_memory_is_big(size) && ks_memory_is_big(old_size) &&
      mapped_size(size) <= mapped_size(old_size)) {
    size_t spare = mapped_size(old_size) - mapped_size(size);
    return !spare || munmap((char *)block + mapped_size(size), spare) == 0 ? block : NULL;
  }
  void *moved = ks_memory_zeroed(size);
  if (!moved || !block) return moved;
  if (ks_memory_is_big(old_size) && ks_memory_is_big(size)) {
    // A failure may have unmapped the target, which another thread may own by now. So it is left.
    moved = mremap(block, mapped_size(old_size), mapped_size(size), MREMAP_MAYMOVE | MREMAP_FIXED,
                   moved);
    return moved == MAP_FAILED ? NULL : moved;
  }
  memcpy(moved, block, old_size < size ? old_size : size);
  ks_memory_free(block, old_size);
  return moved;
}

void ks_memory_free(void *block, size_t size) {
  if (ks_memory_is_big(size)) {
    (void)munmap(block, mapped_size(size));
  } else {
    free(block);
  }
}

#else
void *ks_memory_zeroed(size_t size) {
  return calloc(1, size);
}

void *ks_memory_resize(void *block, size_t old_size, size_t size) {
  (void)old_size;
  return realloc(block, size);
}

void ks_memory_free(void *block, size_t size) {
  (void)size;
  free(block);
}
#endif
