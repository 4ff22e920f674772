// Where steps begin on the host: by the program's ranges, or by its launches.
#include "model/steps/period.h"
#include "names/range_name.h"
#include "stats/select.h"

// How much of the loop's kernel time its ranges must hold, and how much of all that loop must be.
static const double least_held = 0.9, least_looped = 0.3;

// The ranges of one folded name, without those that begin inside another.
typedef struct {
  size_t count;
  size_t interrupted;  // those with much work between them and the one before
  int64_t start, end;
  double work, reached;  // in them; before the end of the latest
  bool named, wanted;
  bool unclosed;  // they all last to the recording's end, so only their starts count
} family;

typedef struct {
  ks_job *job;
  const ks_model *model;
  const ks_launch_order *order;
  ks_strings names;
  uint32_t *family_of;  // by title
  KS_VECTOR(family) families;
} range_search;

static bool list_families(range_search *search, const char *pattern) {
  const ks_ranges *ranges = &search->model->host.ranges;
  ks_text scratch = {.job = search->job};
  KS_TRY(search->family_of = ks_alloc(search->job, ranges->titles.count, sizeof(uint32_t)));
  for (size_t title = 0, number; title < ranges->titles.count; title++) {
    bool wanted = !pattern || ks_title_matches(ranges, title, pattern, &scratch);
    const char *name = !pattern ? ks_range_family(ks_title_name(ranges, title), &scratch)
                       : wanted ? pattern
                                : "";
    KS_TRY(name && ks_strings_add(&search->names, name, strlen(name), &number) &&
           ks_poll_step(search->job, title));
    search->family_of[title] = (uint32_t)number;
    if (number < search->families.count) continue;
    family added = {.end = INT64_MIN, .named = pattern || ks_names_a_step(name), .wanted = wanted};
    KS_TRY(KS_PUSH(search->job, &search->families, added));
  }
  return ks_job_ok(search->job);
}

static double work_between(const ks_launch_order *order, int64_t from, int64_t to) {
  return order->issues.items[KS_COUNT_BEFORE(&order->issues, to)].work -
         order->issues.items[KS_COUNT_BEFORE(&order->issues, from)].work;
}

// The family that a range is next in, or NULL.
static family *admit(const range_search *search, const ks_range *range) {
  family *own = &search->families.items[search->family_of[range->title]];
  const ks_host *host = &search->model->host;
  if (host->threads.all.items[range->thread].pid != search->order->pid) return NULL;
  if (range->start < own->end) {
    own->unclosed |= host->ranges.unclosed > 2 && own->count == 1 && range->end == own->end;
    return NULL;
  }
  if (!own->count++) own->start = range->start;
  own->end = own->unclosed ? range->start + 1 : KS_MAX(range->end, range->start + 1);
  return own;
}

// Of the family's latest range, whose launches begin at `first`.
static void add_work(family *own, const ks_launch_order *order, size_t first) {
  const ks_issue *issues = order->issues.items;
  size_t end = issues[first].time < own->end ? KS_COUNT_BEFORE(&order->issues, own->end) : first;
  double work = issues[end].work - issues[first].work;
  own->interrupted += own->count > 1 && work <= least_held * (issues[end].work - own->reached);
  own->work += work;
  own->reached = issues[end].work;
}

static bool holds_loop(const ks_launch_order *order, const family *ranges) {
  return ranges->work >= least_held * work_between(order, ranges->start, ranges->end);
}

// Steps with something else after every few, such as an evaluation, hold less.
static bool marks_loop(const ks_launch_order *order, const family *ranges, const char *name,
                       bool chosen) {
  KS_TRY(ranges->count && ranges->wanted);
  if (chosen || ks_is_profiler_step(name)) return true;
  double looped = work_between(order, ranges->start, ranges->end),
         all = order->issues.items[order->issues.count].work;
  return ranges->work > 0 &&
         (holds_loop(order, ranges) ||
          (ranges->named && ranges->count >= 3 && 4 * ranges->interrupted < ranges->count)) &&
         looped >= least_looped * all &&
         (ranges->count >= 3 || (ranges->named && 2 * looped >= all));
}

// A name that says so wins. Otherwise the outermost does, which has the fewest.
static bool is_better(const range_search *search, size_t a, size_t b) {
  bool a_profiler = ks_is_profiler_step(ks_strings_at(&search->names, a));
  if (a_profiler != ks_is_profiler_step(ks_strings_at(&search->names, b))) return a_profiler;
  const family *x = &search->families.items[a], *y = &search->families.items[b];
  if ((x->count >= 3) != (y->count >= 3)) return x->count >= 3 ? x->named : !y->named;
  if (x->named != y->named) return x->named;
  return x->count != y->count ? x->count < y->count : x->work > y->work;
}

static size_t count_events(const ks_launch_order *order, int64_t time) {
  return KS_COUNT_BEFORE(&order->issues, time) + KS_COUNT_BEFORE(&order->interludes, time);
}

