#include "analysis/run_change.h"

#include <math.h>

#include "analysis/step_parts.h"
#include "util/sort.h"
#include "util/units.h"

// With more of its launches lost than this, a run's steps are not what they seem.
enum { MOST_LOST_PCT = 10 };

// Returns the change in the trimmed mean, in percent.
static double judge(const ks_run_change *runs, const ks_sample samples[KS_SIDES],
                    ks_run_figure *figure) {
  ks_stratum stratum = {&samples[KS_BEFORE], &samples[KS_AFTER],
                        ks_sample_count(&samples[KS_AFTER])};
  ks_change change = ks_change_measure(&stratum, 1, runs->min_change_pct);
  figure->p_value = change.p_value;
  figure->verdict =
      ks_change_verdict(&change, change.p_value, change.tail_p_value, runs->min_change_pct);
  return change.speed_pct;
}

// How the two sides' launches compare, kernel by kernel.
typedef struct {
  size_t common, identical;
  size_t oftener[KS_SIDES], twice[KS_SIDES];  // launched that much more a step on this side
} likeness;

// A graph's number moves between runs, so it goes by its place among the graphs.
static const char *name_across_runs(ks_job *job, const ks_kernel_view *kernel, size_t *graphs) {
  return kernel->graph ? ks_format(job, "[graph %zu]", (*graphs)++) : kernel->name;
}

static bool compare_work(const ks_run_change *runs, likeness *found) {
  ks_job *job = runs->sides->job;
  const ks_kernel_views *before = &runs->sides[KS_BEFORE].kernels,
                        *after = &runs->sides[KS_AFTER].kernels;
  ks_strings names = ks_strings_make(job);
  size_t number, graphs[KS_SIDES] = {0};
  *found = (likeness){0};
  for (size_t i = 0; i < before->all.count; i++) {
    const char *name = name_across_runs(job, &before->all.items[i], &graphs[KS_BEFORE]);
    KS_TRY(name && ks_strings_add(&names, name, strlen(name), &number));
  }
  for (size_t i = 0; i < after->all.count; i++) {
    const ks_kernel_view *kernel = &after->all.items[i];
    const char *name = name_across_runs(job, kernel, &graphs[KS_AFTER]);
    KS_TRY(name);
    if (!ks_strings_find(&names, name, strlen(name), &number)) continue;
    int64_t earlier = before->all.items[number].calls;
    double ratio =
        (double)kernel->calls / runs->turns[KS_AFTER] / ((double)earlier / runs->turns[KS_BEFORE]);
    int side = ratio > 1 ? KS_AFTER : KS_BEFORE;
    found->common++;
    found->identical += kernel->calls == earlier;
    found->oftener[side] += fmax(ratio, 1 / ratio) >= 1.3;
    found->twice[side] += fmax(ratio, 1 / ratio) >= 1.8;
  }
  return true;
}

