// A label starts as the outline of its own name. Only labels that clash change: each gains the
// first word in which their names differ, a few times over, and at last a hash of its name.
#include "names/label.h"

#include <stdio.h>
#include <string.h>

#include "names/mangled.h"
#include "names/outline.h"
#include "util/intern.h"
#include "util/sort.h"

enum { LONG_WORD = 20 };

// A place in a name: a byte of the `word`-th word that has this role.
typedef struct {
  ks_word_role role;
  size_t word, byte;
} place;

typedef struct {
  const char *name, *readable;  // the latter is demangled
  ks_label_text *label;
  uint32_t details[KS_OUTLINE_DETAILS], detail_count;  // among the labeller's places
} kernel;

typedef struct {
  ks_job *job;
  kernel **sorted;  // by label, then by name
  size_t count;
  ks_signature first, other;
  KS_VECTOR(place) places;
} labeller;

static bool is_before(place a, place b) {
  return a.role != b.role ? a.role < b.role : a.word != b.word ? a.word < b.word : a.byte < b.byte;
}

static const ks_word *next_word(const ks_signature *signature, ks_word_role role, size_t *at) {
  while (*at < signature->words.count) {
    const ks_word *word = &signature->words.items[(*at)++];
    if (word->role == role) return word;
  }
  return NULL;
}

// False where the two have the same words.
static bool find_difference(const ks_signature *a, const ks_signature *b, place *found) {
  for (ks_word_role role = KS_WORD_FUNCTION; role <= KS_WORD_SCOPE; role++) {
    for (size_t word = 0, in_a = 0, in_b = 0;; word++) {
      const ks_word *x = next_word(a, role, &in_a), *y = next_word(b, role, &in_b);
      if (!x && !y) break;
      *found = (place){role, word, 0};
      if (!x || !y) return true;
      size_t shared = KS_MIN(x->text.size, y->text.size), byte = 0;
      while (byte < shared && x->text.bytes[byte] == y->text.bytes[byte]) byte++;
      found->byte = byte;
      if (byte < x->text.size || byte < y->text.size) return true;
    }
  }
  return false;
}

// Of a long word, the part between underscores that holds `byte`.
static ks_slice part_around(ks_slice word, size_t byte) {
  if (word.size <= LONG_WORD) return word;
  if (byte < word.size && word.bytes[byte] == '_') byte++;
  size_t start = byte, end = byte;
  while (start > 0 && word.bytes[start - 1] != '_' && byte - start < LONG_WORD / 2) start--;
  while (start > 0 && start < word.size && (word.bytes[start] & 0xC0) == 0x80) start--;
  while (end < word.size && word.bytes[end] != '_') end++;
  return (ks_slice){word.bytes + start, end - start};
}

// Its text is empty where the name has no such word.
static ks_word detail_at(const ks_signature *signature, place where) {
  const ks_word *word = NULL;
  for (size_t i = 0, at = 0; i <= where.word; i++) word = next_word(signature, where.role, &at);
  if (!word) return (ks_word){0};
  ks_word detail = *word;
  detail.text = part_around(word->text, where.byte);
  return detail;
}

// From the last of the places.
static void add_detail(const labeller *all, kernel *clashing, const ks_signature *signature) {
  size_t last = all->places.count - 1;
  if (!detail_at(signature, all->places.items[last]).text.size) return;
  clashing->details[clashing->detail_count++] = (uint32_t)last;
  ks_outline outline = ks_outline_of(signature);
  for (size_t i = 0; i < clashing->detail_count; i++)
    outline.details[outline.detail_count++] =
        detail_at(signature, all->places.items[clashing->details[i]]);
  *clashing->label = ks_outline_write(&outline, KS_LABEL_LENGTH);
}

static bool tell_apart(labeller *all, kernel **clash, size_t count) {
  place earliest = {0}, found;
  bool differ = false;
  KS_TRY(ks_signature_parse(all->job, clash[0]->readable, &all->first));
  for (size_t i = 1; i < count; i++) {
    KS_TRY(ks_poll(all->job) && ks_signature_parse(all->job, clash[i]->readable, &all->other));
    if (!find_difference(&all->first, &all->other, &found)) continue;
    if (!differ || is_before(found, earliest)) earliest = found;
    differ = true;
  }
  if (!differ) return true;
  KS_TRY(KS_PUSH(all->job, &all->places, earliest));
  add_detail(all, clash[0], &all->first);
  for (size_t i = 1; i < count; i++) {
    KS_TRY(ks_poll(all->job) && ks_signature_parse(all->job, clash[i]->readable, &all->other));
    add_detail(all, clash[i], &all->other);
  }
  return true;
}

static int compare_kernels(const void *a, const void *b, void *context) {
  (void)context;
  const kernel *x = *(kernel *const *)a, *y = *(kernel *const *)b;
  int order = strcmp(x->label->text, y->label->text);
  return order ? order : strcmp(x->name, y->name);
}

