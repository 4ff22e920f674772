// What a comparison of two runs comes to: the verdict, what explains it, the kernels and the gates.
#pragma once

#include "analysis/compare/kernel_change.h"
#include "analysis/compare/run_change.h"
#include "findings/answer/answer.h"

// A bar is full at a twentieth of the whole or more, so that no change looks like none.
enum { KS_SHORTEST_SCALE = 20 };

typedef struct {
  ks_run_change runs;               // of complete overviews
  ks_kernel_changes kernels;        // those to list and to judge
  bool per_step;                    // the kernels are of the steps that the runs are compared by
  bool whole_runs;                  // or of all, although there are steady steps
  bool steady;                      // the steady steps count, as no others were chosen
  const char *condition;            // that chose the kernels, or NULL
  const char *kernel_arguments;     // the names of those that only the kernels go by; may be NULL
  double step_limit, kernel_limit;  // of the gates, in percent; NaN for no gate
} ks_diff;

// With `briefly`, it has no tables.
bool ks_diff_write(const ks_diff *diff, bool briefly, ks_document *document);
bool ks_add_kernel_changes(const ks_diff *diff, ks_document *document);
bool ks_add_made_fixes(const ks_run_change *runs, ks_document *document);
bool ks_add_gates(const ks_diff *diff, ks_document *document);

// "The later run is 13 % slower: a step went from 16.7 ms to 18.9 ms."
const char *ks_say_verdict(const ks_run_change *runs);

// "+10.2 % to +15.9 %", of a figure that has an interval.
const char *ks_say_interval(ks_job *job, const ks_run_figure *figure);

// Where the change is. "" where there is none to explain.
const char *ks_say_explanation(const ks_run_change *runs);

// With a sign: "+1.94 ms".
ks_short_text ks_say_delta(double ns);

static inline size_t ks_count_verdicts(const ks_diff *diff, const char *verdict) {
  size_t count = 0;
  for (size_t i = 0; i < diff->kernels.count; i++)
    count += strcmp(diff->kernels.items[i].verdict, verdict) == 0;
  return count;
}
