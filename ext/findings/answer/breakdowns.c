// The step by its parts, kernel time by category, and the whole time by phase.
#include "analysis/step_parts.h"
#include "findings/answer/answer.h"
#include "util/sort.h"

enum {
  MOST_UNKNOWN_PCT = 90,  // with more in a portion that has no meaning, a breakdown says nothing
  LEAST_PER_MILLE = 5,    // a smaller portion is not worth a row of its own
  SCREEN_PORTIONS = 6,
  PAGE_PORTIONS = 10,
};

typedef struct {
  const char *name;
  double time, launches;  // totals
} portion;

typedef KS_VECTOR(portion) portions;

bool ks_add_stack(ks_document *document, const char *title, const double times[KS_STEP_PART_COUNT],
                  double scale) {
  double whole = 0;
  for (ks_step_part part = 0; part < KS_STEP_PART_COUNT; part++) whole += times[part];
  if (whole <= 0) return true;
  ks_block *stack = KS_ADD_BLOCK(document, KS_STACK, "parts", "name, time_ns, share_pct",
                                 .title = title, .scale = scale);
  for (ks_step_part part = 0; part < KS_STEP_PART_COUNT; part++)
    KS_TRY(KS_ADD_ROW(stack, ks_step_part_name(part), times[part], times[part] / whole * 100));
  return true;
}

bool ks_answer_stack(ks_answer *answer) {
  static const char *const titles[2][2] = {{"Span", "Mean step"}, {"The span", "The mean step"}};
  const ks_overview *overview = answer->overview;
  double times[KS_STEP_PART_COUNT];
  for (ks_step_part part = 0; part < KS_STEP_PART_COUNT; part++)
    times[part] = ks_per_gpu_step(overview, ks_usage_part(&overview->usage, part));
  return ks_add_stack(answer->document, titles[answer->document->for_page][overview->turns > 0],
                      times, 0);
}

static int biggest_first(const void *a, const void *b, void *context) {
  (void)context;
  return KS_COMPARE(((const portion *)b)->time, ((const portion *)a)->time);
}

// The biggest portion comes first, and the smallest are one last row.
static bool add_shares(ks_answer *answer, const char *by, const char *of, portions list) {
  const ks_overview *overview = answer->overview;
  portion *all = list.items;
  size_t own = 0, most = answer->document->for_page ? PAGE_PORTIONS : SCREEN_PORTIONS;
  double whole = 0;
  KS_TRY(ks_sort(overview->job, all, list.count, sizeof *all, biggest_first, NULL));
  for (size_t i = 0; i < list.count; i++) whole += all[i].time;
  if (whole <= 0) return true;
  while (own < list.count && own + 1 < most &&
         (!own || 1000 * all[own].time >= LEAST_PER_MILLE * whole))
    own++;
  for (size_t i = own + 1; i < list.count; i++)
    all[own].time += all[i].time, all[own].launches += all[i].launches;
  if (own + 1 < list.count)
    all[own].name = ks_format(overview->job, "(%zu more)", list.count - own);
  const char *columns =
      ks_format(overview->job, "name:%c%s, share_pct:Share, time_ns:%s, launches:Launches",
                *by - 'a' + 'A', by + 1, overview->turns ? "A step" : "Total");
  ks_block *table = KS_ADD_BLOCK(answer->document, KS_SHARES, by, columns, .title = of,
                                 .section = "breakdowns", .spare = "launches");
  for (size_t i = 0; i < KS_MIN(own + 1, list.count); i++)
    KS_TRY(KS_ADD_ROW(table, all[i].name, 100 * all[i].time / whole,
                      ks_per_step(overview, all[i].time), ks_per_step(overview, all[i].launches)));
  return true;
}

bool ks_answer_categories(ks_answer *answer) {
  const ks_kernel_views *kernels = &answer->overview->kernels;
  const ks_category_sum *sums = kernels->categories;
  if (ks_percent(sums[KS_OTHER].total + sums[KS_GRAPH].total, kernels->total) > MOST_UNKNOWN_PCT ||
      kernels->all.count == 1)
    return true;
  portions list = {0};
  for (ks_category category = 0; category < KS_CATEGORY_COUNT; category++) {
    portion one = {ks_category_name(category), (double)sums[category].total,
                   (double)sums[category].calls};
    if (sums[category].calls) KS_TRY(KS_PUSH(answer->review.job, &list, one));
  }
  return add_shares(answer, "category", "Of kernel time", list);
}

bool ks_answer_phases(ks_answer *answer) {
  const ks_overview *overview = answer->overview;
  const ks_groups *phases = &overview->phases;
  if (phases->all.count < 2) return true;
  portions list = {0};
  for (const ks_group *phase = phases->all.items; phase < KS_END(&phases->all); phase++) {
    portion one = {ks_time_item(phases, phase, KS_BY_PHASE), (double)phase->durations.total,
                   (double)phase->sums->kernels};
    if (!ks_time_value(phases, phase, KS_BY_PHASE) &&
        ks_percent(phase->durations.total, overview->usage.span) > MOST_UNKNOWN_PCT)
      return true;
    KS_TRY(KS_PUSH(overview->job, &list, one));
  }
  return add_shares(answer, "phase", overview->turns ? "Of the step" : "Of the span", list);
}
