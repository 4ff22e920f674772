// The speed of light: a roofline, and each big kernel's time beside its floor.
#include "findings/limits.h"

#include "page/sections/sections.h"

enum { MOST_ROWS = 12, MOST_POINTS = 30, MOST_DECADES = 7 };

// Smaller kernels would only stretch the axes.
static const double least_share = 0.002;

// A logarithmic axis, from one power of ten to another.
typedef struct {
  int low, high;
} decades;

static double place_of(decades axis, double value) {
  return fmin(fmax(100 * (log10(value) - axis.low) / (axis.high - axis.low), 0), 100);
}

static decades span_of(double least, double most) {
  int high = (int)ceil(log10(most));
  return (decades){KS_MIN(KS_MAX((int)floor(log10(least)), high - MOST_DECADES), high - 1), high};
}

static ks_short_text say_power(int exponent) {
  return exponent < 0 ? ks_format_real(pow(10, exponent), KS_MIN(-exponent, 9))
                      : ks_format_count(llround(pow(10, KS_MIN(exponent, 18))));
}

typedef struct {
  const ks_kernel_view *kernel;
  const ks_kernel_limit *limit;
  size_t number;             // of its row in the table, or 0
  double intensity, tflops;  // operations a byte, and a second
} point;

typedef struct {
  const ks_machine *machine;
  point points[MOST_POINTS];
  size_t count;
  double roofs[KS_PRECISIONS];  // in TFLOP/s; 0 for a type that no point has
  decades x, y;
} roofline;

static bool is_listed(const ks_kernel_limit *limit) {
  return limit->verdict.bound || limit->verdict.floor > 0;
}

// Only the kernels of the first one's GPU are under its roofs.
static void choose_points(const ks_page *page, roofline *chart) {
  size_t rows = 0;
  for (size_t i = 0; i < page->kernels.all.count && chart->count < MOST_POINTS; i++) {
    const ks_kernel_view *kernel = &page->kernels.all.items[i];
    const ks_kernel_limit *limit = ks_limit_of(&page->overview, kernel);
    const ks_floor_sum *sum = &limit->floors;
    const ks_machine *machine = limit->launch.machine;
    size_t number = is_listed(limit) && rows < MOST_ROWS ? ++rows : 0;
    if (!(sum->floor > 0 && sum->flops > 0 && sum->bytes > 0 && sum->sized_ns > 0)) continue;
    if (chart->count && (double)kernel->total < least_share * (double)page->kernels.total) break;
    if (!chart->machine) chart->machine = machine;
    if (machine->gb_per_s != chart->machine->gb_per_s) continue;
    chart->roofs[sum->precision] = ks_peak_gflops(machine, sum->precision) / 1000;
    chart->points[chart->count++] =
        (point){kernel, limit, number, sum->flops / sum->bytes, sum->flops / sum->sized_ns / 1000};
  }
}

// Where the memory's roof meets a rate.
static double intensity_at(const roofline *chart, double tflops) {
  return 1000 * tflops / chart->machine->gb_per_s;
}

static void choose_axes(roofline *chart) {
  double left = INFINITY, right = 0, bottom = INFINITY, top = 0;
  for (const point *own = chart->points; own < chart->points + chart->count; own++) {
    left = fmin(left, own->intensity), right = fmax(right, own->intensity);
    bottom = fmin(bottom, own->tflops), top = fmax(top, own->tflops);
  }
  for (size_t i = 0; i < KS_PRECISIONS; i++) top = fmax(top, chart->roofs[i]);
  chart->x = span_of(left / 1.3, 1.3 * fmax(right, 2 * intensity_at(chart, top)));
  chart->y = span_of(bottom / 1.3, top);
}

static void draw_axes(ks_text *out, const roofline *chart) {
  ks_html_add(out, "<g class=\"y\">");
  for (int power = chart->y.low; power <= chart->y.high; power++) {
    ks_short_text y = ks_plot_at(100 - place_of(chart->y, pow(10, power)));
    ks_text_printf(
        out, "<line x2=\"100%%\" y1=\"%s\" y2=\"%s\"/><text x=\"-6\" y=\"%s\" dy=\"4\">%s</text>",
        y.text, y.text, y.text, say_power(power).text);
  }
  ks_html_add(out, "</g><g class=\"x\">");
  for (int power = chart->x.low; power <= chart->x.high; power++) {
    ks_short_text x = ks_plot_at(place_of(chart->x, pow(10, power)));
    ks_text_printf(out,
                   "<rect x=\"%s\" y=\"100%%\" width=\"1\" height=\"4\"/><text x=\"%s\" "
                   "y=\"100%%\" dy=\"16\">%s</text>",
                   x.text, x.text, say_power(power).text);
  }
  ks_html_add(out, "<text x=\"50%\" y=\"100%\" dy=\"32\">operations for each byte</text>"
                   "<text x=\"-24\" y=\"-12\">TFLOP/s</text></g>\n");
}

