#include "model/capture_files.h"

#include "model/kept.h"

typedef struct {
  ks_captures *files;
  int64_t *keys;
} reader;

static bool read_file(void *context, size_t file, ks_trace *trace) {
  static atomic_size_t unversioned;
  const reader *all = context;
  const ks_model *model = ks_kept_model(trace, (ks_reading){0}, KS_FRAMES);
  const char *version = trace->version ? ks_format(trace->job, "%s %s", trace->name, trace->version)
                                       : ks_format(trace->job, "%zu", ++unversioned);
  KS_TRY(model && version);
  all->keys[file] = ks_hash_bytes(version, strlen(version));
  return ks_captures_list(&all->files[file], trace->keep, model, trace);
}

static bool read_files(ks_capture_files *captures, ks_job *job, ks_connection *connection) {
  ks_profiles profiles;
  KS_TRY(ks_profiles_find(&profiles, job, connection, captures->argument));
  size_t count = captures->count = profiles.files.count, graphs = 0;
  reader all = {captures->files = ks_alloc(job, count, sizeof *all.files),
                ks_alloc(job, count, sizeof *all.keys)};
  profiles.wants_code = true;
  KS_TRY(all.files && all.keys && ks_profiles_visit(&profiles, read_file, &all));
  for (size_t i = 0; i < count; i++) graphs += all.files[i].graphs.count;
  captures->key = (uint64_t)ks_hash_bytes((const char *)all.keys, count * sizeof *all.keys) | 1;
  return graphs ||
         ks_fail(job,
                 "no graph is captured in '%s'; record from before the program captures its "
                 "graphs, and give that file",
                 captures->argument);
}

const ks_capture_files *ks_capture_files_read(ks_job *job, ks_connection *connection,
                                              const char *argument) {
  ks_capture_files *captures = ks_alloc(job, 1, sizeof *captures);
  if (!captures) return NULL;
  const char *subject = job->subject;
  captures->argument = argument;
  job->subject = "capture";
  bool read = read_files(captures, job, connection);
  job->subject = subject;
  return read ? captures : NULL;
}
