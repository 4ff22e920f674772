// The SQLite file of rocprofv3. Each table's name ends in its process's uuid, and a view without
// that ending unites them. The tables are read, since views are slow and mix their ids.
#include "trace/rocpd/rocpd.h"

#include <string.h>

#include "formats/json/json.h"

#define DISPATCHES "rocpd_kernel_dispatch"

static bool recognises(const ks_trace *trace) {
  const ks_database *database = &trace->database;
  for (size_t i = 0; i < database->tables.count; i++) {
    if (ks_slice_starts(ks_slice_of(database->tables.items[i].name), DISPATCHES)) return true;
  }
  return false;
}

static bool keep_earliest(void *context, void *state, void *rows, size_t count) {
  (void)context;
  int64_t *earliest = state;
  for (const int64_t *start = rows; count--; start++) {
    if (*start > 0 && *start < KS_TIME_LIMIT && (!*earliest || *start < *earliest))
      *earliest = *start;
  }
  return true;
}

// Its times count from when the machine started.
static bool find_origin(ks_trace *trace, const ks_rocpd_part *part) {
  static const char *const kinds[] = {"region", "kernel_dispatch", "memory_copy"};
  static const ks_scan_column start = {"start", 0, 0};
  ks_scan_states chunks = {0};
  for (size_t i = 0; i < KS_COUNT(kinds); i++) {
    ks_scan scan = {ks_rocpd_table(part, kinds[i]),
                    &start,
                    1,
                    sizeof(int64_t),
                    sizeof(int64_t),
                    keep_earliest,
                    NULL};
    KS_TRY(ks_scan_run(&trace->database, &scan, &chunks));
  }
  for (size_t i = 0; i < chunks.count; i++) keep_earliest(NULL, &trace->origin, chunks.items[i], 1);
  return ks_job_ok(trace->job);
}

static bool open_database(ks_trace *trace) {
  const ks_database *database = &trace->database;
  ks_rocpd *parts = trace->own = ks_alloc(trace->job, 1, sizeof *parts);
  KS_TRY(parts);
  for (int views = 0; views <= 1 && !parts->count; views++) {
    for (size_t i = 0; i < database->tables.count; i++) {
      ks_slice name = ks_slice_of(database->tables.items[i].name);
      if (!ks_slice_take(&name, DISPATCHES) || (!views && !database->tables.items[i].root_page))
        continue;
      if (name.size && name.bytes[0] != '_') continue;
      ks_rocpd_part part = {.trace = trace, .number = parts->count, .suffix = name.bytes};
      KS_TRY(ks_rocpd_load_part(&part) && find_origin(trace, &part) &&
             KS_PUSH(trace->job, parts, part));
    }
  }
  return true;
}

static bool scan_records(ks_trace *trace, const ks_record_scan *scan, ks_scanned *scanned) {
  ks_rocpd *parts = trace->own;
  for (size_t i = 0; i < parts->count; i++) {
    ks_rocpd_part *part = &parts->items[i];
    KS_TRY(scan->kind == KS_WAIT_RECORDS ? ks_rocpd_scan_waits(part, scan, scanned)
                                         : ks_rocpd_scan(part, scan, scanned));
  }
  return ks_job_ok(trace->job);
}

static bool find_text(ks_trace *trace, ks_name_kind kind, int64_t id, const char **text) {
  ks_rocpd *parts = trace->own;
  uint64_t part = (uint64_t)id >> KS_ROCPD_ID_BITS;
  return part >= parts->count ||
         ks_rocpd_text(&parts->items[part], kind, id & KS_ROCPD_ID_MASK, text);
}

static bool count_batch(void *context, void *state, void *records, size_t count) {
  (void)context, (void)records;
  *(int64_t *)state += (int64_t)count;
  return true;
}

static bool count_records(ks_trace *trace, ks_record_kind kind, int64_t *count) {
  ks_record_scan scan = {.kind = kind, .state_size = sizeof *count, .consume = count_batch};
  ks_scanned scanned = {0};
  KS_TRY(scan_records(trace, &scan, &scanned));
  *count = (int64_t)scanned.impossible;
  for (size_t i = 0; i < scanned.states.count; i++) *count += *(int64_t *)scanned.states.items[i];
  return true;
}

