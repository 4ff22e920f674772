#include "analysis/ranks.h"

#include <math.h>
#include <string.h>

#include "stats/sample.h"
#include "util/sort.h"

// A straggler is behind the median rank by this share of its kernel time.
static const double least_lag = 0.02;

typedef struct {
  ks_keys keys;  // pid, device and step
  ks_rank_list all;
} rank_finder;

static ks_rank_record *find_rank(rank_finder *ranks, ks_lane lane, size_t step) {
  size_t number;
  bool found =
      ks_keys_add(&ranks->keys, (int64_t[]){lane.pid, lane.device, (int64_t)step}, &number) &&
      (number < ranks->all.count ||
       KS_PUSH(ranks->keys.job, &ranks->all,
               (ks_rank_record){.usage = {.lane = lane, .step = step}}));
  return found ? &ranks->all.items[number] : NULL;
}

static bool add_kernels(rank_finder *ranks, ks_job *keep, const ks_view *view) {
  ks_rank_record *rank = NULL;
  for (size_t i = 0; i < view->model->operations.count; i++) {
    const ks_operation *operation = &view->model->operations.items[i];
    const ks_operation_type *type = ks_type_of(view->model, operation);
    size_t step = view->selection->parts & KS_STEP ? view->model->step_of[i] : 0;
    KS_TRY(ks_poll_step(keep, i));
    if (type->work == KS_COPY ||
        (view->selection->parts & KS_STEP && ks_left_out(view, operation) & KS_OTHER_STEP))
      continue;
    if (!rank || rank->usage.lane.pid != type->pid || rank->usage.lane.device != type->device ||
        rank->usage.step != step)
      KS_TRY(rank = find_rank(ranks, (ks_lane){type->pid, type->device, 0}, step));
    if (!ks_left_out(view, operation))
      KS_TRY(ks_add(keep, &rank->kernel_ns, operation->end - operation->start));
    if (type->work != KS_COMMUNICATION) continue;
    ks_collective collective = {ks_kernel_name(view, type),
                                {operation->start, operation->end},
                                !ks_left_out(view, operation),
                                (uint32_t)i};
    KS_TRY(KS_PUSH(keep, &rank->collectives, collective));
  }
  return true;
}

static int compare_places(const void *left, const void *right, void *context) {
  (void)context;
  const ks_usage *a = &((const ks_rank_record *)left)->usage,
                 *b = &((const ks_rank_record *)right)->usage;
  if (a->step != b->step) return KS_COMPARE(a->step, b->step);
  return a->lane.pid != b->lane.pid ? KS_COMPARE(a->lane.pid, b->lane.pid)
                                    : KS_COMPARE(a->lane.device, b->lane.device);
}

static int compare_names(const void *a, const void *b, void *context) {
  (void)context;
  const char *x = ((const ks_collective *)a)->name, *y = ((const ks_collective *)b)->name;
  return x == y ? 0 : strcmp(x, y);
}

bool ks_rank_order_collectives(ks_job *job, ks_rank_record *rank) {
  return ks_sort(job, rank->collectives.items, rank->collectives.count, sizeof(ks_collective),
                 compare_names, NULL);
}

bool ks_ranks_measure(ks_rank_list *ranks, ks_job *keep, const ks_view *view) {
  rank_finder found = {.keys = {.job = keep, .width = 3}};
  ks_usages usages = {0};
  KS_TRY(add_kernels(&found, keep, view) &&
         ks_usage_measure(&usages, keep, view, KS_PID | (view->selection->parts & KS_STEP)));
  for (size_t i = 0; i < usages.count; i++) {
    ks_rank_record *rank = find_rank(&found, usages.items[i].lane, usages.items[i].step);
    KS_TRY(rank);
    rank->usage = usages.items[i];
  }
  KS_TRY(ks_sort(keep, found.all.items, found.all.count, sizeof(ks_rank_record), compare_places,
                 NULL));
  for (ks_rank_record *rank = found.all.items; rank < KS_END(&found.all); rank++) {
    // A GPU that was only copied to is no rank.
    if (!rank->kernel_ns && !rank->collectives.count) continue;
    if (view->selection->parts & KS_STEP && !rank->usage.step) continue;
    if (!rank->collectives.count && ks_is_minor_gpu(view, rank->usage.lane.device)) continue;
    const ks_lane_steps *steps = ks_steps_of_lane(view, rank->usage.lane, KS_PID);
    if (steps && view->filters_steps && !rank->usage.step && !ks_selects_window(view->selection))
      rank->steps = (int64_t)ks_count_selected_steps(steps);
    rank->lost_much = ks_lost_much(&view->model->doubts);
    KS_TRY(ks_rank_order_collectives(keep, rank) && KS_PUSH(keep, ranks, *rank));
  }
  return true;
}

