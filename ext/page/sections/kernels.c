// Each hot kernel's percentiles, histogram, trend and launch shapes.
#include "findings/rule.h"
#include "page/charts.h"
#include "page/sections/sections.h"

enum { MOST_HOT_KERNELS = 10, MOST_SHAPES = 5 };

int ks_kernel_anchor(const ks_page *page, const ks_kernel_view *kernel) {
  for (size_t i = 0; i < page->drawn_count; i++) {
    if (kernel && page->drawn[i]->name == kernel->name) return (int)i + 1;
  }
  return 0;
}

static bool has_finding(const ks_page *page, const ks_kernel_view *kernel) {
  for (size_t i = 0; i < page->answer.findings.count; i++) {
    const ks_kernel_view *subject = page->answer.findings.items[i].kernel;
    if (subject && subject->name == kernel->name) return true;
  }
  return false;
}

static bool keep_named(ks_page *page, const char *kernel_names) {
  const ks_kernel_views *all = &page->overview.kernels;
  ks_kernel_views *kept = &page->kernels;
  ks_kernel_choice choice;
  KS_TRY(ks_kernel_choice_read(&choice, page->out.job, kernel_names));
  for (size_t i = 0; i < all->all.count; i++) {
    ks_kernel_view kernel = all->all.items[i];
    if (!ks_kernel_is_chosen(&choice, kernel.name)) continue;
    kept->calls += kernel.calls;
    kernel.running_total = kept->total += kernel.total;
    KS_TRY(KS_PUSH(page->out.job, &kept->all, kernel));
  }
  return kept->all.count || ks_kernel_choice_fail(&choice, page->out.job);
}

bool ks_choose_kernels(ks_page *page, const char *kernel_names) {
  const ks_kernel_views *kernels = &page->kernels;
  if (kernel_names) {
    KS_TRY(keep_named(page, kernel_names));
  } else {
    page->kernels = page->overview.kernels;
  }
  for (size_t i = 0; i < kernels->all.count; i++) {
    const ks_kernel_view *kernel = &kernels->all.items[i];
    bool hot =
        i == 0 || ks_percent(kernel->running_total - kernel->total, kernels->total) < KS_HOT_PCT;
    page->hot_count += hot;
    if (page->drawn_count < KS_MOST_DRAWN_KERNELS &&
        ((hot && i < MOST_HOT_KERNELS) || has_finding(page, kernel)))
      page->drawn[page->drawn_count++] = kernel;
    KS_TRY(ks_poll_step(page->out.job, i));
  }
  return true;
}

typedef struct {
  const ks_page *page;
  ks_histogram histograms[KS_MOST_DRAWN_KERNELS];
  ks_trend trends[KS_MOST_DRAWN_KERNELS];
} charts;

static bool make_charts(void *context, size_t i) {
  charts *all = context;
  ks_job *job = all->page->out.job;
  const ks_kernel_view *kernel = all->page->drawn[i];
  return ks_histogram_make(job, &kernel->durations, 0, KS_AUTO_SCALE, &all->histograms[i]) &&
         ks_trend_make(job, kernel->series, kernel->series_count, 0, KS_LINEAR, &all->trends[i]);
}

static void write_percentiles(ks_text *out, const ks_sample *durations) {
  static const struct {
    const char *name;
    double p;
  } points[] = {{"Min", 0}, {"P50", 50}, {"P90", 90}, {"P95", 95}, {"P99", 99}, {"Max", 100}};
  for (size_t i = 0; i < KS_COUNT(points); i++)
    ks_write_figure(out, NULL, points[i].name, ks_format_ns(ks_quantile(durations, points[i].p)));
}

static void write_shapes(ks_page *page, const ks_kernel_view *kernel) {
  ks_block *table =
      ks_page_table(page, "shape:Shape, calls:Launches, total_ns:Total, p50_ns:P50, p99_ns:P99");
  for (size_t i = 0; i < KS_MIN(kernel->shapes.count, MOST_SHAPES); i++) {
    const ks_shape_view *shape = &kernel->shapes.items[i];
    KS_ADD_ROW(table, ks_say_shape(page->out.job, &shape->series->key),
               ks_sample_count(&shape->durations), shape->durations.total, shape->p50,
               ks_quantile(&shape->durations, 99));
  }
  ks_write_table(page, table, kernel->shapes.count, "shapes",
                 "kernel_stats WHERE split_by = 'shape'");
}

static void write_details(ks_page *page, const ks_kernel_view *kernel) {
  ks_text *out = &page->out;
  if (kernel->graph) {
    ks_html_add(out, "<p class=\"note\">A CUDA graph that was traced as a whole: the kernels in it "
                     "were not recorded.</p>\n");
    return;
  }
  ks_text_printf(
      out, "<details><summary>Full name and %s</summary><pre>%s</pre>\n",
      ks_html_counted((int64_t)kernel->shapes.count, "launch shape", "launch shapes").text,
      ks_html_escape(out, kernel->name, KS_HTML_CODE));
  write_shapes(page, kernel);
  ks_html_add(out, "</details>\n");
}

static void write_kernel(ks_page *page, const charts *all, size_t i) {
  ks_text *out = &page->out;
  const ks_kernel_view *kernel = page->drawn[i];
  const ks_sample *durations = &kernel->durations;
  ks_text_printf(out, "<article id=\"kernel-%d\"><h3>%s</h3>\n<dl>", (int)i + 1,
                 ks_html_escape(out, kernel->label, KS_HTML_NAME));
  ks_write_figure(out, NULL, "Share",
                  ks_html_percent(ks_percent(kernel->total, page->kernels.total)));
  ks_write_figure(out, NULL, "Total", ks_html_time(kernel->total));
  ks_write_figure(out, NULL, "Launches", ks_html_count(kernel->calls));
  if (kernel->calls > 1) write_percentiles(out, durations);
  ks_html_add(out, "</dl>\n");
  if (ks_sample_at(durations, 0) < ks_sample_at(durations, ks_sample_count(durations) - 1)) {
    ks_html_add(out, "<div class=\"charts\">");
    ks_draw_histogram(out, &all->histograms[i], durations);
    ks_draw_trend(out, &all->trends[i], durations);
    ks_html_add(out, "</div>\n");
  } else {
    ks_text_printf(out, "<p class=\"empty\">%s, so there is no spread or trend to draw.</p>\n",
                   kernel->calls == 1 ? "It ran once" : "Every launch took the same time");
  }
  write_details(page, kernel);
  ks_html_add(out, "</article>\n");
}

bool ks_write_kernels(ks_page *page) {
  ks_text *out = &page->out;
  charts all = {.page = page};
  KS_TRY(ks_parallel(out->job, page->drawn_count, make_charts, &all));
  ks_text_printf(
      out,
      "<p class=\"note\">The kernels that make %d %% of the time, and those with a "
      "finding. Point at a bar for its figures.%s</p>\n",
      KS_HOT_PCT,
      ks_page_file_count(page) > 1 ? " Trends pool the files, each on its own clock." : "");
  size_t hot_shown = 0;
  for (size_t i = 0; i < page->drawn_count; i++) {
    write_kernel(page, &all, i);
    hot_shown += page->drawn[i] < page->kernels.all.items + page->hot_count;
  }
  ks_html_left_out(out, hot_shown, page->hot_count, "hot kernels", "kernel_stats");
  return true;
}