// The last step has no next one to end it, so after `end` it gets as many launches, copies and
// waits as the others usually have there.
static bool close_last(ks_marks *marks, ks_job *job, const ks_launch_order *order,
                       int64_t *trailing, size_t count, int64_t end) {
  int64_t usual[2] = {0};
  if (count) KS_TRY(ks_select(job, trailing, count, (count - 1) / 2, usual));
  size_t issue = KS_COUNT_BEFORE(&order->issues, end),
         interlude = KS_COUNT_BEFORE(&order->interludes, end);
  for (int64_t i = 0; i < usual[0]; i++) {
    int64_t next = order->issues.items[issue].time;
    bool other =
        interlude < order->interludes.count && order->interludes.items[interlude].time < next;
    if (other) next = order->interludes.items[interlude++].time;
    if (next == INT64_MAX) break;
    issue += !other;
    end = next + 1;
  }
  return KS_PUSH(job, &marks->bounds, end);
}

static bool mark_family(ks_marks *marks, range_search *search, size_t chosen) {
  const ks_ranges *ranges = &search->model->host.ranges;
  const ks_launch_order *order = search->order;
  family *own = &search->families.items[chosen];
  KS_VECTOR(int64_t) trailing = {0};
  *own = (family){.end = INT64_MIN, .unclosed = own->unclosed};
  for (uint32_t i = 0; i < ranges->all.count; i++) {
    const ks_range *range = &ranges->all.items[i];
    int64_t last_end = own->end;
    if (search->family_of[range->title] != chosen || !admit(search, range)) continue;
    if (own->count > 1)
      KS_TRY(KS_PUSH(search->job, &trailing,
                     (int64_t)(count_events(order, range->start) - count_events(order, last_end))));
    KS_TRY(KS_PUSH(search->job, &marks->bounds, range->start) &&
           KS_PUSH(search->job, &marks->ranges, i) && ks_poll_step(search->job, i));
  }
  marks->family = ks_strings_at(&search->names, chosen);
  KS_TRY(close_last(marks, search->job, order, trailing.items, trailing.count, own->end));
  // A profiler that stops leaves a stub of a step, with nothing in it.
  const int64_t *bounds = marks->bounds.items;
  while (marks->ranges.count && KS_COUNT_BEFORE(&order->issues, bounds[marks->ranges.count - 1]) ==
                                    KS_COUNT_BEFORE(&order->issues, bounds[marks->ranges.count]))
    marks->ranges.count--, marks->bounds.count--;
  if (!marks->ranges.count) *marks = (ks_marks){0};
  return true;
}

bool ks_marks_of_ranges(ks_marks *marks, ks_job *job, const ks_model *model,
                        const ks_launch_order *order, const char *pattern, bool *certain) {
  const ks_ranges *ranges = &model->host.ranges;
  range_search search = {.job = job, .model = model, .order = order, .names = ks_strings_make(job)};
  *marks = (ks_marks){0};
  KS_TRY(list_families(&search, pattern));
  for (size_t i = 0, first = 0; i < ranges->all.count; i++) {
    const ks_range *range = &ranges->all.items[i];
    family *own = admit(&search, range);
    while (order->issues.items[first].time < range->start) first++;
    if (own) add_work(own, order, first);
    KS_TRY(ks_poll_step(job, i));
  }
  size_t best = SIZE_MAX;
  for (size_t i = 0; i < search.families.count; i++) {
    if (marks_loop(order, &search.families.items[i], ks_strings_at(&search.names, i), pattern) &&
        (best == SIZE_MAX || is_better(&search, i, best)))
      best = i;
  }
  if (best == SIZE_MAX) return true;
  *certain = pattern || ks_is_profiler_step(ks_strings_at(&search.names, best)) ||
             (search.families.items[best].named && holds_loop(order, &search.families.items[best]));
  return mark_family(marks, &search, best);
}

// Whether anything is copied to the GPU between a launch and the one before it.
static bool has_input_before(const ks_launch_order *order, size_t issue) {
  size_t end = KS_COUNT_BEFORE(&order->interludes, order->issues.items[issue].time);
  for (size_t i = issue ? KS_COUNT_BEFORE(&order->interludes, order->issues.items[issue - 1].time)
                        : 0;
       i < end; i++) {
    if (order->interludes.items[i].kind == KS_INPUT) return true;
  }
  return false;
}

// Between two steps' kernels, results are read and awaited, and then the next input is copied;
// unless the loop's ends show that such a copy closes a step.
static int64_t time_between(const ks_model *model, const ks_launch_order *order, size_t next,
                            bool inputs_lead) {
  const ks_issue *before = &order->issues.items[next - 1];
  int64_t limit = before[1].time, time = before->time + 1;
  if (before->call != KS_NO_INDEX &&
      model->host.calls.all.items[before->call].start == before->time)
    time = KS_MAX(time, model->host.calls.all.items[before->call].end);
  for (size_t i = KS_COUNT_BEFORE(&order->interludes, before->time); i < order->interludes.count;
       i++) {
    const ks_interlude *interlude = &order->interludes.items[i];
    if (interlude->time >= limit || (inputs_lead && interlude->kind == KS_INPUT))
      return KS_MIN(time, KS_MIN(limit, interlude->time));
    time = KS_MAX(time, KS_MAX(interlude->end, interlude->time + 1));
  }
  return KS_MIN(time, limit);
}

