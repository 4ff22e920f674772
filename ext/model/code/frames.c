#include "model/code/frames.h"

#include "model/code/native.h"
#include "model/code/samples.h"

// What records of one origin share.
enum { SOURCE, NAME, FILE_NAME, LINE, VARIABLE, STACK, PID, TID, ORIGIN_WIDTH };

// In the order in which the layers count.
enum { TRACED, PYTHON_CALLS, BACKTRACES, CPU_CALLS, PYTHON_NEARBY, CPU_NEARBY };

// A framework's kernel is launched from many places, so a few samples may have met only one.
enum { FEWEST_PYTHON_VOTES = 5 };

// Until the chunk is finished, a title is the number of an origin.
typedef struct {
  ks_range_list ranges;
  ks_keys origins;
} chunk;

// What a title means, beside its entry.
typedef struct {
  ks_code_source source;
  uint32_t place;        // of a directive: its frame without a variable
  const char *variable;  // or NULL
} meaning;

typedef struct {
  ks_job *job;
  ks_model *model;
  ks_trace *trace;
  ks_code *code;
  ks_keys titles;  // an origin without its thread
  KS_VECTOR(ks_stack_entry) entries;
  KS_VECTOR(meaning) meanings;
  bool has_backtraces;
  ks_native_stacks backtraces;
  ks_text label;
  ks_ranges traced, python_samples, backtraced;
  ks_stack_line lines[KS_CODE_LAYERS];
} loader;

static bool consume(void *context, void *state, void *records, size_t count) {
  ks_job *job = ((const loader *)context)->job;
  chunk *own = state;
  own->origins.job = job;
  own->origins.width = ORIGIN_WIDTH;
  for (const ks_code_record *row = records; count--; row++) {
    size_t origin;
    KS_TRY(ks_keys_add(&own->origins,
                       (int64_t[]){row->source, row->name, row->file, row->line, row->variable,
                                   row->stack, row->pid, row->tid},
                       &origin) &&
           KS_PUSH(job, &own->ranges, (ks_range){row->start, row->end, (uint32_t)origin, 0}));
  }
  return true;
}

static bool name_frame(loader *all, ks_source_frame frame, const char *variable, uint32_t *number) {
  all->label.size = 0;
  ks_frame_label(&all->label, frame);
  if (variable) ks_text_printf(&all->label, " (%s)", variable);
  return ks_text_finish(&all->label) &&
         ks_stacks_name(&all->code->stacks, (ks_slice){all->label.bytes, all->label.size}, number);
}

// KS_NO_INDEX for a framework's.
static bool name_python_frame(loader *all, ks_slice text, uint32_t *number) {
  ks_source_frame frame;
  *number = KS_NO_INDEX;
  return !ks_python_frame_read(text, &frame) ||
         ks_is_python_framework(all->trace->connection->framework, frame) ||
         name_frame(all, frame, NULL, number);
}

static bool stack_python_frames(loader *all, ks_slice text, uint32_t *stack) {
  *stack = KS_NO_INDEX;
  for (size_t start = text.size, end = start; end; end = start -= start > 0) {
    uint32_t frame;
    while (start && text.bytes[start - 1] != ';') start--;
    KS_TRY(name_python_frame(all, (ks_slice){text.bytes + start, end - start}, &frame) &&
           (frame == KS_NO_INDEX || ks_stacks_push(&all->code->stacks, stack, frame)) &&
           ks_poll(all->job));
  }
  return true;
}

static bool read_directive(loader *all, const int64_t *origin, ks_slice function, meaning *own,
                           ks_stack_entry *entry) {
  const char *file, *variable;
  KS_TRY(ks_trace_text(all->trace, KS_CODE_TEXT, origin[FILE_NAME], &file) &&
         ks_trace_text(all->trace, KS_CODE_TEXT, origin[VARIABLE], &variable));
  ks_source_frame frame = {ks_slice_of(file ? file : ""), origin[LINE], function};
  all->code->languages |= KS_IN_OPENACC | (ks_is_fortran_file(frame.file) ? KS_IN_FORTRAN : 0);
  own->variable = variable && *variable ? variable : NULL;
  return name_frame(all, frame, NULL, &own->place) &&
         name_frame(all, frame, own->source == KS_TRANSFER ? own->variable : NULL, &entry->number);
}

