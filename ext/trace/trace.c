#include "trace/trace.h"

#include <string.h>

#include "formats/encoding.h"
#include "formats/slice.h"
#include "scan/open.h"
#include "scan/state.h"
#include "util/intern.h"
#include "util/os/stamp.h"

// A smaller file is read again sooner than its time stamp can be trusted.
enum { WORTH_WAITING_BYTES = 1 << 20, WORTH_WAITING_GZIP_BYTES = 1 << 16 };

enum { HEAD_BYTES = 1 << 16, FIRST_KEY_BYTES = 64 };

#define REPORT_NAMES ".nsys-rep, .qdrep"
#define OWN_TRACE_START "{\"generator\":\"kstats "

extern const ks_trace_format ks_nvprof_format, ks_nsys_format, ks_rocpd_format, ks_xla_format,
    ks_kineto_format, ks_rocprof_csv_format;

// The first that recognises a file reads it.
static const ks_trace_format *const formats[] = {&ks_nvprof_format, &ks_nsys_format,
                                                 &ks_rocpd_format,  &ks_xla_format,
                                                 &ks_kineto_format, &ks_rocprof_csv_format};

static const ks_trace_format *find_format(const ks_trace *trace) {
  for (size_t i = 0; i < KS_COUNT(formats); i++) {
    if (formats[i]->recognises(trace)) return formats[i];
  }
  return NULL;
}

bool ks_is_trace(const ks_database *database) {
  return find_format(&(ks_trace){.database = *database}) != NULL;
}

bool ks_traces_drop_companions(ks_job *job, ks_paths *paths) {
  ks_strings all = ks_strings_make(job);
  size_t kept = 0, number;
  for (size_t i = 0; i < paths->count; i++)
    KS_TRY(ks_strings_add(&all, paths->items[i], strlen(paths->items[i]), &number));
  for (size_t i = 0; i < paths->count; i++) {
    const char *path = paths->items[i], *leader = NULL;
    for (size_t k = 0; k < KS_COUNT(formats) && !leader; k++)
      leader = formats[k]->leader ? formats[k]->leader(job, path) : NULL;
    if (!leader || strcmp(leader, path) == 0 ||
        !ks_strings_find(&all, leader, strlen(leader), &number))
      paths->items[kept++] = path;
  }
  paths->count = kept;
  return ks_job_ok(job);
}

static bool open_format(ks_trace *trace) {
  trace->format = find_format(trace);
  if (trace->format) return trace->format->open(trace);
  return ks_fail(
      trace->job,
      "%s, not an Nsight Systems, nvprof or rocprofv3 profile; make one with: " KS_HOW_TO_EXPORT,
      trace->database.tables.count ? "another kind of database" : "an empty database");
}

// One of a list, in either case.
static bool has_suffix(const char *path, const char *list) {
  for (ks_slice suffix; ks_list_next(&list, &suffix);) {
    if (strlen(path) >= suffix.size &&
        ks_starts_nocase(path + strlen(path) - suffix.size, suffix.bytes, suffix.size))
      return true;
  }
  return false;
}

static bool refuse_report(ks_job *job, const char *path) {
  ks_text quoted = {.job = job};
  ks_text_add_shell_word(&quoted, path);
  KS_TRY(ks_text_finish(&quoted));
  return ks_fail(job,
                 "an Nsight Systems report must be exported first: nsys export --type sqlite %s",
                 quoted.bytes);
}

// Leaves a database without a head.
static bool read_head(ks_trace *trace, const char *path) {
  ks_input_kind kind;
  KS_TRY(ks_trace_open_input(trace->job, path, &trace->input) &&
         ks_input_sniff(trace->job, &trace->input, &kind));
  if (kind == KS_INPUT_SQLITE && !trace->input.gzipped) return true;
  if (kind == KS_INPUT_NSYS_REPORT && !trace->input.gzipped) return refuse_report(trace->job, path);
  if (kind != KS_INPUT_OTHER) return ks_input_refuse(trace->job, &trace->input, "a profile");
  char *head = ks_resize(trace->job, NULL, HEAD_BYTES, 1);
  trace->head = (ks_slice){head, HEAD_BYTES};
  return head && trace->input.read(trace->job, &trace->input, 0, head, &trace->head.size);
}

