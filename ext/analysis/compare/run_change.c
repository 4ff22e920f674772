#include "analysis/compare/run_change.h"

#include <math.h>

#include "analysis/compare/same_work.h"
#include "analysis/step_parts.h"
#include "util/sort.h"
#include "util/units.h"

// With more of its launches lost than this, a run's steps are not what they seem.
enum { MOST_LOST_PCT = 10 };

// Steps whose sizes differ by less are the same work: padding and retuned grids move that much.
static const double like_size = 1.3;

static ks_run_figure untested(const char *section, const char *item, double before, double after) {
  return (ks_run_figure){section, item, NULL, NULL, before, after, NAN, NAN, NAN};
}

static double steps_of_loop(const ks_loop *loop) {
  size_t count = 0;
  for (size_t i = 0; i < loop->all.count; i++) count += loop->all.items[i].state != KS_EMPTY;
  return (double)count;
}

// Notes any lost rows, and returns whether they are too many for a verdict.
static bool doubt_recordings(const ks_run_change *runs, ks_text *note) {
  bool too_many = false;
  for (int side = KS_BEFORE; side < KS_SIDES; side++) {
    const ks_overview *own = &runs->sides[side];
    size_t lost = 0;
    for (size_t file = 0; file < ks_overview_files(own)->count; file++)
      lost += own->views.files[file].doubts.lost.count;
    if (!lost) continue;
    too_many |= 100 * (double)lost > MOST_LOST_PCT * (double)own->views.kernels.seen.possible;
    ks_text_printf(note,
                   " The %s recording lacks the GPU work of %zu launch%s, which counts as idle "
                   "time; see profile_warnings.",
                   side == KS_BEFORE ? "earlier" : "later", lost, lost == 1 ? "" : "es");
  }
  return too_many;
}

static double least_time(const ks_run_change *runs, int side) {
  double total = 0;
  for (const ks_step_share *share = runs->mix.items; share < KS_END(&runs->mix); share++) {
    const ks_overview *own = &share->sides[side];
    total += share->weights[side] *
             ((double)own->usage.busy + ks_least_span(&own->overhead) - own->overhead.busy);
  }
  return total / runs->turns[side];
}

static void say_overhead(const ks_run_change *runs, ks_text *note) {
  for (int side = KS_BEFORE; side < KS_SIDES; side++) {
    const ks_overhead *own = &runs->sides[side].overhead;
    const char *share = ks_host_is_inflated(own) ? ks_say_overhead_share(note->job, own) : NULL;
    if (share)
      ks_text_printf(note,
                     " The profiler slows the %s run's host, by %s of its time; without it, that "
                     "run's %s may be as short as %s.",
                     side == KS_BEFORE ? "earlier" : "later", share,
                     runs->by_step ? "step" : "span", ks_format_ns(least_time(runs, side)).text);
  }
}

// The interval narrows with the root of the number of steps.
static void say_steps_needed(const ks_run_change *runs, const ks_run_figure *figure,
                             ks_text *note) {
  enum { FEWEST = 6, MOST = 1000000 };
  size_t before = ks_steps_compared(&runs->steps, KS_BEFORE),
         after = ks_steps_compared(&runs->steps, KS_AFTER);
  double reach = log((100 + figure->high_pct) / (100 + figure->low_pct)) / 2;
  double size =
      fmax(fabs(log(figure->after / figure->before)), log(1 + runs->min_change_pct / 100));
  double factor = fmax(2 * pow(reach / size, 2), 2);
  double needed = fmin(fmax(ceil(factor * (double)KS_MIN(before, after)), FEWEST), MOST);
  ks_text_printf(
      note, " %zu and %zu steps are too few to tell; record at least %s steady steps of each run.",
      before, after, ks_format_real(needed, 0).text);
}

static void say_stalls(const ks_run_change *runs, ks_text *note) {
  for (int side = KS_BEFORE; side < KS_SIDES; side++) {
    const ks_job_step *stall = runs->steps.stalls[side];
    if (stall)
      ks_text_printf(note,
                     " Step %zu of the %s run stalled, and took %s; it is in the mean, and not in "
                     "the verdict.",
                     stall->number, side == KS_BEFORE ? "earlier" : "later",
                     ks_format_ns((double)stall->duration).text);
  }
}

