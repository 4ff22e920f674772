#include "model/gpu_recordings.h"

#include <string.h>

#include "model/kept.h"
#include "trace/trace.h"

typedef enum { FOREIGN, OF_HOST, MERGED_BESIDE_SOURCES, OF_GPU } content;

typedef struct {
  ks_job *job;
  ks_connection *connection;
  const ks_paths *files;
  content *contents;
  struct beginning {
 int64_t origin;
 bool is_merged;
 } *beginnings;
} survey;

typedef struct {
  ks_job *job;
  atomic_bool found;
} search;

// Only a failure ends a scan early.
static bool stop_at_first(void *context, void *state, void *records, size_t count) {
  (void)state, (void)records;
  search *work = context;
  if (!count) return true;
  work->found = true;
  return ks_fail(work->job, "found");
}

// A rank that has lost all its GPU rows is still a rank.
static bool launches_work(ks_trace *trace, bool *launches) {
  const ks_model *model = ks_kept_model(trace, (ks_reading){0}, KS_CALLS);
  KS_TRY(model);
  for (size_t i = 0; i < model->host.calls.kinds.count; i++)
    *launches |= model->host.calls.kinds.items[i].role == KS_LAUNCHES_WORK;
  return true;
}

static bool find_work(ks_trace *trace, bool *has_work) {
  static const ks_record_kind kinds[] = {KS_KERNEL_RECORDS, KS_GRAPH_RECORDS, KS_COPY_RECORDS};
  search work = {.job = trace->job};
  for (size_t i = 0; i < KS_COUNT(kinds); i++) {
    ks_record_scan scan = {.kind = kinds[i], .consume = stop_at_first, .context = &work};
    if (!ks_trace_scan(trace, &scan, &(ks_scanned){0})) return *has_work = work.found;
  }
  return launches_work(trace, has_work);
}

static bool survey_file(void *context, size_t file) {
  const survey *all = context;
  ks_job trial;
  ks_job_init_trial(&trial, all->job);
  trial.subject = all->files->items[file];
  trial.threads = (int)KS_MAX(1, (size_t)trial.threads / all->files->count);
  ks_trace trace = {.job = &trial, .keep = &trial, .file = trial.subject};
  bool has_work = false;
  ks_placement placement = {0};
  bool read = ks_trace_open(&trace, all->connection, trace.file) && ks_kept_file_take(&trace) &&
              find_work(&trace, &has_work) &&
(!trace.format->parse || trace.format->placement(&trace, &placement));
  ks_kept_file_return(&trace, read);
  all->contents[file] = !read ? FOREIGN : has_work ? OF_GPU : OF_HOST;
  all->beginnings[file] = (struct beginning){trace.origin, placement.is_merged};
  bool is_foreign = trace.format && strstr(trial.message, KS_WRONG_KIND);
  return ks_job_end_trial(&trial, all->job) &&
         (read || is_foreign || ks_fail(all->job, "%s", trial.message));
}

// A merged trace begins with the first of the traces that it was made from.
static bool find_merges(const survey *all) {
  ks_keys origins = {.job = all->job, .width = 1};
  size_t number;
  for (size_t i = 0; i < all->files->count; i++) {
    if (all->contents[i] == OF_GPU && !all->beginnings[i].is_merged)
      KS_TRY(ks_keys_add(&origins, &all->beginnings[i].origin, &number));
  }
  for (size_t i = 0; i < all->files->count; i++) {
    if (all->beginnings[i].is_merged && ks_keys_find(&origins, &all->beginnings[i].origin, &number))
      all->contents[i] = MERGED_BESIDE_SOURCES;
  }
  return true;
}

bool ks_keep_gpu_recordings(ks_recordings *found, ks_job *job, ks_connection *connection,
                            const char *wanted) {
  static const char *const reasons[OF_GPU + 1] = {"a trace that kstats does not read", "a recording with no GPU work",
  "a merge of traces that are beside it"};
  ks_paths *files = &found->files;
  if (files->count == 1) return true;
  survey all = {job, connection, files, ks_alloc(job, files->count, sizeof(content)), ks_alloc(job, files->count, sizeof(struct beginning))};
  KS_TRY(all.contents && all.beginnings && ks_parallel(job, files->count, survey_file, &all) && find_merges(&all));
  content best = OF_HOST;
  for (size_t i = 0; i < files->count; i++) best = KS_MAX(best, all.contents[i]);
  size_t kept = 0;
  for (size_t i = 0; i < files->count; i++) {
    ks_passed_file file = {.path = files->items[i], .reason = reasons[all.contents[i]]};
    if (all.contents[i] == best) {
      files->items[kept++] = file.path;
    } else {
      KS_TRY(KS_PUSH(job, &found->passed_over, file));
    }
  }
  return (files->count = kept) || ks_recordings_fail_none(found, job, wanted);
}
