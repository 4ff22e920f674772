#include "util/intern.h"

#include <string.h>

static void place(ks_keys *keys, size_t number) {
  size_t at = ks_keys_first_slot(keys, ks_keys_at(keys, number), keys->width);
  while (keys->slots[at & keys->mask]) at++;
  keys->slots[at & keys->mask] = (uint32_t)number + 1;
}

static bool rehash(ks_keys *keys) {
  // A small map stays sparse, since a collision in a scan's inner loop is a mispredicted branch.
  size_t slot_count = keys->slots ? (keys->mask + 1) * 2 : 256;
  uint32_t *slots = ks_alloc(keys->job, slot_count, sizeof *slots);
  KS_TRY(slots);
  ks_free(keys->job, keys->slots);
  keys->slots = slots;
  keys->mask = slot_count - 1;
  for (size_t number = 0; number < keys->count; number++) place(keys, number);
  return true;
}

bool ks_keys_insert(ks_keys *keys, const int64_t *key, size_t *number) {
  if (keys->count >= INT32_MAX) return ks_fail_memory(keys->job);
  size_t slots_per_key = keys->mask < 4096 ? 16 : 2;
  if (keys->count * slots_per_key >= keys->mask) KS_TRY(rehash(keys));
  KS_TRY(KS_APPEND(keys->job, &keys->words, key, keys->width));
  *number = keys->count++;
  place(keys, *number);
  return true;
}

void ks_keys_free(ks_keys *keys) {
  ks_free(keys->job, keys->words.items);
  ks_free(keys->job, keys->slots);
  *keys = (ks_keys){.job = keys->job, .width = keys->width};
}

int64_t ks_hash_bytes(const char *bytes, size_t size) {
  const char *first = bytes;
  uint64_t hash = size, word = 0;
  for (; size > sizeof word; bytes += sizeof word, size -= sizeof word) {
    memcpy(&word, bytes, sizeof word);
    hash = (hash ^ word) * 0x9E3779B97F4A7C15U;
    hash ^= hash >> 29;
  }
  if (bytes > first) {
    memcpy(&word, bytes + size - sizeof word, sizeof word);
  } else {
    while (size) word = word << 8 | (unsigned char)bytes[--size];
  }
  return (int64_t)(hash ^ word);
}

// Leaves in `key` the one that the string has, or would get.
static bool find(const ks_strings *strings, ks_slice wanted, int64_t key[2], size_t *number) {
  key[0] = ks_hash_bytes(wanted.bytes, wanted.size);
  for (key[1] = 0; ks_keys_find_of_width(&strings->hashes, key, 2, number); key[1]++) {
    ks_slice stored = strings->all.items[*number];
    if (stored.size != wanted.size) continue;
    if (!wanted.size || memcmp(stored.bytes, wanted.bytes, wanted.size) == 0) return true;
  }
  return false;
}

bool ks_strings_find(const ks_strings *strings, const char *bytes, size_t size, size_t *number) {
  int64_t key[2];
  return find(strings, (ks_slice){bytes, size}, key, number);
}

bool ks_strings_add(ks_strings *strings, const char *bytes, size_t size, size_t *number) {
  int64_t key[2];
  if (find(strings, (ks_slice){bytes, size}, key, number)) return true;
  ks_slice copy = {ks_arena_copy(&strings->arena, bytes, size), size};
  return copy.bytes && KS_PUSH(strings->arena.job, &strings->all, copy) &&
         ks_keys_insert(&strings->hashes, key, number);
}

bool ks_strings_share(ks_strings *strings, ks_slice lasting, size_t *number) {
  int64_t key[2];
  return find(strings, lasting, key, number) ||
         (KS_PUSH(strings->arena.job, &strings->all, lasting) &&
          ks_keys_insert(&strings->hashes, key, number));
}

void ks_strings_forget(ks_strings *strings) {
  ks_keys_free(&strings->hashes);
  KS_VECTOR_FREE(strings->arena.job, &strings->all);
}
