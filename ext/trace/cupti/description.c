#include "trace/cupti/cupti.h"

bool ks_cupti_count(ks_trace *trace, ks_description *description) {
  return ks_table_count(trace, KS_RUNTIME_TABLE, &description->calls) &&
         ks_table_count(trace, KS_DRIVER_TABLE, &description->calls) &&
         ks_table_count(trace, KS_COPY_TABLE, &description->copies) &&
         ks_table_count(trace, KS_PEER_COPY_TABLE, &description->copies) &&
         ks_table_count(trace, KS_MEMSET_TABLE, &description->memsets);
}

// Newer exports have the first name of each, and older ones and nvprof the second.
#define FACT(field, ...) \
  { offsetof(ks_gpu, field), __VA_ARGS__ }
static const struct {
  size_t field;
  const char *names[2];
  int old_unit;
} facts[] = {
    FACT(major, {"computeMajor", "computeCapabilityMajor"}, 1),
    FACT(minor, {"computeMinor", "computeCapabilityMinor"}, 1),
    FACT(warps, {"maxWarpsPerSm", "maxWarpsPerMultiprocessor"}, 1),
    FACT(blocks, {"maxBlocksPerSm", "maxBlocksPerMultiprocessor"}, 1),
    FACT(registers, {"maxRegistersPerSm", "maxRegistersPerMultiprocessor"}, 1),
    FACT(shared_bytes, {"maxShmemPerSm", "maxSharedMemoryPerMultiprocessor"}, 1),
    FACT(memory_bytes, {"totalMemory", "globalMemorySize"}, 1),
    FACT(bytes_per_s, {"memoryBandwidth", "globalMemoryBandwidth"}, 1000),
};

static const char *select_facts(ks_job *job, const ks_database_columns *columns) {
  ks_text list = {.job = job};
  for (size_t i = 0; i < KS_COUNT(facts); i++) {
    bool old = !ks_database_column_find(columns, facts[i].names[0]);
    ks_text_printf(
        &list, ", max(%s) * %d",
        ks_database_column_find(columns, facts[i].names[old]) ? facts[i].names[old] : "0",
        old ? facts[i].old_unit : 1);
  }
  return ks_text_finish(&list);
}

bool ks_cupti_read_gpus(ks_trace *trace, const ks_gpu_table *from, ks_gpus *gpus) {
  ks_database *database = &trace->database;
  ks_database_columns columns = {0};
  if (ks_database_find(database, from->table))
    KS_TRY(ks_database_describe(database, from->table, &columns));
  if (!ks_database_column_find(&columns, from->id) || !ks_database_column_find(&columns, "name"))
    return true;
  const char *more = select_facts(trace->job, &columns);
  KS_TRY(more);
  sqlite3_stmt *list = ks_database_prepare(
      database, "SELECT %s, min(name), max(%s)%s FROM \"%w\".%s GROUP BY 1 ORDER BY 1", from->id,
      ks_database_column_find(&columns, from->sm_count) ? from->sm_count : "NULL", more,
      database->schema, from->table);
  while (ks_database_step(database, list)) {
    ks_gpu gpu = {.device = ks_database_integer(list, 0), .sm_count = ks_database_integer(list, 2)};
    const char *name = from->named_by_id ? NULL : ks_database_text(database, list, 1);
    if (from->named_by_id)
      KS_TRY(trace->format->text(trace, KS_RANGE_NAME, sqlite3_column_int64(list, 1), &name));
    if (name && *name) gpu.name = ks_format(trace->keep, "%s", name);
    for (int i = 0; i < (int)KS_COUNT(facts); i++)
      *(int64_t *)((char *)&gpu + facts[i].field) = KS_MAX(ks_database_integer(list, 3 + i), 0);
    // Windows also lists its other display adapters, which have no SMs.
    if (gpu.sm_count != 0) KS_TRY(KS_PUSH(trace->keep, gpus, gpu));
  }
  return ks_job_ok(trace->job);
}