static bool read_backtrace(loader *all, int64_t id, uint32_t *stack) {
  if (!all->has_backtraces)
    KS_TRY(ks_native_stacks_read(&all->backtraces, all->job, all->model, all->trace,
                                 KS_BACKTRACE_RECORDS));
  all->has_backtraces = true;
  *stack = ks_native_stack_of(&all->backtraces, id);
  return true;
}

static bool add_title(loader *all, const int64_t *origin) {
  const char *name;
  KS_TRY(ks_trace_text(all->trace, KS_CODE_TEXT, origin[NAME], &name));
  ks_slice text = ks_slice_of(name ? name : "");
  meaning own = {.source = (ks_code_source)origin[SOURCE]};
  ks_stack_entry entry = {KS_ONE_FRAME, KS_NO_INDEX};
  if (own.source <= KS_PYTHON_SAMPLE) all->code->languages |= KS_IN_PYTHON;
  if (own.source == KS_PYTHON_CALL) {
    all->code->has_first_lines = true;
    KS_TRY(name_python_frame(all, text, &entry.number));
  } else if (own.source <= KS_PYTHON_SAMPLE) {
    entry.kind = own.source == KS_PYTHON_STACK ? KS_EVERY_STACK : KS_WHOLE_STACK;
    KS_TRY(stack_python_frames(all, text, &entry.number));
  } else if (own.source == KS_BACKTRACE) {
    entry.kind = KS_WHOLE_STACK;
    KS_TRY(read_backtrace(all, origin[STACK], &entry.number));
  } else {
    KS_TRY(read_directive(all, origin, text, &own, &entry));
  }
  return KS_PUSH(all->job, &all->entries, entry) && KS_PUSH(all->job, &all->meanings, own);
}

static bool resolve(loader *all, const int64_t *origin, ks_range *range) {
  size_t title;
  KS_TRY(ks_keys_add(&all->titles, origin, &title));
  range->title = (uint32_t)title;
  return (title < all->entries.count || add_title(all, origin)) &&
         ks_threads_add(&all->model->host.threads, origin[PID], origin[TID], &range->thread);
}

// Those that are traced stay in the chunk's own list, since they may be millions.
static bool finish_chunk(loader *all, chunk *own) {
  ks_range *resolved = ks_alloc(all->job, own->origins.count, sizeof *resolved);
  KS_TRY(resolved);
  for (size_t i = 0; i < own->origins.count; i++)
    KS_TRY(resolve(all, ks_keys_at(&own->origins, i), &resolved[i]) && ks_poll_step(all->job, i));
  size_t kept = 0;
  for (size_t i = 0; i < own->ranges.count; i++) {
    ks_range range = own->ranges.items[i];
    range.thread = resolved[range.title].thread;
    range.title = resolved[range.title].title;
    ks_code_source source = all->meanings.items[range.title].source;
    if (source == KS_PYTHON_SAMPLE) {
      KS_TRY(KS_PUSH(all->job, &all->python_samples.all, range));
    } else if (all->entries.items[range.title].number == KS_NO_INDEX) {
      continue;
    } else if (source == KS_BACKTRACE) {
      KS_TRY(KS_PUSH(all->job, &all->backtraced.all, range));
    } else {
      own->ranges.items[kept++] = range;
    }
  }
  own->ranges.count = kept;
  return KS_ORDERED_MERGE(all->job, &all->traced.all, &own->ranges);
}

