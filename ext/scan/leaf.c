// A record is a header of serial types, and then the values. Finding a value means adding up the
// sizes before it, but a table has few distinct headers, so each is worked out once and cached.
#include "scan/leaf.h"

#include <string.h>

#include "scan/btree.h"
#include "util/hash.h"

enum { LEAF_HEADER = 8, SMALLEST_CELL = 4 };
enum { TYPE_NULL = 0, TYPE_REAL = 7, TYPE_ONE = 9, FIRST_BLOB = 12, FIRST_TEXT = 13 };
enum { KEY_WORDS = 6, CACHE_BITS = 8, UNCACHED = 1 << CACHE_BITS };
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
  uint32_t extent;          // the end of the last field's value; 0 for an unused layout
  bool complete;            // the header ends with that field, so the record must too
  spot spots[];             // integers first, then text
} layout;

struct ks_leaf_decoder {
  const ks_field *fields, *rowid;
  size_t field_count, integer_count;
  size_t key_size;  // in bytes, if each type takes one
  uint64_t key_mask[KEY_WORDS];
  size_t layout_size;
  char *layouts;
};

ks_leaf_decoder *ks_leaf_decoder_make(ks_job *job, const ks_reader *reader, const ks_field *rowid) {
  ks_leaf_decoder *decoder = ks_alloc(job, 1, sizeof *decoder);
  if (!decoder) return NULL;
  size_t count = reader->fields.count;
  decoder->fields = reader->fields.items;
  decoder->rowid = rowid;
  decoder->field_count = count;
  for (size_t i = 0; i < count; i++) decoder->integer_count += !decoder->fields[i].text;
  decoder->key_size = count ? decoder->fields[count - 1].position + 2 : 1;
  memset(decoder->key_mask, 0xFF, KS_MIN(decoder->key_size, sizeof decoder->key_mask));
  decoder->layout_size = sizeof(layout) + count * sizeof(spot);
  decoder->layouts = ks_alloc(job, UNCACHED + 1, decoder->layout_size);
  return decoder->layouts ? decoder : NULL;
}

