#include "page/text/prose.h"

#include <string.h>

#include "page/text/measure.h"
#include "page/text/table.h"

enum { CONTINUED_INDENT = 2 };

void ks_paint(ks_screen *to, const char *code, ks_slice text) {
  bool paints = code && to->style.colour && text.size;
  if (paints) ks_text_printf(&to->out, "\x1b[%sm", code);
  ks_text_add(&to->out, text.bytes, text.size);
  if (paints) ks_text_printf(&to->out, "\x1b[0m");
}

void ks_add_gap(ks_screen *to) {
  if (to->out.size) ks_text_add(&to->out, "\n", 1);
}

void ks_add_prose(ks_screen *to, const char *mark, const char *text, const char *code) {
  if (!mark) return;
  text = ks_one_line(to->out.job, text);
  ks_text_printf(&to->out, "%s", mark);
  if (to->style.markdown) {
    const char *stars = code && strcmp(code, KS_BOLD) == 0 ? "**" : "";
    ks_text_printf(&to->out, "%s", stars);
    ks_add_markdown_text(&to->out, text);
    ks_text_printf(&to->out, "%s\n", stars);
    return;
  }
  size_t indent = strlen(mark), room = to->prose_width - KS_MIN(indent, to->prose_width - 1);
  ks_paint(to, code, ks_take_line(&text, room, false));
  while (*text) {
    ks_text_printf(&to->out, "\n%*s", (int)indent, "");
    ks_paint(to, code, ks_take_line(&text, room, false));
  }
  ks_text_add(&to->out, "\n", 1);
}

static bool opens_clause(const char *text) {
  return *text == '-' || *text == '"' || strncmp(text, "WHERE ", 6) == 0 ||
         strncmp(text, "FROM ", 5) == 0;
}

// The space at which a line of `room` ends: never in single quotes, and best before an option or a
// clause. Where one plain word is longer than a line, a place inside it. NULL for none.
static const char *find_break(const char *line, size_t room) {
  const char *any = NULL, *best = NULL;
  bool quoted = false, is_plain = true;
  size_t used = 0;
  for (const char *at = line; *at && (used <= room || !any); at++) {
    if (*at == ' ' && !quoted && at[1] == '"' && ks_width(at) < room) return at;  // a whole query
    if (*at == ' ' && !quoted) any = at, best = opens_clause(at + 1) && used > room / 3 ? at : best;
    is_plain &= !strchr("\\'\" ", *at) && (unsigned char)*at < 0x80;
    if (is_plain && used == room + 1) return at;
    if (*at == '\\' && !quoted && at[1])
      at++, used++;
    else
      quoted ^= *at == '\'';
    if ((*at & 0xC0) != 0x80) used += ks_slice_width((ks_slice){at, 1});
  }
  return best ? best : any;
}

void ks_add_command(ks_screen *to, const char *indent, const char *command, bool is_sql) {
  command = ks_one_line(to->out.job, command);
  ks_text_printf(&to->out, "%s", indent);
  for (size_t used = strlen(indent); !to->style.markdown;) {
    size_t room = to->table_width - used;
    const char *end = ks_width(command) > room ? find_break(command, room - 2) : NULL;
    if (!end || (is_sql && *end != ' ')) break;
    used = *end == ' ' ? strlen(indent) + CONTINUED_INDENT : 0;
    ks_text_printf(&to->out, "%.*s%s\n%*s", (int)(end - command), command,
                   is_sql ? ""
                   : used ? " \\"
                          : "\\",
                   (int)used, "");
    command = end + (*end == ' ');
  }
  ks_text_printf(&to->out, "%s\n", command);
}

size_t ks_count_lines(const char *text, size_t width) {
  size_t count = 0;
  for (; *text; count++) ks_take_line(&text, width, false);
  return count;
}

const char *ks_drop_last(ks_job *job, const char *text, ks_pause pause) {
  static const char marks[] = ".;:,";
  const char *last = NULL;
  size_t depth = 0;
  bool quoted = false, in_name = false;
  for (const char *at = text; *at; at++) {
    if (*at == '"') quoted = !quoted;
    if (*at == '\'' && (in_name || (at > text && at[-1] == ' '))) in_name = !in_name;
    if (strchr("(<[", *at)) depth++;
    if (strchr(")>]", *at) && depth) depth--;
    if (depth || quoted || in_name || at[1] != ' ' || at == text) continue;
    if (memchr(marks, *at, pause + 1) || (*at == '"' && at[-1] == '.')) last = at;
  }
  return last ? ks_format(job, "%.*s%c", (int)(last - text), text, *last == '"' ? '"' : '.') : NULL;
}

const char *ks_shorten(ks_job *job, const char *text, size_t width, ks_pause pause) {
  // Far more than fits need not be read again for each clause.
  enum { MOST_BYTES = 2000 };
  if (strlen(text) > MOST_BYTES) text = ks_cut(job, text, MOST_BYTES, 1);
  for (const char *less; ks_width(text) > width && (less = ks_drop_last(job, text, pause));)
    text = less;
  return text;
}
