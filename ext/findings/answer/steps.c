// How long a step takes, which steps count, and which are slow.
#include <math.h>
#include <stdlib.h>

#include "analysis/step_parts.h"
#include "findings/answer/answer.h"

enum {
  LOSS_PCT = 20,    // from this share, time that is not compute makes the headline
  SKEW_PCT = 10,    // a mean this far from the median is given too
  MANY_STEPS = 20,  // for a spread that leaves out the extremes
  FEWEST_JUDGED = 4,
  MOST_SLOW_STEPS = 3,
};

static void say_main_part(const ks_overview *overview, ks_text *text, bool briefly) {
  static const char *const verbs[KS_STEP_PART_COUNT][2] = {
      {"computes", "compute"},
      {"only communicates", "only communicate"},
      {"only copies", "only copy"},
      {"is idle", "are idle"}};
  const ks_usage *usage = &overview->usage;
  if (!usage->span || overview->has_lost_rows || overview->has_device_clash) return;
  ks_step_part main = KS_STEP_COMMUNICATION;
  for (ks_step_part part = main; part < KS_STEP_PART_COUNT; part++) {
    if (ks_usage_part(usage, part) > ks_usage_part(usage, main)) main = part;
  }
  if (ks_percent(ks_usage_part(usage, main), usage->span) < LOSS_PCT) main = KS_STEP_COMPUTE;
  static const char *const nouns[KS_STEP_PART_COUNT] = {"compute", "communication", "copies",
                                                        "idle"};
  if (briefly) {
    if (overview->turns && overview->gpus > 1)
      ks_text_printf(text, " on the %s", ks_say_count(text->job, overview->gpus, "GPU", "GPUs"));
    ks_text_printf(text, ", %s of it %s", KS_PERCENT(ks_usage_part(usage, main), usage->span),
                   nouns[main]);
    return;
  }
  bool many = overview->gpus > 1;
  ks_text_printf(text, ", and the %s %s for %s of the time",
                 many ? ks_say_count(text->job, overview->gpus, "GPU", "GPUs") : "GPU",
                 verbs[main][many], KS_PERCENT(ks_usage_part(usage, main), usage->span));
}

bool ks_answer_headline(ks_answer *answer) {
  const ks_overview *overview = answer->overview;
  ks_text text = {.job = overview->job};
  double mean = ks_per_gpu_step(overview, overview->usage.span),
         median = ks_loop_median(&overview->loop);
  const char *kind = overview->loop.kind;
  int64_t run = ks_recorded_length(ks_overview_run(overview));
  bool chosen =
      ks_selects_part(&overview->views.selection) || overview->views.selection.steps.stage;
  if (!overview->turns) {
    ks_text_printf(&text, "The %s work spans %s%s",
                   chosen               ? "chosen"
                   : overview->gpus > 1 ? "GPUs'"
                                        : "GPU's",
                   KS_NS(mean), overview->gpus > 1 ? " on average" : "");
    if (!chosen && 100 * mean < (100 - LOSS_PCT) * (double)run)
      ks_text_printf(&text, " in a run of %s", KS_NS(run));
  } else {
    ks_text_printf(&text,
                   kind && kind[1] ? "%s %s step"
                   : kind          ? "%s step of kind %s"
                                   : "%s step",
                   kind && kind[1] && strchr("aeiou", *kind) ? "An" : "A", kind);
    ks_text_printf(&text, " takes %s", KS_NS(mean));
    if (100 * fabs(mean - median) > SKEW_PCT * median)
      ks_text_printf(&text, " on average (the median %s)", KS_NS(median));
  }
  const char *prospect = ks_say_prospect(answer);
  KS_TRY(prospect);
  say_main_part(overview, &text, *prospect);
  ks_text_printf(&text, ".%s", prospect);
  ks_block *block = KS_ADD_BLOCK(answer->document, KS_HEADLINE, "answer",
                                 "headline; gpu_steps, kernels, calls, total_ns, findings");
  return KS_ADD_ROW(block, ks_text_finish(&text), overview->turns, overview->kernels.all.count,
                    overview->kernels.calls, overview->kernels.total, answer->findings.count);
}

