#include "query/time_by.h"

#include <inttypes.h>
#include <math.h>

#include "reports/timeline/shared.h"
#include "util/sort.h"
#include "util/units.h"

// The steps of one GPU that figures for a step are of.
typedef struct {
  int64_t device;
  const ks_lane_steps *steps;  // or NULL
} counted_gpu;

typedef struct {
  ks_groups groups;
  KS_VECTOR(counted_gpu) gpus;
  bool has_operators;
} file_time;

typedef struct {
  ks_views *all;
  ks_dimension order[KS_DIMENSION_COUNT];
  size_t count;
  unsigned listed, told_apart;  // a stage, a device or a file that is chosen is told apart too
  file_time *files;
  ks_groups groups;
  ks_keys places;  // a file, a device, a step and a kind, as the rows tell them apart
  ks_strings kinds;
  KS_VECTOR(int64_t) steps_of;  // by place, summed over its GPUs
  int64_t span;
  ks_text item;
} breakdown;

static bool read_dimensions(ks_query *query, breakdown *by) {
  // A condition or a join adds to the argument's text what it needs told apart.
  const char *list = (const char *)sqlite3_value_text(ks_argument_value(query, "dimensions")),
             *joined = ks_argument_text(query, "dimensions");
  KS_TRY(list || ks_fail_memory(query->job));
  for (ks_slice word; ks_list_next(&list, &word);) {
    int found = ks_list_find(KS_DIMENSION_NAMES, word);
    if (found < 0)
      return ks_fail(query->job,
                     "dimensions has '%.*s'; it is a comma list of: " KS_DIMENSION_NAMES,
                     (int)word.size, word.bytes);
    if (!(by->listed & KS_BY(found))) by->order[by->count++] = (ks_dimension)found;
    by->listed |= KS_BY(found);
  }
  by->told_apart = by->listed | (ks_argument_given(query, "device") ? KS_BY(KS_BY_DEVICE) : 0) |
                   (ks_argument_given(query, "file") ? KS_BY(KS_BY_FILE) : 0) |
                   (ks_argument_given(query, "stage") ? KS_BY(KS_BY_STAGE) : 0);
  for (ks_slice word; ks_list_next(&joined, &word);)
    by->told_apart |= KS_BY(KS_MAX(ks_list_find(KS_DIMENSION_NAMES, word), 0));
  return by->count ||
         ks_fail(query->job, "dimensions is empty; it is a comma list of: " KS_DIMENSION_NAMES);
}

static bool measure(void *context, size_t file, ks_trace *trace, const ks_view *view) {
  const breakdown *by = context;
  const ks_host *host = &view->model->host;
  file_time *own = &by->files[file];
  ks_ledger ledger;
  *own = (file_time){.groups = ks_groups_make(trace->keep, true),
                     .has_operators = host->operators.calls.all.count};
  KS_TRY(ks_ledger_of(&ledger, trace->job, view,
                      (ks_ledger_request){.detail = ks_time_detail(by->told_apart)}));
  for (const ks_account *gpu = ledger.accounts.items; gpu < KS_END(&ledger.accounts); gpu++)
    KS_TRY(KS_PUSH(trace->keep, &own->gpus,
                   (counted_gpu){gpu->lane.device, ks_counted_steps(view, gpu)}));
  return by->told_apart & KS_BY(KS_BY_STAGE)
             ? ks_summarize_stages(&own->groups, trace->job, view, by->told_apart)
             : ks_summarize_time(&own->groups, view, &ledger, by->told_apart);
}

static bool count_steps(ks_job *job, breakdown *by, size_t file, counted_gpu gpu) {
  bool each = by->told_apart & KS_BY(KS_BY_STEP);
  for (size_t step = 1, place; gpu.steps && step <= gpu.steps->process->count; step++) {
    if (!ks_step_has_share(gpu.steps, step)) continue;
    const char *kind =
        by->told_apart & KS_BY(KS_BY_STEP_KIND) ? ks_step_kind(gpu.steps->process, step) : NULL;
    KS_TRY(!kind || ks_strings_add(&by->kinds, kind, strlen(kind), &place));
    int64_t key[] = {by->told_apart & KS_BY(KS_BY_FILE) ? (int64_t)file : 0,
                     by->told_apart & KS_BY(KS_BY_DEVICE) ? gpu.device : 0,
                     each ? (int64_t)step : 0, kind ? (int64_t)place + 1 : 0};
    KS_TRY(ks_keys_add(&by->places, key, &place) &&
           (place < by->steps_of.count || KS_PUSH(job, &by->steps_of, 0)));
    by->steps_of.items[place]++;
  }
  return true;
}

