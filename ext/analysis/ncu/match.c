#include "analysis/ncu/match.h"

#include <math.h>
#include <string.h>

#include "analysis/ncu/kernel_key.h"
#include "analysis/ncu/verdict.h"
#include "names/label.h"
#include "util/os/library.h"
#include "util/units.h"

// A key opens with one of these. A function's name alone is no evidence where both sides have
// template arguments, since those then differ.
enum { SIGNATURE = 's', PLAIN_FUNCTION = 'p', TEMPLATE_FUNCTION = 't' };

const ks_spelling *ks_spellings_make(ks_job *job, const ks_strings *names) {
  ks_spelling *all = ks_alloc(job, names->all.count, sizeof *all);
  size_t *first = ks_alloc(job, names->all.count, sizeof *first);  // by function
  ks_strings functions = ks_strings_make(job);
  for (size_t i = 0, number; all && first && i < names->all.count; i++) {
    const char *name = ks_demangle(job, ks_strings_at(names, i));
    size_t known = functions.all.count;
    if (!name || !(all[i].key = ks_kernel_key(job, name)) ||
        !(all[i].function = ks_short_name(job, name)) ||
        !ks_strings_add(&functions, all[i].function, strlen(all[i].function), &number) ||
        !ks_poll(job))
      return NULL;
    all[i].is_plain = !strchr(all[i].key, '<');
    if (number == known) first[number] = i;
    all[first[number]].is_only = number == known;
  }
  return first ? all : NULL;
}

static void write_key(ks_text *key, int kind, const char *name, const char *grid,
                      const char *block) {
  key->size = 0;
  ks_text_printf(key, "%c%s\n%s\n%s", kind, name, grid, block);
}

// One with a verdict comes first.
static bool is_better(const ks_ncu_figures *one, const ks_ncu_figures *other) {
  if (!ks_ncu_bound(one) != !ks_ncu_bound(other)) return ks_ncu_bound(one);
  return one->of[KS_NCU_DURATION] > other->of[KS_NCU_DURATION];
}

static bool add_key(ks_ncu_index *index, const ks_text *key, size_t launch) {
  size_t number;
  KS_TRY(ks_job_ok(index->job) && ks_strings_add(&index->keys, key->bytes, key->size, &number));
  if (number == index->launches.count) return KS_PUSH(index->job, &index->launches, launch);
  size_t *best = &index->launches.items[number];
  if (is_better(&index->ncu->figures[launch], &index->ncu->figures[*best])) *best = launch;
  return true;
}

bool ks_ncu_index_make(ks_ncu_index *index, ks_job *job, const ks_ncu *ncu) {
  *index = (ks_ncu_index){.job = job, .ncu = ncu, .keys = ks_strings_make(job)};
  const ks_spelling *kernels = ks_spellings_make(job, &ncu->report.kernels);
  ks_text key = {.job = job};
  KS_TRY(kernels);
  for (size_t i = 0; i < ncu->report.launches.count; i++) {
    const ks_ncu_launch *launch = &ncu->report.launches.items[i];
    const ks_spelling *kernel = &kernels[launch->kernel];
    // Old reports have only the counts of blocks and threads.
    ks_short_text blocks = ks_format_real(ncu->figures[i].of[KS_NCU_BLOCKS], 0),
                  threads = ks_format_real(ncu->figures[i].of[KS_NCU_THREADS], 0);
    const char *shapes[][2] = {
        {launch->grid ? launch->grid : blocks.text, launch->block ? launch->block : threads.text},
        {"", ""}};
    for (size_t k = 0; k < KS_COUNT(shapes); k++) {
      write_key(&key, SIGNATURE, kernel->key, shapes[k][0], shapes[k][1]);
      KS_TRY(add_key(index, &key, i));
      write_key(&key, kernel->is_plain ? PLAIN_FUNCTION : TEMPLATE_FUNCTION, kernel->function,
                shapes[k][0], shapes[k][1]);
      KS_TRY(add_key(index, &key, i) && ks_poll_step(job, i));
    }
  }
  return true;
}

static ks_short_text count_of(const int64_t *sizes) {
  return ks_format_real((double)sizes[0] * (double)sizes[1] * (double)sizes[2], 0);
}

bool ks_ncu_index_find(const ks_ncu_index *index, const ks_spelling *kernel, const int64_t *grid,
                       const int64_t *block, const ks_ncu_figures **figures) {
  ks_shape_text texts[2];
  ks_short_text counts[2] = {0};
  const char *shapes[][2] = {{"", ""}, {counts[0].text, counts[1].text}};
  if (grid) {
    shapes[0][0] = ks_format_shape(grid, &texts[0]),
    shapes[0][1] = ks_format_shape(block, &texts[1]);
    if (!shapes[0][0] || !shapes[0][1]) return true;
    counts[0] = count_of(grid), counts[1] = count_of(block);
  }
  static const int kinds[] = {SIGNATURE, PLAIN_FUNCTION, TEMPLATE_FUNCTION};
  size_t tried = !kernel->is_only ? 1 : kernel->is_plain ? 3 : 2, number;
  ks_text key = {.job = index->job};
  for (size_t i = 0; i < tried * KS_COUNT(shapes); i++) {
    const char *const *shape = shapes[i % KS_COUNT(shapes)];
    int kind = kinds[i / KS_COUNT(shapes)];
    write_key(&key, kind, kind == SIGNATURE ? kernel->key : kernel->function, shape[0], shape[1]);
    KS_TRY(ks_job_ok(index->job));
    if (!ks_strings_find(&index->keys, key.bytes, key.size, &number)) continue;
    *figures = &index->ncu->figures[index->launches.items[number]];
    break;
  }
  ks_free(index->job, key.bytes);
  return true;
}