static void say_kinds_left_out(const ks_run_change *runs, ks_text *note) {
  const ks_step_pairing *steps = &runs->steps;
  for (int side = KS_BEFORE; side < KS_SIDES; side++) {
    size_t left = ks_sample_count(&steps->loops[side]->durations) - ks_steps_compared(steps, side);
    if (left)
      ks_text_printf(note, " The verdict leaves out %zu step%s of a kind that only the %s run has.",
                     left, left == 1 ? "" : "s", side == KS_BEFORE ? "earlier" : "later");
  }
}

// Work that is cut into more and smaller steps keeps its size over the whole loop. A longer
// recording keeps it in each step.
static void choose_unit(ks_run_change *runs, ks_likeness work, ks_text *note) {
  double counts[KS_SIDES] = {steps_of_loop(&runs->sides[KS_BEFORE].loop),
                             steps_of_loop(&runs->sides[KS_AFTER].loop)};
  double by_step = fabs(log(work.size_ratio)),
         by_loop = fabs(log(work.size_ratio * counts[KS_AFTER] / counts[KS_BEFORE]));
  runs->whole_loop = by_step > log(like_size) && by_loop < log(like_size) &&
                     runs->sides->views.selection.steps.which != KS_NUMBERED_STEPS &&
                     runs->sides->turns;
  for (int side = KS_BEFORE; runs->whole_loop && side < KS_SIDES; side++) {
    runs->steps.scales[side] = counts[side];
    runs->turns[side] /= counts[side];
  }
  if (runs->whole_loop) {
    ks_text_printf(
        note,
        " The same work is cut into %s steps before and %s after, so the whole loops are compared.",
        ks_format_real(counts[KS_BEFORE], 0).text, ks_format_real(counts[KS_AFTER], 0).text);
  } else if (by_step > log(like_size)) {
    ks_text_printf(note,
                   " A later step has %s times the threads or bytes of an earlier one, so check "
                   "that both do the same work.",
                   ks_format_rate(work.size_ratio).text);
  }
}

// Ranges of one name mark the same unit, whatever is done in it. Otherwise, where a step's size
// cannot be seen to stay, its time and the loop's must tell the same story.
static bool doubt_unit(const ks_run_change *runs, ks_likeness work, const ks_run_figure *figure,
                       ks_text *note) {
  const ks_loop *before = &runs->sides[KS_BEFORE].loop, *after = &runs->sides[KS_AFTER].loop;
  bool marked_alike = before->by_ranges && strcmp(before->found_by, after->found_by) == 0;
  KS_TRY(!marked_alike && !runs->whole_loop && !(fabs(log(work.size_ratio)) <= log(like_size)));
  double limit = 1 + runs->min_change_pct / 100, step = figure->after / figure->before,
         loop = step * steps_of_loop(after) / steps_of_loop(before);
  KS_TRY((step >= limit) != (loop >= limit) || (step * limit <= 1) != (loop * limit <= 1));
  ks_text_printf(note, " The steps, found by %s", before->found_by);
  if (strcmp(before->found_by, after->found_by) != 0)
    ks_text_printf(note, " before and by %s after", after->found_by);
  ks_text_printf(
      note,
      ", may not be the same unit of work, as %s; mark them with a range, and name it in step_by.",
      isnan(work.size_ratio) ? "they share few kernels" : "their sizes differ");
  return true;
}

static bool compare_steps(ks_run_change *runs, ks_likeness work, bool trusted,
                          ks_run_figure *figure, ks_text *note) {
  choose_unit(runs, work, note);
  *figure = untested("step", runs->whole_loop ? "whole loop" : "mean step", 0, 0);
  KS_TRY(ks_steps_compare(&runs->steps, NULL, KS_STEP_PART_COUNT, figure));
  runs->like_work = !doubt_unit(runs, work, figure, note) && trusted;
  if (!runs->like_work) return true;
  say_kinds_left_out(runs, note);
  say_stalls(runs, note);
  if (strcmp(figure->verdict, "unsure") == 0) say_steps_needed(runs, figure, note);
  if (ks_selects_ranges(&runs->sides->views.selection))
    ks_text_printf(note, " The verdict is on whole steps; in_range chooses only what explains it.");
  return true;
}

