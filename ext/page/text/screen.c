// A document as text for a terminal, or as Markdown.
#include <string.h>

#include "findings/rule.h"
#include "page/draw.h"
#include "page/text/measure.h"
#include "page/text/table.h"

enum {
  PROSE_WIDTH = 100,  // longer lines are hard to read, and a pipe has no width of its own
  LEAST_WIDTH = 20,
  TOPIC_WIDTH = 11,
  BETWEEN_TABLES = 4,
  LEAST_HALF = 36,          // for two tables side by side
  LEAST_KEY_PER_10000 = 5,  // a smaller part of a bar is not named
};

#define BOLD "1"
#define YELLOW "33"

typedef struct {
  ks_text out;
  ks_text_style style;
  size_t prose_width, table_width;
  size_t extra_rows;  // than its fewest, of a table that fills the screen
  bool cuts_lists;
} screen;

static void paint(screen *to, const char *code, ks_slice text) {
  bool paints = code && to->style.colour && text.size;
  if (paints) ks_text_printf(&to->out, "\x1b[%sm", code);
  ks_text_add(&to->out, text.bytes, text.size);
  if (paints) ks_text_printf(&to->out, "\x1b[0m");
}

static void add_gap(screen *to) {
  if (to->out.size) ks_text_add(&to->out, "\n", 1);
}

// `mark` opens the first line, and the others are indented as far.
static void add_prose(screen *to, const char *mark, const char *text, const char *code,
                      bool first_line_only) {
  if (!mark) return;
  text = ks_one_line(to->out.job, text);
  ks_text_printf(&to->out, "%s", mark);
  if (to->style.markdown) {
    const char *stars = code && strcmp(code, BOLD) == 0 ? "**" : "";
    ks_text_printf(&to->out, "%s", stars);
    ks_add_markdown_text(&to->out, text);
    ks_text_printf(&to->out, "%s\n", stars);
    return;
  }
  size_t indent = strlen(mark),
         room = to->prose_width - KS_MIN(indent + first_line_only, to->prose_width - 1);
  paint(to, code, ks_take_line(&text, room, false));
  while (*text && !first_line_only) {
    ks_text_printf(&to->out, "\n%*s", (int)indent, "");
    paint(to, code, ks_take_line(&text, room, false));
  }
  ks_text_printf(&to->out, *text ? KS_ELLIPSIS "\n" : "\n");
}

static bool is_remark(const ks_block *block) {
  return block && (block->kind == KS_REMARK || block->kind == KS_ALERT);
}

static void add_remarks(screen *to, const ks_block *block, const ks_block *last) {
  if (!is_remark(last)) add_gap(to);
  for (size_t row = 0; row < block->rows; row++) {
    bool repeats = row || (is_remark(last) && strcmp(last->title, block->title) == 0);
    const char *mark = to->style.markdown ? ks_format(to->out.job, "- **%s:** ", block->title)
                                          : ks_format(to->out.job, "%-*s ", TOPIC_WIDTH - 1,
                                                      repeats ? "" : block->title);
    add_prose(to, mark, ks_block_sentence(block, row), block->kind == KS_ALERT ? YELLOW : NULL,
              false);
  }
}

static void add_sentences(screen *to, const ks_block *block) {
  bool is_list = block->kind == KS_LIST, cuts = to->cuts_lists && block->short_title;
  if (block->title) {
    add_gap(to);
    add_prose(to, "", cuts ? block->short_title : block->title, BOLD, false);
  }
  for (size_t row = 0; row < block->rows; row++) {
    const char *text = ks_block_sentence(block, row);
    if (!*text) continue;
    if (!is_list || (!row && to->style.markdown)) add_gap(to);
    add_prose(to, is_list ? "- " : "", text, block->kind == KS_HEADLINE ? BOLD : NULL, cuts);
  }
}

// A shell line, continued with backslashes so that it can be pasted. A quoted word stays whole.
static void add_command(screen *to, const char *command) {
  size_t used = 0;
  for (const char *word = ks_one_line(to->out.job, command), *end; *word;
       word = end + (*end != 0)) {
    bool quoted = false;
    for (end = word; *end && (quoted || *end != ' '); end++) {
      if (*end == '\\' && !quoted && end[1])
        end++;
      else
        quoted ^= *end == '\'';
    }
    size_t width = ks_slice_width((ks_slice){word, (size_t)(end - word)});
    bool fits = used && used + 1 + width + (*end ? 2 : 0) <= to->prose_width;
    ks_text_printf(&to->out, "%s%.*s",
                   fits   ? " "
                   : used ? " \\\n   "
                          : "   ",
                   (int)(end - word), word);
    used = (fits ? used + 1 : 3) + width;
  }
  ks_text_add(&to->out, "\n", 1);
}

