#include "model/code/native.h"

#include "util/sort.h"

typedef struct {
  int64_t stack;
  uint32_t depth, function;
} frame_row;

typedef KS_VECTOR(frame_row) frame_rows;

// Until the chunk is named, a row's function is a number among `functions`.
typedef struct {
  frame_rows rows;
  ks_keys functions;  // the ids of a symbol and a module
} chunk;

typedef struct {
  ks_job *job;
  ks_model *model;
  ks_trace *trace;
  ks_strings kernels;  // their functions, once any function is the program's
  ks_keys functions;
  KS_VECTOR(uint32_t) frames;  // by function; KS_NO_INDEX for a library's
  frame_rows rows;
} reader;

static bool consume(void *context, void *state, void *records, size_t count) {
  ks_job *job = ((const reader *)context)->job;
  chunk *own = state;
  own->functions.job = job;
  own->functions.width = 2;
  for (const ks_frame_record *row = records; count--; row++) {
    size_t function;
    if (row->symbol == KS_NULL || row->stack == KS_NULL || row->depth < 0) continue;
    KS_TRY(ks_keys_add(&own->functions, (int64_t[]){row->symbol, row->module}, &function) &&
           KS_PUSH(job, &own->rows,
                   (frame_row){row->stack, (uint32_t)row->depth, (uint32_t)function}));
  }
  return true;
}

// The host has a stub of each kernel's name, which only launches it.
static bool is_stub(reader *all, ks_slice function, bool *is_so) {
  const ks_strings *names = &all->model->names[KS_DEMANGLED];
  size_t number;
  for (size_t i = all->kernels.all.count ? names->all.count : 0; i < names->all.count; i++) {
    const char *name = ks_qualified_name(all->job, ks_strings_at(names, i));
    KS_TRY(ks_poll(all->job) && ks_strings_add(&all->kernels, name, strlen(name), &number));
  }
  *is_so = ks_strings_find(&all->kernels, function.bytes, function.size, &number);
  return true;
}

static bool name_function(reader *all, const int64_t ids[2], uint32_t *frame) {
  ks_code *code = &all->model->host.code;
  const char *symbol, *module, *rules = all->trace->connection->framework;
  bool skipped = false;
  *frame = KS_NO_INDEX;
  KS_TRY(ks_trace_text(all->trace, KS_SYMBOL_NAME, ids[0], &symbol) &&
         ks_trace_text(all->trace, KS_MODULE_NAME, ids[1], &module));
  if (!symbol || !*symbol) return true;
  ks_source_frame own = {ks_slice_of(module ? module : ""), KS_NULL,
                         ks_slice_of(ks_qualified_name(all->job, symbol))};
  if (ks_is_python_interpreter(own.file)) code->languages |= KS_IN_PYTHON;
  if (ks_slice_is(own.function, "MAIN_") || ks_slice_is(own.function, "MAIN__"))
    code->languages |= KS_IN_FORTRAN;
  if (!own.function.size || ks_is_native_framework(rules, own)) return ks_job_ok(all->job);
  return is_stub(all, own.function, &skipped) &&
         (skipped || ks_stacks_name(&code->stacks, own.function, frame));
}

static bool take_chunk(reader *all, chunk *own) {
  uint32_t *frames = ks_alloc(all->job, own->functions.count, sizeof *frames);
  KS_TRY(frames);
  for (size_t i = 0, number; i < own->functions.count; i++) {
    const int64_t *ids = ks_keys_at(&own->functions, i);
    KS_TRY(ks_keys_add(&all->functions, ids, &number) && ks_poll_step(all->job, i));
    if (number == all->frames.count)
      KS_TRY(name_function(all, ids, &frames[i]) && KS_PUSH(all->job, &all->frames, frames[i]));
    frames[i] = all->frames.items[number];
  }
  for (frame_row *row = own->rows.items; row < KS_END(&own->rows); row++) {
    if ((row->function = frames[row->function]) != KS_NO_INDEX)
      KS_TRY(KS_PUSH(all->job, &all->rows, *row));
  }
  KS_VECTOR_FREE(all->job, &own->rows);
  return true;
}

static int compare_rows(const void *left, const void *right, void *context) {
  (void)context;
  const frame_row *a = left, *b = right;
  return a->stack != b->stack ? KS_COMPARE(a->stack, b->stack) : KS_COMPARE(b->depth, a->depth);
}

bool ks_native_stacks_read(ks_native_stacks *stacks, ks_job *job, ks_model *model, ks_trace *trace,
                           ks_record_kind kind) {
  reader all = {job, model, trace, ks_strings_make(job), .functions = {.job = job, .width = 2}};
  ks_record_scan scan = {
      .kind = kind, .state_size = sizeof(chunk), .consume = consume, .context = &all};
  ks_scanned scanned = {0};
  *stacks = (ks_native_stacks){0};
  KS_TRY(ks_trace_scan(trace, &scan, &scanned));
  for (size_t i = 0; i < scanned.states.count; i++)
    KS_TRY(take_chunk(&all, scanned.states.items[i]));
  KS_TRY(ks_sort(job, all.rows.items, all.rows.count, sizeof(frame_row), compare_rows, NULL));
  for (size_t i = 0; i < all.rows.count; i++) {
    const frame_row *row = &all.rows.items[i];
    if (!i || row->stack != row[-1].stack)
      KS_TRY(KS_PUSH(job, stacks, (ks_native_stack){row->stack, KS_NO_INDEX}));
    KS_TRY(ks_stacks_push(&model->host.code.stacks, &stacks->items[stacks->count - 1].stack,
                          row->function) &&
           ks_poll_step(job, i));
  }
  return true;
}
