// Hash maps that number their keys 0, 1, 2, ... in order of arrival. Callers keep what belongs to
// a key in an array beside the map. For one thread at a time, or many that only find.
#pragma once

#include "util/hash.h"
#include "util/text.h"
#include "util/vector.h"

// Keys of `width` integers each. Start from `{.job = job, .width = n}`.
typedef struct {
  ks_job *job;
  size_t width;
  size_t count;
  KS_VECTOR(int64_t) words;  // the keys, one after another
  uint32_t *slots;           // a key's number plus 1, or 0
  size_t mask;               // the number of slots minus 1
} ks_keys;

static inline const int64_t *ks_keys_at(const ks_keys *keys, size_t number) {
  return keys->words.items + number * keys->width;
}

static inline size_t ks_keys_first_slot(const ks_keys *keys, const int64_t *key, size_t width) {
  uint64_t hash = ks_hash_words(key, width);
  // Only the first word's multiplier is known to spread a run of numbers evenly.
  if (width > 1) hash = ks_hash_words((int64_t[]){(int64_t)(hash ^ hash >> 32)}, 1);
  return (size_t)((hash >> 32) * ((uint64_t)keys->mask + 1) >> 32);
}

__attribute__((always_inline)) static inline bool ks_keys_find_of_width(const ks_keys *keys,
                                                                        const int64_t *key,
                                                                        size_t width,
                                                                        size_t *number) {
  KS_TRY(keys->count);
  for (size_t at = ks_keys_first_slot(keys, key, width); keys->slots[at & keys->mask]; at++) {
    size_t found = keys->slots[at & keys->mask] - 1;
    const int64_t *stored = keys->words.items + found * width;
    int64_t difference = 0;
    // NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): a key is `width` long
    for (size_t i = 0; i < width; i++) difference |= stored[i] ^ key[i];
    *number = found;
    if (!difference) return true;
  }
  return false;
}

static inline bool ks_keys_find(const ks_keys *keys, const int64_t *key, size_t *number) {
  // With the commonest width as a constant, its loops disappear.
  return keys->width == 1 ? ks_keys_find_of_width(keys, key, 1, number)
                          : ks_keys_find_of_width(keys, key, keys->width, number);
}

// Adds a key that is not there yet.
bool ks_keys_insert(ks_keys *keys, const int64_t *key, size_t *number);

// Finds or adds. A new key's number is the count before the call.
static inline bool ks_keys_add(ks_keys *keys, const int64_t *key, size_t *number) {
  return ks_keys_find(keys, key, number) || ks_keys_insert(keys, key, number);
}

// The same in an inner loop, where the width is a constant.
__attribute__((always_inline)) static inline bool ks_keys_add_of_width(ks_keys *keys,
                                                                       const int64_t *key,
                                                                       size_t width,
                                                                       size_t *number) {
  return ks_keys_find_of_width(keys, key, width, number) || ks_keys_insert(keys, key, number);
}

void ks_keys_free(ks_keys *keys);

int64_t ks_hash_bytes(const char *bytes, size_t size);

// Strings, copied and terminated. Start from `ks_strings_make(job)`.
typedef struct {
  ks_keys hashes;  // a string's hash, and how many others had that hash before it
  ks_arena arena;
  KS_VECTOR(ks_slice) all;
} ks_strings;

static inline ks_strings ks_strings_make(ks_job *job) {
  return (ks_strings){.hashes = {.job = job, .width = 2}, .arena = {.job = job}};
}

static inline const char *ks_strings_at(const ks_strings *strings, size_t number) {
  return strings->all.items[number].bytes;
}

bool ks_strings_find(const ks_strings *strings, const char *bytes, size_t size, size_t *number);
bool ks_strings_add(ks_strings *strings, const char *bytes, size_t size, size_t *number);

// Without a copy, for a terminated string that outlives them.
bool ks_strings_share(ks_strings *strings, ks_slice lasting, size_t *number);

// Empties the set. Its strings stay where they are, for those who share them.
void ks_strings_forget(ks_strings *strings);
