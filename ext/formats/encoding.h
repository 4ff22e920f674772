// From the bytes that terminals, shells and editors save to plain UTF-8.
#pragma once

#include "util/text.h"

typedef enum { KS_UTF8, KS_UTF16_LE, KS_UTF16_BE } ks_encoding;

// Text with no byte order mark is UTF-8.
ks_encoding ks_encoding_by_mark(const char *head, size_t size);

// Converts whole characters and returns the bytes written: at most 3 for every 2 read. `*size`
// becomes the bytes read, which leaves out half a character unless the input is the `last`.
size_t ks_utf16_decode(ks_encoding encoding, const char *in, size_t *size, bool last, char *out);

// Whether the bytes are ASCII without NUL or escapes, and so need no cleaning.
bool ks_is_plain(const char *bytes, size_t size);

// Drops terminal escapes and byte order marks, turns no-break spaces outside numbers into spaces,
// and NUL and each byte that is not UTF-8 into U+FFFD. Returns the bytes written: at most 3 for
// each one read.
size_t ks_clean_text(const char *in, size_t size, char *out);
