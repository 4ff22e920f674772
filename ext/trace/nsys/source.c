#include "trace/nsys/source.h"

#include "formats/file.h"
#include "formats/slice.h"
#include "scan/open.h"
#include "util/os/files.h"
#include "util/os/stamp.h"

// A report opens with its session's settings, which hold the environment and then its id.
enum { SETTINGS_BYTES = 1 << 22 };

const char *ks_nsys_export_name(ks_job *job, const char *path) {
  const char *dot = strrchr(path, '.');
  return dot && ks_list_find(".nsys-rep, .qdrep", ks_slice_of(dot)) >= 0
             ? ks_format(job, "%.*s.sqlite", (int)(dot - path), path)
             : NULL;
}

// "" where it has none.
static const char *find_fact(ks_database *database, const char *table, const char *name) {
  if (!ks_database_find(database, table)) return "";
  sqlite3_stmt *fact = ks_database_prepare(database, "SELECT value FROM \"%w\".%s WHERE name = %Q",
                                           database->schema, table, name);
  const char *text = ks_database_step(database, fact) ? ks_database_text(database, fact, 0) : NULL;
  return text ? text : "";
}

static bool is_whole(ks_database *database, const char *table) {
  static const char *const changes[] = {"EXPORT_PARAM_TABLES_TO_EXPORT",
                                        "EXPORT_PARAM_TIMES_TO_EXPORT", "EXPORT_PARAM_TIME_SHIFT",
                                        "EXPORT_PARAM_TIME_NORMALIZE"};
  for (size_t i = 0; i < KS_COUNT(changes); i++) {
    const char *value = find_fact(database, table, changes[i]);
    KS_TRY(!*value || ks_list_find("0, false", ks_slice_of(value)) >= 0);
  }
  return ks_database_find(database, table) != NULL;
}

static bool holds_id(ks_job *job, const char *report, const char *id) {
  ks_input input;
  KS_TRY(ks_file_open(job, report, &input));
  size_t size = (size_t)KS_MIN(input.size, SETTINGS_BYTES);
  char *head = ks_resize(job, NULL, size, 1);
  return head && input.read(job, &input, 0, head, &size) &&
         ks_slice_find((ks_slice){head, size}, id);
}

// An old export has no id of its session. Then it must name the report, and be younger than it.
static bool compare(ks_job *job, ks_connection *connection, const char *report,
                    const char *export) {
  ks_database database;
  KS_TRY(ks_file_size(job, export) && ks_database_open(&database, job, connection, export));
  const char *table =
      ks_database_find(&database, "META_DATA_EXPORT") ? "META_DATA_EXPORT" : "EXPORT_META_DATA";
  KS_TRY(is_whole(&database, table));
  const char *id = find_fact(&database, "META_DATA_CAPTURE", "PROFILING_SESSION_UUID");
  if (*id) return holds_id(job, report, id);
  const char *source = find_fact(&database, table, "EXPORT_PARAM_INPUT_FILE");
  for (const char *slash; (slash = strpbrk(source, "/\\"));) source = slash + 1;
  return (!*source || strcmp(source, ks_base_name(report)) == 0) &&
         ks_file_came_first(job, report, export);
}

bool ks_nsys_is_export_of(ks_job *job, ks_connection *connection, const char *report,
                          const char *export, bool *is_so) {
  ks_job trial;
  ks_job_init_trial(&trial, job);
  *is_so = compare(&trial, connection, report, export) && ks_job_ok(&trial);
  return ks_job_end_trial(&trial, job);
}
