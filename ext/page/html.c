#include "page/html.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "util/utf8.h"

static const ks_short_text dash = {"\xE2\x80\x93"};

void ks_html_add(ks_text *out, const char *markup) {
  ks_text_add(out, markup, strlen(markup));
}

static const char *stand_in(unsigned char byte, bool printable) {
  if (byte == '&') return "&amp;";
  if (byte == '<') return "&lt;";
  if (byte == '>') return "&gt;";
  if (byte == '"') return "&quot;";
  return printable || byte == '\n' || byte == '\t' ? NULL : "\xEF\xBF\xBD";
}

// Escapes into `safe`, unless that is NULL. False if not all of it fits.
static bool escape(ks_text *safe, const char *text, size_t most) {
  for (size_t left = strlen(text); left;) {
    size_t size = ks_utf8_character_size(text, left);
    const char *other = stand_in((unsigned char)*text, ks_utf8_printable_size(text, left) != 0);
    ks_slice piece = other ? (ks_slice){other, strlen(other)} : (ks_slice){text, size};
    KS_TRY(piece.size <= most);
    if (safe) ks_text_add(safe, piece.bytes, piece.size);
    most -= piece.size;
    text += KS_MAX(size, 1);
    left -= KS_MAX(size, 1);
  }
  return true;
}

const char *ks_html_escape(const ks_text *out, const char *text, size_t most) {
  ks_text safe = {.job = out->job};
  if (text && !escape(&safe, text, most)) ks_html_add(&safe, "\xE2\x80\xA6");
  return ks_text_finish(&safe) ? safe.bytes : "";
}

bool ks_html_fits(const char *text, size_t most) {
  return escape(NULL, text, most);
}

static ks_short_text with_unit(ks_short_text figure, const char *unit) {
  size_t size = strlen(figure.text);
  snprintf(figure.text + size, sizeof figure.text - size, " %s", unit);
  return figure;
}

ks_short_text ks_html_count(int64_t count) {
  return count == KS_NULL ? dash : ks_format_count(count);
}

ks_short_text ks_html_counted(int64_t count, const char *one, const char *many) {
  return with_unit(ks_html_count(count), count == 1 ? one : many);
}

ks_short_text ks_html_time(int64_t ns) {
  return ns == KS_NULL ? dash : ks_format_ns((double)ns);
}

ks_short_text ks_html_percent(double pct) {
  if (pct > 0 && pct < 0.05) return (ks_short_text){"&lt;0.1 %"};
  return isnan(pct) ? dash : with_unit(ks_format_real(pct, 1), "%");
}

void ks_html_table_begin(ks_text *out, const char *headings, int words) {
  ks_html_add(out, "<div class=\"scroll\"><table>\n<thead><tr>");
  for (ks_slice heading; ks_list_next(&headings, &heading); words--) {
    ks_text_printf(out, "<th%s>%.*s</th>", words > 0 ? " class=\"word\"" : "", (int)heading.size,
                   heading.bytes);
  }
  ks_html_add(out, "</tr></thead>\n<tbody>\n");
}

void ks_html_table_end(ks_text *out) {
  ks_html_add(out, "</tbody></table></div>\n");
}

void ks_html_word_cell(ks_text *out, const char *text) {
  ks_text_printf(out, "<td class=\"word\">%s</td>",
                 text ? ks_html_escape(out, text, KS_HTML_NAME) : dash.text);
}

void ks_html_figure_cell(ks_text *out, ks_short_text figure) {
  ks_text_printf(out, "<td>%s</td>", figure.text);
}

void ks_html_left_out(ks_text *out, size_t shown, size_t count, const char *things,
                      const char *table) {
  if (shown >= count) return;
  ks_text_printf(out,
                 "<p class=\"note left-out\">Left out: %s of the %s %s. <code>%s</code> has them "
                 "all.</p>\n",
                 ks_html_count((int64_t)(count - shown)).text, ks_html_count((int64_t)count).text,
                 things, table);
}
