#include "analysis/compare/same_work.h"

#include <math.h>

#include "analysis/compare/namesakes.h"
#include "util/sort.h"

// One kernel's or one kind of copy's say, which counts by its share of the time.
typedef struct {
  double ratio, weight;
} vote;

typedef KS_VECTOR(vote) votes;

// Of the busy time. What is left of a rewritten program says little about its size.
static const double least_shared = 0.25;

// Its threads, so that another size of block changes nothing.
static double size_of(const ks_kernel_view *kernel) {
  double size = 0;
  for (const ks_group *own = kernel->series; own < kernel->series + kernel->series_count; own++) {
    double threads = 1;
    for (int axis = 0; axis < 3; axis++)
      threads *= (double)KS_MAX(own->key.grid[axis], 1) * (double)KS_MAX(own->key.block[axis], 1);
    size += threads * (double)ks_sample_count(&own->durations);
  }
  return size;
}

static double weigh(const ks_overview sides[KS_SIDES], int64_t before, int64_t after) {
  return fmin((double)before / (double)KS_MAX(sides[KS_BEFORE].usage.busy, 1),
              (double)after / (double)KS_MAX(sides[KS_AFTER].usage.busy, 1));
}

static bool ask_kernels(const ks_overview sides[KS_SIDES], votes *all, bool *identical) {
  ks_job *job = sides->job;
  const ks_kernel_views *before = &sides[KS_BEFORE].kernels, *after = &sides[KS_AFTER].kernels;
  const ks_slice *later =
      ks_later_names(job, &sides[KS_BEFORE].views.kernels, &sides[KS_AFTER].views.kernels);
  ks_strings names = ks_strings_make(job);
  size_t number, same = 0;
  KS_TRY(later);
  for (const ks_kernel_view *own = after->all.items; own < KS_END(&after->all); own++)
    KS_TRY(ks_strings_share(&names, (ks_slice){own->name, strlen(own->name)}, &number));
  for (const ks_kernel_view *own = before->all.items; own < KS_END(&before->all); own++) {
    ks_slice name = later[own->series->key.kernel];
    if (!ks_strings_find(&names, name.bytes, name.size, &number)) continue;
    const ks_kernel_view *other = &after->all.items[number];
    same += own->calls == other->calls;
    KS_TRY(KS_PUSH(job, all,
                   (vote){size_of(other) / size_of(own), weigh(sides, own->total, other->total)}));
  }
  *identical = same == before->all.count && same == after->all.count;
  return true;
}

static bool ask_copies(const ks_overview sides[KS_SIDES], votes *all) {
  double bytes[KS_SIDES] = {0};
  for (int side = KS_BEFORE; side < KS_SIDES; side++) {
    const ks_groups *copies = &sides[side].copies;
    for (const ks_group *own = copies->all.items; own < KS_END(&copies->all); own++)
      bytes[side] += (double)own->sums->bytes;
  }
  return !bytes[KS_BEFORE] || !bytes[KS_AFTER] ||
         KS_PUSH(sides->job, all,
                 (vote){bytes[KS_AFTER] / bytes[KS_BEFORE],
                        weigh(sides, sides[KS_BEFORE].usage.copy, sides[KS_AFTER].usage.copy)});
}

static int compare_votes(const void *a, const void *b, void *context) {
  (void)context;
  return KS_COMPARE(((const vote *)a)->ratio, ((const vote *)b)->ratio);
}

bool ks_compare_work(const ks_overview sides[KS_SIDES], const double steps[KS_SIDES],
                     ks_likeness *found) {
  votes all = {0};
  *found = (ks_likeness){.size_ratio = NAN};
  KS_TRY(ask_kernels(sides, &all, &found->identical) && ask_copies(sides, &all) &&
         ks_sort(sides->job, all.items, all.count, sizeof *all.items, compare_votes, NULL));
  double whole = 0, passed = 0;
  for (size_t i = 0; i < all.count; i++) whole += all.items[i].weight;
  for (size_t i = 0; whole >= least_shared && 2 * passed < whole && i < all.count; i++) {
    found->size_ratio = all.items[i].ratio * steps[KS_BEFORE] / steps[KS_AFTER];
    passed += all.items[i].weight;
  }
  return true;
}
