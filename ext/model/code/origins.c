#include "model/code/origins.h"

#include "model/code/replays.h"
#include "model/operations.h"

// JAX wraps a scope's name in the transformations that made its work: transpose(jvp(Block)).
#define TRANSFORMATIONS "transpose, jvp, vmap, remat, checkpoint, custom_jvp, custom_vjp"

// Scopes that no program names.
#define OWN_SCOPES                                                                               \
  "jit(main), while, body, cond, checkpoint, rematted_computation, closed_call, gradient_tape, " \
  "gradients"

// Of the operations that start together, on all GPUs.
enum { MOST_ALIKE = 64 };

typedef KS_VECTOR(ks_origin_record) origin_records;

typedef struct {
  ks_model *model;
  ks_trace *trace;
  ks_job *job;
  int64_t *ids;  // by operation, or NULL
  ks_keys names;
  KS_VECTOR(ks_work_origin) named;
  ks_text path;
} finder;

static bool replays_graph(ks_call_kind kind) {
  return kind.replays;
}

bool ks_may_replay_captures(const ks_model *model) {
  return model->reading.captures ||
         (ks_has_call_of(model, ks_begins_capture) && ks_has_call_of(model, replays_graph));
}

static ks_slice take_scope(ks_slice *name) {
  size_t size = 0;
  for (int depth = 0; size < name->size && (depth > 0 || name->bytes[size] != '/'); size++)
    depth += (name->bytes[size] == '(' || name->bytes[size] == '[') -
             (name->bytes[size] == ')' || name->bytes[size] == ']');
  ks_slice scope = {name->bytes, size};
  *name = ks_slice_after(*name, size + 1);
  for (const char *open; (open = ks_slice_find(scope, "(")) &&
                         ks_list_find(TRANSFORMATIONS, ks_slice_between(scope.bytes, open)) >= 0 &&
                         ks_slice_take_end(&scope, ")");)
    scope = ks_slice_between(open + 1, ks_slice_end(scope));
  // A primitive's parameters.
  const char *bracket = ks_slice_find(scope, "[");
  return bracket ? ks_slice_between(scope.bytes, bracket) : scope;
}

// Its code is the name, with its layers pooled, on top of each start of it. Its modules are the
// scopes between the compiled functions and the primitive.
static bool read_name(finder *all, ks_slice name, ks_work_origin *origin) {
  enum { MOST_SCOPES = 64 };
  ks_host *host = &all->model->host;
  *origin = ks_no_origin;
  all->path.size = 0;
  host->code.languages |= KS_IN_XLA;
  for (int count = 0; name.size && count < MOST_SCOPES; count++) {
    ks_slice scope = take_scope(&name), class = ks_module_class(scope);
    if (!scope.size || ks_list_find(OWN_SCOPES, scope) >= 0) continue;
    ks_text_add(&all->path, "/", all->path.size > 0);
    ks_text_add(&all->path, class.bytes, class.size);
    KS_TRY(ks_job_ok(all->job) && ks_stacks_push_text(&host->code.stacks, &origin->code,
                                                      (ks_slice){all->path.bytes, all->path.size}));
    if (name.size && !ks_slice_find(scope, "("))
      KS_TRY(ks_stacks_push_text(&host->operators.modules.stacks, &origin->module, scope));
  }
  return true;
}

static bool name_operation(finder *all, int64_t id, ks_work_origin *origin) {
  size_t number;
  const char *name;
  KS_TRY(ks_keys_add(&all->names, &id, &number));
  if (number == all->named.count)
    KS_TRY(ks_trace_text(all->trace, KS_DETAIL_TEXT, id, &name) &&
           read_name(all, ks_slice_of(name ? name : ""), origin) &&
           KS_PUSH(all->job, &all->named, *origin));
  // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): each id has an origin
  *origin = all->named.items[number];
  return true;
}

// KS_NO_INDEX for none. Those that are `taken` have had a record.
static size_t find_operation(const ks_model *model, const ks_origin_record *record,
                             const bool *taken) {
  size_t first = KS_COUNT_BEFORE(&model->operations, record->start);
  for (size_t i = first; i < KS_MIN(model->operations.count, first + MOST_ALIKE); i++) {
    const ks_operation *work = &model->operations.items[i];
    if (work->start > record->start) break;
    if (!taken[i] && work->end == record->end && ks_correlation_of(model, i) == record->correlation)
      return i;
  }
  return KS_NO_INDEX;
}

