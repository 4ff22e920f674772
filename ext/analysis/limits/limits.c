#include "analysis/limits/limits.h"

#include <string.h>

#include "analysis/limits/verdict.h"
#include "analysis/ncu/match.h"
#include "query/summaries.h"
#include "util/sort.h"

// The selected launches of one group that one operator made.
typedef struct {
  size_t group;
  const char *op;
  double time;
  ks_floor_sum floors;
} operator_cell;

typedef struct {
  ks_group_key key;
  const ks_machine *machine;
  ks_launch_size size;
  bool judged;
} launch_type;

typedef struct ks_file_limits {
  ks_machines machines;
  KS_VECTOR(launch_type) types;  // of the chosen place
  ks_groups groups;              // only their keys
  KS_VECTOR(operator_cell) cells;
  ks_metric_sums metrics;
  bool has_operators, has_shapes;
} file_limits;

bool ks_limits_prepare(ks_limits *limits, ks_views *all) {
  all->needs |= KS_DEMANDS | KS_METRIC_SOURCES;
  return (limits->files =
              ks_alloc(all->profiles.job, all->profiles.files.count, sizeof(file_limits))) != NULL;
}

const ks_machines *ks_limits_machines(const ks_limits *limits, size_t file) {
  return &limits->files[file].machines;
}

static bool list_types(file_limits *own, ks_job *keep, const ks_view *view) {
  const ks_model *model = view->model;
  for (const ks_operation_type *type = model->types.items; type < KS_END(&model->types); type++) {
    if (type->work == KS_COPY ||
        !ks_in_place(view->selection, type->pid, type->device, type->stream))
      continue;
    const ks_machine *machine = ks_machine_of(&own->machines, type->device);
    launch_type found = {{.device = type->device, .kernel = ks_kernel_of(view, type)},
                         machine,
                         ks_launch_size_of(machine, type),
                         !type->graph && type->work == KS_COMPUTE};
    memcpy(found.key.grid, type->grid, sizeof type->grid);
    memcpy(found.key.block, type->block, sizeof type->block);
    KS_TRY(KS_PUSH(keep, &own->types, found) && ks_poll_step(keep, own->types.count));
  }
  return true;
}

bool ks_limits_sum_floors(const ks_limits *limits, size_t file, const ks_trace *trace,
                          const ks_view *view) {
  const ks_model *model = view->model;
  file_limits *own = &limits->files[file];
  if (!own->has_operators) return true;
  uint32_t *group_of = ks_alloc(trace->job, model->operations.count, sizeof *group_of);
  ks_keys cells = {.job = trace->job, .width = 2};
  KS_TRY(group_of && ks_group_launches(&own->groups, view, limits->parts | KS_SHAPE, 0, group_of));
  for (size_t i = 0, number; i < model->operations.count; i++) {
    const ks_operation *launch = &model->operations.items[i];
    const char *op =
        ks_operator_call_name(&model->host.operators, ks_demand_of(model, launch).call);
    KS_TRY(ks_poll_step(trace->job, i));
    if (!op || group_of[i] == KS_NO_INDEX) continue;
    // Each name is kept once.
    KS_TRY(ks_keys_add(&cells, (int64_t[]){group_of[i], (int64_t)(intptr_t)op}, &number) &&
           (number < own->cells.count ||
            KS_PUSH(trace->keep, &own->cells, (operator_cell){.group = group_of[i], .op = op})));
    // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): the cell is there
    own->cells.items[number].time += (double)(launch->end - launch->start);
    ks_floor_sum_add(&own->cells.items[number].floors, &own->machines, model, launch);
  }
  return true;
}

bool ks_limits_read(const ks_limits *limits, size_t file, ks_trace *trace, const ks_view *view) {
  const ks_operators *operators = &view->model->host.operators;
  file_limits *own = &limits->files[file];
  own->groups = ks_groups_make(trace->keep, false);
  own->has_operators = operators->calls.all.count;
  own->has_shapes = operators->has_shapes;
  return ks_machines_read(&own->machines, trace, view->model) &&
         list_types(own, trace->keep, view) &&
         ks_metrics_sum_file(&own->metrics, trace, view, limits->parts | KS_SHAPE);
}

typedef struct {
  ks_job *job;
  ks_limits *limits;
  const ks_views *all;
  ks_groups keys;  // of the rows
  bool *tuned;     // by kernel
} pooler;

