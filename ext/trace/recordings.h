// The recordings that a path, a pattern, a folder or a JSON array of those stands for.
//
// A folder stands for the recordings in it or, if it has none, for those of its folders. Files are
// told by their first bytes, and none is parsed.
#pragma once

#include "scan/connection.h"
#include "util/os/files.h"

typedef struct {
  const char *path;
  const char *reason;  // follows "it is"
  bool is_folder;
} ks_passed_file;

typedef KS_VECTOR(ks_passed_file) ks_passed_files;

typedef struct {
  ks_paths files;  // in natural order; empty only where nothing has that name
  ks_passed_files passed_over;
  bool mixed;  // a folder or a list, which need not be of GPU recordings alone
} ks_recordings;

bool ks_recordings_find(ks_recordings *found, ks_job *job, ks_connection *connection,
                        const char *wanted);

// Fails with what was passed over, and why.
bool ks_recordings_fail_none(const ks_recordings *found, ks_job *job, const char *wanted);
