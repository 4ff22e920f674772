#include "formats/perf/samples_reader.h"

// Lines after the first folded stack or frame that settle the kind of file.
enum { EVIDENCE = 1000 };

static const char expected[] =
    "the output of perf script with ip and sym, of perf report --stdio, or folded stacks";

typedef bool reader(ks_perf_tally *tally);

// Any "words 42" could be a folded stack, so such a file is known by most of its lines. Frames are
// those of samples with no time only if no time follows.
static bool choose_reader(ks_lines *lines, reader **read) {
  int64_t first_stack = 0, first_frame = 0, votes = 0;
  *read = NULL;
  for (ks_slice line, frames, count; !*read && ks_lines_next(lines, &line);) {
    if (ks_perf_is_report_header(line)) *read = ks_perf_read_report;
    if (ks_perf_is_script_sample(line)) *read = ks_perf_read_script;
    if (!ks_slice_trim(line).size || line.bytes[0] == '#') continue;
    if (!first_frame && ks_perf_is_untimed_script(line)) first_frame = lines->number;
    if (first_frame && lines->number - first_frame >= EVIDENCE) break;
    bool folded = ks_perf_split_folded(line, &frames, &count);
    if (folded && !first_stack && ks_slice_find(frames, ";")) first_stack = lines->number;
    if (first_stack) votes += folded ? 1 : -1;
    if (first_stack && lines->number - first_stack >= EVIDENCE) {
      if (votes > 0) break;
      first_stack = votes = 0;
    }
  }
  if (!*read && first_stack && votes >= 0) *read = ks_perf_read_folded;
  if (!*read && first_frame) *read = ks_perf_read_untimed_script;
  lines->recognised = *read != NULL;
  return ks_lines_finish(lines) && *read;
}

static bool explain_no_rows(ks_perf_tally *tally) {
  if (tally->lines.unterminated && !tally->commands.all.count)
    return ks_fail(tally->job, "it holds no samples%s", ks_lines_cut_note(&tally->lines));
  if (!tally->command || !tally->samples->events.count)
    return ks_fail(tally->job, "it holds no samples; record for longer, or with a higher -F");
  if (!tally->commands.all.count)
    return ks_fail(tally->job, "it names no commands; leave out the command argument");
  ks_text list = {.job = tally->job};
  for (size_t i = 0; i < tally->commands.all.count; i++)
    ks_text_list(&list, ks_strings_at(&tally->commands, i));
  const char *commands = ks_text_finish(&list);
  return commands && ks_fail(tally->job, "no command '%s'; its commands are: %s",
                             ks_excerpt_of(ks_slice_of(tally->command)).text, commands);
}

bool ks_perf_samples_read(ks_job *job, const ks_input *input, const char *command,
                          ks_hotspots *samples) {
  *samples = ks_hotspots_make(job);
  ks_perf_tally tally = {.job = job,
                         .samples = samples,
                         .event_names = ks_strings_make(job),
                         .command = command,
                         .commands = ks_strings_make(job)};
  reader *read;
  KS_TRY(ks_lines_open(&tally.lines, job, input, expected) && choose_reader(&tally.lines, &read));
  KS_TRY(ks_lines_open(&tally.lines, job, input, expected));
  tally.lines.recognised = true;
  KS_TRY(read(&tally) && ks_lines_finish(&tally.lines));
  return samples->spots.count || explain_no_rows(&tally);
}
