// The gates of a diff. One that could not have failed is an error, and not a pass.
#include "findings/answer/diff.h"

// Each is the command's exit status.
typedef enum { PASSED, FAILED, UNJUDGED } outcome;

static outcome judge_step(const ks_diff *diff, const char *limit, ks_text *why) {
  const ks_run_change *runs = &diff->runs;
  const char *verdict = runs->figures.items->verdict, *note = runs->figures.items->note;
  size_t fewest = KS_MIN(ks_steps_compared(runs, KS_BEFORE), ks_steps_compared(runs, KS_AFTER));
  if (!ks_compares_steps(runs)) {
    ks_text_printf(why, "steps cannot be compared. %s", note ? note : "");
    return UNJUDGED;
  }
  if (strcmp(verdict, "slower") == 0) {
    ks_text_printf(why, "a step is slower, by the limit of %s%% or more.", limit);
    return FAILED;
  }
  if (fewest < KS_ENOUGH_STEPS && strcmp(verdict, "faster") != 0) {
    ks_text_printf(why, "a run has only %s to compare; record at least %d after the warm-up",
                   ks_say_count(why->job, (int64_t)fewest, "step", "steps"), KS_ENOUGH_STEPS);
    return UNJUDGED;
  }
  ks_text_printf(why,
                 strcmp(verdict, "unsure")
                     ? "a step is not slower by %s%% or more."
                     : "no slowdown of %s%% or more stands out of the steps' noise.",
                 limit);
  return PASSED;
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
        text ? NULL : ks_format(job, "%s has nothing to judge: %s", gates[i].flag, why.bytes);
  }
  return ks_job_ok(job);
}
