// The files that a `profile` argument names, and a parallel visit to each.
#pragma once

#include "trace/recordings.h"
#include "trace/trace.h"

typedef struct {
  ks_job *job;
  ks_connection *connection;
  const char *schema;  // set for an attached profile, whose one file is shown by its base name
  ks_paths files;      // in natural order; never empty
  ks_paths unchosen;   // the rest of a glob, where `file` chooses one and labels are to be shown
  ks_passed_files passed_over;
  bool wants_code;  // as in ks_trace
} ks_profiles;

// `wanted` is an attached schema, else as in trace/recordings.h; NULL is the `profile` setting,
// or without it the only attached profile.
bool ks_profiles_find(ks_profiles *profiles, ks_job *job, ks_connection *connection,
                      const char *wanted);

// Text that differs once those files, or any setting, may give another answer. NULL where that
// cannot be told, or they cannot be opened, which is no failure.
const char *ks_profiles_version(ks_job *job, ks_connection *connection, const char *wanted);

// Keeps the one file of this name or base name. NULL keeps all.
bool ks_profiles_choose(ks_profiles *profiles, const char *file, bool labels);

// Opens each file, visits it and closes it; several at a time, on any thread. `trace->keep` is
// the profiles' job. Errors in the trace's job name the file.
typedef bool ks_trace_visitor(void *context, size_t file, ks_trace *trace);
bool ks_profiles_visit(const ks_profiles *profiles, ks_trace_visitor *visit, void *context);
