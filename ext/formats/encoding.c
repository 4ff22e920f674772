#include "formats/encoding.h"

#include "formats/slice.h"
#include "util/utf8.h"

enum { ESCAPE = 0x1B, BELL = 0x07, REPLACEMENT = 0xFFFD };

ks_encoding ks_encoding_by_mark(const char *head, size_t size) {
  if (size >= 2 && memcmp(head, "\xFF\xFE", 2) == 0) return KS_UTF16_LE;
  return size >= 2 && memcmp(head, "\xFE\xFF", 2) == 0 ? KS_UTF16_BE : KS_UTF8;
}

static char *put_utf8(char *out, uint32_t code) {
  static const unsigned char lead[] = {0, 0xC0, 0xE0, 0xF0};
  int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
  *out++ = (char)(lead[more] | code >> 6 * more);
  while (more--) *out++ = (char)(0x80 | (code >> 6 * more & 0x3F));
  return out;
}

static uint32_t utf16_unit(ks_encoding encoding, const char *at) {
  int high = encoding == KS_UTF16_LE;
  return (uint32_t)(unsigned char)at[high] << 8 | (unsigned char)at[!high];
}

size_t ks_utf16_decode(ks_encoding encoding, const char *in, size_t *size, bool last, char *out) {
  char *next = out;
  size_t at = 0;
  for (; at + 2 <= *size; at += 2) {
    uint32_t code = utf16_unit(encoding, in + at);
    if ((code & 0xF800) == 0xD800) {
      bool pair_fits = at + 4 <= *size;
      if (!pair_fits && !last) break;
      uint32_t low = pair_fits && code < 0xDC00 ? utf16_unit(encoding, in + at + 2) : 0;
      bool paired = (low & 0xFC00) == 0xDC00;
      code = paired ? 0x10000 + ((code & 0x3FF) << 10 | (low & 0x3FF)) : REPLACEMENT;
      at += paired ? 2 : 0;
    }
    next = put_utf8(next, code);
  }
  if (!last) *size = at;
  return (size_t)(next - out);
}

// No early exit, so that the compiler can vectorise it.
bool ks_is_plain(const char *bytes, size_t size) {
  unsigned char odd = 0;
  for (size_t i = 0; i < size; i++) odd |= ((signed char)bytes[i] <= 0) | (bytes[i] == ESCAPE);
  return !odd;
}

// ECMA-48: a control sequence (colours), a command string (links, titles) or a short escape.
static size_t escape_length(const unsigned char *at, size_t left) {
  if (left < 2) return left;
  size_t size = 2;
  if (at[1] == ']') {
    // A string that ESC \ ends leaves that as a short escape.
    while (size < left && at[size] != BELL && at[size] != ESCAPE) size++;
    return size + (size < left && at[size] == BELL);
  }
  unsigned char last_parameter = at[1] == '[' ? 0x3F : 0x2F;
  size = at[1] == '[' ? 2 : 1;
  while (size < left && at[size] >= 0x20 && at[size] <= last_parameter) size++;
  return size + (size < left && at[size] > last_parameter && at[size] < 0x7F);
}

// As in text copied from a web page. Between digits it groups thousands, and stays.
static bool is_stray_no_break_space(const unsigned char *at, size_t left, char before) {
  KS_TRY(left >= 2 && at[0] == 0xC2 && at[1] == 0xA0);
  return !ks_is_digit(before) || left == 2 || !ks_is_digit((char)at[2]);
}

size_t ks_clean_text(const char *in, size_t size, char *out) {
  const unsigned char *at = (const unsigned char *)in, *end = at + size;
  char *next = out;
  while (at < end) {
    size_t left = (size_t)(end - at), length = ks_utf8_character_size((const char *)at, left);
    if (*at == ESCAPE) {
      at += escape_length(at, left);
    } else if (length == 0) {
      next = put_utf8(next, REPLACEMENT);
      at++;
    } else if (length == 3 && memcmp(at, "\xEF\xBB\xBF", 3) == 0) {
      at += length;
    } else if (is_stray_no_break_space(at, left, next > out ? next[-1] : ' ')) {
      *next++ = ' ';
      at += length;
    } else {
      while (length--) *next++ = (char)*at++;
    }
  }
  return (size_t)(next - out);
}
