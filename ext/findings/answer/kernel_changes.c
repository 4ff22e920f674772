// The kernels of a diff: the biggest change first, with those that replaced each other in one row.
#include <math.h>

#include "findings/answer/diff.h"
#include "util/sort.h"

enum {
  SCREEN_KERNELS = 10,  // and every slower one
  PAGE_KERNELS = 40,
};

typedef struct {
  const ks_kernel_change *change;
  const char *verdict;
  const ks_kernel_change *replaced;  // the biggest that went, where others came in their place
  size_t counts[KS_SIDES];           // of the kernels whose time it has
  double before, after, delta, by_speed, by_count;
} kernel_row;

static kernel_row make_row(const ks_diff *diff, const ks_kernel_change *change) {
  const double *steps = diff->per_step ? diff->runs.turns : (const double[]){1, 1};
  double before = (double)change->total[KS_BEFORE] / steps[KS_BEFORE],
         after = (double)change->total[KS_AFTER] / steps[KS_AFTER],
         by_speed =
             isnan(change->change.speed_effect) ? 0 : change->change.speed_effect / steps[KS_AFTER];
  return (kernel_row){change,
                      change->verdict,
                      NULL,
                      {strcmp(change->verdict, "new") != 0, strcmp(change->verdict, "gone") != 0},
                      round(before),
                      round(after),
                      round(after - before),
                      round(by_speed),
                      round(after - before - by_speed)};
}

static int compare_rows(const void *left, const void *right, void *context) {
  (void)context;
  const kernel_row *a = left, *b = right;
  return KS_COMPARE(fabs(b->delta), fabs(a->delta));
}

// The operator that launches most of a kernel's time, where both runs have operators; else its
// category.
static const char *purpose_of(const ks_diff *diff, int side, const char *name, bool by_operator) {
  const ks_overview *own = &diff->runs.sides[side];
  const ks_operator_times *times = &own->extras.operators;
  const ks_operator_kernel *most = NULL;
  size_t kernel;
  if (!by_operator) {
    ks_category category = ks_category_of(own->views.kernels.category_rules, name);
    return category == KS_OTHER ? NULL : ks_category_name(category);
  }
  if (!ks_strings_find(&own->views.kernels.names, name, strlen(name), &kernel)) return NULL;
  for (const ks_operator_kernel *at = times->kernels.items; at < KS_END(&times->kernels); at++) {
    if (at->kernel == kernel && (!most || at->time > most->time)) most = at;
  }
  const char *op = most ? times->rows.items[most->row].op : NULL;
  return op && *op != '[' ? op : NULL;
}

// The kernels of one purpose that went, and those that came.
typedef struct {
  size_t first[KS_SIDES];  // the biggest one's row, plus 1
  size_t counts[KS_SIDES];
  double times[KS_SIDES];
} succession;

static int lone_side(const kernel_row *row) {
  if (row->replaced) return KS_SIDES;
  return strcmp(row->verdict, "gone") == 0  ? KS_BEFORE
         : strcmp(row->verdict, "new") == 0 ? KS_AFTER
                                            : KS_SIDES;
}

// The rows are in order of their changes. Only the first few hundred are worth the search.
static bool pair_replaced(const ks_diff *diff, bool by_operator, kernel_row *rows, size_t *count) {
  enum { MOST_PAIRED = 400 };
  ks_job *job = diff->runs.sides->job;
  ks_strings purposes = ks_strings_make(job);
  succession *all = ks_alloc(job, MOST_PAIRED, sizeof *all);
  size_t *member_of = ks_alloc(job, *count, sizeof *member_of), kept = 0;  // plus 1
  KS_TRY(all && member_of);
  for (size_t i = 0, number; i < KS_MIN(*count, MOST_PAIRED); i++) {
    int side = lone_side(&rows[i]);
    const char *purpose =
        side == KS_SIDES ? NULL : purpose_of(diff, side, rows[i].change->name, by_operator);
    if (!purpose) continue;
    KS_TRY(ks_strings_add(&purposes, purpose, strlen(purpose), &number));
    member_of[i] = number + 1;
    if (!all[number].counts[side]++) all[number].first[side] = i + 1;
    all[number].times[side] += rows[i].before + rows[i].after;
  }
  for (succession *own = all; own < all + purposes.all.count; own++) {
    if (!own->counts[KS_BEFORE] || !own->counts[KS_AFTER]) continue;
    double before = own->times[KS_BEFORE], after = own->times[KS_AFTER];
    kernel_row *row = &rows[own->first[KS_AFTER] - 1];
    row->replaced = rows[own->first[KS_BEFORE] - 1].change;
    memcpy(row->counts, own->counts, sizeof row->counts);
    row->before = before, row->after = after;
    row->delta = row->by_count = after - before;
  }
  for (size_t i = 0; i < *count; i++) {
    const succession *own = member_of[i] ? &all[member_of[i] - 1] : NULL;
    if (rows[i].replaced || !own || !own->counts[KS_BEFORE] || !own->counts[KS_AFTER])
      rows[kept++] = rows[i];
  }
  *count = kept;
  return ks_sort(job, rows, kept, sizeof *rows, compare_rows, NULL);
}

