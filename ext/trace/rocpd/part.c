// The tables that a part's records refer to.
#include <string.h>

#include "formats/json/json.h"
#include "names/label.h"
#include "trace/rocpd/rocpd.h"

const char *ks_rocpd_table(const ks_rocpd_part *part, const char *kind) {
  const char *name = ks_format(part->trace->job, "rocpd_%s%s", kind, part->suffix);
  return name ? name : "";
}

bool ks_id_map_set(ks_id_map *map, int64_t id, int64_t value) {
  size_t number;
  KS_TRY(ks_keys_add(&map->ids, &id, &number));
  if (number >= map->values.count) return KS_PUSH(map->ids.job, &map->values, value);
  map->values.items[number] = value;
  return true;
}

// Of the id and one more column. NULL, which has no rows, where the file lacks either.
static sqlite3_stmt *list_column(ks_rocpd_part *part, const char *kind, const char *column,
                                 const char *rest) {
  ks_database *database = &part->trace->database;
  const char *table = ks_rocpd_table(part, kind);
  ks_database_columns columns = {0};
  if (!ks_database_describe(database, table, &columns) ||
      !ks_database_column_find(&columns, column))
    return NULL;
  return ks_database_prepare(database, "SELECT id, \"%w\" FROM \"%w\".\"%w\" %s", column,
                             database->schema, table, rest);
}

static bool load_map(ks_rocpd_part *part, const char *kind, const char *column, ks_id_map *map) {
  ks_database *database = &part->trace->database;
  sqlite3_stmt *list = list_column(part, kind, column, "");
  while (list && ks_database_step(database, list))
    KS_TRY(ks_id_map_set(map, ks_database_integer(list, 0), ks_database_integer(list, 1)));
  return ks_job_ok(database->job);
}

static bool classify_strings(ks_rocpd_part *part) {
  ks_database *database = &part->trace->database;
  sqlite3_stmt *list =
      list_column(part, "string", "string", "WHERE string LIKE '%api%' OR string LIKE '%_TO_%'");
  while (list && ks_database_step(database, list)) {
    const char *text = ks_database_text(database, list, 1);
    int64_t id = ks_database_integer(list, 0);
    KS_TRY(text && ks_id_map_set(&part->kinds, id, ks_rocprof_kind(text)) &&
           ks_id_map_set(&part->directions, id, ks_rocprof_direction(text)));
  }
  return ks_job_ok(database->job);
}

static bool add_accumulators(ks_rocpd_part *part) {
  ks_database *database = &part->trace->database;
  sqlite3_stmt *list = list_column(part, "info_agent", "name", "WHERE name = 'gfx908'");
  bool on_mi100 = list && ks_database_step(database, list);
  list = list_column(part, "info_kernel_symbol", "accum_vgpr_count", "");
  while (list && ks_database_step(database, list)) {
    int64_t id = ks_database_integer(list, 0), *plain = part->registers.values.items;
    size_t number;
    if (plain && ks_keys_find(&part->registers.ids, &id, &number))
      plain[number] = ks_rocprof_registers(plain[number], ks_database_integer(list, 1), on_mi100);
  }
  return ks_job_ok(database->job);
}

bool ks_rocpd_load_part(ks_rocpd_part *part) {
  ks_id_map empty = {.ids = {.job = part->trace->job, .width = 1}};
  part->pids = part->tids = part->devices = part->registers = part->kinds = part->directions =
      empty;
  part->event_ids = empty.ids;
  return load_map(part, "info_process", "pid", &part->pids) &&
         load_map(part, "info_thread", "tid", &part->tids) &&
         load_map(part, "info_agent", "type_index", &part->devices) &&
         load_map(part, "info_kernel_symbol", "arch_vgpr_count", &part->registers) &&
         add_accumulators(part) && classify_strings(part);
}

typedef struct {
  KS_VECTOR(ks_rocpd_event) events;
  ks_arena messages;
  ks_text scratch;
} event_chunk;

