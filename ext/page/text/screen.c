// A document as text for a terminal, or as Markdown.
#include <string.h>

#include "findings/rule.h"
#include "page/text/budget.h"
#include "page/text/measure.h"
#include "page/text/plan_lines.h"
#include "page/text/table.h"

enum {
  LEAST_WIDTH = 20,
  LEAST_BUDGETED_WIDTH = 60,  // a narrower screen shows as much, in more lines
  TOPIC_WIDTH = 11,
  BETWEEN_TABLES = 4,
  LEAST_HALF = 36,          // for two tables side by side
  LEAST_KEY_PER_10000 = 5,  // a smaller part of a bar is not named
  SHORTENED_ROWS = 3,
};

// A block, and how much of it is shown.
typedef struct {
  const ks_block *block;
  ks_form form;
} piece;

static bool is_remark(piece own) {
  return own.block &&
         (own.block->kind == KS_REMARK || own.block->kind == KS_ALERT || own.form == KS_MENTIONED);
}

static void add_remark(ks_screen *to, const char *topic, bool repeats, const char *text,
                       const char *code) {
  ks_add_prose(to,
               to->style.markdown
                   ? ks_format(to->out.job, "- **%s:** ", topic)
                   : ks_format(to->out.job, "%-*s ", TOPIC_WIDTH - 1, repeats ? "" : topic),
               text, code);
}

// "attention 88 %, gemm 6.1 %, elementwise 3.3 % of kernel time."
static const char *mention_shares(const ks_screen *to, const ks_block *table) {
  ks_text text = {.job = to->out.job};
  size_t room = to->prose_width - TOPIC_WIDTH, ending = strlen(table->title) + 2;
  for (size_t row = 0; row < table->rows; row++) {
    const char *name = ks_one_line(text.job, ks_block_text(table, row, "name")),
               *item = ks_format(text.job, "%s%s %s", row ? ", " : "",
                                 ks_cut(text.job, name, room / 2, 0.5),
                                 KS_PERCENT(ks_block_number(table, row, "share_pct"), 100));
    if (!item || (row && (*name == '(' ||
                          ks_width(text.bytes ? text.bytes : "") + ks_width(item) + ending > room)))
      break;
    ks_text_printf(&text, "%s", item);
  }
  ks_text_printf(&text, " %c%s.", *table->title | 0x20, table->title + 1);
  return ks_text_finish(&text);
}

static void add_remarks(ks_screen *to, piece own, piece last) {
  const ks_block *block = own.block;
  ks_job *job = to->out.job;
  const char *code = block->kind == KS_ALERT ? KS_YELLOW : NULL;
  if (!is_remark(last)) ks_add_gap(to);
  if (own.form == KS_MENTIONED) {
    bool is_shares = block->kind == KS_SHARES;
    add_remark(to, is_shares ? block->all.items->heading : block->title, false,
               is_shares ? mention_shares(to, block) : block->mention, code);
    return;
  }
  for (size_t row = 0; row < block->rows; row++) {
    const char *whole = ks_one_line(job, ks_block_sentence(block, row)), *text = whole;
    if (own.form == KS_SHORTENED)
      text = ks_shorten(job, text, to->prose_width - TOPIC_WIDTH,
                        block->rest ? KS_AT_SENTENCE : KS_AT_SEMICOLON);
    if (text != whole && block->rest) text = ks_format(job, "%s See %s.", text, block->rest);
    add_remark(to, block->title,
               row || (is_remark(last) && strcmp(last.block->title, block->title) == 0), text,
               code);
  }
}

// Where it takes two lines, its last sentence is best on its own.
static void add_headline(ks_screen *to, const char *text) {
  text = ks_one_line(to->out.job, text);
  const char *first = ks_drop_last(to->out.job, text, KS_AT_SENTENCE);
  ks_add_gap(to);
  if (first && !to->style.markdown &&
      ks_count_lines(text, to->prose_width) ==
          ks_count_lines(first, to->prose_width) +
              ks_count_lines(text + strlen(first) + 1, to->prose_width)) {
    ks_add_prose(to, "", first, KS_BOLD);
    text += strlen(first) + 1;
  }
  ks_add_prose(to, "", text, KS_BOLD);
}

static void add_sentences(ks_screen *to, piece own) {
  const ks_block *block = own.block;
  ks_job *job = to->out.job;
  bool is_list = block->kind == KS_LIST, shortens = own.form == KS_SHORTENED;
  if (block->title) {
    ks_add_gap(to);
    ks_add_prose(
        to, "",
        shortens ? ks_format(job, "%s (in full in %s)", block->title, block->rest) : block->title,
        KS_BOLD);
  }
  for (size_t row = 0; row < (shortens ? KS_MIN(block->rows, 2 * SHORTENED_ROWS) : block->rows);
       row++) {
    const char *text = ks_block_sentence(block, row);
    if (!*text) continue;
    if (block->kind == KS_HEADLINE) {
      add_headline(to, text);
      continue;
    }
    if (!is_list || (!row && to->style.markdown)) ks_add_gap(to);
    if (shortens)
      text = ks_shorten(job, ks_one_line(job, text), to->prose_width - 2, KS_AT_SENTENCE);
    ks_add_prose(to, is_list ? "- " : "", text, NULL);
  }
}

static void add_commands(ks_screen *to, piece own) {
  const ks_block *block = own.block;
  size_t rows = own.form == KS_SHORTENED ? KS_MIN(block->rows, block->fewest_rows) : block->rows;
  ks_add_gap(to);
  ks_add_prose(to, "", block->title, KS_BOLD);
  if (to->style.markdown) ks_add_gap(to);
  for (size_t row = 0; row < rows; row++) {
    const char *command = ks_block_sentence(block, row);
    ks_add_command(to, to->style.markdown ? "    " : "  ", command,
                   *command && command[strlen(command) - 1] == ';');
  }
}