static const char *sum_up(const ks_diff *diff, const kernel_row *rows, size_t row_count,
                          size_t shown, bool for_page) {
  static const char *const verdicts[] = {"slower", "faster", "new", "gone", "unsure", "same"};
  size_t count = diff->kernels.count;
  ks_text text = {.job = diff->runs.sides->job};
  ks_text_printf(&text, "%s kernel%s", ks_format_count((int64_t)count).text, count == 1 ? "" : "s");
  if (shown < row_count) ks_text_printf(&text, " (%zu not shown)", row_count - shown);
  for (size_t i = 0, told = 0; i < KS_COUNT(verdicts); i++) {
    size_t alike = ks_count_verdicts(diff, verdicts[i]);
    if (alike) ks_text_printf(&text, "%s %zu %s", told++ ? "," : ":", alike, verdicts[i]);
  }
  kernel_row sum = {0};
  for (const kernel_row *row = rows; row < rows + row_count; row++)
    sum.before += row->before, sum.after += row->after, sum.by_speed += row->by_speed,
        sum.by_count += row->by_count;
  ks_text_printf(&text, ". Kernel time went from %s to %s%s: %s by speed, %s by launches.",
                 KS_NS(sum.before), KS_NS(sum.after),
                 diff->per_step && !diff->runs.whole_loop ? " a step" : "",
                 ks_say_delta(sum.by_speed).text, ks_say_delta(sum.by_count).text);
  if (for_page)
    ks_text_printf(&text, " A verdict compares launches of one shape, and ignores their number.");
  return ks_text_finish(&text);
}

static bool is_shown(const kernel_row *row, size_t place, size_t most) {
  return place < most || strcmp(row->verdict, "slower") == 0;
}

static const char *name_group(ks_job *job, const char *label, size_t count) {
  return count > 1 ? ks_format(job, "%s (and %zu)", label, count - 1) : label;
}

// A program gets under keys of their own what a reader gets in the label and the line below it.
static bool add_row(const ks_document *document, ks_block *table, const kernel_row *row) {
  ks_job *job = document->job;
  const ks_kernel_change *own = row->change, *went = row->replaced;
  const char *label =
      document->for_programs ? own->label : name_group(job, own->label, row->counts[KS_AFTER]);
  ks_value values[] = {KS_FOUR(label, row->verdict, own->change.speed_pct, row->before),
                       KS_FOUR(row->after, row->delta, row->by_speed, row->by_count),
                       KS_VALUE(own->name),
                       KS_FOUR(row->counts[KS_BEFORE], row->counts[KS_AFTER],
                               went ? went->label : NULL, went ? went->name : NULL)};
  KS_TRY(ks_block_add_row(table, values));
  if (!went || document->for_programs) return true;
  const char *gone = name_group(job, went->label, row->counts[KS_BEFORE]);
  return gone && ks_block_add_row(table, (ks_value[KS_COUNT(values)]){ks_text_value(
                                             ks_format(job, "  in place of %s", gone))});
}

bool ks_add_kernel_changes(const ks_diff *diff, ks_document *document) {
  ks_job *job = document->job;
  size_t count = diff->kernels.count, most = document->for_page ? PAGE_KERNELS : SCREEN_KERNELS,
         shown = 0;
  kernel_row *rows = ks_alloc(job, count, sizeof *rows);
  KS_TRY(rows);
  for (size_t i = 0; i < count; i++) rows[i] = make_row(diff, &diff->kernels.items[i]);
  const ks_overview *sides = diff->runs.sides;
  bool operators = ks_extras_have_operators(&sides[KS_BEFORE].extras) &&
                   ks_extras_have_operators(&sides[KS_AFTER].extras);
  KS_TRY(ks_sort(job, rows, count, sizeof *rows, compare_rows, NULL) &&
         (!operators || pair_replaced(diff, true, rows, &count)) &&
         pair_replaced(diff, false, rows, &count));
  for (size_t i = 0; i < count; i++) shown += is_shown(&rows[i], i, most);
  const char *columns = ks_format(
      job,
      "label:Kernel, verdict:Verdict, per_call_pct:A launch, before_ns:Before, after_ns:After, "
      "delta_ns:Change%c by_speed_ns, by_count_ns; name, kernels_before, kernels_after, "
      "replaced_label, replaced_name",
      document->for_page ? ';' : ',');
  const char *title =
      ks_format(job, "Kernels%s%s, in %s", diff->condition ? " where " : "",
                diff->condition ? diff->condition : "",
                diff->per_step     ? diff->runs.whole_loop ? "the whole loop" : "one step"
                : diff->whole_runs ? "the whole runs"
                                   : "all");
  ks_block *table = KS_ADD_BLOCK(
      document, KS_TABLE, "kernels", columns, .title = title,
      .note = sum_up(diff, rows, count, shown, document->for_page), .section = "kernels",
      .spare = "by_count_ns, by_speed_ns, after_ns",
      .scale = diff->per_step ? diff->runs.figures.items->before / KS_SHORTEST_SCALE : 0);
  for (const kernel_row *row = rows; row < rows + count; row++) {
    if (is_shown(row, (size_t)(row - rows), most)) KS_TRY(add_row(document, table, row));
  }
  return table;
}
