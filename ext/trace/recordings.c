#include "trace/recordings.h"

#include "formats/json/json.h"
#include "trace/nsys/source.h"
#include "trace/trace.h"
#include "util/intern.h"

// JAX writes to FOLDER/plugins/profile/DATE. A search past these limits is of the wrong folder.
enum { DEEPEST_FOLDER = 6, MOST_FILES_BELOW = 50000 };

#define OWN_EXPORTS "kstats-exports"
#define OWN_OUTPUT "kstats's own output"
#define OWN_FOLDER "kstats's own folder of exports"
#define JAX_SESSIONS "*plugins[/\\]profile[/\\]*"

typedef struct {
  ks_job *job;
  ks_connection *connection;
  ks_recordings *found;
  const char *wanted;
  size_t files_below;
  ks_paths own_traces;  // that a pattern or a list names
} finder;

static bool pass_over(const finder *all, const char *path, const char *reason, bool is_folder) {
  return reason &&
         KS_PUSH(all->job, &all->found->passed_over, (ks_passed_file){path, reason, is_folder});
}

static bool ends(const char *text, const char *end) {
  return ks_slice_take_end(&(ks_slice){text, strlen(text)}, end);
}

static bool has_name(const ks_strings *names, const char *name) {
  size_t number;
  return name && ks_strings_find(names, name, strlen(name), &number);
}

static bool add_name(ks_strings *names, const char *name) {
  size_t number;
  return name && ks_strings_add(names, name, strlen(name), &number);
}

// A `strict` choice keeps what is no recording, for the reader to refuse.
static bool take_files(finder *all, ks_paths *files, bool strict) {
  KS_TRY(ks_traces_drop_companions(all->job, files));
  for (size_t i = 0; i < files->count; i++) {
    const char *path = files->items[i];
    ks_identity identity;
    KS_TRY(ks_trace_identify(all->job, all->connection, path, &identity));
    if (identity.is_own) {
      KS_TRY(KS_PUSH(all->job, &all->own_traces, path) && pass_over(all, path, OWN_OUTPUT, false));
    } else {
      KS_TRY(identity.other && !strict ? pass_over(all, path, identity.other, false)
                                       : KS_PUSH(all->job, &all->found->files, path));
    }
  }
  return true;
}

static bool take_folder(finder *all, const char *folder, int depth) {
  ks_paths files, folders;
  size_t before = all->found->files.count, own_traces = all->own_traces.count;
  KS_TRY(ks_folder_list(all->job, folder, &files, &folders));
  if (depth && (all->files_below += files.count + folders.count) > MOST_FILES_BELOW)
    return ks_fail(all->job,
                   "'%s' has no recording of its own, and its folders hold more than the limit of "
                   "%d files; name the folder of the recordings",
                   all->wanted, MOST_FILES_BELOW);
  KS_TRY(take_files(all, &files, false));
  all->own_traces.count = own_traces;
  const char *unread = all->found->files.count > before ? "a folder beside the recordings"
                       : depth == DEEPEST_FOLDER        ? "a folder too far down"
                                                        : NULL;
  for (size_t i = 0; i < folders.count; i++) {
    const char *path = folders.items[i];
    const char *reason = strcmp(ks_base_name(path), OWN_EXPORTS) == 0 ? OWN_FOLDER : unread;
    KS_TRY(reason ? pass_over(all, path, reason, true) : take_folder(all, path, depth + 1));
  }
  return true;
}

static bool take_pattern(finder *all, const char *pattern) {
  ks_paths files;
  return ks_files_match(all->job, pattern, &files) &&
         (files.count ||
          ks_fail(all->job, "no file matches '%s'; check the pattern and the current folder",
                  pattern)) &&
         take_files(all, &files, true);
}