// A clause's variable is named where its memory is created, just before the copy.
static bool name_transfers(loader *all) {
  const meaning **created =
      (const meaning **)ks_alloc(all->job, all->model->host.threads.all.count, sizeof *created);
  ks_keys named = {.job = all->job, .width = 1};  // by the title that has the variable
  size_t first = all->entries.count, number;
  KS_TRY(created);
  for (ks_range *range = all->traced.all.items; range < KS_END(&all->traced.all); range++) {
    const meaning *own = &all->meanings.items[range->title], *before = created[range->thread];
    bool is_instant = range->start == range->end;
    if (own->variable || !is_instant) created[range->thread] = is_instant ? own : NULL;
    if (own->source != KS_TRANSFER || own->variable || !before || before->place != own->place)
      continue;
    KS_TRY(ks_keys_add(&named, &(int64_t){before - all->meanings.items}, &number));
    range->title = (uint32_t)(first + number);
    if (range->title < all->entries.count) continue;
    ks_stack_entry entry = {KS_ONE_FRAME, 0};
    ks_source_frame place = {.line = KS_NULL,
                             .function = all->code->stacks.frames.all.items[own->place]};
    KS_TRY(name_frame(all, place, before->variable, &entry.number) &&
           KS_PUSH(all->job, &all->entries, entry));
  }
  return true;
}

// Every module's function is called forward. It is the first that a module's call enters.
static bool find_classes(loader *all) {
  static const char several[] = "";
  const ks_modules *modules = &all->model->host.operators.modules;
  ks_code *code = all->code;
  int64_t *last_starts =
      ks_alloc(all->job, all->model->host.threads.all.count, sizeof *last_starts);
  uint32_t hint = 0, end_hint = 0;
  KS_TRY(last_starts);
  while (code->stacks.classes.count < code->stacks.frames.all.count)
    KS_TRY(KS_PUSH(all->model->job, &code->stacks.classes, NULL));
  for (const ks_range *call = all->traced.all.items; call < KS_END(&all->traced.all); call++) {
    ks_stack_entry entry = all->entries.items[call->title];
    int64_t last_start = last_starts[call->thread];
    last_starts[call->thread] = call->start;
    ks_slice label =
        entry.kind == KS_ONE_FRAME ? code->stacks.frames.all.items[entry.number] : (ks_slice){0};
    if (!ks_slice_take_end(&label, " forward")) continue;
    uint32_t module =
        ks_stack_line_at(&modules->line, call->thread, call->start, &hint, &(int64_t){0});
    if (module == KS_NO_INDEX ||
        ks_stack_line_entry(&modules->line, &modules->stacks, call->thread, hint) < last_start)
      continue;
    // A coarse clock can start the first child's call at the same time.
    uint32_t at_end =
        ks_stack_line_at(&modules->line, call->thread, call->end - 1, &end_hint, &(int64_t){0});
    module = ks_stacks_common(&modules->stacks, module, at_end);
    if (module == KS_NO_INDEX) continue;
    const char *class = ks_stack_name(&modules->stacks, ks_stack_pooled(&modules->stacks, module));
    const char **known = &code->stacks.classes.items[entry.number];
    *known = !*known || *known == class ? class : several;
  }
  for (const char **class = code->stacks.classes.items; class < KS_END(&code->stacks.classes);
       class ++) {
    if (*class == several) *class = NULL;
  }
  return ks_poll(all->job);
}

static bool make_line(loader *all, ks_ranges *ranges, const ks_backward_calls *backward,
                      size_t layer) {
  return ks_stack_line_make(&all->lines[layer], &all->code->stacks, &ranges->all,
                            all->entries.items, backward, all->model->host.threads.all.count);
}

static bool order(loader *all, ks_ranges *ranges) {
  ks_range_list unordered = ranges->all;
  ranges->all = (ks_range_list){0};
  return KS_ORDERED_MERGE(all->job, &ranges->all, &unordered) &&
         ks_ranges_settle(ranges, all->job, 0);
}

static bool read_records(loader *all) {
  ks_record_scan scan = {
      .kind = KS_CODE_RECORDS, .state_size = sizeof(chunk), .consume = consume, .context = all};
  ks_scanned scanned = {0};
  KS_TRY(ks_trace_scan(all->trace, &scan, &scanned));
  for (size_t i = 0; i < scanned.states.count; i++)
    KS_TRY(finish_chunk(all, scanned.states.items[i]));
  return order(all, &all->traced) && order(all, &all->backtraced) &&
         order(all, &all->python_samples) &&
         (!(all->code->languages & KS_IN_OPENACC) || name_transfers(all)) &&
         (!all->code->has_first_lines || find_classes(all)) &&
         make_line(all, &all->traced, &all->model->host.operators.modules.backward, TRACED) &&
         make_line(all, &all->backtraced, NULL, BACKTRACES) &&
         ks_samples_spread(all->model, all->job,
                           (ks_stack_samples){all->python_samples.all, all->entries.items},
                           &all->lines[PYTHON_CALLS], &all->lines[PYTHON_NEARBY]);
}

