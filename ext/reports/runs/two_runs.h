// The comparisons that a query about two runs asks for.
#pragma once

#include "findings/answer/diff.h"
#include "reports/overview_arguments.h"

// Arguments that are only about kernels have no effect on it. With `complete`, so are its
// overviews. `limit` stands for min_change_pct, unless it is NaN.
bool ks_read_run_change(ks_query *query, double limit, ks_run_change *runs);

// With `steady`, a query that chooses no steps compares the steady ones.
bool ks_read_kernel_changes(ks_query *query, bool steady, double limit, const ks_step_mix *mix,
                            ks_kernel_changes *changes);

// Both, for a diff that has its limits. With `whole_runs`, its kernels do not prefer steady steps.
bool ks_read_diff(ks_query *query, bool whole_runs, ks_diff *diff);

// `names` are as in kernel_names; NULL keeps all.
bool ks_keep_named_kernels(ks_diff *diff, const char *names);
