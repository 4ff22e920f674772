#include "model/operations.h"

#include <inttypes.h>
#include <string.h>

#include "trace/trace.h"
#include "util/ordered.h"

// A type is known by the words that its records share.
enum {
  LAUNCH_WIDTH = (sizeof(ks_launch) - offsetof(ks_launch, name_ids)) / sizeof(int64_t),
  COPY_WIDTH = 5,
};

typedef struct {
  ks_operation operation;
  int64_t bytes;
} sized_copy;

typedef KS_VECTOR(sized_copy) sized_copies;

// One chunk of a scan. Until it is finished, its operations are numbered by its own types.
typedef struct {
  ks_keys types;
  ks_operations kernels;
  sized_copies copies;
} chunk;

typedef struct {
  ks_model *model;
  ks_trace *trace;
} loader;

static inline int32_t top_of(int64_t id) {
  return (int32_t)(id >> 32);
}

static bool consume_launches(void *context, void *state, void *records, size_t count) {
  const loader *load = context;
  chunk *own = state;
  own->types.job = load->trace->job;
  own->types.width = LAUNCH_WIDTH;
  KS_TRY(KS_ORDERED_RESERVE(load->model->job, &own->kernels, count));
  for (ks_launch *launch = records; count--; launch++) {
    int64_t key[LAUNCH_WIDTH];
    size_t type;
    launch->spare = top_of(launch->correlation);
    memcpy(key, (const char *)launch + offsetof(ks_launch, name_ids), sizeof key);
    KS_TRY(ks_keys_find_of_width(&own->types, key, LAUNCH_WIDTH, &type) ||
           ks_keys_insert(&own->types, key, &type));
    own->kernels.items[own->kernels.count++] = (ks_operation){
        launch->start, launch->end, (uint32_t)launch->correlation, (unsigned)type, false};
  }
  return true;
}

static bool consume_copies(void *context, void *state, void *records, size_t count) {
  const loader *load = context;
  chunk *own = state;
  own->types.job = load->trace->job;
  own->types.width = COPY_WIDTH;
  KS_TRY(KS_ORDERED_RESERVE(load->model->job, &own->copies, count));
  for (const ks_copy_record *copy = records; count--; copy++) {
    int64_t key[COPY_WIDTH] = {copy->direction << 16 | copy->from << 8 | copy->to, copy->pid,
                               copy->device, copy->stream, top_of(copy->correlation)};
    size_t type;
    KS_TRY(ks_keys_find_of_width(&own->types, key, COPY_WIDTH, &type) ||
           ks_keys_insert(&own->types, key, &type));
    own->copies.items[own->copies.count++] = (sized_copy){
        {copy->start, copy->end, (uint32_t)copy->correlation, (unsigned)type, false}, copy->bytes};
  }
  return true;
}

static ks_operation_type launch_type(const int64_t *key, bool graph) {
  ks_launch launch;
  memcpy((char *)&launch + offsetof(ks_launch, name_ids), key, LAUNCH_WIDTH * sizeof *key);
  ks_operation_type type = {.graph = graph,
                            .id_top = (int32_t)launch.spare,
                            .pid = launch.pid,
                            .device = launch.device,
                            .stream = launch.stream,
                            .registers = launch.registers,
                            .graph_id = launch.graph > 0 ? launch.graph : KS_NULL,
                            .sm_count = launch.sm_count > 0 ? launch.sm_count : KS_NULL};
  memcpy(type.grid, launch.grid, sizeof type.grid);
  memcpy(type.block, launch.block, sizeof type.block);
  memcpy(type.name_ids, launch.name_ids, sizeof type.name_ids);
  if (launch.static_shared < 0 || launch.dynamic_shared < 0 ||
      __builtin_add_overflow(launch.static_shared, launch.dynamic_shared, &type.shared_bytes))
    type.shared_bytes = KS_NULL;
  return type;
}

static ks_operation_type copy_type(const int64_t *key) {
  return (ks_operation_type){.work = KS_COPY,
                             .names = {KS_NO_INDEX, KS_NO_INDEX, KS_NO_INDEX},
                             .direction = (ks_direction)(key[0] >> 16),
                             .from = (ks_memory)(key[0] >> 8 & 0xFF),
                             .to = (ks_memory)(key[0] & 0xFF),
                             .pid = key[1],
                             .device = key[2],
                             .stream = key[3],
                             .id_top = (int32_t)key[4]};
}

static void renumber_kernels(void *records, size_t count, const void *numbers) {
  for (ks_operation *kernel = records; count--; kernel++)
    kernel->type = ((const uint32_t *)numbers)[kernel->type];
}

static void renumber_copies(void *records, size_t count, const void *numbers) {
  for (sized_copy *copy = records; count--; copy++)
    copy->operation.type = ((const uint32_t *)numbers)[copy->operation.type];
}

// Types are numbered as the file has them first, however it was cut into chunks.
static bool finish_chunk(ks_model *model, ks_record_kind kind, ks_keys *known, chunk *own,
                         ks_ordered_chunks *finished) {
  size_t first = model->types.count - known->count;
  uint32_t *numbers = ks_alloc(known->job, own->types.count, sizeof *numbers);
  bool same = true, copies = kind == KS_COPY_RECORDS;
  KS_TRY(numbers);
  for (size_t i = 0, number; i < own->types.count; i++) {
    const int64_t *key = ks_keys_at(&own->types, i);
    KS_TRY(ks_keys_add(known, key, &number) && ks_poll_step(known->job, i));
    if ((first + number) >> KS_TYPE_BITS) return ks_fail_memory(known->job);
    if (first + number == model->types.count)
      KS_TRY(KS_PUSH(model->job, &model->types,
                     copies ? copy_type(key) : launch_type(key, kind == KS_GRAPH_RECORDS)));
    numbers[i] = (uint32_t)(first + number);
    same &= numbers[i] == i;
  }
  if (own->types.job) ks_keys_free(&own->types);
  ks_ordered_chunk ready = copies ? (ks_ordered_chunk){&own->copies, renumber_copies, numbers}
                                  : (ks_ordered_chunk){&own->kernels, renumber_kernels, numbers};
  if (same) ready.renumber = NULL;
  return KS_PUSH(known->job, finished, ready);
}