static bool has_byte_order_mark(ks_slice head) {
  return ks_encoding_by_mark(head.bytes, head.size) != KS_UTF8;
}

static bool refuse_text(const ks_trace *trace) {
  if (!trace->head.size)
    return ks_fail(trace->job, "the %sfile is empty; record it again",
                   trace->input.gzipped ? "gzip " : "");
  if (has_byte_order_mark(trace->head))
    return ks_fail(trace->job,
                   KS_WRONG_KIND ": the text is UTF-16; if it is a trace, save it as UTF-8");
  return ks_fail(trace->job, KS_WRONG_KIND ": the gzip file holds no JSON or CSV trace");
}

// What these profilers write beside, or in place of, a file that kstats reads.
static bool check_output_format(const ks_trace *trace, const char *path) {
  if (has_suffix(path, ".xplane.pb"))
    return ks_fail(trace->job, "this is XLA's binary profile; name the .trace.json.gz beside it");
  ks_slice start = {trace->head.bytes, KS_MIN(trace->head.size, FIRST_KEY_BYTES)};
  bool is_json = start.size && ks_slice_find(start, "\"rocprofiler-sdk-tool\"");
  return !(is_json || has_suffix(path, ".pftrace")) ||
         ks_fail(trace->job, "kstats does not read this format; with rocprofv3, record with "
                             "--output-format rocpd (before ROCm 7.0, csv)");
}

static bool open_path(ks_trace *trace, ks_connection *connection, const char *path) {
  ks_job *job = trace->job;
  if (has_suffix(path, REPORT_NAMES)) return refuse_report(job, path);
  if (has_suffix(path, ".ncu-rep"))
    return ks_fail(job, "this is an Nsight Compute report; see ncu_kernels");
  trace->connection = connection;
  KS_TRY(read_head(trace, path) && check_output_format(trace, path));
  if ((trace->format = find_format(trace))) return trace->format->open(trace);
  if (ks_slice_find(trace->head, "\"Process ID\",\"Process Name\"") &&
      ks_slice_find(trace->head, "\"Kernel Name\""))
    return ks_fail(job, KS_WRONG_KIND
                   ": it is ncu's CSV; ncu_kernels(AFTER, BEFORE) reads one, or compares two");
  bool named_as_text = has_suffix(path, ".json, .csv, .gz");
  if (trace->input.gzipped || has_byte_order_mark(trace->head) ||
      (named_as_text && !trace->input.size))
    return refuse_text(trace);
  // Whatever it looks like, the host may be able to decrypt it.
  return ks_database_open(&trace->database, job, connection, path) && open_format(trace);
}

static bool shows_sign(const ks_trace *trace, const char *signs) {
  for (ks_slice sign; ks_list_next(&signs, &sign);) {
    const char *text = ks_format(trace->job, "%.*s", (int)sign.size, sign.bytes);
    if (text && ks_slice_find(trace->head, text)) return true;
  }
  return false;
}

// The names that only profilers give, and those that recordings share with other files.
#define RECORDING_NAMES ".sqlite, .nvvp, .json.gz, trace.json, results.db, kernel_trace.csv"
#define LIKELY_NAMES RECORDING_NAMES ", .json, .json.bz2, .json.xz, .json.zst"

