// The page scan: a table's leaf pages, shared out among threads.
#include "scan/leaf.h"
#include "util/sort.h"

// One read fits the second-level cache, and the 128 kB that older VFSs take at most.
enum { READ_SIZE = 65536, FEWEST_LEAVES_IN_A_CHUNK = 32 };
enum { SMALLEST_SHARE = 64 };  // a chunk that is taken over is at least 1 in so many of the leaves

// Neighbouring leaves that one thread reads into one state.
typedef struct {
  size_t next, end;  // those that are left
  void *state;
} chunk;

typedef struct {
  ks_reader *reader;
  ks_job job;  // for what ends with the scan
  ks_pages pages;
  uint32_t root;
  bool key_is_stored;     // the primary key's columns are in the records
  const ks_field *rowid;  // a wanted column that is the rowid under another name, or NULL
  ks_tree_pages leaves;
  ks_packed *room;                  // for all the rows, where they are packed
  size_t *rows_before;              // then by leaf, and one more: at most so many
  KS_VECTOR(sqlite3_file *) files;  // one for each thread, which starts on the chunk of that number
  ks_mutex mutex;                   // guards the chunks
  KS_VECTOR(chunk) chunks;
  atomic_bool surprised;
} page_scan;

static const char *check_field(const page_scan *scan, size_t index) {
  const ks_reader *reader = scan->reader;
  const ks_field *field = &reader->fields.items[index];
  if (reader->columns.items[field->position].key && !scan->key_is_stored && field != scan->rowid)
    return "a wanted column is in a primary key of an unknown kind";
  if (field->text && !scan->pages.utf8) return "the database is not in UTF-8";
  // A column that the authorizer turned into NULL has no declared type.
  const char *type =
      sqlite3_api->column_decltype ? sqlite3_column_decltype(reader->select, (int)index) : NULL;
  if (!type || !ks_contains_nocase(type, field->text ? "TEXT" : "INT"))
    return "a wanted column has another type, or an authorizer hides it";
  return NULL;
}

// A primary key has an index of its own, unless it is one INTEGER column that names the rowid.
static bool examine_key(page_scan *scan) {
  enum { ORIGIN = 3 };
  const ks_reader *reader = scan->reader;
  ks_database *database = reader->database;
  const ks_field *key = NULL;
  size_t width = 0;
  for (size_t i = 0; i < reader->columns.count; i++) width += reader->columns.items[i].key;
  for (size_t i = 0; i < reader->fields.count; i++) {
    if (reader->columns.items[reader->fields.items[i].position].key) key = &reader->fields.items[i];
  }
  if (!key) return true;
  sqlite3_stmt *indexes = ks_database_prepare(database, "PRAGMA \"%w\".index_list(%Q)",
                                              database->schema, reader->scan->table);
  while (ks_database_step(database, indexes)) {
    const char *origin = ks_database_text(database, indexes, ORIGIN);
    scan->key_is_stored |= origin && ks_equal_nocase(origin, "pk");
  }
  KS_TRY(ks_job_ok(database->job));
  // An authorizer that silences the pragma leaves it with no columns.
  if (!scan->key_is_stored && width == 1 && sqlite3_column_count(indexes) > ORIGIN)
    scan->rowid = key;
  return true;
}

static const char *check_table(page_scan *scan) {
  const ks_reader *reader = scan->reader;
  if (reader->database->sql_only) return "the scan setting is 'sql'";
  int64_t root = ks_database_find(reader->database, reader->scan->table)->root_page;
  if (root < 2 || root > scan->pages.page_count) return "the table is a view or a virtual table";
  scan->root = (uint32_t)root;
  for (size_t i = 0; i < reader->columns.count; i++) {
    if (reader->columns.items[i].generated) return "the table has generated columns";
  }
  const char *refusal = NULL;
  for (size_t i = 0; !refusal && i < reader->fields.count; i++) refusal = check_field(scan, i);
  return refusal;
}

// Takes the chunk's next leaves, as far as they follow one another in the file. Returns how many.
static size_t claim_run(page_scan *scan, size_t index, const ks_tree_page **first) {
  ks_mutex_lock(&scan->mutex);
  chunk *own = &scan->chunks.items[index];
  const ks_tree_page *leaf = *first = scan->leaves.items + own->next;
  size_t run = 0, most = KS_MIN(own->end - own->next, READ_SIZE / scan->pages.page_size);
  while (run < most && leaf[run].page == leaf[0].page + run) run++;
  own->next += run;
  ks_mutex_unlock(&scan->mutex);
  return run;
}

