#include "analysis/operators/operator_times.h"

#include <math.h>

#include "util/sort.h"

// What became of one call's kernels.
typedef struct {
  unsigned row : 31;     // the first that it has a kernel in, plus 1
  unsigned divided : 1;  // others are in another row, or not selected
} call_outcome;

// The words of a row's key, and of a cell's: a row's time in one type of launch.
enum { OPERATOR, INPUTS, MODULE, RANGE, STEP, PID, DEVICE, STREAM, ROW_WIDTH };
enum { TYPE = PID, CELL_WIDTH };

typedef struct {
  ks_job *keep;
  const ks_view *view;
  const ks_operators *operators;
  unsigned parts, by;
  ks_operator_times *times;
  ks_keys rows, cells;
  ks_keys later_rows;      // of divided calls
  call_outcome *outcomes;  // by call
  ks_host_cursor cursor;
  uint32_t module_hint;
} measurer;

static bool add_row(measurer *all, const int64_t *key) {
  const ks_operators *operators = all->operators;
  const char *op = ks_operator_text(operators, (uint32_t)key[OPERATOR]);
  ks_operator_time row = {
      .part = {.pid = key[PID], .device = key[DEVICE], .stream = key[STREAM], .step = key[STEP]},
      .op = op ? op : KS_NO_OPERATOR,
      .inputs = ks_operator_text(operators, (uint32_t)key[INPUTS]),
      .module = ks_stack_name(&operators->modules.stacks, (uint32_t)key[MODULE])};
  ks_text path = {.job = all->keep};
  ks_stack_add_path(&operators->modules.stacks, (uint32_t)key[MODULE], &path);
  KS_TRY(!row.module || (row.module_path = ks_text_finish(&path)));
  if (key[RANGE] != KS_NULL)
    row.nvtx = ks_strings_at(&all->view->model->host.ranges.names, (size_t)key[RANGE]);
  return KS_PUSH(all->keep, &all->times->rows, row);
}

static bool add_cell(measurer *all, int64_t *key, size_t *cell) {
  const ks_operation_type *type = &all->view->model->types.items[key[TYPE]];
  KS_TRY(ks_keys_insert(&all->cells, key, cell));
  key[PID] = all->parts & KS_PID ? type->pid : 0;
  key[DEVICE] = all->parts & KS_DEVICE ? type->device : 0;
  key[STREAM] = all->parts & KS_STREAM ? type->stream : 0;
  size_t row;
  return ks_keys_add(&all->rows, key, &row) &&
         (row < all->times->rows.count || add_row(all, key)) &&
         KS_PUSH(all->keep, &all->times->kernels,
                 (ks_operator_kernel){row, ks_kernel_of(all->view, type), 0});
}

static bool find_cell(measurer *all, size_t launch, uint32_t call, size_t *cell) {
  const ks_view *view = all->view;
  const ks_operation *kernel = &view->model->operations.items[launch];
  const ks_api_call *launcher = ks_call_of(view->model, kernel);
  int64_t key[ROW_WIDTH] = {KS_NO_INDEX, KS_NO_INDEX, KS_NO_INDEX, KS_NULL, 0, kernel->type};
  if (call != KS_NO_INDEX) {
    const ks_operator *op = &all->operators->all.items[all->operators->calls.all.items[call].title];
    key[OPERATOR] = op->name;
    if (all->by & KS_PER_INPUTS) key[INPUTS] = op->shapes;
  }
  if (all->by & KS_PER_MODULE) key[MODULE] = ks_module_of(view->model, kernel, &all->module_hint);
  if (launcher && all->parts & KS_NVTX) key[RANGE] = ks_range_around(view, &all->cursor, launcher);
  if (all->parts & KS_STEP) key[STEP] = ks_step_of(view->model, launch);
  return ks_keys_find_of_width(&all->cells, key, CELL_WIDTH, cell) || add_cell(all, key, cell);
}