static bool describe(ks_trace *trace, ks_description *description) {
  ks_database *database = &trace->database;
  description->exporter = "rocprofv3";
  const ks_rocpd *parts = trace->own;
  const char *metadata = parts->count ? ks_rocpd_table(parts->items, "metadata") : "";
  if (ks_database_find(database, metadata)) {
    sqlite3_stmt *version = ks_database_prepare(
        database, "SELECT value FROM \"%w\".\"%w\" WHERE tag = 'schema_version'", database->schema,
        metadata);
    const char *text =
        ks_database_step(database, version) ? ks_database_text(database, version, 0) : NULL;
    if (text) description->schema_version = ks_format(trace->keep, "%s", text);
  }
  return count_records(trace, KS_CALL_RECORDS, &description->calls) &&
         count_records(trace, KS_COPY_RECORDS, &description->copies) &&
         count_records(trace, KS_RANGE_RECORDS, &description->range_events);
}

static void describe_gpu(ks_gpu *gpu, ks_slice agent) {
  ks_rocprof_describe_gpu(gpu, ks_json_integer(ks_json_find(agent, "gfx_target_version")),
                          ks_json_integer(ks_json_find(agent, "max_engine_clk_fcompute")));
  ks_json banks = ks_json_over(ks_json_find(agent, "mem_banks"));
  ks_slice bank;
  if (!banks.at || !ks_json_enter(&banks, '[') || !ks_json_element(&banks, &bank)) return;
  int64_t bits = ks_json_integer(ks_json_find(bank, "width")),
          mhz = ks_json_integer(ks_json_find(bank, "mem_clk_max")),
          size = ks_json_integer(ks_json_find(bank, "size_in_bytes"));
  gpu->memory_bytes = KS_MAX(size, 0);
  // The clock that is recorded has two transfers a cycle with HBM2, and four with HBM3.
  if (gpu->major == 9 && bits > 0 && bits < INT16_MAX && mhz > 0 && mhz < INT16_MAX)
    gpu->bytes_per_s = bits / 8 * mhz * 1000000 * (gpu->minor < 4 ? 2 : 4);
}

static bool read_agents(ks_trace *trace, const ks_rocpd_part *part, ks_keys *seen, ks_gpus *gpus) {
  ks_database *database = &trace->database;
  const char *table = ks_rocpd_table(part, "info_agent");
  if (!ks_database_find(database, table)) return ks_job_ok(trace->job);
  sqlite3_stmt *list = ks_database_prepare(
      database,
      "SELECT type_index, product_name, extdata FROM \"%w\".\"%w\" WHERE type = 'GPU' ORDER BY 1",
      database->schema, table);
  while (ks_database_step(database, list)) {
    const char *name = ks_database_text(database, list, 1),
               *more = ks_database_text(database, list, 2);
    ks_gpu gpu = {.device = ks_database_integer(list, 0)};
    size_t number;
    KS_TRY(name && more && ks_keys_add(seen, &gpu.device, &number));
    if (number < gpus->count) continue;
    int64_t count = ks_json_integer(ks_json_find(ks_slice_of(more), "cu_count"));
    gpu.sm_count = count > 0 ? count : KS_NULL;
    describe_gpu(&gpu, ks_slice_of(more));
    gpu.name = *name ? ks_format(trace->keep, "%s", name) : NULL;
    KS_TRY(KS_PUSH(trace->keep, gpus, gpu));
  }
  return ks_job_ok(trace->job);
}

static bool read_gpus(ks_trace *trace, ks_gpus *gpus) {
  const ks_rocpd *parts = trace->own;
  ks_keys seen = {.job = trace->job, .width = 1};
  for (size_t i = 0; i < parts->count; i++)
    KS_TRY(read_agents(trace, &parts->items[i], &seen, gpus));
  return true;
}

const ks_trace_format ks_rocpd_format = {
    .recognises = recognises,
    .open = open_database,
    .scan = scan_records,
    .text = find_text,
    .describe = describe,
    .gpus = read_gpus,
    .help = &ks_rocprof_help,
};
