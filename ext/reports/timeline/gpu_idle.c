#include "query/owned.h"
#include "reports/timeline/shared.h"
#include "util/sort.h"

typedef struct {
  int64_t device, step;
  ks_cause cause;
  const ks_tally *part;  // in the ledger
  ks_tally times;
  int64_t all_causes;
} idle_row;

typedef struct {
  int64_t shortest, longest;
  KS_VECTOR(idle_row) rows;
} file_idle;

static int compare_keys(const void *left, const void *right, void *context) {
  (void)context;
  const idle_row *a = left, *b = right;
  if (a->device != b->device) return KS_COMPARE(a->device, b->device);
  return a->step != b->step ? KS_COMPARE(a->step, b->step) : KS_COMPARE(a->cause, b->cause);
}

static int compare_totals(const void *a, const void *b, void *context) {
  (void)context;
  return KS_COMPARE(((const idle_row *)b)->times.total, ((const idle_row *)a)->times.total);
}

// Leaves one row for each key, the biggest first.
static bool join_rows(ks_job *job, idle_row *rows, size_t *count) {
  KS_TRY(ks_sort(job, rows, *count, sizeof *rows, compare_keys, NULL));
  size_t kept = 0;
  for (size_t i = 0; i < *count; i++) {
    if (!kept || compare_keys(&rows[kept - 1], &rows[i], NULL)) rows[kept++] = rows[i];
    KS_TRY(ks_tally_append(job, &rows[kept - 1].times, rows[i].part) && ks_poll_step(job, i));
  }
  for (idle_row *first = rows, *row = rows; kept && first < rows + kept; first = row) {
    int64_t total = 0;
    for (; row < rows + kept && row->device == first->device && row->step == first->step; row++)
      KS_TRY(ks_tally_finish(job, &row->times) && ks_add(job, &total, row->times.total));
    while (first < row) first++->all_causes = total;
  }
  return ks_sort(job, rows, *count = kept, sizeof *rows, compare_totals, NULL);
}

static bool measure(void *context, size_t file, ks_trace *trace, const ks_view *view) {
  file_idle *result = (file_idle *)context + file;
  unsigned parts = view->selection->parts & KS_STEP;
  ks_ledger ledger;
  ks_ledger_request request = {KS_GAP_CAUSES | (parts || view->filters_steps ? KS_GAP_TIMES : 0),
                               parts, .shortest_gap = result->shortest};
  KS_TRY(ks_ledger_of(&ledger, trace->job, view, request));
  for (const ks_account *own = ledger.accounts.items; own < KS_END(&ledger.accounts); own++) {
    result->longest = KS_MAX(result->longest, own->longest_gap);
    for (const ks_gap_times *part = own->gap_times.items; part < KS_END(&own->gap_times); part++) {
      idle_row row = {own->lane.device, parts ? (int64_t)ks_step_of_slot(own, part->slot) : 0,
                      part->cause, .part = &part->times};
      KS_TRY(KS_PUSH(trace->keep, &result->rows, row));
    }
  }
  return join_rows(trace->keep, result->rows.items, &result->rows.count);
}

static bool add_row(ks_query *query, const ks_views *all, size_t file, const idle_row *idle) {
  const ks_tally *gaps = &idle->times;
  ks_row_text(query, all->profiles.files.items[file]);
  ks_row_integer(query, idle->device);
  ks_row_text(query, ks_cause_name(idle->cause));
  ks_row_integer(query, (int64_t)gaps->count);
  ks_row_integer(query, gaps->total);
  ks_row_real(query, ks_percent(gaps->total, idle->all_causes));
  ks_row_real(query, ks_tally_percentile(gaps, 50, ks_read_method(query)));
  ks_row_integer(query, ks_tally_at(gaps, gaps->count - 1));
  ks_row_split_step(query, all->selection.parts, (size_t)idle->step);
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
    for (size_t i = 0; i < files[file].rows.count; i++, rows++)
      KS_TRY(add_row(query, all, file, &files[file].rows.items[i]));
  }
  return ks_check_gaps(all, rows == 0, shortest, longest);
}

static const ks_column columns[] = {
    KS_FILE_COLUMN,
    KS_DEVICE_COLUMN,
    KS_ONE_OF("cause", KS_CAUSE_NAMES, KS_CAUSE_HELP),
    KS_COLUMN("gaps", INTEGER, "How many gaps have idle time of this cause."),
    KS_COLUMN("total_ns", INTEGER, "The idle time of this cause."),
    KS_COLUMN("share_pct", REAL, "The share of all the device's selected gaps."),
    KS_COLUMN("p50_ns", REAL, "Its median in one gap."),
    KS_COLUMN("max_ns", INTEGER, "Its most in one gap."),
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
