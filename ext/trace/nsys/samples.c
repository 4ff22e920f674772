// CPU samples, and the frames of their stacks.
#include <string.h>

#include "trace/nsys/nsys.h"

// A row's cycles are read into `end`.
static size_t decode_samples(ks_decoding *chunk, void *rows, size_t count) {
  ks_call_record *samples = rows;
  size_t kept = 0;
  for (size_t i = 0; i < count; i++) {
    ks_call_record sample = samples[i];
    if (sample.end == 0) continue;  // a stack taken as its thread left the CPU is no sample
    sample.end = sample.start;
    if (!ks_trace_times(chunk->trace->origin, &sample.start, &sample.end)) {
      chunk->impossible++;
      continue;
    }
    sample.name = KS_NULL;
    sample.pid = ks_pid_of(sample.tid);
    sample.tid = ks_tid_of(sample.tid);
    samples[kept++] = sample;
  }
  return kept;
}

bool ks_nsys_scan_samples(ks_trace *trace, const ks_record_scan *scan, ks_scanned *scanned) {
  static const ks_scan_column columns[] = {
      KS_OPTIONAL("id", ks_call_record, correlation),
      KS_OPTIONAL("start", ks_call_record, start),
      KS_OPTIONAL("globalTid", ks_call_record, tid),
      KS_OPTIONAL("cpuCycles", ks_call_record, end),
  };
  ks_table_reader reader = {"COMPOSITE_EVENTS",
                            columns,
                            KS_COUNT(columns),
                            sizeof(ks_call_record),
                            decode_samples,
                            NULL,
                            NULL};
  return ks_table_read(trace, &reader, scan, scanned);
}

typedef struct {
  ks_frame_record frame;
  int64_t unresolved;
} frame_row;

static size_t decode_frames(ks_decoding *chunk, void *rows, size_t count) {
  const bool *of_system = chunk->context;  // NULL for samples
  for (size_t i = 0; i < count; i++) {
    frame_row row = ((const frame_row *)rows)[i];
    if (row.unresolved > 0) row.frame.symbol = KS_NULL;
    if (of_system) row.frame.stack = ks_backtrace_id(row.frame.stack, *of_system);
    memcpy((ks_frame_record *)rows + i, &row.frame, sizeof row.frame);
  }
  return count;
}

static bool scan_chains(ks_trace *trace, const char *table, const bool *of_system,
                        const ks_record_scan *scan, ks_scanned *scanned) {
  static const ks_scan_column columns[] = {
      KS_OPTIONAL("id", frame_row, frame.stack),
      KS_OPTIONAL("stackDepth", frame_row, frame.depth),
      KS_OPTIONAL("symbol", frame_row, frame.symbol),
      KS_OPTIONAL("module", frame_row, frame.module),
      KS_OPTIONAL("unresolved", frame_row, unresolved),
  };
  ks_table_reader reader = {table,         columns, KS_COUNT(columns), sizeof(frame_row),
                            decode_frames, NULL,    of_system};
  return ks_table_read(trace, &reader, scan, scanned);
}

bool ks_nsys_scan_frames(ks_trace *trace, const ks_record_scan *scan, ks_scanned *scanned) {
  if (scan->kind == KS_FRAME_RECORDS)
    return scan_chains(trace, "SAMPLING_CALLCHAINS", NULL, scan, scanned);
  return scan_chains(trace, "CUDA_CALLCHAINS", &(bool){false}, scan, scanned) &&
         scan_chains(trace, "OSRT_CALLCHAINS", &(bool){true}, scan, scanned);
}

const char *ks_nsys_symbol(const char *stored) {
  if (strcmp(stored, "[Broken backtraces]") == 0 || strcmp(stored, "[Max depth]") == 0) return "";
  return !*stored || strncmp(stored, "0x", 2) == 0 ? NULL : stored;
}

const char *ks_nsys_module(const char *stored) {
  const char *folder_end = strrchr(stored, '\\');  // of a recording made on Windows
  return folder_end ? folder_end + 1 : stored;
}
