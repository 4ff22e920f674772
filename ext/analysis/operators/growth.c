#include "analysis/operators/growth.h"

#include "model/steps/steps.h"
#include "names/range_name.h"
#include "query/groups.h"

// Fewer steps show no trend, and many have a few in each quarter to take a floor from.
enum { FEWEST_STEPS = 3, MANY_STEPS = 12 };

// A leak adds about the same in every step: within this factor of the mean.
enum { EVEN_RISE_FACTOR = 2 };

// Less, as from a list of losses, takes over 100,000 steps to fill 10 GB.
enum { LEAST_LEAK_BYTES = 100000 };

// The steps from `first` to `last` of one pool.
typedef struct {
  ks_memory_levels *levels;
  uint32_t pool;
  const int64_t *bounds;
  size_t first, last;
} stretch;

static size_t pool_of(const void *allocations, size_t record) {
  return ((const ks_allocation *)allocations)[record].pool;
}

// The position of the pool's first allocation from the start of that step.
static size_t position_at(const stretch *steps, size_t step) {
  ks_memory_levels *levels = steps->levels;
  int64_t start = steps->bounds[step - 1];
  return ks_partition_seek(&levels->by_pool, steps->pool,
                           KS_FIELD_ARRAY(levels->view->model->host.allocations.all.items, time),
                           start - (start > INT64_MIN), &levels->hints);
}

// In use at the start of that step, which may be the one after the last.
static int64_t level_at(const stretch *steps, size_t step) {
  const ks_partition *by_pool = &steps->levels->by_pool;
  const ks_allocations *allocations = &steps->levels->view->model->host.allocations;
  size_t position = position_at(steps, step);
  return position == by_pool->bounds[steps->pool]
             ? allocations->pools.items[steps->pool].before
             : allocations->all.items[by_pool->members[position - 1]].in_use;
}

// The steady steps, or those that are asked for, within the window.
static void choose_steps(stretch *steps, const ks_process_steps *process) {
  const ks_selection *selection = steps->levels->view->selection;
  const size_t *chosen =
      selection->steps.which == KS_NUMBERED_STEPS ? process->selected : process->steady;
  size_t first = KS_MAX(chosen[0], 1), last = chosen[1];
  while (first <= last && process->bounds[first - 1] < selection->from) first++;
  while (first <= last && process->bounds[last] > selection->to) last--;
  // A loop's last step may free what all have used, and its first allocate that.
  if (last == process->count && last >= first + FEWEST_STEPS) last--;
  if (first == 1 && last >= first + FEWEST_STEPS) first++;
  steps->first = first;
  steps->last = last;
}

// Of a few steps, each must add about as much as the others.
static bool rises_evenly(const stretch *steps, double growth) {
  for (size_t step = steps->first; step <= steps->last; step++) {
    double rise = (double)(level_at(steps, step + 1) - level_at(steps, step));
    KS_TRY(rise > growth / EVEN_RISE_FACTOR && rise < growth * EVEN_RISE_FACTOR);
  }
  return true;
}

// Of many, some may add nothing, as when an allocator takes big blocks, or hold a bigger batch. But
// the floor must rise from each quarter to the next, without levelling off, and by more than the
// level wavers.
static bool floor_rises(const stretch *steps) {
  enum { PARTS = 4 };
  int64_t floors[PARTS] = {INT64_MAX, INT64_MAX, INT64_MAX, INT64_MAX}, first_ceiling = 0;
  size_t count = steps->last + 2 - steps->first;
  for (size_t i = 0; i < count; i++) {
    int64_t level = level_at(steps, steps->first + i);
    size_t part = i * PARTS / count;
    floors[part] = KS_MIN(floors[part], level);
    if (!part) first_ceiling = KS_MAX(first_ceiling, level);
  }
  for (size_t part = 1; part < PARTS; part++)
    KS_TRY(floors[part] - floors[part - 1] > (floors[PARTS - 1] - floors[0]) / 8);
  return floors[PARTS - 1] > first_ceiling;
}

enum { SITE_OP, SITE_RANGE, SITE_CODE, SITE_WIDTH };

// Each part is among `names`, plus 1. The range has its numbers folded.
static bool find_site(ks_allocation_reader *reader, const ks_allocation *allocation,
                      ks_groups *names, ks_text *scratch, int64_t site[SITE_WIDTH]) {
  const char *range = ks_allocation_range(reader, allocation);
  if (range) KS_TRY(range = ks_range_folded_name((ks_slice){range, strlen(range)}, scratch).bytes);
  return ks_groups_add_text(names, ks_allocation_operator(reader, allocation), &site[SITE_OP]) &&
         ks_groups_add_text(names, range, &site[SITE_RANGE]) &&
         ks_groups_add_text(names, ks_allocation_code(reader, allocation), &site[SITE_CODE]);
}