static size_t count_steps(const ks_loop *loop, ks_step_state state, bool counted) {
  size_t count = 0;
  for (size_t i = 0; i < loop->all.count; i++)
    count += loop->all.items[i].state == state && loop->all.items[i].counted == counted;
  return count;
}

// The mean of the first or the last tenth of the counted steps.
static double mean_at_end(const ks_loop *loop, bool last) {
  size_t wanted = ks_sample_count(&loop->durations) / 10 + 1, taken = 0;
  double sum = 0;
  for (size_t i = 0; taken < wanted; i++) {
    const ks_job_step *step = &loop->all.items[last ? loop->last - 1 - i : loop->first - 1 + i];
    if (step->counted) sum += (double)step->duration, taken++;
  }
  return sum / (double)taken;
}

static void say_spread(const ks_loop *loop, ks_text *text) {
  if (loop->trend) {
    ks_text_printf(text, " Their work %s from step to step: the first take %s and the last %s.",
                   loop->trend < 0 ? "shrinks" : "grows", KS_NS(mean_at_end(loop, false)),
                   KS_NS(mean_at_end(loop, true)));
    return;
  }
  size_t count = ks_sample_count(&loop->durations), slow = count_steps(loop, KS_SLOW, true);
  double margin = count >= MANY_STEPS ? 5 : 0;
  ks_short_text low = ks_format_ns(ks_quantile(&loop->durations, margin)),
                high = ks_format_ns(ks_quantile(&loop->durations, 100 - margin));
  ks_text_printf(text, " %s take %s", margin ? "90 %" : "They", low.text);
  if (strcmp(low.text, high.text) != 0) ks_text_printf(text, " to %s", high.text);
  if (slow) {
    ks_text_printf(text, "; %zu %s slow", slow, slow == 1 ? "is" : "are");
  } else if (count >= FEWEST_JUDGED) {
    ks_text_printf(text, "; none is slow");
  }
  ks_text_printf(text, ".");
}

static const char *say_counted_steps(const ks_overview *overview) {
  const ks_loop *loop = &overview->loop;
  size_t count = ks_sample_count(&loop->durations);
  ks_text text = {.job = overview->job};
  if (count == loop->all.count) {
    ks_text_printf(&text, "%s%zu", count == 1 ? "Only " : "All ", count);
  } else if (count == 1) {
    ks_text_printf(&text, "Step %zu of %zu", loop->first, loop->all.count);
  } else if (loop->first + count == loop->last + 1) {
    ks_text_printf(&text, "%zu to %zu of %zu", loop->first, loop->last, loop->all.count);
  } else {
    ks_text_printf(&text, "%zu of %zu", count, loop->all.count);
  }
  size_t empty = 0;  // the line about the run does not count these
  for (size_t i = 0; i < loop->all.count; i++) empty += loop->all.items[i].state == KS_EMPTY;
  if (empty) ks_text_printf(&text, " (%zu empty)", empty);
  ks_text_printf(&text, ", found by %s.", loop->found_by);
  if (count > 1) say_spread(loop, &text);
  if (loop->all.count == 1) ks_text_printf(&text, " Record several to see their spread.");
  if (!overview->turns)
    ks_text_printf(&text, " The other figures are totals, and not for one step.");
  return ks_text_finish(&text);
}

static const char *say_partial_loop(const ks_overview *overview) {
  const ks_loop *loop = &overview->loop;
  bool filters = false;
  for (size_t file = 0; file < ks_overview_files(overview)->count; file++)
    filters |= overview->views.files[file].filters_steps;
  if (filters)
    return "Only some of the files have a loop. The figures are totals of their steady steps, and "
           "of the whole of the other files.";
  return ks_format(overview->job,
                   "A loop of %s of %s, found by %s, is only a part of the work, so the figures "
                   "are of all of it. For the loop alone, add \"steps = 'steady'\" to "
                   "the query or to --where.",
                   ks_say_count(overview->job, (int64_t)loop->all.count, "step", "steps"),
                   KS_NS(ks_loop_median(loop)), loop->found_by);
}