static bool read_records(loader *load, ks_record_kind kind, ks_record_count *count,
                         ks_ordered_chunks *finished) {
  bool copies = kind == KS_COPY_RECORDS;
  ks_record_scan scan = {.kind = kind,
                         .fields = {KS_DEMANGLED, true, true, true, true, true, true, true, true},
                         .state_size = sizeof(chunk),
                         .consume = copies ? consume_copies : consume_launches,
                         .context = load};
  ks_scanned scanned = {0};
  ks_keys known = {.job = load->trace->job, .width = copies ? COPY_WIDTH : LAUNCH_WIDTH};
  KS_TRY(ks_trace_scan(load->trace, &scan, &scanned));
  count->impossible = scanned.impossible;
  for (size_t i = 0; i < scanned.states.count; i++) {
    chunk *own = scanned.states.items[i];
    count->possible += own->kernels.count + own->copies.count;
    KS_TRY(finish_chunk(load->model, kind, &known, own, finished));
  }
  ks_keys_free(&known);
  return true;
}

const char *ks_launch_name(ks_trace *trace, ks_name_kind kind, int64_t id, bool graph) {
  const char *name;
  if (id == KS_NULL) return graph ? "[CUDA graph]" : "[unnamed kernel]";
  if (graph) return ks_format(trace->job, "[CUDA graph %" PRId64 "]", id);
  if (!ks_trace_text(trace, kind, id, &name)) return NULL;
  return name ? name : ks_format(trace->job, "[unnamed kernel %" PRId64 "]", id);
}

bool ks_kernel_names_load(ks_model *model, ks_trace *trace, ks_name_kind kind) {
  ks_strings *names = &model->names[kind];
  ks_keys ids = {.job = trace->job, .width = 2};
  KS_VECTOR(size_t) name_of = {0};  // by id, since those are not unique to their text
  *names = ks_strings_make(model->lasting);
  for (ks_operation_type *type = model->types.items; type < KS_END(&model->types); type++) {
    if (type->work == KS_COPY) continue;
    int64_t id =
        type->name_ids[type->graph || type->name_ids[kind] == KS_NULL ? KS_DEMANGLED : kind];
    size_t known, number;
    KS_TRY(ks_keys_add(&ids, (int64_t[]){id, type->graph}, &known));
    if (known == name_of.count) {
      const char *name = ks_launch_name(trace, kind, id, type->graph);
      KS_TRY(name && ks_strings_add(names, name, strlen(name), &number) &&
             KS_PUSH(trace->job, &name_of, number) && ks_poll_step(trace->job, known));
    }
    // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): each id has a name
    type->names[kind] = (uint32_t)name_of.items[known];
    if (!type->graph) model->first_graph[kind] = names->all.count;
  }
  ks_keys_free(&ids);
  return true;
}

static bool classify(ks_model *model, ks_job *scratch) {
  const ks_strings *names = &model->names[KS_DEMANGLED];
  ks_category *categories = ks_alloc(scratch, names->all.count, sizeof *categories);
  KS_TRY(categories);
  for (size_t i = 0; i < names->all.count; i++) {
    categories[i] = ks_category_of(model->category_rules, ks_strings_at(names, i));
    KS_TRY(ks_poll_step(scratch, i));
  }
  for (ks_operation_type *type = model->types.items; type < KS_END(&model->types); type++) {
    type->category = categories[type->names[KS_DEMANGLED]];
    type->work = type->category == KS_COMM ? KS_COMMUNICATION : KS_COMPUTE;
  }
  return true;
}

static bool load_kernels(loader *load) {
  ks_model *model = load->model;
  ks_ordered_chunks finished = {0};
  load->trace->database.sql_reason = NULL;
  KS_TRY(read_records(load, KS_KERNEL_RECORDS, &model->kernels, &finished) &&
         read_records(load, KS_GRAPH_RECORDS, &model->graphs, &finished));
  const char *reason = load->trace->database.sql_reason;
  return (!reason || (model->sql_reason = ks_format(model->lasting, "%s", reason))) &&
         KS_ORDERED_GATHER(model->job, &model->operations, &finished) &&
         ks_kernel_names_load(model, load->trace, KS_DEMANGLED) &&
         classify(model, load->trace->job);
}

static bool load_copies(loader *load) {
  ks_model *model = load->model;
  ks_ordered_chunks finished = {0};
  sized_copies all = {0};
  ks_operations operations = {0};
  KS_TRY(read_records(load, KS_COPY_RECORDS, &model->copies, &finished) &&
         KS_ORDERED_GATHER(model->job, &all, &finished) &&
         KS_RESERVE(model->job, &operations, all.count) &&
         KS_RESERVE(model->job, &model->copy_bytes, all.count));
  for (size_t i = 0; i < all.count; i++) {
    operations.items[operations.count++] = all.items[i].operation;
    model->copy_bytes.items[model->copy_bytes.count++] = all.items[i].bytes;
  }
  KS_VECTOR_FREE(model->job, &all);
  return KS_ORDERED_MERGE(model->job, &model->operations, &operations);
}

bool ks_operations_load(ks_model *model, ks_trace *trace, bool kernels) {
  loader load = {model, trace};
  return (!kernels || load_kernels(&load)) && load_copies(&load);
}