// The first step gets as many copies and waits before its first kernel as the second has.
static int64_t open_first(const ks_launch_order *order, const uint32_t *starts, int64_t second) {
  const ks_issue *first = &order->issues.items[starts[0]];
  if (first->time == INT64_MIN) return INT64_MIN;
  int64_t next = order->issues.items[starts[1]].time,
          earliest = starts[0] ? first[-1].time + 1 : INT64_MIN;
  size_t own =
      KS_COUNT_BEFORE(&order->interludes, next) - KS_COUNT_BEFORE(&order->interludes, second);
  size_t before = KS_COUNT_BEFORE(&order->interludes, first->time);
  int64_t time = first->time;
  if (own && before) time = order->interludes.items[before - KS_MIN(own, before)].time;
  // Its ranges open a little earlier still.
  int64_t lead =
      (own ? order->interludes.items[KS_COUNT_BEFORE(&order->interludes, second)].time : next) -
      second;
  if (before > own) earliest = KS_MAX(earliest, order->interludes.items[before - own - 1].time + 1);
  if (second > -KS_TIME_LIMIT && lead < KS_TIME_LIMIT) time -= lead;
  return KS_MIN(KS_MAX(time, earliest), first->time);
}

// Much work after the loop is another phase. So is much before a loop of a kernel or two, as in a
// benchmark that times one kernel after another, unless it is a few launches that set things up,
// or the warm-up before a graph is captured.
static bool has_other_phases(const ks_launch_order *order, const uint32_t *starts, size_t turns) {
  enum { FEW_LAUNCHES = 10 };
  const ks_issue *issues = order->issues.items;
  double much = issues[order->issues.count].work / 10;
  if (issues[order->issues.count].work - issues[starts[turns]].work > much ||
      order->issues.count - starts[turns] > order->issues.count / 4 + FEW_LAUNCHES)
    return true;
  if (starts[turns] - starts[0] < FEW_LAUNCHES && starts[0])
    return true;  // too little to set the rest aside
  if (ks_launches_any(order, starts, KS_GRAPH)) much *= 4;
  return issues[starts[0]].work > much && starts[0] >= FEW_LAUNCHES &&
         starts[turns] - starts[0] <= 2 * turns;
}

bool ks_marks_of_launches(ks_marks *marks, ks_job *job, const ks_model *model,
                          const ks_launch_order *order) {
  ks_turns turns;
  KS_TRY(ks_turns_find(&turns, job, order));
  *marks = (ks_marks){.cut_first = turns.cut_first, .cut_last = turns.cut_last};
  // Turns that were all launched before the recording began cannot be told apart by their calls.
  const uint32_t *starts = turns.starts.items;
  size_t count = turns.starts.count;
  while (count > 2 && order->issues.items[starts[1]].time == INT64_MIN) starts++, count--;
  if (count < 3) return true;
  KS_VECTOR(int64_t) trailing = {0};
  bool inputs_lead =
      has_input_before(order, starts[0]) || !has_input_before(order, starts[count - 1]);
  KS_TRY(KS_PUSH(job, &marks->bounds, 0));
  for (size_t i = 1; i + 1 < count; i++) {
    int64_t time = time_between(model, order, starts[i], inputs_lead),
            last = order->issues.items[starts[i] - 1].time;
    size_t others =
        KS_COUNT_BEFORE(&order->interludes, time) - KS_COUNT_BEFORE(&order->interludes, last);
    KS_TRY(KS_PUSH(job, &marks->bounds, time) && KS_PUSH(job, &trailing, (int64_t)others) &&
           ks_poll_step(job, i));
  }
  marks->one_of_several = has_other_phases(order, starts, count - 1);
  marks->bounds.items[0] = open_first(order, starts, marks->bounds.items[1]);
  KS_TRY(close_last(marks, job, order, trailing.items, trailing.count,
                    order->issues.items[starts[count - 1] - 1].time + 1));
  int64_t *end = &marks->bounds.items[count - 1];
  *end = KS_MAX(KS_MIN(*end, order->issues.items[starts[count - 1]].time), end[-1]);
  return true;
}

void ks_marks_note_warmup(ks_marks *marks, const ks_model *model, const ks_launch_order *order) {
  const ks_host *host = &model->host;
  if (!marks->bounds.count) return;
  int64_t first = order->issues.items[KS_COUNT_BEFORE(&order->issues, marks->bounds.items[0])].time;
  for (size_t i = 0; i < host->ranges.all.count && host->ranges.all.items[i].start <= first; i++) {
    const ks_range *range = &host->ranges.all.items[i];
    if (range->end <= first || host->threads.all.items[range->thread].pid != order->pid ||
        !ks_names_warmup(ks_title_name(&host->ranges, range->title)))
      continue;
    size_t held = KS_COUNT_BEFORE(&order->issues, range->end);
    size_t steps = ks_count_before(marks->bounds.items, marks->bounds.count, sizeof(int64_t),
                                   order->issues.items[held - 1].time + 1);
    if (steps + 1 < marks->bounds.count) marks->warmup = KS_MAX(marks->warmup, steps);
  }
}