// How far one file's clock may be ahead of another's, by the collectives so far.
typedef struct {
  double least, most, at;
} clock_offset;

// Whether the two can overlap too. Clocks drift, by less than a thousandth.
static bool narrow_offset(clock_offset *offset, ks_interval x, ks_interval y) {
  const double leeway = 1e6;
  double drift = fabs((double)x.start - offset->at) / 1000;
  offset->least = fmax(offset->least - drift, (double)y.start - (double)x.end - leeway);
  offset->most = fmin(offset->most + drift, (double)y.end - (double)x.start + leeway);
  offset->at = (double)x.start;
  return offset->least <= offset->most;
}

// Why two ranks' n-th collectives are not one and the same, or NULL.
static const char *check_pair(const ks_rank_record *a, const ks_rank_record *b) {
  if (a->collectives.count != b->collectives.count)
    return "the ranks ran different numbers of them";
  clock_offset offset = {-INFINITY, INFINITY, 0};
  for (size_t n = 0; n < a->collectives.count; n++) {
    const ks_collective *x = &a->collectives.items[n], *y = &b->collectives.items[n];
    if (strcmp(x->name, y->name) != 0) return "the ranks ran different ones";
    // Within one file there is a common clock to check against.
    ks_interval both = ks_clip(x->time, y->time);
    if (a->file == b->file ? both.end < both.start : !narrow_offset(&offset, x->time, y->time))
      return "the ranks' n-th ones do not overlap in time";
  }
  return NULL;
}

const char *ks_ranks_obstacle(const ks_rank_list *ranks) {
  const char *obstacle = NULL;
  for (size_t i = 1; !obstacle && i < ranks->count; i++)
    obstacle = check_pair(&ranks->items[i - 1], &ranks->items[i]);
  return obstacle;
}

int64_t ks_ranks_transfer(const ks_rank_list *ranks, size_t n) {
  int64_t shortest = INT64_MAX;
  for (size_t i = 0; i < ranks->count; i++)
    shortest = KS_MIN(shortest, ks_length(ranks->items[i].collectives.items[n].time));
  return shortest;
}

static bool add_waits(ks_job *job, ks_rank_list *ranks) {
  for (size_t i = 0; i < ranks->count; i++)
    ranks->items[i].waited_ns = ranks->items[i].late_count = ranks->items[i].caused_ns = 0;
  for (size_t n = 0; n < ranks->items[0].collectives.count; n++) {
    int64_t shortest = ks_ranks_transfer(ranks, n), longest = 0, sum = 0;
    for (size_t i = 0; i < ranks->count; i++) {
      int64_t duration = ks_length(ranks->items[i].collectives.items[n].time);
      longest = KS_MAX(longest, duration);
      KS_TRY(ks_add(job, &sum, duration));
    }
    for (ks_rank_record *rank = ranks->items; rank < KS_END(ranks); rank++) {
      const ks_collective *collective = &rank->collectives.items[n];
      if (!collective->selected) continue;
      rank->waited_ns += ks_length(collective->time) - shortest;  // no more than its kernel_ns
      if (ks_length(collective->time) > shortest || shortest == longest) continue;
      rank->late_count++;
      KS_TRY(ks_add(job, &rank->caused_ns, sum - shortest * (int64_t)ranks->count));
    }
    KS_TRY(ks_poll_step(job, n));
  }
  return true;
}

