#include "findings/findings.h"

#include <math.h>
#include <string.h>

#include "findings/code.h"
#include "findings/gains.h"
#include "findings/ncu_command.h"
#include "findings/rule.h"
#include "util/sort.h"

enum { MOST_OF_A_KIND = 3 };

// A rule may leave out what an earlier one has explained.
static ks_rule *const rules[] = {
    ks_find_dominant_categories, ks_find_slow_steps,    ks_find_idle_time,
    ks_find_hot_kernels,         ks_find_hidden_graphs, ks_find_slow_start,
    ks_find_contention,          ks_find_drift,         ks_find_shape_spread,
    ks_find_uneven_launches,     ks_find_small_grids,

    ks_find_costly_phases,       ks_find_costly_copies, ks_find_costly_communication,
    ks_find_memory_leak,
};

static int by_impact(const void *left, const void *right, void *context) {
  (void)context;
  const ks_finding *a = left, *b = right;
  return a->ends_run != b->ends_run ? KS_COMPARE(b->ends_run, a->ends_run)
                                    : KS_COMPARE(b->impact, a->impact);
}

// A fourth finding of one kind says nothing new. Hot kernels have a limit of their own.
static void drop_repeats(ks_findings *findings) {
  size_t kept = 0;
  for (size_t i = 0; i < findings->count; i++) {
    const char *kind = findings->items[i].kind;
    size_t earlier = 0;
    for (size_t k = 0; k < kept; k++) earlier += strcmp(findings->items[k].kind, kind) == 0;
    if (earlier < MOST_OF_A_KIND || strcmp(kind, "hot_kernel") == 0)
      findings->items[kept++] = findings->items[i];
  }
  findings->count = kept;
}

bool ks_findings_make(const ks_overview *overview, bool commands, ks_findings *findings) {
  ks_job *job = overview->job;
  *findings = (ks_findings){0};
  ks_review review = {.job = job,
                      .overview = overview,
                      .findings = findings,
                      .explained = ks_alloc(job, overview->series.all.count, sizeof(size_t))};
  KS_TRY(review.explained);
  for (size_t i = 0; i < KS_COUNT(rules); i++) KS_TRY(rules[i](&review));
  KS_TRY(ks_sort(job, findings->items, findings->count, sizeof(ks_finding), by_impact, NULL));
  drop_repeats(findings);
  KS_TRY(ks_findings_name_code(&review) && ks_find_start_up(&review) &&
         ks_findings_predict(&review));
  for (size_t i = 0; i < findings->count; i++) {
    findings->items[i].summary = ks_printable(job, findings->items[i].summary);
    findings->items[i].advice = ks_printable(job, findings->items[i].advice);
  }
  KS_TRY(ks_job_ok(job));
  return !commands || ks_ncu_commands_write(overview, findings);
}

double ks_expected_gain(const ks_overview *overview, const ks_finding *finding) {
  if (strcmp(finding->kind, KS_START_UP) == 0) return -INFINITY;
  if (finding->ends_run) return INFINITY;
  return finding->gain ? (double)finding->saved
                       : (double)finding->impact / 2 / (double)KS_MAX(overview->gpus, 1);
}

static int by_gain(const void *a, const void *b, void *overview) {
  return KS_COMPARE(ks_expected_gain(overview, b), ks_expected_gain(overview, a));
}

bool ks_findings_rank(const ks_overview *overview, ks_findings *findings) {
  return ks_sort(overview->job, findings->items, findings->count, sizeof(ks_finding), by_gain,
                 (void *)overview);
}
