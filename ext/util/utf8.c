#include "util/utf8.h"

#include <stdbool.h>
#include <stdio.h>
#include <string.h>

size_t ks_utf8_character_size(const char *bytes, size_t left) {
  const unsigned char *at = (const unsigned char *)bytes;
  if (at[0] < 0x80) return at[0] != 0;
  size_t size = at[0] < 0xE0 ? 2 : at[0] < 0xF0 ? 3 : 4;
  if (at[0] < 0xC2 || at[0] > 0xF4 || size > left) return 0;
  for (size_t i = 1; i < size; i++) {
    if ((at[i] & 0xC0) != 0x80) return 0;
  }
  bool overlong = (at[0] == 0xE0 && at[1] < 0xA0) || (at[0] == 0xF0 && at[1] < 0x90);
  bool no_character = (at[0] == 0xED && at[1] >= 0xA0) || (at[0] == 0xF4 && at[1] >= 0x90);
  return overlong || no_character ? 0 : size;
}

unsigned ks_utf8_code(const char *bytes, size_t size) {
  unsigned code = (unsigned char)*bytes & (size == 1 ? 0x7FU : 0x7FU >> size);
  for (size_t i = 1; i < size; i++) code = code << 6 | ((unsigned char)bytes[i] & 0x3FU);
  return code;
}

void ks_utf8_repair(char *text) {
  for (const char *end = text + strlen(text); text < end;) {
    size_t size = ks_utf8_character_size(text, (size_t)(end - text));
    if (!size) *text = '?';
    text += size ? size : 1;
  }
}

size_t ks_utf8_printable_size(const char *bytes, size_t left) {
  const unsigned char *at = (const unsigned char *)bytes;
  size_t size = ks_utf8_character_size(bytes, left);
  bool controls = at[0] < ' ' || at[0] == 0x7F || (size == 2 && at[0] == 0xC2 && at[1] < 0xA0);
  // U+2028 to U+202E, and U+2066 to U+2069.
  bool reorders = size == 3 && at[0] == 0xE2 &&
                  ((at[1] == 0x80 && at[2] >= 0xA8 && at[2] <= 0xAE) ||
                   (at[1] == 0x81 && at[2] >= 0xA6 && at[2] <= 0xA9));
  return controls || reorders ? 0 : size;
}

size_t ks_utf8_escape(const char *text, char *out, size_t room) {
  enum { WIDEST = 4 };
  size_t taken = 0, written = 0;
  for (size_t length = strlen(text); taken < length && written + WIDEST < room;) {
    size_t size = ks_utf8_printable_size(text + taken, length - taken);
    if (size) memcpy(out + written, text + taken, size);
    if (!size) (void)snprintf(out + written, WIDEST + 1, "\\x%02x", (unsigned char)text[taken]);
    written += size ? size : WIDEST;
    taken += size ? size : 1;
  }
  out[written] = '\0';
  return taken;
}
