#include <string.h>

#include "page/text/measure.h"
#include "util/intern.h"
#include "util/sqlite.h"

enum { LONGEST_WORD = 18, MOST_DISTINCTIONS = 3 };  // a longer word splits at its capitals

// A launcher is a template that many kernels share, whose first argument is the operation.
enum { FILLER, LAUNCHER, DETAIL, PLAIN, OPERATION, DISTINCTION, ESSENCE };

#define JOINTS "_<>(),: "
#define DIGITS "0123456789"
#define FILLERS "kernel, cuda, impl, vectorized, unrolled, traits, ldg, f2f, stage, stages, align"
#define TYPES                                                                                      \
  "float, double, half, bfloat, int, long, short, char, bool, unsigned, signed, true, false, nv, " \
  "hip"
#define OPERATIONS                                                                                 \
  "gemm, gemv, matmul, nvjet, cijk, conv, fprop, dgrad, wgrad, winograd, attn, attention, flash, " \
  "fmha, moe, "                                                                                    \
  "norm, softmax, reduce, gather, scatter, sendrecv, broadcast, pool, embed, sort, fft, quant"
#define LAUNCHERS "elementwise, multi_tensor, parallel, foreach, for_each"

typedef struct {
  const char *joint, *text;  // what stands before it; a last, empty word has the label's ending
  int worth;
  bool kept;
} word;

typedef struct label {
  const char *text, *cut;
  KS_VECTOR(word) words;
  size_t count;               // without that last one
  struct label *first_alike;  // of those with its cut; NULL where it is the only one
  size_t first_difference;    // among those, kept by the first
} label;

static bool holds(const char *text, const char *parts) {
  for (ks_slice part; ks_list_next(&parts, &part);) {
    for (const char *at = text; *at; at++)
      if (ks_starts_nocase(at, part.bytes, part.size)) return true;
  }
  return false;
}

// Numbers at its end aside.
static bool is_among(const char *text, const char *words) {
  ks_slice stem = {text, strlen(text)};
  while (stem.size && strchr(DIGITS, text[stem.size - 1])) stem.size--;
  return ks_list_find(words, stem) >= 0;
}

static bool is_type_or_value(const char *text) {
  return strchr("-#" DIGITS, *text) || is_among(text, TYPES);
}

static bool is_capital(char letter) {
  return letter >= 'A' && letter <= 'Z';
}

static bool split(ks_arena *arena, label *one) {
  for (const char *at = one->text, *run_end = at;; one->count++) {
    const char *start = at + strspn(at, JOINTS), *end = start;
    if (start >= run_end) end = run_end = start + strcspn(start, JOINTS);
    if (end == start || run_end - start > LONGEST_WORD) {
      for (end = start + (*start != 0); end < run_end; end++)
        if (is_capital(*end) && (!is_capital(end[-1]) || (end[1] >= 'a' && end[1] <= 'z'))) break;
    }
    word next = {.joint = ks_arena_copy(arena, at, (size_t)(start - at)),
                 .text = ks_arena_copy(arena, start, (size_t)(end - start))};
    KS_TRY(next.joint && next.text && KS_PUSH(arena->job, &one->words, next));
    if (!*start) return true;
    at = end;
  }
}

static void appraise(label *one, bool is_launcher) {
  word *words = one->words.items, *best = words;
  // The words of a launcher's first template argument, if that is neither a type nor a value.
  size_t start = 0, end = 0;
  while (start < one->count && !strchr(words[start].joint, '<')) start++;
  bool has_operation = false, has_tile = false;
  for (end = start;
       end < one->count && (end == start || !words[end].joint[strspn(words[end].joint, "_")]);
       end++)
    has_operation |= is_launcher && !is_type_or_value(words[end].text);
  if (!has_operation) start = end = 0;
  for (size_t at = 0; at < one->count; at++) {
    const char *text = words[at].text;
    bool is_tile =
        !has_tile && best->worth == OPERATION && !sqlite3_strglob("*[0-9][0-9]x[0-9][0-9]*", text);
    has_tile |= is_tile;
    words[at].worth = is_among(text, FILLERS) || ks_starts_nocase(text, "0x", 2) ? FILLER
                      : (at >= start && at < end) || is_tile || holds(text, OPERATIONS) ||
                              holds(text + 1, "cudnn")
                          ? OPERATION
                      : at < start ? LAUNCHER
                      : end || is_type_or_value(text) || strpbrk(text, "-#.*&[]{}" DIGITS) ? DETAIL
                                                                                           : PLAIN;
    if (words[at].worth > best->worth) best = &words[at];
  }
  best->worth = ESSENCE;
}

// What is left of a joint, and its width. A gap keeps the brackets of the words around it.
static size_t add_joint(ks_text *out, const label *one, size_t at) {
  const word *next = &one->words.items[at];
  bool before = !at || next[-1].kept, after = at == one->count || next->kept,
       opens_gap = before && !after;
  const char *joint = next->joint + (before ? 0 : strspn(next->joint, ",: _>)"));
  size_t size = (before ? at || after : next->kept) ? strlen(joint) : 0;
  while (opens_gap && size && strchr(",: _<(", joint[size - 1])) size--;
  if (out)
    ks_text_printf(out, "%.*s%s%s", (int)size, joint, opens_gap ? KS_ELLIPSIS : "",
                   next->kept ? next->text : "");
  return size + opens_gap;
}

