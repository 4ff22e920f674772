// A document's blocks as HTML.
#include <string.h>

#include "page/draw.h"
#include "page/pieces.h"
#include "page/waterfall.h"

static const char *escape(const ks_text *out, const char *text) {
  return ks_html_escape(out, text, KS_HTML_SENTENCE);
}

static const char *verdict_style(const ks_block *block, size_t row) {
  const char *verdict = ks_block_text(block, row, "verdict");
  return !verdict                         ? ""
         : strcmp(verdict, "slower") == 0 ? " slower"
         : strcmp(verdict, "faster") == 0 ? " faster"
                                          : "";
}

static ks_short_text format_number(const ks_block_column *column, ks_value value) {
  double number = ks_value_number(value);
  if (isnan(number)) return ks_html_count(KS_NULL);
  if (column->unit == KS_PCT_UNIT)
    return ks_html_percent(column->is_change && fabs(number) < 0.05 ? 0 : number);
  if (column->unit == KS_MEAN_COUNT_UNIT) return ks_format_mean_count(number);
  bool is_count = column->unit == KS_PLAIN_UNIT && value.type == KS_WHOLE_VALUE;
  return is_count ? ks_format_count(value.whole) : ks_format_value(value, column->unit);
}

// The heading of a bar that is drawn after this column, or NULL.
static const char *bar_after(const ks_block *table, size_t column) {
  if (table->kind == KS_SHARES) return column ? NULL : table->title;
  return strcmp(table->all.items[column].key, "delta_ns") == 0 ? "Less and more" : NULL;
}

static void write_cell(ks_text *out, const ks_block *table, size_t row, size_t at, bool is_word,
                       double scale) {
  const ks_block_column *column = &table->all.items[at];
  ks_value value = ks_value_at(table, row, at);
  double number = ks_value_number(value), reach = scale > 0 ? 50 * number / scale : 0;
  if (value.type == KS_TEXT_VALUE) {
    bool repeats = column->unit == KS_GROUP_UNIT && row &&
                   strcmp(value.text, ks_value_at(table, row - 1, at).text) == 0;
    ks_text_printf(out, "<td class=\"word%s\">%s</td>",
                   strcmp(column->key, "verdict") ? "" : verdict_style(table, row),
                   repeats ? ""
                           : ks_html_escape(out, value.text,
                                            column->unit == KS_SENTENCE_UNIT ? KS_HTML_SENTENCE
                                                                             : KS_HTML_NAME));
  } else {
    bool gains = column->is_change && number >= (column->unit == KS_PCT_UNIT ? 0.05 : 0.5);
    ks_text_printf(out, "<td%s>%s%s</td>", is_word ? " class=\"word\"" : "", gains ? "+" : "",
                   format_number(column, value).text);
  }
  if (!bar_after(table, at)) return;
  // A change goes left from the middle for less time, and right for more.
  if (table->kind == KS_SHARES)
    ks_plot_cell(out, "share", 0, ks_block_number(table, row, "share_pct"));
  else
    ks_plot_cell(out, reach > 0 ? "slower" : "faster", 50 + fmin(reach, 0), 50 + fmax(reach, 0));
}

void ks_draw_html_table(ks_text *out, const ks_block *table) {
  bool *is_word = table && table->rows ? ks_alloc(out->job, table->drawn, sizeof *is_word) : NULL;
  if (!is_word) return;
  double scale = table->scale;
  for (size_t row = 0; row < table->rows; row++)
    scale = fmax(scale, fabs(ks_block_number(table, row, "delta_ns")));
  if (table->kind == KS_TABLE && table->title)
    ks_text_printf(out, "<p class=\"note\">%s</p>\n", escape(out, table->title));
  ks_html_add(out, "<div class=\"scroll\"><table>\n<thead><tr>");
  for (size_t i = 0; i < table->drawn; i++) {
    is_word[i] = !ks_block_is_numeric(table, i);
    ks_text_printf(out, "<th%s>%s</th>", is_word[i] ? " class=\"word\"" : "",
                   escape(out, table->all.items[i].heading));
    if (bar_after(table, i))
      ks_text_printf(out, "<th class=\"drawn\">%s</th>", bar_after(table, i));
  }
  ks_html_add(out, "</tr></thead>\n<tbody>\n");
  for (size_t row = 0; row < table->rows && ks_poll_step(out->job, row); row++) {
    ks_html_add(out, "<tr>");
    for (size_t i = 0; i < table->drawn; i++) write_cell(out, table, row, i, is_word[i], scale);
    ks_html_add(out, "</tr>\n");
  }
  ks_html_table_end(out);
  if (table->note) ks_text_printf(out, "<p class=\"note\">%s</p>\n", escape(out, table->note));
}

