#include "page/frame.h"

// page/style.css, which the build embeds.
extern const char ks_page_style[];

// `kstats report` knows a page that it may replace by the generator tag, so that comes early.
ks_frame ks_frame_begin(ks_text *out, const ks_document *document, const char *title,
                        const char *kind, const char *lead) {
  title = ks_html_escape(out, title, KS_HTML_SENTENCE);
  ks_text_printf(out,
                 "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
                 "<meta name=\"generator\" content=\"kstats " KSTATS_VERSION "\">\n"
                 "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
                 "<meta http-equiv=\"Content-Security-Policy\" "
                 "content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
                 "<title>%s: %s</title>\n<style>\n",
                 title, kind);
  ks_html_add(out, ks_page_style);
  ks_text_printf(out, "</style>\n</head>\n<body>\n<header>\n<h1>%s</h1>\n%s", title, lead);
  ks_draw_html(out, document, NULL);
  return (ks_frame){.out = out, .document = document, .links = {.job = out->job}};
}

static void end_section(ks_frame *frame) {
  ks_text *out = frame->out;
  if (!frame->id) {
    frame->header_end = out->size;
  } else if (out->size == frame->content_start) {
    out->size = frame->section_start;
  } else {
    ks_html_add(out, "</section>\n");
    ks_text_printf(&frame->links, "<a href=\"#%s\">%s</a> ", frame->id, frame->title);
  }
}

void ks_frame_section(ks_frame *frame, const char *id, const char *title) {
  end_section(frame);
  frame->id = id;
  frame->title = title;
  frame->section_start = frame->out->size;
  ks_text_printf(frame->out, "<section id=\"%s\">\n<h2>%s</h2>\n", id, title);
  frame->content_start = frame->out->size;
  ks_draw_html(frame->out, frame->document, id);
}

char *ks_frame_finish(ks_frame *frame) {
  const ks_text *out = frame->out;
  ks_text page = {.job = out->job};
  end_section(frame);
  if (!ks_text_finish(&frame->links)) return NULL;
  ks_text_add(&page, out->bytes, frame->header_end);
  ks_text_printf(&page, "<nav>%s</nav>\n</header>\n<main>\n", frame->links.bytes);
  ks_text_add(&page, out->bytes + frame->header_end, out->size - frame->header_end);
  ks_html_add(&page, "</main>\n<footer>Made by kstats " KSTATS_VERSION
                     " from every record, with no sampling. Its SQL tables give the "
                     "unrounded figures.</footer>\n</body>\n</html>\n");
  return ks_text_finish(&page);
}