// A title with its outcome at the right, a summary of one line, and how.
static void add_fix(screen *to, const ks_block *plan, size_t row, const char *mark) {
  ks_job *job = to->out.job;
  const char *title = ks_one_line(job, ks_block_text(plan, row, "title")),
             *outcome = ks_block_text(plan, row, "outcome"),
             *summary = ks_block_text(plan, row, "summary"), *how = ks_block_text(plan, row, "how");
  size_t room = to->prose_width - strlen(mark), taken = outcome ? ks_width(outcome) + 2 : 0;
  if (to->style.markdown || room < taken + LEAST_HALF) {
    add_prose(to, mark,
              ks_format(job, "%s%s%s.", title, outcome ? ": " : "", outcome ? outcome : ""), BOLD,
              false);
    add_prose(to, "   ", summary, NULL, false);
  } else {
    title = ks_cut(job, title, room - taken, 1);
    ks_text_printf(&to->out, "%s", mark);
    paint(to, BOLD, ks_slice_of(title));
    ks_text_printf(&to->out, "%*s%s\n   %s\n",
                   outcome ? (int)(room - ks_width(title) - ks_width(outcome)) : 0, "",
                   outcome ? outcome : "", ks_cut(job, ks_one_line(job, summary), room, 0.75));
  }
  if (!to->style.markdown && strstr(how, "YOUR_PROGRAM"))
    add_command(to, how);
  else
    add_prose(to, "   ", how, NULL, false);
}

static void add_plan(screen *to, const ks_block *plan) {
  add_gap(to);
  for (size_t row = 0; row < plan->rows; row++) {
    const char *mark = ks_format(to->out.job, "%zu. ", row + 1);
    if (mark && ks_block_text(plan, row, "title"))
      add_fix(to, plan, row, mark);
    else
      add_prose(to, mark, ks_block_sentence(plan, row), NULL, false);
  }
}

// The shades tell the parts apart without colour.
static void add_shade(screen *to, size_t part, long count) {
  static const char *const shades[][2] = {{"█", "34"}, {"▓", "35"}, {"▒", YELLOW}, {"░", "2"}};
  ks_text run = {.job = to->out.job};
  while (count-- > 0) ks_text_printf(&run, "%s", shades[part % KS_COUNT(shades)][0]);
  paint(to, shades[part % KS_COUNT(shades)][1], (ks_slice){run.bytes, run.size});
}

static void add_stack(screen *to, const ks_block *stack, const ks_block *last) {
  const char *fence = to->style.markdown ? "```\n" : "";
  size_t room = to->prose_width - TOPIC_WIDTH, used = room;
  if (*fence || !is_remark(last)) add_gap(to);
  ks_text_printf(&to->out, "%s%-*s", fence, TOPIC_WIDTH, stack->title);
  double reach = 0;
  for (size_t row = 0; row < stack->rows; row++) {
    long start = lround(reach);
    add_shade(
        to, row,
        lround(reach += (double)room * ks_block_number(stack, row, "share_pct") / 100) - start);
  }
  for (size_t row = 0; row < stack->rows; row++) {
    const char *name = ks_one_line(to->out.job, ks_block_text(stack, row, "name"));
    double share = ks_block_number(stack, row, "share_pct");
    const char *key =
        ks_format(to->out.job, " %s %s (%s)", strncmp(name, "exposed ", 8) ? name : name + 8,
                  KS_NS(ks_block_number(stack, row, "time_ns")), KS_PERCENT(share, 100));
    if (!key || 100 * share < LEAST_KEY_PER_10000) continue;
    bool fits = (used += 3 + ks_width(key)) <= room;
    if (!fits) used = 1 + ks_width(key);
    ks_text_printf(&to->out, "%s%*s", fits ? "" : "\n", fits ? 2 : TOPIC_WIDTH, "");
    add_shade(to, row, 1);
    ks_text_printf(&to->out, "%s", key);
  }
  ks_text_printf(&to->out, "\n%s", fence);
}

