// The SQLite export of Nsight Systems.
#include "trace/nsys/nsys.h"

#define STRING_TABLE "StringIds"

// The classes of the rows among the operating system's calls that are no calls.
enum { OS_TRACING_STARTS = 31, OS_TRACING_ENDS = 32 };

static bool recognises(const ks_trace *trace) {
  const ks_database *database = &trace->database;
  return ks_database_find(database, KS_KERNEL_TABLE) ||
         ks_database_find(database, KS_GRAPH_TABLE) || ks_database_find(database, STRING_TABLE);
}

static bool open_export(ks_trace *trace) {
  ks_nsys *own = trace->own = ks_alloc(trace->job, 1, sizeof *own);
  KS_TRY(own);
  *own = (ks_nsys){.dialect = {.memset_kind = "memKind"},
                   .strings = {.table = STRING_TABLE, .id_column = "id"},
                   .domains = {.job = trace->job, .width = 1},
                   .python_stacks = ks_strings_make(trace->job)};
  trace->has_graphs = ks_database_find(&trace->database, KS_GRAPH_TABLE);
  return ks_nsys_find_origin(trace) && ks_nsys_read_devices(trace);
}

static size_t decode_calls(ks_decoding *chunk, void *rows, size_t count) {
  ks_call_record *calls = rows;
  int64_t origin = chunk->trace->origin;
  bool of_system = chunk->scan->kind == KS_OS_CALL_RECORDS;
  size_t kept = 0, notes = 0;
  for (ks_call_record *call = calls; call < calls + count; call++) {
    // Its class was read as its result.
    if (of_system && (call->result == OS_TRACING_STARTS || call->result == OS_TRACING_ENDS)) {
      notes++;
      continue;
    }
    if (!ks_trace_times(origin, &call->start, &call->end)) continue;
    call->pid = ks_pid_of(call->tid);
    call->tid = ks_tid_of(call->tid);
    if (call != calls + kept) calls[kept] = *call;
    kept++;
  }
  chunk->impossible += count - kept - notes;
  return kept;
}

static bool scan_calls(ks_trace *trace, const char *table, const ks_record_scan *scan,
                       ks_scanned *scanned) {
  bool of_system = scan->kind == KS_OS_CALL_RECORDS;
  const ks_scan_column columns[] = {
      KS_NEEDED("start", ks_call_record, start),
      KS_NEEDED("end", ks_call_record, end),
      KS_ID("correlationId", ks_call_record, correlation),
      KS_OPTIONAL(scan->kind == KS_MPI_CALL_RECORDS ? "textId" : "nameId", ks_call_record, name),
      KS_OPTIONAL("globalTid", ks_call_record, tid),
      KS_OPTIONAL(of_system ? "eventClass" : "returnValue", ks_call_record, result),
  };
  ks_table_reader reader = {table,
                            columns,
                            KS_COUNT(columns) - !(scan->kind == KS_CALL_RECORDS || of_system),
                            sizeof(ks_call_record),
                            decode_calls,
                            NULL,
                            NULL};
  return ks_table_read(trace, &reader, scan, scanned);
}

static bool scan_mpi_calls(ks_trace *trace, const ks_record_scan *scan, ks_scanned *scanned) {
  for (size_t i = 0; i < trace->database.tables.count; i++) {
    const char *table = trace->database.tables.items[i].name;
    if (sqlite3_strglob("MPI_*_EVENTS", table) == 0)
      KS_TRY(scan_calls(trace, table, scan, scanned));
  }
  return true;
}

static bool scan_records(ks_trace *trace, const ks_record_scan *scan, ks_scanned *scanned) {
  const ks_cupti_dialect *dialect = &((const ks_nsys *)trace->own)->dialect;
  static const char *const kernel_names[3] = {"demangledName", "shortName", "mangledName"};
  static const char *const graph_names[3] = {"graphId"};
  switch (scan->kind) {
    case KS_KERNEL_RECORDS:
      return ks_cupti_scan_launches(trace, dialect, KS_KERNEL_TABLE, kernel_names, scan, scanned);
    case KS_GRAPH_RECORDS:
      return ks_cupti_scan_launches(trace, dialect, KS_GRAPH_TABLE, graph_names, scan, scanned);
    case KS_COPY_RECORDS:
      return ks_cupti_scan_copies(trace, dialect, scan, scanned);
    case KS_CALL_RECORDS:
      return scan_calls(trace, KS_RUNTIME_TABLE, scan, scanned) &&
             scan_calls(trace, KS_DRIVER_TABLE, scan, scanned);
    case KS_OS_CALL_RECORDS:
      return scan_calls(trace, "OSRT_API", scan, scanned);
    case KS_MPI_CALL_RECORDS:
      return scan_mpi_calls(trace, scan, scanned);
    case KS_STALL_RECORDS:
      return scan_calls(trace, "PROFILER_OVERHEAD", scan, scanned) &&
             scan_calls(trace, "CUPTI_ACTIVITY_KIND_OVERHEAD", scan, scanned);
    case KS_RANGE_RECORDS:
      return ks_nsys_scan_ranges(trace, scan, scanned);
    case KS_CPU_SAMPLE_RECORDS:
      return ks_nsys_scan_samples(trace, scan, scanned);
    case KS_CODE_RECORDS:
      return ks_nsys_scan_code(trace, scan, scanned);
    case KS_ORIGIN_RECORDS:
      return ks_nsys_scan_origins(trace, scan, scanned);
    case KS_NODE_RECORDS:
      return ks_nsys_scan_nodes(trace, scan, scanned);
    case KS_FRAME_RECORDS:
    case KS_BACKTRACE_RECORDS:
      return ks_nsys_scan_frames(trace, scan, scanned);
    case KS_METRIC_RECORDS:
      return ks_nsys_scan_metrics(trace, scan, scanned);
    case KS_COLLECTIVE_RECORDS:
      return ks_nsys_scan_collectives(trace, scan, scanned);
    case KS_WAIT_RECORDS:
      return ks_cupti_scan_waits(trace, dialect, "eventId", scan, scanned);
    case KS_ALLOCATION_RECORDS:
      return ks_nsys_scan_allocations(trace, scan, scanned);
    default:
      return true;
  }
}

