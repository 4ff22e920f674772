#include "reports/profilers/path_argument.h"

#include <string.h>

#include "formats/file.h"
#include "formats/gzip.h"

static bool open_blob(ks_job *job, sqlite3_value *value, ks_input *input) {
  const void *bytes = sqlite3_value_blob(value);
  size_t size = (size_t)sqlite3_value_bytes(value);
  if (size && !bytes) return ks_fail_memory(job);
  *input = ks_input_of_bytes(bytes, size);
  job->subject = "the BLOB";
  return true;
}

static bool open_path(ks_job *job, const char *name, const char *path, ks_input *input) {
  if (!*path)
    return ks_fail(job, "%s is empty; give a file's path, or its content as a BLOB", name);
  if (strchr(path, '\n'))
    return ks_fail(job, "%s holds several lines; to pass content, use CAST(content AS BLOB)", name);
  job->subject = path;
  return ks_file_open(job, path, input);
}

static bool open_argument(ks_query *query, const char *name, ks_input *input) {
  static const char marks[] = {0, '.', ','};
  sqlite3_value *value = ks_argument_value(query, name);
  KS_TRY(sqlite3_value_type(value) == SQLITE_BLOB
             ? open_blob(query->job, value, input)
             : ks_check_paths_on(query->job, query->connection) &&
                   open_path(query->job, name, ks_argument_text(query, name), input));
  input->decimal_mark = marks[ks_argument_choice(query, "decimal_mark")];
  return ks_input_gunzip(query->job, input);
}

bool ks_path_argument_open(ks_query *query, ks_input *input) {
  return open_argument(query, "path", input);
}

bool ks_read_ncu(ks_query *query, const char *name, bool all, const ks_ncu **ncu) {
  const char *subject = query->job->subject;
  ks_input input;
  if (!ks_argument_given(query, name)) return true;
  ks_ncu *read = ks_alloc(query->job, 1, sizeof *read);
  KS_TRY(read && open_argument(query, name, &input) && ks_ncu_load(read, query->job, &input, all));
  query->job->subject = subject;
  *ncu = read;
  return true;
}