static ks_group_key narrow(ks_group_key key, unsigned parts) {
  if (!(parts & KS_FILE)) key.file = 0;
  if (!(parts & KS_PID)) key.pid = 0;
  if (!(parts & KS_DEVICE)) key.device = 0;
  if (!(parts & KS_STREAM)) key.stream = 0;
  if (!(parts & KS_STEP)) key.step = 0;
  if (!(parts & KS_NVTX)) key.nvtx = 0;
  key.sm_count = 0;
  return key;
}

// The row of a pooled kernel's key, whose texts are those of `groups`. It is added if new.
static ks_kernel_limit *row_of(pooler *at, const ks_groups *groups, ks_group_key key) {
  ks_limits *limits = at->limits;
  size_t number;
  key = narrow(key, limits->parts);
  if (!ks_groups_add_text(&at->keys, ks_groups_text(groups, key.nvtx), &key.nvtx) ||
      !ks_groups_find(&at->keys, &key, &number) || !ks_poll_step(at->job, number))
    return NULL;
  ks_kernel_limit row = {.key = key,
                         .nvtx = ks_groups_text(&at->keys, key.nvtx),
                         .activity = {0, NAN, NAN, NAN, NAN, KS_NO_VERDICT}};
  if (number == limits->rows.count && !KS_PUSH(at->job, &limits->rows, row)) return NULL;
  return &limits->rows.items[number];
}

static ks_group_key pooled_key(const pooler *at, size_t file, ks_group_key key) {
  key.file = (int64_t)file;
  key.kernel = (int64_t)at->all->kernel_of[file][key.kernel];
  return key;
}

static bool add_totals(pooler *at, const ks_groups *groups) {
  KS_TRY(KS_RESERVE(at->job, &at->limits->rows, groups->all.count));
  for (const ks_group *group = groups->all.items; group < KS_END(&groups->all); group++) {
    if (!ks_sample_count(&group->durations)) continue;
    ks_kernel_limit *row = row_of(at, groups, group->key);
    KS_TRY(row && ks_add(at->job, &row->total, group->durations.total));
    row->launches += (int64_t)ks_sample_count(&group->durations);
  }
  return true;
}

static bool add_operators(pooler *at) {
  ks_limits *limits = at->limits;
  size_t count = limits->rows.count;
  double *longest = ks_alloc(at->job, count, sizeof *longest);
  KS_TRY(longest);
  for (size_t file = 0; file < at->all->profiles.files.count; file++) {
    const file_limits *own = &limits->files[file];
    limits->has_operators |= own->has_operators, limits->has_shapes |= own->has_shapes;
    for (const operator_cell *cell = own->cells.items; cell < KS_END(&own->cells); cell++) {
      ks_kernel_limit *row =
          row_of(at, &own->groups, pooled_key(at, file, own->groups.all.items[cell->group].key));
      KS_TRY(row);
      size_t number = (size_t)(row - limits->rows.items);
      if (number >= count) continue;
      ks_floor_sum_merge(&row->floors, &cell->floors);
      ks_floor_sum_merge(&limits->floors, &cell->floors);
      if (!row->op || cell->time > longest[number])
        row->op = cell->op, longest[number] = cell->time;
    }
  }
  return true;
}

typedef struct {
  int64_t words[9];
} shape_key;

static shape_key shape_of(ks_group_key key, unsigned parts) {
  key = narrow(key, parts);
  return (shape_key){{key.file, key.device, key.kernel, key.grid[0], key.grid[1], key.grid[2],
                      key.block[0], key.block[1], key.block[2]}};
}

// A row of several GPUs has the first one's.
static bool add_launch_facts(pooler *at) {
  ks_limits *limits = at->limits;
  ks_keys shapes = {.job = at->job, .width = sizeof(shape_key) / sizeof(int64_t)};
  KS_VECTOR(const launch_type *) types = {0};
  size_t number;
  for (size_t file = 0; file < at->all->profiles.files.count; file++) {
    const file_limits *own = &limits->files[file];
    for (const launch_type *type = own->types.items; type < KS_END(&own->types); type++) {
      shape_key shape = shape_of(pooled_key(at, file, type->key), limits->parts);
      KS_TRY(ks_keys_add(&shapes, shape.words, &number) && ks_poll_step(at->job, number) &&
             (number < types.count || KS_PUSH(at->job, &types, type)));
    }
  }
  for (ks_kernel_limit *row = limits->rows.items; row < KS_END(&limits->rows); row++) {
    shape_key shape = shape_of(row->key, limits->parts);
    if (!ks_keys_find(&shapes, shape.words, &number)) continue;
    // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): each shape has a type
    const launch_type *type = types.items[number];
    row->launch =
        (ks_launch_facts){type->machine, type->size, ks_occupancy_of(type->machine, type->size),
                          at->tuned[row->key.kernel], type->judged};
  }
  ks_keys_free(&shapes);
  return true;
}

