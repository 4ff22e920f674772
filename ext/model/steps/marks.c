#include "model/steps/marks.h"

#include "names/range_name.h"
#include "stats/select.h"

// How much of the loop's kernel time its ranges must hold, and how much of all that loop must be:
// more, where they are too few to show a loop by themselves.
static const double least_held = 0.9, least_looped = 0.3, least_looped_by_few = 0.5;

enum { MOST_TRIED = 4 };

// The ranges of one folded name, and what they come to in one process. Those that begin inside
// another do not count.
typedef struct ks_family {
  const char *name;
  ks_marker_rank rank;
  struct {
    size_t count;
    size_t interrupted;  // those with much work between them and the one before
    int64_t end;
    uint32_t first, last;  // positions
    uint32_t length;       // of the latest
    double work;
    bool unclosed;  // they all last to the recording's end, so only their starts count
  } own;
} family;

static size_t process_of_range(const void *context, size_t range) {
  const ks_host *host = context;
  return host->threads.all.items[host->ranges.all.items[range].thread].process;
}

bool ks_markers_make(ks_markers *markers, ks_job *job, const ks_model *model, const char *pattern) {
  const ks_ranges *ranges = &model->host.ranges;
  ks_text scratch = {.job = job};
  ks_strings keys = ks_strings_make(job);
  *markers = (ks_markers){.job = job, .model = model};
  KS_TRY((markers->family_of = ks_alloc(job, ranges->titles.count, sizeof(uint32_t))) &&
         (markers->said = ks_alloc(job, ranges->titles.count, sizeof(ks_step_name))));
  for (size_t title = 0, number; title < ranges->titles.count; title++) {
    bool wanted = pattern && ks_title_matches(ranges, title, pattern, &scratch);
    ks_marker own =
        ks_marker_read(ks_title_name(ranges, title), ks_title_domain(ranges, title), &scratch);
    const char *key = !pattern ? own.key : wanted ? pattern : "";
    KS_TRY(key && ks_strings_add(&keys, key, strlen(key), &number) && ks_poll_step(job, title));
    markers->family_of[title] = (uint32_t)number;
    markers->said[title] = own.said;
    if (number < markers->families.count) continue;
    family added = {pattern ? pattern : ks_format(job, "%s", own.family),
                    !pattern ? own.rank
                    : wanted ? KS_CHOSEN_MARKER
                             : KS_NO_MARKER,
                    {0}};
    KS_TRY(added.name && KS_PUSH(job, &markers->families, added));
  }
  return ks_partition_make(&markers->by_process, job, ranges->all.count,
                           model->host.threads.processes.count, process_of_range, &model->host);
}

ks_own_ranges ks_ranges_of(const ks_markers *markers, int64_t pid) {
  const ks_partition *all = &markers->by_process;
  size_t process;
  if (!markers->model->host.ranges.all.count ||
      !ks_keys_find(&markers->model->host.threads.processes, &pid, &process))
    return (ks_own_ranges){0};
  return (ks_own_ranges){all->members + all->bounds[process],
                         all->bounds[process + 1] - all->bounds[process]};
}

static const ks_range *range_at(const ks_markers *markers, size_t number) {
  return &markers->model->host.ranges.all.items[number];
}

static bool admit(const ks_markers *markers, family *into, const ks_range *range) {
  if (into->own.count && range->start < into->own.end) {
    into->own.unclosed |= markers->model->host.ranges.unclosed >= KS_FEWEST_TURNS &&
                          into->own.count == 1 && range->end == into->own.end;
    return false;
  }
  into->own.count++;
  into->own.end = into->own.unclosed ? range->start + 1 : KS_MAX(range->end, range->start + 1);
  return true;
}

static bool tally(ks_markers *markers, const ks_launch_order *order, ks_positions *met) {
  ks_own_ranges ranges = ks_ranges_of(markers, order->pid);
  for (uint32_t i = 0, first = 0, end = 0; i < ranges.count; i++) {
    const ks_range *range = range_at(markers, ranges.numbers[i]);
    family *into = &markers->families.items[markers->family_of[range->title]];
    KS_TRY(ks_poll_step(markers->job, i));
    if (into->rank == KS_NO_MARKER || !admit(markers, into, range)) continue;
    first = ks_position_near(order, first, end, range->start);
    end = ks_position_near(order, first, first + into->own.length, into->own.end);
    into->own.length = end - first;
    double work = ks_work_between(order, first, end);
    if (into->own.count == 1) {
      into->own.first = first;
      KS_TRY(KS_PUSH(markers->job, met, markers->family_of[range->title]));
    } else if (into->rank > KS_UNNAMED_MARKER) {
      into->own.interrupted += work < least_held * ks_work_between(order, into->own.last, end);
    }
    into->own.work += work, into->own.last = end;
  }
  return true;
}

