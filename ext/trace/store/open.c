// Has a file parsed into a store, or takes up the one that it has.
#include <string.h>

#include "trace/store/store.h"

typedef struct {
  ks_trace_format format;  // the format's, with the help that fits this file
  ks_store_reader *read;
  const ks_store *store, *with_code;
} open_store;

bool ks_store_open(ks_trace *trace, ks_store_reader *read, const ks_paths *companions) {
  open_store *open = trace->own = ks_alloc(trace->job, 1, sizeof *open);
  KS_TRY(open);
  *open = (open_store){.format = *trace->format, .read = read};
  trace->format = &open->format;
  return !companions ||
         KS_APPEND(trace->job, &trace->sources, companions->items, companions->count);
}

void ks_store_restart(ks_store *store, ks_trace *trace) {
  ks_job_release(&store->records.job);
  *store = (ks_store){0};
  ks_records_init(&store->records, trace->job);
}

static ks_store *read_store(ks_trace *trace, ks_job *job) {
  ks_store *store = ks_alloc(job, 1, sizeof *store);
  if (!store) return NULL;
  ks_records_init(&store->records, trace->job);
  bool read = ((open_store *)trace->own)->read(trace, store) && ks_records_trim(&store->records);
  ks_job_adopt(job, &store->records.job);
  ks_job_release(&store->records.job);
  return read ? store : NULL;
}

bool ks_store_parse(ks_trace *trace, ks_job *job, void **parsed) {
  open_store *open = trace->own;
  KS_TRY(*parsed || (*parsed = read_store(trace, job)));
  open->store = *parsed;
  open->format.help = open->store->help;
  trace->devices_may_clash = open->store->devices_may_clash;
  trace->has_collectives = ks_records_count(&open->store->records, KS_COLLECTIVE_RECORDS);
  trace->origin = open->store->origin;
  trace->session_start = open->store->session_start;
  trace->main_tid = open->store->main_tid;
  trace->traced_frames = open->store->traced_frames;
  return true;
}

const ks_store *ks_store_of(const ks_trace *trace) {
  return ((const open_store *)trace->own)->store;
}

const ks_store *ks_store_with(ks_trace *trace, int64_t kind) {
  open_store *open = trace->own;
  if (kind != KS_CODE_RECORDS || !open->store->lacks_code) return open->store;
  trace->wants_code = true;
  if (!open->with_code && !(open->with_code = read_store(trace, trace->job))) return NULL;
  bool same = open->with_code->traced_frames == open->store->traced_frames &&
              open->with_code->origin == open->store->origin;
  return same || ks_fail(trace->job, KS_CHANGED_WHILE_READ) ? open->with_code : NULL;
}
