#include "page/text/table.h"

#include <string.h>

#include "page/text/measure.h"

// A spare column is shown only if it leaves text its room. Text narrower than the least splits the
// table.
enum { GAP = 2, LEAST_TEXT = 24, TEXT_ROOM = 44, SMALL_TEXT_ROOM = 20 };

// Under the last title. In a pipe that column may hold a whole page or trace.
enum { LONGEST_RULE = 1000 };

typedef struct {
  const ks_block_column *of;
  const char *title, **cells;
  bool is_numeric;
  size_t widest, width;  // of its cells, and as it is drawn
} column;

typedef KS_VECTOR(column) columns;

static const char *format_cell(ks_arena *numbers, const column *own, ks_value value) {
  if (value.type == KS_NO_VALUE) return "";
  if (value.type == KS_TEXT_VALUE)
    return ks_one_line(
        numbers->job,
        value.text + (own->of->unit == KS_SOURCE_UNIT ? strspn(value.text, " \t") : 0));
  ks_short_text number = ks_format_value(value, own->is_numeric ? own->of->unit : KS_PLAIN_UNIT);
  if (own->of->is_change && ks_value_number(value) > 0)
    return ks_format(numbers->job, "+%s", number.text);
  return ks_arena_copy(numbers, number.text, strlen(number.text));
}

static size_t count_named(const ks_block *table, const char *start, size_t size,
                          const char *ending) {
  size_t count = 0;
  for (const ks_block_column *other = table->all.items; other < table->all.items + table->drawn;
       other++)
    count += strncmp(other->key, start, size) == 0 && strcmp(other->key + size, ending) == 0;
  return count;
}

// A unit replaces the ending, but api_ns beside api, and busy_pct beside busy_ns, keep theirs.
static const char *title_of(ks_job *job, const ks_block *table, const column *own) {
  const char *key = own->of->key;
  if (table->kind == KS_SHARES && own->of == table->all.items) return table->key;
  if (!own->is_numeric || (own->of->unit != KS_NS_UNIT && own->of->unit != KS_PCT_UNIT)) return key;
  size_t size = (size_t)(strrchr(key, '_') - key);
  if (strcmp(key + size, "_ns") != 0 && strcmp(key + size, "_pct") != 0) return key;
  bool has_rival = count_named(table, key, size, "") ||
                   (own->of->unit == KS_PCT_UNIT && count_named(table, key, size, "_ns"));
  return has_rival ? key : ks_format(job, "%.*s", (int)size, key);
}

// A table with spare columns does without those that are empty too.
static bool make_columns(ks_job *job, const ks_block *table, size_t rows, columns *all) {
  ks_arena numbers = {.job = job};
  column *made = ks_alloc(job, table->drawn, sizeof *made),
         *end = made ? made + table->drawn : NULL;
  KS_TRY(made);
  for (size_t i = 0; i < table->drawn; i++) {
    made[i] = (column){.of = &table->all.items[i],
                       .cells = ks_alloc(job, rows, sizeof *made->cells),
                       .is_numeric = ks_block_is_numeric(table, i)};
    KS_TRY(made[i].cells);
    made[i].title = ks_one_line(job, title_of(job, table, &made[i]));
  }
  // By rows, as the values lie in memory and as the cells are drawn.
  for (size_t row = 0; row < rows; row++) {
    KS_TRY(ks_poll_step(job, row));
    for (column *own = made; own < end; own++) {
      KS_TRY(own->cells[row] =
                 format_cell(&numbers, own, ks_value_at(table, row, (size_t)(own - made))));
      size_t width = ks_width(own->cells[row]);
      own->widest = KS_MAX(own->widest, width);
    }
  }
  for (column *own = made; own < end; own++) {
    for (size_t row = rows; own->of->unit == KS_GROUP_UNIT && row-- > 1;)
      if (strcmp(own->cells[row], own->cells[row - 1]) == 0) own->cells[row] = "";
    if (own->widest || !table->spare || (own + 1 == end && !all->count))
      KS_TRY(KS_PUSH(job, all, *own));
  }
  return all->count;
}

// Sets the columns' widths for a limit on text, and returns the table's.
static size_t fit(column *all, size_t count, size_t text_limit) {
  size_t span = 0;
  for (column *own = all; own < all + count; own++) {
    size_t title = KS_MIN(ks_width(own->title), text_limit);
    bool is_whole = own->is_numeric || own->of->unit == KS_BAR_UNIT;
    span += GAP +
            (own->width = KS_MAX(title, is_whole ? own->widest : KS_MIN(own->widest, text_limit)));
  }
  return span - GAP;
}

static void spare(columns *all, ks_slice key, size_t width, size_t text_room) {
  for (size_t i = 0; i < all->count && all->count > 1; i++) {
    if (ks_list_find(all->items[i].of->key, key) != 0 ||
        fit(all->items, all->count, text_room) <= width)
      continue;
    memmove(&all->items[i], &all->items[i + 1], (--all->count - i) * sizeof *all->items);
    return;
  }
}

static void leave_out_spare(const ks_block *table, columns *all, size_t width, size_t text_room) {
  const char *list = table->spare;
  // Of a query: its empty columns, and a name that is likely to have come with a star.
  for (size_t i = 0, left; !list && table->rows && i < all->count; i += left == all->count) {
    const char *key = all->items[i].of->key;
    left = all->count;
    if (!all->items[i].widest && count_named(table, "", 0, key) == 1)
      spare(all, (ks_slice){key, strlen(key)}, width, text_room);
  }
  if (!list && table->drawn > 4 && count_named(table, "", 0, "label")) list = "name";
  for (ks_slice key; ks_list_next(&list, &key);) spare(all, key, width, text_room);
}