static bool holds_loop(const ks_launch_order *order, const family *ranges) {
  return ranges->own.work >=
         least_held * ks_work_between(order, ranges->own.first, ranges->own.last);
}

// Steps with something else after every few, such as an evaluation, hold less.
static bool marks_loop(const ks_launch_order *order, const family *ranges) {
  size_t count = ranges->own.count;
  bool many = count >= KS_FEWEST_TURNS, named = ranges->rank >= KS_NAMED_MARKER;
  if (!count || ranges->rank >= KS_PROFILERS_MARKER) return count;
  if (ranges->rank == KS_SERVERS_MARKER || ranges->own.work <= 0) return ranges->own.work > 0;
  return (many || named) &&
         (holds_loop(order, ranges) || (many && named && 4 * ranges->own.interrupted < count)) &&
         ks_work_between(order, ranges->own.first, ranges->own.last) >=
             (many ? least_looped : least_looped_by_few) * ks_work_between(order, 0, order->count);
}

// A name that says more wins, but a profiler's step that holds several of a server's is a window.
// Otherwise the outermost does, which has the fewest.
static bool is_better(const family *a, const family *b) {
  if (a->rank < b->rank) return !is_better(b, a);
  if (a->rank > b->rank) return b->rank != KS_SERVERS_MARKER || b->own.count < 2 * a->own.count;
  if ((a->own.count >= KS_FEWEST_TURNS) != (b->own.count >= KS_FEWEST_TURNS) ||
      (a->rank == KS_SERVERS_MARKER && a->own.count != b->own.count))
    return a->own.count > b->own.count;
  return a->own.count != b->own.count ? a->own.count < b->own.count : a->own.work > b->own.work;
}

static size_t count_events(const ks_launch_order *order, int64_t time) {
  uint32_t moment = ks_moment_at(order, time);
  return ks_launches_before(order, moment) + ks_interludes_before(order, moment);
}

// The last turn has no next one to end it, so after its range it gets as many launches, copies and
// waits as the others usually have there.
static bool close_last(ks_turns *turns, const ks_markers *markers, const ks_launch_order *order,
                       bool unclosed) {
  const uint32_t *last = &turns->ranges.items[turns->ranges.count - 1];
  int64_t trailing[KS_SAMPLED_TURNS], usual[2] = {0}, end = 0;
  size_t count = KS_MIN(turns->ranges.count - 1, KS_SAMPLED_TURNS);
  for (size_t i = 0; i <= count; i++) {
    const ks_range *range = range_at(markers, (last - count)[i]);
    if (i)
      trailing[i - 1] = (int64_t)(count_events(order, range->start) - count_events(order, end));
    end = unclosed ? range->start + 1 : KS_MAX(range->end, range->start + 1);
  }
  if (count) KS_TRY(ks_select(markers->job, trailing, count, (count - 1) / 2, usual));
  uint32_t moment = ks_moment_at(order, end);
  size_t launch = ks_launches_before(order, moment), other = ks_interludes_before(order, moment);
  for (int64_t i = 0; i < usual[0]; i++) {
    uint32_t next = ks_moment_of_launch(order, launch);
    bool between = other < order->interludes.count && order->interludes.items[other].moment < next;
    if (between) next = order->interludes.items[other++].moment;
    if (next == UINT32_MAX) break;
    launch += !between;
    moment = next + 1;
  }
  turns->last_moment = moment;
  return KS_PUSH(markers->job, &turns->cuts, ks_launches_before(order, moment));
}

// Of each turn to the last before it that launches anything, if their names say the same of them.
static double mean_likeness(const ks_turns *turns, const ks_markers *markers, ks_reader *reader) {
  const uint32_t *cuts = turns->cuts.items;
  double sum = 0, pairs = 0, kernels;
  for (size_t i = 0, before = SIZE_MAX; i < turns->ranges.count; i++) {
    if (cuts[i] == cuts[i + 1]) continue;
    if (before != SIZE_MAX &&
        strcmp(markers->said[range_at(markers, turns->ranges.items[i])->title].kind,
               markers->said[range_at(markers, turns->ranges.items[before])->title].kind) == 0) {
      pairs++;
      sum += ks_turn_likeness(reader, cuts + before, cuts + i, &kernels);
    }
    before = i;
  }
  return pairs > 0 ? sum / pairs : 1;
}

