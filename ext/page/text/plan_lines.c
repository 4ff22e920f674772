#include "page/text/plan_lines.h"

#include <string.h>

#include "formats/slice.h"
#include "page/text/measure.h"

enum { FINDING_LINES = 4, LEAST_TITLE = 26, LEAST_NAME = 28 };

#define INDENT "   "
#define MORE "profile_findings has more."

// "in Block.forward (vit.py:61)" becomes "in vit.py:61".
static const char *without_function(ks_job *job, const char *text) {
  const char *open = strrchr(text, '('), *close = open ? strchr(open, ')') : NULL, *name = open;
  if (!close || open - text < 2 || open[-1] != ' ' || !memchr(open, ':', (size_t)(close - open)))
    return text;
  for (name--; name > text && name[-1] != ' ';) name--;
  if (name - text < 4 || strncmp(name - 4, " in ", 4) != 0) return text;
  const char *less = ks_format(job, "%.*s%.*s%s", (int)(name - text), text, (int)(close - open - 1),
                               open + 1, close + 1);
  return less ? less : "";
}

// Where cutting its longest name is enough.
static const char *with_name_cut(ks_job *job, const char *text) {
  ks_slice longest = {text, 0};
  for (const char *at = text; *at; at += strspn(at, " ")) {
    ks_slice word = {at, strcspn(at, " ")};
    if (word.size > longest.size) longest = word;
    at += word.size;
  }
  size_t others = ks_width(text) - ks_slice_width(longest);
  const char *name = ks_format(job, "%.*s", (int)longest.size, longest.bytes);
  if (!name || others + LEAST_NAME > KS_ITEM_WIDTH) return text;
  const char *cut =
      ks_format(job, "%.*s%s%s", (int)(longest.bytes - text), text,
                ks_cut(job, name, KS_ITEM_WIDTH - others, 0.7), longest.bytes + longest.size);
  return cut ? cut : "";
}

// Later clauses only add detail, so they go whole.
static const char *fit_summary(ks_job *job, const char *text) {
  if (ks_width(text) > KS_ITEM_WIDTH) text = without_function(job, text);
  if (ks_width(text) > KS_ITEM_WIDTH) text = with_name_cut(job, text);
  return ks_cut(job, ks_shorten(job, text, KS_ITEM_WIDTH, KS_AT_COMMA), KS_ITEM_WIDTH, 1);
}

// The rest may qualify it, so it says that there is a rest.
static const char *fit_how(ks_job *job, const char *text) {
  if (ks_width(text) <= KS_ITEM_WIDTH) return text;
  return ks_format(job, "%s " MORE,
                   ks_shorten(job, text, KS_ITEM_WIDTH - strlen(" " MORE), KS_AT_COMMA));
}

static void add_fix(ks_screen *to, const ks_block *plan, size_t row, const char *mark) {
  ks_job *job = to->out.job;
  const char *title = ks_one_line(job, ks_block_text(plan, row, "title")),
             *outcome = ks_block_text(plan, row, "outcome"),
             *summary = ks_one_line(job, ks_block_text(plan, row, "summary")),
             *how = ks_one_line(job, ks_block_text(plan, row, "how"));
  const char *arrow = outcome ? strstr(outcome, "  ") : NULL,
             *after = arrow ? strstr(arrow + 2, "  ") : NULL;
  // The arrow's margins go before any of the title does.
  if (after && strlen(mark) + ks_width(title) + 2 + ks_width(outcome) > to->prose_width)
    outcome = ks_format(job, "%.*s%.*s%s", (int)(arrow - outcome), outcome,
                        (int)(after - arrow - 1), arrow + 1, after + 1);
  size_t room = to->prose_width - strlen(mark), taken = outcome ? ks_width(outcome) + 2 : 0;
  bool whole = to->style.markdown;
  if (whole) {
    ks_add_prose(to, mark,
                 ks_format(job, "%s%s%s.", title, outcome ? ": " : "", outcome ? outcome : ""),
                 KS_BOLD);
  } else if (room < taken + KS_MIN(ks_width(title), LEAST_TITLE)) {
    ks_add_prose(to, mark, title, KS_BOLD);
    if (outcome) ks_add_prose(to, INDENT, outcome, NULL);
  } else {
    title = ks_cut(job, title, room - taken, 1);
    ks_text_printf(&to->out, "%s", mark);
    ks_paint(to, KS_BOLD, ks_slice_of(title));
    ks_text_printf(&to->out, "%*s%s\n",
                   outcome ? (int)(room - ks_width(title) - ks_width(outcome)) : 0, "",
                   outcome ? outcome : "");
  }
  ks_add_prose(to, INDENT, whole ? summary : fit_summary(job, summary), NULL);
  if (ks_is_long_command(how))
    ks_add_prose(to, INDENT, "Run the first command under \"" KS_DIG_FURTHER "\".", NULL);
  else if (ks_is_command(how) && !whole)
    ks_add_command(to, INDENT, how, false);
  else
    ks_add_prose(to, INDENT, whole ? how : fit_how(job, how), NULL);
}

// What was only seen has no title. Its details, which follow a colon, go before any of its advice.
static const char *fit_finding(ks_job *job, const char *summary, const char *advice) {
  const char *text = NULL;
  // A name may be of any length, and hold any number of pauses.
  summary = ks_cut(job, summary, 2 * FINDING_LINES * KS_ITEM_WIDTH, 0.5);
  advice = ks_cut(job, advice, 2 * FINDING_LINES * KS_ITEM_WIDTH, 0.5);
  for (const char *said = advice; said; said = ks_drop_last(job, said, KS_AT_SENTENCE)) {
    for (const char *seen = summary; seen;
         seen = ks_drop_last(job, seen, strstr(seen, ": ") ? KS_AT_COMMA : KS_AT_SEMICOLON)) {
      text = ks_format(job, "%s %s%s", seen, said, said == advice ? "" : " " MORE);
      if (!text || ks_count_lines(text, KS_ITEM_WIDTH) <= FINDING_LINES) return text;
    }
  }
  return text;
}

void ks_add_plan(ks_screen *to, const ks_block *plan) {
  ks_job *job = to->out.job;
  ks_add_gap(to);
  for (size_t row = 0; row < plan->rows; row++) {
    const char *mark = ks_format(job, "%zu. ", row + 1);
    if (mark && ks_block_text(plan, row, "title"))
      add_fix(to, plan, row, mark);
    else
      ks_add_prose(to, mark,
                   to->style.markdown
                       ? ks_block_sentence(plan, row)
                       : fit_finding(job, ks_one_line(job, ks_block_text(plan, row, "summary")),
                                     ks_one_line(job, ks_block_text(plan, row, "how"))),
                   NULL);
  }
}
