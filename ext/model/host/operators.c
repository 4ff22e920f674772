#include "model/host/operators.h"

#include "names/range_name.h"
#include "trace/packed.h"

_Static_assert(sizeof(ks_range) == sizeof(ks_packed), "one becomes the other in place");

typedef struct {
  ks_job *job;
  ks_trace *trace;
  ks_threads *threads;
  ks_operators *operators;
  ks_keys numbers;  // of operators->all
  ks_text scratch;
  bool has_stacks;  // of modules or frames, which alone need backward calls to be traced back
} operator_reader;

// What calls of one origin share. The source says where the texts after it are.
enum { SOURCE, NAME, SHAPES, VALUES, TYPES, STRIDES, PID, TID, ORIGIN_WIDTH, TEXTS = PID - NAME };
enum { IN_TRACE, IN_CHUNK, IN_RANGE_NAME };

// Of ranges. Until the chunk is finished, a title is the number of an origin.
typedef struct {
  ks_range_list calls;
  ks_keys origins;
  ks_strings texts;
} operator_chunk;

static void start_chunk(const operator_reader *reader, operator_chunk *chunk) {
  if (chunk->origins.job) return;
  chunk->origins = (ks_keys){.job = reader->trace->job, .width = ORIGIN_WIDTH};
  chunk->texts = ks_strings_make(reader->trace->job);
}

static bool keep_in_chunk(operator_chunk *chunk, ks_slice text, int64_t *id) {
  size_t number;
  if (!text.bytes) return true;
  KS_TRY(ks_strings_add(&chunk->texts, text.bytes, text.size, &number));
  *id = (int64_t)number;
  return true;
}

static bool consume_ranges(void *context, void *state, void *records, size_t count) {
  const operator_reader *reader = context;
  operator_chunk *chunk = state;
  start_chunk(reader, chunk);
  for (const ks_range_record *range = records; count--; range++) {
    int64_t key[] = {IN_RANGE_NAME, range->name, KS_NULL,    KS_NULL,
                     KS_NULL,       KS_NULL,     range->pid, range->tid};
    if (range->name == KS_NULL) {
      ks_slice name, shapes;
      if (!range->text.bytes || !ks_range_is_operator(range->text, &name, &shapes)) continue;
      key[SOURCE] = IN_CHUNK;
      KS_TRY(keep_in_chunk(chunk, name, &key[NAME]) && keep_in_chunk(chunk, shapes, &key[SHAPES]));
    }
    size_t origin;
    int64_t end = range->end == KS_NULL ? KS_UNCLOSED : range->end;
    KS_TRY(ks_keys_add_of_width(&chunk->origins, key, ORIGIN_WIDTH, &origin) &&
           KS_PUSH(reader->job, &chunk->calls, (ks_range){range->start, end, (uint32_t)origin, 0}));
  }
  return true;
}

static bool add_text(operator_reader *reader, ks_slice text, uint32_t *number) {
  size_t found = KS_NO_INDEX;
  if (text.bytes) KS_TRY(ks_strings_add(&reader->operators->texts, text.bytes, text.size, &found));
  *number = (uint32_t)found;
  return true;
}

// Spaced as PyTorch prints it, whoever wrote the file.
static bool add_shapes(operator_reader *reader, ks_slice shapes, uint32_t *number) {
  ks_text *even = &reader->scratch;
  even->size = 0;
  for (size_t i = 0; i < shapes.size; i++) {
    if (shapes.bytes[i] > ' ') ks_text_add(even, shapes.bytes + i, 1);
    if (shapes.bytes[i] == ',') ks_text_add(even, " ", 1);
  }
  reader->operators->has_shapes |= even->size > 0;
  return ks_job_ok(reader->job) &&
         add_text(reader, (ks_slice){even->size ? even->bytes : NULL, even->size}, number);
}

