// Finding files by UTF-8 path or pattern. Nothing here reads one.
#pragma once

#include "util/vector.h"

// The VFS that reads a file as it is.
#ifdef _WIN32
#define KS_PLAIN_VFS "win32"
#else
#define KS_PLAIN_VFS "unix"
#endif

typedef enum { KS_NO_FILE, KS_REGULAR_FILE, KS_FOLDER, KS_OTHER_FILE } ks_file_kind;

typedef KS_VECTOR(const char *) ks_paths;

bool ks_file_kind_of(ks_job *job, const char *path, ks_file_kind *kind);

// 0 where it cannot be told.
int64_t ks_file_size(ks_job *job, const char *path);

#ifdef _WIN32
wchar_t *ks_widen(ks_job *job, const char *text);
#endif

const char *ks_base_name(const char *path);

// Whether the text holds *, ? or [.
bool ks_is_pattern(const char *text);

// The regular files that match, in natural order, and each once however many links lead to it.
// Wildcards may stand in any part of the path, and match neither a separator nor a leading dot. A
// part that matches with its brackets taken as they are, as run[1] does, matches nothing else. The
// side files of a matching database are left out.
bool ks_files_match(ks_job *job, const char *pattern, ks_paths *paths);

// Leaves of these paths what ks_files_match would.
bool ks_files_once(ks_job *job, ks_paths *paths);

// What is in a folder, but for names with a leading dot; its files as ks_files_match gives them.
// One that cannot be reached, as by a broken link, counts as a file.
bool ks_folder_list(ks_job *job, const char *folder, ks_paths *files, ks_paths *folders);
