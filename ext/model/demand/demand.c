#include "model/demand/demand.h"

#include "formats/slice.h"
#include "model/code/origins.h"
#include "model/demand/rules.h"

// How many later calls may pass before one takes a result. Most of them only allocate or view.
enum { MOST_CALLS_TO_USE = 40 };

// The kernels of one call of an operator.
typedef struct {
  uint32_t call, demand;
  uint32_t longest;  // of the kernels
  double time, main_time,
      typed_time;  // of all, of the matrix kernels, and of the one with `element`
  ks_call_kernels kernels;
} run;

typedef struct {
  const ks_model *model;
  const ks_operators *operators;
  ks_job *scratch;
  ks_demands *demands;
  KS_VECTOR(run) runs;
  ks_kernel_traits *traits;     // by kernel name
  const ks_shape_rule **rules;  // by text, for the names of operators
  bool *looked_up;              // likewise
  ks_keys cases;                // all that a demand depends on, by its number
} finder;

static bool is_matrix_kernel(const ks_operation_type *type) {
  return type->category <= KS_MOE;
}

// Never 0, so that kernels of no recorded length share too.
static double weight_of(const finder *at, size_t launch) {
  return KS_MAX(at->demands->of[launch].time, 1);
}

static void add_kernel(const finder *at, run *own, size_t index) {
  const ks_operation *launch = &at->model->operations.items[index];
  const ks_operation_type *type = ks_type_of(at->model, launch);
  ks_kernel_traits traits = at->traits[type->names[KS_DEMANGLED]];
  double time = weight_of(at, index);
  if (own->time == 0 || time > weight_of(at, own->longest)) own->longest = (uint32_t)index;
  own->time += time;
  if (is_matrix_kernel(type)) own->main_time += time;
  if (traits.element.bytes && time > own->typed_time)
    own->typed_time = time, own->kernels.traits.element = traits.element;
  own->kernels.traits.signs |= traits.signs;
  if (!traits.lists || type->grid[0] < 0 || type->grid[0] > INT32_MAX) return;
  own->kernels.traits.lists = traits.lists;
  own->kernels.launches++;
  own->kernels.blocks += type->grid[0];
}

static const ks_operator *operator_of(const finder *at, uint32_t call) {
  return &at->operators->all.items[at->operators->calls.all.items[call].title];
}

static const ks_shape_rule *rule_of(const finder *at, uint32_t call) {
  const ks_operator *op = operator_of(at, call);
  if (op->shapes == KS_NO_INDEX) return NULL;
  if (!at->looked_up[op->name])
    at->rules[op->name] = ks_shape_rule_for(ks_operator_text(at->operators, op->name));
  at->looked_up[op->name] = true;
  return at->rules[op->name];
}

static bool find_calls(void *context, size_t share) {
  const finder *at = context;
  const ks_model *model = at->model;
  ks_share own = ks_share_of(model->operations.count, share, (size_t)ks_model_threads(model));
  ks_hints hints = {0};
  for (size_t i = own.first; i < own.end; i++) {
    const ks_operation *launch = &model->operations.items[i];
    uint32_t call = ks_type_of(model, launch)->work == KS_COPY
                        ? KS_NO_INDEX
                        : ks_operator_call_of(model, launch, &hints);
    at->demands->of[i] =
        (ks_launch_demand){call, KS_NO_INDEX, 0, (double)(launch->end - launch->start)};
    KS_TRY(ks_poll_step(at->scratch, i));
  }
  return true;
}

static bool drop_waits(const finder *at) {
  const ks_model *model = at->model;
  ks_stream_sweep sweep;
  KS_TRY(ks_stream_sweep_make(&sweep, at->scratch, model));
  for (size_t i = 0; i < model->operations.count; i++) {
    const ks_operation *launch = &model->operations.items[i];
    if (ks_type_of(model, launch)->work != KS_COPY)
      at->demands->of[i].time = (double)ks_exclusive_time(&sweep, launch);
    KS_TRY(ks_poll_step(at->scratch, i));
  }
  return true;
}

