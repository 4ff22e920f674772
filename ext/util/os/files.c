#include "util/os/files.h"

#include <string.h>

#include "util/intern.h"
#include "util/sort.h"
#include "util/sqlite.h"
#include "util/text.h"

// What tells one file from another. Some network file systems give two files one number.
typedef struct {
  int64_t key[4];  // the volume, the number (0 if unknown), the size and the time of change
  bool is_link;
} identity;

#ifdef _WIN32
#include <windows.h>

static const char separators[] = "/\\";

// File names match in either case.
static const char *folded(ks_job *job, const char *name) {
  char *copy = ks_format(job, "%s", name);
  for (char *at = copy; at && *at; at++) {
    if (*at >= 'A' && *at <= 'Z') *at += 'a' - 'A';
  }
  return copy ? copy : "";
}

wchar_t *ks_widen(ks_job *job, const char *text) {
  int size = MultiByteToWideChar(CP_UTF8, 0, text, -1, NULL, 0);
  wchar_t *wide = ks_alloc(job, (size_t)size + 1, sizeof *wide);
  if (wide) MultiByteToWideChar(CP_UTF8, 0, text, -1, wide, size);
  return wide;
}

bool ks_file_kind_of(ks_job *job, const char *path, ks_file_kind *kind) {
  wchar_t *wide = ks_widen(job, path);
  KS_TRY(wide);
  DWORD attributes = GetFileAttributesW(wide);
  ks_free(job, wide);
  *kind = attributes & FILE_ATTRIBUTE_DIRECTORY ? KS_FOLDER : KS_REGULAR_FILE;
  if (attributes == INVALID_FILE_ATTRIBUTES) *kind = KS_NO_FILE;
  return true;
}

static identity identify(ks_job *job, const char *path) {
  wchar_t *wide = ks_widen(job, path);
  DWORD sharing = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;
  HANDLE file =
      wide ? CreateFileW(wide, 0, sharing, NULL, OPEN_EXISTING, 0, NULL) : INVALID_HANDLE_VALUE;
  if (file == INVALID_HANDLE_VALUE) return (identity){{0}, false};
  BY_HANDLE_FILE_INFORMATION facts = {0};
  GetFileInformationByHandle(file, &facts);
  CloseHandle(file);
  uint64_t number = (uint64_t)facts.nFileIndexHigh << 32 | facts.nFileIndexLow;
  return (identity){{facts.dwVolumeSerialNumber, (int64_t)number,
                     (int64_t)facts.nFileSizeHigh << 32 | facts.nFileSizeLow,
                     facts.ftLastWriteTime.dwLowDateTime},
                    (GetFileAttributesW(wide) & FILE_ATTRIBUTE_REPARSE_POINT) != 0};
}

static bool list_folder(ks_job *job, const char *folder, ks_paths *names) {
  const char *everything = ks_format(job, "%s*", folder);
  wchar_t *wide = everything ? ks_widen(job, everything) : NULL;
  KS_TRY(wide);
  WIN32_FIND_DATAW entry;
  HANDLE listing = FindFirstFileW(wide, &entry);
  if (listing == INVALID_HANDLE_VALUE) {
    return GetLastError() != ERROR_ACCESS_DENIED ||
           ks_fail(job, "cannot list the folder '%s'; check its permissions", folder);
  }
  do {
    char name[MAX_PATH * 3 + 1] = "";
    WideCharToMultiByte(CP_UTF8, 0, entry.cFileName, -1, name, sizeof name, NULL, NULL);
    (void)KS_PUSH(job, names, ks_format(job, "%s", name));
  } while (ks_poll(job) && FindNextFileW(listing, &entry));
  FindClose(listing);
  return ks_job_ok(job);
}

#else
#include <dirent.h>
#include <errno.h>
#include <sys/stat.h>

static const char separators[] = "/";

static const char *folded(ks_job *job, const char *name) {
  (void)job;
  return name;
}