static void write_stack(ks_text *out, const ks_block *stack) {
  ks_text key = {.job = out->job}, bar = {.job = out->job};
  double whole = 0, left = 0;
  for (size_t row = 0; row < stack->rows; row++) whole += ks_block_number(stack, row, "time_ns");
  for (size_t row = 0; row < stack->rows; row++) {
    const char *name = escape(out, ks_block_text(stack, row, "name")),
               *style = ks_part_styles[row % KS_STEP_PART_COUNT];
    double time = ks_block_number(stack, row, "time_ns"),
           right = fmin(left + 100 * time / fmax(stack->scale, whole), 100);
    if (time <= 0 || !*name) continue;
    ks_plot_box(&bar, style, (ks_box){left, right, 0, 100});
    ks_text_printf(
        &key, "<div><dt class=\"key %s\">%c%s</dt><dd>%s <span class=\"note\">%s</span></dd></div>",
        style, *name >= 'a' ? *name - 'a' + 'A' : *name, name + 1, ks_format_ns(time).text,
        ks_html_percent(100 * time / whole).text);
    left = right;
  }
  if (ks_text_finish(&bar) && ks_text_finish(&key))
    ks_text_printf(out,
                   "<figure class=\"parts\"><figcaption>%s <b>%s</b></figcaption><svg "
                   "aria-hidden=\"true\">%s</svg>\n<dl>%s</dl></figure>\n",
                   escape(out, stack->title), ks_format_ns(whole).text, bar.bytes, key.bytes);
}

static void write_sentences(ks_text *out, const ks_block *block) {
  bool is_remark = block->kind == KS_REMARK || block->kind == KS_ALERT;
  const char *title = escape(out, block->title);
  if (*title && !is_remark) ks_text_printf(out, "<h2>%s</h2>\n", title);
  for (size_t row = 0; row < block->rows; row++) {
    const char *text = escape(out, ks_block_sentence(block, row));
    if (is_remark) {
      ks_text_printf(out, "<dl class=\"remark%s\"><dt>%s</dt><dd>%s</dd></dl>\n",
                     block->kind == KS_ALERT ? " alert" : "", title, text);
    } else if (block->kind == KS_HEADLINE) {
      ks_text_printf(out, "<p class=\"headline%s\">%s</p>\n", verdict_style(block, row), text);
    } else if (*text) {
      ks_text_printf(out, block->kind == KS_PARAGRAPHS ? "<p>%s</p>\n" : "<article>%s</article>\n",
                     text);
    }
  }
}

void ks_draw_html(ks_text *out, const ks_document *document, const char *section) {
  bool paired = false;
  for (const ks_block *block = document->first; block; block = block->next) {
    if (!block->rows || strcmp(block->section ? block->section : "", section ? section : "") != 0)
      continue;
    if (block->kind == KS_COMMANDS) continue;  // they name the user's folders
    if (paired != (block->kind == KS_SHARES))
      ks_html_add(out, (paired = !paired) ? "<div class=\"pair\">\n" : "</div>\n");
    (block->kind == KS_STACK             ? write_stack
     : block->kind == KS_WATERFALL       ? ks_draw_waterfall
     : block->kind == KS_TABLE || paired ? ks_draw_html_table
                                         : write_sentences)(out, block);
  }
  if (paired) ks_html_add(out, "</div>\n");
}