// Until the runs are settled, a launch's `demand` is the number of its run.
static bool gather_runs(finder *at) {
  uint32_t *run_of =
      ks_alloc(at->scratch, at->operators->calls.all.count, sizeof *run_of);  // plus 1
  KS_TRY(run_of);
  for (size_t i = 0; i < at->model->operations.count; i++) {
    uint32_t call = at->demands->of[i].call;
    KS_TRY(ks_poll_step(at->scratch, i));
    if (call == KS_NO_INDEX || !rule_of(at, call)) continue;
    if (!run_of[call]) {
      KS_TRY(KS_PUSH(at->scratch, &at->runs, (run){.call = call}));
      run_of[call] = (uint32_t)at->runs.count;
    }
    at->demands->of[i].demand = run_of[call] - 1;
    // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): the call has a run
    add_kernel(at, &at->runs.items[run_of[call] - 1], i);
  }
  return true;
}

// `related` is another call whose inputs fill in what this one's lack, or KS_NO_INDEX.
static bool settle_with(finder *at, run *own, uint32_t related) {
  const ks_range *calls = at->operators->calls.all.items;
  ks_kernel_traits traits = own->kernels.traits;
  int64_t key[] = {calls[own->call].title,
                   related == KS_NO_INDEX ? KS_NULL : calls[related].title,
                   traits.element.bytes << 24 | traits.element.precision << 16 | traits.signs << 8 |
                       traits.lists,
                   own->kernels.launches,
                   own->kernels.blocks,
                   own->kernels.threads};
  size_t number;
  KS_TRY(ks_keys_add(&at->cases, key, &number));
  own->demand = (uint32_t)number;
  if (number < at->demands->all.count) return true;
  ks_demand demand =
      ks_shape_rule_apply(rule_of(at, own->call), at->operators, operator_of(at, own->call),
                          related == KS_NO_INDEX ? NULL : operator_of(at, related), &own->kernels);
  return KS_PUSH(at->model->job, &at->demands->all, demand) && ks_poll(at->scratch);
}

static bool is_related(const ks_range *call, const ks_range *near, ks_relation relation) {
  KS_TRY(near->thread == call->thread);
  return relation == KS_CALLEE
             ? near->start < call->end
             : near->end >= call->end && (relation == KS_CALLER || near->start >= call->end);
}

// 0 where the grid is not recorded.
static int64_t count_whole_blocks_threads(const ks_operation_type *type) {
  double blocks = 1, threads = 1;
  for (int i = 0; i < 3; i++)
    blocks *= (double)KS_MAX(type->grid[i], 0), threads *= (double)KS_MAX(type->block[i], 0);
  return blocks > 0 && blocks * threads < 0x1p62 ? (int64_t)((blocks - 1) * threads) : 0;
}

// A related call is sought while the call's own inputs tell nothing, or only a part.
static bool settle(finder *at, run *own) {
  const ks_ranges *calls = &at->operators->calls;
  size_t other = ks_operator_call_as_made(at->operators, own->call);
  const ks_range *call = &calls->all.items[other];
  const ks_shape_rule *rule = rule_of(at, own->call);
  if (rule->needs_grid)
    own->kernels.threads = count_whole_blocks_threads(
        ks_type_of(at->model, &at->model->operations.items[own->longest]));
  KS_TRY(settle_with(at, own, KS_NO_INDEX));
  // Calls are in order of start, and after those around them.
  ptrdiff_t step = rule->relation == KS_CALLER ? -1 : 1;
  for (int tries = 0; rule->relation && tries < MOST_CALLS_TO_USE &&
                      at->demands->all.items[own->demand].lack == KS_LACKS_ARGUMENTS;
       tries++) {
    if ((other += (size_t)step) >= calls->all.count) break;
    if (!is_related(call, &calls->all.items[other], rule->relation)) continue;
    KS_TRY(settle_with(at, own, (uint32_t)other));
    if (rule->relation == KS_CALLER) break;
  }
  return true;
}