// Reads at most nine bytes.
__attribute__((always_inline)) static inline uint64_t read_varint(const uint8_t **at) {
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
  uint64_t at = read_varint(&types), next = at, type = TYPE_NULL;
  KS_TRY(at <= local);
  const uint8_t *types_end = payload + at;
  spot *integers = out->spots, *texts = out->spots + decoder->integer_count;
  for (size_t i = 0, position = 0; i < decoder->field_count; i++) {
    const ks_field *field = &decoder->fields[i];
    for (; position <= field->position; position++) {
      KS_TRY(types < types_end);  // a record may be shorter than the schema
      type = read_varint(&types);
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

// NULL for a header that is not as expected.
static inline const layout *find_layout(const ks_leaf_decoder *decoder, const uint8_t *payload,
                                        uint64_t local, size_t words) {
  uint64_t key[KEY_WORDS], all = 0, difference = 0;
  for (size_t i = 0; i < words; i++) {
    key[i] = read_word(payload + 8 * i) & decoder->key_mask[i];
    all |= key[i];
  }
  size_t place = ks_hash_words((const int64_t *)key, words) >> (64 - CACHE_BITS);
  layout *found = (layout *)(decoder->layouts + place * decoder->layout_size);
  for (size_t i = 0; i < words; i++) difference |= found->key[i] ^ key[i];
  if (__builtin_expect(!difference && found->extent, 1)) return found;

  // A type of several bytes, as of long text, moves the later ones out of the key.
  if (all & TOP_BITS || decoder->key_size > sizeof key)
    found = (layout *)(decoder->layouts + UNCACHED * decoder->layout_size);
  memcpy(found->key, key, words * sizeof *key);
  return work_out(decoder, payload, local, found) ? found : NULL;
}

static uint64_t local_size(uint64_t size, size_t page_size) {
  uint64_t most = page_size - 35;
  if (__builtin_expect(size <= most, 1)) return size;
  if (size > INT32_MAX) return page_size;  // which no cell has room for
  uint64_t least = (page_size - 12) * 32 / 255 - 23,
           fitting = least + (size - least) % (page_size - 4);
  return fitting <= most ? fitting : least;
}

// Inlined into each caller, so that `words` and `integers` become constants.
__attribute__((always_inline)) static inline bool read_cells(const ks_leaf_decoder decoder,
                                                             const uint8_t *page, size_t page_size,
                                                             size_t first, size_t end, char *record,
                                                             size_t record_size, size_t words,
                                                             size_t integers) {
  size_t first_cell = LEAF_HEADER + 2 * (size_t)ks_read_u16(page + KS_CELL_COUNT_AT);
  for (size_t i = first; i < end; i++, record += record_size) {
    size_t cell = ks_read_u16(page + LEAF_HEADER + 2 * i);
    KS_TRY(cell >= first_cell && cell + SMALLEST_CELL <= page_size);
    const uint8_t *payload = page + cell;
    uint64_t size = read_varint(&payload), local = local_size(size, page_size);
    payload += varint_size(payload);  // the rowid
    KS_TRY((uint64_t)(payload - page) + local <= page_size);
    const layout *found = find_layout(&decoder, payload, local, words);
    KS_TRY(found && found->extent <= local && (!found->complete || found->extent == size));
    for (size_t k = 0; k < integers; k++) {
      const spot *value = &found->spots[k];
      *(int64_t *)(record + value->offset) =
          (read_big_endian(payload + value->at) >> value->shift & value->mask) | value->constant;
    }
    for (size_t k = integers; k < decoder.field_count; k++) {
      const spot *value = &found->spots[k];
      *(ks_slice *)(record + value->offset) = (ks_slice){
          value->constant == KS_NULL ? NULL : (const char *)payload + value->at, value->size};
    }
  }
  return true;
}

// Of cells that read_cells has checked.
static void read_rowids(const uint8_t *page, size_t first, size_t end, char *field,
                        size_t record_size) {
  for (size_t i = first; i < end; i++, field += record_size) {
    const uint8_t *cell = page + ks_read_u16(page + LEAF_HEADER + 2 * i);
    cell += varint_size(cell);
    *(int64_t *)field = (int64_t)read_varint(&cell);
  }
}

bool ks_leaf_read(ks_leaf_decoder *decoder, const uint8_t *page, size_t page_size, bool is_root,
                  ks_batch *batch) {
  size_t count = ks_read_u16(page + KS_CELL_COUNT_AT),
         record_size = batch->reader->scan->record_size;
  KS_TRY(page[0] == KS_LEAF_PAGE && count <= (page_size - LEAF_HEADER) / (2 + SMALLEST_CELL) &&
         (count > 0 || is_root));
  for (size_t first = 0, end; first < count; first = end) {
    end = KS_MIN(count, first + KS_BATCH - batch->count);
    char *records = batch->records + batch->count * record_size;
    if (decoder->key_size > 16 && decoder->key_size <= 24 && decoder->integer_count == 9) {
      KS_TRY(read_cells(*decoder, page, page_size, first, end, records, record_size, 3,
                        9));  // by shape
    } else if (decoder->key_size > 16) {
      KS_TRY(read_cells(*decoder, page, page_size, first, end, records, record_size, KEY_WORDS,
                        decoder->integer_count));
    } else if (decoder->integer_count == 3) {  // start, end and name: the plain kernel tables
      KS_TRY(read_cells(*decoder, page, page_size, first, end, records, record_size, 2, 3));
    } else {
      KS_TRY(read_cells(*decoder, page, page_size, first, end, records, record_size, 2,
                        decoder->integer_count));
    }
    if (decoder->rowid)
      read_rowids(page, first, end, records + decoder->rowid->offset, record_size);
    batch->count += end - first;
    if (batch->count == KS_BATCH) KS_TRY(ks_batch_flush(batch));
  }
  return true;
}