static bool keep_records(void *job, void *state, void *records, size_t count) {
  return KS_APPEND(job, (origin_records *)state, records, count);
}

static bool read_records(finder *all) {
  ks_model *model = all->model;
  ks_record_scan scan = {.kind = KS_ORIGIN_RECORDS,
                         .state_size = sizeof(origin_records),
                         .consume = keep_records,
                         .context = all->job};
  ks_scanned scanned = {0};
  bool *taken = ks_alloc(all->job, model->operations.count, sizeof *taken);
  KS_TRY(taken && ks_trace_scan(all->trace, &scan, &scanned) &&
         (all->ids = ks_alloc(all->job, model->operations.count, sizeof *all->ids)));
  for (size_t i = 0; i < model->operations.count; i++) all->ids[i] = KS_NULL;
  for (size_t i = 0; i < scanned.states.count; i++) {
    const origin_records *records = scanned.states.items[i];
    for (size_t k = 0; k < records->count; k++) {
      const ks_origin_record *record = &records->items[k];
      size_t operation = find_operation(model, record, taken);
      KS_TRY(ks_poll_step(all->job, k));
      if (operation == KS_NO_INDEX) continue;
      taken[operation] = true;
      all->ids[operation] = record->node;
      if (record->name != KS_NULL)
        KS_TRY(name_operation(all, record->name, &model->origins[operation]));
    }
  }
  return true;
}

// A graph is copied when it is made ready to launch.
static bool follow_copies(finder *all) {
  const ks_model *model = all->model;
  ks_node_records made;
  ks_keys copies = {.job = all->job, .width = 2};
  KS_VECTOR(int64_t) originals = {0};
  size_t number;
  KS_TRY(ks_nodes_read(&made, all->job, all->trace));
  for (const ks_node_record *node = made.items; node < KS_END(&made); node++) {
    if (node->original == KS_NULL) continue;
    int64_t original =
        originals.count && ks_keys_find(&copies, (int64_t[]){node->pid, node->original}, &number)
            ? originals.items[number]
            : node->original;
    KS_TRY(ks_keys_add(&copies, (int64_t[]){node->pid, node->node}, &number) &&
           (number < originals.count || KS_PUSH(all->job, &originals, original)));
  }
  for (size_t i = 0; originals.count && i < model->operations.count; i++) {
    int64_t key[] = {ks_type_of(model, &model->operations.items[i])->pid, all->ids[i]};
    if (ks_keys_find(&copies, key, &number)) all->ids[i] = originals.items[number];
  }
  return ks_poll(all->job);
}

static bool check_replays(const finder *all) {
  const ks_model *model = all->model;
  for (const ks_operation *work = model->operations.items; work < KS_END(&model->operations);
       work++) {
    if (ks_is_replayed(model, work) && !ks_type_of(model, work)->graph) return true;
  }
  if (!model->graphs.possible)
    return ks_fail(all->job, "capture is given, but this profile replays no graph; leave it out");
  return ks_fail(all->job, "capture needs the kernels inside the graphs; record them with: %s",
                 model->help->graph_nodes);
}

static bool match_captures(finder *all) {
  ks_captures own;
  const ks_capture_files *given = all->model->reading.captures;
  const char *misfit;
  KS_TRY((given ? check_replays(all) : ks_captures_list(&own, all->job, all->model, all->trace)) &&
         follow_copies(all) &&
         ks_replays_match(all->model, all->job,
                          given ? given : &(ks_capture_files){.files = &own, .count = 1}, all->ids,
                          &misfit));
  return !given || !misfit ||
         ks_fail(all->job,
                 "the capture does not fit this profile's graphs: %s; give the capture of "
                 "the same program, with the same settings and size of batch",
                 misfit);
}

bool ks_origins_find(ks_model *model, ks_trace *trace) {
  bool captured = ks_may_replay_captures(model);
  if (!captured && !trace->names_origins) return true;
  KS_TRY(model->origins = ks_alloc(model->job, model->operations.count, sizeof *model->origins));
  for (size_t i = 0; i < model->operations.count; i++) model->origins[i] = ks_no_origin;
  ks_job scratch;
  ks_job_init_child(&scratch, trace->job);
  finder all = {model, trace, &scratch, .names = {.job = &scratch, .width = 1},
                .path = {.job = &scratch}};
  bool found = read_records(&all) && (!captured || match_captures(&all));
  ks_job_release(&scratch);
  return found;
}
