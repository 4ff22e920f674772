#include <math.h>
#include <string.h>

#include "analysis/path/caveat.h"
#include "findings/plan/planned.h"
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
  double percent =
      finding->is_priced ? 100 * time / (time + finding->gain.after) : finding->impact_pct;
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

static void write_finding(ks_page *page, const ks_finding *finding) {
  ks_text *out = &page->out;
  ks_html_add(out, "<article class=\"finding\">");
  write_stake(page, finding);
  ks_html_add(out, "<div>");
  if (finding->title) write_sentence(page, finding, "gain", finding->title);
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

static void write_level(ks_text *out, const char *name, const char *figure, double whole,
                        const ks_gain *gain) {
  double from = gain->after + gain->saved;
  ks_text_printf(out,
                 "<tr><td class=\"word\">%s</td><td class=\"drawn\"><svg aria-hidden=\"true\">",
                 ks_html_escape(out, name, KS_HTML_NAME));
  ks_plot_box(
      out, gain->saved > 0 ? "faster" : "compute",
      (ks_box){gain->saved > 0 ? 100 * gain->after / whole : 0, 100 * from / whole, 0, 100});
  if (gain->saved > 0)
    ks_plot_box(
        out, "range",
        (ks_box){100 * (from - gain->most) / whole, 100 * (from - gain->least) / whole, 44, 56});
  ks_text_printf(out, "</svg></td><td>%s</td><td>%s</td></tr>\n",
                 ks_html_escape(out, figure, KS_HTML_NAME), KS_NS(gain->after));
}

// From today's step down to the planned one.
static void write_waterfall(ks_page *page) {
  ks_text *out = &page->out;
  const ks_findings *findings = &page->answer.findings;
  double whole = 0, after = 0;
  for (const ks_finding *own = findings->items; own < KS_END(findings); own++) {
    if (!own->is_priced) continue;
    if (whole == 0) {
      whole = own->gain.after + own->gain.saved;
      ks_text_printf(out,
                     "<div class=\"scroll\"><table class=\"waterfall\">\n<thead><tr><th "
                     "class=\"word\">The plan</th><th class=\"drawn\">A line spans the likely "
                     "outcomes</th><th>Saves</th><th>%s</th></tr></thead>\n<tbody>\n",
                     own->gain.of_step ? "A step" : "The span");
      write_level(out, "Today", "", whole, &(ks_gain){.after = whole});
    }
    write_level(out, own->title, ks_say_saving(out->job, &own->gain), whole, &own->gain);
    after = own->gain.after;
  }
  if (whole == 0) return;
  write_level(out, "Planned", "", whole, &(ks_gain){.after = after});
  ks_html_table_end(out);
  const char *caveat = ks_graph_caveat(page->overview.graph);
  write_paragraph(
      out, "note",
      ks_format(out->job,
                "Each fix is priced after those above it, by a replay of the recording. %s",
                caveat ? caveat : ""));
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
  write_waterfall(page);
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
