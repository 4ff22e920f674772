#include <math.h>
#include <string.h>

#include "page/sections/sections.h"

enum { MOST_FINDINGS = 20 };

// Half a command is worse than none, so one that is too long is left out whole.
static void write_code(ks_text *out, const char *column, const char *code) {
  if (ks_html_fits(code, KS_HTML_CODE)) {
    ks_text_printf(out, "<pre class=\"%s\">%s</pre>", column,
                   ks_html_escape(out, code, KS_HTML_CODE));
  } else {
    ks_text_printf(out,
                   "<p class=\"left-out\">Too long to show; see <code>%s</code> in "
                   "<code>profile_findings</code>.</p>",
                   column);
  }
}

// What the plan starts from.
static double time_today(const ks_page *page) {
  const ks_finding *first = page->answer.findings.items;
  while (!first->is_priced) first++;
  return first->gain.after + first->gain.saved;
}

static void write_stake(ks_page *page, const ks_finding *finding) {
  ks_text *out = &page->out;
  const ks_overview *overview = &page->overview;
  if (finding->leads && !finding->title) {
    ks_html_add(out,
                "<div class=\"stake\"><b>The run</b><span class=\"note\">may fail</span></div>\n");
    return;
  }
  if (strcmp(finding->kind, KS_START_UP) == 0) {
    ks_text_printf(
        out, "<div class=\"stake\"><b>%s</b><span class=\"note\">once</span></div>\n",
        KS_NS((double)finding->impact / (double)(finding->leads ? 1 : overview->loop.ranks)));
    return;
  }
  double time =
      finding->is_priced ? finding->gain.saved : ks_per_gpu_step(overview, finding->impact);
  double percent = finding->is_priced ? 100 * time / time_today(page) : finding->impact_pct;
  ks_text_printf(out, "<div class=\"stake\"><b>%s</b><svg aria-hidden=\"true\">", KS_NS(time));
  ks_plot_box(out, "idle", (ks_box){0, 100, 0, 100});
  ks_plot_box(out, "compute", (ks_box){0, fmin(fmax(percent, 0), 100), 0, 100});
  ks_text_printf(out, "</svg><span class=\"note\">%s%s</span></div>\n",
                 finding->is_priced ? "saves " : "takes ", ks_html_percent(percent).text);
}

// A match inside a longer word might split an entity: "lt" in "&lt;".
static const char *find_word(const char *text, const char *word) {
  size_t size = strlen(word);
  for (const char *at = text; size && (at = strstr(at, word)); at++) {
    if ((at == text || at[-1] == ' ') && strchr(" :,.", at[size])) return at;
  }
  return NULL;
}

// Where it names a kernel that has charts, the name links to them.
static void write_sentence(ks_page *page, const ks_finding *finding, const char *style,
                           const char *text) {
  ks_text *out = &page->out;
  int anchor = ks_kernel_anchor(page, finding->kernel);
  const char *rest = ks_html_escape(out, text, KS_HTML_SENTENCE);
  const char *label = anchor ? ks_html_escape(out, finding->kernel->label, KS_HTML_NAME) : "";
  const char *found = find_word(rest, label);
  ks_text_printf(out, "<p class=\"%s\">", style);
  if (found) {
    ks_text_add(out, rest, (size_t)(found - rest));
    ks_text_printf(out, "<a href=\"#kernel-%d\">%s</a>", anchor, label);
    rest = found + strlen(label);
  }
  ks_text_printf(out, "%s</p>\n", rest);
}

static void write_paragraph(ks_text *out, const char *style, const char *text) {
  if (text)
    ks_text_printf(out, "<p class=\"%s\">%s</p>\n", style, ks_html_escape(out, text, KS_HTML_CODE));
}

// As in the waterfall.
static const char *number_title(const ks_page *page, const ks_finding *finding) {
  size_t number = 0;
  for (const ks_finding *own = page->answer.findings.items; own <= finding; own++)
    number += own->is_priced;
  const char *title = ks_format(page->out.job, "%zu. %s", number, finding->title);
  return finding->is_priced && title ? title : finding->title;
}

static void write_finding(ks_page *page, const ks_finding *finding) {
  ks_text *out = &page->out;
  ks_html_add(out, "<article class=\"finding\">");
  write_stake(page, finding);
  ks_html_add(out, "<div>");
  if (finding->title) write_sentence(page, finding, "gain", number_title(page, finding));
  write_sentence(page, finding, "summary", finding->summary);
  if (finding->title) {
    write_code(out, "how", finding->how);
  } else {
    write_paragraph(out, "advice", finding->advice);
  }
  write_paragraph(out, "advice", finding->remark);
  ks_text_printf(out, "<details><summary>Evidence%s (<code>%s</code>)</summary>",
                 finding->next_command ? " and next command" : "", finding->kind);
  write_paragraph(out, "note", finding->evidence);
  if (finding->basis)
    write_paragraph(
        out, "note",
        ks_format(out->job, "Priced by these ratios of the time after to the time before. %s.",
                  finding->basis));
  write_code(out, "evidence_sql", ks_sql_without_folders(&page->overview, finding->evidence_sql));
  if (finding->next_command) write_code(out, "next_command", finding->next_command);
  ks_html_add(out, "</details></div></article>\n");
}

// No fix is folded away, nor what the first screen shows, nor a single finding.
static size_t count_unfolded(const ks_answer *answer, size_t shown) {
  size_t count = answer->shown_count
                     ? (size_t)(answer->shown[answer->shown_count - 1] - answer->findings.items) + 1
                     : 1;
  while (count < shown && answer->findings.items[count].title) count++;
  return count + 1 < shown ? count : shown;
}

bool ks_write_findings(ks_page *page) {
  ks_text *out = &page->out;
  const ks_findings *findings = &page->answer.findings;
  if (!findings->count) {
    ks_html_add(out,
                "<p class=\"empty\">Nothing stands out: no kernel or fault takes enough time for "
                "a rule of <code>profile_findings</code> to report it.</p>\n");
    return true;
  }
  if (!page->answer.shown_count)
    ks_html_add(out, "<p class=\"note\">No change stands out. This is what was seen.</p>\n");
  size_t shown = KS_MIN(findings->count, MOST_FINDINGS),
         unfolded = count_unfolded(&page->answer, shown);
  for (size_t i = 0; i < unfolded; i++) write_finding(page, &findings->items[i]);
  if (unfolded < shown) {
    ks_text_printf(out, "<details class=\"more\"><summary>%d more findings</summary>\n",
                   (int)(shown - unfolded));
    for (size_t i = unfolded; i < shown; i++) write_finding(page, &findings->items[i]);
    ks_html_add(out, "</details>\n");
  }
  ks_html_left_out(out, shown, findings->count, "findings", "profile_findings");
  return true;
}
