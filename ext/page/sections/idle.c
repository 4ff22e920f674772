// Why the GPUs waited: gpu_idle's rows, summed over devices and files.
#include "page/sections/sections.h"
#include "util/sort.h"

typedef struct {
  ks_cause cause;
  int64_t gaps, total, longest;
} row;

// The totals are parts of the summed span, which fits.
static row sum_cause(const ks_page *page, ks_cause cause) {
  row sum = {.cause = cause};
  for (size_t i = 0; i < ks_page_file_count(page); i++) {
    const ks_cause_sum *part = &page->overview.files[i].waits.by_cause[cause];
    sum.gaps += part->gaps;
    sum.total += part->total;
    sum.longest = KS_MAX(sum.longest, part->longest.length);
  }
  return sum;
}

static int biggest_first(const void *a, const void *b, void *context) {
  (void)context;
  return KS_COMPARE(((const row *)b)->total, ((const row *)a)->total);
}

bool ks_write_idle(ks_page *page) {
  ks_text *out = &page->out;
  row rows[KS_CAUSE_COUNT];
  for (ks_cause cause = 0; cause < KS_CAUSE_COUNT; cause++) rows[cause] = sum_cause(page, cause);
  KS_TRY(ks_sort(out->job, rows, KS_COUNT(rows), sizeof *rows, biggest_first, NULL));
  if (!rows->total) {
    ks_html_add(out, "<p class=\"empty\">None: no GPU paused between its first operation and its "
                     "last.</p>\n");
    return true;
  }
  ks_text_printf(out,
                 "<p class=\"note\">The gaps between operations, by what held up the next one. "
                 "<code>gpu_gaps</code> lists each.%s</p>\n",
                 ks_page_totals_note(page));
  ks_block *table = ks_page_table(
      page, "cause:Cause, total_ns:Total, share_pct:Of the span, gaps:Gaps, max_ns:Longest");
  for (const row *one = rows; one < rows + KS_COUNT(rows) && one->total; one++) {
    const char *meaning = ks_say_cause(one->cause);
    const char *cause = ks_format(out->job, "%c%s (%s)", meaning[0] - 'a' + 'A', meaning + 1,
                                  ks_cause_name(one->cause));
    KS_TRY(KS_ADD_ROW(table, cause, one->total, ks_percent(one->total, page->overview.usage.span),
                      one->gaps, one->longest));
  }
  return ks_write_table(page, table, 0, NULL, NULL);
}