static void say_why_no_steps(const ks_run_change *runs, const bool had_steps[KS_SIDES],
                             ks_text *note) {
  const ks_selection *selection = &runs->sides->views.selection;
  if (had_steps[KS_BEFORE] && had_steps[KS_AFTER]) {
    ks_text_printf(note, " With steps = 'steady', the runs compare step by step.");
  } else if (ks_selects_window(selection) && runs->sides[KS_BEFORE].loop.found_by &&
             runs->sides[KS_AFTER].loop.found_by) {
    ks_text_printf(note, " To compare steps, widen from_time and to_time.");
  } else {
    ks_text_printf(note,
                   " No loop was found in %s run; to compare steps, put a range called 'step' "
                   "around each iteration.",
                   had_steps[KS_BEFORE]  ? "the later"
                   : had_steps[KS_AFTER] ? "the earlier"
                                         : "either");
  }
}

static ks_run_figure compare_spans(ks_run_change *runs, ks_likeness work, bool trusted,
                                   ks_text *note) {
  const ks_overview *sides = runs->sides;
  ks_run_figure figure =
      untested("span", "GPU span", (double)sides[KS_BEFORE].usage.span / runs->turns[KS_BEFORE],
               (double)sides[KS_AFTER].usage.span / runs->turns[KS_AFTER]);
  double change = ks_figure_change_pct(&figure);
  bool identical = work.identical;
  runs->like_work = identical && trusted;
  ks_compare_once(&figure, runs->min_change_pct);
  figure.verdict = fabs(change) < runs->min_change_pct || change == 0 ? "same"
                   : figure.after > figure.before                     ? "slower"
                                                                      : "faster";
  ks_text_printf(
      note, identical
                ? " Both runs launch the same kernels as often, but this is one sample of each."
                : " The runs launch different work.");
  bool had_steps[KS_SIDES];
  for (int side = KS_BEFORE; side < KS_SIDES; side++)
    had_steps[side] = ks_sample_count(&sides[side].loop.durations) > 0;
  say_why_no_steps(runs, had_steps, note);
  return figure;
}

static bool choose_mix(ks_run_change *runs) {
  ks_job *job = runs->sides->job;
  if (!runs->by_step) return KS_PUSH(job, &runs->mix, ks_as_recorded(runs->sides));
  runs->steps =
      (ks_step_pairing){.job = job,
                        .loops = {&runs->sides[KS_BEFORE].loop, &runs->sides[KS_AFTER].loop},
                        .min_change_pct = runs->min_change_pct,
                        .scales = {1, 1}};
  return ks_steps_pair(&runs->steps) &&
         ks_mix_steps(&runs->mix, &runs->steps, runs->sides, runs->unloaded, runs->turns);
}

// By the kind of step with most work, since another mix of kinds is no other size of a step.
static bool compare_work(const ks_run_change *runs, ks_likeness *work) {
  const ks_overview *sides = NULL;
  for (const ks_step_share *share = runs->mix.items; share < KS_END(&runs->mix); share++) {
    const ks_overview *own = share->sides;
    if (ks_is_remixed(runs) && own[KS_BEFORE].turns && own[KS_AFTER].turns &&
        (!sides || own->usage.busy > sides->usage.busy))
      sides = own;
  }
  if (!sides) return ks_compare_work(runs->sides, runs->turns, work);
  return ks_compare_work(
      sides, (double[]){(double)sides[KS_BEFORE].turns, (double)sides[KS_AFTER].turns}, work);
}

