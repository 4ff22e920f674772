#include "query/warmup.h"

#include "util/sort.h"

static bool later(const ks_launch *a, const ks_launch *b) {
  return a->start != b->start ? a->start > b->start : a->ordinal > b->ordinal;
}

bool ks_warmup_hold(ks_job *job, ks_held_launches *heap, int64_t warmup, ks_launch *launch,
                    bool *held) {
  *held = heap->count < (uint64_t)warmup;
  size_t at = 0;
  if (*held) {
    KS_TRY(KS_RESERVE(job, heap, 1));
    for (at = heap->count++; at > 0 && later(launch, &heap->items[(at - 1) / 2]);
         at = (at - 1) / 2) {
      heap->items[at] = heap->items[(at - 1) / 2];
    }
    heap->items[at] = *launch;
  } else if (later(&heap->items[0], launch)) {
    ks_launch displaced = heap->items[0];
    for (size_t child = 1; child < heap->count; at = child, child = 2 * at + 1) {
      child += child + 1 < heap->count && later(&heap->items[child + 1], &heap->items[child]);
      if (!later(&heap->items[child], launch)) break;
      heap->items[at] = heap->items[child];
    }
    heap->items[at] = *launch;
    *launch = displaced;
  }
  return true;
}

static int compare_kernels_and_places(const ks_warmup_candidate *a, const ks_warmup_candidate *b) {
  if (a->kernel != b->kernel) return KS_COMPARE(a->kernel, b->kernel);
  if (a->launch->pid != b->launch->pid) return KS_COMPARE(a->launch->pid, b->launch->pid);
  return KS_COMPARE(a->launch->device, b->launch->device);
}

// Launches that start together keep the file's order, however it was cut into chunks.
static int compare_candidates(const void *left, const void *right, void *context) {
  (void)context;
  const ks_warmup_candidate *a = left, *b = right;
  int order = compare_kernels_and_places(a, b);
  if (order) return order;
  if (a->launch->start == b->launch->start && a->chunk != b->chunk)
    return KS_COMPARE(a->chunk, b->chunk);
  return later(a->launch, b->launch) ? 1 : -1;
}

bool ks_warmup_settle(ks_job *job, ks_warmup_candidate *candidates, size_t count, int64_t warmup) {
  KS_TRY(ks_sort(job, candidates, count, sizeof *candidates, compare_candidates, NULL));
  for (size_t i = 0, first = 0; i < count; i++) {
    if (compare_kernels_and_places(&candidates[first], &candidates[i])) first = i;
    candidates[i].warmup = i - first < (uint64_t)warmup;
  }
  return true;
}
