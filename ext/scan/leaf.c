// A record is a header of serial types, and then the values. Finding a value means adding up the
// sizes before it, but a table has few distinct headers, so each is worked out once and cached.
//
// Under a ks_packing the values are mostly not decoded at all. Two rows that have one header, and
// the same bytes where that header has the shared values, have the same such values.
#include "scan/leaf.h"

#include <string.h>

#include "scan/btree.h"
#include "util/intern.h"

enum { LEAF_HEADER = 8, SMALLEST_CELL = 4 };
enum { TYPE_NULL = 0, TYPE_REAL = 7, TYPE_ONE = 9, FIRST_BLOB = 12, FIRST_TEXT = 13 };
enum { KEY_WORDS = 6, SLOT_BITS = 12, MOST_LAYOUTS = 1 << 10, UNCACHED = 0 };
enum { FEW_WINDOWS = 2, MOST_WINDOWS = 7, MOST_KNOWN_ROWS = 1 << 16 };
enum { START, END, ID, OWN_FIELDS };
#define TOP_BITS 0x8080808080808080U

// Where a field's value is. An integer is the eight bytes there, shifted right, masked and joined
// to a constant, which needs no branch on a type that changes from row to row.
typedef struct {
  int64_t mask, constant;
  uint32_t at, shift, size;
  uint32_t offset;  // in the caller's record
} spot;

typedef struct {
  uint64_t key[KEY_WORDS];  // the header, as far as the last field
  uint32_t extent;          // the end of the last field's value
  bool complete;            // the header ends with that field, so the record must too

  // For packing. The windows are words of the record, whose masks leave just the shared values.
  uint16_t number;  // UNCACHED where that cannot be done
  spot own[OWN_FIELDS];
  uint32_t window_at[MOST_WINDOWS];
  uint64_t window_mask[MOST_WINDOWS];

  spot spots[];  // integers first, then text
} layout;

struct ks_leaf_decoder {
  const ks_reader *reader;
  const ks_field *fields, *rowid;
  size_t field_count, integer_count;
  size_t key_size;  // in bytes, if each type takes one
  uint64_t key_mask[KEY_WORDS];
  size_t layout_size, layout_count;
  char *layouts;    // the first is for a header that cannot be cached
  uint16_t *slots;  // a hash table of the others' numbers

  size_t window_count;
  ks_keys known_rows;  // a layout with the upper half of an id, and then its windows
  KS_VECTOR(uint32_t) forms;
};

static size_t key_size_of(const ks_reader *reader) {
  size_t count = reader->fields.count;
  return count ? reader->fields.items[count - 1].position + 2 : 1;
}

size_t ks_leaf_most_rows(const ks_reader *reader, size_t page_size) {
  enum { POINTER_SIZE_AND_ROWID = 4 };
  return page_size / (POINTER_SIZE_AND_ROWID + key_size_of(reader));
}

ks_leaf_decoder *ks_leaf_decoder_make(ks_job *job, const ks_reader *reader, const ks_field *rowid) {
  ks_leaf_decoder *decoder = ks_alloc(job, 1, sizeof *decoder);
  if (!decoder) return NULL;
  size_t count = reader->fields.count;
  decoder->reader = reader;
  decoder->fields = reader->fields.items;
  decoder->rowid = rowid;
  decoder->field_count = count;
  for (size_t i = 0; i < count; i++) decoder->integer_count += !decoder->fields[i].text;
  decoder->key_size = key_size_of(reader);
  memset(decoder->key_mask, 0xFF, KS_MIN(decoder->key_size, sizeof decoder->key_mask));
  decoder->layout_size = sizeof(layout) + count * sizeof(spot);
  decoder->layout_count = 1;
  decoder->layouts = ks_resize(job, NULL, MOST_LAYOUTS, decoder->layout_size);
  decoder->slots = ks_alloc(job, 1 << SLOT_BITS, sizeof *decoder->slots);
  decoder->window_count = decoder->key_size > 16 ? MOST_WINDOWS : FEW_WINDOWS;
  decoder->known_rows = (ks_keys){.job = job, .width = 1 + decoder->window_count};
  return decoder->layouts && decoder->slots ? decoder : NULL;
}

void ks_leaf_forget_forms(ks_leaf_decoder *decoder) {
  ks_keys_free(&decoder->known_rows);
  decoder->forms.count = 0;
}

static inline uint64_t read_word(const uint8_t *bytes) {
  uint64_t word;
  memcpy(&word, bytes, sizeof word);
  return word;
}

static inline int64_t read_big_endian(const uint8_t *bytes) {
  return (int64_t)(__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? read_word(bytes)
                                                          : __builtin_bswap64(read_word(bytes)));
}

