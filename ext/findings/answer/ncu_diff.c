#include "findings/answer/ncu_diff.h"

#include <string.h>

#include "analysis/ncu/changes.h"
#include "analysis/ncu/verdict.h"
#include "formats/slice.h"
#include "util/sort.h"

enum { MOST_KERNELS = 10, MOST_FINDINGS = 3 };

// ncu fixes the clocks and empties the caches, and its times then repeat to about this.
enum { NOISE_PCT = 2 };

// A kernel of either report. Its times are the means of the launches that pair.
typedef struct {
  const char *before_label, *label;  // NULL on the side that lacks it
  double before, after;
  size_t launches;
  size_t longest;  // among the later report's
} change;

typedef struct {
  ks_job *job;
  ks_document *document;
  ks_ncu_pair pair;
  KS_VECTOR(change) kernels;  // the biggest change first, and those that do not pair last
} diff;

static double duration_of(const ks_ncu *ncu, size_t launch) {
  return ncu->figures[launch].of[KS_NCU_DURATION];
}

static const char *label_of(const ks_ncu *ncu, size_t launch) {
  return ncu->labels[ncu->report.launches.items[launch].kernel];
}

static double weight_of(const change *kernel) {
  double moved = fabs(kernel->after - kernel->before) * (double)kernel->launches;
  return isnan(moved) ? -1 : moved;
}

static int compare_changes(const void *a, const void *b, void *context) {
  (void)context;
  return KS_COMPARE(weight_of(b), weight_of(a));
}

static bool list_changes(diff *all) {
  const ks_ncu *before = all->pair.before, *after = all->pair.after;
  bool *counted = ks_alloc(all->job, before->report.launches.count, sizeof *counted);
  bool *named = ks_alloc(all->job, before->report.kernels.all.count, sizeof *named);
  KS_TRY(counted && named);
  for (size_t i = 0; i < after->report.kernels.all.count; i++)
    KS_TRY(KS_PUSH(all->job, &all->kernels, (change){.label = after->labels[i]}));
  for (size_t i = 0; i < after->report.launches.count; i++) {
    // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): each launch has a kernel
    change *own = &all->kernels.items[after->report.launches.items[i].kernel];
    size_t other = all->pair.launch_before[i];
    bool pairs = other != KS_NO_LAUNCH;
    if (pairs && counted[other] && own->launches) continue;
    if (pairs) {
      counted[other] = named[before->report.launches.items[other].kernel] = true;
      own->before_label = label_of(before, other);
    }
    if (!own->launches++ || duration_of(after, i) > duration_of(after, own->longest))
      own->longest = i;
    own->before +=
        ((pairs ? duration_of(before, other) : NAN) - own->before) / (double)own->launches;
    own->after += (duration_of(after, i) - own->after) / (double)own->launches;
  }
  for (size_t i = 0; i < before->report.launches.count; i++) {
    size_t kernel = before->report.launches.items[i].kernel;
    if (!named[kernel])
      KS_TRY(KS_PUSH(all->job, &all->kernels,
                     (change){label_of(before, i), NULL, duration_of(before, i), NAN, 1, 0}));
    named[kernel] = true;
  }
  return ks_sort(all->job, all->kernels.items, all->kernels.count, sizeof(change), compare_changes,
                 NULL);
}

static bool add_headline(const diff *all, const change *top) {
  double pct = ks_ncu_change_pct(top->before, top->after);
  ks_text text = {.job = all->job};
  if (isnan(pct)) {
    ks_text_printf(&text, "No kernel has a duration in both reports.");
  } else {
    ks_text_printf(&text, "%s takes %s, ", top->label, ks_format_ns(top->after).text);
    if (fabs(pct) < NOISE_PCT) {
      ks_text_printf(&text, "about as before");
    } else {
      ks_text_printf(&text, "%s %% %s than before", ks_format_real(fabs(pct), fabs(pct) < 10).text,
                     pct < 0 ? "less" : "more");
    }
    ks_text_printf(&text, " (%s", ks_format_ns(top->before).text);
    if (strcmp(top->label, top->before_label) != 0)
      ks_text_printf(&text, ", as %s", top->before_label);
    ks_text_printf(&text, ").");
  }
  ks_block *headline = KS_ADD_BLOCK(all->document, KS_HEADLINE, "answer",
                                    "headline; before_ns, after_ns, change_pct");
  return KS_ADD_ROW(headline, ks_text_finish(&text), top->before, top->after, pct);
}

static bool add_side(const diff *all, const char *key, const char *topic, const ks_ncu *ncu,
                     size_t launch) {
  const ks_ncu_launch *own = &ncu->report.launches.items[launch];
  const char *verdict = ks_ncu_bound(&ncu->figures[launch])
                            ? ks_ncu_say_verdict(all->job, &ncu->figures[launch])
                            : "no verdict, as its throughputs are missing";
  ks_text text = {.job = all->job};
  KS_TRY(verdict);
  ks_text_printf(&text, "%c%s", verdict[0] - 'a' + 'A', verdict + 1);
  if (own->grid && own->block) ks_text_printf(&text, "; grid %s, block %s", own->grid, own->block);
  ks_text_printf(&text, ".");
  return ks_add_remark(all->document, key, topic, ks_text_finish(&text));
}

