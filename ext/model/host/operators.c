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

// Those of a ks_operator, in its order.
enum { TEXTS = 5 };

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

static bool add_operator(operator_reader *reader, const ks_slice texts[TEXTS], uint32_t *title) {
  ks_operators *operators = reader->operators;
  ks_operator op;
  size_t number;
  KS_TRY(add_text(reader, texts[0], &op.name) && add_shapes(reader, texts[1], &op.shapes) &&
         add_text(reader, texts[2], &op.values) && add_text(reader, texts[3], &op.types) &&
         add_text(reader, texts[4], &op.strides) &&
         ks_keys_add(&reader->numbers,
                     (int64_t[]){op.name, op.shapes, op.values, op.types, op.strides}, &number));
  *title = (uint32_t)number;
  return number < operators->all.count || KS_PUSH(reader->job, &operators->all, op);
}

static bool read_titles(operator_reader *reader, const ks_ranges *ranges) {
  ks_job *job = reader->trace->job;
  uint32_t *of_title = ks_alloc(job, ranges->titles.count, sizeof *of_title);
  KS_TRY(reader->operators->of_title = of_title);
  for (size_t i = 0; i < ranges->titles.count; i++) {
    ks_slice name = ranges->names.all.items[ranges->titles.items[i].name], texts[TEXTS] = {0};
    of_title[i] = KS_NO_INDEX;
    if (!ranges->titles.items[i].of_operator) continue;
    // Without shapes, only its counters told, and the name has lost those.
    if (!ks_range_is_operator(name, &texts[0], &texts[1])) texts[0] = name;
    KS_TRY(add_operator(reader, texts, &of_title[i]) && ks_poll_step(job, i));
  }
  return true;
}

static bool take_ranges(ks_operators *operators, ks_job *job, const ks_ranges *ranges) {
  ks_range_list *calls = &operators->calls.all;
  KS_TRY(KS_RESERVE(job, calls, ranges->all.count));
  for (const ks_range *range = ranges->all.items; range < KS_END(&ranges->all); range++) {
    uint32_t title = operators->of_title[range->title];
    if (title != KS_NO_INDEX)
      calls->items[calls->count++] = (ks_range){range->start, range->end, title, range->thread};
  }
  operators->of_title = NULL;
  return KS_VECTOR_TRIM(job, calls);
}

typedef struct {
  uint32_t title, thread;
  int64_t sequence_top, forward_thread;
  bool module;
} operator_form;

// A record with no name has no title.
static bool read_form(operator_reader *reader, const ks_operator_record *op, operator_form *form) {
  const int64_t ids[TEXTS] = {op->name, op->shapes, op->values, op->types, op->strides};
  ks_slice texts[TEXTS];
  for (int i = 0; i < TEXTS; i++) {
    const char *text;
    KS_TRY(ks_trace_text(reader->trace, KS_DETAIL_TEXT, ids[i], &text));
    texts[i] = (ks_slice){text, text ? strlen(text) : 0};
  }
  *form = (operator_form){KS_NO_INDEX, 0, op->sequence, op->forward_thread, op->module};
  reader->has_stacks |= op->module;
  return !texts[0].bytes || (add_operator(reader, texts, &form->title) &&
                             ks_threads_add(reader->threads, op->pid, op->tid, &form->thread));
}

static operator_form *read_forms(operator_reader *reader, const ks_packed_records *packed) {
  ks_job *job = reader->trace->job;
  operator_form *forms = ks_alloc(job, packed->forms.count, sizeof *forms);
  for (size_t i = 0; forms && i < packed->forms.count; i++) {
    ks_operator_record op;
    ks_form_get(packed, i, &op);
    if (!read_form(reader, &op, &forms[i]) || !ks_poll_step(job, i)) return NULL;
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
  *operators = (ks_operators){.texts = ks_strings_make(trace->keep)};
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
              : read_titles(&reader, ranges));
}

bool ks_operators_arrange(ks_operators *operators, const ks_threads *threads,
                          const ks_ranges *ranges) {
  ks_job *job = threads->keys.job;
  KS_TRY(operators->of_title ? take_ranges(operators, job, ranges)
                             : ks_ranges_settle(&operators->calls, job, INT64_MIN));
  operators->indexed = operators->calls.all.count;
  return ks_range_index_make(&operators->index, job, &operators->calls, threads, false) &&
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
