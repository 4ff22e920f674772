#include <math.h>
#include <string.h>

#include "analysis/path/caveat.h"
#include "page/sections/sections.h"

enum { UNFOLDED_FINDINGS = 3, MOST_FINDINGS = 20 };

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
  if (finding->ends_run) {
    ks_html_add(out,
                "<div class=\"stake\"><b>The run</b><span class=\"note\">may fail</span></div>\n");
    return;
  }
  if (strcmp(finding->kind, KS_START_UP) == 0) {
    ks_text_printf(out, "<div class=\"stake\"><b>%s</b><span class=\"note\">once</span></div>\n",
                   KS_NS((double)finding->impact / (double)overview->loop.ranks));
    return;
  }
  double time = finding->gain ? fmax(finding->saved_per_step, 0)
                              : ks_per_step(overview, (double)finding->impact);
  double percent = finding->gain ? fmax(finding->saved_pct, 0) : finding->impact_pct;
  ks_text_printf(out, "<div class=\"stake\"><b>%s</b><svg aria-hidden=\"true\">", KS_NS(time));
  ks_plot_box(out, "idle", (ks_box){0, 100, 0, 100});
  ks_plot_box(out, "compute", (ks_box){0, fmin(fmax(percent, 0), 100), 0, 100});
  ks_text_printf(out, "</svg><span class=\"note\">%s%s</span></div>\n",
                 finding->gain ? "" : "at most ", ks_html_percent(percent).text);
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
static void write_sentence(ks_page *page, const ks_finding *finding) {
  ks_text *out = &page->out;
  int anchor = ks_kernel_anchor(page, finding->kernel);
  const char *rest = ks_html_escape(out, finding->summary, KS_HTML_SENTENCE);
  const char *label = anchor ? ks_html_escape(out, finding->kernel->label, KS_HTML_NAME) : "";
  const char *found = find_word(rest, label);
  ks_html_add(out, "<p class=\"summary\">");
  if (found) {
    ks_text_add(out, rest, (size_t)(found - rest));
    ks_text_printf(out, "<a href=\"#kernel-%d\">%s</a>", anchor, label);
    rest = found + strlen(label);
  }
  ks_text_printf(out, "%s</p>\n", rest);
}

static void write_finding(ks_page *page, const ks_finding *finding) {
  ks_text *out = &page->out;
  ks_html_add(out, "<article class=\"finding\">");
  write_stake(page, finding);
  ks_html_add(out, "<div>");
  write_sentence(page, finding);
  ks_text_printf(out, "<p class=\"advice\">%s</p>\n",
                 ks_html_escape(out, finding->advice, KS_HTML_SENTENCE));
  if (finding->gain)
    ks_text_printf(out, "<p class=\"gain\">%s</p>\n",
                   ks_html_escape(out, finding->gain, KS_HTML_SENTENCE));
  ks_text_printf(out, "<details><summary>Evidence%s (<code>%s</code>)</summary>",
                 finding->next_command ? " and next command" : "", finding->kind);
  write_code(out, "evidence_sql", ks_sql_without_folders(&page->overview, finding->evidence_sql));
  if (finding->next_command) write_code(out, "next_command", finding->next_command);
  ks_html_add(out, "</details></div></article>\n");
}

// The answer's mends are never folded away, nor is a single finding.
static size_t count_unfolded(const ks_page *page, size_t shown) {
  const ks_answer *answer = &page->answer;
  size_t count = UNFOLDED_FINDINGS;
  if (answer->mend_count)
    count = KS_MAX(
        count, (size_t)(answer->mends[answer->mend_count - 1] - page->answer.findings.items) + 1);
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
  const char *caveat = ks_graph_caveat(page->overview.graph);
  ks_text_printf(out,
                 "<p class=\"note\">Ranked by what a fix saves of %s, as a replay of the recording "
                 "predicts it. Findings overlap, so do not add them. %s</p>\n",
                 page->overview.turns ? "a step" : "the span",
                 caveat ? ks_html_escape(out, caveat, KS_HTML_CODE) : "");
  size_t shown = KS_MIN(findings->count, MOST_FINDINGS), unfolded = count_unfolded(page, shown);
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
