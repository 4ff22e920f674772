// The records on a table's leaf pages. Private to scan/; btree.h says what a false result means.
#pragma once

#include "scan/reader.h"

// One thread's memory of the record headers that it has met.
typedef struct ks_leaf_decoder ks_leaf_decoder;

// `rowid` is the field that takes the rowid and not a stored value, or NULL.
ks_leaf_decoder *ks_leaf_decoder_make(ks_job *job, const ks_reader *reader, const ks_field *rowid);

// A leaf has no more rows than this that hold all the wanted columns.
size_t ks_leaf_most_rows(const ks_reader *reader, size_t page_size);

// Call before a new chunk.
void ks_leaf_forget_forms(ks_leaf_decoder *decoder);

// Adds a leaf's rows to the batch; their text points into `page`. Where the reader packs, they go
// to the batch's list, which must have the room.
bool ks_leaf_read(ks_leaf_decoder *decoder, const uint8_t *page, size_t page_size, bool is_root,
                  ks_batch *batch);
