#include "findings/findings.h"

#include "analysis/ranks/one_job.h"
#include "findings/code.h"
#include "findings/plan/planned.h"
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
  return KS_COMPARE(((const ks_finding *)right)->impact, ((const ks_finding *)left)->impact);
}

static int rank_of(const ks_finding *finding) {
  return finding->leads ? 0 : finding->title ? 1 : 2;
}

static int by_rank(const void *left, const void *right, void *context) {
  (void)context;
  return KS_COMPARE(rank_of(left), rank_of(right));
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

static void keep_printable(ks_job *job, ks_finding *finding) {
  const char **texts[] = {&finding->summary, &finding->advice, &finding->how, &finding->title,
                          &finding->evidence};
  for (size_t i = 0; i < KS_COUNT(texts); i++) {
    if (*texts[i]) *texts[i] = ks_printable(job, *texts[i]);
  }
}

bool ks_findings_make(const ks_overview *overview, ks_findings *findings) {
  ks_job *job = overview->job;
  ks_review review = ks_review_of(overview);
  *findings = (ks_findings){0};
  review.findings = findings;
  KS_TRY(ks_check_one_job(&overview->ranks, &overview->views.profiles) &&
         (review.explained = ks_alloc(job, overview->series.all.count, sizeof(size_t))));
  for (size_t i = 0; i < KS_COUNT(rules); i++) KS_TRY(rules[i](&review));
  KS_TRY(ks_sort(job, findings->items, findings->count, sizeof(ks_finding), by_impact, NULL));
  drop_repeats(findings);
  KS_TRY(ks_findings_name_code(&review) && ks_overview_build_graph(overview) &&
         ks_findings_plan(&review) && ks_find_start_up(&review) &&
         ks_sort(job, findings->items, findings->count, sizeof(ks_finding), by_rank, NULL));
  for (size_t i = 0; i < findings->count; i++) keep_printable(job, &findings->items[i]);
  return ks_job_ok(job);
}
