#include "model/kept.h"

#include <stdlib.h>
#include <string.h>

#include "trace/trace.h"

// A job that lasts until its last user is done.
typedef struct {
  ks_cached cached;
  ks_job job;
} shared_job;

struct ks_kept_file {
  shared_job columns;
  shared_job *lasting;
  atomic_flag visited;  // a visit may add to it, so there is one at a time
  bool keepable;
  void *parsed;
  KS_VECTOR(ks_model *) models;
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

// Copies alone are read sooner than all operations, but kernels cannot be put among them later.
static bool serves(const ks_model *model, ks_reading reading, unsigned needs) {
  const ks_reading *own = &model->reading;
  bool copies_alone = (model->made & (KS_COPIES | KS_OPERATIONS)) == KS_COPIES;
  return own->raw_names == reading.raw_names && own->scope == reading.scope &&
         own->stage == reading.stage && own->captures_key == reading.captures_key &&
         strcmp(own->step_by ? own->step_by : "", reading.step_by ? reading.step_by : "") == 0 &&
         !(copies_alone && ks_needs_complete(needs) & KS_OPERATIONS);
}

static ks_model *add_model(ks_kept_file *file, ks_trace *trace, ks_reading reading) {
  static atomic_size_t made;
  ks_job *job = &file->columns.job;
  ks_model *model = ks_alloc(job, 1, sizeof *model);
  if (!model || (reading.step_by && !(reading.step_by = ks_format(job, "%s", reading.step_by))))
    return NULL;
  *model = (ks_model){.job = job,
                      .lasting = &file->lasting->job,
                      .reading = reading,
                      .serial = ++made,
                      .category_rules = trace->connection->categories,
                      .help = trace->format->help,
                      .host = {.threads = ks_threads_make(job),
                               .code.stacks = ks_stacks_make(job, &file->lasting->job, false)}};
  return KS_PUSH(job, &file->models, model) ? model : NULL;
}

static ks_model *find_model(const ks_kept_file *file, ks_reading reading, unsigned needs) {
  for (size_t i = file->models.count; i--;) {
    if (serves(file->models.items[i], reading, needs)) return file->models.items[i];
  }
  return NULL;
}

bool ks_kept_model_has(const ks_trace *trace, ks_reading reading, unsigned needs) {
  const ks_model *model = find_model(trace->kept, reading, needs);
  return model && ks_model_has(model, needs);
}

ks_model *ks_kept_model(ks_trace *trace, ks_reading reading, unsigned needs) {
  ks_model *model = find_model(trace->kept, reading, needs);
  if (!model && !(model = add_model(trace->kept, trace, reading))) return NULL;
  model->threads = trace->job->threads;
  model->reading.captures = reading.captures;
  return ks_model_need(model, trace, needs) ? model : NULL;
}