static bool take_item(finder *all, const char *item, ks_paths *files) {
  ks_file_kind kind;
  KS_TRY(item && ks_file_kind_of(all->job, item, &kind));
  if (kind == KS_REGULAR_FILE) return KS_PUSH(all->job, files, item);
  if (kind == KS_FOLDER)
    return strcmp(ks_base_name(item), OWN_EXPORTS) == 0 ? pass_over(all, item, OWN_FOLDER, true)
                                                        : take_folder(all, item, 0);
  if (kind == KS_OTHER_FILE) return pass_over(all, item, "a pipe or a device", false);
  return ks_is_pattern(item) ? take_pattern(all, item)
                             : ks_fail(all->job, "no such file: %s", item);
}

static bool is_list(const char *text) {
  const char *end = text + strlen(text);
  return *text == '[' && strchr("\"]", *ks_json_skip_space(text + 1, end)) && end[-1] == ']';
}

static bool take_list(finder *all) {
  ks_json json = ks_json_over(ks_slice_of(all->wanted));
  ks_arena items = {.job = all->job};
  ks_text scratch = {.job = all->job};
  ks_paths files = {0};
  bool open = ks_json_enter(&json, '[');
  for (ks_slice item; open && ks_json_element(&json, &item);) {
    item = ks_json_text(item, &scratch);
    KS_TRY(item.bytes && take_item(all, ks_arena_copy(&items, item.bytes, item.size), &files));
  }
  if (json.state != KS_JSON_SOUND || json.at != json.end)
    return ks_fail(all->job, "a list of profiles must be a JSON array of paths, as json_array() "
                             "makes it");
  return ks_files_once(all->job, &files) && take_files(all, &files, false);
}

// Some profilers write one recording in two forms. The name of the one to read in its place.
static const char *better_form(ks_job *job, const char *path) {
  static const char *const forms[][2] = {
      {"kernel_trace.csv", "results.db"}, {"kernel_trace.csv.gz", "results.db"}, {".gz", ""}};
  for (size_t i = 0; i < KS_COUNT(forms); i++) {
    if (ends(path, forms[i][0]))
      return ks_format(job, "%.*s%s", (int)(strlen(path) - strlen(forms[i][0])), path, forms[i][1]);
  }
  return NULL;
}

// JAX copies its trace for Perfetto, and SGLang merges its ranks' into one more.
static bool repeats_others(const char *path) {
  const char *name = ks_base_name(path);
  return strcmp(name, "perfetto_trace.json.gz") == 0 ||
         sqlite3_strglob("*merged-*.trace.json.gz", name) == 0;
}

static const char *folder_of(ks_job *job, const char *path) {
  return ks_format(job, "%.*s", (int)(ks_base_name(path) - path), path);
}

// JAX adds a dated folder for each session, and each host of a session takes its own date.
static const char *jax_host(ks_job *job, const char *path) {
  if (sqlite3_strglob(JAX_SESSIONS, path) != 0) return NULL;
  const char *name = ks_base_name(path), *date = name - 1;
  while (date > path && date[-1] != '/' && date[-1] != '\\') date--;
  return ks_format(job, "%.*s%s", (int)(date - path), path, name);
}

static bool drop_repeats(const finder *all) {
  ks_job *job = all->job;
  ks_paths *files = &all->found->files;
  ks_strings paths = ks_strings_make(job), folders = ks_strings_make(job),
             hosts = ks_strings_make(job);
  for (size_t i = 0; i < files->count; i++)
    KS_TRY(
        add_name(&paths, files->items[i]) &&
        (repeats_others(files->items[i]) || add_name(&folders, folder_of(job, files->items[i]))));
  // From the latest date back.
  for (size_t i = files->count; i--;) {
    const char *path = files->items[i], *host = jax_host(job, path), *reason = NULL;
    if (has_name(&paths, better_form(job, path)) ||
        (repeats_others(path) && has_name(&folders, folder_of(job, path)))) {
      reason = "a copy of what is read";
    } else if (has_name(&hosts, host)) {
      reason = "of an earlier session";
    } else if (host) {
      KS_TRY(add_name(&hosts, host));
    }
    if (reason) KS_TRY(pass_over(all, path, reason, false));
    if (reason) files->items[i] = NULL;
  }
  size_t kept = 0;
  for (size_t i = 0; i < files->count; i++) {
    if (files->items[i]) files->items[kept++] = files->items[i];
  }
  files->count = kept;
  return ks_job_ok(job);
}