// In the order of a ks_operator. A range that is no operator's has no name.
static bool find_texts(const operator_reader *reader, const operator_chunk *chunk,
                       const int64_t *origin, ks_slice texts[TEXTS]) {
  bool of_range = origin[SOURCE] == IN_RANGE_NAME;
  for (int i = 0; i < TEXTS; i++) {
    const char *text = NULL;
    if (origin[SOURCE] != IN_CHUNK) {
      KS_TRY(ks_trace_text(reader->trace, of_range ? KS_RANGE_NAME : KS_DETAIL_TEXT,
                           origin[NAME + i], &text));
    } else if (origin[NAME + i] != KS_NULL) {
      text = ks_strings_at(&chunk->texts, (size_t)origin[NAME + i]);
    }
    texts[i] = (ks_slice){text, text ? strlen(text) : 0};
  }
  if (of_range && texts[0].bytes) (void)ks_range_is_operator(texts[0], &texts[0], &texts[1]);
  return true;
}

static bool resolve(operator_reader *reader, const operator_chunk *chunk, const int64_t *origin,
                    ks_range *call) {
  ks_operators *operators = reader->operators;
  ks_slice texts[TEXTS];
  ks_operator op;
  size_t number;
  call->title = KS_NO_INDEX;
  KS_TRY(find_texts(reader, chunk, origin, texts));
  if (!texts[0].bytes) return true;
  KS_TRY(add_text(reader, texts[0], &op.name) && add_shapes(reader, texts[1], &op.shapes) &&
         add_text(reader, texts[2], &op.values) && add_text(reader, texts[3], &op.types) &&
         add_text(reader, texts[4], &op.strides) &&
         ks_keys_add(&reader->numbers,
                     (int64_t[]){op.name, op.shapes, op.values, op.types, op.strides}, &number));
  call->title = (uint32_t)number;
  return (number < operators->all.count || KS_PUSH(reader->job, &operators->all, op)) &&
         ks_threads_add(reader->threads, origin[PID], origin[TID], &call->thread);
}

static bool finish_chunk(operator_reader *reader, operator_chunk *chunk) {
  ks_job *job = reader->trace->job;
  ks_range *resolved = ks_alloc(job, chunk->origins.count, sizeof *resolved);
  KS_TRY(resolved);
  for (size_t i = 0; i < chunk->origins.count; i++)
    KS_TRY(resolve(reader, chunk, ks_keys_at(&chunk->origins, i), &resolved[i]) &&
           ks_poll_step(job, i));
  size_t kept = 0;
  for (const ks_range *call = chunk->calls.items; call < KS_END(&chunk->calls); call++) {
    ks_range own = resolved[call->title];
    if (own.title != KS_NO_INDEX)
      chunk->calls.items[kept++] = (ks_range){call->start, call->end, own.title, own.thread};
  }
  chunk->calls.count = kept;
  return true;
}

static bool read_ranges(operator_reader *reader, int64_t *last_time) {
  ks_record_scan scan = {.kind = KS_RANGE_RECORDS,
                         .state_size = sizeof(operator_chunk),
                         .consume = consume_ranges,
                         .context = reader};
  ks_scanned scanned = {.last_time = INT64_MIN};
  ks_ordered_chunks finished = {0};
  KS_TRY(ks_trace_scan(reader->trace, &scan, &scanned));
  for (size_t i = 0; i < scanned.states.count; i++) {
    operator_chunk *chunk = scanned.states.items[i];
    KS_TRY(finish_chunk(reader, chunk) &&
           KS_PUSH(reader->trace->job, &finished, (ks_ordered_chunk){.vector = &chunk->calls}));
  }
  *last_time = scanned.last_time;
  return KS_ORDERED_GATHER(reader->job, &reader->operators->calls.all, &finished);
}

typedef struct {
  uint32_t title, thread;
  int64_t sequence_top, forward_thread;
  bool module;
} operator_form;

static operator_form *read_forms(operator_reader *reader, const ks_packed_records *packed) {
  ks_job *job = reader->trace->job;
  operator_form *forms = ks_alloc(job, packed->forms.count, sizeof *forms);
  for (size_t i = 0; forms && i < packed->forms.count; i++) {
    ks_operator_record op;
    ks_range call = {0};
    ks_form_get(packed, i, &op);
    int64_t origin[] = {IN_TRACE, op.name,    op.shapes, op.values,
                        op.types, op.strides, op.pid,    op.tid};
    if (!resolve(reader, NULL, origin, &call) || !ks_poll_step(job, i)) return NULL;
    forms[i] = (operator_form){call.title, call.thread, op.sequence, op.forward_thread, op.module};
    reader->has_stacks |= op.module;
  }
  return forms;
}