static ks_activity judge_samples(const pooler *at, const ks_launch_facts *launch,
                                 const ks_role_sums *own, const ks_role_sums *idle) {
  bool has_part = launch->machine && launch->size.sm_count < (double)launch->machine->sm_count;
  ks_activity activity = ks_activity_of(own, idle, !has_part);
  // The samples may then be another GPU's.
  for (size_t i = 0; at->all->selection.pid == KS_NULL && i < at->all->profiles.files.count; i++) {
    if (at->all->files[i].doubts.clashing) activity.bound = KS_NO_VERDICT;
  }
  if (!launch->judged) activity.bound = KS_NO_VERDICT;
  return activity;
}

// `kernels` and `idle` are zeroed.
static bool add_samples(pooler *at, ks_role_sums *kernels, ks_role_sums *idle) {
  size_t files = at->all->profiles.files.count;
  ks_metric_sums pooled, *each = ks_alloc(at->job, files, sizeof *each);
  KS_TRY(each);
  for (size_t i = 0; i < files; i++) each[i] = at->limits->files[i].metrics;
  const ks_role_sums *sums =
      ks_metrics_pool(&pooled, at->all, each) ? ks_role_sums_make(at->job, &pooled) : NULL;
  KS_TRY(sums);
  const ks_group *subjects = pooled.subjects.all.items;
  for (size_t i = 0; i < pooled.subjects.all.count; i++) {
    int64_t kernel = subjects[i].key.kernel;
    ks_role_sums_merge(kernel == KS_NO_KERNEL ? idle : &kernels[kernel], &sums[i]);
  }
  for (size_t i = 0; i < pooled.subjects.all.count; i++) {
    if (subjects[i].key.kernel == KS_NO_KERNEL) continue;
    ks_kernel_limit *row = row_of(at, &pooled.subjects, subjects[i].key);
    KS_TRY(row);
    row->activity = judge_samples(at, &row->launch, &sums[i], idle);
  }
  return true;
}

static bool add_ncu(pooler *at) {
  ks_limits *limits = at->limits;
  ks_ncu_index index;
  const ks_spelling *kernels = ks_spellings_make(at->job, &at->all->kernels.names);
  KS_TRY(kernels && ks_ncu_index_make(&index, at->job, limits->ncu));
  for (ks_kernel_limit *row = limits->rows.items; row < KS_END(&limits->rows); row++)
    KS_TRY(ks_ncu_index_find(&index, &kernels[row->key.kernel], row->key.grid, row->key.block,
                             &row->ncu) &&
           ks_poll(at->job));
  return true;
}

static int compare_rows(const void *left, const void *right, void *names) {
  const ks_kernel_limit *a = left, *b = right;
  if (a->total != b->total) return KS_COMPARE(b->total, a->total);
  int order = strcmp(ks_strings_at(names, (size_t)a->key.kernel),
                     ks_strings_at(names, (size_t)b->key.kernel));
  if (!order) order = ks_group_places_compare(&a->key, &b->key);
  return order || !a->nvtx || !b->nvtx ? order : strcmp(a->nvtx, b->nvtx);
}

static bool finish_rows(pooler *at) {
  ks_limits *limits = at->limits;
  ks_keys parts = {.job = at->job, .width = offsetof(ks_group_key, kernel) / sizeof(int64_t)};
  int64_t *totals = ks_alloc(at->job, limits->rows.count, sizeof *totals);
  size_t kept = 0, part;
  KS_TRY(totals);
  for (ks_kernel_limit *row = limits->rows.items; row < KS_END(&limits->rows); row++) {
    if (!row->launches || !row->launch.machine) continue;
    const ks_group_key *key = &row->key;
    KS_TRY(ks_keys_add(
               &parts,
               (int64_t[]){key->file, key->pid, key->device, key->stream, key->step, key->nvtx},
               &part) &&
           ks_add(at->job, &totals[part], row->total));
    row->part_total = (int64_t)part;
    row->verdict = ks_verdict_of(row);
    limits->rows.items[kept++] = *row;
  }
  limits->rows.count = kept;
  for (ks_kernel_limit *row = limits->rows.items; row < KS_END(&limits->rows); row++)
    row->part_total = totals[row->part_total];
  return ks_sort(at->job, limits->rows.items, kept, sizeof *limits->rows.items, compare_rows,
                 (void *)&at->all->kernels.names);
}