// Where the names do not tell the main kernel of matrix work, all are.
static void share_out(const finder *at) {
  const ks_model *model = at->model;
  for (size_t i = 0; i < model->operations.count; i++) {
    ks_launch_demand *own = &at->demands->of[i];
    if (own->demand == KS_NO_INDEX) continue;
    const ks_operation *launch = &model->operations.items[i];
    const run *whole = &at->runs.items[own->demand];
    own->demand = whole->demand;
    const ks_operation_type *longest = ks_type_of(model, &model->operations.items[whole->longest]);
    if (!ks_is_matrix_work(&at->demands->all.items[own->demand]) || whole->main_time == 0 ||
        longest->category == KS_OTHER) {
      own->share = weight_of(at, i) / whole->time;
    } else if (is_matrix_kernel(ks_type_of(model, launch))) {
      own->share = weight_of(at, i) / whole->main_time;
    }
  }
}

static bool find(finder *at) {
  const ks_strings *names = &at->model->names[KS_DEMANGLED];
  size_t texts = at->operators->texts.all.count;
  KS_TRY((at->demands->of =
              ks_alloc(at->model->job, at->model->operations.count, sizeof(ks_launch_demand))) &&
         ks_parallel(at->scratch, (size_t)ks_model_threads(at->model), find_calls, at) &&
         (!at->model->doubts.overlap_is_waiting || drop_waits(at)));
  if (!at->operators->has_shapes) return true;
  KS_TRY((at->traits = ks_alloc(at->scratch, names->all.count, sizeof *at->traits)) &&
         (at->rules = (const ks_shape_rule **)ks_alloc(at->scratch, texts, sizeof *at->rules)) &&
         (at->looked_up = ks_alloc(at->scratch, texts, sizeof *at->looked_up)));
  for (size_t i = 0; i < names->all.count; i++) {
    at->traits[i] = ks_kernel_traits_of(ks_strings_at(names, i));
    KS_TRY(ks_poll(at->scratch));
  }
  KS_TRY(gather_runs(at));
  for (size_t i = 0; i < at->runs.count; i++)
    KS_TRY(settle(at, &at->runs.items[i]) && ks_poll_step(at->scratch, i));
  if (at->runs.count) share_out(at);
  return true;
}

const ks_demands *ks_demands_find(ks_model *model, ks_job *scratch) {
  finder at = {.model = model,
               .operators = &model->host.operators,
               .scratch = scratch,
               .demands = ks_alloc(model->job, 1, sizeof(ks_demands)),
               .cases = {.job = scratch, .width = 6}};
  return at.demands && (!at.operators->calls.all.count || find(&at)) ? at.demands : NULL;
}

ks_lack ks_lack_of(const ks_model *model, const ks_operation *launch) {
  const ks_operators *operators = &model->host.operators;
  ks_launch_demand own = ks_demand_of(model, launch);
  if (own.demand != KS_NO_INDEX) return model->demands->all.items[own.demand].lack;
  if (own.call == KS_NO_INDEX) return KS_LACKS_NOTHING;
  const ks_operator *op = &operators->all.items[operators->calls.all.items[own.call].title];
  ks_slice name = ks_slice_of(ks_operator_text(operators, op->name));
  if (ks_slice_starts(name, "CompiledFunction") || ks_slice_starts(name, "Torch-Compiled Region") ||
      ks_slice_starts(name, "## Call CompiledFxGraph"))
    return KS_LACKS_INNER_OPERATORS;
  return operators->has_shapes && op->shapes != KS_NO_INDEX ? KS_LACKS_RULE : KS_LACKS_SHAPES;
}