static bool add_moves(const diff *all, size_t launch) {
  ks_ncu_move moves[KS_MOST_MOVES];
  size_t count = ks_ncu_moves(&all->pair, launch, moves);
  if (!count) return true;
  ks_block *table = KS_ADD_BLOCK(all->document, KS_TABLE, "metrics",
                                 "metric:Metric, before:Before, after:After, change_pct:Change; "
                                 "before_value, after_value, unit",
                                 .title = "What moved most");
  for (const ks_ncu_move *move = moves; move < moves + count; move++)
    KS_TRY(KS_ADD_ROW(table, move->metric->name,
                      ks_ncu_say_value(all->job, move->metric, move->before),
                      ks_ncu_say_value(all->job, move->metric, move->after),
                      ks_ncu_change_pct(move->before, move->after), move->before, move->after,
                      move->metric->unit));
  return true;
}

// Two findings are of one kind where they begin alike, figures aside.
static bool is_like(const char *a, const char *b) {
  enum { ENOUGH = 60 };
  for (int same = 0; same < ENOUGH && (*a || *b); same++) {
    a += strspn(a, "0123456789."), b += strspn(b, "0123456789.");
    KS_TRY(*a == *b);
    if (*a) a++, b++;
  }
  return true;
}

// Without those that `other` has too, if it is given.
static bool add_findings(const diff *all, const char *key, const char *title,
                         const ks_ncu_figures *own, const ks_ncu_figures *other) {
  ks_block *list = NULL;
  for (size_t i = 0; i < own->finding_count && (!list || list->rows < MOST_FINDINGS); i++) {
    bool shared = false;
    for (size_t k = 0; other && k < other->finding_count; k++)
      shared |= is_like(own->findings[i].text, other->findings[k].text);
    if (shared) continue;
    if (!list) list = KS_ADD_BLOCK(all->document, KS_LIST, key, "text", .title = title);
    KS_TRY(KS_ADD_ROW(list, ks_ncu_say_finding(all->job, &own->findings[i])) && ks_poll(all->job));
  }
  return true;
}

static bool add_details(const diff *all, size_t launch) {
  const ks_ncu *before = all->pair.before, *after = all->pair.after;
  size_t other = all->pair.launch_before[launch];
  const ks_ncu_figures *then = &before->figures[other], *now = &after->figures[launch];
  // A report with no findings may have been made without the rules.
  return add_side(all, "before", "Before", before, other) &&
         add_side(all, "after", "After", after, launch) && add_moves(all, launch) &&
         (!now->finding_count ||
          add_findings(all, "gone", "What ncu no longer finds", then, now)) &&
         add_findings(all, "findings", "What ncu finds now", now, NULL);
}

static bool add_kernels(const diff *all) {
  size_t count = all->kernels.count;
  if (count < 2) return true;
  ks_block *table = KS_ADD_BLOCK(
      all->document, KS_TABLE, "kernels",
      "label:Kernel, was:Was, before_ns:Before, after_ns:After, change_pct:Change, bound:Bound",
      .title = ks_format(all->job, "%zu kernels, by the mean launch", count), .spare = "was, bound",
      .note = count > MOST_KERNELS ? "ncu_kernels(after, before) has every launch." : NULL);
  for (const change *own = all->kernels.items;
       own < all->kernels.items + KS_MIN(count, MOST_KERNELS); own++) {
    bool renamed = own->label && own->before_label && strcmp(own->label, own->before_label) != 0;
    KS_TRY(KS_ADD_ROW(table, own->label ? own->label : own->before_label,
                      renamed ? own->before_label : NULL, own->before, own->after,
                      ks_ncu_change_pct(own->before, own->after),
                      own->label ? ks_ncu_bound(&all->pair.after->figures[own->longest]) : NULL));
  }
  return true;
}

static bool add_gate(const diff *all, double limit) {
  const change *worst = all->kernels.items;
  for (const change *own = worst; own < KS_END(&all->kernels); own++) {
    if (own->after / own->before > worst->after / worst->before) worst = own;
  }
  double pct = ks_ncu_change_pct(worst->before, worst->after);
  ks_short_text most = ks_format_real(limit, limit != floor(limit));
  ks_document *document = all->document;
  if (isnan(pct)) {
    document->status = 2;
    document->refusal =
        "--fail-if-slower has nothing to judge: no kernel has a duration in both reports";
    return true;
  }
  document->status = pct >= limit && pct > 0;
  ks_block *block =
      KS_ADD_BLOCK(document, KS_PARAGRAPHS, "gates", "text; flag, limit_pct, outcome");
  const char *text =
      document->status
          ? ks_format(all->job, "FAILED: %s got slower by %s%%, and the limit is %s%%.",
                      worst->label, ks_format_real(pct, 1).text, most.text)
          : ks_format(all->job, "Passed: no kernel got slower by %s%% or more.", most.text);
  return KS_ADD_ROW(block, text, "--fail-if-slower", limit, document->status ? "failed" : "passed");
}

bool ks_ncu_diff_write(const ks_ncu *before, const ks_ncu *after, double limit,
                       ks_document *document) {
  diff all = {.job = document->job, .document = document};
  document->question = "ncu_diff";
  KS_TRY(ks_ncu_pair_make(&all.pair, all.job, before, after) && list_changes(&all));
  const change *top = all.kernels.items;
  return add_headline(&all, top) &&
         (!top->label || !top->before_label || add_details(&all, top->longest)) &&
         add_kernels(&all) && (isnan(limit) || add_gate(&all, limit)) && ks_job_ok(all.job);
}
