#include "model/demand/demand.h"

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
  ks_kernel_traits *traits;      // by kernel name
  const ks_shape_rule **rules;   // by text, for the names of operators
  bool *looked_up;               // likewise
  ks_keys cases;                 // all that a demand depends on
  KS_VECTOR(uint32_t) outcomes;  // by case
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

// Until the runs are settled, a launch's `demand` is the number of its run.
static bool gather_runs(finder *at) {
  const ks_model *model = at->model;
  uint32_t *run_of =
      ks_alloc(at->scratch, at->operators->calls.all.count, sizeof *run_of);  // plus 1
  ks_hints hints = {0};
  ks_stream_sweep sweep = {0};
  bool waits = model->doubts.overlap_is_waiting;
  KS_TRY(run_of && (!waits || ks_stream_sweep_make(&sweep, at->scratch, model)));
  for (size_t i = 0; i < model->operations.count; i++) {
    const ks_operation *launch = &model->operations.items[i];
    uint32_t call = ks_type_of(model, launch)->work == KS_COPY
                        ? KS_NO_INDEX
                        : ks_operator_call_of(model, launch, &hints);
    int64_t time = waits && ks_type_of(model, launch)->work != KS_COPY
                       ? ks_exclusive_time(&sweep, launch)
                       : launch->end - launch->start;
    at->demands->of[i] = (ks_launch_demand){call, KS_NO_INDEX, 0, (double)time};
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
  int64_t key[] = {calls[own->call].title, related == KS_NO_INDEX ? KS_NULL : calls[related].title,
                   traits.element.bytes << 24 | traits.element.precision << 16 | traits.signs << 8 |
                       traits.lists,
                   own->kernels.launches, own->kernels.blocks};
  size_t number;
  KS_TRY(ks_keys_add(&at->cases, key, &number));
  if (number == at->outcomes.count) {
    ks_demand demand;
    bool known = ks_shape_rule_apply(
        rule_of(at, own->call), at->operators, operator_of(at, own->call),
        related == KS_NO_INDEX ? NULL : operator_of(at, related), &own->kernels, &demand);
    KS_TRY(KS_PUSH(at->scratch, &at->outcomes,
                   known ? (uint32_t)at->demands->all.count : KS_NO_INDEX) &&
           (!known || KS_PUSH(at->model->job, &at->demands->all, demand)) && ks_poll(at->scratch));
  }
  // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): each case has an outcome
  own->demand = at->outcomes.items[number];
  return true;
}

static bool settle(finder *at, run *own) {
  const ks_ranges *calls = &at->operators->calls;
  size_t other = ks_operator_call_as_made(at->operators, own->call);
  const ks_range *call = &calls->all.items[other];
  ks_relation relation = rule_of(at, own->call)->relation;
  KS_TRY(settle_with(at, own, KS_NO_INDEX));
  // Calls are in order of start, and after those around them.
  ptrdiff_t step = relation == KS_CALLER ? -1 : 1;
  for (int tries = 0; relation && own->demand == KS_NO_INDEX && tries < MOST_CALLS_TO_USE;
       tries++) {
    if ((other += (size_t)step) >= calls->all.count) break;
    const ks_range *near = &calls->all.items[other];
    if (near->thread != call->thread || near->end < call->end ||
        (relation == KS_USER && near->start < call->end))
      continue;
    KS_TRY(settle_with(at, own, (uint32_t)other));
    if (relation == KS_CALLER) break;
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
    if ((own->demand = whole->demand) == KS_NO_INDEX) continue;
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
         (at->traits = ks_alloc(at->scratch, names->all.count, sizeof *at->traits)) &&
         (at->rules = (const ks_shape_rule **)ks_alloc(at->scratch, texts, sizeof *at->rules)) &&
         (at->looked_up = ks_alloc(at->scratch, texts, sizeof *at->looked_up)));
  for (size_t i = 0; at->operators->has_shapes && i < names->all.count; i++) {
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
               .cases = {.job = scratch, .width = 5}};
  return at.demands && (!at.operators->calls.all.count || find(&at)) ? at.demands : NULL;
}
