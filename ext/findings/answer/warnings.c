// Warnings: those that put the answer in doubt under the headline, and the others last.
#include "findings/answer/answer.h"

enum { MOST_ALERTS = 3 };

// A kind that is not listed is grave.
static bool is_grave(const ks_overview *overview, const ks_warning *warning) {
  ks_slice kind = {warning->kind, strlen(warning->kind)};
  if (ks_list_find("dropped_events, bad_timestamps", kind) >= 0)
    return warning->count > warning->files &&
           100 * (double)warning->count >= (double)overview->views.kernels.seen.possible;
  return ks_list_find("no_api_row, unclosed_ranges, unpaired_collectives, whole_graphs, "
                      "stream_overlap, " KS_PASSED_OVER,
                      kind) < 0;
}

static void say_place(ks_text *text, const ks_warning *warning, const char *file) {
  ks_text_printf(text, "%s%s%s (%" PRId64 ")", file ? file : "", file ? ": " : "", warning->kind,
                 warning->count);
}

static void say_message(ks_text *text, const ks_warning *warning) {
  ks_text_printf(text, ": %s", warning->message);
  if (warning->files > 1)
    ks_text_printf(text, " (Likewise in %s.)",
                   ks_say_count(text->job, warning->files - 1, "other file", "other files"));
}

// `more` are of its kind, and not shown.
static bool add_warning(ks_block *block, const ks_overview *overview, const ks_warning *warning,
                        size_t more) {
  ks_text text = {.job = overview->job};
  bool names_file = warning->file && ks_overview_files(overview)->count > 1;
  say_place(&text, warning, names_file ? ks_base_name(warning->file) : NULL);
  say_message(&text, warning);
  if (more) ks_text_printf(&text, " (profile_warnings has %zu more.)", more);
  return KS_ADD_ROW(block, ks_text_finish(&text), warning->kind, warning->count);
}

static bool mention_kinds(ks_block *block) {
  KS_TRY(block);
  ks_text kinds = {.job = block->job};
  for (size_t row = 0; row < block->rows; row++)
    ks_text_printf(&kinds, "%s%s (%.0f)", row ? ", " : "", ks_block_text(block, row, "kind"),
                   ks_block_number(block, row, "count"));
  ks_text_printf(&kinds, ": see profile_warnings.");
  return (block->mention = ks_text_finish(&kinds)) != NULL;
}

bool ks_answer_alerts(ks_answer *answer) {
  const ks_overview *overview = answer->overview;
  ks_block *block = KS_ADD_BLOCK(answer->document, KS_ALERT, "alerts", "text; kind, count",
                                 .title = "Warning", .rest = "profile_warnings");
  size_t count = 0;
  for (const ks_warning *one = overview->warnings.items; one < KS_END(&overview->warnings); one++) {
    if (is_grave(overview, one) && count++ < MOST_ALERTS)
      KS_TRY(add_warning(block, overview, one, 0));
  }
  KS_TRY(mention_kinds(block));
  return count <= MOST_ALERTS ||
         KS_ADD_ROW(block, ks_format(overview->job, "profile_warnings has %zu more like these.",
                                     count - MOST_ALERTS));
}

bool ks_answer_passed_over(ks_answer *answer) {
  const ks_warnings *all = &answer->overview->warnings;
  for (const ks_warning *one = all->items; one < KS_END(all); one++) {
    if (strcmp(one->kind, KS_PASSED_OVER) == 0 && !answer->document->for_page)
      return ks_add_remark(answer->document, KS_PASSED_OVER, "Not read", one->message);
  }
  return true;
}

// The biggest of each kind.
bool ks_answer_warnings(ks_answer *answer) {
  if (answer->document->for_page) return true;
  const ks_overview *overview = answer->overview;
  if (answer->document->for_programs)
    return ks_add_warnings(answer->document, &overview->warnings, true);
  const ks_warning *all = overview->warnings.items, *end = KS_END(&overview->warnings);
  ks_block *list = KS_ADD_BLOCK(answer->document, KS_LIST, "warnings", "text; kind, count",
                                .title = "Warnings", .rest = "profile_warnings");
  ks_strings kinds = ks_strings_make(overview->job);
  for (const ks_warning *first = all, *biggest; first < end; first++) {
    size_t number, more = 0;
    if (is_grave(overview, first) || strcmp(first->kind, KS_PASSED_OVER) == 0 ||
        ks_strings_find(&kinds, first->kind, strlen(first->kind), &number))
      continue;
    for (const ks_warning *other = (biggest = first) + 1; other < end; other++) {
      if (strcmp(other->kind, first->kind) != 0 || is_grave(overview, other)) continue;
      more++;
      if (other->count > biggest->count) biggest = other;
    }
    KS_TRY(ks_strings_add(&kinds, first->kind, strlen(first->kind), &number) &&
           add_warning(list, overview, biggest, more));
  }
  return mention_kinds(list);
}

static bool add_rows(ks_document *document, const ks_warnings *warnings) {
  ks_block *table =
      KS_ADD_BLOCK(document, KS_TABLE, "warnings", "kind, count, message, file, files");
  for (const ks_warning *one = warnings->items; one < KS_END(warnings); one++)
    KS_TRY(
        KS_ADD_ROW(table, one->kind, one->count, one->message, one->file, KS_MAX(one->files, 1)));
  return table;
}

bool ks_add_warnings(ks_document *document, const ks_warnings *warnings, bool names_files) {
  if (document->for_programs) return add_rows(document, warnings);
  ks_job *job = document->job;
  ks_strings messages = ks_strings_make(job);
  ks_text *places = ks_alloc(job, warnings->count, sizeof *places);
  KS_TRY(places);
  for (const ks_warning *warning = warnings->items; warning < KS_END(warnings); warning++) {
    ks_text message = {.job = job}, place = {.job = job};
    size_t number;
    say_message(&message, warning);
    say_place(&place, warning, names_files ? warning->file : NULL);
    KS_TRY(ks_job_ok(job) && ks_strings_add(&messages, message.bytes, message.size, &number));
    ks_text *known = &places[number];
    if (!known->size) *known = place;
    if (strcmp(known->bytes, place.bytes) != 0) ks_text_printf(known, " and %s", place.bytes);
  }
  ks_block *list = KS_ADD_BLOCK(document, KS_LIST, "warnings", "text", .title = "Warnings");
  for (size_t i = 0; i < messages.all.count; i++)
    KS_TRY(KS_ADD_ROW(list, ks_format(job, "%s%s", places[i].bytes, ks_strings_at(&messages, i))));
  return list;
}
