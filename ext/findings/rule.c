#include "findings/rule.h"

#include <math.h>
#include <string.h>

const char *ks_fit_to_vendor(const ks_review *review, const char *advice) {
  const ks_vendor *vendor = ks_overview_help(review->overview)->vendor;
  ks_text text = {.job = review->job};
  for (const char *at = advice; at && *at; at++) {
    if (strncmp(at, "{API}", 5) == 0) {
      ks_text_printf(&text, "%s", vendor->api);
    } else if (strncmp(at, "{api}", 5) == 0) {
      for (const char *letter = vendor->api; *letter; letter++)
        ks_text_printf(&text, "%c", *letter | 0x20);
    } else if (strncmp(at, "{SM}", 4) == 0) {
      ks_text_printf(&text, "%s", vendor->processor);
    } else {
      ks_text_add(&text, at, 1);
      continue;
    }
    at = strchr(at, '}');
  }
  return ks_text_finish(&text);
}

bool ks_review_add(ks_review *review, double impact, ks_finding finding) {
  finding.advice = ks_fit_to_vendor(review, finding.advice);
  // Durations that overlap can add to more time than there was.
  int64_t span = review->overview->usage.span;
  int64_t most = finding.kernel ? review->overview->usage.busy : span;
  finding.impact = impact < (double)most ? (int64_t)round(impact) : most;
  finding.impact_pct = ks_percent(finding.impact, span);
  return ks_job_ok(review->job) && KS_PUSH(review->job, review->findings, finding);
}

void ks_finding_add_clause(const ks_review *review, ks_finding *finding, const char *clause) {
  const char *summary = finding->summary;
  if (summary && clause)
    finding->summary =
        ks_format(review->job, "%.*s; %s.", (int)strlen(summary) - 1, summary, clause);
}

size_t ks_review_kernel_count(const ks_review *review) {
  const ks_kernel_views *kernels = &review->overview->kernels;
  size_t count = 0;
  while (count < kernels->all.count &&
         ks_percent(kernels->all.items[count].total, kernels->total) >= 0.1)
    count++;
  return count;
}

bool ks_matters_to_kernels(const ks_review *review, double impact) {
  double total = (double)review->overview->kernels.total;
  double span = (double)review->overview->usage.span;
  return impact > 0 && (100 * impact >= fmax(total, span) ||
                        (10 * impact >= total && !review->overview->turns && 100 * total >= span));
}

bool ks_matters_to_span(const ks_review *review, double impact) {
  return impact > 0 && 100 * impact >= 5 * (double)review->overview->usage.span;
}

double ks_idle_time(const ks_overview *overview, unsigned causes) {
  double sum = 0;
  for (size_t i = 0; i < ks_overview_files(overview)->count; i++) {
    for (ks_cause cause = 0; cause < KS_CAUSE_COUNT; cause++)
      sum += causes >> cause & 1 ? (double)overview->files[i].waits.by_cause[cause].total : 0;
  }
  return sum;
}

const char *ks_blocking_call(const ks_overview *overview) {
  const ks_long_gap *longest = &overview->files->waits.by_cause[KS_CAUSE_OS].longest;
  for (size_t i = 1; i < ks_overview_files(overview)->count; i++) {
    const ks_long_gap *gap = &overview->files[i].waits.by_cause[KS_CAUSE_OS].longest;
    if (gap->length > longest->length) longest = gap;
  }
  return 2 * ks_idle_time(overview, 1 << KS_CAUSE_OS) > (double)overview->usage.idle
             ? longest->host_call
             : NULL;
}

static bool awaits_requests(const ks_overview *overview) {
  enum { LEAST_WAIT_NS = 50000000 };  // no scheduler takes so long
  int64_t longest = 0;
  for (size_t i = 0; i < ks_overview_files(overview)->count; i++) {
    const ks_cause_sum *sums = overview->files[i].waits.by_cause;
    longest = KS_MAX(longest,
                     KS_MAX(sums[KS_CAUSE_HOST].longest.length, sums[KS_CAUSE_OS].longest.length));
  }
  const ks_loop *loop = &overview->loop;
  for (const ks_job_kind *kind = loop->kinds.items; kind < KS_END(&loop->kinds); kind++) {
    if (kind->counted && ks_is_idle_prefill(kind)) return longest >= LEAST_WAIT_NS;
  }
  return false;
}

// Not poll or select, in which a loader's queue waits too.
bool ks_rests(const ks_overview *overview) {
  const char *call = ks_blocking_call(overview);
  if (awaits_requests(overview)) return true;
  return call && (!sqlite3_strglob("*sleep", call) || !sqlite3_strglob("accept*", call) ||
                  !sqlite3_strglob("epoll_*wait*", call));
}

ks_chosen_launch ks_typical_launch(const ks_group *series) {
  double low = ks_sample_percentile(&series->durations, 45, KS_LOWER);
  double high = ks_sample_percentile(&series->durations, 55, KS_HIGHER);
  for (size_t i = 1; i < series->launches.count; i++) {
    ks_timed launch = ks_timed_at(&series->launches, i);
    if ((double)launch.duration >= low && (double)launch.duration <= high)
      return (ks_chosen_launch){series, launch};
  }
  return (ks_chosen_launch){series, ks_timed_at(&series->launches, 0)};
}

