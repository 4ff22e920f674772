// Opens a file of any format, and reads it through that format's descriptor.
#pragma once

#include "trace/format.h"
#include "util/os/files.h"

// For an error where there is no trace to ask.
#define KS_HOW_TO_EXPORT "nsys export --type sqlite REPORT.nsys-rep"

#define KS_PIPE_IS_NO_PROFILE \
  "a pipe or a device, and a profile is read more than once; save it to a file, gzipped or not"

// What a file is, by its first bytes.
typedef struct {
  bool is_own;        // a trace that kstats wrote
  const char *other;  // what it is if it is no recording, after "it is"; else NULL
} ks_identity;

// A file that is named as a recording and cannot be read counts as one, lest a rank go missing.
bool ks_trace_identify(ks_job *job, ks_connection *connection, const char *path,
                       ks_identity *identity);

// Both complete a trace whose job, keep and file are set.
bool ks_trace_open(ks_trace *trace, ks_connection *connection, const char *path);
bool ks_trace_attach(ks_trace *trace, ks_connection *connection, const char *schema);

// Drops from a glob's matches the files that belong to another match's recording.
bool ks_traces_drop_companions(ks_job *job, ks_paths *paths);

// Whether an attached database is of any format.
bool ks_is_trace(const ks_database *database);

// Comes before any scan. A file of text is parsed, once, into `job`; `parsed` is NULL or what an
// earlier call for this version of the file left there.
bool ks_trace_parse(ks_trace *trace, ks_job *job, void **parsed);

static inline bool ks_trace_scan(ks_trace *trace, const ks_record_scan *scan, ks_scanned *scanned) {
  return trace->format->scan(trace, scan, scanned);
}

// In the trace's job; `text` is NULL for KS_NULL, and for an id that the file lacks.
static inline bool ks_trace_text(ks_trace *trace, ks_name_kind kind, int64_t id,
                                 const char **text) {
  *text = NULL;
  return id == KS_NULL || trace->format->text(trace, kind, id, text);
}
