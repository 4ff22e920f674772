// The shortcut of ks_packing: most rows are only compared with an earlier one, and not decoded.
//
// The comparison is of a cell's size, the length of its rowid, its header, its shared values, and
// what decides the upper half of its id. A cell that has all those of a sound one is as sound, if
// it lies within its page, and differs from it only in its times and the rest of its id.
//
// Programs repeat themselves, so the first to be tried is the row that came after the last few the
// time before. Failing that, a hash finds it.
#include "scan/leaf.h"
#include "util/intern.h"

typedef uint64_t block __attribute__((vector_size(16), aligned(1), may_alias));

enum { MOST_BLOCKS = KS_PAGE_SLACK / sizeof(block), TWO_VARINTS = 18 };
enum { START, END, ID, OWN_FIELDS };

// Each row's number is shifted into the history, which so forgets all but the last few.
enum { HISTORIES = 1 << 15, HISTORY_SHIFT = 3, MOST_KNOWN = 1 << 15 };

// What is compared of the payloads that have one layout.
typedef struct ks_stencil {
  ks_spot own[OWN_FIELDS];
  size_t size;  // of the mask; 0 for a layout that has no shortcut
  uint8_t mask[KS_PAGE_SLACK];
} stencil;

// Its places count from the start of its cell.
typedef struct {
  uint32_t form, size;
  uint32_t id_mask, id_constant;
  uint8_t at[OWN_FIELDS], shift[OWN_FIELDS];
  struct {
    block mask, bytes;
  } blocks[MOST_BLOCKS];
} known_row;

struct ks_packer {
  ks_job *job;
  ks_layouts *layouts;
  ks_batch *batch;
  size_t blocks;  // the most that any known row uses
  ks_keys hashes;
  KS_VECTOR(known_row) known;
  size_t history;
  uint16_t followers[HISTORIES];  // by history, a known row
};

ks_packer *ks_packer_make(ks_job *job, ks_layouts *layouts, ks_batch *batch) {
  ks_packer *packer = ks_alloc(job, 1, sizeof *packer);
  if (!packer) return NULL;
  packer->job = packer->hashes.job = job;
  packer->hashes.width = 1;
  packer->layouts = layouts;
  packer->batch = batch;
  return packer;
}

static bool cut_stencil(const ks_packer *packer, ks_layout *layout) {
  const size_t own_offsets[OWN_FIELDS] = {0, sizeof(int64_t), packer->layouts->reader->id};
  stencil *cut = layout->stencil = ks_alloc(packer->job, 1, sizeof *cut);
  KS_TRY(cut);
  if (layout->extent + sizeof(int64_t) + TWO_VARINTS > sizeof cut->mask) return true;
  uint8_t *mask = memset(cut->mask, 0xFF, packer->layouts->key_size);
  for (size_t i = 0; i < packer->layouts->field_count; i++) {
    const ks_spot *value = &layout->spots[i];
    size_t own = 0;
    while (own < OWN_FIELDS && own_offsets[own] != value->offset) own++;
    if (own == OWN_FIELDS) {
      memset(mask + value->at, 0xFF, value->size);
    } else {
      cut->own[own] = *value;
    }
  }
  if (!cut->own[START].size || !cut->own[END].size) return true;
  const ks_spot *id = &cut->own[ID];
  if (id->size) mask[id->at] = 0x80;  // its sign
  if (id->size > sizeof(uint32_t)) memset(mask + id->at, 0xFF, id->size - sizeof(uint32_t));
  for (cut->size = layout->extent; !mask[cut->size - 1];) cut->size--;
  return true;
}

// The layout of a cell, with its stencil if it is cached; or NULL.
static inline const ks_layout *open_layout(const ks_packer *packer, ks_cell cell) {
  ks_layout *layout = packer->layouts->key_size <= 16
                          ? ks_layout_of(packer->layouts, cell, 2)
                          : ks_layout_of(packer->layouts, cell, KS_KEY_WORDS);
  return layout && (layout->stencil || !layout->cached || cut_stencil(packer, layout)) ? layout
                                                                                       : NULL;
}

static inline int64_t hash_of(const stencil *cut, ks_cell cell) {
  uint64_t hash = cell.size * TWO_VARINTS + (uint64_t)(cell.payload - cell.bytes);
  for (size_t at = 0; at < cut->size; at += sizeof(block)) {
    block kept = *(const block *)(cell.payload + at) & *(const block *)(cut->mask + at);
    hash = (hash << 29 | hash >> 35) +
           ks_hash_words((int64_t[]){(int64_t)kept[0], (int64_t)kept[1]}, 2);
  }
  return (int64_t)hash;
}

