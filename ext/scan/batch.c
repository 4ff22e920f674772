#include "scan/reader.h"

// Keeps one thread's state out of the cache lines of the next.
enum { STATE_PADDING = 128 };

bool ks_batch_init(ks_batch *batch, const ks_reader *reader) {
  ks_job *job = reader->database->job;
  *batch = (ks_batch){.reader = reader,
                      .state = ks_alloc(job, 1, reader->scan->state_size + STATE_PADDING),
                      .records = ks_alloc(job, KS_BATCH, reader->scan->record_size)};
  return batch->state && batch->records;
}

bool ks_batch_flush(ks_batch *batch) {
  const ks_reader *reader = batch->reader;
  const ks_scan *scan = reader->scan;
  size_t count = batch->count;
  batch->count = 0;
  for (size_t i = 0; i < reader->absent.count; i++) {
    const ks_scan_column *column = reader->absent.items[i];
    char *field = batch->records + column->offset;
    for (size_t row = 0; row < count; row++, field += scan->record_size) {
      if (column->flags & KS_SCAN_TEXT) {
        *(ks_slice *)field = (ks_slice){0};
      } else {
        *(int64_t *)field = KS_NULL;
      }
    }
  }
  return count == 0 || scan->consume(scan->context, batch->state, batch->records, count);
}
