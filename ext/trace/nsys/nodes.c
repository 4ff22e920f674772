// The nodes of graphs: where each was made, and which kernels and copies are its replays.
#include "trace/nsys/nsys.h"

static size_t decode_origins(ks_decoding *chunk, void *rows, size_t count) {
  ks_origin_record *all = rows;
  size_t kept = 0;
  for (size_t i = 0; i < count; i++) {
    ks_origin_record row = all[i];
    row.name = KS_NULL;
    if (row.node > 0 && ks_trace_times(chunk->trace->origin, &row.start, &row.end))
      all[kept++] = row;
  }
  return kept;
}

bool ks_nsys_scan_origins(ks_trace *trace, const ks_record_scan *scan, ks_scanned *scanned) {
  static const char *const tables[] = {KS_KERNEL_TABLE, KS_COPY_TABLE, KS_MEMSET_TABLE};
  static const ks_scan_column columns[] = {
      KS_OPTIONAL("start", ks_origin_record, start),
      KS_OPTIONAL("end", ks_origin_record, end),
      KS_OPTIONAL("graphNodeId", ks_origin_record, node),
      KS_OPTIONAL("correlationId", ks_origin_record, correlation),
  };
  for (size_t i = 0; i < KS_COUNT(tables); i++) {
    ks_table_reader reader = {
        tables[i], columns, KS_COUNT(columns), sizeof(ks_origin_record), decode_origins,
        NULL,      NULL};
    KS_TRY(ks_table_read(trace, &reader, scan, scanned));
  }
  return true;
}

static size_t decode_nodes(ks_decoding *chunk, void *rows, size_t count) {
  ks_node_record *all = rows;
  size_t kept = 0;
  for (size_t i = 0; i < count; i++) {
    ks_node_record row = all[i];
    row.end = row.start;
    row.name = row.blocks = KS_NULL;
    row.pid = ks_pid_of(row.tid);
    row.tid = ks_tid_of(row.tid);
    if (row.node > 0 && ks_trace_times(chunk->trace->origin, &row.start, &row.end))
      all[kept++] = row;
  }
  return kept;
}

bool ks_nsys_scan_nodes(ks_trace *trace, const ks_record_scan *scan, ks_scanned *scanned) {
  static const ks_scan_column columns[] = {
      KS_OPTIONAL("start", ks_node_record, start),
      KS_OPTIONAL("globalTid", ks_node_record, tid),
      KS_OPTIONAL("graphNodeId", ks_node_record, node),
      KS_OPTIONAL("originalGraphNodeId", ks_node_record, original),
  };
  ks_table_reader reader = {"CUDA_GRAPH_NODE_EVENTS",
                            columns,
                            KS_COUNT(columns),
                            sizeof(ks_node_record),
                            decode_nodes,
                            NULL,
                            NULL};
  return ks_table_read(trace, &reader, scan, scanned);
}
