// Strings in a job's memory. Nothing here depends on the process's locale.
#pragma once

#include "util/job.h"

// Bytes that someone else owns, not terminated. `bytes` is NULL for a missing value.
typedef struct {
  const char *bytes;
  size_t size;
} ks_slice;

// A string being built. Start from `{.job = job}`. A failure is kept by the job and makes later
// calls do nothing, so only the result of ks_text_finish needs a check.
typedef struct {
  ks_job *job;
  char *bytes;
  size_t size, capacity;
} ks_text;

void ks_text_add(ks_text *text, const char *bytes, size_t size);
void ks_text_printf(ks_text *text, const char *format, ...) KS_PRINTF(2);
char *ks_text_finish(ks_text *text);

// Adds one item of an error's "a, b, c" list, and "..." once it is long.
void ks_text_list(ks_text *text, const char *item);

// Adds `word` so that a POSIX shell reads it as one argument, quoted only where it must be.
void ks_text_add_shell_word(ks_text *text, const char *word);

// Adds an expression for the string. This, like a shell word, holds nothing that a terminal obeys.
void ks_text_add_sql_string(ks_text *text, const char *string);

// For JSON results, which must not need the host's JSON functions.
void ks_text_add_json_string(ks_text *text, const char *string);

// The text itself, which may be NULL, or a copy with what a terminal would obey written like \x1b.
// For sentences that hold names.
const char *ks_printable(ks_job *job, const char *text);

char *ks_format(ks_job *job, const char *format, ...) KS_PRINTF(2);

// Many small strings without a header each, for one thread. Start from `{.job = job}`.
typedef struct {
  ks_job *job;
  char *next;
  size_t left, chunk_size;
} ks_arena;

// A terminated copy.
char *ks_arena_copy(ks_arena *arena, const char *bytes, size_t size);

// ASCII letters match in either case.
bool ks_equal_nocase(const char *a, const char *b);
bool ks_contains_nocase(const char *text, const char *part);
bool ks_starts_nocase(const char *text, const char *start, size_t size);

// Orders runs of digits by value: rank2 before rank10.
int ks_compare_naturally(const char *a, const char *b);

// Takes the next item of a comma list, without its spaces. False after the last.
bool ks_list_next(const char **list, ks_slice *item);

// The position of `word` in a comma list, in either case, or -1.
int ks_list_find(const char *list, ks_slice word);
