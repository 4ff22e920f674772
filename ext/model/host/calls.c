#include "model/host/calls.h"

#include <inttypes.h>

#include "util/sort.h"

typedef struct {
  ks_job *job;
  ks_trace *trace;
  ks_threads *threads;
  ks_calls *calls;
  ks_record_kind kind;
} call_reader;

// What calls of one origin share.
enum { NAME, PID, TID, ORIGIN_WIDTH };

// Until the chunk is finished, a call's name is the number of its origin.
typedef struct {
  ks_api_calls calls;
  ks_keys origins;

} call_chunk;

static bool consume(void *context, void *state, void *records, size_t count) {
  const call_reader *reader = context;
  call_chunk *chunk = state;
  chunk->origins.job = reader->job;
  chunk->origins.width = ORIGIN_WIDTH;
  KS_TRY(KS_ORDERED_RESERVE(reader->job, &chunk->calls, count));
  const ks_call_record *last = NULL;
  size_t origin = 0;
  for (const ks_call_record *row = records; count--; row++) {
    // Most calls are like the one before.
    if (!last || (row->name ^ last->name) | (row->pid ^ last->pid) | (row->tid ^ last->tid))
      KS_TRY(ks_keys_add(&chunk->origins, (int64_t[]){row->name, row->pid, row->tid}, &origin));
    last = row;
    chunk->calls.items[chunk->calls.count++] =
        (ks_api_call){row->start, row->end, row->correlation, (uint32_t)origin, 0, row->result > 0};
  }
  return true;
}

static const char *read_name(const call_reader *reader, int64_t id) {
  ks_job *job = reader->trace->job;
  if (id == KS_NULL) return "[unnamed call]";
  const char *name = NULL;
  if (!ks_trace_text(reader->trace, KS_CALL_NAME, id, &name)) return NULL;
  return name ? name : ks_format(job, "[unnamed call %" PRId64 "]", id);
}

static bool add_name(ks_calls *calls, ks_record_kind kind, const char *name, uint32_t *found) {
  ks_job *job = calls->names.arena.job;
  ks_slice plain = ks_api_plain_name(name);
  size_t number;
  KS_TRY(ks_strings_add(&calls->names, plain.bytes, plain.size, &number));
  *found = (uint32_t)number;
  return number < calls->kinds.count || KS_PUSH(job, &calls->kinds, ks_call_kind_of(kind, name));
}

static bool resolve(const call_reader *reader, const int64_t *origin, ks_api_call *call) {
  const char *name = read_name(reader, origin[NAME]);
  uint32_t thread;
  KS_TRY(name && add_name(reader->calls, reader->kind, name, &call->name) &&
         ks_threads_add(reader->threads, origin[PID], origin[TID], &thread));
  call->thread = thread;
  return true;
}

static void renumber(void *records, size_t count, const void *numbers) {
  const ks_api_call *resolved = numbers;
  for (ks_api_call *call = records; count--; call++) {
    call->thread = resolved[call->name].thread;
    call->name = resolved[call->name].name;
  }
}

static bool finish_chunk(const call_reader *reader, call_chunk *chunk,
                         ks_ordered_chunks *finished) {
  ks_job *job = reader->trace->job;
  ks_api_call *resolved = ks_alloc(job, chunk->origins.count, sizeof *resolved);
  KS_TRY(resolved);
  for (size_t i = 0; i < chunk->origins.count; i++) {
    KS_TRY(resolve(reader, ks_keys_at(&chunk->origins, i), &resolved[i]) &&
           ks_poll_step(reader->job, i));
  }
  ks_keys_free(&chunk->origins);

  return KS_PUSH(job, finished, (ks_ordered_chunk){&chunk->calls, renumber, resolved});
}

static bool read_calls(ks_calls *calls, ks_trace *trace, ks_threads *threads, ks_record_kind kind) {
  call_reader reader = {threads->keys.job, trace, threads, calls, kind};
  ks_record_scan scan = {
      .kind = kind, .state_size = sizeof(call_chunk), .consume = consume, .context = &reader};
  ks_scanned scanned = {0};
  KS_TRY(ks_trace_scan(trace, &scan, &scanned));
  *calls = (ks_calls){.names = ks_strings_make(reader.job), .impossible = scanned.impossible};
  ks_ordered_chunks finished = {0};
  for (size_t i = 0; i < scanned.states.count; i++)
    KS_TRY(finish_chunk(&reader, scanned.states.items[i], &finished));
  return KS_ORDERED_GATHER(reader.job, &calls->all, &finished);
}

static bool repeats(const ks_api_call *call, const ks_api_call *earlier) {
  return earlier && call->correlation == earlier->correlation && call->correlation != KS_NULL &&
         (call->start < earlier->end || call->start == earlier->start);
}