static void draw_line(ks_text *out, const roofline *chart, double from, double from_rate, double to,
                      double to_rate) {
  ks_text_printf(out, "<line x1=\"%s\" y1=\"%s\" x2=\"%s\" y2=\"%s\"/>",
                 ks_plot_at(place_of(chart->x, from)).text,
                 ks_plot_at(100 - place_of(chart->y, from_rate)).text,
                 ks_plot_at(place_of(chart->x, to)).text,
                 ks_plot_at(100 - place_of(chart->y, to_rate)).text);
}

static void draw_roofs(ks_text *out, const roofline *chart) {
  double top = 0, last = 0;
  ks_html_add(out, "<g class=\"roof\">");
  for (int i = 0; i < KS_PRECISIONS; i++) {
    double roof = chart->roofs[i];
    if (roof == 0 || roof == last) continue;
    draw_line(out, chart, intensity_at(chart, roof), roof, pow(10, chart->x.high), roof);
    ks_text_printf(out, "<text x=\"%s\" y=\"%s\" dx=\"-8\" dy=\"-3\">%s: %s</text>",
                   ks_plot_at(place_of(chart->x, intensity_at(chart, roof))).text,
                   ks_plot_at(100 - place_of(chart->y, roof)).text,
                   ks_precision_name((ks_precision)i), ks_format_rate(roof).text);
    top = fmax(top, last = roof);
  }
  if (top == 0) top = pow(10, chart->y.high);
  double left = fmax(pow(10, chart->x.low), intensity_at(chart, pow(10, chart->y.low)));
  draw_line(out, chart, left, left / intensity_at(chart, 1), intensity_at(chart, top), top);
  ks_html_add(out, "</g>\n");
}

// A number is left out where it would cover another.
static bool has_room(const roofline *chart, const point *own) {
  enum { WIDTH_PCT = 3, HEIGHT_PCT = 4 };
  for (const point *other = chart->points; other < own; other++) {
    KS_TRY(fabs(place_of(chart->x, own->intensity) - place_of(chart->x, other->intensity)) >
               WIDTH_PCT ||
           fabs(place_of(chart->y, own->tflops) - place_of(chart->y, other->tflops)) > HEIGHT_PCT);
  }
  return true;
}

static void draw_points(ks_page *page, const roofline *chart) {
  enum { LEAST_RADIUS = 3, MOST_RADIUS = 22 };
  ks_text *out = &page->out;
  for (const point *own = chart->points; own < chart->points + chart->count; own++) {
    double share = (double)own->kernel->total / (double)KS_MAX(page->kernels.total, 1);
    ks_text_printf(out,
                   "<circle class=\"%s\" cx=\"%s\" cy=\"%s\" r=\"%s\"><title>%s: %s of kernel "
                   "time, %s TFLOP/s, %s operations a byte</title></circle>\n",
                   ks_category_name(own->kernel->category),
                   ks_plot_at(place_of(chart->x, own->intensity)).text,
                   ks_plot_at(100 - place_of(chart->y, own->tflops)).text,
                   ks_format_real(fmax(MOST_RADIUS * sqrt(share), LEAST_RADIUS), 1).text,
                   ks_html_escape(out, own->kernel->label, KS_HTML_NAME),
                   ks_html_percent(100 * share).text, ks_format_rate(own->tflops).text,
                   ks_format_rate(own->intensity).text);
  }
  for (const point *own = chart->points; own < chart->points + chart->count; own++) {
    if (own->number && has_room(chart, own))
      ks_text_printf(out, "<text class=\"number\" x=\"%s\" y=\"%s\" dy=\"4\">%zu</text>",
                     ks_plot_at(place_of(chart->x, own->intensity)).text,
                     ks_plot_at(100 - place_of(chart->y, own->tflops)).text, own->number);
  }
}

