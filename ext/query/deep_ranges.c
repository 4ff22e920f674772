#include "query/deep_ranges.h"

#include "util/cover.h"
#include "util/sort.h"

bool ks_ranges_are_deep(const ks_range_index *index) {
  // Each range adds one to the depth, so between two samples it stays under their sum.
  enum { DEEP = 64, SAMPLE_EVERY = 32 };
  const size_t *bounds = index->groups.bounds;
  for (size_t group = 0; group < index->groups.group_count; group++) {
    for (size_t sample = bounds[group] + DEEP; sample < bounds[group + 1]; sample += SAMPLE_EVERY) {
      int64_t time = index->ranges[index->groups.members[sample]].start;
      uint32_t at = (uint32_t)sample;
      for (int depth = 0; depth < DEEP && at != KS_NO_INDEX; depth++)
        at = ks_range_index_outer(index, group, at, time);
      if (at != KS_NO_INDEX) return true;
    }
  }
  return false;
}

// The launches from `first` up to `end`, in the order of their calls.
typedef struct {
  uint32_t first, end;
} launch_run;

typedef struct {
  launch_run run;
  size_t row;
} row_run;

// Of several launches: the earliest and latest return of a call, and the span on the GPU.
typedef struct {
  ks_interval returns, span;
} extent;

// Of the launches before one.
typedef struct {
  int64_t kernels, kernel_ns;
  int64_t alone_ns;      // of those that overlap no other on the GPU
  uint32_t overlapping;  // how many the others are
} totals;

// A row's runs of overlapping launches, and its place in the order of visits.
typedef struct {
  int64_t place;
  size_t row, first, end;
} visit;

typedef struct {
  ks_job *job;
  const ks_range_rows *rows;
  const ks_held_launch *launches;
  uint32_t count;
  uint32_t *by_call;  // launch numbers, by group and then by the start of the call
  extent *halves;     // a tree: each run of two or more, at the place where it is halved
  totals *before;     // count + 1 of them
  ks_cover cover;
  KS_VECTOR(uint32_t) overlapping;  // launch numbers, in the order of by_call
  KS_VECTOR(row_run) runs;
  KS_VECTOR(uint32_t) edges;  // where each visit's runs start and end, in `overlapping`
  KS_VECTOR(visit) visits;
} deep_sum;

static const ks_held_launch *launch_at(const deep_sum *sum, size_t position) {
  return &sum->launches[sum->by_call[position]];
}

static ks_sums *sums_of(const deep_sum *sum, size_t row) {
  return sum->rows->groups->all.items[row].sums;
}

static int compare_calls(const void *a, const void *b, void *context) {
  const ks_held_launch *launches = context;
  const ks_held_launch *x = &launches[*(const uint32_t *)a], *y = &launches[*(const uint32_t *)b];
  if (x->group != y->group) return KS_COMPARE(x->group, y->group);
  return x->call.start != y->call.start ? KS_COMPARE(x->call.start, y->call.start)
                                        : KS_COMPARE(x->call.end, y->call.end);
}

static ks_interval hull(ks_interval a, ks_interval b) {
  return (ks_interval){KS_MIN(a.start, b.start), KS_MAX(a.end, b.end)};
}

static uint32_t middle_of(launch_run run) {
  return run.first + (run.end - run.first) / 2;
}

