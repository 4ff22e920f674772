#include "scan/leaf.h"

// Inlined into each caller, so that `words` and `integers` become constants.
__attribute__((always_inline)) static inline bool read_cells(ks_layouts *layouts, ks_leaf leaf,
                                                             size_t first, size_t end, char *record,
                                                             size_t words, size_t integers) {
  size_t record_size = layouts->reader->scan->record_size, fields = layouts->field_count;
  for (size_t i = first; i < end; i++, record += record_size) {
    ks_cell cell;
    KS_TRY(ks_cell_open(&cell, leaf, i));
    const ks_layout *found = ks_layout_of(layouts, cell, words);
    KS_TRY(ks_cell_fits(cell, found));
    ks_cell_decode(cell, found, record, integers, fields);
  }
  return true;
}

// Of cells that read_cells has checked.
static void read_rowids(ks_leaf leaf, size_t first, size_t end, char *field, size_t record_size) {
  for (size_t i = first; i < end; i++, field += record_size) {
    const uint8_t *cell = leaf.bytes + ks_cell_offset(leaf, i);
    cell += ks_varint_size(cell);
    *(int64_t *)field = (int64_t)ks_read_varint(&cell);
  }
}

bool ks_leaf_read(ks_layouts *layouts, ks_leaf leaf, const ks_field *rowid, ks_batch *batch) {
  size_t record_size = batch->reader->scan->record_size, integers = layouts->integer_count;
  for (size_t first = 0, end; first < leaf.count; first = end) {
    end = KS_MIN(leaf.count, first + KS_BATCH - batch->count);
    char *records = batch->records + batch->count * record_size;
    if (layouts->key_size > 16 && layouts->key_size <= 24 && integers == 9) {
      KS_TRY(read_cells(layouts, leaf, first, end, records, 3, 9));  // by shape
    } else if (layouts->key_size > 16) {
      KS_TRY(read_cells(layouts, leaf, first, end, records, KS_KEY_WORDS, integers));
    } else if (integers == 3) {  // start, end and name: the plain kernel tables
      KS_TRY(read_cells(layouts, leaf, first, end, records, 2, 3));
    } else {
      KS_TRY(read_cells(layouts, leaf, first, end, records, 2, integers));
    }
    if (rowid) read_rowids(leaf, first, end, records + rowid->offset, record_size);
    batch->count += end - first;
    if (batch->count == KS_BATCH) KS_TRY(ks_batch_flush(batch));
  }
  return true;
}
