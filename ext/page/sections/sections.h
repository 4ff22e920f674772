// What the page's sections are written from. One that writes nothing is left out; those that every
// profile could have say why they are empty.
#pragma once

#include "analysis/range_tree.h"
#include "findings/answer/answer.h"
#include "page/draw.h"
#include "page/pieces.h"
#include "page/strips.h"

enum { KS_HOT_PCT = 80, KS_MOST_DRAWN_KERNELS = 16 };

typedef struct {
  ks_text out;
  ks_overview overview;
  ks_answer answer;
  ks_strips *strips;                                   // by file
  ks_range_tree *range_trees;                          // by file
  ks_groups *module_paths, *code_paths;                // by file
  ks_kernel_views kernels;                             // those to list, with their own totals
  const ks_kernel_view *drawn[KS_MOST_DRAWN_KERNELS];  // those with charts, biggest first
  size_t drawn_count;
  size_t hot_count;  // the biggest kernels that make KS_HOT_PCT of the time
} ks_page;

typedef bool ks_section(ks_page *page);

ks_section ks_write_steps, ks_write_findings, ks_write_shares, ks_write_kernels, ks_write_gpus,
    ks_write_idle, ks_write_ranks, ks_write_ranges, ks_write_copies;
ks_section ks_write_limits, ks_write_metrics, ks_write_host_code;
ks_section ks_write_operators, ks_write_collectives, ks_write_memory;

ks_section ks_write_flames, ks_write_inside_steps;

// A table for a section to fill, with columns as a document's.
static inline ks_block *ks_page_table(const ks_page *page, const char *columns) {
  return ks_block_make(page->out.job, (ks_block){.kind = KS_TABLE, .columns = columns});
}

// Where it has fewer than `count` things, also says which SQL table has them all.
static inline bool ks_write_table(ks_page *page, const ks_block *table, size_t count,
                                  const char *things, const char *source) {
  KS_TRY(table);
  ks_draw_html_table(&page->out, table);
  ks_html_left_out(&page->out, table->rows, count, things, source);
  return true;
}

// Sets `kernels`, `hot_count` and `drawn`, once the findings are made.
bool ks_choose_kernels(ks_page *page, const char *kernel_names);

// The number in the id of a kernel's charts, "kernel-3"; 0 if it has none.
int ks_kernel_anchor(const ks_page *page, const ks_kernel_view *kernel);

static inline size_t ks_page_file_count(const ks_page *page) {
  return ks_overview_files(&page->overview)->count;
}

// "GPU 1, pid 4300 of rank1.sqlite". Not escaped.
const char *ks_rank_title(const ks_page *page, size_t file, ks_lane lane);

// " These are totals of the 10 steps.", or "" where the page is not about steps.
static inline const char *ks_page_totals_note(const ks_page *page) {
  int64_t steps = (int64_t)ks_sample_count(&page->overview.loop.durations);
  if (!page->overview.turns || steps < 2) return "";
  const char *note =
      ks_format(page->out.job, " These are totals of the %s steps.", ks_format_count(steps).text);
  return note ? note : "";
}
