// Times as bars on one scale. A change hangs from the end of the bar above it.
#include "page/waterfall.h"

#include "page/plot.h"

static void write_level(ks_text *out, const ks_block *levels, size_t row, double scale) {
  double time = ks_block_number(levels, row, "time_ns"),
         from = ks_block_number(levels, row, "from_ns") * scale, end = time * scale,
         low = ks_block_number(levels, row, "low_ns") * scale,
         high = ks_block_number(levels, row, "high_ns") * scale;
  const char *saving = ks_block_text(levels, row, "saving");
  ks_text_printf(out,
                 "<tr%s><td class=\"word\">%s</td><td class=\"drawn\"><svg aria-hidden=\"true\">",
                 isnan(from) ? " class=\"level\"" : "",
                 ks_html_escape(out, ks_block_text(levels, row, "name"), KS_HTML_NAME));
  ks_plot_box(out, isnan(from) ? "compute" : "tail", (ks_box){0, end, 0, 100});
  if (!isnan(from))
    ks_plot_box(out, end > from ? "slower" : "faster",
                (ks_box){fmin(end, from), fmax(end, from), 0, 100});
  if (high > low) {
    ks_plot_box(out, "whisker", (ks_box){low, high, 45, 55});
    for (int i = 0; i < 2; i++)
      ks_text_printf(out, "<line x1=\"%s\" x2=\"%s\" y1=\"20%%\" y2=\"80%%\"/>",
                     ks_plot_at(i ? high : low).text, ks_plot_at(i ? high : low).text);
  }
  ks_text_printf(out, "</svg></td><td>%s</td><td>%s</td></tr>\n",
                 saving ? ks_html_escape(out, saving, KS_HTML_NAME) : "", ks_format_ns(time).text);
}

void ks_draw_waterfall(ks_text *out, const ks_block *levels) {
  const ks_block_column *columns = levels->all.items;
  double most = 0;
  for (size_t row = 0; row < levels->rows; row++)
    most = fmax(most, fmax(ks_block_number(levels, row, "time_ns"),
                           ks_block_number(levels, row, "high_ns")));
  if (most <= 0) return;
  ks_text_printf(out,
                 "<div class=\"scroll\"><table class=\"waterfall\">\n<thead><tr><th "
                 "class=\"word\">%s</th><th class=\"drawn\"></th><th>%s</th><th>%s</th></tr>"
                 "</thead>\n<tbody>\n",
                 columns[0].heading, columns[1].heading, columns[2].heading);
  for (size_t row = 0; row < levels->rows; row++) write_level(out, levels, row, 100 / most);
  ks_html_table_end(out);
  if (levels->note)
    ks_text_printf(out, "<p class=\"note\">%s</p>\n",
                   ks_html_escape(out, levels->note, KS_HTML_CODE));
}