// One family may have several names, as prefill and decode. It goes by that of most of its turns.
static bool name_by_most(ks_turns *turns, const ks_markers *markers, const family *found) {
  const ks_ranges *ranges = &markers->model->host.ranges;
  uint32_t title = 0;
  if (found->rank != KS_NAMED_MARKER) return true;
  for (size_t i = 0, lead = 0; i < turns->ranges.count; i++) {
    uint32_t own = range_at(markers, turns->ranges.items[i])->title;
    if (!lead) title = own;
    lead = strcmp(markers->said[own].kind, markers->said[title].kind) == 0 ? lead + 1 : lead - 1;
  }
  ks_text scratch = {.job = markers->job};
  turns->family =
      ks_marker_read(ks_title_name(ranges, title), ks_title_domain(ranges, title), &scratch).family;
  return turns->family != NULL;
}

static bool read_family(ks_marked *marked, ks_markers *markers, ks_reader *reader, size_t chosen) {
  const ks_launch_order *order = reader->order;
  ks_own_ranges ranges = ks_ranges_of(markers, order->pid);
  const family *found = &markers->families.items[chosen];
  family again = {.own = {.unclosed = found->own.unclosed}};
  ks_turns *turns = &marked->turns;
  *marked = (ks_marked){
      .turns = {.family = found->name}, .rank = found->rank, .holds = holds_loop(order, found)};
  for (uint32_t i = 0, first = 0; i < ranges.count; i++) {
    const ks_range *range = range_at(markers, ranges.numbers[i]);
    if (markers->family_of[range->title] != chosen || !admit(markers, &again, range)) continue;
    KS_TRY(
        KS_PUSH(markers->job, &turns->cuts, first = ks_position_at(order, first, range->start)) &&
        KS_PUSH(markers->job, &turns->ranges, ranges.numbers[i]) && ks_poll_step(markers->job, i));
  }
  KS_TRY(turns->ranges.count && name_by_most(turns, markers, found) &&
         close_last(turns, markers, order, again.own.unclosed));
  // A profiler that stops leaves a stub of a step, with nothing in it.
  if (ks_turns_end(turns) == turns->cuts.items[turns->ranges.count - 1]) {
    turns->cuts.count--;
    turns->last_moment =
        ks_moment_at(order, range_at(markers, turns->ranges.items[--turns->ranges.count])->start);
  }
  if (found->rank < KS_PROFILERS_MARKER) turns->likeness = mean_likeness(turns, markers, reader);
  // A server may mark a turn twice, or not at all.
  bool marks_each = marked->holds && (found->rank == KS_NAMED_MARKER || turns->likeness > 0);
  marked->certain =
      found->rank == KS_CHOSEN_MARKER ||
      (found->rank == KS_PROFILERS_MARKER && turns->ranges.count > 1) ||
      (found->rank >= KS_NAMED_MARKER && turns->ranges.count >= KS_FEWEST_TURNS && marks_each);
  if (ks_turns_end(turns) == turns->cuts.items[0] ||
      (found->rank == KS_UNNAMED_MARKER && turns->likeness < KS_UNRELATED))
    turns->cuts.count = 0;
  return true;
}

bool ks_marks_find(ks_marked *marked, ks_markers *markers, ks_reader *reader) {
  family *all = markers->families.items;
  ks_positions met = {0};
  *marked = (ks_marked){0};
  KS_TRY(tally(markers, reader->order, &met));
  for (size_t tried = 0; tried < MOST_TRIED && !marked->turns.cuts.count; tried++) {
    family *best = NULL;
    for (size_t i = 0; i < met.count; i++) {
      family *own = &all[met.items[i]];
      if (marks_loop(reader->order, own) && (!best || is_better(own, best))) best = own;
    }
    if (!best) break;
    KS_TRY(read_family(marked, markers, reader, (size_t)(best - all)));
    best->own.count = 0;
  }
  for (size_t i = 0; i < met.count; i++) memset(&all[met.items[i]].own, 0, sizeof all->own);
  KS_VECTOR_FREE(markers->job, &met);
  return true;
}