static bool read_cpu_samples(loader *all) {
  const ks_calls *taken = &all->model->host.cpu_samples;
  ks_native_stacks stacks;
  if (!taken->all.count) return true;
  KS_TRY(ks_native_stacks_read(&stacks, all->job, all->model, all->trace, KS_FRAME_RECORDS));
  if (!stacks.count) return true;
  ks_stack_entry *entries = ks_alloc(all->job, taken->all.count, sizeof *entries);
  ks_stack_samples samples = {.entries = entries};
  KS_TRY(entries && KS_RESERVE(all->job, &samples.all, taken->all.count));
  for (uint32_t i = 0; i < taken->all.count; i++) {
    const ks_api_call *sample = &taken->all.items[i];
    entries[i] =
        (ks_stack_entry){KS_WHOLE_STACK, ks_native_stack_of(&stacks, ks_call_id(taken, i))};
    samples.all.items[samples.all.count++] =
        (ks_range){sample->start, sample->start, i, sample->thread};
  }
  return ks_samples_spread(all->model, all->job, samples, &all->lines[CPU_CALLS],
                           &all->lines[CPU_NEARBY]);
}

static bool make_types(loader *all) {
  size_t count = all->model->types.count;
  if (all->code->of_type) return true;
  KS_TRY(all->code->of_type = ks_alloc(all->model->job, count, sizeof(ks_type_code)));
  for (size_t i = 0; i < count; i++) all->code->of_type[i].stack = KS_NO_INDEX;
  return true;
}

static bool read_kernel_names(loader *all) {
  const ks_strings *names = &all->model->names[KS_DEMANGLED];
  uint32_t *stacks = ks_alloc(all->job, names->all.count, sizeof *stacks);
  KS_TRY(stacks);
  for (size_t i = 0; i < names->all.count; i++) {
    ks_source_frame directive;
    uint32_t frame;
    stacks[i] = KS_NO_INDEX;
    if (ks_directive_of_kernel(all->job, ks_strings_at(names, i), &directive,
                               &all->code->languages))
      KS_TRY(make_types(all) && name_frame(all, directive, NULL, &frame) &&
             ks_stacks_push(&all->code->stacks, &stacks[i], frame));
    KS_TRY(ks_poll_step(all->job, i));
  }
  for (size_t i = 0; all->code->of_type && i < all->model->types.count; i++) {
    uint32_t name = all->model->types.items[i].names[KS_DEMANGLED];
    if (name != KS_NO_INDEX)
      all->code->of_type[i] = (ks_type_code){stacks[name], stacks[name] != KS_NO_INDEX};
  }
  return ks_job_ok(all->job);
}

static bool load(loader *all) {
  KS_TRY(read_records(all) && read_cpu_samples(all) && read_kernel_names(all));
  bool seen_in_calls = false;
  for (size_t i = 0; i < KS_CODE_LAYERS; i++) {
    if (!all->lines[i].thread_count) continue;
    ks_code_evidence evidence = i == TRACED      ? KS_TRACED
                                : i <= CPU_CALLS ? KS_SEEN_IN_CALL
                                                 : KS_SEEN_NEARBY;
    all->code->layers[all->code->layer_count++] = (ks_code_layer){all->lines[i], evidence};
    seen_in_calls |= evidence == KS_SEEN_IN_CALL;
  }
  return !seen_in_calls ||
         (make_types(all) &&
          ks_samples_extend_to_kernels(all->model, all->job,
                                       all->python_samples.all.count ? FEWEST_PYTHON_VOTES : 1));
}

bool ks_frames_load(ks_model *model, ks_trace *trace) {
  ks_job scratch;
  ks_job_init_child(&scratch, trace->job);
  loader all = {&scratch,
                model,
                trace,
                &model->host.code,
                .titles = {.job = &scratch, .width = PID},
                .label = {.job = &scratch}};
  bool loaded = load(&all);
  ks_job_release(&scratch);
  return loaded;
}
