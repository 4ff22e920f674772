// An answer as a document: blocks in order, each of them rows of typed values under named columns.
// page/ draws one as text, Markdown, HTML and JSON, so a block that is added shows in them all.
//
// Text is plain, holds names from the profile as they are, and must last as long as the job. Text
// that could not be made is NULL, and then the job has failed. Keys are for programs: keep them.
#pragma once

#include <math.h>
#include <string.h>

#include "util/units.h"
#include "util/vector.h"

typedef struct {
  enum { KS_NO_VALUE, KS_WHOLE_VALUE, KS_REAL_VALUE, KS_TEXT_VALUE } type;
  union {
    int64_t whole;
    double real;
    const char *text;
  };
} ks_value;

// KS_NULL, NaN and a NULL pointer give no value.
static inline ks_value ks_whole_value(int64_t whole) {
  return (ks_value){.type = whole == KS_NULL ? KS_NO_VALUE : KS_WHOLE_VALUE, .whole = whole};
}
static inline ks_value ks_real_value(double real) {
  return (ks_value){.type = isnan(real) ? KS_NO_VALUE : KS_REAL_VALUE, .real = real};
}
static inline ks_value ks_text_value(const char *text) {
  return (ks_value){.type = text ? KS_TEXT_VALUE : KS_NO_VALUE, .text = text};
}

// How a column is drawn. Its key says which, as the names of SQL columns do: see document.c.
typedef enum {
  KS_PLAIN_UNIT,
  KS_NS_UNIT,
  KS_PCT_UNIT,
  KS_BYTES_UNIT,
  KS_RATE_UNIT,
  KS_MEAN_COUNT_UNIT,
  KS_LABEL_UNIT,     // cut by whole words
  KS_SENTENCE_UNIT,  // wrapped, where names are cut
  KS_SOURCE_UNIT,    // a line of code, shown without its indent
  KS_GROUP_UNIT,     // shown where it changes
  KS_BAR_UNIT,       // never cut
} ks_unit;

typedef struct {
  const char *key, *heading;  // the heading is the page's
  ks_unit unit;
  bool is_change;  // has a sign
} ks_block_column;

// Outside tables and bars, a row is drawn as its drawn columns' text, joined by spaces.
typedef enum {
  KS_HEADLINE,
  KS_REMARK,     // a line whose title is a word or two: "Ranks"
  KS_ALERT,      // a remark that puts the answer in doubt
  KS_STACK,      // one bar, from rows of name, time_ns and share_pct
  KS_SHARES,     // a small table of some whole, divided: name, share_pct, ...
  KS_TABLE,      // with its title above and its note below
  KS_PLAN,       // numbered: title, outcome, summary and how. With no title, the last two as prose.
  KS_WATERFALL,  // only for a page: see KS_WATERFALL_COLUMNS
  KS_COMMANDS,   // lines to paste: shell commands, or queries that end with a semicolon
  KS_LIST,
  KS_PARAGRAPHS,
} ks_block_kind;

// After a name. A row with from_ns is a change from that time to time_ns; any other is a level.
#define KS_WATERFALL_COLUMNS(heading) \
  ", saving:Saves, time_ns:" heading "; from_ns, low_ns, high_ns"

typedef struct ks_document_block {
  // Set by the caller; all after `columns` are optional.
  ks_block_kind kind;
  const char *key;
  // "label:Kernel, time_ns:A step; calls": keys, with headings for the page. Those after the
  // semicolon are not drawn, and are there for programs.
  const char *columns;
  const char *title, *note;
  const char *section;  // the id of the page's section; without one it is at the top
  const char *spare;    // the columns that a narrow terminal does without, least useful first
  size_t fewest_rows;   // lets a full screen drop later rows
  size_t hidden_rows;   // that such a table lacks already
  const char *rest;     // where a reader finds what a full screen drops: "profile_warnings"
  const char *mention;  // a sentence that can stand for it
  double scale;         // on the page, a bar of this time is no longer than its room
  bool is_record;       // has one row, which JSON gives as an object
  bool is_query;        // its columns were named in SQL, where only times and shares have units

  ks_job *job;
  KS_VECTOR(ks_block_column) all;
  size_t drawn;  // columns
  KS_VECTOR(ks_value) values;
  size_t rows;
  struct ks_document_block *next;
} ks_block;