bool ks_file_kind_of(ks_job *job, const char *path, ks_file_kind *kind) {
  struct stat status;
  if (stat(path, &status) == 0) {
    *kind = S_ISREG(status.st_mode)   ? KS_REGULAR_FILE
            : S_ISDIR(status.st_mode) ? KS_FOLDER
                                      : KS_OTHER_FILE;
    return true;
  }
  *kind = KS_NO_FILE;
  int cause = errno;
  if (cause != ENOENT && cause != ENOTDIR && cause != ENAMETOOLONG)
    return ks_fail(job, "cannot reach '%s': %s", path, strerror(cause));
  return lstat(path, &status) != 0 ||
         ks_fail(job, "'%s' is a link to a missing file; fix or remove it", path);
}

static identity identify(ks_job *job, const char *path) {
  (void)job;
  struct stat file, name;
  if (stat(path, &file) != 0 || lstat(path, &name) != 0) return (identity){{0}, false};
  return (identity){{(int64_t)file.st_dev, (int64_t)file.st_ino, file.st_size, file.st_mtime},
                    S_ISLNK(name.st_mode)};
}

static bool list_folder(ks_job *job, const char *folder, ks_paths *names) {
  DIR *listing = opendir(*folder ? folder : ".");
  // Passing over a folder that exists would quietly leave ranks out.
  if (!listing)
    return errno == ENOENT || errno == ENOTDIR ||
           ks_fail(job, "cannot list the folder '%s': %s", folder, strerror(errno));
  for (struct dirent *entry = readdir(listing); entry && ks_poll(job); entry = readdir(listing)) {
    (void)KS_PUSH(job, names, ks_format(job, "%s", entry->d_name));
  }
  closedir(listing);
  return ks_job_ok(job);
}
#endif

int64_t ks_file_size(ks_job *job, const char *path) {
  return identify(job, path).key[2];
}

const char *ks_base_name(const char *path) {
  const char *name = path + strlen(path);
  while (name > path && !strchr(separators, name[-1])) name--;
  return name;
}

bool ks_is_pattern(const char *text) {
  return strpbrk(text, "*?[") != NULL;
}

// One part of a pattern as SQLite's GLOB takes it, or NULL without memory.
static const char *as_glob(ks_job *job, const char *part, bool has_sets) {
  ks_text glob = {.job = job};
  for (const char *at = part; *at; at++) {
    // Shells write [!a] for SQLite's [^a].
    bool negates = has_sets && *at == '!' && at > part && at[-1] == '[';
    ks_text_add(&glob, negates ? "^" : at, 1);
    if (*at == '[' && !has_sets) ks_text_add(&glob, "[]", 2);
  }
  return ks_text_finish(&glob) ? folded(job, glob.bytes) : NULL;
}

// Adds the entries of the folders that match `part`, each followed by `separator`.
static bool add_matches(ks_job *job, const ks_paths *folders, const char *part, bool has_sets,
                        const char *separator, ks_paths *paths) {
  const char *glob = as_glob(job, part, has_sets);
  KS_TRY(glob);
  for (size_t folder = 0; folder < folders->count; folder++) {
    ks_paths names = {0};
    KS_TRY(list_folder(job, folders->items[folder], &names));
    for (size_t i = 0; i < names.count; i++) {
      const char *name = names.items[i];
      bool concealed = name[0] == '.' && (part[0] != '.' || !name[1] || strcmp(name, "..") == 0);
      if (concealed || sqlite3_strglob(glob, folded(job, name)) != 0) continue;
      const char *path = ks_format(job, "%s%s%s", folders->items[folder], name, separator);
      ks_file_kind kind = KS_FOLDER;
      // Only a folder can lead on, so a file with brackets in its name hides none.
      if (path && *separator && strchr(part, '[')) KS_TRY(ks_file_kind_of(job, path, &kind));
      if (kind == KS_FOLDER) KS_TRY(path && KS_PUSH(job, paths, path));
    }
  }
  return ks_job_ok(job);
}

static bool extend(ks_job *job, const ks_paths *folders, const char *part, const char *separator,
                   ks_paths *paths) {
  if (ks_is_pattern(part)) {
    KS_TRY(add_matches(job, folders, part, false, separator, paths));
    return paths->count || !strchr(part, '[') ||
           add_matches(job, folders, part, true, separator, paths);
  }
  for (size_t i = 0; i < folders->count; i++)
    KS_TRY(KS_PUSH(job, paths, ks_format(job, "%s%s%s", folders->items[i], part, separator)));
  return ks_job_ok(job);
}

