#include "reports/timeline/shared.h"

#include <math.h>
#include <stdio.h>

#include "util/units.h"

ks_views *ks_read_views(ks_query *query, const char *parts, unsigned needs) {
  ks_views *all = ks_alloc(query->job, 1, sizeof *all);
  if (!all) return NULL;
  all->needs = needs;
  bool read = ks_read_selection_by(query, parts, &all->selection) &&
              ks_read_profiles(query, "profile", &all->profiles);
  return read ? all : NULL;
}

bool ks_any_column_wanted(const ks_query *query, const char *names) {
  for (ks_slice word; ks_list_next(&names, &word);) {
    char name[32];
    snprintf(name, sizeof name, "%.*s", (int)word.size, word.bytes);
    if (ks_column_wanted(query, name)) return true;
  }
  return false;
}

bool ks_read_min_gap(ks_query *query, int64_t *shortest) {
  *shortest = ks_argument_integer(query, "min_gap", 0);
  return *shortest >= 0 || ks_fail(query->job, "min_gap is %s; it must be 0 or more",
                                   ks_argument_text(query, "min_gap"));
}

bool ks_check_gaps(ks_views *all, bool empty, int64_t shortest, int64_t longest) {
  KS_TRY(ks_views_check(all, !longest));
  return !empty || !longest ||
         ks_fail(all->profiles.job, "no gap is as long as min_gap, %s; the longest is %s",
                 ks_format_ns((double)shortest).text, ks_format_ns((double)longest).text);
}

typedef struct {
  ks_summary *summarize;
  ks_groups *files;
} summary_visit;

static bool summarize_file(void *context, size_t file, ks_trace *trace, const ks_view *view) {
  const summary_visit *visit = context;
  visit->files[file] = ks_groups_make(trace->keep, true);
  return visit->summarize(&visit->files[file], view);
}

bool ks_pool_summaries(ks_views *all, ks_summary *summarize, ks_groups *groups) {
  size_t count = all->profiles.files.count;
  ks_groups *files = ks_alloc(all->profiles.job, count, sizeof *files);
  return files && ks_views_visit(all, summarize_file, &(summary_visit){summarize, files}) &&
         ks_views_pool(all, files, groups);
}

// A summary need not have read the GPU's work, but a file with none is worth saying so.
static bool fail_with_none(const ks_views *all, ks_record_kind kind) {
  ks_views work = {.profiles = all->profiles, .selection = ks_select_all(), .needs = KS_OPERATIONS};
  KS_TRY(ks_views_visit(&work, NULL, NULL));
  bool any = work.kernels.seen.possible || work.copies_seen.possible;
  return ks_fail(all->profiles.job, KS_NO_ROWS "%s%s",
                 any ? "" : "the profile has no GPU work, and ",
                 ks_say_unrecorded(all->profiles.job, all->kernels.seen.help, kind));
}

bool ks_check_summary(ks_views *all, ks_seen *seen, const char *noun, ks_record_kind kind) {
  ks_job *job = all->profiles.job;
  if (!seen->possible && seen->impossible)
    return ks_fail(job, "every %s has impossible timestamps; record the profile again", noun);
  if (!seen->possible) return fail_with_none(all, kind);
  ks_seen_merge_ranges(seen, &all->kernels.seen);
  return ks_seen_check(seen, &all->selection, noun);
}

void ks_row_count_and_total(ks_query *query, const ks_sample *sample) {
  ks_row_integer(query, (int64_t)ks_sample_count(sample));
  ks_row_integer(query, ks_sample_count(sample) ? sample->total : KS_NULL);
}

const double ks_median_and_tail[] = {50, 99, -1};

void ks_row_median_and_tail(ks_query *query, const ks_sample *sample) {
  bool any = ks_sample_count(sample);
  for (size_t i = 0; i + 1 < KS_COUNT(ks_median_and_tail); i++)
    ks_row_real(
        query,
        any ? ks_sample_percentile(sample, ks_median_and_tail[i], ks_read_method(query)) : NAN);
}

bool ks_check_gpu_place(ks_views *all) {
  if (all->selection.device == KS_NULL && all->selection.stream == KS_NULL) return true;
  return ks_views_check(all, false) && ks_seen_merge(&all->copies_seen, &all->kernels.seen) &&
         ks_seen_check_gpu(&all->copies_seen, &all->selection, "GPU operation");
}