// Finds the first byte without its top bit; a ninth ends a varint whatever it holds.
static inline size_t varint_size(const uint8_t *bytes) {
  uint64_t ends = ~(uint64_t)read_big_endian(bytes) & TOP_BITS;
  return ends ? (size_t)__builtin_clzll(ends) / 8 + 1 : 9;
}

static uint64_t value_size(uint64_t type) {
  static const uint8_t sizes[FIRST_BLOB] = {0, 1, 2, 3, 4, 6, 8, 8, 0, 0, 0, 0};
  return type < FIRST_BLOB ? sizes[type] : (type - FIRST_BLOB) / 2;
}

static bool locate(const ks_field *field, uint64_t type, uint64_t at, spot *out) {
  uint32_t size = (uint32_t)value_size(type);
  int64_t constant = type == TYPE_NULL ? KS_NULL : type == TYPE_ONE;
  *out = (spot){size ? -1 : 0,        constant, (uint32_t)at,
                (64 - 8 * size) % 64, size,     (uint32_t)field->offset};
  if (field->text) return type == TYPE_NULL || (type >= FIRST_TEXT && type % 2);
  return type <= TYPE_ONE && type != TYPE_REAL;
}

// `local` is how much of the payload is on this page; the rest is on overflow pages.
static bool work_out(const ks_leaf_decoder *decoder, const uint8_t *payload, uint64_t local,
                     layout *out) {
  const uint8_t *types = payload;
  uint64_t at = ks_read_varint(&types), next = at, type = TYPE_NULL;
  KS_TRY(at <= local);
  const uint8_t *types_end = payload + at;
  spot *integers = out->spots, *texts = out->spots + decoder->integer_count;
  for (size_t i = 0, position = 0; i < decoder->field_count; i++) {
    const ks_field *field = &decoder->fields[i];
    for (; position <= field->position; position++) {
      KS_TRY(types < types_end);  // a record may be shorter than the schema
      type = ks_read_varint(&types);
      at = next;
      next += value_size(type);
      KS_TRY(next <= local);
    }
    KS_TRY(locate(field, type, at, field->text ? texts++ : integers++));
  }
  out->extent = (uint32_t)next;
  out->complete = types == types_end;
  return types <= types_end;
}

// False where the shared values need more windows than there are.
static bool place_windows(const ks_leaf_decoder *decoder, layout *out) {
  const size_t own_offsets[OWN_FIELDS] = {0, sizeof(int64_t), decoder->reader->id};
  uint8_t masks[MOST_WINDOWS][sizeof(uint64_t)] = {0};
  size_t count = 0;
  memset(out->window_at, 0, sizeof out->window_at);
  for (size_t k = 0; k < OWN_FIELDS; k++) out->own[k] = (spot){.constant = KS_NULL};
  for (const spot *value = out->spots; value < out->spots + decoder->field_count; value++) {
    size_t own = 0;
    while (own < OWN_FIELDS && own_offsets[own] != value->offset) own++;
    if (own < OWN_FIELDS) out->own[own] = *value;
    for (uint32_t at = value->at; own == OWN_FIELDS && at < value->at + value->size; at++) {
      if (!count || at >= out->window_at[count - 1] + sizeof(uint64_t)) {
        KS_TRY(count < decoder->window_count);
        out->window_at[count++] = at;
      }
      masks[count - 1][at - out->window_at[count - 1]] = 0xFF;
    }
  }
  memcpy(out->window_mask, masks, sizeof masks);
  return true;
}

static inline layout *layout_at(const ks_leaf_decoder *decoder, size_t number) {
  return (layout *)(decoder->layouts + number * decoder->layout_size);
}

// `slot` is the free one where the search for it ended.
__attribute__((noinline)) static const layout *add_layout(ks_leaf_decoder *decoder,
                                                          const uint8_t *payload, uint64_t local,
                                                          size_t slot) {
  uint64_t key[KEY_WORDS], all = 0;
  for (size_t i = 0; i < KEY_WORDS; i++)
    all |= key[i] = read_word(payload + 8 * i) & decoder->key_mask[i];
  // A type of several bytes, as of long text, moves the later ones out of the key.
  bool cached = !(all & TOP_BITS) && decoder->key_size <= sizeof key;
  if (decoder->layout_count == MOST_LAYOUTS) {
    memset(decoder->slots, 0, sizeof *decoder->slots << SLOT_BITS);
    decoder->layout_count = 1;
    ks_leaf_forget_forms(decoder);
    cached = false;
  }
  layout *added = layout_at(decoder, cached ? decoder->layout_count : UNCACHED);
  added->number = UNCACHED;
  if (!work_out(decoder, payload, local, added)) return NULL;
  if (!cached) return added;
  memcpy(added->key, key, sizeof key);
  decoder->slots[slot] = (uint16_t)decoder->layout_count++;
  if (decoder->reader->packing && place_windows(decoder, added))
    added->number = decoder->slots[slot];
  return added;
}

