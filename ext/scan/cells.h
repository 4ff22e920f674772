// A leaf's cells, and where the values are in their records. Private to scan/; btree.h says what a
// false result means.
//
// A record is a header of serial types, and then the values. Finding a value means adding up the
// sizes before it, but a table has few distinct headers, so each is worked out once, as a layout.
#pragma once

#include <string.h>

#include "scan/btree.h"
#include "scan/reader.h"
#include "util/hash.h"

enum { KS_LEAF_HEADER = 8, KS_SMALLEST_CELL = 4 };
enum { KS_KEY_WORDS = 6, KS_LAYOUT_SLOT_BITS = 12 };
#define KS_TOP_BITS 0x8080808080808080U

// Where a field's value is. An integer is the eight bytes there, shifted right, masked and joined
// to a constant, which needs no branch on a type that changes from row to row.
typedef struct {
  int64_t mask, constant;
  uint32_t at, shift, size;
  uint32_t offset;  // in the caller's record
} ks_spot;

typedef struct {
  uint64_t key[KS_KEY_WORDS];  // the header, as far as the last field
  uint32_t extent;             // the end of the last field's value
  bool complete;               // the header ends with that field, so the record must too
  bool cached;                 // else it lasts only until the next cell is opened
  struct ks_stencil *stencil;  // for pack.c; at first NULL
  ks_spot spots[];             // integers first, then text
} ks_layout;

// One thread's memory of the headers that it has met.
typedef struct {
  const ks_reader *reader;
  size_t field_count, integer_count;
  size_t key_size;  // in bytes, if each type takes one
  uint64_t key_mask[KS_KEY_WORDS];
  size_t layout_size, count;
  char *all;        // the first is for a header that is not cached
  uint16_t *slots;  // a hash table of the others' numbers
} ks_layouts;

bool ks_layouts_make(ks_layouts *layouts, ks_job *job, const ks_reader *reader);

// A leaf has no more rows than this that hold all the wanted columns.
size_t ks_leaf_most_rows(const ks_reader *reader, size_t page_size);

typedef struct {
  const uint8_t *bytes;
  size_t size, count;
} ks_leaf;

bool ks_leaf_open(ks_leaf *leaf, const uint8_t *page, size_t page_size, bool is_root);

typedef struct {
  const uint8_t *bytes;  // two varints, its size and its rowid, and then the payload
  const uint8_t *payload;
  uint64_t size, local;  // what is not local is on overflow pages
} ks_cell;

static inline uint64_t ks_read_word(const uint8_t *bytes) {
  uint64_t word;
  memcpy(&word, bytes, sizeof word);
  return word;
}

static inline int64_t ks_read_big_endian(const uint8_t *bytes) {
  return (int64_t)(__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? ks_read_word(bytes)
                                                          : __builtin_bswap64(ks_read_word(bytes)));
}

// Finds the first byte without its top bit; a ninth ends a varint whatever it holds.
static inline size_t ks_varint_size(const uint8_t *bytes) {
  uint64_t ends = ~(uint64_t)ks_read_big_endian(bytes) & KS_TOP_BITS;
  return ends ? (size_t)__builtin_clzll(ends) / 8 + 1 : 9;
}

static inline uint64_t ks_local_size(uint64_t size, size_t page_size) {
  uint64_t most = page_size - 35;
  if (__builtin_expect(size <= most, 1)) return size;
  if (size > INT32_MAX) return page_size;  // which no cell has room for
  uint64_t least = (page_size - 12) * 32 / 255 - 23,
           fitting = least + (size - least) % (page_size - 4);
  return fitting <= most ? fitting : least;
}

static inline size_t ks_cell_offset(ks_leaf leaf, size_t index) {
  return ks_read_u16(leaf.bytes + KS_LEAF_HEADER + 2 * index);
}

static inline bool ks_leaf_holds(ks_leaf leaf, size_t offset, size_t size) {
  return offset >= KS_LEAF_HEADER + 2 * leaf.count && offset + size <= leaf.size;
}

// False unless its local part lies within the page.
__attribute__((always_inline)) static inline bool ks_cell_open(ks_cell *cell, ks_leaf leaf,
                                                               size_t index) {
  size_t at = ks_cell_offset(leaf, index);
  KS_TRY(ks_leaf_holds(leaf, at, KS_SMALLEST_CELL));
  cell->payload = cell->bytes = leaf.bytes + at;
  cell->size = ks_read_varint(&cell->payload);
  cell->local = ks_local_size(cell->size, leaf.size);
  cell->payload += ks_varint_size(cell->payload);  // the rowid
  return (uint64_t)(cell->payload - leaf.bytes) + cell->local <= leaf.size;
}

// For ks_layout_of. `slot` is the free one where the search ended.
ks_layout *ks_layout_add(ks_layouts *layouts, ks_cell cell, size_t slot);

// NULL for a header that is not as expected. `words` hold the key, and are best a constant.
__attribute__((always_inline)) static inline ks_layout *ks_layout_of(ks_layouts *layouts,
                                                                     ks_cell cell, size_t words) {
  uint64_t key[KS_KEY_WORDS];
  for (size_t i = 0; i < words; i++)
    key[i] = ks_read_word(cell.payload + 8 * i) & layouts->key_mask[i];
  size_t slot = ks_hash_words((const int64_t *)key, words) >> (64 - KS_LAYOUT_SLOT_BITS);
  for (; layouts->slots[slot]; slot = (slot + 1) % (1 << KS_LAYOUT_SLOT_BITS)) {
    ks_layout *found = (ks_layout *)(layouts->all + layouts->slots[slot] * layouts->layout_size);
    uint64_t difference = 0;
    for (size_t i = 0; i < words; i++) difference |= found->key[i] ^ key[i];
    if (__builtin_expect(!difference, 1)) return found;
  }
  return ks_layout_add(layouts, cell, slot);
}

// Whether a cell holds the values that its layout, which may be NULL, promises.
static inline bool ks_cell_fits(ks_cell cell, const ks_layout *layout) {
  return layout && layout->extent <= cell.local &&
         (!layout->complete || layout->extent == cell.size);
}

static inline int64_t ks_read_spot(const uint8_t *payload, const ks_spot *value) {
  return (ks_read_big_endian(payload + value->at) >> value->shift & value->mask) | value->constant;
}

__attribute__((always_inline)) static inline void ks_cell_decode(ks_cell cell,
                                                                 const ks_layout *layout,
                                                                 char *record, size_t integers,
                                                                 size_t fields) {
  for (size_t k = 0; k < integers; k++)
    *(int64_t *)(record + layout->spots[k].offset) = ks_read_spot(cell.payload, &layout->spots[k]);
  for (const ks_spot *value = layout->spots + integers; value < layout->spots + fields; value++) {
    *(ks_slice *)(record + value->offset) = (ks_slice){
        value->constant == KS_NULL ? NULL : (const char *)cell.payload + value->at, value->size};
  }
}