static bool pair_collectives(ks_ranks *ranks, ks_job *job, size_t file_count) {
  const ks_rank_record *all = ranks->all.items;
  const char *obstacle = ks_ranks_obstacle(&ranks->all);
  if (obstacle) {
    ranks->unpaired =
        ks_format(job,
                  "Collectives cannot be paired, as %s, so rank_stats has no waited_ns or "
                  "late_count; record the same steps on every rank of one communicator.",
                  obstacle);
    return ranks->unpaired != NULL;
  }
  if (all[0].collectives.count) return add_waits(job, &ranks->all);
  if (file_count > 1)
    ranks->unpaired = "No collective ran as a kernel, as NCCL's do, so rank_stats has no waited_ns "
                      "or late_count; compare compute_ns instead.";
  return true;
}

// The median over the ranks of the int64_t at `offset`, which is never negative.
static bool find_median(ks_job *job, const ks_rank_list *ranks, size_t offset, double *median) {
  ks_sample sample = {0};
  for (size_t i = 0; i < ranks->count; i++)
    KS_TRY(
        ks_sample_add(job, &sample, *(const int64_t *)((const char *)&ranks->items[i] + offset)));
  KS_TRY(ks_sample_sort(job, &sample));
  *median = ks_sample_percentile(&sample, 50, KS_LINEAR);
  return true;
}

// Whoever waits least is the one waited for.
static int compare_ranks(const void *left, const void *right, void *context) {
  (void)context;
  const ks_rank_record *a = left, *b = right;
  return a->waited_ns != b->waited_ns ? KS_COMPARE(a->waited_ns, b->waited_ns)
                                      : KS_COMPARE(b->pace, a->pace);
}

static bool name_straggler(ks_job *job, ks_rank_list *ranks, double median_compute) {
  ks_rank_record *first = &ranks->items[0];
  ks_rank_list others = {first + 1, ranks->count - 1, 0};
  bool paired = first->waited_ns != KS_NULL;
  double theirs = median_compute;
  if (paired) KS_TRY(find_median(job, &others, offsetof(ks_rank_record, waited_ns), &theirs));
  double lag = paired
                   ? theirs - (double)first->waited_ns
                   : (double)first->usage.compute * (1 - theirs / (double)KS_MAX(first->pace, 1));
  // A rank can wait least in all, and yet never be the one that the others wait for. And one whose
  // kernels were lost only seems to compute less.
  for (size_t i = 0; i < others.count; i++) {
    if (paired ? others.items[i].caused_ns > first->caused_ns : others.items[i].lost_much)
      return true;
  }
  if (lag > least_lag * (double)first->kernel_ns)
    first->straggler = paired ? "waits least" : "computes longest";
  return true;
}

bool ks_ranks_compare(ks_ranks *ranks, ks_job *job, const ks_rank_list *files, size_t file_count) {
  *ranks = (ks_ranks){0};
  for (size_t file = 0; file < file_count; file++) {
    for (size_t i = 0; i < files[file].count; i++) {
      ks_rank_record rank = files[file].items[i];
      rank.file = file;
      rank.waited_ns = rank.late_count = rank.caused_ns = KS_NULL;
      KS_TRY(KS_PUSH(job, &ranks->all, rank));
    }
  }
  ks_rank_list *all = &ranks->all;
  if (!all->count) return true;
  bool by_step = true;
  for (size_t i = 0; i < all->count; i++) by_step &= all->items[i].steps > 0;
  for (ks_rank_record *rank = all->items; rank < KS_END(all); rank++)
    rank->pace = by_step ? rank->usage.compute / rank->steps : rank->usage.compute;
  double median;
  KS_TRY(find_median(job, all, offsetof(ks_rank_record, pace), &median));
  for (size_t i = 0; i < all->count; i++) {
    all->items[i].vs_median_pct =
        median > 0 ? 100 * ((double)all->items[i].pace - median) / median : NAN;
  }
  return all->count == 1 ||
         (pair_collectives(ranks, job, file_count) &&
          ks_sort(job, all->items, all->count, sizeof *all->items, compare_ranks, NULL) &&
          name_straggler(job, all, median));
}
