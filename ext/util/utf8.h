// UTF-8 from files and arguments, which may be anything.
#pragma once

#include <stddef.h>

// The size of the well-formed character at `bytes`; 0 for NUL or anything else. `left` is 1 or
// more.
size_t ks_utf8_character_size(const char *bytes, size_t left);

// The code point of a well-formed character of this size.
unsigned ks_utf8_code(const char *bytes, size_t size);

// The size of the character at `bytes` if a terminal shows it as text. 0 for a control, for one
// that reorders the line, and for a byte that is no character.
size_t ks_utf8_printable_size(const char *bytes, size_t left);

// Copies text, with each byte of those written like \x1b, as far as `room` allows; that is 5 or
// more. Returns how many bytes of the text it took.
size_t ks_utf8_escape(const char *text, char *out, size_t room);

// Turns each byte that is not part of a character into '?'. Some hosts cannot show such text.
void ks_utf8_repair(char *text);
