#include "analysis/compare/kernel_change.h"

#include <math.h>
#include <string.h>

#include "analysis/compare/namesakes.h"
#include "stats/rank_test.h"
#include "util/sort.h"

enum { SHAPE_KEY_WIDTH = 7, BLOCK_KEY_WIDTH = 5 };

typedef struct {
  size_t kernel;
  const int64_t *block;
  ks_sample *sides[KS_SIDES];  // NULL where a side has no launch of this shape
} shape;

typedef struct {
  size_t kernel;
  bool present[KS_SIDES];  // even if only as warm-up
  int64_t calls[KS_SIDES], total[KS_SIDES];
  ks_sample unmatched[KS_SIDES];  // of the shapes that the other side lacks
  size_t
      new_blocks[KS_SIDES];  // of those launches, the ones with a block size that the other lacks
  ks_sample vacated[KS_SIDES];  // of the shapes that the other side launched less often
  size_t surplus[KS_SIDES];     // by how many launches
  KS_VECTOR(ks_stratum) strata;
  ks_tested_change change;
  double adjusted_p;
  const char *verdict;
} kernel_row;

typedef struct {
  ks_job *job;
  double min_change_pct;
  ks_kernel_groups sides[KS_SIDES];
  ks_kernels kernels;  // of both sides, so that labels are unique among all rows
  ks_strings earlier_names;
  const ks_slice *later_names;  // by those
  ks_keys shape_keys;
  ks_keys blocks;  // side, kernel and block size
  KS_VECTOR(shape) shapes;
  KS_VECTOR(kernel_row) rows;
} comparison;

static bool load_side(comparison *diff, const ks_kernel_groups *asked, int side,
                      ks_overlap_rule overlap) {
  ks_kernel_groups *loaded = &diff->sides[side];
  *loaded = (ks_kernel_groups){
      .profiles = asked[side].profiles, .selection = asked[side].selection, .overlap = overlap};
  loaded->selection.parts |= KS_SHAPE;
  diff->job->subject = ks_side_argument(side);
  KS_TRY(ks_kernel_groups_load(loaded));
  diff->job->subject = NULL;
  return ks_groups_sort_samples(&loaded->groups, NULL);
}

static bool pair_names(comparison *diff) {
  const ks_kernels *before = &diff->sides[KS_BEFORE].kernels;
  for (size_t i = 0, number; i < before->names.all.count; i++)
    KS_TRY(ks_strings_share(&diff->earlier_names, before->names.all.items[i], &number));
  diff->later_names = ks_later_names(diff->job, before, &diff->sides[KS_AFTER].kernels);
  return diff->later_names != NULL;
}

// Gives the earlier run's kernels the later one's names, as they are `paired`.
static bool rename_kernels(comparison *diff, const comparison *paired) {
  const ks_strings *names = &diff->sides[KS_BEFORE].kernels.names;
  size_t number;
  for (ks_slice *name = names->all.items; name < KS_END(&names->all); name++) {
    if (ks_strings_find(&paired->earlier_names, name->bytes, name->size, &number))
      *name = paired->later_names[number];
  }
  return true;
}

static bool add_group(comparison *diff, int side, ks_group *group) {
  const char *name = ks_group_name(&diff->sides[side].groups, group);
  size_t kernel, number;
  KS_TRY(ks_strings_add(&diff->kernels.names, name, strlen(name), &kernel));
  if (kernel == diff->rows.count)
    KS_TRY(KS_PUSH(diff->job, &diff->rows, (kernel_row){.kernel = kernel}));
  kernel_row *row = &diff->rows.items[kernel];
  row->present[side] = true;
  row->calls[side] += (int64_t)ks_sample_count(&group->durations);
  row->total[side] += group->durations.total;  // no more than the part's total
  if (!ks_sample_count(&group->durations)) return true;

  const int64_t *grid = group->key.grid, *block = group->key.block;
  int64_t key[SHAPE_KEY_WIDTH] = {(int64_t)kernel, grid[0],  grid[1], grid[2],
                                  block[0],        block[1], block[2]};
  KS_TRY(ks_keys_add(&diff->blocks,
                     (int64_t[]){side, (int64_t)kernel, block[0], block[1], block[2]}, &number) &&
         ks_keys_add(&diff->shape_keys, key, &number));
  if (number == diff->shapes.count)
    KS_TRY(KS_PUSH(diff->job, &diff->shapes, (shape){.kernel = kernel, .block = block}));
  diff->shapes.items[number].sides[side] = &group->durations;
  return true;
}

static bool add_lone_shape(comparison *diff, const shape *lone) {
  kernel_row *row = &diff->rows.items[lone->kernel];
  int side = lone->sides[KS_BEFORE] ? KS_BEFORE : KS_AFTER;
  int64_t elsewhere[] = {!side, (int64_t)lone->kernel, lone->block[0], lone->block[1],
                         lone->block[2]};
  size_t number;
  if (!ks_keys_find(&diff->blocks, elsewhere, &number))
    row->new_blocks[side] += ks_sample_count(lone->sides[side]);
  return ks_sample_merge(diff->job, &row->unmatched[side], lone->sides[side]);
}