static const char *or_nothing(const char *text) {
  return text ? text : "";
}

const char *ks_say_count(ks_job *job, int64_t count, const char *one, const char *many) {
  return or_nothing(ks_format(job, "%" PRId64 " %s", count, count == 1 ? one : many));
}

const char *ks_say_each(const ks_review *review, int64_t total, const char *one, const char *many) {
  if (!review->overview->turns) return ks_say_count(review->job, total, one, many);
  double each = ks_per_step(review->overview, (double)total);
  bool whole = each >= 10 || fabs(each - round(each)) < 0.05;
  if (each < 0.95)
    return or_nothing(
        ks_format(review->job, "%s in all", ks_say_count(review->job, total, one, many)));
  return or_nothing(ks_format(review->job, "%s %s a step", ks_format_real(each, whole ? 0 : 1).text,
                              each < 1.05 ? one : many));
}

const char *ks_say_cost(const ks_review *review, double total) {
  return or_nothing(ks_format(review->job, "%s%s", KS_NS(ks_per_step(review->overview, total)),
                              review->overview->turns ? " a step" : ""));
}

const char *ks_say_loss(const ks_review *review, double total) {
  const ks_overview *overview = review->overview;
  double span = (double)overview->usage.span;
  if (!overview->turns)
    return or_nothing(
        ks_format(review->job, "%s, %s of the span", KS_NS(total), KS_PERCENT(total, span)));
  return or_nothing(ks_format(review->job, "%s a step, %s of it",
                              KS_NS(ks_per_step(overview, total)), KS_PERCENT(total, span)));
}

const char *ks_say_gpus(const ks_review *review, const char *one, const char *many) {
  int64_t count = review->overview->gpus;
  if (count > 1 && review->overview->turns)
    return or_nothing(
        ks_format(review->job, "On average each of the %" PRId64 " GPUs %s", count, one));
  return or_nothing(count == 1 ? ks_format(review->job, "The GPU %s", one)
                               : ks_format(review->job, "The %" PRId64 " GPUs %s", count, many));
}

const char *ks_say_shape(ks_job *job, const ks_group_key *key) {
  ks_shape_text grid_text, block_text;
  const char *grid = ks_format_shape(key->grid, &grid_text);
  const char *block = ks_format_shape(key->block, &block_text);
  return or_nothing(
      ks_format(job, "grid %s, block %s", grid ? grid : "unknown", block ? block : "unknown"));
}

const char *ks_say_place(const ks_review *review, const ks_group_key *key) {
  const ks_overview *overview = review->overview;
  ks_text text = {.job = review->job};
  if (overview->varying & KS_DEVICE && key->device != KS_NULL)
    ks_text_printf(&text, " on device %" PRId64, key->device);
  if (overview->varying & KS_PID && key->pid != KS_NULL)
    ks_text_printf(&text, " in process %" PRId64, key->pid);
  if (overview->varying & KS_FILE)
    ks_text_printf(&text, " %s %s", text.size ? "of" : "in",
                   ks_base_name(ks_overview_files(overview)->items[key->file]));
  return or_nothing(ks_text_finish(&text));
}

const char *ks_say_which_rank(const ks_review *review, const ks_rank_row *rank,
                              const char *unnumbered) {
  ks_group_key key = {
      .file = (int64_t)rank->file, .pid = rank->usage.lane.pid, .device = rank->usage.lane.device};
  const char *place = ks_say_place(review, &key);
  return or_nothing(rank->number == KS_NULL
                        ? ks_format(review->job, "The %s%s", unnumbered, place)
                        : ks_format(review->job, "Rank %" PRId64 "%s", rank->number, place));
}

const char *ks_say_series(const ks_review *review, const ks_kernel_view *kernel,
                          const ks_group *series) {
  const char *place = ks_say_place(review, &series->key);
  if (kernel->shapes.count == 1) return place;
  return or_nothing(
      ks_format(review->job, " (%s)%s", ks_say_shape(review->job, &series->key), place));
}

void ks_note_start_up(const ks_review *review, double early, double impact, ks_finding *finding) {
  if (2 * early <= impact || review->overview->turns) return;
  const ks_overview *overview = review->overview;
  ks_text text = {.job = review->job};
  ks_text_printf(&text,
                 "Of this, %s comes before the main kernels begin, so it is likely start-up; to "
                 "look past it, add from_time",
                 KS_PERCENT(fmin(early, impact), impact));
  // Files share no clock.
  if (!(overview->varying & KS_FILE))
    ks_text_printf(&text, " = %" PRId64, overview->files[0].waits.work_begins);
  ks_text_printf(&text, ". %s", finding->advice);
  finding->advice = ks_text_finish(&text);
}

ks_short_text ks_say_percent(double part, double whole) {
  double percent = whole > 0 ? 100 * part / whole : 0;
  // Rounding must not turn "some" into none, or "most" into all.
  bool fine = percent < 9.95 || (percent >= 99.5 && percent < 100);
  if (percent > 0 && percent < 100) percent = fmin(fmax(percent, 0.1), 99.9);
  ks_short_text text = ks_format_real(percent, fine ? 1 : 0);
  memcpy(text.text + strlen(text.text), " %", sizeof " %");
  return text;
}