static bool check_recorded(const breakdown *by, bool operators) {
  ks_job *job = by->all->profiles.job;
  const ks_seen *seen = &by->all->kernels.seen;
  if (by->told_apart & KS_BY(KS_BY_OP) && !operators)
    return ks_fail(job, KS_NO_ROWS "%s", ks_say_unrecorded(job, seen->help, KS_OPERATOR_RECORDS));
  return ks_seen_check_stacks(seen, by->told_apart & KS_BY_MODULES, by->told_apart & KS_BY_ANY_CODE,
                              NULL);
}

static int compare_rows(const void *left, const void *right, void *context) {
  const breakdown *by = context;
  const ks_group *a = left, *b = right;
  int order = KS_COMPARE(b->durations.total, a->durations.total);
  for (ks_dimension i = KS_BY_ACTIVITY; !order && i < KS_DIMENSION_COUNT; i++) {
    if (by->told_apart & KS_BY(i))
      order = strcmp(ks_time_item(&by->groups, a, i), ks_time_item(&by->groups, b, i));
  }
  return order ? order : ks_group_places_compare(&a->key, &b->key);
}

static bool pool(ks_job *job, breakdown *by) {
  bool operators = false;
  by->groups = ks_groups_make(job, true);
  by->places = (ks_keys){.job = job, .width = 4};
  by->kinds = ks_strings_make(job);
  for (size_t file = 0; file < by->all->profiles.files.count; file++) {
    file_time *own = &by->files[file];
    operators |= own->has_operators;
    KS_TRY(ks_groups_merge(&by->groups, &own->groups, by->told_apart & KS_BY(KS_BY_FILE) ? file : 0,
                           NULL));
    for (size_t i = 0; i < own->gpus.count; i++)
      KS_TRY(count_steps(job, by, file, own->gpus.items[i]));
  }
  ks_group *all = by->groups.all.items;
  for (size_t i = 0; i < by->groups.all.count; i++)
    KS_TRY(ks_sample_sum(job, &all[i].durations) && ks_add(job, &by->span, all[i].durations.total));
  return ks_views_check(by->all, !by->groups.all.count) && check_recorded(by, operators) &&
         ks_sort(job, all, by->groups.all.count, sizeof *all, compare_rows, by);
}

// A kernel goes by its label.
static const char *shown(const breakdown *by, ks_dimension dimension, const char *text) {
  const ks_kernels *kernels = &by->all->kernels;
  size_t kernel;
  bool labelled = dimension == KS_BY_KERNEL && text &&
                  ks_strings_find(&kernels->names, text, strlen(text), &kernel);
  return labelled ? kernels->labels[kernel] : text;
}

static const char *join_item(breakdown *by, const ks_group *group) {
  ks_text *item = &by->item;
  item->size = 0;
  for (size_t i = 0; i < by->count; i++) {
    ks_dimension dimension = by->order[i];
    int64_t number = dimension == KS_BY_STEP    ? group->key.step
                     : dimension == KS_BY_STAGE ? ks_stage_of_key(&group->key)
                                                : group->key.device;
    if (i) ks_text_printf(item, " / ");
    if (dimension == KS_BY_FILE) {
      ks_text_printf(item, "%s", by->all->profiles.files.items[group->key.file]);
    } else if (dimension > KS_BY_FILE) {
      ks_text_printf(item, "%s", shown(by, dimension, ks_time_item(&by->groups, group, dimension)));
    } else if (dimension == KS_BY_STEP ? !number : number == KS_NULL) {
      ks_text_printf(item, dimension == KS_BY_STEP ? "[no step]" : "[no device]");
    } else {
      ks_text_printf(item, "%" PRId64, number);
    }
  }
  return ks_text_finish(item);
}

