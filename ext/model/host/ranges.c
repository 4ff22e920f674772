#include "model/host/ranges.h"

#include "names/range_name.h"
#include "util/sort.h"

typedef struct {
  ks_job *job;
  ks_trace *trace;
  ks_threads *threads;
  ks_ranges *ranges;
  bool raw_names, own_threads;
  ks_keys titles;   // by name and domain
  ks_text scratch;  // for the thread that reads the file
} range_reader;

// What ranges of one origin share.
// TEXT is twice its number in the chunk, plus 1 if it had counters.
enum { NAME, TEXT, DOMAIN_ID, PID, TID, ORIGIN_WIDTH };

// Until the chunk is finished, a range's title is the number of its origin.
typedef struct {
  ks_range_list ranges;
  ks_keys origins;
  ks_strings texts;
  ks_text scratch;
} range_chunk;

static bool add_range(const range_reader *reader, range_chunk *chunk,
                      const ks_range_record *record) {
  int64_t origin[ORIGIN_WIDTH] = {record->name, KS_NULL, record->domain, record->pid, record->tid};
  // A range that another thread closes is no thread's own.
  if (record->crosses_threads && reader->own_threads) origin[TID] = KS_NULL;
  size_t number;
  if (record->name == KS_NULL && record->text.bytes) {
    // Stripped here already, so that a million counters do not become a million strings.
    ks_slice text =
        reader->raw_names ? record->text : ks_range_plain_name(record->text, &chunk->scratch);
    KS_TRY(text.bytes && ks_strings_add(&chunk->texts, text.bytes, text.size, &number));
    origin[TEXT] = 2 * (int64_t)number + (text.size != record->text.size);
  }
  KS_TRY(ks_keys_add_of_width(&chunk->origins, origin, ORIGIN_WIDTH, &number));
  int64_t end = record->end == KS_NULL ? KS_UNCLOSED : record->end;
  return KS_PUSH(reader->job, &chunk->ranges, (ks_range){record->start, end, (uint32_t)number, 0});
}

static bool consume(void *context, void *state, void *records, size_t count) {
  const range_reader *reader = context;
  range_chunk *chunk = state;
  ks_job *job = reader->trace->job;
  if (!chunk->scratch.job)
    *chunk = (range_chunk){.origins = {.job = job, .width = ORIGIN_WIDTH},
                           .texts = ks_strings_make(job),
                           .scratch = {.job = job}};
  for (const ks_range_record *record = records; count--; record++)
    KS_TRY(add_range(reader, chunk, record));
  return true;
}

static bool add_title(range_reader *reader, const char *name, const char *domain, bool had_counters,
                      uint32_t *title) {
  ks_ranges *ranges = reader->ranges;
  if (!name) name = "[unnamed range]";
  ks_slice text = {name, strlen(name)}, op, shapes;
  bool of_operator = had_counters || ks_range_is_operator(text, &op, &shapes);
  ranges->marks_operators |= of_operator;
  if (!reader->raw_names) text = ks_range_plain_name(text, &reader->scratch);
  size_t own, folded, in_domain = KS_NO_INDEX, number;
  KS_TRY(text.bytes && ks_strings_add(&ranges->names, text.bytes, text.size, &own));
  if (domain) KS_TRY(ks_strings_add(&ranges->domains, domain, strlen(domain), &in_domain));
  KS_TRY(ks_keys_add(&reader->titles, (int64_t[]){(int64_t)own, (int64_t)in_domain}, &number));
  *title = (uint32_t)number;
  if (number < ranges->titles.count) {
    ranges->titles.items[number].of_operator |= of_operator;
    return true;
  }
  text = ranges->names.all.items[own];
  if (!reader->raw_names) text = ks_range_folded_name(text, &reader->scratch);
  return text.bytes && ks_strings_add(&ranges->names, text.bytes, text.size, &folded) &&
         KS_PUSH(
             reader->job, &ranges->titles,
             (ks_range_title){(uint32_t)own, (uint32_t)in_domain, (uint32_t)folded, of_operator});
}

static bool resolve(range_reader *reader, const range_chunk *chunk, const int64_t *origin,
                    ks_range *range) {
  const char *name, *domain;
  KS_TRY(ks_trace_text(reader->trace, KS_RANGE_NAME, origin[NAME], &name) &&
         ks_trace_text(reader->trace, KS_DOMAIN_NAME, origin[DOMAIN_ID], &domain));
  bool has_text = origin[TEXT] != KS_NULL;
  if (has_text) name = ks_strings_at(&chunk->texts, (size_t)origin[TEXT] / 2);
  return add_title(reader, name, domain, has_text && origin[TEXT] % 2, &range->title) &&
         ks_threads_add(reader->threads, origin[PID], origin[TID], &range->thread);
}

