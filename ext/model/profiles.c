#include "model/profiles.h"

#include <string.h>

#include "model/gpu_recordings.h"
#include "model/kept.h"
#include "util/progress.h"

enum { DEEPEST_CALL = 4 };

// Sets `schemas` to all that are attached, and `profiles` to those that hold one.
static bool list_schemas(const ks_profiles *found, ks_paths *schemas, ks_paths *profiles) {
  ks_job scratch;
  ks_job_init_child(&scratch, found->job);
  ks_database host = {.job = &scratch, .db = found->connection->db};
  sqlite3_stmt *list = ks_database_prepare(&host, "PRAGMA database_list");
  while (ks_database_step(&host, list)) {
    const char *name = ks_database_text(&host, list, 1);
    if (name) (void)KS_PUSH(found->job, schemas, ks_format(found->job, "%s", name));
  }
  for (size_t i = 0; profiles && i < schemas->count && ks_job_ok(&scratch); i++) {
    ks_database database;
    scratch.subject = schemas->items[i];
    if (strcmp(schemas->items[i], "temp") != 0 &&
        ks_database_attach(&database, &scratch, found->connection, schemas->items[i]) &&
        ks_is_trace(&database)) {
      (void)KS_PUSH(found->job, profiles, schemas->items[i]);
    }
  }
  ks_job_release(&scratch);
  return ks_job_ok(found->job);
}

static const char *join(ks_job *job, const ks_paths *names) {
  ks_text list = {.job = job};
  for (size_t i = 0; i < names->count; i++) ks_text_list(&list, names->items[i]);
  return ks_text_finish(&list) ? list.bytes : "";
}

static bool use_schema(ks_profiles *profiles, const char *schema) {
  const char *path = sqlite3_db_filename(profiles->connection->db, schema);
  const char *file = ks_format(profiles->job, "%s", path && *path ? ks_base_name(path) : schema);
  profiles->schema = schema;
  return file && KS_PUSH(profiles->job, &profiles->files, file);
}

// A GUI attaches files under names of its own, so only a path says which is which.
static bool fail_several(ks_profiles *profiles, const ks_paths *attached) {
  ks_text choices = {.job = profiles->job};
  for (size_t i = 0; i < attached->count; i++) {
    const char *path = sqlite3_db_filename(profiles->connection->db, attached->items[i]);
    bool by_path = path && *path && !profiles->connection->paths_off;
    ks_text_printf(&choices, "%s", i ? ", " : "");
    ks_text_add_sql_string(&choices, by_path ? path : attached->items[i]);
  }
  return ks_text_finish(&choices) &&
         ks_fail(
             profiles->job,
             "several profiles are attached (%s); give one of these as the profile argument: %s",
             join(profiles->job, attached), choices.bytes);
}

static bool find_only_profile(ks_profiles *profiles) {
  ks_paths schemas = {0}, attached = {0};
  KS_TRY(list_schemas(profiles, &schemas, &attached));
  if (attached.count == 1) return use_schema(profiles, attached.items[0]);
  if (attached.count) return fail_several(profiles, &attached);
  return ks_fail(
      profiles->job, "no profile is open; open or ATTACH the file made by " KS_HOW_TO_EXPORT "%s",
      profiles->connection->paths_off ? "" : ", or give its path as the profile argument");
}

static bool fail_not_found(ks_profiles *profiles, const char *wanted) {
  ks_job *job = profiles->job;
  ks_paths schemas = {0}, attached = {0};
  KS_TRY(list_schemas(profiles, &schemas, &attached));
  if (strpbrk(wanted, "./\\") || !attached.count)
    return ks_fail(job,
                   "no profile '%s': there is no such file or attached database; check the path "
                   "and the current folder",
                   wanted);
  return ks_fail(job, "no profile '%s'; attached profiles are: %s", wanted, join(job, &attached));
}

static bool fail_not_attached(ks_profiles *profiles, const char *wanted) {
  ks_paths schemas = {0}, attached = {0};
  KS_TRY(list_schemas(profiles, &schemas, &attached));
  return ks_fail(profiles->job, "no profile '%s' is attached, and " KS_PATHS_ARE_OFF "%s%s", wanted,
                 attached.count ? "; attached profiles are: " : "", join(profiles->job, &attached));
}

// To tell a folder's recordings of GPU work from the others, each must be read.
static bool find(ks_profiles *profiles, ks_job *job, ks_connection *connection, const char *wanted,
                 bool only_of_gpu) {
  *profiles = (ks_profiles){.job = job, .connection = connection};
  if (!wanted) wanted = connection->profile;
  if (!wanted) return find_only_profile(profiles);
  ks_paths schemas = {0};
  KS_TRY(list_schemas(profiles, &schemas, NULL));
  for (size_t i = 0; i < schemas.count; i++) {
    if (ks_equal_nocase(schemas.items[i], wanted)) return use_schema(profiles, schemas.items[i]);
  }
  if (connection->paths_off) return fail_not_attached(profiles, wanted);
  ks_recordings found;
  KS_TRY(ks_recordings_find(&found, job, connection, wanted) &&
         (found.files.count || fail_not_found(profiles, wanted)) &&
         (!found.mixed || !only_of_gpu || ks_keep_gpu_recordings(&found, job, connection, wanted)));
  profiles->files = found.files;
  profiles->passed_over = found.passed_over;
  return true;
}

