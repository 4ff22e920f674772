#pragma once

#include "util/text.h"

// Each word has its own odd multiplier, so that no product waits for another: the golden ratio,
// then random ones. Use the top bits, which depend on every bit of the words.
static inline uint64_t ks_hash_words(const int64_t *words, size_t count) {
  static const uint64_t multipliers[16] = {
      0x9E3779B97F4A7C15U, 0xF2A74DE452E6B439U, 0xE513270E269E0D37U, 0x8C5C7FD0A6A3A451U,
      0xD23F0824128B2F33U, 0x9818E811892F902BU, 0x9531985D5D9DC9F9U, 0xE8E25D940ED90475U,
      0xB6F675CC81E74EF5U, 0x9600A35A099950D9U, 0xEB0D549B6F03675BU, 0xBD9C172411E20B8FU,
      0x8D116ECE1738F7D9U, 0x8F21DDB66CAD4A27U, 0x90C192CFD3AC94AFU, 0xF28C105D1FB17C23U};
  uint64_t hash = 0;
  for (size_t i = 0; i < count; i++) {
    // NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): `count` words are set
    hash += (uint64_t)words[i] * multipliers[i % 16];
  }
  return hash;
}

// FNV-1a, as a number that is never negative. `seed` is 0, or that of the text before.
static inline int64_t ks_hash_text(int64_t seed, ks_slice text) {
  uint64_t hash = (uint64_t)seed * 31 + 0xCBF29CE484222325U;
  for (size_t i = 0; i < text.size; i++)
    hash = (hash ^ (unsigned char)text.bytes[i]) * 0x100000001B3U;
  return (int64_t)(hash >> 1);
}