// How much of a block a screen shows.
typedef enum {
  KS_WHOLE,
  KS_SHORTENED,  // the first sentences of prose, the fewest commands, or fewer rows than the fewest
  KS_MENTIONED,  // in one line
  KS_LEFT_OUT,
} ks_form;

// What a full screen gives up. Blocks that are named together go together.
typedef struct {
  ks_form form;
  const char *keys;
} ks_saving;

enum {
  KS_SCREEN_LINES = 40,  // what a terminal shows without scrolling
  KS_PROSE_WIDTH = 100,  // longer lines are hard to read
  KS_ITEM_WIDTH = KS_PROSE_WIDTH - 3,
};

#define KS_DIG_FURTHER "To dig further"

static inline bool ks_is_command(const char *how) {
  return strstr(how, "YOUR_PROGRAM");
}

// One that is too long for its item of the plan is the first of the document's commands.
static inline bool ks_is_long_command(const char *how) {
  return ks_is_command(how) && strlen(how) > KS_ITEM_WIDTH;
}

typedef struct {
  // Set by the caller.
  ks_job *job;
  bool for_programs;  // which want every figure as a number
  bool for_page;      // which has more room, and draws some things better by itself

  const char *question;      // "profile", "diff", "what_if", or the table that was read
  size_t most_lines;         // of a screen; 0 for any number
  const ks_saving *savings;  // toward that, in order: at most 63, and then a zeroed one
  size_t pipe_width;         // where there is no terminal; 0 for any
  ks_block *first, *last;
  int status;           // for the command to exit with
  const char *refusal;  // why a gate cannot judge
} ks_document;

// Each of these passes over a NULL block, so that only the last call needs a check.
ks_block *ks_block_make(ks_job *job, ks_block block);
bool ks_block_add_column(ks_block *block, const char *key, const char *heading);
bool ks_block_add_row(ks_block *block, const ks_value *values);
ks_block *ks_document_append(ks_document *document, ks_block *block);

// KS_ADD_BLOCK(document, KS_TABLE, "kernels", "label, calls", .title = "Kernels")
#define KS_ADD_BLOCK(document, block_kind, block_key, ...)                                   \
  ks_document_append(document, ks_block_make((document)->job, (ks_block){.kind = block_kind, \
                                                                         .key = block_key,   \
                                                                         .columns = __VA_ARGS__}))

// KS_ADD_ROW(block, label, calls): text and numbers as they are, for up to twelve columns.
#define KS_ADD_ROW(block, ...) \
  KS_ADD_TWELVE(block, __VA_ARGS__, NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN)
#define KS_ADD_TWELVE(block, a, b, c, d, e, f, g, h, i, j, k, l, ...) \
  ks_block_add_row(block,                                             \
                   (ks_value[]){KS_FOUR(a, b, c, d), KS_FOUR(e, f, g, h), KS_FOUR(i, j, k, l)})
#define KS_FOUR(a, b, c, d) KS_VALUE(a), KS_VALUE(b), KS_VALUE(c), KS_VALUE(d)
// clang-format off
#define KS_VALUE(x) _Generic((x), char *: ks_text_value, const char *: ks_text_value, \
                             double: ks_real_value, float: ks_real_value, default: ks_whole_value)(x)
// clang-format on

// Adds nothing for NULL or "".
bool ks_add_remark(ks_document *document, const char *key, const char *topic, const char *text);

static inline ks_value ks_value_at(const ks_block *block, size_t row, size_t column) {
  return block->values.items[row * block->all.count + column];
}

static inline double ks_value_number(ks_value value) {
  return value.type == KS_WHOLE_VALUE  ? (double)value.whole
         : value.type == KS_REAL_VALUE ? value.real
                                       : NAN;
}

// A number, as people read it.
ks_short_text ks_format_value(ks_value value, ks_unit unit);

// By the column's key. NULL and NaN where there is no such value.
ks_value ks_block_value(const ks_block *block, size_t row, const char *key);
const char *ks_block_text(const ks_block *block, size_t row, const char *key);
double ks_block_number(const ks_block *block, size_t row, const char *key);

// A row's drawn text, joined.
const char *ks_block_sentence(const ks_block *block, size_t row);

// "3 more rows: SELECT ...", of a table that has a `rest`; NULL for none.
const char *ks_say_hidden_rows(const ks_block *table, size_t count);

// Whether the column holds no text.
bool ks_block_is_numeric(const ks_block *block, size_t column);
