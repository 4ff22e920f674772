#include "model/kept.h"

#include <stdlib.h>
#include <string.h>

#include "trace/trace.h"

// A job that lasts until its last user is done.
typedef struct {
  ks_cached cached;
  ks_job job;
} shared_job;

// Readings that differ only in their steps share one `base`, which has all the other parts.
typedef struct kept_model {
  ks_model model;
  struct kept_model *base;  // itself, if its steps are the default ones
  void *parsed;             // in a base: the records that it has yet to take
} kept_model;

struct ks_kept_file {
  shared_job columns;
  shared_job *lasting;
  atomic_flag visited;  // a visit may add to it, so there is one at a time
  bool keepable;
  void *parsed;  // the first model's
  KS_VECTOR(kept_model *) models;
};

static void destroy(ks_cached *entry) {
  ks_job_release(&((shared_job *)entry)->job);
  free(entry);
}

static shared_job *start_shared(size_t size, ks_job *user) {
  shared_job *shared = calloc(1, size);
  if (!shared) {
    (void)ks_fail_memory(user);
    return NULL;
  }
  shared->cached.destroy = destroy;
  ks_job_init_child(&shared->job, user);
  return ks_cached_use(&shared->cached, user) ? shared : NULL;
}

// Errors and interrupts go to the query that is visiting, or without one nowhere.
static void attend(ks_kept_file *file, const ks_job *visit) {
  ks_job *jobs[] = {&file->columns.job, &file->lasting->job};
  for (size_t i = 0; i < KS_COUNT(jobs); i++) {
    jobs[i]->root = visit ? visit->root : jobs[i];
    jobs[i]->subject = visit ? visit->subject : NULL;
    jobs[i]->threads = visit ? visit->threads : 1;
  }
}

static ks_kept_file *start_file(ks_trace *trace, const char *version) {
  ks_kept_file *file = (ks_kept_file *)start_shared(sizeof *file, trace->job);
  if (!file || !(file->lasting = start_shared(sizeof *file->lasting, &file->columns.job)))
    return NULL;
  atomic_flag_test_and_set(&file->visited);
  ks_cached *cached = &file->columns.cached;
  file->keepable = version && (cached->name = ks_format(&file->columns.job, "%s", trace->name)) &&
                   (cached->version = ks_format(&file->columns.job, "%s", version));
  return ks_job_ok(trace->job) ? file : NULL;
}

// NULL where a change might go unseen.
static const char *version_of(const ks_trace *trace) {
  const ks_connection *settings = trace->connection;
  const char *framework = settings->framework ? settings->framework : "";
  if (!trace->version) return NULL;
  return ks_format(trace->job, "%s %d %d %d %s%s", trace->version, settings->sql_scan,
                   settings->threads, (int)strlen(framework), framework,
                   settings->categories ? settings->categories : "");
}

bool ks_kept_file_take(ks_trace *trace) {
  const char *version = version_of(trace);
  ks_cached *found = NULL;
  if (version)
    KS_TRY(ks_cache_find(&trace->connection->cache, trace->job, trace->name, version, &found));
  ks_kept_file *file = (ks_kept_file *)found;
  trace->was_kept = file && !atomic_flag_test_and_set(&file->visited);
  KS_TRY(trace->kept = trace->was_kept ? file : start_file(trace, version));
  attend(trace->kept, trace->job);
  return ks_cached_use(&trace->kept->lasting->cached, trace->keep) &&
         ks_trace_parse(trace, &trace->kept->columns.job, &trace->kept->parsed);
}

void ks_kept_file_return(ks_trace *trace, bool sound) {
  ks_kept_file *file = trace->kept;
  if (!file) return;
  attend(file, NULL);
  ks_cache *cache = &trace->connection->cache;
  size_t size = ks_job_size(&file->columns.job) + ks_job_size(&file->lasting->job);
  if (file->keepable && sound && (file->parsed || file->models.count)) {
    ks_cache_keep(cache, &file->columns.cached, size);
    atomic_flag_clear(&file->visited);
  } else {
    ks_cache_drop(cache, &file->columns.cached);
  }
}

bool ks_kept_file_hold(ks_kept_file *file, ks_job *job) {
  return ks_cached_use(&file->columns.cached, job);
}

bool ks_kept_model_stays(ks_connection *connection, const ks_model *model) {
  const shared_job *columns = (const void *)((const char *)model->job - offsetof(shared_job, job));
  return ks_cache_has(&connection->cache, &columns->cached);
}

// Copies alone are read sooner than all operations, but kernels cannot be put among them later.
static bool serves(const ks_model *model, ks_reading reading, unsigned needs) {
  const ks_reading *own = &model->reading;
  bool copies_alone = (model->made & (KS_COPIES | KS_OPERATIONS)) == KS_COPIES;
  return own->raw_names == reading.raw_names && own->scope == reading.scope &&
         own->stage == reading.stage && own->captures_key == reading.captures_key &&
         strcmp(own->step_by ? own->step_by : "", reading.step_by ? reading.step_by : "") == 0 &&
         !(copies_alone && ks_needs_complete(needs) & KS_OPERATIONS);
}