static bool add_common_shape(comparison *diff, const shape *common) {
  kernel_row *row = &diff->rows.items[common->kernel];
  size_t counts[KS_SIDES] = {ks_sample_count(common->sides[KS_BEFORE]),
                             ks_sample_count(common->sides[KS_AFTER])};
  int side = counts[KS_BEFORE] > counts[KS_AFTER] ? KS_BEFORE : KS_AFTER;
  if (row->new_blocks[!side] && counts[side] > counts[!side]) {
    row->surplus[side] += counts[side] - counts[!side];
    KS_TRY(ks_sample_append(diff->job, &row->vacated[side], common->sides[side]));
  }
  return KS_PUSH(diff->job, &row->strata,
                 (ks_stratum){common->sides[KS_BEFORE], common->sides[KS_AFTER], counts[KS_AFTER]});
}

static bool match_shapes(comparison *diff) {
  for (int side = KS_BEFORE; side < KS_SIDES; side++) {
    for (size_t i = 0; i < diff->sides[side].groups.all.count; i++)
      KS_TRY(add_group(diff, side, &diff->sides[side].groups.all.items[i]));
  }
  for (int common = 0; common <= 1; common++) {
    for (size_t i = 0; i < diff->shapes.count; i++) {
      const shape *next = &diff->shapes.items[i];
      if ((next->sides[KS_BEFORE] && next->sides[KS_AFTER]) == common)
        KS_TRY(common ? add_common_shape(diff, next) : add_lone_shape(diff, next));
    }
  }
  return true;
}

// Compares the two sides' own shapes. Where only one has any, and they are of a new block size and
// took over other shapes' launches, as after autotuning, it compares them with those.
static bool add_retuned_stratum(ks_job *job, kernel_row *row) {
  ks_sample *sides[KS_SIDES] = {&row->unmatched[KS_BEFORE], &row->unmatched[KS_AFTER]};
  size_t launches = ks_sample_count(sides[KS_AFTER]);
  for (int side = KS_BEFORE; side < KS_SIDES; side++) {
    if (ks_sample_count(&row->unmatched[side])) continue;
    size_t own = ks_sample_count(&row->unmatched[!side]);
    launches = KS_MIN(row->new_blocks[!side], row->surplus[side]);
    if (launches * 2 <= own) return true;
    sides[side] = &row->vacated[side];
  }
  return ks_sample_sort(job, sides[KS_BEFORE]) && ks_sample_sort(job, sides[KS_AFTER]) &&
         KS_PUSH(job, &row->strata, (ks_stratum){sides[KS_BEFORE], sides[KS_AFTER], launches});
}

static bool measure(void *context, size_t kernel) {
  comparison *diff = context;
  kernel_row *row = &diff->rows.items[kernel];
  KS_TRY(add_retuned_stratum(diff->job, row));
  row->change = ks_change_measure(row->strata.items, row->strata.count, diff->min_change_pct);
  return true;
}

static bool judge(comparison *diff) {
  size_t count = diff->rows.count;
  double *p_values = ks_alloc(diff->job, count, sizeof *p_values),
         *tail_p_values = ks_alloc(diff->job, count, sizeof *tail_p_values);
  KS_TRY(p_values && tail_p_values && ks_parallel(diff->job, count, measure, diff));
  for (size_t i = 0; i < count; i++) {
    p_values[i] = diff->rows.items[i].change.p_value;
    tail_p_values[i] = diff->rows.items[i].change.tail_p_value;
  }
  KS_TRY(ks_adjust_p_values(diff->job, p_values, count) &&
         ks_adjust_p_values(diff->job, tail_p_values, count));
  for (size_t i = 0; i < count; i++) {
    kernel_row *row = &diff->rows.items[i];
    row->adjusted_p = p_values[i];
    row->verdict =
        ks_change_verdict(&row->change, p_values[i], tail_p_values[i], diff->min_change_pct);
    if (!row->present[KS_BEFORE]) row->verdict = "new";
    if (!row->present[KS_AFTER]) row->verdict = "gone";
  }
  return true;
}

static int64_t delta_of(const kernel_row *row) {
  return row->total[KS_AFTER] - row->total[KS_BEFORE];
}

static int compare_rows(const void *left, const void *right, void *names) {
  const kernel_row *a = left, *b = right;
  int64_t a_size = KS_MAX(delta_of(a), -delta_of(a)), b_size = KS_MAX(delta_of(b), -delta_of(b));
  return a_size != b_size
             ? KS_COMPARE(b_size, a_size)
             : strcmp(ks_strings_at(names, a->kernel), ks_strings_at(names, b->kernel));
}

static comparison make_comparison(ks_job *job, double min_change_pct) {
  return (comparison){.job = job,
                      .min_change_pct = min_change_pct,
                      .kernels = ks_kernels_make(job),
                      .earlier_names = ks_strings_make(job),
                      .shape_keys = {.job = job, .width = SHAPE_KEY_WIDTH},
                      .blocks = {.job = job, .width = BLOCK_KEY_WIDTH}};
}