static bool is_side_file(const ks_strings *matches, const char *path) {
  const char *dash = strrchr(path, '-');
  size_t database;
  return dash && ks_list_find("-wal, -shm, -journal", (ks_slice){dash, strlen(dash)}) >= 0 &&
         ks_strings_find(matches, path, (size_t)(dash - path), &database);
}

// Keeps the first name of each file, or its own name where the first is a link.
static bool keep_files(ks_job *job, const ks_paths *found, ks_paths *paths) {
  ks_strings matches = ks_strings_make(job);
  ks_keys files = {.job = job, .width = 4};
  KS_VECTOR(bool) by_link = {0};
  for (size_t i = 0, number; i < found->count; i++) {
    const char *path = found->items[i];
    KS_TRY(ks_poll(job) && ks_strings_add(&matches, path, strlen(path), &number));
    if (is_side_file(&matches, path)) continue;
    identity file = identify(job, path);
    if (!file.key[1]) file.key[0] = -1 - (int64_t)i;
    KS_TRY(ks_keys_add(&files, file.key, &number));
    if (number == by_link.count) {
      KS_TRY(KS_PUSH(job, paths, path) && KS_PUSH(job, &by_link, file.is_link));
    } else if (by_link.items && by_link.items[number] && !file.is_link) {
      paths->items[number] = path;
      by_link.items[number] = false;
    }
  }
  return ks_job_ok(job);
}

static int compare_paths(const void *a, const void *b, void *context) {
  (void)context;
  return ks_compare_naturally(*(const char *const *)a, *(const char *const *)b);
}

static bool sort_paths(ks_job *job, ks_paths *paths) {
  return ks_sort(job, (void *)paths->items, paths->count, sizeof *paths->items, compare_paths,
                 NULL);
}

bool ks_files_once(ks_job *job, ks_paths *paths) {
  ks_paths found = *paths;
  *paths = (ks_paths){0};
  return sort_paths(job, &found) && keep_files(job, &found, paths) && sort_paths(job, paths);
}

bool ks_folder_list(ks_job *job, const char *folder, ks_paths *files, ks_paths *folders) {
  const char *start = ks_format(job, "%s%s", folder, *ks_base_name(folder) ? "/" : "");
  ks_paths names = {0};
  *files = *folders = names;
  KS_TRY(start && list_folder(job, start, &names) && sort_paths(job, &names));
  for (size_t i = 0; i < names.count; i++) {
    if (names.items[i][0] == '.') continue;
    const char *path = ks_format(job, "%s%s", start, names.items[i]);
    KS_TRY(path);
    ks_job trial;
    ks_file_kind kind;
    ks_job_init_trial(&trial, job);
    if (!ks_file_kind_of(&trial, path, &kind)) kind = KS_REGULAR_FILE;
    KS_TRY(ks_job_end_trial(&trial, job));
    if (kind == KS_REGULAR_FILE) KS_TRY(KS_PUSH(job, files, path));
    if (kind == KS_FOLDER) KS_TRY(KS_PUSH(job, folders, path));
  }
  return ks_files_once(job, files);
}

bool ks_files_match(ks_job *job, const char *pattern, ks_paths *paths) {
  ks_paths found = {0};
  KS_TRY(KS_PUSH(job, &found, ""));
  while (*pattern && found.count) {
    size_t size = strcspn(pattern, separators);
    const char separator[] = {pattern[size], '\0'};
    const char *part = ks_format(job, "%.*s", (int)size, pattern);
    ks_paths longer = {0};
    KS_TRY(part && extend(job, &found, part, separator, &longer));
    found = longer;
    pattern += size + strlen(separator);
  }
  *paths = (ks_paths){0};
  for (size_t i = 0; i < found.count; i++) {
    ks_file_kind kind;
    KS_TRY(ks_poll(job) && ks_file_kind_of(job, found.items[i], &kind));
    if (kind == KS_REGULAR_FILE) KS_TRY(KS_PUSH(job, paths, found.items[i]));
  }
  return ks_files_once(job, paths);
}
