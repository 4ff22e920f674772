// The text of ncu's rules, cut to what says something.
#include <math.h>

#include "formats/ncu/builder.h"
#include "util/units.h"

enum { MOST_SENTENCES = 2, ENOUGH_BYTES = 200, MOST_BYTES = 400 };

static ks_slice take_sentence(ks_slice *text) {
  ks_slice rest = *text = ks_slice_trim(*text);
  const char *stop;
  while ((stop = ks_slice_find(rest, ". "))) {
    rest = ks_slice_trim(ks_slice_between(stop + 1, ks_slice_end(rest)));
    if (rest.size && *rest.bytes >= 'A' && *rest.bytes <= 'Z') break;
  }
  ks_slice sentence = stop ? ks_slice_between(text->bytes, stop + 1) : *text;
  *text = ks_slice_after(*text, sentence.size);
  return sentence;
}

static bool points_elsewhere(ks_slice sentence) {
  return ks_slice_find(sentence, "http") || ks_slice_starts(sentence, "See ") ||
         ks_slice_starts(sentence, "Check the ") || ks_slice_starts(sentence, "Look at ");
}

// NaN if it is none. It has no thousands, so a comma is its decimal point.
static double read_percentage(ks_slice text) {
  char digits[32];
  double value;
  if (text.size > sizeof digits) return NAN;
  for (size_t i = 0; i < text.size; i++)
    digits[i] = text.bytes[i] == ',' ? (char)'.' : text.bytes[i];
  bool is_number = ks_parse_decimal((ks_slice){digits, text.size}, &value);
  return is_number && value >= 0 && value <= 100 ? value : NAN;
}

bool ks_ncu_add_finding(ks_ncu_builder *builder, size_t launch, ks_slice kind, ks_slice text,
                        ks_slice speedup, bool is_local) {
  // Until 2023 they were warnings, which now tell of metrics that were not collected.
  if (ks_list_find("OPT, WRN", kind) < 0 || ks_slice_find(text, "could not be found")) return true;
  ks_slice kept = take_sentence(&text);
  for (int count = 1; count < MOST_SENTENCES && kept.size < ENOUGH_BYTES; count++) {
    ks_slice next = take_sentence(&text);
    if (!next.size || points_elsewhere(next) || kept.size + next.size >= MOST_BYTES) break;
    kept = ks_slice_between(kept.bytes, ks_slice_end(next));
  }
  if (!kept.size || kept.size > MOST_BYTES) return true;
  ks_ncu_finding finding = {launch, ks_arena_copy(&builder->arena, kept.bytes, kept.size),
                            read_percentage(speedup), is_local};
  return finding.text && KS_PUSH(builder->job, &builder->report->findings, finding);
}
