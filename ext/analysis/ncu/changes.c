#include "analysis/ncu/changes.h"

#include <math.h>
#include <string.h>

#include "analysis/ncu/match.h"
#include "formats/slice.h"
#include "util/units.h"

// Names that share a start this long are taken for versions of one kernel. Only so many are tried.
enum { SHORTEST_STEM = 4, MOST_RENAMED = 1000 };

enum { MOST_OF_A_SECTION = 2 };

// A smaller move is noise, and two whose ratios are that near tell one thing.
static const double least_move = 0.05;

// A percentage moves by a share of at least this, so that 0.1 % to 0.2 % is no doubling.
static const double least_pct = 50;

typedef struct {
  const ks_spelling *before, *after;
  size_t before_count, after_count;
  size_t *partner;  // by later kernel
  bool *taken;      // by earlier kernel
} kernel_pairs;

static void join(const kernel_pairs *pairs, size_t before, size_t after) {
  pairs->partner[after] = before;
  pairs->taken[before] = true;
}

static bool pair_by_name(const kernel_pairs *pairs, ks_job *job) {
  ks_strings keys = ks_strings_make(job);
  size_t *first = ks_alloc(job, pairs->before_count, sizeof *first), number;
  KS_TRY(first);
  for (size_t i = pairs->before_count; i--;) {
    KS_TRY(ks_strings_add(&keys, pairs->before[i].key, strlen(pairs->before[i].key), &number));
    first[number] = i;
  }
  for (size_t i = 0; i < pairs->after_count; i++) {
    pairs->partner[i] = KS_NO_LAUNCH;
    if (ks_strings_find(&keys, pairs->after[i].key, strlen(pairs->after[i].key), &number))
      join(pairs, first[number], i);
  }
  return true;
}

static size_t stem_of(const char *a, const char *b) {
  size_t size = 0;
  while (a[size] && a[size] == b[size]) size++;
  return size;
}

// The best pair of all goes first, so that the order of the kernels does not matter.
static bool pair_by_stem(const kernel_pairs *pairs, ks_job *job) {
  if (pairs->before_count > MOST_RENAMED || pairs->after_count > MOST_RENAMED) return true;
  for (size_t longest = SIZE_MAX, next; longest >= SHORTEST_STEM; longest = next) {
    next = 0;
    for (size_t i = 0; i < pairs->after_count; i++) {
      KS_TRY(ks_poll(job));
      for (size_t k = 0; k < pairs->before_count && pairs->partner[i] == KS_NO_LAUNCH; k++) {
        size_t stem = pairs->taken[k] ? 0 : stem_of(pairs->after[i].key, pairs->before[k].key);
        if (stem == longest) join(pairs, k, i);
        if (stem < longest) next = KS_MAX(next, stem);
      }
    }
  }
  return true;
}

static void pair_in_order(const kernel_pairs *pairs) {
  size_t gone = 0, added = 0;
  for (size_t i = 0; i < pairs->before_count; i++) gone += !pairs->taken[i];
  for (size_t i = 0; i < pairs->after_count; i++) added += pairs->partner[i] == KS_NO_LAUNCH;
  for (size_t i = 0, k = 0; gone == added && i < pairs->after_count; i++) {
    if (pairs->partner[i] != KS_NO_LAUNCH) continue;
    while (pairs->taken[k]) k++;
    join(pairs, k, i);
  }
}

static size_t kernel_of_launch(const void *report, size_t launch) {
  return ((const ks_ncu_report *)report)->launches.items[launch].kernel;
}

static bool pair_launches(ks_ncu_pair *pair) {
  ks_job *job = pair->job;
  const ks_ncu_report *before = &pair->before->report, *after = &pair->after->report;
  size_t before_count = before->kernels.all.count, after_count = after->kernels.all.count;
  kernel_pairs pairs = {ks_spellings_make(job, &before->kernels),
                        ks_spellings_make(job, &after->kernels),
                        before_count,
                        after_count,
                        ks_alloc(job, after_count, sizeof(size_t)),
                        ks_alloc(job, before_count, sizeof(bool))};
  size_t *seen = ks_alloc(job, after_count, sizeof *seen);
  ks_partition launches;
  KS_TRY(pairs.before && pairs.after && pairs.partner && pairs.taken && seen &&
         (pair->launch_before = ks_alloc(job, after->launches.count, sizeof(size_t))) &&
         ks_partition_make(&launches, job, before->launches.count, before_count, kernel_of_launch,
                           before) &&
         pair_by_name(&pairs, job) && pair_by_stem(&pairs, job));
  pair_in_order(&pairs);
  for (size_t i = 0; i < after->launches.count; i++) {
    size_t kernel = after->launches.items[i].kernel, other = pairs.partner[kernel];
    pair->launch_before[i] = KS_NO_LAUNCH;
    if (other == KS_NO_LAUNCH) continue;
    size_t place = launches.bounds[other] + seen[kernel]++;
    pair->launch_before[i] = launches.members[KS_MIN(place, launches.bounds[other + 1] - 1)];
  }
  return true;
}

static const char *title_of(ks_job *job, const ks_ncu_metric *metric) {
  return ks_format(job, "%s\n%s\n%s\n%s", metric->section ? metric->section : "",
                   metric->item ? metric->item : "", metric->name,
                   metric->unit ? metric->unit : "");
}

