// The sections that are one table each: ranks and copies.
#include <inttypes.h>
#include <math.h>

#include "page/sections/sections.h"

enum { MOST_ROWS = 20 };

const char *ks_rank_title(const ks_page *page, size_t file, ks_lane lane) {
  ks_text name = {.job = page->out.job};
  ks_html_add(&name, "GPU");
  if (lane.device != KS_NULL) ks_text_printf(&name, " %" PRId64, lane.device);
  if (lane.pid != KS_NULL) ks_text_printf(&name, ", pid %" PRId64, lane.pid);
  if (ks_page_file_count(page) > 1)
    ks_text_printf(&name, " of %s", ks_file_title(&page->overview, file));
  return ks_text_finish(&name);
}

static const char *title_of(const ks_page *page, const ks_rank_row *rank) {
  const char *place = ks_rank_title(page, rank->file, rank->usage.lane);
  if (!place || rank->number == KS_NULL) return place;
  return ks_format(page->out.job, "%" PRId64 ": %s", rank->number, place);
}

bool ks_write_ranks(ks_page *page) {
  ks_text *out = &page->out;
  const ks_rank_list *ranks = &page->overview.ranks.all;
  if (ks_selects_place(&page->overview.views.selection)) return true;
  if (ranks->count < 2) {
    ks_html_add(out, "<p class=\"empty\">One process ran kernels on one GPU, so there are no ranks "
                     "to compare. For a file from each rank, give a glob.</p>\n");
    return true;
  }
  size_t shown = KS_MIN(ranks->count, MOST_ROWS);
  ks_text_printf(out, "<p class=\"note\">The likeliest straggler first. %s%s</p>\n",
                 ranks->items->waited_ns == KS_NULL
                     ? "Waiting is unknown, as the ranks have no collectives that pair up."
                     : "In each collective, the rank with the shortest kernel came last, and the "
                       "others waited for it.",
                 ks_page_totals_note(page));
  ks_block *table = ks_page_table(
      page, "rank:Rank, compute_ns:Compute, vs_median_pct:Over median, comm_ns:Comm., "
            "busy_pct:Busy, waited_ns:Waited, late_count:Came last");
  for (const ks_rank_row *rank = ranks->items; rank < ranks->items + shown; rank++)
    KS_TRY(KS_ADD_ROW(table, title_of(page, rank), rank->usage.compute, rank->vs_median_pct,
                      rank->usage.communication, ks_percent(rank->usage.busy, rank->usage.span),
                      rank->waited_ns, rank->late_count));
  return ks_write_table(page, table, ranks->count, "ranks", "rank_stats");
}

bool ks_write_copies(ks_page *page) {
  ks_text *out = &page->out;
  const ks_groups *copies = &page->overview.copies;
  size_t shown = KS_MIN(copies->all.count, MOST_ROWS);
  if (!shown) {
    ks_text_printf(out, "<p class=\"empty\">%s</p>\n",
                   page->overview.views.copies_seen.possible
                       ? "No copy or memset is among the work that this page is about."
                       : "No copy or memset was recorded: the program made none while it was "
                         "traced, or the export left them out.");
    return true;
  }
  ks_text_printf(out,
                 "<p class=\"note\">Copies and memsets, by direction and kind of memory.%s</p>\n",
                 ks_page_totals_note(page));
  ks_block *table = ks_page_table(page, "operation:Operation, from:From, to:To, calls:Count, "
                                        "bytes:Size, total_ns:Time, bytes_per_s:Per second");
  for (const ks_group *copy = copies->all.items; copy < copies->all.items + shown; copy++) {
    double bytes = copy->sums->unsized ? NAN : (double)copy->sums->bytes;
    int64_t total = copy->durations.total;
    KS_TRY(KS_ADD_ROW(table, ks_group_name(copies, copy),
                      ks_groups_text(copies, copy->key.kinds[0]),
                      ks_groups_text(copies, copy->key.kinds[1]), ks_sample_count(&copy->durations),
                      bytes, total, total ? 1e9 * bytes / (double)total : NAN));
  }
  return ks_write_table(page, table, copies->all.count, "kinds of copy", "memcpy_stats");
}