bool ks_profiles_find(ks_profiles *profiles, ks_job *job, ks_connection *connection,
                      const char *wanted) {
  return find(profiles, job, connection, wanted, true);
}

bool ks_profiles_choose(ks_profiles *profiles, const char *file, bool labels) {
  if (!file) return true;
  ks_paths *files = &profiles->files, chosen = {0};
  for (int by_base_name = 0; by_base_name <= 1 && !chosen.count; by_base_name++) {
    for (size_t i = 0; i < files->count; i++) {
      const char *name = by_base_name ? ks_base_name(files->items[i]) : files->items[i];
      if (strcmp(name, file) == 0) KS_TRY(KS_PUSH(profiles->job, &chosen, files->items[i]));
    }
  }
  if (!chosen.count)
    return ks_fail(profiles->job, "no file '%s'; the files are: %s", file,
                   join(profiles->job, files));
  if (chosen.count > 1)
    return ks_fail(profiles->job, "several files are called '%s'; choose one of: %s", file,
                   join(profiles->job, &chosen));
  for (size_t i = 0; labels && i < files->count; i++) {
    if (files->items[i] != chosen.items[0])
      KS_TRY(KS_PUSH(profiles->job, &profiles->unchosen, files->items[i]));
  }
  *files = chosen;
  return true;
}

typedef struct {
  const ks_profiles *profiles;
  ks_trace_visitor *visit;
  void *context;
  ks_progress progress;
} visits;

static bool open_file(const ks_profiles *profiles, ks_trace *trace) {
  return profiles->schema ? ks_trace_attach(trace, profiles->connection, profiles->schema)
                          : ks_trace_open(trace, profiles->connection, trace->file);
}

static bool visit_file(void *context, size_t file) {
  visits *all = context;
  const ks_profiles *profiles = all->profiles;
  ks_job job;
  ks_trace trace = {.job = &job,
                    .keep = profiles->job,
                    .file = profiles->files.items[file],
                    .wants_code = profiles->wants_code};
  ks_job_init_child(&job, profiles->job);
  job.subject = trace.file;
  job.threads = (int)KS_MAX(1, (size_t)job.threads / profiles->files.count);
  bool visited = open_file(profiles, &trace) && ks_kept_file_take(&trace) &&
                 all->visit(all->context, file, &trace) && ks_database_finish(&trace.database);
  ks_kept_file_return(&trace, visited);
  ks_job_release(&job);
  ks_progress_advance(&all->progress, 1);
  return visited;
}

bool ks_profiles_visit(const ks_profiles *profiles, ks_trace_visitor *visit, void *context) {
  visits all = {.profiles = profiles, .visit = visit, .context = context};
  // A TEMP view can call kstats, and so itself, until the stack overflows.
  if (profiles->connection->depth == DEEPEST_CALL)
    return ks_fail(profiles->job,
                   "a view in the profile calls kstats on the same profile; drop the view");
  if (profiles->schema) profiles->connection->depth++;
  ks_progress_begin(&all.progress, KS_FILE_PROGRESS, (int64_t)profiles->files.count);
  bool visited = ks_parallel(profiles->job, profiles->files.count, visit_file, &all);
  ks_progress_end(&all.progress);
  if (profiles->schema) profiles->connection->depth--;
  return visited;
}

static void add_field(ks_text *text, const char *field) {
  ks_text_printf(text, " %d:%s", field ? (int)strlen(field) : -1, field ? field : "");
}

static bool add_file_version(ks_text *text, const ks_profiles *profiles, const char *file) {
  ks_job job;
  ks_job_init_child(&job, profiles->job);
  ks_trace trace = {.job = &job, .keep = &job, .file = file};
  bool known = open_file(profiles, &trace) && trace.version;
  add_field(text, file);
  add_field(text, trace.name);
  add_field(text, trace.version);
  ks_job_release(&job);
  return known;
}

static bool add_versions(ks_text *text, ks_job *job, ks_connection *connection,
                         const char *wanted) {
  enum { MOST_FILES = 64 };  // more take too long to open twice
  ks_profiles all;
  KS_TRY(find(&all, job, connection, wanted, false) && all.files.count <= MOST_FILES);
  add_field(text, all.schema);
  for (size_t i = 0; i < all.files.count; i++)
    KS_TRY(add_file_version(text, &all, all.files.items[i]));
  for (size_t i = 0; i < all.passed_over.count; i++) {
    add_field(text, all.passed_over.items[i].path);
    add_field(text, all.passed_over.items[i].reason);
  }
  return true;
}

const char *ks_profiles_version(ks_job *job, ks_connection *connection, const char *wanted) {
  const char *settings[] = {connection->categories, connection->framework, connection->profile,
                            connection->peaks};
  ks_text text = {.job = job};
  ks_text_printf(&text, "%d %d %d", connection->threads, connection->sql_scan,
                 connection->paths_off);
  for (size_t i = 0; i < KS_COUNT(settings); i++) add_field(&text, settings[i]);
  ks_job trial;
  ks_job_init_trial(&trial, job);
  bool known = !connection->depth++ && add_versions(&text, &trial, connection, wanted);
  connection->depth--;
  if (trial.status == KS_INTERRUPTED) ks_job_report(job, KS_INTERRUPTED, "interrupted");
  return ks_job_end_trial(&trial, job) && known ? ks_text_finish(&text) : NULL;
}