bool ks_marks_yield(const ks_marked *marked, ks_reader *reader, const ks_turns *launched) {
  const ks_launch_order *order = reader->order;
  const ks_turns *own = &marked->turns;
  uint32_t from = own->cuts.items[0], to = ks_turns_end(own);
  KS_TRY(ks_work_between(order, KS_MAX(from, launched->cuts.items[0]),
                         KS_MIN(to, ks_turns_end(launched))) >=
         least_looped_by_few * ks_work_between(order, from, to));
  // Ranges may be layers, or each a part of a step.
  ks_level around = ks_choose_level(reader, launched, ks_turn_starts(own));
  bool are_whole =
      marked->rank >= KS_NAMED_MARKER && marked->holds &&
      ks_sample_turns(order, own->cuts.items, ks_turn_count(own), KS_SAMPLED_TURNS).waits;
  if (around)
    return marked->rank < KS_PROFILERS_MARKER && !are_whole &&
           (around == KS_OUTER || own->likeness <= 0);
  // A server may leave some of its turns unmarked.
  if (marked->rank == KS_SERVERS_MARKER)
    return ks_turn_count(own) >= KS_FEWEST_TURNS && !marked->holds &&
           least_held * (double)ks_turn_count(launched) > (double)ks_turn_count(own);
  // Other ranges may be epochs or requests; and one profiler's step, a window on a model's passes,
  // unless they are the batches of a training step.
  ks_level within = ks_choose_level(reader, own, ks_turn_starts(launched));
  if (marked->rank == KS_UNNAMED_MARKER && ks_contains_nocase(own->family, "epoch")) return within;
  return within == KS_INNER_IS_WHOLE &&
         (marked->rank == KS_UNNAMED_MARKER ||
          !ks_bag_learns(reader, ks_bag_fill(reader, 0, (uint32_t[]){from, to})));
}

// Whether a range opens between two markers, and lasts beyond the second.
static bool opens_between(const ks_markers *markers, const uint32_t ranges[2], int64_t pid) {
  ks_own_ranges own = ks_ranges_of(markers, pid);
  const ks_range *before = range_at(markers, ranges[0]), *after = range_at(markers, ranges[1]);
  for (size_t i = ks_count_below(own.numbers, own.count, sizeof(uint32_t), ranges[0]);
       i < own.count && own.numbers[i] < ranges[1]; i++) {
    const ks_range *range = range_at(markers, own.numbers[i]);
    if (range->start >= before->end && range->end > after->end) return true;
  }
  return false;
}

static bool are_unlike(ks_reader *reader, const uint32_t *a, const uint32_t *b) {
  double kernels;
  return ks_turn_likeness(reader, a, b, &kernels) < 0;
}

bool ks_marks_split(ks_loops *loops, const ks_marked *marked, const ks_markers *markers,
                    ks_reader *reader) {
  const ks_turns *all = &marked->turns;
  const uint32_t *cuts = all->cuts.items;
  size_t count = ks_turn_count(all), kept = loops->count, first = 0, earlier = SIZE_MAX;
  for (size_t end = 1; end <= count; end++) {
    if (end < count && (marked->rank > KS_NAMED_MARKER || end - first < KS_FEWEST_TURNS ||
                        count - end < KS_FEWEST_TURNS ||
                        !opens_between(markers, all->ranges.items + end - 1, reader->order->pid) ||
                        !are_unlike(reader, cuts + (first + end) / 2, cuts + end + 1)))
      continue;
    // Kernels that come back, as training does after an evaluation, make kinds and not stages.
    if (end < count && earlier != SIZE_MAX && !are_unlike(reader, cuts + earlier, cuts + end + 1)) {
      loops->count = kept;
      return KS_PUSH(markers->job, loops, *all);
    }
    ks_turns part = *all;
    part.cuts = (ks_positions){all->cuts.items + first, end - first + 1, 0};
    part.ranges = (ks_positions){all->ranges.items + first, end - first, 0};
    if (end < count)
      part.last_moment =
          ks_moment_at(reader->order, range_at(markers, part.ranges.items[end - first - 1])->end);
    KS_TRY(KS_PUSH(markers->job, loops, part));
    earlier = (first + end) / 2, first = end;
  }
  return true;
}