static kept_model *find_model(const ks_kept_file *file, ks_reading reading, unsigned needs) {
  for (size_t i = file->models.count; i--;) {
    if (serves(&file->models.items[i]->model, reading, needs)) return file->models.items[i];
  }
  return NULL;
}

// The parts that each reading of the steps has for itself.
static unsigned own_parts(void) {
  unsigned own = 0;
  for (unsigned part = 1; part; part <<= 1)
    own |= ks_needs_complete(part) & (KS_STEP_BOUNDS | KS_GPUS) ? part : 0;
  return own;
}

static void follow_base(kept_model *kept) {
  enum { FIRST = offsetof(ks_model, host), END = offsetof(ks_model, steps) };
  if (kept->base == kept) return;
  const ks_model *base = &kept->base->model;
  memcpy((char *)&kept->model + FIRST, (const char *)base + FIRST, END - FIRST);
  kept->model.made |= base->made & ~own_parts();
}

static ks_reading without_steps(ks_reading reading) {
  reading.step_by = NULL;
  reading.stage = 0;
  return reading;
}

// NULL for `base` makes one.
static kept_model *add_model(ks_trace *trace, ks_reading reading, kept_model *base) {
  static atomic_size_t made;
  ks_kept_file *file = trace->kept;
  ks_job *job = &file->columns.job;
  kept_model *kept = ks_alloc(job, 1, sizeof *kept);
  if (!kept || (reading.step_by && !(reading.step_by = ks_format(job, "%s", reading.step_by))))
    return NULL;
  *kept = (kept_model){{.job = job,
                        .lasting = &file->lasting->job,
                        .reading = reading,
                        .serial = ++made,
                        .category_rules = trace->connection->categories,
                        .help = trace->format->help,
                        .host = {.threads = ks_threads_make(job),
                                 .code.stacks = ks_stacks_make(job, &file->lasting->job, false)}},
                       base ? base : kept,
                       file->models.count ? NULL : file->parsed};
  follow_base(kept);
  return KS_PUSH(job, &file->models, kept) ? kept : NULL;
}

static kept_model *find_or_add(ks_trace *trace, ks_reading reading, unsigned needs) {
  kept_model *kept = find_model(trace->kept, reading, needs);
  if (kept) return kept;
  ks_reading plain = without_steps(reading);
  kept_model *base = find_model(trace->kept, plain, needs);
  if (!base && !(base = add_model(trace, plain, NULL))) return NULL;
  return serves(&base->model, reading, 0) ? base : add_model(trace, reading, base);
}

// The records that a part is made from, beside those that it takes as they are.
static void release_records(ks_trace *trace, const ks_model *model) {
  static const struct {
    unsigned parts;
    ks_record_kind kind;
  } sources[] = {{KS_RANGES, KS_RANGE_RECORDS},
                 {KS_SYNCS, KS_WAIT_RECORDS},
                 {KS_COLLECTIVES, KS_COLLECTIVE_RECORDS},
                 {KS_ALLOCATIONS, KS_ALLOCATION_RECORDS},
                 {KS_FRAMES, KS_CODE_RECORDS},
                 {KS_ORIGINS, KS_ORIGIN_RECORDS}};
  if (!trace->format->release) return;
  for (size_t i = 0; i < KS_COUNT(sources); i++) {
    if (ks_model_has(model, sources[i].parts)) trace->format->release(trace, sources[i].kind);
  }
}

static bool add_parts(kept_model *kept, ks_trace *trace, ks_reading reading, unsigned needs) {
  kept->model.threads = trace->job->threads;
  kept->model.reading.captures = reading.captures;
  return ks_model_need(&kept->model, trace, needs);
}

bool ks_kept_model_has(const ks_trace *trace, ks_reading reading, unsigned needs) {
  const ks_kept_file *file = trace->kept;
  const kept_model *kept = find_model(file, reading, needs);
  return (kept && ks_model_has(&kept->model, needs)) || (file->parsed && file->models.count);
}

ks_reading ks_kept_reading(const ks_trace *trace) {
  const ks_kept_file *file = trace->kept;
  return file->models.count ? file->models.items[0]->model.reading : (ks_reading){0};
}

ks_model *ks_kept_model(ks_trace *trace, ks_reading reading, unsigned needs) {
  ks_kept_file *file = trace->kept;
  needs = ks_needs_complete(needs);
  // A second model, for the kernels, would have to parse the file again.
  if (file->parsed && needs & KS_COPIES) needs |= KS_OPERATIONS;
  kept_model *kept = find_or_add(trace, reading, needs);
  if (!kept) return NULL;
  kept_model *base = kept->base;
  bool made = ks_trace_parse(trace, &file->columns.job, &base->parsed) &&
              add_parts(base, trace, reading, kept == base ? needs : needs & ~own_parts());
  for (size_t i = 0; i < file->models.count; i++) follow_base(file->models.items[i]);
  if (!made) return NULL;
  release_records(trace, &base->model);
  return kept == base || add_parts(kept, trace, reading, needs) ? &kept->model : NULL;
}
