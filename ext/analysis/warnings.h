// Reasons to distrust a figure from a file. They are in the trace's `keep` job.
#pragma once

#include "analysis/overhead.h"
#include "analysis/ranks/ranks.h"
#include "model/profiles.h"

typedef struct {
  const char *kind;
  int64_t count;
  const char *message;  // the cause, its effect and the mend
  const char *file;     // NULL for a warning about all of several files
  int64_t files;        // how many have it, once merged
} ks_warning;

typedef KS_VECTOR(ks_warning) ks_warnings;

// The kind for a file of a folder, a list or a pattern that is not read.
#define KS_PASSED_OVER "passed_over"

// The file's view must have been loaded with these.
enum {
  KS_WARNING_SOURCES = KS_GPUS | KS_CALL_CHECKS | KS_OVERLAP_CHECK | KS_OTHER_CALLS | KS_STEPS
};
bool ks_warnings_of(ks_trace *trace, const ks_view *view, const ks_overhead *overhead,
                    ks_warnings *warnings);

// Lists the files' warnings in order, and then those about them all.
bool ks_warnings_pool(ks_warnings *all, const ks_profiles *profiles, const ks_warnings *files,
                      const ks_ranks *ranks);

// Warnings that differ only in their figures, as many ranks' do, become the first of them, with the
// count of all. What the profiler is quoted as saying must be the same.
bool ks_warnings_merge(ks_warnings *all, ks_job *job);
