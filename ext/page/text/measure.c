#include "page/text/measure.h"

#include <string.h>

#include "util/intern.h"
#include "util/utf8.h"

// The commoner marks, which take no room, and the wide letters of East Asia and emoji.
static const struct {
  unsigned first, last, width;
} widths[] = {{0x300, 0x36F, 0},   {0x483, 0x489, 0},     {0x591, 0x5BD, 0},    {0x64B, 0x65F, 0},
              {0xE34, 0xE3A, 0},   {0xE47, 0xE4E, 0},     {0x1100, 0x115F, 2},  {0x200B, 0x200F, 0},
              {0x20D0, 0x20FF, 0}, {0x3099, 0x309A, 0},   {0x2E80, 0xA4CF, 2},  {0xAC00, 0xD7A3, 2},
              {0xF900, 0xFAFF, 2}, {0xFE00, 0xFE0F, 0},   {0xFE30, 0xFE6F, 2},  {0xFF00, 0xFF60, 2},
              {0xFFE0, 0xFFE6, 2}, {0x1F300, 0x1FAFF, 2}, {0x20000, 0x3FFFD, 2}};

// Returns the width of the character that it passes.
static size_t advance(const char **text) {
  unsigned char lead = (unsigned char)**text;
  size_t size = lead < 0x80 ? 1 : KS_MAX(ks_utf8_character_size(*text, strnlen(*text, 4)), 1);
  unsigned code = ks_utf8_code(*text, size);
  *text += size;
  for (size_t i = 0; code >= widths->first && i < KS_COUNT(widths); i++) {
    if (code >= widths[i].first && code <= widths[i].last) return widths[i].width;
  }
  return 1;
}

// As most text is: each byte is then a character that shows, one column wide.
static bool is_printable_ascii(ks_slice text) {
  unsigned char odd = 0;
  for (size_t i = 0; i < text.size; i++) odd |= (unsigned char)(text.bytes[i] - ' ') > '~' - ' ';
  return !odd;
}

const char *ks_one_line(ks_job *job, const char *text) {
  size_t size = text ? strlen(text) : 0;
  if (text && strpbrk(text, "\t\n\v\f\r")) {
    char *copy = ks_alloc(job, size + 1, 1);
    for (size_t i = 0; copy && i < size; i++)
      copy[i] = (char)(text[i] >= '\t' && text[i] <= '\r' ? ' ' : text[i]);
    text = copy;
  }
  if (text && !is_printable_ascii((ks_slice){text, size})) text = ks_printable(job, text);
  return text ? text : "";
}

size_t ks_slice_width(ks_slice text) {
  if (is_printable_ascii(text)) return text.size;
  size_t width = 0;
  for (const char *at = text.bytes; at < text.bytes + text.size;) width += advance(&at);
  return width;
}

size_t ks_width(const char *text) {
  return ks_slice_width((ks_slice){text, strlen(text)});
}

// Any space but one between a number and its unit.
static bool is_break(const char *text, const char *at) {
  ks_slice unit = {at + 1, strspn(at + 1, "%abcdefghijklmnopqrstuvwxyzBGMT")};
  return at == text || !strchr("0123456789", at[-1]) || !unit.size ||
         ks_list_find("%, s, ns, us, ms, B, kB, MB, GB, TB", unit) < 0;
}

ks_slice ks_take_line(const char **text, size_t width, bool splits_words) {
  const char *start = *text, *at = start, *end = NULL;
  if (width == SIZE_MAX) at += strlen(at);
  for (size_t used = 0; *at;) {
    const char *here = at;
    if (*at == ' ' && at > start && is_break(start, at)) end = at;
    if ((used += advance(&at)) <= width || (!end && (!splits_words || here == start))) continue;
    *text = end ? end + 1 : here;
    return (ks_slice){start, (size_t)((end ? end : here) - start)};
  }
  *text = at;
  return (ks_slice){start, (size_t)(at - start)};
}

const char *ks_cut(ks_job *job, const char *text, size_t width, double head_share) {
  size_t left = ks_width(text), used = 0,
         head_room = (size_t)((double)(width - 1) * head_share + 0.5);
  if (left <= width) return text;
  const char *head_end = text, *tail = text;
  for (size_t next; (next = used + advance(&tail)) <= head_room; head_end = tail) used = next;
  for (tail = text; *tail && left > width - 1 - used;) left -= advance(&tail);
  const char *cut = ks_format(job, "%.*s" KS_ELLIPSIS "%s", (int)(head_end - text), text, tail);
  return cut ? cut : "";
}

bool ks_cut_names(ks_job *job, const char **texts, size_t count, size_t width) {
  static const double shares[] = {1.0 / 2, 1.0 / 3, 2.0 / 3, 1.0 / 6, 1, 0};
  ks_strings whole = ks_strings_make(job);
  size_t number, most = 0, best = 0;
  for (size_t i = 0; i < count; i++)
    KS_TRY(ks_strings_add(&whole, texts[i], strlen(texts[i]), &number));
  for (size_t share = 0; share < KS_COUNT(shares) && most < whole.all.count; share++) {
    ks_strings cuts = ks_strings_make(job);
    for (size_t i = 0; i < whole.all.count; i++) {
      const char *cut = ks_cut(job, ks_strings_at(&whole, i), width, shares[share]);
      KS_TRY(ks_poll_step(job, i) && ks_strings_add(&cuts, cut, strlen(cut), &number));
    }
    if (cuts.all.count > most) most = cuts.all.count, best = share;
  }
  for (size_t i = 0; i < count; i++) texts[i] = ks_cut(job, texts[i], width, shares[best]);
  return ks_job_ok(job);
}
