// The gates of a diff. One that could not have failed is an error, and not a pass.
#include "findings/answer/diff.h"

// Each is the command's exit status.
typedef enum { PASSED, FAILED, UNJUDGED } outcome;

// A kind of step with less of the run's time decides nothing alone.
static bool is_judged(const ks_run_change *runs, size_t kind) {
  enum { LEAST_PCT = 5 };
  const size_t *counts = runs->steps.kinds.items[kind].counts;
  const ks_run_figure *own = &runs->figures.items[1 + kind];
  return runs->steps.kinds.count > 1 &&
         100 * fmax(own->before, own->after) * (double)counts[KS_BEFORE] >=
             LEAST_PCT * runs->figures.items->before *
                 (double)ks_steps_compared(&runs->steps, KS_BEFORE);
}

static outcome judge_step(const ks_diff *diff, const char *limit, ks_text *why) {
  const ks_run_change *runs = &diff->runs;
  const ks_run_figure *answer = runs->figures.items;
  const char *note = answer->note ? answer->note : "";
  const char *subject = !runs->by_step     ? "the GPU's work"
                        : runs->whole_loop ? "the loop"
                                           : "a step";
  if (!runs->like_work) {
    ks_text_printf(why, "steps cannot be compared. %s", note);
    return UNJUDGED;
  }
  for (size_t i = 0; i < runs->first_part; i++) {
    if ((i && !is_judged(runs, i - 1)) || answer[i].low_pct < diff->step_limit) continue;
    if (i) subject = ks_format(why->job, "a %s step", answer[i].item);
    ks_text_printf(why, "%s is slower, by the limit of %s%% or more.", subject ? subject : "",
                   limit);
    return FAILED;
  }
  // Only a lone stall, which the note names, can put the mean over the limit and the interval under
  // it.
  if (answer->high_pct < diff->step_limit) {
    bool stalled = ks_figure_change_pct(answer) >= diff->step_limit;
    ks_text_printf(why, "%s%s is not slower by %s%% or more.", stalled ? "but for one stall, " : "",
                   subject, limit);
    return PASSED;
  }
  const char *interval = ks_say_interval(why->job, answer);
  ks_text_printf(why, "the change may be anything from %s, and so %s%% or more; record more steps.",
                 interval ? interval : "", limit);
  return UNJUDGED;
}

static outcome judge_kernels(const ks_diff *diff, const char *limit, ks_text *why) {
  size_t slower = ks_count_verdicts(diff, "slower");
  size_t compared = slower + ks_count_verdicts(diff, "faster") + ks_count_verdicts(diff, "same");
  if (!compared) {
    ks_text_printf(
        why, "no kernel has enough launches in both runs; record more steps of the same program");
    return UNJUDGED;
  }
  ks_text_printf(why, "%zu of %s compared got slower by %s%% or more.", slower,
                 ks_say_count(why->job, (int64_t)compared, "kernel", "kernels"), limit);
  if (compared < diff->kernels.count)
    ks_text_printf(why, " %zu could not be compared.", diff->kernels.count - compared);
  return slower ? FAILED : PASSED;
}

bool ks_add_gates(const ks_diff *diff, ks_document *document) {
  static const char *const names[] = {"passed", "failed", "cannot judge"};
  const struct {
    const char *flag;
    double limit;
    outcome (*judge)(const ks_diff *diff, const char *limit, ks_text *why);
  } gates[] = {{"--fail-if-step-slower", diff->step_limit, judge_step},
               {"--fail-if-slower", diff->kernel_limit, judge_kernels}};
  ks_job *job = document->job;
  ks_block *block =
      KS_ADD_BLOCK(document, KS_PARAGRAPHS, "gates", "text; flag, limit_pct, outcome, reason");
  for (size_t i = 0; i < KS_COUNT(gates); i++) {
    if (isnan(gates[i].limit)) continue;
    ks_text why = {.job = job};
    outcome found = gates[i].judge(
        diff, ks_format_value(ks_real_value(gates[i].limit), KS_PLAIN_UNIT).text, &why);
    KS_TRY(ks_text_finish(&why));
    const char *text =
        found == UNJUDGED
            ? NULL
            : ks_format(job, "%s: %s", found == FAILED ? "FAILED" : "Passed", why.bytes);
    KS_TRY(KS_ADD_ROW(block, text, gates[i].flag, gates[i].limit, names[found], why.bytes));
    // A gate that fails outweighs another that cannot judge.
    if (found == PASSED || (found == UNJUDGED && document->status != PASSED)) continue;
    document->status = (int)found;
    document->refusal =
        text ? NULL : ks_format(job, "%s cannot judge: %s", gates[i].flag, why.bytes);
  }
  return ks_job_ok(job);
}
