#include "util/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "util/utf8.h"
#include "util/vector.h"

enum { LONG_LIST = 400, LARGEST_CHUNK = 65536 };

static bool reserve(ks_text *text, size_t extra) {
  KS_TRY(ks_job_ok(text->job));
  return text->capacity - text->size > extra ||
         ks_vector_grow(text->job, &text->bytes, &text->capacity, text->size + extra + 1, 1);
}

void ks_text_add(ks_text *text, const char *bytes, size_t size) {
  if (!reserve(text, size)) return;
  if (size) memcpy(text->bytes + text->size, bytes, size);
  text->size += size;
  text->bytes[text->size] = '\0';
}

static void add_formatted(ks_text *text, const char *format, va_list arguments) {
  va_list copy;
  va_copy(copy, arguments);
  int size = vsnprintf(NULL, 0, format, copy);
  va_end(copy);
  if (size < 0) {
    (void)ks_fail_memory(text->job);
  } else if (reserve(text, (size_t)size)) {
    text->size += (size_t)vsnprintf(text->bytes + text->size, (size_t)size + 1, format, arguments);
  }
}

void ks_text_printf(ks_text *text, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  add_formatted(text, format, arguments);
  va_end(arguments);
}

char *ks_text_finish(ks_text *text) {
  ks_text_add(text, "", 0);
  return ks_job_ok(text->job) ? text->bytes : NULL;
}

void ks_text_list(ks_text *text, const char *item) {
  if (text->size > LONG_LIST) return;
  ks_text_printf(text, "%s%s", text->size ? ", " : "", item);
  if (text->size > LONG_LIST) ks_text_printf(text, ", ...");
}

static bool is_printable(const char *text) {
  for (size_t left = strlen(text), size; left; text += size, left -= size)
    KS_TRY(size = ks_utf8_printable_size(text, left));
  return true;
}

const char *ks_printable(ks_job *job, const char *text) {
  if (!text || is_printable(text)) return text;
  char *escaped = ks_alloc(job, strlen(text) + 2, 4);
  if (escaped) ks_utf8_escape(text, escaped, 4 * (strlen(text) + 2));
  return escaped;
}

void ks_text_add_sql_string(ks_text *text, const char *string) {
  ks_text_add(text, "'", 1);
  for (size_t left = strlen(string), size; left; string += size, left -= size) {
    const unsigned char *at = (const unsigned char *)string;
    if ((size = ks_utf8_printable_size(string, left))) {
      ks_text_add(text, *at == '\'' ? "''" : string, *at == '\'' ? 2 : size);
    } else if ((size = ks_utf8_character_size(string, left))) {
      ks_text_printf(text, "' || char(%u) || '", ks_utf8_code(string, size));
    } else {
      ks_text_printf(text, "' || x'%02x' || '", *at);
      size = 1;
    }
  }
  ks_text_add(text, "'", 1);
}

void ks_text_add_json_string(ks_text *text, const char *string) {
  ks_text_add(text, "\"", 1);
  for (;; string++) {
    const char *plain = string;
    while ((unsigned char)*string >= ' ' && *string != '"' && *string != '\\') string++;
    ks_text_add(text, plain, (size_t)(string - plain));
    if (!*string) break;
    ks_text_printf(text, *string < ' ' ? "\\u%04x" : "\\%c", *string);
  }
  ks_text_add(text, "\"", 1);
}

// POSIX has no quotes in which a control can be spelt, so printf makes the word. The shell drops
// line ends from the end of that, and has one as the last character of IFS.
static void add_printed_word(ks_text *text, const char *word) {
  size_t length = strlen(word), kept = length;
  while (kept && word[kept - 1] == '\n') kept--;
  ks_text_printf(text, "\"$(printf '");
  for (size_t at = 0, size; at < kept; at += size ? size : 1) {
    size = strchr("%\\'-!", word[at]) ? 0 : ks_utf8_printable_size(word + at, kept - at);
    ks_text_add(text, word + at, size);
    if (!size) ks_text_printf(text, "\\%03o", (unsigned char)word[at]);
  }
  ks_text_printf(text, "')");
  for (; kept < length; kept++) ks_text_printf(text, "${IFS#??}");
  ks_text_printf(text, "\"");
}

void ks_text_add_shell_word(ks_text *text, const char *word) {
  if (!is_printable(word)) {
    add_printed_word(text, word);
    return;
  }
  static const char plain[] =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+.,:/@";
  size_t quote = !*word || word[strspn(word, plain)] ? 1 : 0;
  ks_text_add(text, "'", quote);
  for (; *word; word++) ks_text_add(text, *word == '\'' ? "'\\''" : word, *word == '\'' ? 4 : 1);
  ks_text_add(text, "'", quote);
}

char *ks_format(ks_job *job, const char *format, ...) {
  ks_text text = {.job = job};
  va_list arguments;
  va_start(arguments, format);
  add_formatted(&text, format, arguments);
  va_end(arguments);
  return ks_text_finish(&text);
}

char *ks_arena_copy(ks_arena *arena, const char *bytes, size_t size) {
  if (arena->left <= size) {
    arena->chunk_size = KS_MIN(arena->chunk_size * 2 + 256, LARGEST_CHUNK);
    size_t chunk_size = KS_MAX(arena->chunk_size, size + 1);
    char *chunk = ks_resize(arena->job, NULL, chunk_size, 1);
    if (!chunk) return NULL;
    arena->next = chunk;
    arena->left = chunk_size;
  }
  char *copy = arena->next;
  if (size) memcpy(copy, bytes, size);
  copy[size] = '\0';
  arena->next += size + 1;
  arena->left -= size + 1;
  return copy;
}

static int lower(char c) {
  return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c;
}

bool ks_starts_nocase(const char *text, const char *start, size_t size) {
  for (size_t i = 0; i < size; i++) KS_TRY(lower(text[i]) == lower(start[i]));
  return true;
}

bool ks_equal_nocase(const char *a, const char *b) {
  return ks_starts_nocase(a, b, strlen(b) + 1);
}

bool ks_contains_nocase(const char *text, const char *part) {
  size_t size = strlen(part);
  while (*text && !ks_starts_nocase(text, part, size)) text++;
  return *text || size == 0;
}

int ks_compare_naturally(const char *a, const char *b) {
  static const char digits[] = "0123456789";
  const char *x = a, *y = b;
  while (*x && *y) {
    if (strchr(digits, *x) && strchr(digits, *y)) {
      x += strspn(x, "0");
      y += strspn(y, "0");
      size_t x_size = strspn(x, digits), y_size = strspn(y, digits);
      int order = x_size == y_size ? memcmp(x, y, x_size) : KS_COMPARE(x_size, y_size);
      if (order) return order;
      x += x_size;
      y += y_size;
    } else if (*x == *y) {
      x++;
      y++;
    } else {
      break;
    }
  }
  return *x == *y ? strcmp(a, b) : (unsigned char)*x - (unsigned char)*y;
}

bool ks_list_next(const char **list, ks_slice *item) {
  KS_TRY(*list);
  const char *start = *list + strspn(*list, " ");
  size_t size = strcspn(start, ",");
  *list = start[size] ? start + size + 1 : NULL;
  while (size && start[size - 1] == ' ') size--;
  *item = (ks_slice){start, size};
  return true;
}

int ks_list_find(const char *list, ks_slice word) {
  ks_slice item;
  for (int position = 0; ks_list_next(&list, &item); position++) {
    if (item.size == word.size && ks_starts_nocase(item.bytes, word.bytes, word.size))
      return position;
  }
  return -1;
}