static bool remember(ks_packer *packer, const stencil *cut, ks_cell cell, uint32_t form) {
  if (packer->known.count == MOST_KNOWN) {
    ks_keys_free(&packer->hashes);
    packer->known.count = 0;
    memset(packer->followers, 0, sizeof packer->followers);
  }
  size_t number, before = (size_t)(cell.payload - cell.bytes), rowid = ks_varint_size(cell.bytes);
  KS_TRY(ks_keys_add(&packer->hashes, (int64_t[]){hash_of(cut, cell)}, &number));
  if (number < packer->known.count) return true;
  known_row row = {.form = form,
                   .size = (uint32_t)(before + cell.local),
                   .id_mask = (uint32_t)cut->own[ID].mask,
                   .id_constant = (uint32_t)cut->own[ID].constant};
  for (size_t own = 0; own < OWN_FIELDS; own++) {
    row.at[own] = (uint8_t)(before + cut->own[own].at);
    row.shift[own] = (uint8_t)cut->own[own].shift;
  }
  uint8_t mask[KS_PAGE_SLACK] = {0};
  memset(mask, 0xFF, rowid);
  memset(mask + rowid, 0x80, before - rowid);
  memcpy(mask + before, cut->mask, cut->size);
  packer->blocks = KS_MAX(packer->blocks, (before + cut->size - 1) / sizeof(block) + 1);
  for (size_t i = 0; i < packer->blocks; i++) {
    row.blocks[i].mask = ((const block *)mask)[i];
    row.blocks[i].bytes = ((const block *)cell.bytes)[i] & row.blocks[i].mask;
  }
  return KS_PUSH(packer->job, &packer->known, row);
}

// The long way, through the consumer.
static bool pack_new_row(ks_packer *packer, ks_leaf leaf, size_t index,
                         const ks_packed_list *list) {
  ks_cell cell;
  KS_TRY(ks_cell_open(&cell, leaf, index));
  const ks_layout *layout = open_layout(packer, cell);
  KS_TRY(ks_cell_fits(cell, layout));
  size_t count = list->count;
  ks_cell_decode(cell, layout, ks_batch_next(packer->batch), packer->layouts->integer_count,
                 packer->layouts->field_count);
  return ks_batch_flush(packer->batch) &&
         (list->count == count || !layout->stencil || !layout->stencil->size ||
          remember(packer, layout->stencil, cell, list->items[count].form));
}

// The known row that a cell is likely to be like; any, where there is none.
__attribute__((noinline)) static size_t look_up(const ks_packer *packer, const ks_leaf *leaf,
                                                size_t index) {
  ks_cell cell;
  const ks_layout *layout = ks_cell_open(&cell, *leaf, index) ? open_layout(packer, cell) : NULL;
  size_t number = 0;
  if (layout && layout->stencil)
    (void)ks_keys_find_of_width(&packer->hashes, (int64_t[]){hash_of(layout->stencil, cell)}, 1,
                                &number);
  return number;
}

__attribute__((always_inline)) static inline bool is_like(const known_row *row, ks_leaf leaf,
                                                          size_t offset, size_t blocks) {
  KS_TRY(ks_leaf_holds(leaf, offset, row->size));
  const block *bytes = (const block *)(leaf.bytes + offset);
  block difference = {0};
  for (size_t i = 0; i < blocks; i++)
    difference |= (bytes[i] & row->blocks[i].mask) ^ row->blocks[i].bytes;
  return !(difference[0] | difference[1]);
}

static inline int64_t read_own(const known_row *row, const uint8_t *cell, size_t own) {
  return ks_read_big_endian(cell + row->at[own]) >> row->shift[own];
}

// Packs known rows from the `first` on, and returns where it stopped. Inlined into each caller, so
// that `blocks` becomes a constant.
__attribute__((always_inline)) static inline size_t pack_known_rows(ks_packer *packer, ks_leaf leaf,
                                                                    size_t first, ks_packed *next,
                                                                    size_t blocks) {
  const ks_packing packing = *packer->layouts->reader->packing;
  const ks_leaf whole = leaf;
  const known_row *known = packer->known.items;
  size_t history = packer->history, i = first;
  for (; i < leaf.count; i++) {
    size_t offset = ks_cell_offset(leaf, i), number = packer->followers[history];
    if (__builtin_expect(!is_like(&known[number], leaf, offset, blocks), 0)) {
      number = look_up(packer, &whole, i);
      if (!is_like(&known[number], leaf, offset, blocks)) break;
      packer->followers[history] = (uint16_t)number;
    }
    history = (history << HISTORY_SHIFT ^ number) % HISTORIES;
    const known_row *row = &known[number];
    const uint8_t *cell = leaf.bytes + offset;
    int64_t start = read_own(row, cell, START), end = read_own(row, cell, END);
    if (start < packing.earliest || end < start || end > packing.latest) break;
    *next++ = (ks_packed){start - packing.origin, end - packing.origin,
                          ((uint32_t)read_own(row, cell, ID) & row->id_mask) | row->id_constant,
                          row->form, 0};
  }
  packer->history = history;
  return i;
}

bool ks_leaf_pack(ks_packer *packer, ks_leaf leaf) {
  enum { OF_A_CALL = 3, OF_A_KERNEL = 6 };
  ks_packed_list *list = ks_packed_list_in(packer->layouts->reader, packer->batch->state);
  for (size_t first = 0, end; first < leaf.count; first = end + 1) {
    ks_packed *next = list->items + list->count;
    size_t blocks = packer->blocks;
    end = !blocks                 ? first
          : blocks <= OF_A_CALL   ? pack_known_rows(packer, leaf, first, next, OF_A_CALL)
          : blocks <= OF_A_KERNEL ? pack_known_rows(packer, leaf, first, next, OF_A_KERNEL)
                                  : pack_known_rows(packer, leaf, first, next, blocks);
    list->count += end - first;
    KS_TRY(end == leaf.count || pack_new_row(packer, leaf, end, list));
  }
  return true;
}
