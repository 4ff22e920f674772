#include "findings/answer/commands.h"

#include "util/text.h"

enum { MOST_FILE_BYTES = 160 };  // of a list of files, which each command would repeat

ks_block *ks_add_further(ks_document *document) {
  return KS_ADD_BLOCK(document, KS_COMMANDS, "further", "command; sql, about",
                      .title = KS_DIG_FURTHER, .fewest_rows = KS_FEWEST_QUERIES);
}

static void add_option(ks_text *command, const char *name, const char *value) {
  if (!value) return;
  ks_text_printf(command, " --%s ", name);
  ks_text_add_shell_word(command, value);
}

// A pattern for just these files, as the shell had before it listed them; or NULL.
static const char *find_pattern(const ks_profiles *profiles) {
  const ks_paths *paths = &profiles->files;
  const char *first = paths->items[0];
  size_t size = strlen(first), head = size, tail = size;
  for (size_t i = 1; i < paths->count; i++) {
    const char *other = paths->items[i];
    size_t same = 0, own = strlen(other);
    while (same < head && first[same] == other[same]) same++;
    head = same;
    for (same = 0; same < KS_MIN(tail, own) && first[size - 1 - same] == other[own - 1 - same];)
      same++;
    tail = same;
  }
  for (size_t i = 0; i < paths->count; i++) tail = KS_MIN(tail, strlen(paths->items[i]) - head);
  const char *pattern = ks_format(profiles->job, "%.*s*%s", (int)head, first, first + size - tail);
  char cause[KS_MESSAGE_SIZE];
  ks_profiles found;
  if (!pattern) return NULL;
  if (!ks_profiles_find(&found, profiles->job, profiles->connection, pattern))
    return ks_job_take_error(profiles->job, cause), NULL;
  for (size_t i = 0; i < paths->count; i++) {
    if (found.files.count != paths->count || strcmp(found.files.items[i], paths->items[i]) != 0)
      return NULL;
  }
  return pattern;
}

const char *ks_begin_command(const ks_profiles *profiles, const char *files) {
  if (profiles->schema) return "";
  const ks_connection *connection = profiles->connection;
  ks_text command = {.job = profiles->job};
  const ks_paths *paths = &profiles->files;
  bool is_list = paths->count && strncmp(files, "[\"", 2) == 0;
  ks_text_printf(&command, "kstats");
  if (is_list && strlen(files) > MOST_FILE_BYTES) {
    const char *pattern = find_pattern(profiles);
    files = pattern ? pattern : "FILES", is_list = false;
  }
  for (size_t i = 0; i < (is_list ? paths->count : 1); i++) {
    const char *name = is_list ? paths->items[i] : files;
    ks_text_printf(&command, *name == '-' ? " ./" : " ");
    ks_text_add_shell_word(&command, name);
  }
  add_option(&command, "peaks", connection->peaks);
  add_option(&command, "framework", connection->framework);
  return ks_text_finish(&command);
}

bool ks_add_query(ks_block *further, const char *start, const char *brief, const char *sql,
                  const char *about) {
  KS_TRY(further && start && brief && sql);
  ks_text command = {.job = further->job};
  const char *printable = ks_printable(command.job, brief);
  KS_TRY(printable);
  if (!*start) {
    ks_text_printf(&command, "%s;", sql);
  } else if (strpbrk(brief, "\"$`\\!\t\n") || strcmp(brief, printable) != 0) {
    ks_text_printf(&command, "%s ", start);
    ks_text_add_shell_word(&command, brief);
  } else {
    ks_text_printf(&command, "%s \"%s\"", start, brief);
  }
  return KS_ADD_ROW(further, ks_text_finish(&command), sql, about);
}

bool ks_add_plain_query(ks_block *further, const char *start, const char *file, const char *operand,
                        ks_plain_query query) {
  KS_TRY(further && query.rest);
  ks_text sql = {.job = further->job};
  const char *select = ks_format(sql.job, "SELECT %s FROM %s", query.columns, query.table),
             *space = *query.rest ? " " : "";
  KS_TRY(select);
  ks_text_printf(&sql, "%s", select);
  if (file) {
    ks_text_printf(&sql, "(");
    ks_text_add_sql_string(&sql, file);
    ks_text_printf(&sql, ")");
  }
  ks_text_printf(&sql, "%s%s", space, query.rest);
  return ks_add_query(further, start,
                      ks_format(sql.job, "%s%s%s%s", select, operand, space, query.rest),
                      ks_text_finish(&sql), query.about);
}