// When the process last gave its GPUs work. What it frees later, it frees because it is done.
static int64_t last_launch(const ks_view *view, int64_t pid) {
  for (size_t i = view->model->operations.count; i--;) {
    const ks_operation *operation = &view->model->operations.items[i];
    const ks_api_call *call = ks_call_of(view->model, operation);
    if (ks_type_of(view->model, operation)->pid == pid)
      return call ? call->start : operation->start;
  }
  return INT64_MAX;
}

// The allocations of the steps that are not freed while the process works, and their bytes. Those
// of the last step do not count, as the next might have freed them.
typedef struct {
  KS_VECTOR(uint32_t) all;
  double bytes;
} survivors;

static bool find_survivors(const stretch *steps, int64_t pid, survivors *found) {
  const ks_memory_levels *levels = steps->levels;
  ks_job *job = levels->trace->job;
  const ks_allocation *all = levels->view->model->host.allocations.all.items;
  ks_keys later = {.job = job, .width = 1};
  size_t begin = position_at(steps, steps->first), last = position_at(steps, steps->last);
  int64_t done = last_launch(levels->view, pid);
  // Backwards, so that an address that has been seen is one that is freed later.
  for (size_t at = levels->by_pool.bounds[steps->pool + 1], number; at-- > begin;) {
    const ks_allocation *own = &all[levels->by_pool.members[at]];
    size_t seen = later.count;
    if (own->time > done) continue;
    KS_TRY(ks_keys_add(&later, &own->address, &number) && ks_poll_step(job, at));
    if (number < seen || at >= last || own->change <= 0 || own->address == KS_NULL) continue;
    KS_TRY(KS_PUSH(job, &found->all, levels->by_pool.members[at]));
    found->bytes += (double)own->change;
  }
  ks_keys_free(&later);
  return true;
}

// Names the site that made most of their bytes, if one did, by the first `width` of its parts.
static bool blame(ks_memory_levels *levels, const survivors *kept, size_t width, ks_leak *leak) {
  ks_job *job = levels->trace->job;
  KS_TRY(ks_view_need(levels->view, levels->trace, KS_ALLOCATION_OPERATORS | KS_FRAMES));
  const ks_allocation *all = levels->view->model->host.allocations.all.items;
  ks_allocation_reader reader = {.view = levels->view};
  ks_keys sites = {.job = job, .width = width};
  ks_groups names = ks_groups_make(levels->trace->keep, false);
  ks_text scratch = {.job = job};
  KS_VECTOR(double) bytes = {0};  // by site
  for (size_t i = 0, number; i < kept->all.count; i++) {
    const ks_allocation *own = &all[kept->all.items[i]];
    int64_t site[SITE_WIDTH];
    KS_TRY(find_site(&reader, own, &names, &scratch, site) && ks_keys_add(&sites, site, &number) &&
           (number < bytes.count || KS_PUSH(job, &bytes, 0)) && ks_poll_step(job, i));
    if ((bytes.items[number] += (double)own->change) <= kept->bytes / 2) continue;
    leak->op = ks_groups_text(&names, site[SITE_OP]);
    leak->range = ks_groups_text(&names, site[SITE_RANGE]);
    leak->code = width > SITE_CODE ? ks_groups_text(&names, site[SITE_CODE]) : NULL;
    break;
  }
  return true;
}

// A cache that is copied into a bigger one at each step grows too, but nothing of it survives.
static bool find_leak(const stretch *steps, ks_memory_use *use, ks_leak leak) {
  if (leak.steps < FEWEST_STEPS || use->growth < LEAST_LEAK_BYTES ||
      !(rises_evenly(steps, use->growth) || (leak.steps >= MANY_STEPS && floor_rises(steps))))
    return true;
  survivors kept = {0};
  KS_TRY(find_survivors(steps, use->pid, &kept));
  if (kept.bytes < use->growth * (double)(leak.steps - 1) / 2) return true;
  use->leak = leak;
  return blame(steps->levels, &kept, SITE_WIDTH, &use->leak) &&
         (use->leak.op || use->leak.range || use->leak.code ||
          blame(steps->levels, &kept, SITE_CODE, &use->leak));
}

bool ks_growth_measure(ks_memory_use *use, ks_memory_levels *levels, uint32_t pool) {
  const ks_allocations *allocations = &levels->view->model->host.allocations;
  const ks_steps *found = levels->view->steps;
  size_t number;
  if (!ks_keys_find(&found->pids, &use->pid, &number) || !found->processes[number].count)
    return true;
  if (!levels->by_pool.bounds)
    KS_TRY(ks_partition_make(&levels->by_pool, levels->trace->job, allocations->all.count,
                             allocations->pools.count, pool_of, allocations->all.items));
  stretch steps = {levels, pool, found->processes[number].bounds, use->step, use->step};
  if (!use->step) choose_steps(&steps, &found->processes[number]);
  if (steps.first > steps.last) return true;
  ks_leak leak = {.steps = steps.last + 1 - steps.first,
                  .from = level_at(&steps, steps.first),
                  .to = level_at(&steps, steps.last + 1)};
  use->growth = (double)(leak.to - leak.from) / (double)leak.steps;
  return !levels->seeks_leaks || find_leak(&steps, use, leak);
}