// A call counts once in each row that it has a kernel in.
static bool count_call(measurer *all, uint32_t call, size_t row) {
  call_outcome *outcome = &all->outcomes[call];
  bool is_new = !outcome->row;
  if (is_new) outcome->row = (uint32_t)row + 1;
  if ((size_t)outcome->row != row + 1) {
    size_t known = all->later_rows.count, number;
    KS_TRY(ks_keys_add(&all->later_rows, (int64_t[]){call, (int64_t)row}, &number));
    is_new = number == known;
    outcome->divided = true;
  }
  if (!is_new) return true;
  const ks_range *own = &all->operators->calls.all.items[call];
  all->times->rows.items[row].calls++;
  return ks_add(all->keep, &all->times->rows.items[row].cpu_ns, own->end - own->start);
}

static bool add_kernel(measurer *all, size_t launch) {
  const ks_operation *kernel = &all->view->model->operations.items[launch];
  uint32_t call = ks_demand_of(all->view->model, kernel).call;
  if (ks_left_out(all->view, kernel)) {
    if (call != KS_NO_INDEX) all->outcomes[call].divided = true;
    return true;
  }
  size_t number;
  int64_t duration = kernel->end - kernel->start;
  KS_TRY(find_cell(all, launch, call, &number));
  ks_operator_kernel *cell = &all->times->kernels.items[number];
  ks_operator_time *row = &all->times->rows.items[cell->row];
  KS_TRY(ks_add(all->keep, &row->kernel_ns, duration));
  row->kernels++;
  cell->time += duration;
  return call == KS_NO_INDEX || count_call(all, call, cell->row);
}

static bool add_floors(const measurer *all, const ks_machines *machines) {
  const ks_model *model = all->view->model;
  for (size_t i = 0; i < model->operations.count; i++) {
    const ks_operation *launch = &model->operations.items[i];
    uint32_t call = ks_demand_of(model, launch).call;
    KS_TRY(ks_poll_step(all->keep, i));
    if (call != KS_NO_INDEX && !all->outcomes[call].divided)
      ks_floor_sum_add(&all->times->rows.items[all->outcomes[call].row - 1].floors, machines, model,
                       launch);
  }
  return true;
}

bool ks_operator_times_measure(ks_operator_times *times, const ks_trace *trace, const ks_view *view,
                               const ks_machines *machines, unsigned parts, unsigned by) {
  ks_job *job = trace->job;
  const ks_operators *operators = &view->model->host.operators;
  *times = (ks_operator_times){.has_operators = operators->calls.all.count,
                               .has_shapes = operators->has_shapes,
                               .has_modules = ks_has_modules(&operators->modules)};
  measurer all = {.keep = trace->keep,
                  .view = view,
                  .operators = operators,
                  .parts = parts,
                  .by = by,
                  .times = times,
                  .rows = {.job = job, .width = ROW_WIDTH},
                  .cells = {.job = job, .width = CELL_WIDTH},
                  .later_rows = {.job = job, .width = 2},
                  .outcomes = ks_alloc(job, operators->calls.all.count, sizeof(call_outcome))};
  KS_TRY(all.outcomes);
  for (size_t i = 0; i < view->model->operations.count; i++) {
    if (ks_type_of(view->model, &view->model->operations.items[i])->work != KS_COPY)
      KS_TRY(add_kernel(&all, i));
    KS_TRY(ks_poll_step(job, i));
  }
  return !operators->has_shapes || add_floors(&all, machines);
}

typedef struct {
  ks_job *job;
  ks_operator_times *pooled;
  bool merges_inputs;
  ks_groups texts;  // only for numbering them
  ks_keys parts, rows, kernels;
  KS_VECTOR(int64_t) totals;  // by part
} pooler;

// Until all are pooled, a row's part_total is the number of its part.
static bool pool_row(pooler *all, ks_operator_time from, size_t *number) {
  ks_job *job = all->job;
  const ks_group_key *own = &from.part;
  int64_t nvtx, key[4];
  size_t part;
  KS_TRY(ks_groups_add_text(&all->texts, from.nvtx, &nvtx) &&
         ks_groups_add_text(&all->texts, from.op, &key[1]) &&
         ks_groups_add_text(&all->texts, from.inputs, &key[2]) &&
         ks_groups_add_text(&all->texts, from.module, &key[3]) &&
         ks_keys_add(&all->parts,
                     (int64_t[]){own->file, own->pid, own->device, own->stream, own->step, nvtx},
                     &part) &&
         (part < all->totals.count || KS_PUSH(job, &all->totals, 0)) &&
         ks_add(job, &all->totals.items[part], from.kernel_ns));
  from.part_total = key[0] = (int64_t)part;
  KS_TRY(ks_keys_add(&all->rows, key, number));
  if (*number == all->pooled->rows.count) return KS_PUSH(job, &all->pooled->rows, from);
  ks_operator_time *row = &all->pooled->rows.items[*number];
  row->kernel_ns += from.kernel_ns;  // no more than the part's
  row->kernels += from.kernels;
  row->calls += from.calls;
  ks_floor_sum_merge(&row->floors, &from.floors);
  return ks_add(job, &row->cpu_ns, from.cpu_ns);
}

