// The few findings to act on first.
#include "findings/answer/answer.h"

// Advice to measure more must have this many times the gain of a mend to come before it.
enum { MEASURING_HANDICAP = 2 };

static double worth(const ks_answer *answer, const ks_finding *finding) {
  return ks_expected_gain(answer->overview, finding) /
         (finding->only_measures ? MEASURING_HANDICAP : 1);
}

// A category's finding already has the mend for its kernels' being hot.
static bool covers(const ks_finding *wide, const ks_finding *narrow) {
  return wide->category && !wide->kernel && strcmp(narrow->kind, "hot_kernel") == 0 &&
         strcmp(wide->category, ks_category_name(narrow->kernel->category)) == 0;
}

static bool says_something_new(const ks_answer *answer, const ks_finding *finding) {
  KS_TRY(strcmp(finding->kind, KS_START_UP) != 0);
  for (size_t i = 0; i < answer->mend_count; i++) {
    const ks_finding *chosen = answer->mends[i];
    KS_TRY(strcmp(chosen->advice, finding->advice) != 0 && !covers(chosen, finding) &&
           !(chosen->only_measures && finding->only_measures));
  }
  return true;
}

bool ks_choose_mends(ks_answer *answer) {
  const ks_findings *findings = &answer->findings;
  while (answer->mend_count < KS_MOST_MENDS) {
    const ks_finding *best = NULL;
    for (size_t i = 0; i < findings->count; i++) {
      const ks_finding *finding = &findings->items[i];
      if (says_something_new(answer, finding) &&
          (!best || worth(answer, finding) > worth(answer, best)))
        best = finding;
    }
    if (!best) break;
    size_t at = answer->mend_count++;
    for (; at && answer->mends[at - 1] > best; at--) answer->mends[at] = answer->mends[at - 1];
    answer->mends[at] = best;
  }
  return true;
}

bool ks_answer_mends(ks_answer *answer) {
  if (answer->document->for_page || !answer->mend_count) return true;
  size_t more = answer->findings.count - answer->mend_count;
  ks_block *list = KS_ADD_BLOCK(
      answer->document, KS_RANKING, "mends", "summary, advice, gain; kind, impact_ns, saved_ns",
      .title =
          more ? ks_format(answer->review.job, "What to fix (profile_findings has %zu more)", more)
               : "What to fix");
  for (size_t i = 0; i < answer->mend_count; i++) {
    const ks_finding *mend = answer->mends[i];
    KS_TRY(KS_ADD_ROW(list, mend->summary, mend->advice, mend->gain, mend->kind, mend->impact,
                      mend->saved));
  }
  return true;
}