static void add_spaces(ks_text *out, size_t count) {
  static const char spaces[] = "                                ";
  for (size_t some; count; count -= some)
    ks_text_add(out, spaces, some = KS_MIN(count, sizeof spaces - 1));
}

// Takes what goes on this line from each text. True if any has more.
static bool add_line(ks_text *out, const column *all, size_t count, const char **texts) {
  size_t owed = 0;
  bool more = false;
  for (size_t i = 0; i < count; i++) {
    ks_slice piece = ks_take_line(
        &texts[i], all[i].of->unit == KS_SENTENCE_UNIT ? all[i].width : SIZE_MAX, true);
    size_t padding = all[i].width - KS_MIN(ks_slice_width(piece), all[i].width),
           before = all[i].is_numeric ? padding : 0;
    if (piece.size) add_spaces(out, owed + before);
    ks_text_add(out, piece.bytes, piece.size);
    owed = GAP + (piece.size ? padding - before : owed + padding);
    more |= *texts[i] != '\0';
  }
  ks_text_add(out, "\n", 1);
  return more;
}

static bool add_panel(ks_text *out, column *all, size_t count, size_t rows, size_t width) {
  ks_job *job = out->job;
  size_t limit = 2;
  for (size_t i = 0; i < count; i++)
    limit = KS_MAX(limit, KS_MAX(all[i].widest, ks_width(all[i].title)));
  for (limit = KS_MIN(limit, width); fit(all, count, limit) > width && limit > 2;) limit--;
  const char **texts = ks_alloc(job, count, sizeof *texts);
  KS_TRY(texts);
  for (column *own = all; own < all + count; own++) {
    texts[own - all] = ks_cut(job, own->title, own->width, 0.5);
    if (own->widest <= own->width || own->of->unit == KS_SENTENCE_UNIT) continue;
    // The first column leads other panels too.
    const char **cells = ks_alloc(job, rows, sizeof *cells);
    KS_TRY(cells);
    own->cells = memcpy(cells, own->cells, rows * sizeof *cells);
    KS_TRY((own->of->unit == KS_LABEL_UNIT ? ks_cut_labels : ks_cut_names)(job, cells, rows,
                                                                           own->width));
  }
  add_line(out, all, count, texts);
  for (size_t i = 0; i < count; i++) {
    size_t length = i + 1 < count ? all[i].width : KS_MIN(all[i].width, LONGEST_RULE);
    for (size_t k = 0; k < length; k++) ks_text_add(out, "\xE2\x94\x80", 3);
    ks_text_printf(out, i + 1 < count ? "  " : "\n");
  }
  for (size_t row = 0; row < rows; row++) {
    for (size_t i = 0; i < count; i++) texts[i] = all[i].cells[row];
    while (add_line(out, all, count, texts)) continue;
    KS_TRY(ks_poll_step(job, row));
  }
  return true;
}

bool ks_add_table_lines(ks_text *out, const ks_block *table, size_t rows, size_t width,
                        bool small) {
  columns all = {0}, panel = {0};
  KS_TRY(make_columns(out->job, table, rows, &all));
  leave_out_spare(table, &all, width, small ? SMALL_TEXT_ROOM : TEXT_ROOM);
  for (size_t i = 0; i < all.count; i++) {
    KS_TRY(KS_PUSH(out->job, &panel, all.items[i]));
    if (small || panel.count == 1 || fit(panel.items, panel.count, LEAST_TEXT) <= width) continue;
    KS_TRY(add_panel(out, panel.items, panel.count - 1, rows, width));
    ks_text_add(out, "\n", 1);
    // The first column leads every panel that has room for it.
    panel.items[0] = all.items[0], panel.items[1] = all.items[i], panel.count = 2;
    if (fit(panel.items, 2, LEAST_TEXT) > width) panel.items[0] = panel.items[--panel.count];
  }
  return add_panel(out, panel.items, panel.count, rows, width);
}

static bool is_alphanumeric(char letter) {
  return (unsigned char)letter >= 0x80 || (letter >= '0' && letter <= '9') ||
         ((letter | 0x20) >= 'a' && (letter | 0x20) <= 'z');
}

void ks_add_markdown_text(ks_text *out, const char *text) {
  const char *added = text, *at = text;
  for (; *(at += strcspn(at, "\\`*[]<>|&~$_")); at++) {
    // An underscore within a word means nothing, and kernels' names are full of them.
    if (*at == '_' && at > text && is_alphanumeric(at[-1]) && is_alphanumeric(at[1])) continue;
    ks_text_add(out, added, (size_t)(at - added));
    ks_text_add(out, "\\", 1);
    added = at;
  }
  ks_text_add(out, added, (size_t)(at - added));
}

bool ks_add_markdown_table(ks_text *out, const ks_block *table, size_t rows) {
  columns all = {0};
  KS_TRY(make_columns(out->job, table, rows, &all));
  for (size_t line = 0; line < rows + 2 && ks_poll_step(out->job, line); line++) {
    for (const column *own = all.items; own < KS_END(&all); own++) {
      own == all.items ? ks_text_add(out, "| ", 2) : ks_text_add(out, " | ", 3);
      ks_add_markdown_text(out, !line             ? own->title
                                : line > 1        ? own->cells[line - 2]
                                : own->is_numeric ? "---:"
                                                  : "---");
    }
    ks_text_printf(out, " |\n");
  }
  return true;
}