// Cores differ in speed, so a thread that is done makes a chunk of half of the longest remainder.
static bool take_over(page_scan *scan, size_t *index) {
  size_t fewest = KS_MAX(FEWEST_LEAVES_IN_A_CHUNK, scan->leaves.count / SMALLEST_SHARE);
  ks_mutex_lock(&scan->mutex);
  chunk *longest = scan->chunks.items;
  for (chunk *other = longest; other < KS_END(&scan->chunks); other++) {
    if (other->end - other->next > longest->end - longest->next) longest = other;
  }
  size_t half = (longest->end - longest->next) / 2, end = longest->end;
  if (half >= fewest) longest->end -= half;
  *index = scan->chunks.count;
  bool taken = half >= fewest && KS_PUSH(&scan->job, &scan->chunks, (chunk){end - half, end, NULL});
  ks_mutex_unlock(&scan->mutex);
  return taken;
}

// What one thread reads one chunk with.
typedef struct {
  ks_job job;
  sqlite3_file *file;
  uint8_t *buffer;
  ks_layouts layouts;
  ks_packer *packer;  // or NULL
  ks_batch batch;
} page_reader;

// Lets the batch's list grow by as many rows as the tree has promised for this leaf.
static bool give_room(const page_scan *scan, const ks_tree_page *leaf, size_t rows, void *state) {
  const size_t *before = scan->rows_before + (leaf - scan->leaves.items);
  ks_packed_list *list = ks_packed_list_in(scan->reader, state);
  if (!list->items) list->items = scan->room + before[0];
  list->capacity += before[1] - before[0];
  return list->count + rows <= list->capacity;
}

static bool read_leaf(const page_scan *scan, page_reader *own, const ks_tree_page *place,
                      const uint8_t *page) {
  ks_leaf leaf;
  KS_TRY(ks_leaf_open(&leaf, page, scan->pages.page_size, place->page == scan->root));
  if (!own->packer) return ks_leaf_read(&own->layouts, leaf, scan->rowid, &own->batch);
  return give_room(scan, place, leaf.count, own->batch.state) && ks_leaf_pack(own->packer, leaf);
}

static bool read_leaves(page_scan *scan, size_t index, page_reader *own) {
  KS_TRY((own->buffer = ks_alloc(&own->job, READ_SIZE + KS_PAGE_SLACK, 1)) &&
         ks_layouts_make(&own->layouts, &own->job, scan->reader) &&
         ks_batch_init(&own->batch, scan->reader) &&
         (!scan->room || (own->packer = ks_packer_make(&own->job, &own->layouts, &own->batch))));
  const ks_tree_page *leaf;
  for (size_t run; !scan->surprised && (run = claim_run(scan, index, &leaf));) {
    KS_TRY(ks_poll(&scan->job) &&
           ks_pages_read(&scan->pages, own->file, leaf->page, run, own->buffer));
    for (size_t i = 0; i < run; i++)
      KS_TRY(read_leaf(scan, own, leaf + i, own->buffer + i * scan->pages.page_size));
    KS_TRY(ks_batch_flush(&own->batch));
  }
  return true;
}

static bool read_chunks(void *context, size_t index) {
  page_scan *scan = context;
  sqlite3_file *file = scan->files.items[index];
  do {
    page_reader own = {.file = file};
    ks_job_init_child(&own.job, &scan->job);
    if (!read_leaves(scan, index, &own)) scan->surprised = true;
    ks_job_release(&own.job);
    ks_free(scan->reader->database->job, own.batch.records);
    ks_mutex_lock(&scan->mutex);
    scan->chunks.items[index].state = own.batch.state;
    ks_mutex_unlock(&scan->mutex);
  } while (!scan->surprised && take_over(scan, &index));
  return ks_job_ok(&scan->job);
}