// NULL for a header that is not as expected. `fixed` is a copy that the compiler need not reload.
__attribute__((always_inline)) static inline const layout *find_layout(ks_leaf_decoder *decoder,
                                                                       const ks_leaf_decoder *fixed,
                                                                       const uint8_t *payload,
                                                                       uint64_t local,
                                                                       size_t words) {
  uint64_t key[KEY_WORDS];
  for (size_t i = 0; i < words; i++) key[i] = read_word(payload + 8 * i) & fixed->key_mask[i];
  size_t slot = ks_hash_words((const int64_t *)key, words) >> (64 - SLOT_BITS);
  for (; fixed->slots[slot]; slot = (slot + 1) % (1 << SLOT_BITS)) {
    const layout *found = layout_at(fixed, fixed->slots[slot]);
    uint64_t difference = 0;
    for (size_t i = 0; i < words; i++) difference |= found->key[i] ^ key[i];
    if (__builtin_expect(!difference, 1)) return found;
  }
  return add_layout(decoder, payload, local, slot);
}

static uint64_t local_size(uint64_t size, size_t page_size) {
  uint64_t most = page_size - 35;
  if (__builtin_expect(size <= most, 1)) return size;
  if (size > INT32_MAX) return page_size;  // which no cell has room for
  uint64_t least = (page_size - 12) * 32 / 255 - 23,
           fitting = least + (size - least) % (page_size - 4);
  return fitting <= most ? fitting : least;
}

typedef struct {
  const uint8_t *bytes;
  size_t size, count;
} leaf;

// The layout of a cell's record, which is checked to lie within the page; or NULL.
__attribute__((always_inline)) static inline const layout *open_cell(ks_leaf_decoder *decoder,
                                                                     const ks_leaf_decoder *fixed,
                                                                     leaf page, size_t index,
                                                                     size_t words,
                                                                     const uint8_t **record) {
  size_t cell = ks_read_u16(page.bytes + LEAF_HEADER + 2 * index);
  if (cell < LEAF_HEADER + 2 * page.count || cell + SMALLEST_CELL > page.size) return NULL;
  const uint8_t *payload = page.bytes + cell;
  uint64_t size = ks_read_varint(&payload), local = local_size(size, page.size);
  *record = payload += varint_size(payload);  // the rowid
  if ((uint64_t)(payload - page.bytes) + local > page.size) return NULL;
  const layout *found = find_layout(decoder, fixed, payload, local, words);
  return found && found->extent <= local && (!found->complete || found->extent == size) ? found
                                                                                        : NULL;
}

static inline int64_t read_integer(const uint8_t *payload, const spot *value) {
  return (read_big_endian(payload + value->at) >> value->shift & value->mask) | value->constant;
}

__attribute__((always_inline)) static inline void decode(const layout *found,
                                                         const uint8_t *payload, char *record,
                                                         size_t integers, size_t fields) {
  for (const spot *value = found->spots; value < found->spots + integers; value++)
    *(int64_t *)(record + value->offset) = read_integer(payload, value);
  for (const spot *value = found->spots + integers; value < found->spots + fields; value++) {
    *(ks_slice *)(record + value->offset) = (ks_slice){
        value->constant == KS_NULL ? NULL : (const char *)payload + value->at, value->size};
  }
}

// Inlined into each caller, so that `words` and `integers` become constants.
__attribute__((always_inline)) static inline bool read_cells(ks_leaf_decoder *decoder, leaf page,
                                                             size_t first, size_t end, char *record,
                                                             size_t words, size_t integers) {
  const ks_leaf_decoder fixed = *decoder;
  size_t record_size = fixed.reader->scan->record_size;
  for (size_t i = first; i < end; i++, record += record_size) {
    const uint8_t *payload;
    const layout *found = open_cell(decoder, &fixed, page, i, words, &payload);
    KS_TRY(found);
    decode(found, payload, record, integers, fixed.field_count);
  }
  return true;
}

// The long way, through the consumer. Unless `key` is NULL, the next such row need not take it.
__attribute__((noinline)) static bool pack_new_row(ks_leaf_decoder *decoder, const layout *found,
                                                   const uint8_t *payload, const int64_t *key,
                                                   ks_batch *batch) {
  const ks_packed_list *list = ks_packed_list_in(decoder->reader, batch->state);
  size_t count = list->count, number;
  decode(found, payload, ks_batch_next(batch), decoder->integer_count, decoder->field_count);
  KS_TRY(ks_batch_flush(batch));
  if (!key || list->count == count) return true;
  if (decoder->known_rows.count == MOST_KNOWN_ROWS) ks_leaf_forget_forms(decoder);
  return ks_keys_insert(&decoder->known_rows, key, &number) &&
         KS_PUSH(decoder->known_rows.job, &decoder->forms, list->items[count].form);
}

