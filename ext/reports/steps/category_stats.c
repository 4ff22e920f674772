#include "reports/grouped.h"
#include "util/sort.h"

#define PARTS "file, pid, device, stream, nvtx, step"

typedef struct {
  int64_t total, calls, kernels;
  ks_category category;
  const ks_group *top;
} category_row;

typedef KS_VECTOR(category_row) category_rows;

static bool sum_categories(ks_job *job, const ks_kernel_groups *loaded, category_rows *rows) {
  const ks_category *categories = ks_kernels_classify(&loaded->kernels);
  ks_keys keys = {.job = job, .width = 7};
  KS_TRY(categories);
  for (size_t i = 0, number; i < loaded->groups.all.count; i++) {
    const ks_group *group = &loaded->groups.all.items[i];
    const ks_group_key *key = &group->key;
    ks_category category = categories[key->kernel];
    if (!ks_sample_count(&group->durations)) continue;
    KS_TRY(ks_keys_add(
        &keys,
        (int64_t[]){category, key->file, key->pid, key->device, key->stream, key->step, key->nvtx},
        &number));
    if (number >= rows->count)
      KS_TRY(KS_PUSH(job, rows, (category_row){.category = category, .top = group}));
    category_row *row = &rows->items[number];
    row->total += group->durations.total;  // no more than the part's total
    row->calls += (int64_t)ks_sample_count(&group->durations);
    row->kernels++;
  }
  return rows->count || ks_fail(job, KS_NO_ROWS "warmup leaves no launch; lower it");
}

static int compare_totals(const void *a, const void *b, void *context) {
  (void)context;
  return KS_COMPARE(((const category_row *)b)->total, ((const category_row *)a)->total);
}

static bool run(ks_query *query) {
  ks_kernel_groups loaded = {0};
  category_rows rows = {0};
  KS_TRY(ks_read_selection_by(query, PARTS, &loaded.selection) &&
         ks_read_profiles(query, "profile", &loaded.profiles) && ks_kernel_groups_load(&loaded) &&
         sum_categories(query->job, &loaded, &rows) &&
         ks_sort(query->job, rows.items, rows.count, sizeof *rows.items, compare_totals, NULL));
  for (const category_row *row = rows.items; row < KS_END(&rows); row++) {
    ks_part part = ks_kernel_part(&loaded, row->top);
    double share = ks_percent(row->total, row->top->part_total);
    ks_row_text(query, ks_category_name(row->category));
    ks_row_real(query, share);
    ks_row_integer(query, row->total);
    ks_row_integer(query, row->calls);
    ks_row_integer(query, row->kernels);
    ks_row_text(query, ks_format_bar(share / 100).text);
    ks_row_text(query, ks_group_label(&loaded.groups, row->top));
    ks_row_split(query, &part);
    ks_row_parts(query, &part, KS_DEVICE | KS_STREAM | KS_NVTX);
    KS_TRY(ks_row_end(query));
  }
  return true;
}

static const ks_column columns[] = {
    KS_ONE_OF("category", KS_CATEGORY_NAMES, "As kernel_category() gives it."),
    KS_COLUMN("share_pct", REAL,
              "The share of all selected kernel time, or of its split where split_by is given."),
    KS_COLUMN("total_ns", INTEGER, "The sum of the launches' durations."),
    KS_COLUMN("calls", INTEGER, "Launches."),
    KS_COLUMN("kernels", INTEGER, "Distinct kernels."),
    KS_COLUMN("bar", TEXT, "share_pct as a bar, at 5 % a character."),
    KS_COLUMN("top_label", TEXT, "The biggest of those kernels."),
    KS_SPLIT_COLUMN,
    KS_PLACE_COLUMNS,
    KS_NVTX_COLUMN,
    KS_STEP_COLUMN,
    {0},
};

static const ks_argument arguments[] = {
    KS_PROFILE_ARGUMENT, KS_LAUNCH_ARGUMENTS, KS_SPLIT_BY(PARTS), {0}};

const ks_table ks_category_stats_table = {
    .name = "category_stats",
    .help =
        "What kernel time is made of: matrix products, attention, elementwise kernels and so on.",
    .columns = columns,
    .arguments = arguments,
    .positional = 1,
    .run = run,
};
