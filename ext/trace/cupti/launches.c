#include "trace/cupti/cupti.h"

typedef struct {
  const ks_cupti_dialect *dialect;
  bool three_names, reads_pid, of_graphs;
} launch_table;

// What the loops read is in locals: the stores to a launch would otherwise make the compiler load
// all of it again for every row.
static size_t decode(ks_decoding *chunk, void *rows, size_t count) {
  const launch_table table = *(const launch_table *)chunk->context;
  const ks_cupti_dialect *dialect = table.dialect;
  const ks_launch_fields fields = chunk->scan->fields;
  size_t named_by = table.three_names ? fields.name_kind : KS_DEMANGLED, kept = 0;
  int64_t origin = chunk->trace->origin;
  ks_launch *launches = rows;
  for (ks_launch *launch = launches; launch < launches + count; launch++) {
    if (!ks_trace_times(origin, &launch->start, &launch->end)) continue;
    int64_t name = launch->name_ids[named_by];
    launch->name = name == KS_NULL ? launch->name_ids[KS_DEMANGLED] : name;
    if (launch != launches + kept) launches[kept] = *launch;
    kept++;
  }
  for (size_t i = 0; table.reads_pid && i < kept; i++)
    launches[i].pid = dialect->one_process ? dialect->pid : ks_pid_of(launches[i].pid);
  for (size_t i = 0; fields.device && dialect->gpus.keys.count && i < kept; i++)
    launches[i].device =
        ks_id_map_find(&dialect->gpus, launches[i].pid, launches[i].device, launches[i].device);
  for (size_t i = 0; fields.resources && chunk->trace->divides_gpus && i < kept; i++) {
    // The green context is in `sm_count`, and the context in `spare`.
    int64_t context = launches[i].sm_count > 0 ? launches[i].sm_count : launches[i].spare;
    launches[i].sm_count = ks_id_map_find(&dialect->context_sms, launches[i].pid, context, KS_NULL);
  }
  for (size_t i = 0; fields.graph && table.of_graphs && i < kept; i++)
    launches[i].graph = launches[i].name;
  for (size_t i = 0; fields.name_ids && !table.three_names && i < kept; i++)
    launches[i].name_ids[KS_SHORT] = launches[i].name_ids[KS_MANGLED] = KS_NULL;
  chunk->impossible += count - kept;
  return kept;
}

bool ks_cupti_scan_launches(ks_trace *trace, const ks_cupti_dialect *dialect, const char *table,
                            const char *const names[3], const ks_record_scan *scan,
                            ks_scanned *scanned) {
  const ks_launch_fields *fields = &scan->fields;
  bool contexts = fields->resources && trace->divides_gpus;
  launch_table launches = {dialect, names[KS_SHORT] != NULL,
                           fields->pid || contexts || (fields->device && dialect->gpus.keys.count),
                           scan->kind == KS_GRAPH_RECORDS};
  const struct {
    bool wanted;
    ks_scan_column column;
  } all[] = {
      {true, KS_NEEDED("start", ks_launch, start)},
      {true, KS_NEEDED("end", ks_launch, end)},
      {true, KS_NEEDED(names[KS_DEMANGLED], ks_launch, name_ids[KS_DEMANGLED])},
      {launches.three_names && (fields->name_ids || fields->name_kind == KS_SHORT),
       KS_OPTIONAL(names[KS_SHORT], ks_launch, name_ids[KS_SHORT])},
      {launches.three_names && (fields->name_ids || fields->name_kind == KS_MANGLED),
       KS_OPTIONAL(names[KS_MANGLED], ks_launch, name_ids[KS_MANGLED])},
      {launches.reads_pid, KS_OPTIONAL("globalPid", ks_launch, pid)},
      {fields->device, KS_OPTIONAL("deviceId", ks_launch, device)},
      {fields->stream, KS_OPTIONAL("streamId", ks_launch, stream)},
      {fields->correlation, KS_ID("correlationId", ks_launch, correlation)},
      {fields->shape, KS_OPTIONAL("gridX", ks_launch, grid[0])},
      {fields->shape, KS_OPTIONAL("gridY", ks_launch, grid[1])},
      {fields->shape, KS_OPTIONAL("gridZ", ks_launch, grid[2])},
      {fields->shape, KS_OPTIONAL("blockX", ks_launch, block[0])},
      {fields->shape, KS_OPTIONAL("blockY", ks_launch, block[1])},
      {fields->shape, KS_OPTIONAL("blockZ", ks_launch, block[2])},
      {fields->resources, KS_OPTIONAL("registersPerThread", ks_launch, registers)},
      {fields->resources, KS_OPTIONAL("staticSharedMemory", ks_launch, static_shared)},
      {fields->resources, KS_OPTIONAL("dynamicSharedMemory", ks_launch, dynamic_shared)},
      {contexts, KS_OPTIONAL("greenContextId", ks_launch, sm_count)},
      {contexts, KS_OPTIONAL("contextId", ks_launch, spare)},
      {fields->graph && !launches.of_graphs, KS_OPTIONAL("graphId", ks_launch, graph)},
  };
  ks_scan_column columns[KS_COUNT(all)];
  ks_table_reader reader = {table, columns, 0, sizeof(ks_launch), decode, NULL, &launches};
  for (size_t i = 0; i < KS_COUNT(all); i++) {
    if (all[i].wanted) columns[reader.column_count++] = all[i].column;
  }
  return ks_table_read(trace, &reader, scan, scanned);
}