// Filler comes back only to close a gap, and a scrap only beside another word.
static bool would_clutter(const label *one, size_t at) {
  const word *own = &one->words.items[at];
  int neighbours = (at > 0) + (at + 1 < one->count), kept = (at && own[-1].kept) + own[1].kept;
  return own->worth == FILLER ? kept < neighbours
                              : !own->text[1] && own->worth < DISTINCTION && !kept;
}

// Takes the words in order of worth, while they fit.
static bool cut(ks_job *job, label *one, size_t width) {
  word *words = one->words.items;
  size_t used = 1, kept = 0;
  bool goes_on = true;
  for (size_t at = 0; at < one->count; at++) words[at].kept = false;
  for (int worth = ESSENCE; worth >= FILLER && goes_on; worth--) {
    for (size_t at = 0; at < one->count; at++) {
      if (words[at].worth != worth || would_clutter(one, at)) continue;
      size_t others = used - add_joint(NULL, one, at) - add_joint(NULL, one, at + 1);
      words[at].kept = true;
      size_t wanted = others + add_joint(NULL, one, at) + ks_width(words[at].text) +
                      add_joint(NULL, one, at + 1);
      if ((words[at].kept = wanted <= width)) used = wanted, kept++;
      if (worth == ESSENCE) goes_on = words[at].kept;
    }
  }
  ks_text out = {.job = job};
  for (size_t at = 0; kept && at <= one->count; at++) add_joint(&out, one, at);
  one->cut = kept ? ks_text_finish(&out) : ks_cut(job, one->text, width, 0.5);
  return ks_poll(job);
}

static bool find_clashes(ks_job *job, label *labels, size_t count) {
  ks_strings cuts = ks_strings_make(job);
  label **firsts = ks_alloc(job, count, sizeof *firsts);
  KS_TRY(firsts);
  for (label *one = labels; one < labels + count; one++) {
    size_t number, same = 0;
    KS_TRY(ks_strings_add(&cuts, one->cut, strlen(one->cut), &number));
    label *first = firsts[number] = firsts[number] ? firsts[number] : one;
    one->first_alike = NULL, one->first_difference = SIZE_MAX;
    if (first == one) continue;
    first->first_alike = one->first_alike = first;
    while (same < KS_MIN(one->count, first->count) &&
           strcmp(one->words.items[same].text, first->words.items[same].text) == 0)
      same++;
    first->first_difference = KS_MIN(first->first_difference, same);
  }
  return true;
}

// Raises the worth of the first word in which they differ, and at last numbers them.
static bool tell_apart(ks_job *job, label *labels, size_t count, size_t width) {
  for (size_t round = 0, number = 0; round <= MOST_DISTINCTIONS; round++) {
    KS_TRY(find_clashes(job, labels, count));
    for (label *one = labels; one < labels + count; one++) {
      if (!one->first_alike) continue;
      word *differing = &one->words.items[KS_MIN(one->first_alike->first_difference, one->count)];
      const char *ending = round < MOST_DISTINCTIONS ? "" : ks_format(job, "~%zu", ++number);
      KS_TRY(ending);
      if (!*ending) differing->worth = KS_MAX(differing->worth, DISTINCTION);
      if (strlen(ending) < width)
        KS_TRY(cut(job, one, width - strlen(ending)) &&
               (one->cut = ks_format(job, "%s%s", one->cut, ending)));
    }
  }
  return true;
}

bool ks_cut_labels(ks_job *job, const char **texts, size_t count, size_t width) {
  ks_strings distinct = ks_strings_make(job), functions = ks_strings_make(job);
  ks_arena arena = {.job = job};
  // By distinct label, and by function: its place among `labels` plus 1, and how many labels it
  // has.
  size_t *places = ks_alloc(job, count, sizeof *places), *uses = ks_alloc(job, count, sizeof *uses),
         number;
  KS_VECTOR(label) labels = {0};
  KS_TRY(places && uses);
  for (size_t i = 0, known; i < count; i++) {
    KS_TRY((known = distinct.all.count,
            ks_strings_add(&distinct, texts[i], strlen(texts[i]), &number)));
    if (number < known) continue;
    if (ks_width(texts[i]) > width)
      KS_TRY(KS_PUSH(job, &labels, (label){.text = texts[i]}) && (places[number] = labels.count));
    KS_TRY(ks_strings_add(&functions, texts[i], strcspn(texts[i], "<"), &number));
    uses[number]++;
  }
  for (label *one = labels.items; one < KS_END(&labels); one++) {
    KS_TRY(split(&arena, one) &&
           ks_strings_find(&functions, one->text, strcspn(one->text, "<"), &number));
    appraise(one, uses[number] > 1 || holds(ks_strings_at(&functions, number), LAUNCHERS));
    KS_TRY(cut(job, one, width));
  }
  KS_TRY(!labels.count || tell_apart(job, labels.items, labels.count, width));
  for (size_t i = 0; labels.count && i < count; i++) {
    if (ks_strings_find(&distinct, texts[i], strlen(texts[i]), &number) && places[number])
      texts[i] = labels.items[places[number] - 1].cut;
  }
  return true;
}
