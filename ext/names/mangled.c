// One pass over the Itanium ABI's mangling, which follows its brackets and keeps no table.
#include "names/mangled.h"

#include <string.h>

#include "util/os/library.h"
#include "util/text.h"

enum { DEEPEST = 128 };

typedef struct {
  ks_text out;
  const char *at, *end;
  size_t depth;
  struct {
    char opener;  // N for a name in scopes, I for template arguments; else one that shows nothing
    bool begun;
  } open[DEEPEST];
} reader;

static bool is_digit(char c) {
  return c >= '0' && c <= '9';
}

static ks_slice word_of(const char *text) {
  return (ks_slice){text, strlen(text)};
}

static void add_word(reader *all, ks_slice word) {
  size_t level = all->depth;
  // Its own scopes come first, and then the list that it is an item of.
  while (level && all->open[level - 1].opener != 'I' && !all->open[level - 1].begun) level--;
  if (level && all->open[level - 1].begun)
    ks_text_add(&all->out, all->open[level - 1].opener == 'N' ? "::" : ", ", 2);
  for (level -= level > 0; level < all->depth; level++) all->open[level].begun = true;
  ks_text_add(&all->out, word.bytes, word.size);
}

static void take_identifier(reader *all) {
  size_t size = 0;
  while (all->at < all->end && is_digit(*all->at))
    size = KS_MIN(size * 10 + (size_t)(*all->at - '0'), (size_t)(all->end - all->at)), all->at++;
  ks_slice word = {all->at, KS_MIN(size, (size_t)(all->end - all->at))};
  all->at += word.size;
  add_word(all,
           strncmp(word.bytes, "_GLOBAL__N", 10) == 0 ? word_of("(anonymous namespace)") : word);
}

// After the S or the T of a reference to an earlier part.
static void take_reference(reader *all) {
  bool is_standard = *all->at >= 'a' && *all->at <= 'z';
  all->at += is_standard ? 1 : strspn(all->at, "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ");
  all->at += !is_standard && *all->at == '_';
  bool starts_scopes = all->depth && all->open[all->depth - 1].opener == 'N';
  if (*all->at == 'I' || !(starts_scopes || is_standard)) add_word(all, word_of("_"));
}

// After the L of one such as Li128E.
static void take_number(reader *all) {
  bool is_flag = *all->at++ == 'b';
  all->at += *all->at == 'n';
  ks_slice digits = {all->at, strspn(all->at, "0123456789abcdef")};
  all->at += digits.size + (all->at[digits.size] == 'E');
  add_word(all, !is_flag ? digits : word_of(*digits.bytes == '0' ? "false" : "true"));
}

static const char *builtin_type(char code) {
  static const char codes[] = "vbcahstijlmxyfd";
  static const char *const names[] = {"void",
                                      "bool",
                                      "char",
                                      "signed char",
                                      "unsigned char",
                                      "short",
                                      "unsigned short",
                                      "int",
                                      "unsigned int",
                                      "long",
                                      "unsigned long",
                                      "long long",
                                      "unsigned long long",
                                      "float",
                                      "double"};
  const char *found = strchr(codes, code);
  return found ? names[found - codes] : NULL;
}

static void take_token(reader *all) {
  char code = *all->at;
  char inside = all->depth ? all->open[all->depth - 1].opener : '\0';
  if (is_digit(code) && inside != 'L') {
    take_identifier(all);
    return;
  }
  all->at++;
  if (code == 'S' || code == 'T') {
    take_reference(all);
  } else if (code == 'L' && *all->at && builtin_type(*all->at)) {
    take_number(all);
  } else if (code == 'E' && all->depth) {
    if (all->open[--all->depth].opener == 'I') ks_text_add(&all->out, ">", 1);
  } else if (strchr("NIJXZF", code) || (code == 'L' && all->depth && inside != 'N') ||
             (code == 'U' && *all->at == 'l')) {
    all->open[all->depth].opener = code;
    all->open[all->depth++].begun = false;
    if (code == 'I') ks_text_add(&all->out, "<", 1);
  } else if ((inside == 'I' || inside == 'J') && builtin_type(code)) {
    add_word(all, word_of(builtin_type(code)));
  }
}

const char *ks_readable_name(ks_job *job, const char *symbol) {
  const char *readable = ks_demangle(job, symbol);
  if (!readable || strncmp(readable, "_Z", 2) != 0) return readable;
  reader all = {.out = {.job = job}, .at = symbol + 2, .end = symbol + strlen(symbol)};
  all.at += *all.at == 'L';
  if (*all.at != 'N' && !is_digit(*all.at)) return readable;
  // The parameters follow the name and its template arguments.
  do {
    take_token(&all);
  } while (all.at < all.end && all.depth < DEEPEST && (all.depth || *all.at == 'I'));
  while (all.depth) ks_text_add(&all.out, ">", all.open[--all.depth].opener == 'I');
  if (!all.out.size) return readable;
  ks_text_printf(&all.out, "()");
  return ks_text_finish(&all.out);
}