static bool add_answer(ks_run_change *runs) {
  ks_text note = {.job = runs->sides->job};
  ks_likeness work;
  ks_run_figure figure;
  KS_TRY(compare_work(runs, &work));
  bool trusted = !doubt_recordings(runs, &note);
  if (runs->by_step) {
    KS_TRY(compare_steps(runs, work, trusted, &figure, &note));
  } else {
    figure = compare_spans(runs, work, trusted, &note);
  }
  say_overhead(runs, &note);
  if (!runs->like_work) figure.verdict = "unsure", figure.low_pct = figure.high_pct = NAN;
  KS_TRY(ks_text_finish(&note));
  if (note.size) figure.note = note.bytes + 1;
  return KS_PUSH(note.job, &runs->figures, figure);
}

static bool add_kinds(ks_run_change *runs) {
  const ks_step_pairing *steps = &runs->steps;
  if (!ks_compares_steps(runs) || runs->whole_loop || !steps->kinds.items->name) return true;
  for (const ks_common_kind *kind = steps->kinds.items; kind < KS_END(&steps->kinds); kind++) {
    ks_run_figure figure = untested("kind", kind->name, 0, 0);
    KS_TRY(ks_steps_compare(steps, kind, KS_STEP_PART_COUNT, &figure) &&
           KS_PUSH(steps->job, &runs->figures, figure));
  }
  return true;
}

static bool add_parts(ks_run_change *runs) {
  bool comparable = ks_compares_steps(runs) && !ks_selects_ranges(&runs->sides->views.selection);
  runs->first_part = runs->figures.count;
  for (ks_step_part part = 0; part < KS_STEP_PART_COUNT; part++) {
    ks_run_figure figure = untested("gpu", ks_step_part_name(part), 0, 0);
    if (comparable) KS_TRY(ks_steps_compare(&runs->steps, NULL, part, &figure));
    double times[KS_SIDES] = {0};
    for (const ks_step_share *share = runs->mix.items; share < KS_END(&runs->mix); share++) {
      for (int side = KS_BEFORE; side < KS_SIDES; side++)
        times[side] += (double)ks_usage_part(&share->sides[side].usage, part) *
                       share->weights[side] / runs->turns[side];
    }
    figure.before = times[KS_BEFORE], figure.after = times[KS_AFTER];
    if (!figure.before) figure.low_pct = figure.high_pct = NAN;
    KS_TRY(KS_PUSH(runs->sides->job, &runs->figures, figure));
  }
  return true;
}

// A section whose items are matched by name.
typedef struct {
  const char *name;
  size_t first;
  ks_strings items;
  const ks_step_share *share;  // that is being added
} section;

static bool add_total(ks_run_change *runs, section *into, int side, const char *item,
                      int64_t total) {
  size_t number;
  if (!total) return true;
  KS_TRY(ks_strings_add(&into->items, item, strlen(item), &number));
  if (into->first + number == runs->figures.count)
    KS_TRY(KS_PUSH(runs->sides->job, &runs->figures, untested(into->name, item, 0, 0)));
  ks_run_figure *figure = &runs->figures.items[into->first + number];
  *(side == KS_BEFORE ? &figure->before : &figure->after) +=
      (double)total * into->share->weights[side] / runs->turns[side];
  return true;
}

static bool add_categories(ks_run_change *runs, section *into, int side) {
  for (ks_category category = 0; category < KS_CATEGORY_COUNT; category++)
    KS_TRY(add_total(runs, into, side, ks_category_name(category),
                     into->share->sides[side].kernels.categories[category].total));
  return true;
}

static bool add_causes(ks_run_change *runs, section *into, int side) {
  const ks_overview *own = &into->share->sides[side];
  for (size_t file = 0; file < ks_overview_files(own)->count; file++) {
    for (ks_cause cause = 0; cause < KS_CAUSE_COUNT; cause++)
      KS_TRY(add_total(runs, into, side, ks_cause_name(cause),
                       own->files[file].waits.by_cause[cause].total));
  }
  return true;
}

static bool add_groups(ks_run_change *runs, section *into, int side, const ks_groups *groups) {
  for (size_t i = 0; i < groups->all.count; i++)
    KS_TRY(add_total(runs, into, side, ks_group_name(groups, &groups->all.items[i]),
                     groups->all.items[i].durations.total));
  return true;
}

