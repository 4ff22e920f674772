#include "page/file_names.h"

#include "model/code/captures.h"

#include "formats/slice.h"

static bool is_separator(char c) {
  return c == '/' || c == '\\';
}

const char *ks_file_title(const ks_overview *overview, size_t file) {
  const ks_paths *paths = ks_overview_files(overview);
  const char *path = paths->items[file], *title = ks_base_name(path);
  for (size_t i = 0; i < paths->count; i++) {
    ks_slice other = ks_slice_of(paths->items[i]);
    while (i != file && title > path && ks_slice_take_end(&other, title) &&
           (!other.size || is_separator(other.bytes[other.size - 1]))) {
      for (title--; title > path && !is_separator(title[-1]);) title--;
      other = ks_slice_of(paths->items[i]);
    }
  }
  return title;
}

static size_t common_folder_size(const ks_paths *paths) {
  const char *first = paths->items[0];
  size_t size = (size_t)(ks_base_name(first) - first);
  for (size_t i = 1; i < paths->count; i++) {
    while (strncmp(first, paths->items[i], size) != 0) {
      for (size--; size && !is_separator(first[size - 1]);) size--;
    }
  }
  return size;
}

// A star stands for each folder below the common one that the title lacks.
static const char *name_file(const ks_overview *overview, size_t file, size_t common) {
  const char *path = ks_overview_files(overview)->items[file];
  const char *title = ks_file_title(overview, file);
  ks_text name = {.job = overview->job};
  for (const char *at = path + common; at < title; at++)
    ks_text_add(&name, "*/", is_separator(*at) ? 2 : 0);
  ks_text_printf(&name, "%s", title);
  return ks_text_finish(&name);
}

static const char *name_profile(const ks_overview *overview, size_t common) {
  const ks_paths *paths = ks_overview_files(overview);
  const char *profile = overview->profile, *first = name_file(overview, 0, common);
  if (paths->count == 1 || !first) return first;
  const char *pattern = ks_base_name(profile);
  bool matches = ks_is_pattern(pattern) && strncmp(profile, "[\"", 2) != 0;
  if (matches && strncmp(profile, paths->items[0], common) == 0 && pattern == profile + common)
    return pattern;
  if (!ks_is_pattern(profile)) return ".";
  ks_text list = {.job = overview->job};
  for (size_t i = 0; i < paths->count; i++) {
    const char *name = name_file(overview, i, common);
    ks_text_printf(&list, i ? ", " : "[");
    ks_text_add_json_string(&list, name ? name : "");
  }
  ks_text_printf(&list, "]");
  return ks_text_finish(&list);
}

// Where the SQL has `string`, else NULL. `size` is that of its spelling.
static const char *find_string(ks_job *job, const char *sql, const char *string, size_t *size) {
  ks_text spelling = {.job = job};
  ks_text_add_sql_string(&spelling, string);
  const char *found = ks_text_finish(&spelling) ? strstr(sql, spelling.bytes) : NULL;
  *size = spelling.size;
  ks_free(job, spelling.bytes);
  return found;
}

// NULL on a failure, as where `name` is.
static const char *replace_string(ks_job *job, const char *sql, const char *string,
                                  const char *name) {
  ks_text own = {.job = job};
  size_t size;
  for (const char *found; name && (found = find_string(job, sql, string, &size));
       sql = found + size) {
    ks_text_add(&own, sql, (size_t)(found - sql));
    ks_text_add_sql_string(&own, name);
  }
  ks_text_printf(&own, "%s", sql);
  return ks_text_finish(&own);
}

const char *ks_sql_without_folders(const ks_overview *overview, const char *sql) {
  const ks_capture_files *captures = overview->views.selection.captures;
  if (captures && !(sql = replace_string(
                        overview->job, sql, captures->argument,
                        captures->count > 1 ? "CAPTURE_FOLDER" : ks_base_name(captures->argument))))
    return "";
  const ks_paths *paths = ks_overview_files(overview);
  if (overview->views.profiles.schema) return sql;
  size_t common = common_folder_size(paths), size;
  // The profile comes last, after the files.
  for (size_t i = 0; i <= paths->count; i++) {
    const char *path = i < paths->count ? paths->items[i] : overview->profile;
    if (!find_string(overview->job, sql, path, &size)) continue;
    const char *name =
        i < paths->count ? name_file(overview, i, common) : name_profile(overview, common);
    if (!(sql = replace_string(overview->job, sql, path, name))) return "";
  }
  return sql;
}
