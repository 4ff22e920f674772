// The step as a tree of modules and of code: flame graphs, with the callers above.
#include "analysis/flame.h"

#include "page/sections/sections.h"

enum {
  LEAST_PER_MILLE = 3,  // of the width: a narrower box cannot be seen or pointed at
  LEAST_LABELLED_PCT = 2,
  MOST_ROWS = 24,
  MOST_BOXES = 400,
  SAME_PER_MILLE = 970,  // a box that has this much of its parent makes that one a mere caller
};

typedef struct {
  ks_page *page;
  ks_flame nodes;
  bool of_code;
  int *rows;  // by node; -1 where it is not drawn
  int row_count;
  size_t callers;  // that are folded away
} figure;

static bool is_wide(const figure *flame, const ks_flame_node *node) {
  return node->time > 0 &&
         1000 * (double)node->time >= LEAST_PER_MILLE * (double)flame->nodes.items->time;
}

// A server's stack is deep in functions that only hand on. Those get no row, if all would not
// fit, unless they are a module's.
static void lay_out(figure *flame, const bool *hands_on) {
  size_t boxes = 0;
  flame->callers = 0;
  flame->row_count = 1;
  int *below = flame->rows + flame->nodes.count;  // by node, its children's row
  below[0] = 1;
  for (size_t i = 1; i < flame->nodes.count; i++) {
    const ks_flame_node *node = &flame->nodes.items[i];
    bool folded = hands_on && hands_on[i] && is_wide(flame, node);
    int row = below[node->parent];
    below[i] = row + !folded;
    flame->callers += folded;
    flame->rows[i] =
        !folded && is_wide(flame, node) && row < MOST_ROWS && boxes++ < MOST_BOXES ? row : -1;
    if (is_wide(flame, node)) flame->row_count = KS_MAX(flame->row_count, below[i]);
  }
}

static bool choose_rows(figure *flame) {
  enum { ROWS_UNFOLDED = 12 };
  ks_job *job = flame->page->out.job;
  size_t count = flame->nodes.count;
  bool *hands_on = ks_alloc(job, count, sizeof *hands_on);
  KS_TRY(hands_on && (flame->rows = ks_alloc(job, count, 2 * sizeof *flame->rows)));
  for (const ks_flame_node *node = flame->nodes.items + 1; node < KS_END(&flame->nodes); node++)
    hands_on[node->parent] |=
        1000 * (double)node->time >= SAME_PER_MILLE * (double)flame->nodes.items[node->parent].time;
  for (size_t i = 1; i < count; i++)
    hands_on[i] &= !ks_class_of_code(&flame->page->overview.whose, flame->nodes.items[i].name);
  lay_out(flame, NULL);
  if (flame->row_count > ROWS_UNFOLDED) lay_out(flame, hands_on);
  return true;
}

// What tells it from its neighbours comes first, since a narrow box shows only the start.
static void write_label(const figure *flame, const ks_flame_node *node, const char *name,
                        const char *time) {
  ks_text *out = &flame->page->out;
  const char *above = node->depth ? flame->nodes.items[node->parent].name : NULL, *place = "";
  const char *class = ks_class_of_code(&flame->page->overview.whose, name),
             *space = strchr(name, ' ');
  size_t shared = above ? strlen(above) : 0;
  if (shared && strncmp(name, above, shared) == 0 && name[shared] == '/') {
    name += shared + 1;
  } else if (flame->of_code && space && memchr(name, '.', (size_t)(space - name))) {
    place = ks_format(out->job, " %.*s", (int)(space - name), name);
    name = ks_format(out->job, "%s%s%s", class ? class : "", class ? "." : "", space + 1);
  }
  ks_text_printf(out, "%s <b>%s</b>%s", ks_html_escape(out, name, KS_HTML_NAME), time,
                 ks_html_escape(out, place, KS_HTML_NAME));
}

static void write_box(const figure *flame, size_t number) {
  const ks_overview *overview = &flame->page->overview;
  const ks_flame_node *node = &flame->nodes.items[number];
  ks_text *out = &flame->page->out;
  int64_t whole = flame->nodes.items->time;
  const char *root = overview->turns ? "The mean step" : "The span";
  ks_short_text time = ks_format_ns(ks_per_gpu_step(overview, node->time));
  ks_text_printf(
      out, "<i style=\"left:%s;width:%s;--row:%d;--busy:%s\" title=\"%s: %s, %s; %s of it idle\">",
      ks_plot_at(ks_percent(node->start, whole)).text,
      ks_plot_at(ks_percent(node->time, whole)).text, flame->rows[number],
      ks_plot_at(100 - ks_percent(node->idle, node->time)).text,
      number ? ks_html_escape(out, node->name, KS_HTML_NAME) : root, time.text,
      ks_html_percent(ks_percent(node->time, whole)).text,
      ks_html_percent(ks_percent(node->idle, node->time)).text);
  if (ks_percent(node->time, whole) >= LEAST_LABELLED_PCT)
    write_label(flame, node, number ? node->name : root, time.text);
  ks_html_add(out, "</i>\n");
}

static bool write_figure(ks_page *page, ks_dimension by, const ks_groups *files) {
  ks_text *out = &page->out;
  figure flame = {.page = page, .of_code = by == KS_BY_CODE_PATH};
  KS_TRY(ks_flame_make(&flame.nodes, out->job, files, ks_page_file_count(page), by) &&
         choose_rows(&flame));
  if (flame.row_count < 2) return true;
  ks_text_printf(
      out,
      "<figure class=\"flame\"><figcaption><b>%s</b> <span class=\"key tail\">GPU busy</span> "
      "<span class=\"key host\">GPU idle</span> A box is as wide as all that lies under it. %s",
      flame.of_code ? "By code" : "By module",
      !flame.of_code ? "Layers are pooled by their class."
      : page->overview.whose.has_first_lines
          ? "A number is a function's first line, not the line of the call."
          : "");
  if (flame.callers)
    ks_text_printf(out, " Left out: %s.",
                   ks_html_counted((int64_t)flame.callers, "caller that only hands on",
                                   "callers that only hand on")
                       .text);
  ks_text_printf(
      out, " <code>time_by('%s_path')</code> has it all.</figcaption>\n<div style=\"--rows:%d\">\n",
      flame.of_code ? "code" : "module", KS_MIN(flame.row_count, MOST_ROWS));
  for (size_t i = 0; i < flame.nodes.count; i++) {
    if (flame.rows[i] >= 0) write_box(&flame, i);
  }
  ks_html_add(out, "</div></figure>\n");
  return true;
}

bool ks_write_flames(ks_page *page) {
  return write_figure(page, KS_BY_MODULE_PATH, page->module_paths) &&
         write_figure(page, KS_BY_CODE_PATH, page->code_paths);
}