static bool compare(comparison *diff, const ks_kernel_groups *asked, double min_change_pct,
                    ks_overlap_rule overlap) {
  *diff = make_comparison(asked->profiles.job, min_change_pct);
  return load_side(diff, asked, KS_BEFORE, overlap) && load_side(diff, asked, KS_AFTER, overlap) &&
         pair_names(diff) && rename_kernels(diff, diff) && match_shapes(diff) && judge(diff);
}

typedef struct {
  double total[KS_SIDES], speed_effect;
} mixed_times;

// `times` are by the kernels of the `whole`.
static bool add_share(const comparison *whole, const ks_step_share *share, mixed_times *times) {
  comparison part = make_comparison(whole->job, whole->min_change_pct);
  ks_kernel_groups asked[KS_SIDES] = {whole->sides[KS_BEFORE], whole->sides[KS_AFTER]};
  for (int side = KS_BEFORE; side < KS_SIDES; side++) {
    ks_select_share(&asked[side].selection, share, side);
    if (load_side(&part, asked, side, KS_SUM_OVERLAP)) continue;
    KS_TRY(ks_take_empty_share(part.job));
    part.sides[side] = (ks_kernel_groups){0};
  }
  KS_TRY(rename_kernels(&part, whole) && match_shapes(&part) &&
         ks_parallel(part.job, part.rows.count, measure, &part));
  size_t kernel;
  for (const kernel_row *row = part.rows.items; row < KS_END(&part.rows); row++) {
    ks_slice name = part.kernels.names.all.items[row->kernel];
    if (!ks_strings_find(&whole->kernels.names, name.bytes, name.size, &kernel)) continue;
    for (int side = KS_BEFORE; side < KS_SIDES; side++)
      times[kernel].total[side] += share->weights[side] * (double)row->total[side];
    if (!isnan(row->change.speed_effect))
      times[kernel].speed_effect += share->weights[KS_AFTER] * row->change.speed_effect;
  }
  return true;
}

static bool remix(comparison *diff, const ks_step_mix *mix) {
  mixed_times *times = ks_alloc(diff->job, diff->rows.count, sizeof *times);
  KS_TRY(times);
  for (size_t i = 0; i < mix->count; i++) KS_TRY(add_share(diff, &mix->items[i], times));
  for (kernel_row *row = diff->rows.items; row < KS_END(&diff->rows); row++) {
    for (int side = KS_BEFORE; side < KS_SIDES; side++)
      row->total[side] = llround(fmin(times[row->kernel].total[side], (double)KS_TIME_LIMIT));
    row->change.speed_effect = times[row->kernel].speed_effect;
  }
  return true;
}

// A kernel that starts early only to wait for the one before it has not become slower. The totals
// and their parts stay as recorded.
static bool judge_without_overlap(comparison *diff) {
  comparison exclusive;
  KS_TRY(compare(&exclusive, diff->sides, diff->min_change_pct, KS_DROP_OVERLAP));
  for (size_t i = 0, same; i < diff->rows.count; i++) {
    kernel_row *row = &diff->rows.items[i];
    ks_slice name = diff->kernels.names.all.items[row->kernel];
    if (!ks_strings_find(&exclusive.kernels.names, name.bytes, name.size, &same)) continue;
    const kernel_row *own = &exclusive.rows.items[same];
    double speed_effect = row->change.speed_effect;
    row->change = own->change;
    row->change.speed_effect = speed_effect;
    row->adjusted_p = own->adjusted_p;
    row->verdict = own->verdict;
  }
  return true;
}

bool ks_kernels_compare(ks_kernel_changes *changes, const ks_kernel_groups sides[2],
                        double min_change_pct, const ks_step_mix *mix) {
  comparison diff;
  KS_TRY(compare(&diff, sides, min_change_pct, KS_SUM_OVERLAP) && ks_kernels_label(&diff.kernels));
  if (diff.sides[KS_BEFORE].overlaps || diff.sides[KS_AFTER].overlaps)
    KS_TRY(judge_without_overlap(&diff));
  if (mix) KS_TRY(remix(&diff, mix));
  KS_TRY(ks_sort(diff.job, diff.rows.items, diff.rows.count, sizeof(kernel_row), compare_rows,
                 &diff.kernels.names));
  *changes = (ks_kernel_changes){0};
  for (const kernel_row *row = diff.rows.items; row < KS_END(&diff.rows); row++) {
    KS_TRY(KS_PUSH(diff.job, changes,
                   (ks_kernel_change){.label = diff.kernels.labels[row->kernel],
                                      .name = ks_strings_at(&diff.kernels.names, row->kernel),
                                      .verdict = row->verdict,
                                      .calls = {row->calls[KS_BEFORE], row->calls[KS_AFTER]},
                                      .total = {row->total[KS_BEFORE], row->total[KS_AFTER]},
                                      .change = row->change,
                                      .adjusted_p = row->adjusted_p}));
  }
  return true;
}