static bool sort_kernels(labeller *all) {
  return ks_sort(all->job, (void *)all->sorted, all->count, sizeof(kernel *), compare_kernels,
                 NULL);
}

// How many kernels from `first` on have its label.
static size_t clash_size(const labeller *all, size_t first) {
  size_t end = first + 1;
  const char *label = all->sorted[first]->label->text;
  while (end < all->count && strcmp(all->sorted[end]->label->text, label) == 0) end++;
  return end - first;
}

static bool add_details(labeller *all) {
  for (size_t first = 0, size; first < all->count; first += size) {
    size = clash_size(all, first);
    if (size > 1) KS_TRY(tell_apart(all, all->sorted + first, size));
  }
  return sort_kernels(all);
}

// Ends the label with a hash of the name that makes it differ from all that are `taken`.
static bool add_hash(labeller *all, kernel *clashing, ks_strings *taken) {
  uint64_t hash = 0xCBF29CE484222325U;  // FNV-1a, which is the same on every platform
  for (const char *at = clashing->name; *at; at++) {
    hash = (hash ^ (unsigned char)*at) * 0x100000001B3U;
  }
  char *label = clashing->label->text;
  KS_TRY(ks_signature_parse(all->job, clashing->readable, &all->first));
  ks_outline outline = ks_outline_of(&all->first);
  size_t number;
  int digits = 4;
  do {
    hash = (hash ^ hash >> 32) * 0x9E3779B97F4A7C15U + 1;
    *clashing->label = ks_outline_write(&outline, KS_LABEL_LENGTH - strlen(" ~") - (size_t)digits);
    size_t size = strlen(label);
    snprintf(label + size, sizeof clashing->label->text - size, " ~%0*llx", digits,
             (unsigned long long)(hash >> (64 - 4 * digits)));
    digits = KS_MIN(digits + 2, 16);
  } while (ks_strings_find(taken, label, strlen(label), &number));
  return ks_strings_add(taken, label, strlen(label), &number);
}

static bool add_hashes(labeller *all) {
  size_t distinct = 0;
  while (distinct < all->count && clash_size(all, distinct) == 1) distinct++;
  if (distinct == all->count) return true;
  ks_strings taken = ks_strings_make(all->job);
  for (size_t i = 0, number; i < all->count; i++) {
    const char *label = all->sorted[i]->label->text;
    KS_TRY(ks_strings_add(&taken, label, strlen(label), &number));
  }
  for (size_t first = 0, size; first < all->count; first += size) {
    size = clash_size(all, first);
    for (size_t i = first; size > 1 && i < first + size; i++) {
      KS_TRY(ks_poll(all->job) && add_hash(all, all->sorted[i], &taken));
    }
  }
  return true;
}

static bool label_all(ks_job *scratch, ks_label_text *results, const char *const *names,
                      size_t count, const char **labels) {
  labeller all = {scratch, (kernel **)ks_alloc(scratch, count, sizeof(kernel *)), .count = count};
  kernel *kernels = ks_alloc(scratch, count, sizeof *kernels);
  KS_TRY(all.sorted && kernels);
  for (size_t i = 0; i < count; i++) {
    kernel *one = all.sorted[i] = &kernels[i];
    one->name = one->readable = names[i];
    one->label = &results[i];
    labels[i] = results[i].text;
    if (names[i][0] == '_') KS_TRY(one->readable = ks_readable_name(scratch, names[i]));
    KS_TRY(ks_poll(scratch));
    KS_TRY(ks_signature_parse(scratch, one->readable, &all.first));
    ks_outline outline = ks_outline_of(&all.first);
    *one->label = ks_outline_write(&outline, KS_LABEL_LENGTH);
  }
  KS_TRY(sort_kernels(&all));
  for (int round = 0; round < KS_OUTLINE_DETAILS; round++) KS_TRY(add_details(&all));
  return add_hashes(&all);
}

bool ks_labels_make(ks_job *job, const char *const *names, size_t count, const char **labels) {
  ks_label_text *results = ks_alloc(job, count, sizeof *results);
  KS_TRY(results);
  ks_job scratch;
  ks_job_init_child(&scratch, job);
  bool made = label_all(&scratch, results, names, count, labels);
  ks_job_release(&scratch);
  return made;
}

const char *ks_short_name(ks_job *job, const char *name) {
  ks_signature signature = {0};
  if (!ks_signature_parse(job, name, &signature)) return NULL;
  ks_slice function = signature.words.items[signature.function].text;
  KS_VECTOR_FREE(job, &signature.words);
  ks_text text = {.job = job};
  ks_text_add(&text, function.bytes, function.size);
  return ks_text_finish(&text);
}
