// A format's methods, served from its store.
#include <string.h>

#include "names/label.h"
#include "trace/store/store.h"

enum { BATCH = 128, FEWEST_IN_CHUNK = 1 << 14, CACHE_LINE_PADDING = 128 };

typedef struct {
  void *state;
  size_t impossible;
  int64_t last_time;
} chunk;

typedef struct {
  ks_job *job;
  const ks_store *store;
  const ks_record_scan *scan;
  size_t record_count, chunk_count;
  chunk *chunks;
} scanner;

// Leaves the possible records, on the trace's clock.
static size_t settle(const scanner *all, chunk *own, char *records, size_t count) {
  const size_t size = ks_record_size(all->scan->kind);
  const int64_t origin = all->store->origin;
  size_t kept = 0;
  for (char *record = records; record < records + count * size; record += size) {
    int64_t *start = (int64_t *)record, *end = start + 1;
    if (*start < origin || !ks_trace_times(origin, start, end) || *end >= KS_TIME_LIMIT) continue;
    own->last_time = KS_MAX(own->last_time, *end);
    if (record != records + kept * size) memcpy(records + kept * size, record, size);
    kept++;
  }
  own->impossible += count - kept;
  if (all->scan->kind != KS_KERNEL_RECORDS) return kept;
  for (ks_launch *launch = (ks_launch *)records; launch < (ks_launch *)records + kept; launch++)
    launch->name_ids[KS_DEMANGLED] = launch->name;
  return kept;
}

static bool scan_chunk(void *context, size_t index) {
  const scanner *all = context;
  const ks_record_scan *scan = all->scan;
  chunk own = {ks_alloc(all->job, 1, scan->state_size + CACHE_LINE_PADDING), 0, INT64_MIN};
  char *records = ks_alloc(all->job, BATCH, ks_record_size(scan->kind));
  KS_TRY(own.state && records);
  size_t share = (all->record_count + all->chunk_count - 1) / all->chunk_count;
  size_t end = KS_MIN(all->record_count, (index + 1) * share);
  for (size_t first = index * share; first < end; first += BATCH) {
    size_t count = KS_MIN(BATCH, end - first);
    ks_records_get(&all->store->records, scan->kind, first, count, records);
    count = settle(all, &own, records, count);
    KS_TRY(ks_poll(all->job) &&
           (!count || scan->consume(scan->context, own.state, records, count)));
  }
  ks_free(all->job, records);
  all->chunks[index] = own;
  return true;
}

bool ks_store_scan(ks_trace *trace, const ks_record_scan *scan, ks_scanned *scanned) {
  scanner all = {.job = trace->job, .store = ks_store_with(trace, scan->kind), .scan = scan};
  KS_TRY(all.store);
  all.record_count = ks_records_count(&all.store->records, scan->kind);
  all.chunk_count =
      KS_MIN((size_t)all.job->threads, (all.record_count + FEWEST_IN_CHUNK - 1) / FEWEST_IN_CHUNK);
  KS_TRY((all.chunks = ks_alloc(all.job, all.chunk_count, sizeof *all.chunks)) &&
         ks_parallel(all.job, all.chunk_count, scan_chunk, &all));
  for (const chunk *done = all.chunks; done < all.chunks + all.chunk_count; done++) {
    scanned->impossible += done->impossible;
    if (scan->kind == KS_RANGE_RECORDS)
      scanned->last_time = KS_MAX(scanned->last_time, done->last_time);
    KS_TRY(KS_PUSH(all.job, &scanned->states, done->state));
  }
  return true;
}

// A kernel has one name, which stands for the mangled one too.
bool ks_store_text(ks_trace *trace, ks_name_kind kind, int64_t id, const char **text) {
  const ks_store *store = ks_store_with(trace, ks_kind_of_text(id));
  KS_TRY(store);
  *text = ks_records_text(&store->records, id);
  if (*text && kind == KS_SHORT) *text = ks_short_name(trace->job, *text);
  return ks_job_ok(trace->job);
}

// The store may leave the cache before the query ends.
static const char *kept(const ks_trace *trace, const char *text) {
  return text ? ks_format(trace->keep, "%s", text) : NULL;
}

bool ks_store_describe(ks_trace *trace, ks_description *description) {
  const ks_store *store = ks_store_of(trace);
  const ks_records *records = &store->records;
  bool parsed = !trace->was_kept;
  *description = (ks_description){
      .exporter = kept(trace, store->description.exporter),
      .schema_version = kept(trace, store->description.schema_version),
      .rank = kept(trace, store->description.rank),
      .scan = parsed ? "text" : "cache",
      .scan_reason = parsed ? "the file was parsed for this query"
                            : "the file is unchanged since this connection parsed it",
      .calls = (int64_t)ks_records_count(records, KS_CALL_RECORDS),
      .range_events = (int64_t)ks_records_count(records, KS_RANGE_RECORDS)};
  for (size_t i = 0; i < ks_records_count(records, KS_COPY_RECORDS); i++) {
    ks_copy_record copy;
    ks_records_get(records, KS_COPY_RECORDS, i, 1, &copy);
    ++*(copy.direction == KS_MEMSET ? &description->memsets : &description->copies);
  }
  return ks_job_ok(trace->job);
}

bool ks_store_placement(ks_trace *trace, ks_placement *placement) {
  const ks_placement *own = &ks_store_of(trace)->placement;
  *placement = (ks_placement){kept(trace, own->host), own->world, own->is_merged, {0}};
  return KS_APPEND(trace->keep, &placement->ranks, own->ranks.items, own->ranks.count) &&
         ks_job_ok(trace->job);
}

bool ks_store_gpus(ks_trace *trace, ks_gpus *gpus) {
  const ks_store *store = ks_store_of(trace);
  KS_TRY(KS_APPEND(trace->keep, gpus, store->gpus.items, store->gpus.count));
  for (size_t i = 0; i < gpus->count; i++) gpus->items[i].name = kept(trace, gpus->items[i].name);
  return ks_job_ok(trace->job);
}

bool ks_store_losses(ks_trace *trace, ks_losses *losses) {
  const ks_store *store = ks_store_of(trace);
  KS_TRY(KS_APPEND(trace->keep, losses, store->losses.items, store->losses.count));
  for (size_t i = 0; i < losses->count; i++)
    losses->items[i].message = kept(trace, losses->items[i].message);
  return ks_job_ok(trace->job);
}

const char *ks_store_why_no_work(ks_trace *trace) {
  return kept(trace, ks_store_of(trace)->why_no_work);
}
