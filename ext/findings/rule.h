// What a rule is given, and what it writes with. Each file in rules/ holds one family of them.
#pragma once

#include <inttypes.h>

#include "findings/evidence.h"
#include "findings/finding.h"
#include "findings/language.h"
#include "util/units.h"

typedef struct {
  ks_job *job;
  const ks_overview *overview;
  ks_language language;
  ks_findings *findings;

  // By series: how many of its first launches a rule has explained, so that later ones skip them.
  size_t *explained;
  unsigned categories_told;  // a bit for each that has a finding
  bool slow_steps_told, launch_bound_told;
} ks_review;

static inline ks_review ks_review_of(const ks_overview *overview) {
  return (ks_review){overview->job, overview, .language = ks_language_of(overview)};
}

typedef bool ks_rule(ks_review *review);

ks_rule ks_find_dominant_categories, ks_find_slow_steps, ks_find_contention, ks_find_costly_phases,
    ks_find_start_up, ks_find_hot_kernels, ks_find_hidden_graphs, ks_find_slow_start, ks_find_drift,
    ks_find_shape_spread, ks_find_uneven_launches, ks_find_small_grids, ks_find_idle_time,
    ks_find_costly_copies, ks_find_costly_communication, ks_find_memory_leak;

// {API}, {api} and {SM} become the vendor's words: CUDA, cuda and SM.
const char *ks_fit_to_vendor(const ks_review *review, const char *advice);

// Fits its advice likewise. `finding` lacks its impact. Text that could not be made is NULL, and
// then the job has failed.
bool ks_review_add(ks_review *review, double impact, ks_finding finding);

// Ends the summary with "; clause.". Either is NULL where the job has failed.
void ks_finding_add_clause(const ks_review *review, ks_finding *finding, const char *clause);

// How many of the biggest kernels are worth a look: those with 0.1 % of kernel time or more.
size_t ks_review_kernel_count(const ks_review *review);

// Whether a loss in kernels is worth a finding: 1 % of both kernel time and the span, or, since
// start-up can fill the span, 10 % of kernel time, if there are no steps and kernels are 1 % of the
// span.
bool ks_matters_to_kernels(const ks_review *review, double impact);

// Whether a loss on the view is: 5 % of the span.
bool ks_matters_to_span(const ks_review *review, double impact);

// The operating system's call with the longest gap, where such calls have most of the idle time.
const char *ks_blocking_call(const ks_overview *overview);

// Whether that call sleeps or awaits a client, or a server idles before its prefills. No code of
// the program's is slow there.
bool ks_rests(const ks_overview *overview);

// The GPUs' idle time with these causes, a bit for each.
double ks_idle_time(const ks_overview *overview, unsigned causes);

static inline size_t *ks_explained(const ks_review *review, const ks_group *series) {
  return &review->explained[series - review->overview->series.all.items];
}

// A library's kernel of such a category loops over a size that its grid does not show, so launches
// of one shape may well do different amounts of work.
static inline bool ks_has_hidden_size(const ks_kernel_view *kernel) {
  return kernel->category == KS_GEMM || kernel->category == KS_CONV ||
         kernel->category == KS_ATTENTION;
}

static inline double ks_quantile(const ks_sample *sample, double p) {
  return ks_sample_percentile(sample, p, KS_LINEAR);
}

// The earliest launch, after the first where there are more, that takes about the median time.
ks_chosen_launch ks_typical_launch(const ks_group *series);

// For sentences. These return "" where the job fails.

// "1 launch", "3 launches".
const char *ks_say_count(ks_job *job, int64_t count, const char *one, const char *many);

// The same for one step, where there are steps: "3 launches a step".
const char *ks_say_each(const ks_review *review, int64_t total, const char *one, const char *many);

// A total as "9.1 ms a step", or else "91 ms".
const char *ks_say_cost(const ks_review *review, double total);

// With its share: "9.1 ms a step, 8.0 % of it", or else "91 ms, 8.0 % of the span".
const char *ks_say_loss(const ks_review *review, double total);

// "grid 244x1x6, block 128x1x1".
const char *ks_say_shape(ks_job *job, const ks_group_key *key);

// " on device 1 of rank3.sqlite", with only the parts that vary in the profile.
const char *ks_say_place(const ks_review *review, const ks_group_key *key);

// "Rank 3 in r3.json", or for one with no number "The `unnumbered` in r3.json".
const char *ks_say_which_rank(const ks_review *review, const ks_rank_row *rank,
                              const char *unnumbered);

// " (grid 244x1x6, block 128x1x1) on device 1", with only what tells it from the kernel's others.
const char *ks_say_series(const ks_review *review, const ks_kernel_view *kernel,
                          const ks_group *series);

// "The GPU" or "The 4 GPUs", then `one` or `many`.
const char *ks_say_gpus(const ks_review *review, const char *one, const char *many);

// Where the `early` part of an impact is most of it, has the advice open by saying so.
void ks_note_start_up(const ks_review *review, double early, double impact, ks_finding *finding);

// These last until the end of the statement.
#define KS_NS(ns) (ks_format_ns((double)(ns)).text)
#define KS_BYTES(bytes) (ks_format_bytes((double)(bytes)).text)
#define KS_PERCENT(part, whole) (ks_say_percent((double)(part), (double)(whole)).text)
ks_short_text ks_say_percent(double part, double whole);