// Ranges of one name mark the same unit, whatever is done in it. Launches must be alike.
static bool doubt_unit(const ks_run_change *runs, likeness work, ks_text *note) {
  const ks_loop *before = &runs->sides[KS_BEFORE].loop, *after = &runs->sides[KS_AFTER].loop;
  KS_TRY(!before->by_ranges || strcmp(before->found_by, after->found_by) != 0);
  KS_TRY(2 * KS_MAX(work.twice[KS_BEFORE], work.twice[KS_AFTER]) > work.common ||
         KS_MAX(work.oftener[KS_BEFORE], work.oftener[KS_AFTER]) == work.common);
  ks_text_printf(note, " The steps, found by %s", before->found_by);
  if (strcmp(before->found_by, after->found_by) != 0)
    ks_text_printf(note, " before and by %s after", after->found_by);
  ks_text_printf(
      note,
      ", may not be the same unit of work, as %s; mark them with a range, and name it "
      "in step_by.",
      work.common ? "one run's launch most kernels far more often" : "they share no kernel");
  return true;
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

// Enough for a change of this size to stand out of this noise, by the normal approximation.
static void say_steps_needed(const ks_run_change *runs, const ks_sample samples[KS_SIDES],
                             ks_text *note) {
  const ks_sample *before = &samples[KS_BEFORE], *after = &samples[KS_AFTER];
  size_t fewer = KS_MIN(ks_sample_count(before), ks_sample_count(after));
  double size = fmax(fabs(ks_sample_mean(after) - ks_sample_mean(before)),
                     runs->min_change_pct / 100 * ks_sample_mean(before));
  double noise = hypot(ks_sample_stddev(before), ks_sample_stddev(after));
  double needed = size > 0 ? fmin(ceil(16 * noise * noise / (size * size)), 1e6) : 0;
  needed = fmax(needed, fewer < KS_ENOUGH_STEPS ? KS_ENOUGH_STEPS : 2 * (double)fewer);
  ks_text_printf(
      note, " %zu and %zu steps are too few to tell; record at least %s steady steps of each run.",
      ks_sample_count(before), ks_sample_count(after), ks_format_real(needed, 0).text);
}

// By more than its standard error.
static bool mean_fell(const ks_sample samples[KS_SIDES]) {
  double variance = 0;
  for (const ks_sample *side = samples; side < samples + KS_SIDES; side++)
    variance += pow(ks_sample_stddev(side), 2) / (double)ks_sample_count(side);
  return ks_sample_mean(&samples[KS_BEFORE]) - ks_sample_mean(&samples[KS_AFTER]) > sqrt(variance);
}

static ks_run_figure compare_steps(ks_run_change *runs, likeness work, bool trusted,
                                   ks_text *note) {
  const ks_loop *before = &runs->sides[KS_BEFORE].loop, *after = &runs->sides[KS_AFTER].loop;
  ks_sample samples[KS_SIDES] = {before->durations, after->durations};
  ks_run_figure figure = {.section = "step",
                          .item = "median step",
                          .before = ks_loop_median(before),
                          .after = ks_loop_median(after)};
  double mean_pct = judge(runs, samples, &figure), least = runs->min_change_pct;
  // Most steps may gain while the run loses, through a few that stall; or the other way round.
  bool opposed = (strcmp(figure.verdict, "faster") == 0 && mean_pct > least) ||
                 (strcmp(figure.verdict, "slower") == 0 && mean_pct < -least);
  // A few stalls that the later run missed by chance must not get a slowdown past a gate.
  if (opposed && (mean_pct > 0 || mean_fell(samples))) figure.verdict = "unsure";
  runs->like_work = !doubt_unit(runs, work, note) && trusted;
  bool unsure = strcmp(figure.verdict, "unsure") == 0,
       only_mean = fabs(mean_pct) > 2 * least && fabs(ks_figure_change_pct(&figure)) < least;
  if (runs->like_work && (opposed || (unsure && only_mean)))
    ks_text_printf(
        note,
        " The mean step went from %s to %s, as the runs' longest steps differ; see gpu_steps.",
        ks_format_ns(ks_sample_mean(&samples[KS_BEFORE])).text,
        ks_format_ns(ks_sample_mean(&samples[KS_AFTER])).text);
  if (runs->like_work && unsure && !opposed) say_steps_needed(runs, samples, note);
  if (ks_selects_ranges(&runs->sides->views.selection))
    ks_text_printf(note, " The verdict is on whole steps; in_range chooses only what explains it.");
  return figure;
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
                   "around each turn.",
                   had_steps[KS_BEFORE]  ? "the later"
                   : had_steps[KS_AFTER] ? "the earlier"
                                         : "either");
  }
}