// NULL for a recording, and after a failure.
static const char *tell_other(ks_trace *trace, const char *path, bool *is_own) {
  ks_job *job = trace->job;
  ks_input_kind kind;
  if (has_suffix(path, ".tmp")) return "still being written, or was never finished";
  if (has_suffix(path, ".xplane.pb")) return "XLA's binary form of a .trace.json.gz";
  if (has_suffix(path, REPORT_NAMES) || !ks_trace_open_input(job, path, &trace->input) ||
      !ks_input_sniff(job, &trace->input, &kind) || kind == KS_INPUT_NSYS_REPORT)
    return NULL;
  if (kind == KS_INPUT_SQLITE && !trace->input.gzipped)
    return ks_database_open(&trace->database, job, trace->connection, path) && !find_format(trace)
               ? "another kind of database"
               : NULL;
  if (kind == KS_INPUT_WEB_PAGE && !has_suffix(path, LIKELY_NAMES)) return "a web page";
  if (kind != KS_INPUT_OTHER)
    return has_suffix(path, LIKELY_NAMES) ? NULL : ks_input_describe(job, &trace->input, kind);
  if (!read_head(trace, path)) return NULL;
  *is_own = ks_slice_starts(trace->head, OWN_TRACE_START);
  const ks_trace_format *format = find_format(trace);
  if (format && format->signs && !shows_sign(trace, format->signs) &&
      (trace->head.size < HEAD_BYTES || !has_suffix(path, "trace.json, trace.json.gz")))
    return "JSON that is no trace";
  // SQLite's shell makes an empty file of a name that was mistyped.
  if (!trace->input.size && has_suffix(path, ".sqlite")) return "empty";
  if (format || has_suffix(path, RECORDING_NAMES)) return NULL;
  return trace->head.size ? "no recording" : "empty";
}

bool ks_trace_identify(ks_job *job, ks_connection *connection, const char *path,
                       ks_identity *identity) {
  ks_job trial;
  ks_job_init_trial(&trial, job);
  *identity = (ks_identity){0};
  const char *other =
      tell_other(&(ks_trace){.job = &trial, .connection = connection}, path, &identity->is_own);
  if (!ks_job_ok(&trial)) other = has_suffix(path, LIKELY_NAMES) ? NULL : "not readable";
  // What to do with it is for those who name the file.
  if (other) identity->other = ks_format(job, "%.*s", (int)strcspn(other, ";"), other);
  return ks_job_end_trial(&trial, job);
}

static const char *stamp_sources(const ks_trace *trace, bool may_wait, bool *settled) {
  ks_text stamp = {.job = trace->job};
  const char *log = ks_format(trace->job, "%s-wal", trace->sources.items[0]);
  if (log && ks_file_size(trace->job, log)) (void)ks_file_stamp(log, may_wait, &stamp, settled);
  for (size_t i = 0; i < trace->sources.count; i++)
    (void)ks_file_stamp(trace->sources.items[i], may_wait, &stamp, settled);
  return ks_text_finish(&stamp);
}

bool ks_trace_open(ks_trace *trace, ks_connection *connection, const char *path) {
  bool settled = true,
       may_wait = connection->cache.limit &&
                  ks_file_size(trace->job, path) >
                      (has_suffix(path, ".gz") ? WORTH_WAITING_GZIP_BYTES : WORTH_WAITING_BYTES);
  const char *before;
  KS_TRY(KS_PUSH(trace->job, &trace->sources, path) &&
         (before = stamp_sources(trace, may_wait, &settled)) &&
         open_path(trace, connection, path) &&
         (trace->stamp = stamp_sources(trace, false, &settled)));
  trace->name = trace->input.full_path;
  if (settled && strncmp(before, trace->stamp, strlen(before)) == 0) trace->version = trace->stamp;
  return true;
}

bool ks_trace_attach(ks_trace *trace, ks_connection *connection, const char *schema) {
  const char *path = sqlite3_db_filename(connection->db, schema);
  trace->connection = connection;
  KS_TRY(ks_database_attach(&trace->database, trace->job, connection, schema) &&
         open_format(trace));
  const char *state = path && *path ? ks_database_state(&trace->database) : NULL;
  if (!state) return ks_job_ok(trace->job);
  bool settled = true;
  KS_TRY(KS_PUSH(trace->job, &trace->sources, path) &&
         (trace->stamp = stamp_sources(trace, false, &settled)) &&
         (trace->name = ks_format(trace->job, "%s as %s", path, schema)));
  return !settled || (trace->version = ks_format(trace->job, "%s%s", trace->stamp, state));
}

bool ks_trace_parse(ks_trace *trace, ks_job *job, void **parsed) {
  if (!trace->format->parse) return true;
  bool parses = !*parsed, settled;
  KS_TRY(trace->format->parse(trace, job, parsed));
  const char *now = parses ? stamp_sources(trace, false, &settled) : trace->stamp;
  return now && (strcmp(now, trace->stamp) == 0 || ks_fail(trace->job, KS_CHANGED_WHILE_READ));
}
