#include "scan/cells.h"

enum { TYPE_NULL = 0, TYPE_REAL = 7, TYPE_ONE = 9, FIRST_BLOB = 12, FIRST_TEXT = 13 };
enum { MOST_LAYOUTS = 1 << (KS_LAYOUT_SLOT_BITS - 1) };

static size_t key_size_of(const ks_reader *reader) {
  size_t count = reader->fields.count;
  return count ? reader->fields.items[count - 1].position + 2 : 1;
}

size_t ks_leaf_most_rows(const ks_reader *reader, size_t page_size) {
  enum { POINTER_SIZE_AND_ROWID = 4 };
  return page_size / (POINTER_SIZE_AND_ROWID + key_size_of(reader));
}

bool ks_layouts_make(ks_layouts *layouts, ks_job *job, const ks_reader *reader) {
  size_t count = reader->fields.count;
  *layouts = (ks_layouts){.reader = reader,
                          .field_count = count,
                          .key_size = key_size_of(reader),
                          .layout_size = sizeof(ks_layout) + count * sizeof(ks_spot),
                          .count = 1};
  for (size_t i = 0; i < count; i++) layouts->integer_count += !reader->fields.items[i].text;
  memset(layouts->key_mask, 0xFF, KS_MIN(layouts->key_size, sizeof layouts->key_mask));
  return (layouts->all = ks_resize(job, NULL, MOST_LAYOUTS, layouts->layout_size)) &&
         (layouts->slots = ks_alloc(job, 1 << KS_LAYOUT_SLOT_BITS, sizeof *layouts->slots));
}

bool ks_leaf_open(ks_leaf *leaf, const uint8_t *page, size_t page_size, bool is_root) {
  *leaf = (ks_leaf){page, page_size, ks_read_u16(page + KS_CELL_COUNT_AT)};
  return page[0] == KS_LEAF_PAGE &&
         leaf->count <= (page_size - KS_LEAF_HEADER) / (2 + KS_SMALLEST_CELL) &&
         (leaf->count > 0 || is_root);
}

static uint64_t value_size(uint64_t type) {
  static const uint8_t sizes[FIRST_BLOB] = {0, 1, 2, 3, 4, 6, 8, 8, 0, 0, 0, 0};
  return type < FIRST_BLOB ? sizes[type] : (type - FIRST_BLOB) / 2;
}

static bool locate(const ks_field *field, uint64_t type, uint64_t at, ks_spot *out) {
  uint32_t size = (uint32_t)value_size(type);
  int64_t constant = type == TYPE_NULL ? KS_NULL : type == TYPE_ONE;
  *out = (ks_spot){size ? -1 : 0,        constant, (uint32_t)at,
                   (64 - 8 * size) % 64, size,     (uint32_t)field->offset};
  if (field->text) return type == TYPE_NULL || (type >= FIRST_TEXT && type % 2);
  return type <= TYPE_ONE && type != TYPE_REAL;
}

// `local` is how much of the payload is on this page; the rest is on overflow pages.
static bool work_out(const ks_layouts *layouts, const uint8_t *payload, uint64_t local,
                     ks_layout *out) {
  const uint8_t *types = payload;
  uint64_t at = ks_read_varint(&types), next = at, type = TYPE_NULL;
  KS_TRY(at <= local);
  const uint8_t *types_end = payload + at;
  ks_spot *integers = out->spots, *texts = out->spots + layouts->integer_count;
  for (size_t i = 0, position = 0; i < layouts->field_count; i++) {
    const ks_field *field = &layouts->reader->fields.items[i];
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

ks_layout *ks_layout_add(ks_layouts *layouts, ks_cell cell, size_t slot) {
  uint64_t key[KS_KEY_WORDS], all = 0;
  for (size_t i = 0; i < KS_KEY_WORDS; i++)
    all |= key[i] = ks_read_word(cell.payload + 8 * i) & layouts->key_mask[i];
  // A type of several bytes, as of long text, moves the later ones out of the key.
  bool cached = !(all & KS_TOP_BITS) && layouts->key_size <= sizeof key;
  if (cached && layouts->count == MOST_LAYOUTS) {
    memset(layouts->slots, 0, sizeof *layouts->slots << KS_LAYOUT_SLOT_BITS);
    layouts->count = 1;
    cached = false;
  }
  ks_layout *added =
      (ks_layout *)(layouts->all + (cached ? layouts->count : 0) * layouts->layout_size);
  if (!work_out(layouts, cell.payload, cell.local, added)) return NULL;
  memcpy(added->key, key, sizeof key);
  added->cached = cached;
  added->stencil = NULL;
  if (cached) layouts->slots[slot] = (uint16_t)layouts->count++;
  return added;
}
