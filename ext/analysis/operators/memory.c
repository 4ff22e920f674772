#include "analysis/operators/memory.h"

#include <math.h>

#include "analysis/operators/growth.h"
#include "model/steps/steps.h"
#include "util/sort.h"

typedef struct {
  ks_memory_use use;
  uint32_t pool;
  const ks_allocation *peak;
} tally;

typedef KS_VECTOR(tally) tallies;

static bool add_allocations(tallies *all, ks_job *job, ks_allocation_reader *reader, bool by_step) {
  const ks_allocations *allocations = &reader->view->model->host.allocations;
  ks_keys keys = {.job = job, .width = 1};
  bool asks = by_step || ks_selects_allocations(reader->view);
  for (size_t i = 0, number; i < allocations->all.count; i++) {
    const ks_allocation *own = &allocations->all.items[i];
    KS_TRY(ks_poll_step(job, i));
    if (asks && !ks_allocation_is_selected(reader, own)) continue;
    reader->seen->selected++;
    size_t step = by_step ? reader->step : 0;
    KS_TRY(ks_keys_add(&keys, (int64_t[]){(int64_t)((uint64_t)step << 32 | own->pool)}, &number));
    if (number >= all->count)
      KS_TRY(KS_PUSH(job, all, (tally){{.step = step, .peak = INT64_MIN}, own->pool, NULL}));
    tally *row = &all->items[number];
    // What a release frees was in use until then.
    int64_t most = own->in_use - KS_MIN(own->change, 0);
    if (most > row->use.peak) row->use.peak = most, row->peak = own;
    row->use.end = own->in_use;
    row->use.allocations += own->change > 0;
  }
  return ks_job_ok(job);
}

bool ks_memory_measure(ks_memory_uses *uses, ks_seen *seen, ks_trace *trace, const ks_view *view,
                       ks_memory_question question) {
  bool by_step = question == KS_USE_BY_STEP;
  const ks_allocations *allocations = &view->model->host.allocations;
  ks_allocation_reader reader = {.view = view, .seen = seen};
  tallies all = {0};
  ks_memory_levels levels = {
      .trace = trace, .view = view, .seeks_leaks = question == KS_USE_WITH_LEAK};
  seen->possible += allocations->all.count;
  seen->impossible += allocations->impossible;
  KS_TRY(add_allocations(&all, trace->job, &reader, by_step));
  for (size_t i = 0; i < all.count; i++) {
    ks_memory_use use = all.items[i].use;
    const ks_memory_pool *pool = &allocations->pools.items[all.items[i].pool];
    use.pid = pool->pid;
    use.device = pool->device;
    use.most_reserved = pool->most_reserved;
    use.peak_at = all.items[i].peak->time;
    use.peak_range = ks_allocation_range(&reader, all.items[i].peak);
    use.peak_op = ks_allocation_operator(&reader, all.items[i].peak);
    use.growth = NAN;
    if (view->steps && (use.step || !by_step))
      KS_TRY(ks_growth_measure(&use, &levels, all.items[i].pool));
    KS_TRY(KS_PUSH(trace->keep, uses, use) && ks_poll(trace->job));
  }
  return true;
}

static int compare_uses(const void *left, const void *right, void *context) {
  (void)context;
  const ks_memory_use *a = left, *b = right;
  return a->step != b->step ? KS_COMPARE(a->step, b->step) : KS_COMPARE(b->peak, a->peak);
}

bool ks_memory_pool_files(ks_memory_uses *pooled, ks_job *job, const ks_memory_uses *files,
                          size_t file_count) {
  *pooled = (ks_memory_uses){0};
  for (size_t file = 0; file < file_count; file++) {
    for (size_t i = 0; i < files[file].count; i++) {
      KS_TRY(KS_PUSH(job, pooled, files[file].items[i]));
      pooled->items[pooled->count - 1].file = file;
    }
  }
  return ks_sort(job, pooled->items, pooled->count, sizeof *pooled->items, compare_uses, NULL);
}
