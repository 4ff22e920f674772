// The user's own code and modules that have most of the time, and where the host waits.
#include "findings/code.h"

#include "findings/answer/answer.h"

enum {
  MOST_NAMED = 3,
  LEAST_NAMED_PCT = 5,
  LEAST_OWNED_PCT = 25,  // of the time; less says little of where it goes
  ONLY_OWNER_PCT = 85,   // and so does one that launches nearly all
  MOSTLY_IDLE_PCT = 50,
  LINE_BYTES = 86,  // beside a remark's topic, on a screen of 100 columns
  LEAST_WAIT_PCT = 2,
};

static bool add_owners(ks_answer *answer, ks_dimension by, const char *key, const char *topic,
                       size_t lines) {
  const ks_overview *overview = answer->overview;
  ks_owned_times list;
  int64_t owned = 0;
  KS_TRY(ks_whose_list(&list, &overview->whose,
                       (ks_time_choice){.work = KS_ALL_WORK, .causes = KS_ALL_CAUSES}, by));
  for (size_t i = 0; i < list.owners.count; i++) owned += list.owners.items[i].time;
  if (!owned || ks_percent(owned, overview->usage.span) < LEAST_OWNED_PCT) return true;
  if (ks_percent(list.owners.items->time - list.owners.items->idle, overview->usage.span) >=
      ONLY_OWNER_PCT)
    return true;
  ks_text text = {.job = overview->job};
  for (size_t i = 0; i < KS_MIN(list.owners.count, MOST_NAMED); i++) {
    const ks_owned_time *own = &list.owners.items[i];
    if (i && ks_percent(own->time, overview->usage.span) < LEAST_NAMED_PCT) break;
    size_t before = text.size;
    ks_text_printf(&text, "%s%s%s %s%s", i ? "; " : "", KS_NS(ks_per_gpu_step(overview, own->time)),
                   ks_percent(own->idle, own->time) > MOSTLY_IDLE_PCT ? ", mostly idle," : "",
                   by == KS_BY_CODE ? "" : "in ",
                   by == KS_BY_CODE ? ks_say_code(overview, own->name) : own->name);
    if (!i || answer->document->for_page ||
        text.size <= lines * LINE_BYTES - (lines - 1) * LINE_BYTES / 4)
      continue;
    text.size = before;
    break;
  }
  ks_text_printf(&text, ".");
  return KS_ADD_ROW(
      KS_ADD_BLOCK(answer->document, KS_REMARK, key, "text; name, time_ns", .title = topic),
      ks_text_finish(&text), list.owners.items->name,
      ks_per_gpu_step(overview, list.owners.items->time));
}

bool ks_answer_code(ks_answer *answer) {
  if (answer->overview->whose.is_mostly_uncaptured)
    return ks_add_remark(
        answer->document, "graphs", "Graphs",
        "Most kernel time is in graphs; for their operators and code, add --capture FILE.");
  return add_owners(answer, KS_BY_CODE, "code", "Code", 2) &&
         add_owners(answer, KS_BY_MODULE, "modules", "Modules", 1);
}

// Those that come in most steps, and take long or are hidden in an operator.
bool ks_answer_waits(ks_answer *answer) {
  const ks_overview *overview = answer->overview;
  const ks_wait_sites *all = &overview->whose.waits;
  ks_text text = {.job = overview->job};
  size_t count = 0;
  for (const ks_wait_site *own = all->items; overview->turns && own < KS_END(all); own++) {
    bool matters = own->op || ks_percent(own->time, overview->usage.span) >= LEAST_WAIT_PCT;
    if (!matters || 2 * own->count * overview->devices < overview->turns ||
        count++ >= MOST_NAMED - 1)
      continue;
    ks_text_printf(&text, "%s%s for %s", text.size ? "; " : "",
                   KS_NS(ks_per_step(overview, (double)own->time)), ks_say_wait(overview, own));
    if (2 * own->count > 3 * overview->turns)
      ks_text_printf(&text, ", in %s", ks_say_each(&answer->review, own->count, "wait", "waits"));
  }
  if (!count) return true;
  if (count >= MOST_NAMED)
    ks_text_printf(&text, "; api_stats with split_by = 'code' has %zu more",
                   count - (MOST_NAMED - 1));
  ks_text_printf(&text, ".");
  return ks_add_remark(answer->document, "waits", "Waits", ks_text_finish(&text));
}