// One metric may have been printed in several units. Each gets the number of its title.
static bool pair_metrics(ks_ncu_pair *pair) {
  ks_job *job = pair->job;
  const ks_ncu_report *before = &pair->before->report, *after = &pair->after->report;
  ks_strings titles = ks_strings_make(job);
  size_t *numbers = ks_alloc(job, before->metrics.count, sizeof *numbers), number;
  KS_TRY(numbers && (pair->metric_before = ks_alloc(job, after->metrics.count, sizeof(size_t))));
  for (size_t i = 0; i < before->metrics.count + after->metrics.count; i++) {
    size_t later = i - before->metrics.count;
    bool early = i < before->metrics.count;
    const char *title =
        title_of(job, early ? &before->metrics.items[i] : &after->metrics.items[later]);
    KS_TRY(title && ks_strings_add(&titles, title, strlen(title),
                                   early ? &numbers[i] : &pair->metric_before[later]));
  }
  for (const ks_ncu_reading *own = before->readings.items; own < KS_END(&before->readings); own++) {
    KS_TRY(ks_keys_add(&pair->readings, (int64_t[]){own->launch, (int64_t)numbers[own->metric]},
                       &number) &&
           ks_poll_step(job, number));
    if (number == pair->values.count)
      KS_TRY(KS_PUSH(job, &pair->values,
                     ks_ncu_real(before, &before->metrics.items[own->metric], &own->value)));
  }
  return true;
}

static size_t launch_of_reading(const void *report, size_t reading) {
  return ((const ks_ncu_report *)report)->readings.items[reading].launch;
}

bool ks_ncu_pair_make(ks_ncu_pair *pair, ks_job *job, const ks_ncu *before, const ks_ncu *after) {
  *pair = (ks_ncu_pair){
      .job = job, .before = before, .after = after, .readings = {.job = job, .width = 2}};
  return pair_launches(pair) && pair_metrics(pair) &&
         ks_partition_make(&pair->by_launch, job, after->report.readings.count,
                           after->report.launches.count, launch_of_reading, &after->report);
}

double ks_ncu_value_before(const ks_ncu_pair *pair, const ks_ncu_reading *reading) {
  int64_t key[] = {(int64_t)pair->launch_before[reading->launch],
                   (int64_t)pair->metric_before[reading->metric]};
  size_t number;
  return ks_keys_find(&pair->readings, key, &number) ? pair->values.items[number] : NAN;
}

double ks_ncu_change_pct(double before, double after) {
  return before == 0 ? NAN : 100 * (after - before) / fabs(before);
}

static bool has_unit(const ks_ncu_metric *metric, const char *units) {
  return metric->unit && ks_list_find(units, ks_slice_of(metric->unit)) >= 0;
}

// Times and counts of cycles follow the duration, and the rest is of the GPU or of ncu itself.
static bool tells_something(const ks_ncu_metric *metric) {
  static const char *const about_others[] = {"device__",  "profiler__", "nvlink__",   "numa__",
                                             "c2clink__", "pmsampling", "PM Sampling"};
  for (size_t i = 0; i < KS_COUNT(about_others); i++) {
    KS_TRY(!ks_slice_starts(ks_slice_of(metric->name), about_others[i]) &&
           !(metric->section && strcmp(metric->section, about_others[i]) == 0));
  }
  return !has_unit(metric, "ns, hz") &&
         (!has_unit(metric, "cycle") || strstr(metric->name, " Per "));
}

static bool same_section(const ks_ncu_move *a, const ks_ncu_move *b) {
  return a->metric->section && b->metric->section &&
         strcmp(a->metric->section, b->metric->section) == 0;
}

static bool is_new(const ks_ncu_move *move, const ks_ncu_move *chosen, size_t count) {
  size_t of_section = 0;
  for (const ks_ncu_move *other = chosen; other < chosen + count; other++) {
    double one = move->after * other->before, two = other->after * move->before;
    bool related = same_section(move, other) || !move->metric->section;
    of_section += same_section(move, other);
    KS_TRY(move->metric != other->metric &&
           !(related && fabs(one - two) <= least_move * fmax(fabs(one), fabs(two))) &&
           !(move->before == other->before && move->after == other->after));
  }
  return of_section < MOST_OF_A_SECTION;
}

size_t ks_ncu_moves(const ks_ncu_pair *pair, size_t launch, ks_ncu_move moves[KS_MOST_MOVES]) {
  const ks_ncu_report *report = &pair->after->report;
  const ks_partition *readings = &pair->by_launch;
  for (size_t count = 0; count < KS_MOST_MOVES; count++) {
    ks_ncu_move best = {.size = least_move};
    for (size_t i = readings->bounds[launch]; i < readings->bounds[launch + 1]; i++) {
      const ks_ncu_reading *reading = &report->readings.items[readings->members[i]];
      const ks_ncu_metric *metric = &report->metrics.items[reading->metric];
      ks_ncu_move move = {metric, ks_ncu_value_before(pair, reading),
                          ks_ncu_real(report, metric, &reading->value), 0};
      move.size = fabs(move.after - move.before) / fmax(fmax(fabs(move.before), fabs(move.after)),
                                                        has_unit(metric, "%") ? least_pct : 1);
      if (move.size > best.size && tells_something(metric) && is_new(&move, moves, count))
        best = move;
    }
    if (!best.metric) return count;
    moves[count] = best;
  }
  return KS_MOST_MOVES;
}

const char *ks_ncu_say_value(ks_job *job, const ks_ncu_metric *metric, double value) {
  if (has_unit(metric, "byte, byte/s, byte/block"))
    return ks_format(job, "%s%s", ks_format_bytes(value).text,
                     has_unit(metric, "byte/s") ? "/s" : "");
  bool whole = fabs(value) < 1e15 && (fabs(value) >= 1000 || value == floor(value));
  return ks_format(job, "%s%s",
                   whole ? ks_format_count(llround(value)).text : ks_format_rate(value).text,
                   has_unit(metric, "%") ? " %" : "");
}