// A wrapper and the function that it calls can each have a row. The outer one is the call.
static bool drop_repeats(ks_job *job, ks_calls *loaded, size_t thread_count) {
  ks_api_calls *calls = &loaded->all;
  bool disjoint = true, ids_ascend = true;
  struct {
    ks_api_call *outer, *last;
  } *threads = ks_alloc(job, thread_count, sizeof *threads);
  KS_TRY(threads);
  size_t kept = 0;
  for (size_t i = 0; i < calls->count; i++) {
    const ks_api_call *call = &calls->items[i];
    ks_api_call **outer = &threads[call->thread].outer, **last = &threads[call->thread].last;
    ks_api_call *same = repeats(call, *last) ? *last : repeats(call, *outer) ? *outer : NULL;
    if (same) {
      if (call->start == same->start && call->end > same->end) *same = *call;
      disjoint = false;
      continue;
    }
    ids_ascend &= !kept || calls->items[kept - 1].correlation <= call->correlation;
    disjoint &= !*outer || call->start >= (*outer)->end;
    *last = &calls->items[kept++];
    if (*last != call) **last = *call;
    if (!*outer || call->end > (*outer)->end) *outer = *last;
  }
  calls->count = kept;
  loaded->disjoint = disjoint;
  loaded->ids_ascend = ids_ascend;
  ks_free(job, threads);
  return ks_poll(job);
}

bool ks_calls_load(ks_calls *calls, ks_trace *trace, ks_threads *threads, ks_record_kind kind) {
  return read_calls(calls, trace, threads, kind) &&
         (kind != KS_CALL_RECORDS || drop_repeats(threads->keys.job, calls, threads->all.count));
}

bool ks_calls_add_mpi_ranges(ks_calls *calls, const ks_ranges *ranges) {
  ks_job *job = calls->names.arena.job;
  uint32_t *name_of = ks_alloc(job, ranges->titles.count, sizeof *name_of);
  KS_TRY(name_of);
  size_t known = calls->names.all.count;
  for (size_t i = 0; i < ranges->titles.count; i++) {
    const char *name = ks_title_name(ranges, i);
    name_of[i] = KS_NO_INDEX;
    if (strncmp(name, "MPI_", strlen("MPI_")) == 0)
      KS_TRY(add_name(calls, KS_MPI_CALL_RECORDS, name, &name_of[i]));
  }
  ks_api_calls added = {0};
  for (size_t i = 0; calls->names.all.count > known && i < ranges->all.count; i++) {
    const ks_range *range = &ranges->all.items[i];
    ks_api_call call = {range->start,          range->end,    KS_NULL,
                        name_of[range->title], range->thread, false};
    if (call.name != KS_NO_INDEX) KS_TRY(KS_PUSH(job, &added, call));
  }
  return KS_ORDERED_MERGE(job, &calls->all, &added);
}

typedef struct {
  const ks_api_call *calls;
  const ks_host_thread *threads;
} call_places;

static size_t thread_of(const void *calls, size_t call) {
  return ((const ks_api_call *)calls)[call].thread;
}

static size_t process_of(const void *context, size_t call) {
  const call_places *places = context;
  return places->threads[places->calls[call].thread].process;
}

bool ks_calls_by_thread(const ks_calls *calls, const ks_threads *threads, ks_job *job,
                        ks_partition *partition) {
  return ks_partition_make(partition, job, calls->all.count, threads->all.count, thread_of,
                           calls->all.items);
}

static int compare_correlations(const void *a, const void *b, void *context) {
  const ks_api_call *calls = context;
  return KS_COMPARE(calls[*(const uint32_t *)a].correlation,
                    calls[*(const uint32_t *)b].correlation);
}

bool ks_calls_index(ks_calls *calls, const ks_threads *threads) {
  ks_job *job = threads->keys.job;
  ks_partition *index = &calls->by_correlation;
  ks_api_call *all = calls->all.items;
  KS_TRY(ks_partition_make(index, job, calls->all.count, threads->processes.count, process_of,
                           &(call_places){all, threads->all.items}));
  for (size_t process = 0; !calls->ids_ascend && process < index->group_count; process++) {
    uint32_t *members = index->members + index->bounds[process];
    size_t count = index->bounds[process + 1] - index->bounds[process], ordered = 1;
    // Ids are handed out in order, so only threads that race are out of it.
    while (ordered < count &&
           compare_correlations(&members[ordered - 1], &members[ordered], all) <= 0)
      ordered++;
    if (ordered < count)
      KS_TRY(ks_sort(job, members, count, sizeof *members, compare_correlations, all));
  }
  return true;
}

uint32_t ks_calls_search(const ks_calls *calls, const ks_threads *threads, int64_t pid,
                         int64_t correlation, int64_t start, ks_call_cursor *cursor) {
  ks_hints *hints = &cursor->hints;
  const ks_partition *index = &calls->by_correlation;
  const ks_api_call *all = calls->all.items;
  size_t process;
  if (correlation == KS_NULL || !calls->all.count ||
      !ks_keys_find(&threads->processes, &pid, &process) || process >= index->group_count)
    return KS_NO_INDEX;
  ks_field_array ids = KS_FIELD_ARRAY(all, correlation);
  size_t first = index->bounds[process];
  size_t end = ks_partition_seek(index, process, ids, correlation, hints);
  cursor->pid = pid;
  cursor->next = end;
  cursor->end = index->bounds[process + 1];
  if (end == first || all[index->members[end - 1]].correlation != correlation) return KS_NO_INDEX;
  if (all[index->members[end - 1]].start <= start) return index->members[end - 1];

  first = ks_partition_seek(index, process, ids, correlation - 1, hints);
  ks_partition same_id = {index->members, (size_t[]){first, end}, 1};
  end = ks_partition_seek(&same_id, 0, KS_FIELD_ARRAY(all, start), start, hints);
  return index->members[end > first ? end - 1 : first];
}
