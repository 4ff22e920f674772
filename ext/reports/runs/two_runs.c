#include "reports/runs/two_runs.h"

#include "page/pieces.h"

static double read_min_change(const ks_query *query, double limit) {
  return !isnan(limit) ? limit
                       : ks_argument_number(query, "min_change_pct", KS_DEFAULT_MIN_CHANGE_PCT);
}

bool ks_read_run_change(ks_query *query, double limit, ks_run_change *runs) {
  *runs = (ks_run_change){.min_change_pct = read_min_change(query, limit)};
  for (int side = KS_BEFORE; side < KS_SIDES; side++) {
    ks_selection *selection = &runs->sides[side].views.selection, all = ks_select_all();
    query->job->subject = ks_side_argument(side);
    KS_TRY(ks_prepare_overview(query, ks_side_argument(side), &runs->sides[side]));
    query->job->subject = NULL;
    selection->warmup = all.warmup, selection->stream = all.stream, selection->nvtx = all.nvtx;
    selection->categories = all.categories, selection->name_kind = all.name_kind;
    selection->graphs = all.graphs;
    ks_prefer_steady_steps(query, selection);
    selection->steps.main_kind = false;
  }
  return ks_cache_double(&query->connection->cache, query->job) && ks_runs_compare(runs);
}

bool ks_read_kernel_changes(ks_query *query, bool steady, double limit, const ks_step_mix *mix,
                            ks_kernel_changes *changes) {
  ks_kernel_groups sides[KS_SIDES] = {0};
  for (int side = KS_BEFORE; side < KS_SIDES; side++) {
    KS_TRY(ks_read_selection(query, &sides[side].selection));
    if (steady && !ks_argument_given(query, "steps"))
      sides[side].selection.steps.which = KS_STEADY_STEPS;
    query->job->subject = ks_side_argument(side);
    KS_TRY(ks_read_profiles(query, ks_side_argument(side), &sides[side].profiles));
    query->job->subject = NULL;
  }
  return ks_kernels_compare(changes, sides, read_min_change(query, limit), mix);
}

// Unless that leaves none.
static void drop_kernels_of_other_steps(ks_kernel_changes *changes) {
  size_t kept = 0;
  for (const ks_kernel_change *own = changes->items; own < KS_END(changes); own++) {
    if (own->total[KS_BEFORE] || own->total[KS_AFTER]) changes->items[kept++] = *own;
  }
  if (kept) changes->count = kept;
}

bool ks_read_diff(ks_query *query, bool whole_runs, ks_diff *diff) {
  const ks_overview *before = diff->runs.sides;
  KS_TRY(ks_read_run_change(query, diff->step_limit, &diff->runs));
  diff->steady = diff->runs.by_step && before->turns && !ks_argument_given(query, "steps");
  diff->whole_runs = diff->steady && whole_runs;
  // Warm-up takes launches out of steps that still count.
  diff->per_step = ks_compares_steps(&diff->runs) && !diff->whole_runs &&
                   !ks_argument_integer(query, "warmup", 0);
  bool remixes = diff->per_step && ks_is_remixed(&diff->runs);
  KS_TRY(ks_read_kernel_changes(query, diff->steady && !whole_runs, diff->kernel_limit,
                                remixes ? &diff->runs.mix : NULL, &diff->kernels));
  // A gate judges them all.
  if (remixes && !whole_runs) drop_kernels_of_other_steps(&diff->kernels);
  return true;
}

bool ks_keep_named_kernels(ks_diff *diff, const char *names) {
  ks_kernel_changes all = diff->kernels;
  ks_kernel_choice choice;
  KS_TRY(ks_kernel_choice_read(&choice, diff->runs.sides->job, names));
  diff->kernels.count = 0;
  for (size_t i = 0; i < all.count; i++) {
    if (ks_kernel_is_chosen(&choice, all.items[i].name))
      all.items[diff->kernels.count++] = all.items[i];
  }
  return diff->kernels.count || ks_kernel_choice_fail(&choice, diff->runs.sides->job);
}
