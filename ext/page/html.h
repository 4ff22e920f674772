// Text, figures and tables as HTML. Every element is closed, so the body is well-formed XML too.
#pragma once

#include "util/units.h"

// How many bytes a piece of a profile's text may take once escaped.
enum { KS_HTML_NAME = 360, KS_HTML_SENTENCE = 1200, KS_HTML_CODE = 4000 };

// Adds markup as it is.
void ks_html_add(ks_text *out, const char *markup);

// `text` made safe for an element or a quoted attribute, and cut with an ellipsis after `most`
// bytes. Invalid UTF-8 and control characters show as U+FFFD. Gives "" for NULL, or if the job
// fails.
const char *ks_html_escape(const ks_text *out, const char *text, size_t most);

// Whether ks_html_escape would give all of it.
bool ks_html_fits(const char *text, size_t most);

// Each gives a dash for KS_NULL or NaN.
ks_short_text ks_html_count(int64_t count);  // "1,057,315"
ks_short_text ks_html_time(int64_t ns);
ks_short_text ks_html_percent(double pct);

// "1 launch", "1,200 launches".
ks_short_text ks_html_counted(int64_t count, const char *one, const char *many);

// A table with a heading for each item of a comma list. The first `words` columns hold words, and
// the rest figures.
void ks_html_table_begin(ks_text *out, const char *headings, int words);
void ks_html_table_end(ks_text *out);
void ks_html_word_cell(ks_text *out, const char *text);
void ks_html_figure_cell(ks_text *out, ks_short_text figure);

// Where fewer than `count` things are shown, says so and which SQL table has them all.
void ks_html_left_out(ks_text *out, size_t shown, size_t count, const char *things,
                      const char *table);