// A row's `message` is at first the whole of its extdata.
static bool keep_events(void *context, void *state, void *rows, size_t count) {
  const ks_rocpd_part *part = context;
  event_chunk *chunk = state;
  ks_job *job = chunk->messages.job = chunk->scratch.job = part->trace->job;
  for (ks_rocpd_event *event = rows; event < (ks_rocpd_event *)rows + count; event++) {
    event->category = ks_id_map_get(&part->kinds, event->category, KS_RECORD_KINDS);
    if (event->stack == 0) event->stack = KS_NULL;
    ks_slice *text = &event->message;
    *text = event->category == KS_RANGE_RECORDS ? ks_json_find(*text, "message") : (ks_slice){0};
    if (!text->bytes) continue;
    *text = ks_json_text(*text, &chunk->scratch);
    KS_TRY(text->bytes && (text->bytes = ks_arena_copy(&chunk->messages, text->bytes, text->size)));
  }
  return KS_APPEND(job, &chunk->events, rows, count);
}

bool ks_rocpd_load_events(ks_rocpd_part *part) {
  static const ks_scan_column columns[] = {
      KS_NEEDED("id", ks_rocpd_event, id),
      KS_OPTIONAL("category_id", ks_rocpd_event, category),
      KS_OPTIONAL("stack_id", ks_rocpd_event, stack),
      {"extdata", offsetof(ks_rocpd_event, message), KS_SCAN_OPTIONAL | KS_SCAN_TEXT},
  };
  if (part->has_events) return true;
  part->has_events = true;
  ks_job *job = part->trace->job;
  ks_scan scan = {ks_rocpd_table(part, "event"),
                  columns,
                  KS_COUNT(columns),
                  sizeof(ks_rocpd_event),
                  sizeof(event_chunk),
                  keep_events,
                  part};
  ks_scan_states chunks = {0};
  KS_TRY(ks_scan_run(&part->trace->database, &scan, &chunks));
  for (size_t i = 0; i < chunks.count; i++) {
    event_chunk *chunk = chunks.items[i];
    for (size_t k = 0, number; k < chunk->events.count; k++) {
      const ks_rocpd_event *event = &chunk->events.items[k];
      KS_TRY(ks_keys_add(&part->event_ids, &event->id, &number) && ks_poll_step(job, k));
      if (number == part->events.count) KS_TRY(KS_PUSH(job, &part->events, *event));
    }
    KS_VECTOR_FREE(job, &chunk->events);
  }
  return ks_job_ok(job);
}

ks_rocpd_event ks_rocpd_event_of(const ks_rocpd_part *part, int64_t id) {
  size_t number;
  return ks_keys_find(&part->event_ids, &id, &number)
             ? part->events.items[number]
             : (ks_rocpd_event){.category = KS_RECORD_KINDS, .stack = KS_NULL};
}

bool ks_rocpd_text(ks_rocpd_part *part, ks_name_kind kind, int64_t id, const char **text) {
  static const char *const columns[] = {"display_name", "kernel_name", "string"};
  ks_database *database = &part->trace->database;
  size_t which = kind < KS_MANGLED ? 0 : kind == KS_MANGLED ? 1 : 2;
  sqlite3_stmt **lookup = &part->lookups[which];
  if (!*lookup)
    *lookup = list_column(part, which < 2 ? "info_kernel_symbol" : "string", columns[which],
                          "WHERE id = ?");
  if (!*lookup) {
    return ks_fail(database->job, "the column of names, %s, is missing; record the profile again",
                   columns[which]);
  }
  sqlite3_bind_int64(*lookup, 1, id);
  if (ks_database_step(database, *lookup) && sqlite3_column_type(*lookup, 1) != SQLITE_NULL)
    *text = ks_database_text(database, *lookup, 1);
  sqlite3_reset(*lookup);
  ks_slice name = *text ? ks_slice_of(*text) : (ks_slice){0};
  if (which < 2 && ks_slice_take_end(&name, ".kd"))
    *text = ks_format(database->job, "%.*s", (int)name.size, name.bytes);
  if (*text && kind == KS_SHORT) *text = ks_short_name(database->job, *text);
  return ks_job_ok(database->job);
}
