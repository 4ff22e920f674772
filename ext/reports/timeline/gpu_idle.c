#include "query/owned.h"
#include "reports/timeline/shared.h"
#include "util/sort.h"

typedef struct {
  int64_t shortest, longest;
  ks_groups groups;
} file_idle;

// Ties are in the order of the devices and of the causes.
static int compare_rows(const void *left, const void *right, void *groups) {
  const ks_group *a = left, *b = right;
  int order = KS_COMPARE(b->durations.total, a->durations.total);
  if (!order) order = ks_group_places_compare(&a->key, &b->key);
  return order ? order
               : KS_COMPARE(ks_cause_named(ks_group_name(groups, a)),
                            ks_cause_named(ks_group_name(groups, b)));
}

static bool add_account(ks_groups *groups, const ks_account *account, bool by_step) {
  for (ks_gap_times *own = account->gap_times.items; own < KS_END(&account->gap_times); own++) {
    ks_group group = {.key = {.device = account->lane.device,
                              .step = by_step ? (int64_t)ks_step_of_slot(account, own->slot) : 0},
                      .durations = own->times};
    KS_TRY(ks_groups_add_text(groups, ks_cause_name(own->cause), &group.key.name) &&
           ks_groups_add(groups, &group));
  }
  return true;
}

static bool measure(void *context, size_t file, ks_trace *trace, const ks_view *view) {
  file_idle *result = (file_idle *)context + file;
  ks_groups *groups = &result->groups;
  ks_ledger ledger;
  ks_ledger_request request = {KS_GAP_CAUSES | KS_GAP_TIMES, view->selection->parts & KS_STEP,
                               .shortest_gap = result->shortest};
  *groups = ks_groups_make(trace->keep, false);
  KS_TRY(ks_ledger_of(&ledger, trace->keep, view, request));
  for (const ks_account *own = ledger.accounts.items; own < KS_END(&ledger.accounts); own++) {
    result->longest = KS_MAX(result->longest, own->longest_gap);
    KS_TRY(add_account(groups, own, request.parts));
  }
  return ks_groups_finish(groups) && ks_groups_sort_samples(groups, NULL) &&
         ks_sort(trace->job, groups->all.items, groups->all.count, sizeof(ks_group), compare_rows,
                 groups);
}

static bool add_row(ks_query *query, const ks_views *all, size_t file, const ks_groups *groups,
                    const ks_group *idle) {
  const ks_sample *gaps = &idle->durations;
  ks_row_text(query, all->profiles.files.items[file]);
  ks_row_integer(query, idle->key.device);
  ks_row_text(query, ks_group_name(groups, idle));
  ks_row_count_and_total(query, gaps);
  ks_row_real(query, ks_percent(gaps->total, idle->part_total));
  ks_row_real(query, ks_sample_percentile(gaps, 50, ks_read_method(query)));
  ks_row_integer(query, ks_sample_at(gaps, ks_sample_count(gaps) - 1));
  ks_row_split_step(query, all->selection.parts, (size_t)idle->key.step);
  return ks_row_end(query);
}

static bool run(ks_query *query) {
  int64_t shortest, longest = 0;
  ks_views *all = ks_read_views(query, "step", KS_GAP_CAUSES);
  KS_TRY(all && ks_read_min_gap(query, &shortest));
  const ks_paths *paths = &all->profiles.files;
  file_idle *files = ks_alloc(query->job, paths->count, sizeof *files);
  KS_TRY(files);
  for (size_t file = 0; file < paths->count; file++) files[file].shortest = shortest;
  KS_TRY(ks_views_visit(all, measure, files));
  size_t rows = 0;
  for (size_t file = 0; file < paths->count; file++) {
    longest = KS_MAX(longest, files[file].longest);
    for (size_t i = 0; i < files[file].groups.all.count; i++, rows++)
      KS_TRY(add_row(query, all, file, &files[file].groups, &files[file].groups.all.items[i]));
  }
  return ks_check_gaps(all, rows == 0, shortest, longest);
}

static const ks_column columns[] = {
    KS_FILE_COLUMN,
    KS_DEVICE_COLUMN,
    KS_COLUMN("cause", TEXT, KS_CAUSE_HELP),
    KS_COLUMN("gaps", INTEGER, "The gaps of which it has any part."),
    KS_COLUMN("total_ns", INTEGER, "The sum of those parts."),
    KS_COLUMN("share_pct", REAL, "The share of all the device's selected gaps."),
    KS_COLUMN("p50_ns", REAL, "The median part."),
    KS_COLUMN("max_ns", INTEGER, "The longest."),
    KS_STEP_COLUMN,
    {0},
};

static const ks_argument arguments[] = {
    KS_DEVICE_TIME_ARGUMENTS, KS_MIN_GAP_ARGUMENT, KS_METHOD_ARGUMENT, {0}};

const ks_table ks_gpu_idle_table = {
    .name = "gpu_idle",
    .help = "Why each GPU waited: its idle time by cause, biggest first in each file.",
    .columns = columns,
    .arguments = arguments,
    .positional = 1,
    .run = run,
};