// What a kernel's rows come to.
typedef struct {
  int64_t total, launches;
  ks_floor_sum floors;
  double judged_ns, floor, achievable;
  double times[KS_LIMIT_COUNT];
  const ks_kernel_limit *first[KS_LIMIT_COUNT];
} kernel_tally;

static void tally_row(kernel_tally *tally, const ks_kernel_limit *row) {
  const ks_verdict *verdict = &row->verdict;
  tally->total += row->total, tally->launches += row->launches;
  ks_floor_sum_merge(&tally->floors, &row->floors);
  tally->times[verdict->bound] += (double)row->total;
  if (!tally->first[verdict->bound]) tally->first[verdict->bound] = row;
  if (isnan(verdict->floor)) return;
  tally->judged_ns += verdict->judged_ns;
  tally->floor += verdict->floor, tally->achievable += verdict->achievable;
}

// It has the bound of most of its time. Where its shapes have
// too few samples each, it is judged by those of all.
static ks_kernel_limit sum_up(const pooler *at, const kernel_tally *tally,
                              const ks_role_sums *samples, const ks_role_sums *idle) {
  size_t most = 0;
  for (size_t i = 0; i < KS_LIMIT_COUNT; i++) {
    if (tally->first[i] && (!tally->first[most] || tally->times[i] > tally->times[most])) most = i;
  }
  // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): it has a row
  ks_kernel_limit kernel = *tally->first[most];
  kernel.total = tally->total, kernel.launches = tally->launches, kernel.floors = tally->floors;
  kernel.activity = judge_samples(at, &kernel.launch, samples, idle);
  if (kernel.verdict.source != KS_BY_NCU) kernel.ncu = NULL;
  ks_verdict *verdict = &kernel.verdict, sampled = ks_verdict_of(&kernel);
  verdict->bound_ns = tally->times[most];
  if (sampled.source == KS_BY_METRICS) {
    *verdict = sampled;
  } else if (verdict->source != KS_BY_LAUNCH && tally->judged_ns > 0) {
    verdict->judged_ns = tally->judged_ns;
    verdict->floor = tally->floor, verdict->achievable = tally->achievable;
    verdict->pct_of_peak = tally->floor > 0 ? 100 * tally->floor / tally->judged_ns : NAN;
    verdict->beats_floor &= tally->floor >= tally->judged_ns;
  }
  return kernel;
}

bool ks_limits_pool(ks_limits *limits, const ks_views *all, const ks_groups *groups) {
  ks_job *job = all->profiles.job;
  size_t count = all->kernels.names.all.count;
  pooler at = {job, limits, all, ks_groups_make(job, false), ks_alloc(job, count, sizeof(bool))};
  ks_role_sums idle = {0}, *samples = ks_alloc(job, count, sizeof *samples);
  kernel_tally *tallies = ks_alloc(job, count, sizeof *tallies);
  KS_TRY(at.tuned && samples && tallies &&
         (limits->kernels = ks_alloc(job, count, sizeof *limits->kernels)));
  for (size_t i = 0; i < count; i++) {
    at.tuned[i] = ks_is_library_kernel(ks_strings_at(&all->kernels.names, i));
    KS_TRY(ks_poll(job));
  }
  KS_TRY(add_totals(&at, groups) && add_operators(&at) && add_launch_facts(&at) &&
         add_samples(&at, samples, &idle) && (!limits->ncu || add_ncu(&at)));
  KS_VECTOR_FREE(job, &at.keys.all);
  ks_keys_free(&at.keys.hashes);
  KS_TRY(finish_rows(&at));
  for (const ks_kernel_limit *row = limits->rows.items; row < KS_END(&limits->rows); row++)
    tally_row(&tallies[row->key.kernel], row);
  for (size_t i = 0; i < count; i++) {
    if (tallies[i].launches) limits->kernels[i] = sum_up(&at, &tallies[i], &samples[i], &idle);
  }
  return true;
}