static void add_table(screen *to, const ks_block *table) {
  size_t rows =
      table->fewest_rows ? KS_MIN(table->rows, table->fewest_rows + to->extra_rows) : table->rows;
  const char *title = table->kind == KS_TABLE ? table->title : NULL;
  double share = rows ? ks_block_number(table, rows - 1, "cum_share_pct") : NAN;
  if (title && (rows < table->rows || table->cut_short) && !isnan(share))
    title = ks_format(to->out.job, "%s, of which these %zu take %s%%", title, rows,
                      ks_format_real(share, 1).text);
  add_gap(to);
  if (title) add_prose(to, "", title, BOLD, false);
  if (title && to->style.markdown) add_gap(to);
  if (to->style.markdown)
    ks_add_markdown_table(&to->out, table, rows);
  else
    ks_add_table_lines(&to->out, table, rows, to->table_width, false);
  if (table->note) add_gap(to), add_prose(to, "", table->note, NULL, false);
}

static ks_slice take_row(const char **lines) {
  ks_slice line = {*lines, strcspn(*lines, "\n")};
  *lines += line.size + ((*lines)[line.size] != '\0');
  return line;
}

// Two small tables side by side. False where there is no second one, or no room.
static bool add_pair(screen *to, const ks_block *first) {
  const ks_block *second = first->next;
  size_t half = (to->table_width - BETWEEN_TABLES) / 2, edge = 0;
  KS_TRY(first->kind == KS_SHARES && second && second->kind == KS_SHARES && half >= LEAST_HALF &&
         !to->style.markdown);
  ks_text left = {.job = to->out.job}, right = {.job = to->out.job};
  KS_TRY(ks_add_table_lines(&left, first, first->rows, half, true) && ks_text_finish(&left));
  for (const char *rest = left.bytes; *rest;) {
    size_t width = ks_slice_width(take_row(&rest)) + BETWEEN_TABLES;
    edge = KS_MAX(edge, width);
  }
  KS_TRY(ks_add_table_lines(&right, second, second->rows, to->table_width - edge, true) &&
         ks_text_finish(&right));
  add_gap(to);
  for (const char *a = left.bytes, *b = right.bytes; *a || *b;) {
    ks_slice own = take_row(&a), other = take_row(&b);
    ks_text_printf(&to->out, "%.*s%*s%.*s\n", (int)own.size, own.bytes,
                   other.size ? (int)(edge - ks_slice_width(own)) : 0, "", (int)other.size,
                   other.bytes);
  }
  return true;
}

// Returns the number of lines.
static size_t draw(screen *to, const ks_document *document) {
  to->out.size = 0;
  for (const ks_block *block = document->first, *last = NULL; block; block = block->next) {
    if (!block->rows && !(block->is_query && block->kind == KS_TABLE)) continue;
    if (is_remark(block))
      add_remarks(to, block, last);
    else if (block->kind == KS_STACK)
      add_stack(to, block, last);
    else if (block->kind == KS_PLAN)
      add_plan(to, block);
    else if (add_pair(to, block))
      block = block->next;
    else
      (block->kind == KS_TABLE || block->kind == KS_SHARES ? add_table : add_sentences)(to, block);
    last = block;
  }
  size_t lines = 0;
  for (size_t i = 0; i < to->out.size; i++) lines += to->out.bytes[i] == '\n';
  return lines;
}

static void keep_to_ascii(ks_text *text) {
  static const char drawing[] = "─…█▉▊▋▌▍▎▏▓▒░→", stand_ins[] = "-~#####|||=+.>";
  size_t kept = 0;
  for (size_t at = 0; at < text->size; at++, kept++) {
    size_t found = 0;
    while (found < strlen(stand_ins) && strncmp(text->bytes + at, drawing + 3 * found, 3) != 0)
      found++;
    text->bytes[kept] = stand_ins[found] ? (at += 2, stand_ins[found]) : text->bytes[at];
  }
  text->size = kept;
}

const char *ks_draw_text(const ks_document *document, ks_text_style style) {
  size_t width = style.width && !style.markdown ? KS_MAX(style.width, LEAST_WIDTH)
                 : document->most_lines         ? PROSE_WIDTH
                                                : SIZE_MAX;
  screen to = {.out = {.job = document->job},
               .style = style,
               .prose_width = KS_MIN(width, PROSE_WIDTH),
               .table_width = width};
  size_t lines = draw(&to, document);
  if (document->most_lines) {
    to.cuts_lists = lines > document->most_lines && !style.markdown;
    if (to.cuts_lists) lines = draw(&to, document);
    // More rows can cost more than a line each, where the table is split.
    for (to.extra_rows = document->most_lines - KS_MIN(lines, document->most_lines);
         draw(&to, document) > document->most_lines && to.extra_rows;)
      to.extra_rows--;
  }
  if (style.ascii) keep_to_ascii(&to.out);
  return ks_text_finish(&to.out);
}