static bool make_chunks(page_scan *scan) {
  uint64_t leaves = scan->leaves.count;
  size_t wanted = KS_MIN((size_t)scan->job.threads, scan->leaves.count / FEWEST_LEAVES_IN_A_CHUNK);
  do {
    sqlite3_file *file;
    KS_TRY(ks_pages_reopen(&scan->pages, &scan->job, &file));
    if (!file && scan->files.count) break;
    if (!file) wanted = 1;
    KS_TRY(KS_PUSH(&scan->job, &scan->files, file ? file : scan->pages.file));
  } while (scan->files.count < wanted);
  for (size_t i = 0, count = scan->files.count; i < count; i++) {
    chunk share = {(size_t)(leaves * i / count), (size_t)(leaves * (i + 1) / count), NULL};
    KS_TRY(KS_PUSH(&scan->job, &scan->chunks, share));
  }
  return true;
}

// Rowids mostly count up by one. The tree then tells where each leaf's rows belong before any is
// read, and the chunks' lists meet with no hole between them.
static bool make_room(page_scan *scan) {
  const ks_tree_page *leaves = scan->leaves.items;
  size_t count = scan->leaves.count, most = ks_leaf_most_rows(scan->reader, scan->pages.page_size);
  uint8_t *first = ks_alloc(&scan->job, scan->pages.page_size, 1);
  size_t *before = scan->rows_before = ks_alloc(&scan->job, count + 1, sizeof *before);
  KS_TRY(first && before);
  bool read = ks_pages_read(&scan->pages, scan->pages.file, leaves->page, 1, first);
  before[1] = read ? ks_read_u16(first + KS_CELL_COUNT_AT) : 0;
  for (size_t i = 1; i < count; i++) {
    uint64_t rowids = (uint64_t)leaves[i].last_rowid - (uint64_t)leaves[i - 1].last_rowid;
    if (__builtin_add_overflow(before[i], KS_MIN(rowids, most), &before[i + 1]))
      return ks_fail_memory(&scan->job);
  }
  scan->room = ks_resize(scan->reader->packing->job, NULL, before[count], sizeof *scan->room);
  return scan->room != NULL;
}

static void hand_over_room(page_scan *scan) {
  for (size_t i = 0; i < scan->chunks.count; i++) {
    ks_packed_list *list = ks_packed_list_in(scan->reader, scan->chunks.items[i].state);
    list->capacity = i ? 0 : scan->rows_before[scan->leaves.count];
  }
  scan->room = NULL;
}

static int compare_ends(const void *a, const void *b, void *context) {
  (void)context;
  return KS_COMPARE(((const chunk *)a)->end, ((const chunk *)b)->end);
}

static bool run(page_scan *scan, ks_scan_states *states, const char **refusal) {
  ks_database *database = scan->reader->database;
  KS_TRY(ks_pages_open(&scan->pages, database, refusal));
  if (*refusal) return true;
  KS_TRY(examine_key(scan));
  *refusal = check_table(scan);
  if (*refusal) return true;

  if (!ks_btree_list_leaves(&scan->pages, &scan->job, scan->root, &scan->leaves)) {
    *refusal = "the table is WITHOUT ROWID, or its tree is not as expected";
    return ks_job_ok(&scan->job);
  }
  if (scan->rowid) scan->reader->packing = NULL;
  KS_TRY((!scan->reader->packing || make_room(scan)) && make_chunks(scan) &&
         ks_parallel(&scan->job, scan->files.count, read_chunks, scan));
  if (scan->surprised) {
    *refusal = "a row is short, overflows its page or holds an unexpected value";
    return true;
  }
  KS_TRY(ks_sort(&scan->job, scan->chunks.items, scan->chunks.count, sizeof(chunk), compare_ends,
                 NULL));
  if (scan->room) hand_over_room(scan);
  for (size_t i = 0; i < scan->chunks.count; i++)
    KS_TRY(KS_PUSH(database->job, states, scan->chunks.items[i].state));
  return true;
}

bool ks_scan_by_pages(ks_reader *reader, ks_scan_states *states, const char **refusal) {
  page_scan scan = {.reader = reader};
  ks_job_init_child(&scan.job, reader->database->job);
  ks_mutex_init(&scan.mutex);
  bool succeeded = run(&scan, states, refusal);
  if (scan.room) ks_free(reader->packing->job, scan.room);
  ks_mutex_destroy(&scan.mutex);
  ks_job_release(&scan.job);
  return succeeded;
}