static bool make_row(ks_query *query, void *state, size_t row) {
  breakdown *by = state;
  const ks_group *group = &by->groups.all.items[row];
  const ks_group_key *key = &group->key;
  int64_t total = group->durations.total;
  const char *kind = ks_time_value(&by->groups, group, KS_BY_STEP_KIND);
  size_t place;
  bool has_steps =
      !ks_selects_window(&by->all->selection) &&
      (group->sums->stepped_ns || !(by->listed & KS_BY(KS_BY_STAGE))) &&
      (!kind || ks_strings_find(&by->kinds, kind, strlen(kind), &place)) &&
      ks_keys_find(&by->places,
                   (int64_t[]){key->file, key->device, key->step, kind ? (int64_t)place + 1 : 0},
                   &place);
  ks_row_text(query, join_item(by, group));
  ks_row_real(query, ks_percent(total, by->span));
  ks_row_real(
      query, has_steps ? (double)group->sums->stepped_ns / (double)by->steps_of.items[place] : NAN);
  ks_row_integer(query, total);
  ks_row_integer(query, group->sums->kernels);
  ks_row_text(query, ks_format_bar(by->span ? (double)total / (double)by->span : 0).text);
  for (ks_dimension i = 0; i < KS_DIMENSION_COUNT; i++) {
    if (!(by->told_apart & KS_BY(i))) {
      ks_row_unsplit(query);
    } else if (i == KS_BY_STEP) {
      ks_row_step_number(query, (size_t)key->step);
    } else if (i == KS_BY_DEVICE || i == KS_BY_STAGE) {
      ks_row_integer(query, i == KS_BY_STAGE ? ks_stage_of_key(key) : key->device);
    } else {
      ks_row_text(query, i == KS_BY_FILE ? by->all->profiles.files.items[key->file]
                                         : shown(by, i, ks_time_value(&by->groups, group, i)));
    }
  }
  return ks_row_end(query);
}

static bool run(ks_query *query) {
  breakdown *by = ks_alloc(query->job, 1, sizeof *by);
  KS_TRY(by && read_dimensions(query, by) &&
         (by->all = ks_read_views(query, "", ks_time_needs(by->told_apart))) &&
         (by->files = ks_alloc(query->job, by->all->profiles.files.count, sizeof *by->files)));
  ks_prefer_steady_steps(query, &by->all->selection);
  if (by->told_apart & KS_BY(KS_BY_STEP)) by->all->selection.parts |= KS_STEP;
  by->item.job = query->job;
  return ks_views_visit(by->all, measure, by) && pool(query->job, by) &&
         (!(by->told_apart & KS_BY(KS_BY_KERNEL)) || ks_kernels_label(&by->all->kernels)) &&
         ks_rows_add(query, by->groups.all.count, make_row, by);
}

static const ks_column columns[] = {
    KS_COLUMN("item", TEXT, "The row's value of each dimension, joined by ' / '."),
    KS_COLUMN("share_pct", REAL, "Its share of the span, idle time included."),
    KS_COLUMN("per_step_ns", REAL,
              "Its mean time in one step, of its kind, of one GPU; NULL without steps."),
    KS_COLUMN("total_ns", INTEGER, "Its time. The rows add up to gpu_usage's span_ns."),
    KS_COLUMN("launches", INTEGER, "The kernels that start in that time."),
    KS_COLUMN("bar", TEXT, "share_pct, drawn."),
    KS_HIDDEN("stage", INTEGER, "The stage, as in run_stages."),
    KS_HIDDEN("step", INTEGER, "The step; NULL outside every step."),
    KS_HIDDEN("device", INTEGER, "The GPU."),
    KS_HIDDEN("file", TEXT, "The file."),
    KS_DIMENSION("activity", KS_ACTIVITY_NAMES ", idle", "compute, communication, copy or idle."),
    KS_DIMENSION("cause", KS_CAUSE_NAMES, "Of idle time, as in gpu_idle; else NULL."),
    KS_DIMENSION("category", KS_CATEGORY_NAMES ", copy",
                 "A kernel's category, or copy; NULL for idle time."),
    KS_DIMENSION("kernel", NULL, "A kernel's or a copy's whole label; NULL for idle time."),
    KS_DIMENSION("range", NULL, "The innermost range. in_range keeps the ranges inside it too."),
    KS_DIMENSION("phase", NULL, "The outermost range within a step."),
    KS_DIMENSION("op", NULL, "The innermost PyTorch operator."),
    KS_DIMENSION("module", NULL,
                 "The class of the innermost module, so that all layers pool. in_module keeps the "
                 "modules inside it too."),
    KS_DIMENSION("step_kind", NULL, "The step's kind, as in gpu_steps."),
    KS_DIMENSION("code", NULL, KS_CODE_HELP),
    KS_DIMENSION("module_path", NULL, "The module after those around it, as Net > Block > Linear."),
    KS_DIMENSION("code_path", NULL, "The code after its callers, joined by ' > '."),
    {0},
};

static const ks_argument arguments[] = {
    KS_REQUIRED("dimensions", KS_TEXT, "A comma list of: " KS_DIMENSION_NAMES "."),
    KS_TIME_OF_GPU_ARGUMENTS,
    KS_NAME_KIND_ARGUMENT,
    KS_STEADY_STEP_ARGUMENTS,
    {0}};

const ks_table ks_time_by_table = {
    .name = "time_by",
    .help = "Where the GPUs' time went, idle time included: by phase, kernel, operator, module, "
            "code or cause.",
    .columns = columns,
    .arguments = arguments,
    .positional = 2,
    .run = run,
};
