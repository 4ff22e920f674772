#include "names/range_name.h"

#include <string.h>

#define SLICE(literal) \
  { literal, sizeof(literal) - 1 }

// How many bytes of a counter, such as ", op_id = 7", `text` begins with.
static size_t counter_size(const char *text, size_t size) {
  static const ks_slice keys[] = {SLICE(", op_id = "), SLICE(", seq = "), SLICE(", stashed seq = "),
                                  SLICE(", input_op_ids = [")};
  for (const ks_slice *key = keys; key < keys + KS_COUNT(keys); key++) {
    if (size <= key->size || memcmp(text, key->bytes, key->size) != 0) continue;
    if (key->bytes[key->size - 1] == '[') return size;  // a list, which comes last
    size_t first = key->size + (text[key->size] == '-'), end = first;
    while (end < size && text[end] >= '0' && text[end] <= '9') end++;
    if (end > first && (end == size || text[end] == ',')) return end;
  }
  return 0;
}

// The next run of counters at or after `from`; empty and at `end` where there is none.
static ks_slice find_counters(const char *from, const char *end) {
  for (const char *at = from; (at = memchr(at, ',', (size_t)(end - at))); at++) {
    size_t size = 0;
    for (size_t next; (next = counter_size(at + size, (size_t)(end - at) - size));) size += next;
    if (size) return (ks_slice){at, size};
  }
  return (ks_slice){end, 0};
}

ks_slice ks_range_plain_name(ks_slice name, ks_text *scratch) {
  const char *from = name.bytes, *end = from + name.size;
  scratch->size = 0;
  while (true) {
    ks_slice counters = find_counters(from, end), kept = {from, (size_t)(counters.bytes - from)};
    from = counters.bytes + counters.size;
    if (from == end && !scratch->size) return kept;
    ks_text_add(scratch, kept.bytes, kept.size);
    if (from == end) break;
  }
  const char *plain = ks_text_finish(scratch);
  return (ks_slice){plain, scratch->size};
}

bool ks_range_is_operator(ks_slice name, ks_slice *op, ks_slice *shapes) {
  static const char sizes[] = ", sizes = ";
  const char *end = name.bytes + name.size;
  const size_t skipped = sizeof sizes - 1;
  *op = *shapes = (ks_slice){0};
  for (const char *at = name.bytes; (at = memchr(at, ',', (size_t)(end - at)));) {
    size_t left = (size_t)(end - at), counter = counter_size(at, left);
    bool sized = left > skipped && memcmp(at, sizes, skipped) == 0 && at[skipped] == '[';
    if ((counter || sized) && !op->bytes) *op = (ks_slice){name.bytes, (size_t)(at - name.bytes)};
    if (sized) {
      // Only a counter's name has a letter.
      const char *letter = memchr(at += skipped, 'i', left - skipped);
      *shapes = (ks_slice){at, (size_t)((letter ? letter : end) - at)};
      while (shapes->size > 1 && at[shapes->size - 1] != ']') shapes->size--;
      break;
    }
    at += counter ? counter : 1;
  }
  // PyTorch 1 gives counters only to the operators that autograd follows.
  static const ks_slice spaces[] = {SLICE("aten::"), SLICE("autograd::engine::")};
  for (const ks_slice *space = spaces; !op->bytes && space < spaces + KS_COUNT(spaces); space++) {
    if (name.size > space->size && memcmp(name.bytes, space->bytes, space->size) == 0) *op = name;
  }
  return op->bytes != NULL;
}

static bool is_letter(char c) {
  return (c | 0x20) >= 'a' && (c | 0x20) <= 'z';
}

// Whether the text up to `end` ends with one of a comma list of words, in either case.
static bool ends_with(const char *text, size_t end, const char *words) {
  for (ks_slice word; ks_list_next(&words, &word);) {
    size_t same = 0;
    while (same < KS_MIN(word.size, end) &&
           (text[end - 1 - same] | 0x20) == word.bytes[word.size - 1 - same])
      same++;
    if (same == word.size) return true;
  }
  return false;
}

#define STEP_WORDS "step, iter, iteration, batch"

ks_slice ks_range_folded_name(ks_slice name, ks_text *scratch) {
  const char *text = name.bytes;
  scratch->size = 0;
  for (size_t at = 0, end = 0; at < name.size; at = end) {
    while (end < name.size && text[end] >= '0' && text[end] <= '9') end++;
    bool counts = end > at && (end == name.size || !is_letter(text[end])) &&
                  (!at || !is_letter(text[at - 1]) ||
                   ends_with(text, at, STEP_WORDS ", epoch, layer, frame, token"));
    end += end == at;
    if (!counts) ks_text_add(scratch, text + at, end - at);
    if (counts && (!at || text[at - 1] != '#')) ks_text_add(scratch, "#", 1);
  }
  const char *folded = ks_text_finish(scratch);
  return (ks_slice){folded, scratch->size};
}

const char *ks_range_family(const char *name, ks_text *scratch) {
  ks_slice whole = {name, strlen(name)};
  size_t size = (size_t)(find_counters(name, name + whole.size).bytes - name),
         word = strcspn(name, "[");
  if (word < size && ends_with(name, word, STEP_WORDS)) size = word;
  return ks_range_folded_name((ks_slice){name, size}, scratch).bytes;
}

// An optimizer's step, or the loading of a batch, is only part of one.
bool ks_names_a_step(const char *family) {
  size_t end = strlen(family);
  while (end && !is_letter(family[end - 1])) end--;
  return ends_with(family, end, STEP_WORDS) && !ks_contains_nocase(family, "optim") &&
         !ks_contains_nocase(family, "micro");
}

bool ks_names_backward(const char *name) {
  static const char *const words[] = {"backward", "bwd", "backprop", "bprop", "dgrad", "wgrad"};
  for (size_t i = 0; i < KS_COUNT(words); i++) {
    if (ks_contains_nocase(name, words[i])) return true;
  }
  return false;
}

bool ks_names_warmup(const char *name) {
  for (const char *at = name; *at; at++) {
    bool begins_word = at == name || !is_letter(at[-1]) || *at == 'W';
    if (begins_word && ks_starts_nocase(at, "warm", strlen("warm"))) return true;
  }
  return false;
}
