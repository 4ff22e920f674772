#include "functions/function.h"
#include "trace/recordings.h"
#include "util/progress.h"
#include "util/units.h"

// As many as a diff has.
enum { MOST_FILES_BY_BYTES = 2 };

static bool find_files(ks_job *job, ks_connection *connection, sqlite3_value *value,
                       ks_recordings *found) {
  const char *profile;
  return ks_function_read_profile(job, value, &profile) && ks_check_paths_on(job, connection) &&
         ks_recordings_find(found, job, connection, profile) &&
         (found->files.count || ks_fail(job, "no such file or folder: %s", profile));
}

static void list_files(sqlite3_context *context, int count, sqlite3_value **values) {
  bool passed = count > 1 && sqlite3_value_int(values[1]);
  if (count > 1 && (sqlite3_value_type(values[1]) != SQLITE_INTEGER ||
                    sqlite3_value_int64(values[1]) != passed)) {
    ks_function_fail(context, "passed_over must be 0 or 1");
    return;
  }
  ks_connection *connection = ks_function_connection(context);
  ks_recordings found;
  ks_sql_job sql;
  ks_sql_job_begin(&sql, connection);
  ks_text json = {.job = &sql.job};
  if (find_files(&sql.job, connection, values[0], &found)) {
    ks_text_printf(&json, passed ? "{" : "[");
    for (size_t i = 0; i < (passed ? found.passed_over.count : found.files.count); i++) {
      ks_text_add(&json, ",", i > 0);
      ks_text_add_json_string(&json,
                              passed ? found.passed_over.items[i].path : found.files.items[i]);
      if (!passed) continue;
      ks_text_printf(&json, ":");
      ks_text_add_json_string(&json, found.passed_over.items[i].reason);
    }
    ks_text_printf(&json, passed ? "}" : "]");
  }
  ks_function_give_text(context, &sql.job, ks_text_finish(&json));
  ks_sql_job_end(&sql);
}

static void tell_progress(sqlite3_context *context, int count, sqlite3_value **values) {
  (void)count, (void)values;
  ks_progress_sum files = ks_progress_now(KS_FILE_PROGRESS),
                  bytes = ks_progress_now(KS_BYTE_PROGRESS);
  char text[2 * sizeof(ks_short_text) + sizeof " of "];
  // The bytes are only of the files that are open, so they mislead where more are to come.
  if (files.total > MOST_FILES_BY_BYTES || (files.total > 1 && bytes.done >= bytes.total)) {
    sqlite3_snprintf(sizeof text, text, "%lld of %lld files", (long long)files.done,
                     (long long)files.total);
  } else if (bytes.done < bytes.total) {
    sqlite3_snprintf(sizeof text, text, "%s of %s", ks_format_bytes((double)bytes.done).text,
                     ks_format_bytes((double)bytes.total).text);
  } else {
    return;
  }
  sqlite3_result_text(context, text, -1, SQLITE_TRANSIENT);
}

const ks_function ks_file_functions[] = {
    {.name = "kstats_files",
     .parameters = "profile [, passed_over]",
     .help = "The recordings that a folder, a pattern or a list stands for, as a JSON array of "
             "paths. It parses none of them. With passed_over = 1, a JSON object of the other "
             "files, each with what it is.",
     .fewest = 1,
     .most = 2,
     .flags = SQLITE_DIRECTONLY,
     .scalar = list_files},
    {.name = "kstats_progress",
     .parameters = "",
     .help = "How much the process's other connections have read of what they are reading, as "
             "'3 of 8 files' or '120 MB of 306 MB'; else NULL.",
     .flags = SQLITE_DIRECTONLY,
     .scalar = tell_progress},
    {0},
};