static bool find_text(ks_trace *trace, ks_name_kind kind, int64_t id, const char **text) {
  ks_nsys *own = trace->own;
  size_t domain;
  if (kind == KS_CODE_TEXT) return ks_nsys_code_text(trace, id, text);
  if (kind != KS_DOMAIN_NAME) {
    KS_TRY(ks_string_table_find(trace, &own->strings, kind, id, text));
  } else if (ks_keys_find(&own->domains, &id, &domain)) {
    *text = own->domain_names.items[domain];
  }
  if (kind == KS_SYMBOL_NAME && *text) *text = ks_nsys_symbol(*text);
  if (kind == KS_MODULE_NAME && *text) *text = ks_nsys_module(*text);
  return true;
}

static bool read_streams(ks_trace *trace, ks_stream_kinds *kinds) {
  return ks_cupti_read_streams(trace, &((const ks_nsys *)trace->own)->dialect, kinds);
}

#define RECORD "nsys profile --trace=cuda,nvtx"
#define GRAPH_NODES "nsys profile --cuda-graph-trace=node"
#define PYTORCH(option, arguments)                                                         \
  RECORD " --pytorch=" option " (before nsys 2025, with the program under torch.autograd." \
         "profiler.emit_nvtx(" arguments "))"
#define EXPORTED " --export=sqlite YOUR_PROGRAM"

const ks_recording_help ks_nsys_help = {
    .vendor = &ks_nvidia,
    .call = "CUDA call",
    .range = "NVTX range",
    .marking = "nvtxRangePush or torch.cuda.nvtx.range",
    .record = {[KS_KERNEL_RECORDS] = RECORD,
               [KS_COPY_RECORDS] = "nsys profile --trace=cuda",
               [KS_CALL_RECORDS] = RECORD,
               [KS_OS_CALL_RECORDS] = RECORD ",osrt",
               [KS_MPI_CALL_RECORDS] = RECORD ",mpi",
               [KS_CPU_SAMPLE_RECORDS] = RECORD
               " --sample=process-tree; where it takes none all the same, nsys status -e says why",
               [KS_METRIC_RECORDS] =
                   RECORD " --gpu-metrics-devices=all (in an older nsys, --gpu-metrics-device), "
                          "and export with nsys 2024 or later",
               [KS_WAIT_RECORDS] = RECORD " --cuda-event-trace=true (needs CUDA driver 12.8)",
               [KS_OPERATOR_RECORDS] = PYTORCH("autograd-nvtx", ""),
               [KS_ALLOCATION_RECORDS] = RECORD " --cuda-memory-usage=true",
               [KS_RANGE_RECORDS] = RECORD},
    .shapes = PYTORCH("autograd-shapes-nvtx", "record_shapes=True"),
    .code =
        RECORD " --sample=process-tree --cudabacktrace=all; for Python, --python-sampling=true, "
               "and nsys export --include-json=true; for OpenACC, --trace=cuda,openacc",
    .lightly = RECORD ", and no ranges for operators",
    .graph_nodes = GRAPH_NODES,
    .graph_nodes_command = GRAPH_NODES EXPORTED,
    .sampling_command = RECORD ",osrt --sample=process-tree" EXPORTED,
};

const ks_trace_format ks_nsys_format = {
    .recognises = recognises,
    .open = open_export,
    .scan = scan_records,
    .text = find_text,
    .describe = ks_nsys_describe,
    .placement = ks_nsys_placement,
    .gpus = ks_nsys_gpus,
    .losses = ks_nsys_losses,
    .why_no_work = ks_nsys_why_no_work,
    .metrics = ks_nsys_metrics,
    .streams = read_streams,
    .help = &ks_nsys_help,
};