static void write_roofline(ks_page *page) {
  ks_text *out = &page->out;
  roofline chart = {0};
  choose_points(page, &chart);
  if (!chart.count) return;
  choose_axes(&chart);
  ks_text_printf(
      out,
      "<figure><figcaption>The roofline of the <b>%s</b>: the slope is its memory's %s GB/s, and "
      "the "
      "levels are its peaks. A circle's area is its kernel's time. One above the roof has its data "
      "in a cache, "
      "or saves arithmetic. Copies do none, and are only in the table.</figcaption>",
      ks_html_escape(out, chart.machine->name ? chart.machine->name : "GPU", KS_HTML_NAME),
      ks_format_count(llround(chart.machine->gb_per_s)).text);
  ks_plot_begin(out, "roofline",
                "Each kernel's rate against its operations for each byte, under the GPU's peaks");
  draw_axes(out, &chart);
  draw_roofs(out, &chart);
  draw_points(page, &chart);
  ks_plot_end(out);
  ks_html_add(out, "</figure>\n");
}

static void write_row(ks_page *page, const ks_kernel_view *kernel, size_t number, bool floors) {
  ks_text *out = &page->out;
  const ks_kernel_limit *limit = ks_limit_of(&page->overview, kernel);
  const ks_occupancy *occupancy = &limit->launch.occupancy;
  const char *bound = ks_limit_name(limit->verdict.bound);
  double floor = limit->verdict.floor,
         scale = 100 / (double)KS_MAX(page->kernels.all.items[0].total, 1);
  ks_text_printf(out, "<tr><td class=\"word\">%zu.&#160;%s</td>", number,
                 ks_html_escape(out, kernel->label, KS_HTML_NAME));
  ks_limit_source source = limit->verdict.source;
  if (!bound) bound = "not known";
  ks_html_word_cell(out, source < KS_BY_METRICS ? bound
                                                : ks_format(out->job, "%s, by %s", bound,
                                                            ks_limit_source_name(source)));
  ks_html_figure_cell(out, ks_html_time(kernel->total));
  if (floors) {
    ks_html_figure_cell(out, ks_html_time(isnan(floor) ? KS_NULL : llround(fmin(floor, 1e18))));
    ks_html_figure_cell(out, ks_html_percent(limit->verdict.pct_of_peak));
    ks_html_add(out, "<td class=\"drawn\"><svg aria-hidden=\"true\">");
    ks_plot_box(out, isnan(floor) ? "idle" : "tail",
                (ks_box){0, scale * (double)kernel->total, 0, 100});
    if (floor > 0) ks_plot_box(out, "compute", (ks_box){0, scale * floor, 0, 100});
    ks_html_add(out, "</svg></td>");
  }
  ks_html_figure_cell(out, ks_html_percent(occupancy->pct));
  ks_html_figure_cell(
      out, isnan(occupancy->waves) ? ks_html_count(KS_NULL) : ks_format_rate(occupancy->waves));
  ks_html_add(out, "</tr>\n");
}

bool ks_write_limits(ks_page *page) {
  ks_text *out = &page->out;
  const ks_kernel_view *listed[MOST_ROWS];
  size_t count = 0, all = 0;
  bool floors = false;
  for (const ks_kernel_view *kernel = page->kernels.all.items; kernel < KS_END(&page->kernels.all);
       kernel++) {
    const ks_kernel_limit *limit = ks_limit_of(&page->overview, kernel);
    if (!is_listed(limit) || all++ >= MOST_ROWS) continue;
    listed[count++] = kernel;
    floors |= limit->verdict.floor > 0;
  }
  if (!count) return true;
  write_roofline(page);
  ks_text_printf(
      out,
      "<p class=\"note\">The biggest kernels whose bound is known. %sOccupancy and waves are of "
      "the biggest launch shape.%s</p>\n",
      floors
          ? "A floor, the first part of a bar, is the time that the arithmetic or the bytes need "
            "at the GPU's peak. "
          : "",
      ks_page_totals_note(page));
  ks_html_table_begin(out,
                      floors ? "Kernel, Bound, Time, Floor, Of the peak, , Occupancy, Waves"
                             : "Kernel, Bound, Time, Occupancy, Waves",
                      2);
  for (size_t i = 0; i < count; i++) write_row(page, listed[i], i + 1, floors);
  ks_html_table_end(out);
  ks_html_left_out(out, count, all, "kernels", "speed_of_light");
  return true;
}
