// Growable arrays in a job's memory. A zeroed vector is empty.
#pragma once

#include "util/job.h"

#define KS_VECTOR(type)     \
  struct {                  \
    type *items;            \
    size_t count, capacity; \
  }

// Just past the last item. An empty vector's items may be NULL, to which not even 0 may be added.
#define KS_END(vector) ((vector)->count ? (vector)->items + (vector)->count : (vector)->items)

// Makes room for `extra` more items.
#define KS_RESERVE(job, vector, extra)                                                   \
  ((vector)->capacity - (vector)->count >= (size_t)(extra) ||                            \
   ks_vector_grow(job, &(vector)->items, &(vector)->capacity, (vector)->count + (extra), \
                  sizeof(__typeof__(*(vector)->items))))

#define KS_PUSH(job, vector, ...) \
  (KS_RESERVE(job, vector, 1) &&  \
   ((vector)->items[(vector)->count] = (__VA_ARGS__), ++(vector)->count))

#define KS_APPEND(job, vector, source, source_count)                       \
  (KS_RESERVE(job, vector, source_count) &&                                \
   ks_vector_copy((vector)->items, &(vector)->count, source, source_count, \
                  sizeof(__typeof__(*(vector)->items))))

// Gives back the room that is not used.
#define KS_VECTOR_TRIM(job, vector)                                          \
  ks_vector_fit(job, &(vector)->items, &(vector)->capacity, (vector)->count, \
                sizeof *(vector)->items)

#define KS_VECTOR_FREE(job, vector)                               \
  (ks_free(job, (void *)(vector)->items), (vector)->items = NULL, \
   (vector)->count = (vector)->capacity = 0)

bool ks_vector_fit(ks_job *job, void *items_pointer, size_t *capacity, size_t count, size_t size);
bool ks_vector_grow(ks_job *job, void *items_pointer, size_t *capacity, size_t needed, size_t size);
bool ks_vector_copy(void *items, size_t *count, const void *source, size_t source_count,
                    size_t size);

// For one of many lists that grow by turns, which are more than the processor can follow.
static inline void ks_write_ahead(const void *item) {
  enum { AHEAD = 128 };
  __builtin_prefetch((const void *)((uintptr_t)item + AHEAD),
                     1);  // NOLINT(performance-no-int-to-ptr)
}

// For a pass over a long array. The processor's own guess stops at every page.
static inline void ks_read_ahead(const void *item) {
  enum { AHEAD = 1536 };
  __builtin_prefetch((const void *)((uintptr_t)item + AHEAD));  // NOLINT(performance-no-int-to-ptr)
}