static extent extent_of(const deep_sum *sum, launch_run run) {
  if (run.end - run.first > 1) return sum->halves[middle_of(run)];
  const ks_held_launch *only = launch_at(sum, run.first);
  return (extent){{only->call.end, only->call.end}, only->run};
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as the logarithm of the count
static extent build_tree(deep_sum *sum, launch_run run) {
  if (run.end - run.first == 1) return extent_of(sum, run);
  uint32_t middle = middle_of(run);
  extent left = build_tree(sum, (launch_run){run.first, middle}),
         right = build_tree(sum, (launch_run){middle, run.end});
  sum->halves[middle] = (extent){hull(left.returns, right.returns), hull(left.span, right.span)};
  return sum->halves[middle];
}

static bool arrange(deep_sum *sum) {
  ks_job *job = sum->job;
  ks_interval *runs = ks_alloc(job, sum->count, sizeof *runs);
  KS_TRY(runs && (sum->by_call = ks_alloc(job, sum->count, sizeof *sum->by_call)) &&
         (sum->halves = ks_alloc(job, sum->count, sizeof *sum->halves)) &&
         (sum->before = ks_alloc(job, (size_t)sum->count + 1, sizeof *sum->before)));
  for (uint32_t i = 0; i < sum->count; i++) {
    sum->by_call[i] = i;
    runs[i] = sum->launches[i].run;
  }
  KS_TRY(ks_cover_make(&sum->cover, job, runs, sum->count) &&
         ks_sort(job, sum->by_call, sum->count, sizeof *sum->by_call, compare_calls,
                 (void *)sum->launches));
  ks_free(job, runs);
  for (size_t i = 0; i < sum->count; i++) {
    const ks_held_launch *launch = launch_at(sum, i);
    totals *next = &sum->before[i + 1];
    *next = sum->before[i];
    next->kernels += launch->kernel;
    KS_TRY(ks_add(job, &next->kernel_ns, launch->kernel ? ks_length(launch->run) : 0) &&
           ks_poll_step(job, i));
    if (ks_cover_is_alone(&sum->cover, sum->by_call[i])) {
      next->alone_ns += ks_length(launch->run);
    } else {
      KS_TRY(KS_PUSH(job, &sum->overlapping, sum->by_call[i]));
      next->overlapping++;
    }
  }
  return true;
}

// What one range holds.
typedef struct {
  const ks_range *range;
  size_t first_run;  // in the sum's runs
  ks_interval span;
} holding;

// NOLINTNEXTLINE(misc-no-recursion): as deep as the logarithm of the count
static bool find_held(deep_sum *sum, holding *held, launch_run run) {
  const ks_range *range = held->range;
  extent all = extent_of(sum, run);
  if (launch_at(sum, run.end - 1)->call.start < range->start || all.returns.start > range->end)
    return true;
  if (launch_at(sum, run.first)->call.start < range->start || all.returns.end > range->end) {
    return find_held(sum, held, (launch_run){run.first, middle_of(run)}) &&
           find_held(sum, held, (launch_run){middle_of(run), run.end});
  }
  held->span = hull(held->span, all.span);
  size_t count = sum->runs.count;
  if (count == held->first_run || sum->runs.items[count - 1].run.end != run.first)
    return KS_PUSH(sum->job, &sum->runs, (row_run){.run = run});
  sum->runs.items[count - 1].run.end = run.end;
  return true;
}

static ks_range_work take_instance(deep_sum *sum, const holding *held) {
  ks_range_work work = {0, 0, held->span.start, held->span.end};
  while (sum->runs.count > held->first_run) {
    launch_run run = sum->runs.items[--sum->runs.count].run;
    work.kernels += sum->before[run.end].kernels - sum->before[run.first].kernels;
    work.kernel_ns += sum->before[run.end].kernel_ns - sum->before[run.first].kernel_ns;
  }
  return work;
}

// Finds the runs of the ranges of one group, whose launches these are, and adds their spans.
static bool find_runs(deep_sum *sum, launch_run launches) {
  const ks_range_rows *rows = sum->rows;
  const ks_partition *groups = &rows->index->groups;
  size_t group = launch_at(sum, launches.first)->group;
  build_tree(sum, launches);
  for (size_t at = groups->bounds[group]; at < groups->bounds[group + 1]; at++) {
    holding held = {
        &rows->index->ranges[groups->members[at]], sum->runs.count, {INT64_MAX, INT64_MIN}};
    KS_TRY(find_held(sum, &held, launches) && ks_poll(sum->job));
    if (held.first_run == sum->runs.count) continue;
    if (rows->instances) {
      rows->instances[groups->members[at]] = take_instance(sum, &held);
      continue;
    }
    size_t row;
    KS_TRY(rows->find_row(rows->context, held.range, &row) &&
           ks_add(sum->job, &sums_of(sum, row)->gpu_span_ns, ks_length(held.span)));
    for (size_t i = held.first_run; i < sum->runs.count; i++) sum->runs.items[i].row = row;
  }
  return true;
}

static int compare_runs(const void *a, const void *b, void *context) {
  (void)context;
  const row_run *x = a, *y = b;
  return x->row != y->row ? KS_COMPARE(x->row, y->row) : KS_COMPARE(x->run.first, y->run.first);
}

// The bits of two numbers in turn. Points that follow each other in that order are mostly close.
static int64_t interleave(uint32_t a, uint32_t b) {
  uint64_t both = 0;
  for (int bit = 31; bit >= 0; bit--) both = both << 2 | (a >> bit & 1) << 1 | (b >> bit & 1);
  return (int64_t)(both >> 1);
}

// Adds what is in the running totals to the row whose runs start at `*at`, and plans its visit.
static bool add_totals(deep_sum *sum, size_t *at) {
  ks_job *job = sum->job;
  visit plan = {.row = sum->runs.items[*at].row, .first = sum->edges.count};
  ks_sums *sums = sums_of(sum, plan.row);
  uint32_t reach = 0, size = 0;
  for (; *at < sum->runs.count && sum->runs.items[*at].row == plan.row; ++*at) {
    launch_run run = sum->runs.items[*at].run;
    // Ranges of one title may overlap.
    const totals *from = &sum->before[KS_MAX(run.first, reach)];
    reach = KS_MAX(run.end, reach);
    const totals *to = &sum->before[reach];
    sums->kernels += to->kernels - from->kernels;
    KS_TRY(ks_add(job, &sums->kernel_ns, to->kernel_ns - from->kernel_ns) &&
           ks_add(job, &sums->gpu_busy_ns, to->alone_ns - from->alone_ns) &&
           ks_poll_step(job, *at));
    if (to->overlapping == from->overlapping) continue;
    size += to->overlapping - from->overlapping;
    KS_TRY(KS_PUSH(job, &sum->edges, from->overlapping) &&
           KS_PUSH(job, &sum->edges, to->overlapping));
  }
  if (!size) return true;
  plan.end = sum->edges.count;
  plan.place = interleave(sum->edges.items[plan.first], size);
  return KS_PUSH(job, &sum->visits, plan);
}

// Changes the cover from one visit's launches to another's. Between every second pair of their
// merged edges lie the launches that just one of them has.
static bool move(deep_sum *sum, visit from, visit to, size_t *steps) {
  const uint32_t *edges = sum->edges.items;
  uint32_t last = 0;
  for (bool differ = false; from.first < from.end || to.first < to.end; differ = !differ) {
    bool old = to.first == to.end || (from.first < from.end && edges[from.first] < edges[to.first]);
    uint32_t edge = edges[old ? from.first++ : to.first++];
    for (uint32_t at = last; differ && at < edge; at++) {
      ks_cover_toggle(&sum->cover, sum->overlapping.items[at]);
      KS_TRY(ks_poll_step(sum->job, ++*steps));
    }
    last = edge;
  }
  return true;
}

static bool add_overlapping(deep_sum *sum) {
  visit *visits = sum->visits.items;
  KS_TRY(
      ks_sort_by_key(sum->job, visits, sum->visits.count, sizeof *visits, offsetof(visit, place)));
  for (size_t i = 0, steps = 0; i < sum->visits.count; i++) {
    KS_TRY(move(sum, i ? visits[i - 1] : (visit){0}, visits[i], &steps) &&
           ks_add(sum->job, &sums_of(sum, visits[i].row)->gpu_busy_ns, sum->cover.length));
  }
  return true;
}

static bool sum_all(deep_sum *sum) {
  KS_TRY(arrange(sum));
  for (uint32_t first = 0, end = 1; end <= sum->count; end++) {
    if (end < sum->count && launch_at(sum, end)->group == launch_at(sum, first)->group) continue;
    KS_TRY(find_runs(sum, (launch_run){first, end}));
    first = end;
  }
  KS_TRY(ks_sort(sum->job, sum->runs.items, sum->runs.count, sizeof(row_run), compare_runs, NULL));
  for (size_t at = 0; at < sum->runs.count;) KS_TRY(add_totals(sum, &at));
  return add_overlapping(sum);
}

bool ks_sum_deep_ranges(ks_job *job, const ks_range_rows *rows, const ks_held_launch *launches,
                        size_t count) {
  ks_job scratch;
  ks_job_init_child(&scratch, job);
  bool summed = sum_all(
      &(deep_sum){.job = &scratch, .rows = rows, .launches = launches, .count = (uint32_t)count});
  ks_job_release(&scratch);
  return summed;
}