static void renumber(void *records, size_t count, const void *numbers) {
  const ks_range *resolved = numbers;
  for (ks_range *range = records; count--; range++) {
    range->thread = resolved[range->title].thread;
    range->title = resolved[range->title].title;
  }
}

static bool finish_chunk(range_reader *reader, range_chunk *chunk, ks_ordered_chunks *finished) {
  ks_job *job = reader->trace->job;
  if (!chunk->scratch.job) return true;
  ks_range *resolved = ks_alloc(job, chunk->origins.count, sizeof *resolved);
  KS_TRY(resolved);
  for (size_t i = 0; i < chunk->origins.count; i++)
    KS_TRY(resolve(reader, chunk, ks_keys_at(&chunk->origins, i), &resolved[i]) &&
           ks_poll_step(job, i));
  ks_keys_free(&chunk->origins);
  return KS_PUSH(job, finished, (ks_ordered_chunk){&chunk->ranges, renumber, resolved});
}

static int compare_ends(const void *a, const void *b, void *context) {
  (void)context;
  return KS_COMPARE(((const ks_range *)b)->end, ((const ks_range *)a)->end);
}

bool ks_ranges_settle(ks_ranges *ranges, ks_job *job, int64_t last_time) {
  ks_range *all = ranges->all.items;
  size_t count = ranges->all.count;
  for (size_t i = 0, first = 0; i < count; i++) {
    if (all[i].end == KS_UNCLOSED) {
      all[i].end = KS_MAX(all[i].start, last_time);
      ranges->unclosed++;
    }
    if (i + 1 < count && all[i + 1].start == all[i].start) continue;
    if (i > first)
      KS_TRY(ks_sort(job, all + first, i + 1 - first, sizeof *all, compare_ends, NULL));
    first = i + 1;
  }
  return ks_poll(job);
}

bool ks_ranges_load(ks_ranges *ranges, ks_trace *trace, ks_threads *threads, bool raw_names,
                    bool own_threads) {
  ks_job *job = threads->keys.job;
  *ranges =
      (ks_ranges){.names = ks_strings_make(trace->keep), .domains = ks_strings_make(trace->keep)};
  range_reader reader = {job,
                         trace,
                         threads,
                         ranges,
                         raw_names,
                         own_threads,
                         {.job = job, .width = 2},
                         {.job = trace->job}};
  ks_record_scan scan = {.kind = KS_RANGE_RECORDS,
                         .state_size = sizeof(range_chunk),
                         .consume = consume,
                         .context = &reader};
  ks_scanned scanned = {.last_time = INT64_MIN};
  ks_ordered_chunks finished = {0};
  KS_TRY(ks_trace_scan(trace, &scan, &scanned));
  for (size_t i = 0; i < scanned.states.count; i++)
    KS_TRY(finish_chunk(&reader, scanned.states.items[i], &finished));
  ranges->impossible = scanned.impossible;
  ks_keys_free(&reader.titles);
  return KS_ORDERED_GATHER(job, &ranges->all, &finished) &&
         ks_ranges_settle(ranges, job, scanned.last_time);
}

// A name such as "[DALI] Run" is no pattern for itself, so equality counts too.
static bool matches(const char *pattern, const char *name) {
  return strcmp(pattern, name) == 0 || sqlite3_strglob(pattern, name) == 0;
}

bool ks_title_matches(const ks_ranges *ranges, size_t title, const char *pattern,
                      ks_text *scratch) {
  const char *name = ks_title_name(ranges, title), *domain = ks_title_domain(ranges, title);
  if (matches(pattern, name)) return true;
  ks_slice folded = strchr(pattern, '#')
                        ? ks_range_folded_name((ks_slice){name, strlen(name)}, scratch)
                        : (ks_slice){0};
  if (folded.bytes && matches(pattern, folded.bytes)) return true;
  KS_TRY(domain && strchr(pattern, ':'));
  scratch->size = 0;
  ks_text_printf(scratch, "%s:%s", domain, name);
  return ks_text_finish(scratch) && matches(pattern, scratch->bytes);
}