static bool pool_file(pooler *all, const ks_operator_times *from, size_t file,
                      const size_t *kernel_of) {
  ks_operator_times *pooled = all->pooled;
  size_t *row_of = ks_alloc(all->job, from->rows.count, sizeof *row_of);
  KS_TRY(row_of);
  pooled->has_operators |= from->has_operators;
  pooled->has_shapes |= from->has_shapes;
  pooled->has_modules |= from->has_modules;
  for (size_t i = 0; i < from->rows.count; i++) {
    ks_operator_time row = from->rows.items[i];
    row.part.file = (int64_t)file;
    if (all->merges_inputs) row.inputs = NULL;
    KS_TRY(pool_row(all, row, &row_of[i]) && ks_poll_step(all->job, i));
  }
  for (size_t i = 0, number; i < from->kernels.count; i++) {
    ks_operator_kernel own = from->kernels.items[i];
    size_t row = row_of[own.row], kernel = kernel_of[own.kernel];
    KS_TRY(ks_keys_add(&all->kernels, (int64_t[]){(int64_t)row, (int64_t)kernel}, &number) &&
           (number < pooled->kernels.count ||
            KS_PUSH(all->job, &pooled->kernels, (ks_operator_kernel){row, kernel, 0})));
    pooled->kernels.items[number].time += own.time;
  }
  return ks_poll(all->job);
}

static int compare_rows(const void *left, const void *right, void *context) {
  (void)context;
  const ks_operator_time *a = left, *b = right;
  return a->kernel_ns != b->kernel_ns ? KS_COMPARE(b->kernel_ns, a->kernel_ns)
                                      : strcmp(a->op, b->op);
}

bool ks_operator_times_pool(ks_operator_times *pooled, const ks_views *timelines,
                            const ks_operator_times *files, unsigned parts, bool merges_inputs) {
  ks_job *job = timelines->profiles.job;
  *pooled = (ks_operator_times){0};
  pooler all = {.job = job,
                .pooled = pooled,
                .merges_inputs = merges_inputs,
                .texts = ks_groups_make(job, false),
                .parts = {.job = job, .width = 6},
                .rows = {.job = job, .width = 4},
                .kernels = {.job = job, .width = 2}};
  for (size_t file = 0; file < timelines->profiles.files.count; file++)
    KS_TRY(pool_file(&all, &files[file], parts & KS_FILE ? file : 0, timelines->kernel_of[file]));
  int64_t *longest = ks_alloc(job, pooled->rows.count, sizeof *longest);
  KS_TRY(longest);
  for (size_t i = 0; i < pooled->kernels.count; i++) {
    const ks_operator_kernel *own = &pooled->kernels.items[i];
    ks_operator_time *row = &pooled->rows.items[own->row];
    if (longest[own->row] && own->time <= longest[own->row]) continue;
    longest[own->row] = own->time;
    row->top_kernel = own->kernel;
  }
  KS_VECTOR_FREE(job, &pooled->kernels);
  for (size_t i = 0; i < pooled->rows.count; i++)
    pooled->rows.items[i].part_total = all.totals.items[pooled->rows.items[i].part_total];
  return ks_sort(job, pooled->rows.items, pooled->rows.count, sizeof *pooled->rows.items,
                 compare_rows, NULL);
}

double ks_operator_tflops(const ks_operator_time *row) {
  return row->floors.matrix_ns > 0 ? row->floors.matrix_flops / row->floors.matrix_ns / 1000 : NAN;
}