static bool add_phases(ks_run_change *runs, section *into, int side) {
  if (!ks_has_phases(&runs->sides[KS_BEFORE]) || !ks_has_phases(&runs->sides[KS_AFTER]))
    return true;
  const ks_groups *phases = &into->share->sides[side].phases;
  for (const ks_group *phase = phases->all.items; phase < KS_END(&phases->all); phase++)
    KS_TRY(add_total(runs, into, side, ks_time_item(phases, phase, KS_BY_PHASE),
                     phase->durations.total));
  return true;
}

// Kernels that move into a graph lose their operators, which would seem to have become quicker.
static bool add_operators(ks_run_change *runs, section *into, int side) {
  enum { MOST_LOST_PCT = 10 };  // of kernel time
  const ks_extras *before = &runs->sides[KS_BEFORE].extras, *after = &runs->sides[KS_AFTER].extras;
  if (!ks_extras_have_operators(before) || !ks_extras_have_operators(after) ||
      fabs(ks_extras_operator_pct(before) - ks_extras_operator_pct(after)) > MOST_LOST_PCT)
    return true;
  const ks_operator_times *all = &into->share->sides[side].extras.operators;
  for (const ks_operator_time *row = all->rows.items; row < KS_END(&all->rows); row++)
    KS_TRY(add_total(runs, into, side, row->op, row->kernel_ns));
  return true;
}

static bool add_calls(ks_run_change *runs, section *into, int side) {
  return !runs->sides[!side].api.all.count ||
         add_groups(runs, into, side, &into->share->sides[side].api);
}

static int compare_changes(const void *left, const void *right, void *context) {
  (void)context;
  const ks_run_figure *a = left, *b = right;
  return KS_COMPARE(fabs(b->after - b->before), fabs(a->after - a->before));
}

static bool add_sections(ks_run_change *runs) {
  static const struct {
    const char *name;
    bool (*add)(ks_run_change *runs, section *into, int side);
  } sections[] = {{"category", add_categories},
                  {"op", add_operators},
                  {"idle", add_causes},
                  {"range", add_phases},
                  {"api", add_calls}};
  for (size_t i = 0; i < KS_COUNT(sections); i++) {
    section own = {sections[i].name, runs->figures.count, ks_strings_make(runs->sides->job), NULL};
    for (own.share = runs->mix.items; own.share < KS_END(&runs->mix); own.share++)
      KS_TRY(sections[i].add(runs, &own, KS_BEFORE) && sections[i].add(runs, &own, KS_AFTER));
    KS_TRY(ks_sort(runs->sides->job, runs->figures.items + own.first,
                   runs->figures.count - own.first, sizeof(ks_run_figure), compare_changes, NULL));
  }
  return true;
}

static double count_turns(const ks_overview *side, bool by_step) {
  double devices = (double)KS_MAX(side->devices, 1);
  if (!by_step) return devices;
  return side->turns ? (double)side->turns
                     : (double)ks_sample_count(&side->loop.durations) * devices;
}

static bool load_beside(void *sides, size_t side) {
  return ks_overview_load((ks_overview *)sides + side);
}

static bool load_side(ks_overview *sides, int side) {
  sides->job->subject = ks_side_argument(side);
  KS_TRY(load_beside(sides, (size_t)side));
  sides->job->subject = NULL;
  return true;
}

// Much of one file's loading is on one thread. Several files keep all threads busy already, and an
// attached one is the host's thread's alone.
static bool may_load_at_once(const ks_overview *sides) {
  const ks_profiles *before = &sides[KS_BEFORE].views.profiles,
                    *after = &sides[KS_AFTER].views.profiles;
  return sides->job->threads > 1 && !before->schema && !after->schema && before->files.count == 1 &&
         after->files.count == 1 && strcmp(*before->files.items, *after->files.items) != 0;
}

static bool load_sides(ks_overview sides[KS_SIDES]) {
  if (may_load_at_once(sides)) {
    ks_overview unloaded[KS_SIDES] = {sides[KS_BEFORE], sides[KS_AFTER]};
    char message[KS_MESSAGE_SIZE];
    if (ks_parallel(sides->job, KS_SIDES, load_beside, sides)) return true;
    // One after the other, they always fail with the same message, which names the side.
    KS_TRY(ks_job_take_error(sides->job, message));
    memcpy(sides, unloaded, sizeof unloaded);
  }
  return load_side(sides, KS_BEFORE) && load_side(sides, KS_AFTER);
}