static bool is_own_export(const char *path) {
  return sqlite3_strglob("*" OWN_EXPORTS "[/\\]*", path) == 0;
}

// A report gives way to the export beside it, or to one of kstats's that a list names. An export
// of another report of that name is passed over.
static bool take_exports(const finder *all) {
  ks_job *job = all->job;
  ks_paths *files = &all->found->files, kept = {0};
  ks_strings given = ks_strings_make(job), others = ks_strings_make(job);
  for (size_t i = 0; i < files->count; i++) {
    if (is_own_export(files->items[i])) KS_TRY(add_name(&given, ks_base_name(files->items[i])));
  }
  for (size_t i = 0; i < files->count; i++) {
    const char *path = files->items[i], *export = ks_nsys_export_name(job, path);
    bool current = false;
    if (!export) continue;
    KS_TRY(ks_nsys_is_export_of(job, all->connection, path, export, &current) &&
           (current || add_name(&others, export)));
    files->items[i] = current ? export : has_name(&given, ks_base_name(export)) ? NULL : path;
  }
  for (size_t i = 0; i < files->count; i++) {
    const char *path = files->items[i];
    if (has_name(&others, path)) {
      KS_TRY(pass_over(all, path, "no whole export of the report beside it", false));
    } else if (path) {
      KS_TRY(KS_PUSH(job, &kept, path));
    }
  }
  *files = kept;
  return ks_job_ok(job) && (files->count < 2 || ks_files_once(job, files));
}

bool ks_recordings_fail_none(const ks_recordings *found, ks_job *job, const char *wanted) {
  ks_text list = {.job = job};
  for (const ks_passed_file *file = found->passed_over.items; file < KS_END(&found->passed_over);
       file++) {
    const char *item = ks_format(job, "%s is %s", ks_base_name(file->path), file->reason);
    KS_TRY(item);
    ks_text_list(&list, item);
  }
  return ks_text_finish(&list) &&
         ks_fail(job,
                 "no recording of Nsight Systems, PyTorch, JAX or rocprofv3 is %s%s%s%s%s; name "
                 "the files or the folder that the profiler wrote",
                 is_list(wanted) ? "among these files" : "in the folder '",
                 is_list(wanted) ? "" : wanted, is_list(wanted) ? "" : "'", list.size ? ": " : "",
                 list.bytes);
}

bool ks_recordings_find(ks_recordings *found, ks_job *job, ks_connection *connection,
                        const char *wanted) {
  *found = (ks_recordings){0};
  finder all = {.job = job, .connection = connection, .found = found, .wanted = wanted};
  ks_file_kind kind;
  KS_TRY(ks_file_kind_of(job, wanted, &kind));
  found->mixed = kind == KS_FOLDER || (kind == KS_NO_FILE && is_list(wanted));
  if (kind == KS_OTHER_FILE) return ks_fail(job, "'%s' is " KS_PIPE_IS_NO_PROFILE, wanted);
  if (kind == KS_NO_FILE && !ks_is_pattern(wanted)) return true;
  KS_TRY(kind == KS_REGULAR_FILE ? KS_PUSH(job, &found->files, wanted)
         : kind == KS_FOLDER     ? take_folder(&all, wanted, 0)
         : found->mixed          ? take_list(&all)
                                 : take_pattern(&all, wanted));
  // What kstats wrote is a profile too, where nothing else is named.
  if (!found->files.count && all.own_traces.count)
    found->files = all.own_traces, found->passed_over.count = 0;
  if (!found->files.count) return ks_recordings_fail_none(found, job, wanted);
  return take_exports(&all) && (!found->mixed || drop_repeats(&all));
}
