#include "scan/reader.h"
#include "util/sort.h"

static int compare_positions(const void *a, const void *b, void *context) {
  (void)context;
  return KS_COMPARE(((const ks_field *)a)->position, ((const ks_field *)b)->position);
}

static bool find_fields(ks_reader *reader) {
  ks_job *job = reader->database->job;
  const ks_scan *scan = reader->scan;
  KS_TRY(ks_database_describe(reader->database, scan->table, &reader->columns));
  for (size_t i = 0; i < scan->column_count; i++) {
    const ks_scan_column *wanted = &scan->columns[i];
    const ks_database_column *column = ks_database_column_find(&reader->columns, wanted->name);
    if (wanted->flags & KS_SCAN_ID) reader->id = wanted->offset;
    if (column) {
      ks_field field = {column->name, (size_t)(column - reader->columns.items), wanted->offset,
                        (wanted->flags & KS_SCAN_TEXT) != 0};
      KS_TRY(KS_PUSH(job, &reader->fields, field));
    } else if (wanted->flags & KS_SCAN_OPTIONAL) {
      KS_TRY(KS_PUSH(job, &reader->absent, (void *)wanted));
    } else {
      return ks_fail(job, "table %s has no column %s; export the profile again", scan->table,
                     wanted->name);
    }
  }
  return ks_sort(job, reader->fields.items, reader->fields.count, sizeof(ks_field),
                 compare_positions, NULL);
}

static bool prepare_select(ks_reader *reader) {
  ks_text list = {.job = reader->database->job};
  for (size_t i = 0; i < reader->fields.count; i++)
    ks_text_printf(&list, "t.\"%s\", ", reader->fields.items[i].name);
  KS_TRY(ks_text_finish(&list));
  // An index that another tool added would change the order of the rows.
  reader->select =
      ks_database_prepare(reader->database, "SELECT %s0 FROM \"%w\".\"%w\" AS t NOT INDEXED",
                          list.bytes, reader->database->schema, reader->scan->table);
  return reader->select != NULL;
}

bool ks_scan_run(ks_database *database, const ks_scan *scan, ks_scan_states *states) {
  return ks_scan_packing(database, scan, NULL, states);
}

bool ks_scan_packing(ks_database *database, const ks_scan *scan, const ks_packing *packing,
                     ks_scan_states *states) {
  if (!ks_database_find(database, scan->table)) return true;
  ks_reader reader = {.database = database, .scan = scan};
  const char *refusal = NULL;
  KS_TRY(find_fields(&reader) && prepare_select(&reader));
  if (reader.id) reader.packing = packing;
  KS_TRY(ks_scan_by_pages(&reader, states, &refusal));
  if (!refusal) return true;
  database->sql_reason = refusal;
  return ks_scan_by_sql(&reader, states);
}