static bool build_graph(void *sides, size_t side) {
  return ks_overview_build_graph((const ks_overview *)sides + side);
}

const ks_overview *ks_sides_replay(const ks_run_change *runs) {
  const ks_overview *sides = runs->sides;
  ks_job *job = sides->job;
  bool serve = true;
  for (int side = KS_BEFORE; side < KS_SIDES; side++)
    serve &= sides[side].graph && sides[side].loop.kinds.count <= 1;
  if (!serve) {
    ks_overview *again = ks_alloc(job, KS_SIDES, sizeof *again);
    for (int side = KS_BEFORE; again && side < KS_SIDES; side++) {
      again[side] = runs->unloaded[side];
      again[side].replays = again[side].views.selection.steps.main_kind = true;
    }
    if (!(sides = again) || !load_sides(again)) return NULL;
  }
  bool built = ks_parallel_on(job, may_load_at_once(sides) ? KS_SIDES : 1, KS_SIDES, build_graph,
                              (void *)sides);
  return built ? sides : NULL;
}

static bool leaves_steps_out(const ks_overview *side) {
  for (size_t file = 0; file < ks_overview_files(side)->count; file++) {
    if (side->views.files[file].filters_steps) return true;
  }
  return false;
}

// One driver gives it, and another does not.
static const char *without_maker(const char *gpu) {
  return ks_starts_nocase(gpu, "NVIDIA ", strlen("NVIDIA ")) ? gpu + strlen("NVIDIA ") : gpu;
}

// That of the first GPU that works and has a name.
static const char *gpu_of(const ks_overview *side) {
  for (size_t file = 0; file < ks_overview_files(side)->count; file++) {
    const ks_file_overview *own = &side->files[file];
    for (size_t i = 0; i < own->usages.count; i++) {
      const char *name = ks_gpus_find(&own->gpus, own->usages.items[i].lane.device).name;
      if (name && *name) return name;
    }
  }
  return NULL;
}

bool ks_runs_compare(ks_run_change *runs) {
  ks_overview *sides = runs->sides;
  const ks_overview *unloaded = memcpy(runs->unloaded, sides, sizeof runs->unloaded);
  const ks_selection *selection = &unloaded->views.selection;
  for (int side = KS_BEFORE; side < KS_SIDES; side++) {
    sides[side].calls = sides[side].complete = true;
    // Holding one file costs next to nothing, and spares ks_sides_replay a second load.
    sides[side].replays = ks_overview_files(&sides[side])->count == 1;
  }
  KS_TRY(load_sides(sides));
  runs->by_step = ks_sample_count(&sides[KS_BEFORE].loop.durations) &&
                  ks_sample_count(&sides[KS_AFTER].loop.durations) &&
                  ((sides[KS_BEFORE].turns && sides[KS_AFTER].turns) ||
                   ks_selects_window(selection) || ks_selects_ranges(selection));
  for (int side = KS_BEFORE; side < KS_SIDES; side++) {
    // One side's steady steps are no match for the whole of the other.
    if (!runs->by_step && selection->steps.which == KS_STEADY_IF_FOUND &&
        leaves_steps_out(&sides[side])) {
      sides[side] = unloaded[side];
      sides[side].calls = sides[side].complete = true;
      sides[side].views.selection.steps.which = KS_ALL_STEPS;
      KS_TRY(load_side(sides, side));
    }
    runs->turns[side] = count_turns(&sides[side], runs->by_step);
  }
  const char *before = gpu_of(&sides[KS_BEFORE]), *after = gpu_of(&sides[KS_AFTER]);
  if (before && after && !ks_equal_nocase(without_maker(before), without_maker(after)))
    runs->gpus[KS_BEFORE] = before, runs->gpus[KS_AFTER] = after;
  return choose_mix(runs) && add_answer(runs) && add_kinds(runs) && add_parts(runs) &&
         add_sections(runs);
}
