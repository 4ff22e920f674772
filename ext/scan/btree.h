// SQLite's table b-trees, as https://sqlite.org/fileformat2.html describes them. Private to scan/.
//
// Every offset from the file is checked. A false result with no error in the job means that the
// file holds something unexpected, which is SQL's to read or to refuse.
#pragma once

#include "scan/pages.h"

enum { KS_LEAF_PAGE = 13, KS_CELL_COUNT_AT = 3 };

// A page's buffer must be readable this far past its end.
enum { KS_PAGE_SLACK = 192 };

typedef struct {
  uint32_t page;
  int64_t last_rowid;  // in a sound tree none of its rows has a greater, and all later rows do
} ks_tree_page;

typedef KS_VECTOR(ks_tree_page) ks_tree_pages;

// The table's leaf pages, in rowid order.
bool ks_btree_list_leaves(const ks_pages *pages, ks_job *job, uint32_t root, ks_tree_pages *leaves);

// Reads at most nine bytes.
__attribute__((always_inline)) static inline uint64_t ks_read_varint(const uint8_t **at) {
  uint64_t value = *(*at)++;
  if (__builtin_expect(value < 0x80, 1)) return value;
  value &= 0x7F;
  for (int i = 1; i < 8; i++) {
    uint8_t byte = *(*at)++;
    value = value << 7 | (byte & 0x7F);
    if (byte < 0x80) return value;
  }
  return value << 8 | *(*at)++;
}
