#include "analysis/ncu/kernel_key.h"

#include "formats/slice.h"

static bool is_word_character(char c) {
  bool is_letter = (c | 0x20) >= 'a' && (c | 0x20) <= 'z';
  return is_letter || ks_is_digit(c) || c == '_' || c == '$' || (c & 0x80);
}

static ks_slice take_identifier(ks_slice *rest) {
  ks_slice word = {rest->bytes, 0};
  while (word.size < rest->size && is_word_character(word.bytes[word.size])) word.size++;
  *rest = ks_slice_after(*rest, word.size);
  return word;
}

// "(unsigned long)" before a number. `rest` is terminated.
static bool take_cast(ks_slice *rest) {
  KS_TRY(ks_slice_starts(*rest, "("));
  const char *close = rest->bytes + 1 + strcspn(rest->bytes + 1, "()");
  KS_TRY(*close == ')' && (ks_is_digit(close[1]) || close[1] == '-'));
  *rest = ks_slice_between(close + 1, ks_slice_end(*rest));
  return true;
}

// The second form is what ncu leaves of the first when it shortens a name.
static bool take_unnamed_namespace(ks_slice *rest) {
  return ks_slice_take(rest, "<unnamed>::") || ks_slice_take(rest, "unnamed>::") ||
         ks_slice_take(rest, "(anonymous namespace)::");
}

static ks_slice spelling_of(ks_slice word) {
  if (ks_slice_is(word, "true")) return ks_slice_of("1");
  if (ks_slice_is(word, "false")) return ks_slice_of("0");
  if (ks_slice_is(word, "const")) return ks_slice_of("");  // a demangler puts it after its type
  while (ks_is_digit(word.bytes[0]) && strchr("uUlL", word.bytes[word.size - 1])) word.size--;
  return word;
}

const char *ks_kernel_key(ks_job *job, const char *name) {
  ks_text key = {.job = job};
  ks_slice rest = ks_slice_trim(ks_slice_of(name));
  ks_slice_take(&rest, "void ");
  while (rest.size) {
    if (ks_slice_take(&rest, " ") || take_unnamed_namespace(&rest) || take_cast(&rest)) continue;
    ks_slice word = take_identifier(&rest);
    if (!word.size) {
      ks_text_add(&key, rest.bytes, 1);
      rest = ks_slice_after(rest, 1);
    } else if (!ks_slice_take(&rest, "::")) {
      word = spelling_of(word);
      ks_text_add(&key, word.bytes, word.size);
    }
  }
  return ks_text_finish(&key);
}
