#include "analysis/compare/namesakes.h"

#include <string.h>

#include "names/lineage.h"
#include "util/sort.h"

typedef struct {
  const char *lineage;
  ks_slice name;
  size_t kernel;
  int side;
  bool on_both;  // under this very name
} member;

typedef KS_VECTOR(member) members;

static int compare_members(const void *left, const void *right, void *context) {
  (void)context;
  const member *a = left, *b = right;
  int order = strcmp(a->lineage, b->lineage);
  if (!order) order = a->side - b->side;
  return order ? order : ks_compare_naturally(a->name.bytes, b->name.bytes);
}

static bool list_members(ks_job *job, const ks_kernels *const sides[2], members *all) {
  for (int side = 0; side < 2; side++) {
    for (size_t i = 0, found; i < sides[side]->names.all.count; i++) {
      ks_slice name = sides[side]->names.all.items[i];
      bool graph = sides[side]->graph.items[i],
           on_both = ks_strings_find(&sides[!side]->names, name.bytes, name.size, &found);
      if (on_both && !graph && !strpbrk(name.bytes, "0123456789")) continue;
      const char *lineage = graph ? "" : ks_kernel_lineage(job, name.bytes);
      KS_TRY(lineage && KS_PUSH(job, all, (member){lineage, name, i, side, on_both}) &&
             ks_poll_step(job, i));
    }
  }
  return ks_sort(job, all->items, all->count, sizeof *all->items, compare_members, NULL);
}

// Where their numbers differ, only those whose names are their own run's may pair.
static void pair(member *family, size_t count, ks_slice *later) {
  for (int pass = 0; pass < 2; pass++) {
    size_t earlier = 0, kept = 0;
    while (earlier < count && family[earlier].side == 0) earlier++;
    if (2 * earlier == count) {
      for (size_t i = 0; i < earlier; i++) later[family[i].kernel] = family[earlier + i].name;
      return;
    }
    for (size_t i = 0; i < count; i++) {
      if (!family[i].on_both) family[kept++] = family[i];
    }
    count = kept;
  }
}

const ks_slice *ks_later_names(ks_job *job, const ks_kernels *before, const ks_kernels *after) {
  ks_slice *later = ks_alloc(job, before->names.all.count, sizeof *later);
  members all = {0};
  if (!later || !list_members(job, (const ks_kernels *[]){before, after}, &all)) return NULL;
  for (size_t i = 0; i < before->names.all.count; i++) later[i] = before->names.all.items[i];
  for (size_t first = 0, end = 0; first < all.count; first = end) {
    while (end < all.count && strcmp(all.items[end].lineage, all.items[first].lineage) == 0) end++;
    pair(all.items + first, end - first, later);
  }
  return later;
}
