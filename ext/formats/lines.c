#include "formats/lines.h"

#include "formats/slice.h"

enum { CHUNK = 1 << 16, MIB = 1 << 20 };

bool ks_lines_open(ks_lines *lines, ks_job *job, const ks_input *input, const char *expected) {
  *lines = (ks_lines){.job = job, .input = input, .expected = expected};
  ks_input_kind kind;
  KS_TRY(ks_input_sniff(job, input, &kind));
  if (kind != KS_INPUT_OTHER) return ks_input_refuse(job, input, expected);
  char head[2];
  size_t size = sizeof head;
  KS_TRY(input->read(job, input, 0, head, &size));
  lines->encoding = ks_encoding_by_mark(head, size);
  return KS_RESERVE(job, &lines->text, 1);
}

static bool refuse(const ks_lines *lines, const char *found) {
  const char *expected = ks_format(lines->job, "%s, but found %s", lines->expected, found);
  return expected && ks_input_refuse(lines->job, lines->input, expected);
}

// Reads a chunk to `out` as UTF-8.
static bool read_chunk(ks_lines *lines, char *out, size_t *written) {
  const ks_input *input = lines->input;
  bool wide = lines->encoding != KS_UTF8;
  // Half a character may be left from the chunk before.
  size_t size = CHUNK - lines->held_size;
  if (wide) KS_TRY(KS_RESERVE(lines->job, &lines->spare, CHUNK));
  char *raw = wide ? lines->spare.items : out;
  memcpy(raw, lines->held, lines->held_size);
  KS_TRY(input->read(lines->job, input, lines->offset, raw + lines->held_size, &size));
  lines->offset += size;
  size_t used = *written = size += lines->held_size;
  lines->ended = size < CHUNK;
  if (wide) *written = ks_utf16_decode(lines->encoding, raw, &used, lines->ended, out);
  lines->held_size = size - used;
  memcpy(lines->held, raw + used, lines->held_size);
  return true;
}

// \r\n, \r\r\n (converted twice) and the lone \r of a progress bar each end one line.
static size_t unify_line_ends(ks_lines *lines, char *bytes, size_t size) {
  char *in = bytes, *out = bytes, *end = bytes + size;
  while (in < end) {
    if (lines->after_return) {
      while (in < end && *in == '\r') in++;
      if (in == end) break;
      in += *in == '\n';
    }
    char *found = memchr(in, '\r', (size_t)(end - in));
    size_t run = (size_t)((found ? found : end) - in);
    if (out != in) memmove(out, in, run);
    in += run + (found != NULL);
    out += run;
    if (found) *out++ = '\n';
    lines->after_return = found != NULL;
  }
  return (size_t)(out - bytes);
}

static bool check_length(ks_lines *lines, size_t size) {
  if (size <= (size_t)KS_MAX_LINE_MIB * MIB) return true;
  if (!lines->recognised) return refuse(lines, "a line too long for that");
  lines->number++;
  return ks_lines_fail(lines, "longer than the limit of %d MiB", KS_MAX_LINE_MIB);
}

static bool refill(ks_lines *lines) {
  KS_TRY(ks_poll(lines->job));
  if (!lines->recognised && lines->offset > (uint64_t)KS_MAX_PREAMBLE_MIB * MIB) {
    const char *found = ks_format(lines->job, "none in the first %d MiB", KS_MAX_PREAMBLE_MIB);
    return found && refuse(lines, found);
  }
  size_t kept = lines->text.count - lines->start, added;
  KS_TRY(check_length(lines, kept));
  if (lines->start) memmove(lines->text.items, lines->text.items + lines->start, kept);
  lines->plain_from -= KS_MIN(lines->plain_from, lines->start);
  lines->start = 0;
  lines->text.count = lines->searched = kept;

  KS_TRY(KS_RESERVE(lines->job, &lines->text, CHUNK / 2 * 3 + 1));
  char *fresh = lines->text.items + kept;
  KS_TRY(read_chunk(lines, fresh, &added));
  added = unify_line_ends(lines, fresh, added);
  lines->text.count += added;
  if (!ks_is_plain(fresh, added)) lines->plain_from = lines->text.count;
  return true;
}

static bool clean(ks_lines *lines, ks_slice *line) {
  if (memchr(line->bytes, '\0', line->size)) {
    if (!lines->recognised)
      return refuse(lines, "binary data, or UTF-16 with no byte order mark; save text as UTF-8");
    return ks_lines_fail(lines, "%s",
                         "expected text, found NUL bytes; the file is damaged or mixes encodings");
  }
  KS_TRY(KS_RESERVE(lines->job, &lines->spare, line->size * 3 + 1));
  size_t size = ks_clean_text(line->bytes, line->size, lines->spare.items);
  lines->spare.items[size] = '\0';
  *line = (ks_slice){lines->spare.items, size};
  return true;
}

bool ks_lines_next(ks_lines *lines, ks_slice *line) {
  char *end;
  while (!(end = memchr(lines->text.items + lines->searched, '\n',
                        lines->text.count - lines->searched))) {
    if (lines->ended) {
      KS_TRY(lines->start < lines->text.count);
      lines->unterminated = true;
      end = lines->text.items + lines->text.count++;
      break;
    }
    KS_TRY(refill(lines));
  }
  const char *start = lines->text.items + lines->start;
  bool plain = lines->start >= lines->plain_from;
  *end = '\0';
  *line = (ks_slice){start, (size_t)(end - start)};
  KS_TRY(check_length(lines, line->size));
  lines->searched = lines->start += line->size + 1;
  lines->number++;
  return plain || ks_is_plain(line->bytes, line->size) || clean(lines, line);
}

bool ks_lines_finish(ks_lines *lines) {
  KS_TRY(ks_job_ok(lines->job));
  return lines->recognised || ks_input_refuse(lines->job, lines->input, lines->expected);
}

ks_excerpt ks_excerpt_of(ks_slice text) {
  ks_excerpt excerpt = {""};
  size_t size = KS_MIN(text.size, sizeof excerpt.text - sizeof "...");
  while (size && size < text.size && (text.bytes[size] & 0xC0) == 0x80) size--;
  if (size) memcpy(excerpt.text, text.bytes, size);
  if (size < text.size) memcpy(excerpt.text + size, "...", sizeof "...");
  return excerpt;
}

bool ks_lines_expected(const ks_lines *lines, const char *what, ks_slice found) {
  const char *cut = ks_lines_cut_note(lines);
  if (!found.size) return ks_lines_fail(lines, "expected %s, found nothing%s", what, cut);
  return ks_lines_fail(lines, "expected %s, found '%s'%s", what, ks_excerpt_of(found).text, cut);
}

bool ks_lines_fail_cut(const ks_lines *lines, ks_slice line) {
  enum { SHOWN = 40 };
  line = ks_slice_trim(line);
  size_t skipped = line.size - KS_MIN(line.size, SHOWN);
  while (skipped && (line.bytes[skipped] & 0xC0) == 0x80) skipped--;
  return ks_lines_fail(lines,
                       "the file seems cut short, in a line that ends '%s'; copy it again or, if "
                       "it is whole, add a line end",
                       ks_excerpt_of(ks_slice_after(line, skipped)).text);
}

bool ks_lines_stop_in(const ks_lines *lines, ks_slice line, const char *text) {
  KS_TRY(lines->unterminated);
  line = ks_slice_trim(line);
  return line.size <= strlen(text) && memcmp(line.bytes, text, line.size) == 0;
}