static ks_run_figure compare_spans(ks_run_change *runs, likeness work, bool trusted,
                                   ks_text *note) {
  const ks_overview *sides = runs->sides;
  ks_run_figure figure = {.section = "span",
                          .item = "GPU span",
                          .before = (double)sides[KS_BEFORE].usage.span / runs->turns[KS_BEFORE],
                          .after = (double)sides[KS_AFTER].usage.span / runs->turns[KS_AFTER],
                          .p_value = NAN};
  double change = ks_figure_change_pct(&figure);
  bool identical = work.identical == sides[KS_BEFORE].kernels.all.count &&
                   work.identical == sides[KS_AFTER].kernels.all.count;
  runs->like_work = identical && trusted;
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

static bool add_answer(ks_run_change *runs) {
  ks_text note = {.job = runs->sides->job};
  likeness work;
  KS_TRY(compare_work(runs, &work));
  bool trusted = !doubt_recordings(runs, &note);
  ks_run_figure figure =
      (runs->by_step ? compare_steps : compare_spans)(runs, work, trusted, &note);
  if (!runs->like_work) figure.verdict = "unsure";
  KS_TRY(ks_text_finish(&note));
  if (note.size) figure.note = note.bytes + 1;
  return KS_PUSH(note.job, &runs->figures, figure);
}

static bool add_gpu_figures(ks_run_change *runs) {
  bool comparable = ks_compares_steps(runs) && !ks_selects_ranges(&runs->sides->views.selection);
  for (ks_step_part part = 0; part < KS_STEP_PART_COUNT; part++) {
    ks_sample samples[KS_SIDES] = {0};
    double means[KS_SIDES];
    for (int side = KS_BEFORE; side < KS_SIDES; side++) {
      const ks_loop *loop = &runs->sides[side].loop;
      means[side] = (double)ks_usage_part(&runs->sides[side].usage, part) / runs->turns[side];
      for (size_t i = 0; comparable && i < loop->all.count; i++) {
        if (loop->all.items[i].counted)
          KS_TRY(ks_sample_add(runs->sides->job, &samples[side], loop->all.items[i].times[part]));
      }
      KS_TRY(ks_sample_sort(runs->sides->job, &samples[side]));
    }
    ks_run_figure figure = {
        "gpu", ks_step_part_name(part), NULL, NULL, means[KS_BEFORE], means[KS_AFTER], NAN};
    if (comparable) judge(runs, samples, &figure);
    KS_TRY(KS_PUSH(runs->sides->job, &runs->figures, figure));
  }
  return true;
}

// A section whose items are matched by name.
typedef struct {
  const char *name;
  size_t first;
  ks_strings items;
} section;

static bool add_total(ks_run_change *runs, section *into, int side, const char *item,
                      int64_t total) {
  size_t number;
  if (!total) return true;
  KS_TRY(ks_strings_add(&into->items, item, strlen(item), &number));
  if (into->first + number == runs->figures.count)
    KS_TRY(KS_PUSH(runs->sides->job, &runs->figures,
                   (ks_run_figure){.section = into->name, .item = item, .p_value = NAN}));
  ks_run_figure *figure = &runs->figures.items[into->first + number];
  *(side == KS_BEFORE ? &figure->before : &figure->after) += (double)total / runs->turns[side];
  return true;
}

static bool add_categories(ks_run_change *runs, section *into, int side) {
  for (ks_category category = 0; category < KS_CATEGORY_COUNT; category++)
    KS_TRY(add_total(runs, into, side, ks_category_name(category),
                     runs->sides[side].kernels.categories[category].total));
  return true;
}

static bool add_causes(ks_run_change *runs, section *into, int side) {
  const ks_overview *own = &runs->sides[side];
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
  const ks_groups *phases = &runs->sides[side].phases;
  for (const ks_group *phase = phases->all.items; phase < KS_END(&phases->all); phase++)
    KS_TRY(add_total(runs, into, side, ks_time_item(phases, phase, KS_BY_PHASE),
                     phase->durations.total));
  return true;
}

static bool add_calls(ks_run_change *runs, section *into, int side) {
  return !runs->sides[!side].api.all.count || add_groups(runs, into, side, &runs->sides[side].api);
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
                  {"idle", add_causes},
                  {"range", add_phases},
                  {"api", add_calls}};
  for (size_t i = 0; i < KS_COUNT(sections); i++) {
    section own = {sections[i].name, runs->figures.count, ks_strings_make(runs->sides->job)};
    KS_TRY(sections[i].add(runs, &own, KS_BEFORE) && sections[i].add(runs, &own, KS_AFTER) &&
           ks_sort(runs->sides->job, runs->figures.items + own.first,
                   runs->figures.count - own.first, sizeof(ks_run_figure), compare_changes, NULL));
  }
  return true;
}

// A window cuts through steps, so its totals are of as many as fit in it.
static double count_turns(const ks_overview *side, bool by_step) {
  if (!by_step) return (double)KS_MAX(side->devices, 1);
  if (side->turns) return (double)side->turns;
  const ks_sample *steps = &side->loop.durations;
  if (ks_selects_ranges(&side->views.selection) || !steps->total || !side->usage.span)
    return (double)ks_sample_count(steps) * (double)KS_MAX(side->devices, 1);
  return (double)side->usage.span / ks_sample_mean(steps);
}

static bool load_side(ks_overview *sides, int side) {
  sides[side].calls = true;
  sides->job->subject = ks_side_argument(side);
  KS_TRY(ks_overview_load(&sides[side]));
  sides->job->subject = NULL;
  return true;
}

static bool leaves_steps_out(const ks_overview *side) {
  for (size_t file = 0; file < ks_overview_files(side)->count; file++) {
    if (side->views.files[file].filters_steps) return true;
  }
  return false;
}

bool ks_runs_compare(ks_run_change *runs) {
  ks_overview *sides = runs->sides;
  const ks_overview unloaded[KS_SIDES] = {sides[KS_BEFORE], sides[KS_AFTER]};
  const ks_selection *selection = &unloaded->views.selection;
  KS_TRY(load_side(sides, KS_BEFORE) && load_side(sides, KS_AFTER));
  runs->by_step = ks_sample_count(&sides[KS_BEFORE].loop.durations) &&
                  ks_sample_count(&sides[KS_AFTER].loop.durations) &&
                  ((sides[KS_BEFORE].turns && sides[KS_AFTER].turns) ||
                   ks_selects_window(selection) || ks_selects_ranges(selection));
  for (int side = KS_BEFORE; side < KS_SIDES; side++) {
    // One side's steady steps are no match for the whole of the other.
    if (!runs->by_step && selection->steps.which == KS_STEADY_IF_FOUND &&
        leaves_steps_out(&sides[side])) {
      sides[side] = unloaded[side];
      sides[side].views.selection.steps.which = KS_ALL_STEPS;
      KS_TRY(load_side(sides, side));
    }
    runs->turns[side] = count_turns(&sides[side], runs->by_step);
  }
  return add_answer(runs) && add_gpu_figures(runs) && add_sections(runs);
}
