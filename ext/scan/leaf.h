// The two ways to read a leaf's rows. Private to scan/; btree.h says what a false result means.
#pragma once

#include "scan/cells.h"

// Adds them to the batch. Their text points into the page. `rowid` is the field that takes the
// rowid and not a stored value, or NULL.
bool ks_leaf_read(ks_layouts *layouts, ks_leaf leaf, const ks_field *rowid, ks_batch *batch);

// One chunk's memory of the rows that it has packed.
typedef struct ks_packer ks_packer;

ks_packer *ks_packer_make(ks_job *job, ks_layouts *layouts, ks_batch *batch);

// Adds them to the list in the batch's state, which must have the room.
bool ks_leaf_pack(ks_packer *packer, ks_leaf leaf);