bool ks_answer_steps(ks_answer *answer) {
  const ks_overview *overview = answer->overview;
  bool by_default = overview->views.selection.steps.which == KS_STEADY_IF_FOUND;
  if (!overview->loop.found_by) {
    return !by_default || overview->views.selection.steps.stage ||
           ks_add_remark(answer->document, "steps", "Steps",
                         "No loop was found. If there is one, put a range called 'step' around "
                         "each iteration.");
  }
  if (!ks_sample_count(&overview->loop.durations) || ks_is_sweep(overview)) return true;
  return ks_add_remark(
      answer->document, "steps", "Steps",
      by_default && !overview->turns ? say_partial_loop(overview) : say_counted_steps(overview));
}

// The run's line tells of what lies outside the loop.
bool ks_answer_left_out(ks_answer *answer) {
  static const char *const nouns[][2] = {
      [KS_WARMING_UP] = {"warm-up step", "warm-up steps"},
      [KS_PARTIAL] = {"incomplete step", "incomplete steps"},
      [KS_EMPTY] = {"step that launches nothing", "steps that launch nothing"}};
  const ks_loop *loop = &answer->overview->loop;
  ks_text text = {.job = answer->overview->job};
  for (ks_step_state state = KS_WARMING_UP;
       ks_overview_is_steady(answer->overview) && state <= KS_EMPTY; state++) {
    size_t count = count_steps(loop, state, false);
    double time = 0;
    for (const ks_job_step *step = loop->all.items; step < KS_END(&loop->all); step++)
      time += step->state == state && !step->counted ? (double)step->duration : 0;
    if (count)
      ks_text_printf(&text, "%s%s (%s)", text.size ? ", " : "",
                     ks_say_count(text.job, (int64_t)count, nouns[state][0], nouns[state][1]),
                     KS_NS(time));
  }
  if (text.size) ks_text_printf(&text, ".");
  return ks_add_remark(answer->document, "left_out", "Left out", ks_text_finish(&text));
}

// " ('step 19')", where the program's range has another number for it.
static const char *say_own_number(ks_job *job, const ks_slow_step *step) {
  const char *const *names = step->lane->process->ranges;
  const char *name = names ? names[step->number - 1] : "", *digits = name + strlen(name);
  while (digits > name && ks_is_digit(digits[-1])) digits--;
  // A number that all have is a part of the name.
  bool counts = *digits && step->lane->process->count > 1 &&
                strcmp(name, names[step->number > 1 ? step->number - 2 : 1]) != 0;
  const char *text =
      counts && strtoull(digits, NULL, 10) != step->number ? ks_format(job, " ('%s')", name) : NULL;
  return text ? text : "";
}

// A step that is slow on several ranks is given once, by its worst.
bool ks_answer_slow_steps(ks_answer *answer) {
  const ks_loop *loop = &answer->overview->loop;
  size_t told[MOST_SLOW_STEPS], count = 0;
  if (answer->document->for_page || ks_loop_is_minor(answer->overview)) return true;
  for (size_t i = 0; i < loop->slow.count && count < MOST_SLOW_STEPS; i++) {
    const ks_slow_step *step = &loop->slow.items[i];
    size_t same = 0;
    while (same < count && told[same] != step->number) same++;
    if (same < count) continue;
    told[count++] = step->number;
    const char *why = ks_slow_step_reason(step);
    KS_TRY(ks_add_remark(answer->document, "slow_step", "Slow",
                         ks_format(answer->review.job, "Step %zu%s%s takes %s%s%s.", step->number,
                                   say_own_number(answer->review.job, step),
                                   ks_say_rank(answer, step->file, step->lane->lane),
                                   KS_NS(ks_step_duration(step->lane, step->number)),
                                   why ? ": " : "", why ? why : "")));
  }
  return true;
}
