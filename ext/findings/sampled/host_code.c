#include "findings/sampled/host_code.h"

#include "formats/frame.h"

enum { MOST_NAMED = 3, LEAST_SHARE_PCT = 5 };

static int64_t count_samples(const ks_overview *overview) {
  return (int64_t)overview->host_code.parts.seen.selected;
}

bool ks_knows_host_code(const ks_overview *overview) {
  return count_samples(overview) >= KS_FEWEST_SAMPLES;
}

static bool is_mostly_asleep(const ks_cpu_tally *tally) {
  return 2 * tally->sampled_time < tally->idle_time;
}

static bool is_named(const ks_hotspot *spot) {
  return strcmp(spot->symbol, KS_UNKNOWN_SYMBOL) != 0;
}

static bool is_python(const ks_hotspot *spot) {
  return spot->module && ks_is_python_interpreter(ks_slice_of(spot->module));
}

static void add_function(ks_text *text, const ks_hotspot *spot) {
  if (is_named(spot)) {
    ks_text_printf(text, "%s", ks_qualified_name(text->job, spot->symbol));
  } else {
    ks_text_printf(text, "unnamed code%s%s", spot->module ? " of " : "",
                   spot->module ? spot->module : "");
  }
}

// Its reader would not know it as a part of the program.
static bool is_plumbing(ks_job *job, const ks_hotspot *spot) {
  const char *name = ks_qualified_name(job, spot->symbol);
  return !is_named(spot) || *name == '_' || !sqlite3_strglob("std::*", name) ||
         (spot->module && !sqlite3_strglob("libc[.-]*", spot->module));
}

// The innermost function that most of the samples are under, unless it is among the first `named`.
static const ks_hotspot *common_caller(ks_job *job, const ks_hotspots *all, size_t named) {
  const ks_hotspot *best = NULL;
  for (const ks_hotspot *spot = all->spots.items; spot < KS_END(&all->spots); spot++) {
    if (2 * spot->total <= all->events.items->weight || is_plumbing(job, spot) || is_python(spot))
      continue;
    if (!best || spot->total < best->total ||
        (spot->total == best->total && spot->depth < best->depth))
      best = spot;
  }
  return best && best >= all->spots.items + named ? best : NULL;
}

const char *ks_say_host_code(const ks_overview *overview) {
  const ks_cpu_tally *tally = &overview->host_code;
  const ks_hotspots *all = &tally->functions;
  int64_t samples = count_samples(overview);
  size_t named = 1;
  while (named < KS_MIN(all->spots.count, MOST_NAMED) &&
         100 * all->spots.items[named].self >= LEAST_SHARE_PCT * samples)
    named++;
  ks_text text = {.job = overview->job};
  ks_text_printf(&text, "of %" PRId64 " CPU samples in such gaps", samples);
  if (is_mostly_asleep(tally))
    ks_text_printf(&text, ", which stand for only about %s of their time",
                   KS_PERCENT(tally->sampled_time, tally->idle_time));
  for (size_t i = 0; i < named; i++) {
    ks_text_printf(&text, "%s %s%s in ", i && i + 1 == named ? " and" : ",",
                   KS_PERCENT(all->spots.items[i].self, samples), i ? "" : " are");
    add_function(&text, &all->spots.items[i]);
  }
  const ks_hotspot *caller = common_caller(text.job, all, named);
  if (caller) {
    ks_text_printf(&text, ", with %s under ", KS_PERCENT(caller->total, samples));
    add_function(&text, caller);
  }
  return ks_text_finish(&text);
}

static bool is_mostly_python(const ks_overview *overview) {
  const ks_hotspots *all = &overview->host_code.functions;
  int64_t own = 0;
  for (const ks_hotspot *spot = all->spots.items; spot < KS_END(&all->spots); spot++) {
    if (is_python(spot)) own += spot->self;
  }
  return 2 * own > count_samples(overview);
}

const char *ks_top_host_function(const ks_overview *overview) {
  if (!ks_knows_host_code(overview) || is_mostly_asleep(&overview->host_code)) return NULL;
  if (is_mostly_python(overview)) return "Python's interpreter";
  const ks_hotspots *all = &overview->host_code.functions;
  const ks_hotspot *caller =
      is_plumbing(overview->job, all->spots.items) ? common_caller(overview->job, all, 1) : NULL;
  ks_text text = {.job = overview->job};
  add_function(&text, caller ? caller : all->spots.items);
  return ks_text_finish(&text);
}

static const char *advise_from_samples(const ks_overview *overview) {
  if (is_mostly_asleep(&overview->host_code))
    return "The thread takes no samples while it sleeps or waits, as it seems to for most of this "
           "time: trace its calls of the operating system to see for what.";
  if (is_mostly_python(overview))
    return "The time is in Python's interpreter, whose samples name no Python function: "
           "line_profile shows the lines. Speed those up, or let them run while the GPU works.";
  return "The CPU does not keep up: speed up those functions, or let them run while the GPU works.";
}

void ks_note_cpu_samples(const ks_review *review, ks_cause cause, bool is_pause,
                         ks_finding *finding) {
  const ks_overview *overview = review->overview;
  const ks_cpu_tally *tally = &overview->host_code;
  bool recorded = tally->parts.seen.possible;
  if (cause == KS_CAUSE_UNKNOWN || (!recorded && !finding->next_command)) return;
  if (cause == KS_CAUSE_OS && recorded) finding->next_command = NULL;
  if (cause == KS_CAUSE_OS || !recorded) {
    finding->advice = ks_format(review->job, "%s %scpu_hotspots %s.", finding->advice,
                                recorded ? "" : "Once CPU samples are recorded, ",
                                cause == KS_CAUSE_OS ? "shows what the other threads run"
                                                     : "with while_idle = 1 names the functions");
    return;
  }
  if (!ks_knows_host_code(overview)) return;
  ks_finding_add_clause(review, finding, ks_say_host_code(overview));
  if (!is_mostly_asleep(tally)) finding->next_command = NULL;
  finding->advice =
      ks_format(review->job, "%s cpu_hotspots with idle_cause = 'host' lists the functions.",
                is_pause ? finding->advice : advise_from_samples(overview));
}
