// Each GPU's strip, and how its span divides.
#include <inttypes.h>

#include "analysis/step_parts.h"
#include "page/sections/sections.h"

static void write_heading(ks_page *page, size_t file, int64_t device) {
  ks_text *out = &page->out;
  const char *model = ks_gpus_find(&page->overview.files[file].gpus, device).name;
  ks_html_add(out, "<h3>GPU");
  if (device != KS_NULL) ks_text_printf(out, " %" PRId64, device);
  if (ks_page_file_count(page) > 1)
    ks_text_printf(out, " of %s",
                   ks_html_escape(out, ks_file_title(&page->overview, file), KS_HTML_NAME));
  if (model)
    ks_text_printf(out, " <span class=\"note\">%s</span>",
                   ks_html_escape(out, model, KS_HTML_NAME));
  ks_html_add(out, "</h3>\n");
}

static void write_gpu(ks_page *page, size_t file, size_t number) {
  ks_text *out = &page->out;
  const ks_usage *usage = &page->overview.files[file].usages.items[number];
  ks_html_add(out, "<article>");
  write_heading(page, file, usage->lane.device);
  ks_html_add(out, "<dl>");
  ks_write_figure(out, NULL, "Span", ks_html_time(usage->span));
  for (ks_step_part part = 0; part < KS_STEP_PART_COUNT; part++) {
    if (!ks_usage_part(usage, part)) continue;
    ks_write_figure(out, ks_part_styles[part], ks_part_terms[part],
                    ks_html_percent(ks_percent(ks_usage_part(usage, part), usage->span)));
  }
  ks_html_add(out, "</dl>\n");
  ks_draw_strip(out, &page->strips[file], number, usage);
  ks_html_add(out, "</article>\n");
}

bool ks_write_gpus(ks_page *page) {
  ks_text *out = &page->out;
  ks_text_printf(out,
                 "<p class=\"note\">Height is the share of the moment that a GPU was busy; "
                 "communication and copies are exposed where "
                 "no other work hides them.%s</p>\n",
                 ks_page_file_count(page) > 1 ? " Each file has its own clock." : "");
  size_t shown = 0;
  for (size_t file = 0; file < ks_page_file_count(page); file++) {
    for (size_t i = 0; i < page->strips[file].count && shown < KS_MOST_STRIPS; i++, shown++)
      write_gpu(page, file, i);
  }
  ks_html_left_out(out, shown, (size_t)page->overview.devices, "GPUs", "gpu_usage");
  return true;
}