__attribute__((always_inline)) static inline bool pack_cells(ks_leaf_decoder *decoder, leaf page,
                                                             ks_batch *batch, size_t words,
                                                             size_t windows) {
  const ks_leaf_decoder fixed = *decoder;
  const ks_packing packing = *fixed.reader->packing;
  ks_packed_list *list = ks_packed_list_in(fixed.reader, batch->state);
  ks_packed *next = list->items + list->count;
  for (size_t i = 0, known; i < page.count; i++) {
    const uint8_t *payload;
    const layout *found = open_cell(decoder, &fixed, page, i, words, &payload);
    KS_TRY(found);
    int64_t key[1 + MOST_WINDOWS];
    bool usual = found->number != UNCACHED;
    if (usual) {
      int64_t start = read_integer(payload, &found->own[START]),
              end = read_integer(payload, &found->own[END]),
              id = read_integer(payload, &found->own[ID]);
      key[0] = (id & ~(int64_t)UINT32_MAX) | found->number;
      for (size_t k = 0; k < windows; k++)
        key[1 + k] = (int64_t)(read_word(payload + found->window_at[k]) & found->window_mask[k]);
      usual = packing.earliest <= start && start <= end && end <= packing.latest;
      if (usual && ks_keys_find_of_width(&decoder->known_rows, key, 1 + windows, &known)) {
        *next++ = (ks_packed){start - packing.origin, end - packing.origin, (uint32_t)id,
                              decoder->forms.items[known], 0};
        continue;
      }
    }
    list->count = (size_t)(next - list->items);
    KS_TRY(pack_new_row(decoder, found, payload, usual ? key : NULL, batch));
    next = list->items + list->count;
  }
  list->count = (size_t)(next - list->items);
  return true;
}

static bool pack_leaf(ks_leaf_decoder *decoder, leaf page, ks_batch *batch) {
  if (decoder->key_size <= 8) return pack_cells(decoder, page, batch, 1, FEW_WINDOWS);
  if (decoder->key_size <= 16) return pack_cells(decoder, page, batch, 2, FEW_WINDOWS);
  return pack_cells(decoder, page, batch, KEY_WORDS, MOST_WINDOWS);
}

// Of cells that read_cells has checked.
static void read_rowids(const uint8_t *page, size_t first, size_t end, char *field,
                        size_t record_size) {
  for (size_t i = first; i < end; i++, field += record_size) {
    const uint8_t *cell = page + ks_read_u16(page + LEAF_HEADER + 2 * i);
    cell += varint_size(cell);
    *(int64_t *)field = (int64_t)ks_read_varint(&cell);
  }
}

bool ks_leaf_read(ks_leaf_decoder *decoder, const uint8_t *page, size_t page_size, bool is_root,
                  ks_batch *batch) {
  size_t count = ks_read_u16(page + KS_CELL_COUNT_AT),
         record_size = batch->reader->scan->record_size;
  KS_TRY(page[0] == KS_LEAF_PAGE && count <= (page_size - LEAF_HEADER) / (2 + SMALLEST_CELL) &&
         (count > 0 || is_root));
  leaf cells = {page, page_size, count};
  if (decoder->reader->packing) return pack_leaf(decoder, cells, batch);
  for (size_t first = 0, end; first < count; first = end) {
    end = KS_MIN(count, first + KS_BATCH - batch->count);
    char *records = batch->records + batch->count * record_size;
    if (decoder->key_size > 16 && decoder->key_size <= 24 && decoder->integer_count == 9) {
      KS_TRY(read_cells(decoder, cells, first, end, records, 3, 9));  // by shape
    } else if (decoder->key_size > 16) {
      KS_TRY(read_cells(decoder, cells, first, end, records, KEY_WORDS, decoder->integer_count));
    } else if (decoder->integer_count == 3) {  // start, end and name: the plain kernel tables
      KS_TRY(read_cells(decoder, cells, first, end, records, 2, 3));
    } else {
      KS_TRY(read_cells(decoder, cells, first, end, records, 2, decoder->integer_count));
    }
    if (decoder->rowid)
      read_rowids(page, first, end, records + decoder->rowid->offset, record_size);
    batch->count += end - first;
    if (batch->count == KS_BATCH) KS_TRY(ks_batch_flush(batch));
  }
  return true;
}