// The shades tell the parts apart without colour.
static void add_shade(ks_screen *to, size_t part, long count) {
  static const char *const shades[][2] = {{"█", "34"}, {"▓", "35"}, {"▒", KS_YELLOW}, {"░", "2"}};
  ks_text run = {.job = to->out.job};
  while (count-- > 0) ks_text_printf(&run, "%s", shades[part % KS_COUNT(shades)][0]);
  ks_paint(to, shades[part % KS_COUNT(shades)][1], (ks_slice){run.bytes, run.size});
}

static void add_stack(ks_screen *to, const ks_block *stack, piece last) {
  const char *fence = to->style.markdown ? "```\n" : "";
  size_t room = to->prose_width - TOPIC_WIDTH, used = room;
  if (*fence || !is_remark(last)) ks_add_gap(to);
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

static void add_table(ks_screen *to, piece own, size_t extra_rows) {
  const ks_block *table = own.block;
  size_t fewest = own.form == KS_SHORTENED ? SHORTENED_ROWS : table->fewest_rows,
         rows = fewest ? KS_MIN(table->rows, fewest + extra_rows) : table->rows,
         hidden = table->rows - rows + table->hidden_rows;
  const char *title = table->kind == KS_TABLE ? table->title : NULL,
             *note = table->rest ? ks_say_hidden_rows(table, hidden) : table->note;
  double share = rows ? ks_block_number(table, rows - 1, "cum_share_pct") : NAN;
  if (title && hidden && !table->rest && !isnan(share))
    title = ks_format(to->out.job, "%s, of which these %zu take %s%%", title, rows,
                      ks_format_real(share, 1).text);
  ks_add_gap(to);
  if (title) ks_add_prose(to, "", title, KS_BOLD);
  if (title && to->style.markdown) ks_add_gap(to);
  if (to->style.markdown)
    ks_add_markdown_table(&to->out, table, rows);
  else
    ks_add_table_lines(&to->out, table, rows, to->table_width, false);
  if (note) ks_add_gap(to), ks_add_prose(to, "", note, NULL);
}

static ks_slice take_row(const char **lines) {
  ks_slice line = {*lines, strcspn(*lines, "\n")};
  *lines += line.size + ((*lines)[line.size] != '\0');
  return line;
}

// Two small tables side by side. False where there is no second one, or no room.
static bool add_pair(ks_screen *to, const ks_block *first) {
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
  ks_add_gap(to);
  for (const char *a = left.bytes, *b = right.bytes; *a || *b;) {
    ks_slice own = take_row(&a), other = take_row(&b);
    ks_text_printf(&to->out, "%.*s%*s%.*s\n", (int)own.size, own.bytes,
                   other.size ? (int)(edge - ks_slice_width(own)) : 0, "", (int)other.size,
                   other.bytes);
  }
  return true;
}

static void draw(ks_screen *to, const ks_budget *budget) {
  size_t remarks = 0;
  piece last = {0};
  to->out.size = 0;
  for (const ks_block *block = budget->document->first; block; block = block->next) {
    piece own = {block, ks_shown_form(budget, block)};
    bool repeats = last.form == KS_SHORTENED && strcmp(last.block->key, block->key) == 0;
    if ((block->kind == KS_REMARK && (remarks++ >= budget->remarks || repeats)) ||
        own.form == KS_LEFT_OUT || (!block->rows && !(block->is_query && block->kind == KS_TABLE)))
      continue;
    if (is_remark(own))
      add_remarks(to, own, last);
    else if (block->kind == KS_STACK)
      add_stack(to, block, last);
    else if (block->kind == KS_PLAN)
      ks_add_plan(to, block);
    else if (block->kind == KS_COMMANDS)
      add_commands(to, own);
    else if (block->next && ks_shown_form(budget, block->next) == KS_WHOLE && add_pair(to, block))
      block = block->next;
    else if (block->kind == KS_TABLE || block->kind == KS_SHARES)
      add_table(to, own, budget->extra_rows);
    else
      add_sentences(to, own);
    last = own;
  }
}

// As a terminal shows them, which wraps a word that is longer than its lines.
static size_t count_lines(void *context, const ks_budget *budget) {
  ks_screen *to = context;
  size_t lines = 0;
  draw(to, budget);
  for (const char *rest = to->out.size ? ks_text_finish(&to->out) : NULL; rest && *rest;) {
    size_t width = ks_slice_width(take_row(&rest));
    lines += 1 + (width ? width - 1 : 0) / to->table_width;
  }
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

static ks_screen open_screen(ks_job *job, ks_text_style style, size_t width) {
  return (ks_screen){{.job = job}, style, KS_MIN(width, KS_PROSE_WIDTH), width};
}

char *ks_draw_text(const ks_document *document, ks_text_style style) {
  size_t width = style.width && !style.markdown ? KS_MAX(style.width, LEAST_WIDTH)
                 : document->pipe_width         ? document->pipe_width
                                                : SIZE_MAX;
  ks_screen to = open_screen(document->job, style, width),
            trial =
                open_screen(document->job, (ks_text_style){0}, KS_MAX(width, LEAST_BUDGETED_WIDTH));
  ks_budget budget = document->most_lines && !style.markdown
                         ? ks_budget_make(document, count_lines, &trial)
                         : ks_no_budget(document);
  draw(&to, &budget);
  if (style.ascii) keep_to_ascii(&to.out);
  return ks_text_finish(&to.out);
}