// The records become the calls, where they lie.
static bool read_records(operator_reader *reader, ks_packed_records *packed,
                         ks_autograd_marks *marks) {
  ks_operators *operators = reader->operators;
  const operator_form *forms = read_forms(reader, packed);
  KS_TRY(forms);
  ks_keys_free(&packed->forms);
  const ks_packed_list records = packed->all;
  ks_range *calls = (ks_range *)records.items;
  size_t kept = 0;
  for (size_t i = 0; i < records.count; i++) {
    ks_packed record = records.items[i];
    const operator_form *form = &forms[record.form];
    ks_range call = {record.start, record.end, form->title, form->thread};
    if (call.title == KS_NO_INDEX) continue;
    if (!form->module) calls[kept++] = call;
    if (!reader->has_stacks || (!form->module && form->sequence_top == KS_NULL)) continue;
    call.title = operators->all.items[call.title].name;
    KS_TRY(KS_PUSH(reader->job, marks,
                   (ks_autograd_mark){call, form->sequence_top + record.id, form->forward_thread}));
  }
  operators->calls.all = (ks_range_list){calls, kept, records.count};
  return true;
}

bool ks_operators_read(ks_operators *operators, ks_trace *trace, ks_threads *threads,
                       const ks_ranges *ranges) {
  ks_job *job = threads->keys.job;
  *operators = (ks_operators){.texts = ks_strings_make(trace->keep), .last_time = INT64_MIN};
  operator_reader reader = {job,
                            trace,
                            threads,
                            operators,
                            {.job = trace->job, .width = TEXTS},
                            {.job = trace->job},
                            trace->traced_frames > 0};
  ks_packed_records packed;
  return ks_trace_pack(trace, KS_OPERATOR_RECORDS, job, &packed) &&
         (packed.all.count || packed.impossible || !ranges->marks_operators
              ? read_records(&reader, &packed, &operators->marks)
              : read_ranges(&reader, &operators->last_time));
}

bool ks_operators_arrange(ks_operators *operators, const ks_threads *threads) {
  ks_job *job = threads->keys.job;
  operators->indexed = operators->calls.all.count;
  return ks_ranges_settle(&operators->calls, job, operators->last_time) &&
         ks_range_index_make(&operators->index, job, &operators->calls, threads, false) &&
         ks_modules_find(&operators->modules, &operators->marks, &operators->texts, threads);
}

static bool is_before(const void *wanted, size_t position) {
  const ks_key_search *search = wanted;
  return search->members[position] < search->wanted;
}

uint32_t ks_operator_caller(const ks_operators *operators, uint32_t call) {
  enum { MOST_CAPTURED_READ = 4096 };  // more than one operator of a model calls
  const ks_range *all = operators->calls.all.items, *own = &all[call];
  const ks_range_index *index = &operators->index;
  if (call < operators->indexed) {
    size_t position = ks_partition_search(&index->groups, own->thread, is_before,
                                          &(ks_key_search){index->groups.members, .wanted = call},
                                          &(ks_hints){0});
    return ks_range_index_at(index, ks_range_index_outer(index, own->thread, position, own->end));
  }
  for (uint32_t other = call; other-- > operators->indexed && call - other < MOST_CAPTURED_READ;) {
    if (all[other].start == KS_REPLAYED_AT || all[other].start > all[other + 1].start) break;
    if (all[other].thread == own->thread && all[other].end >= own->end) return other;
  }
  return KS_NO_INDEX;
}

static bool is_of_aten(const ks_operators *operators, uint32_t call) {
  return call != KS_NO_INDEX &&
         strncmp(ks_operator_call_name(operators, call), "aten::", strlen("aten::")) == 0;
}

uint32_t ks_operator_called(const ks_operators *operators, uint32_t call) {
  enum { DEEPEST = 16 };
  uint32_t outer = call;
  for (int depth = 0; depth < DEEPEST && is_of_aten(operators, outer); depth++)
    outer = ks_operator_caller(operators, call = outer);
  return call;
}
