#include "page/step_chart.h"

#include <math.h>

enum { MOST_BARS = 150, FEWEST_PLACES = 12, SPACED_BARS = 80 };

int64_t ks_step_chart_height(const ks_loop *loop) {
  double room = INFINITY;
  int64_t height = 0;
  if (ks_sample_count(&loop->durations)) {
    room =
        fmax(3 * ks_loop_median(loop), 1.2 * ks_sample_percentile(&loop->durations, 90, KS_LINEAR));
    height = ks_sample_at(&loop->durations, ks_sample_count(&loop->durations) - 1);
  }
  if ((double)height > room) return (int64_t)room;
  // Steps that do not count get only a little more room.
  room = height ? 1.5 * (double)height : room;
  for (size_t i = 0; i < loop->all.count; i++) {
    if ((double)loop->all.items[i].duration <= room)
      height = KS_MAX(height, loop->all.items[i].duration);
  }
  return height;
}

// Some steps in a row. Where any of them counts, those that do not are left out of its figures.
typedef struct {
  const ks_job_step *first, *last, *longest;
  double times[KS_STEP_PART_COUNT], duration;
  size_t slow;
  const char *kind;  // of the first; it has only letters
} bar;

static bar make_bar(const ks_job_step *steps, size_t count) {
  bar made = {.first = steps, .last = steps + count - 1, .longest = steps};
  double taken = 0;
  for (size_t i = 0; i < count && !made.longest->counted; i++) made.longest = &steps[i];
  for (const ks_job_step *step = steps; step < steps + count; step++) {
    if (step->counted != made.longest->counted) continue;
    taken++;
    made.slow += step->state == KS_SLOW;
    if (step->duration > made.longest->duration) made.longest = step;
    for (ks_step_part part = 0; part < KS_STEP_PART_COUNT; part++)
      made.times[part] += (double)step->times[part];
  }
  for (ks_step_part part = 0; part < KS_STEP_PART_COUNT; part++)
    made.duration += made.times[part] /= taken;
  return made;
}

static void write_tip(ks_text *out, const bar *one) {
  const char *kind = one->kind;
  static const char *const words[KS_STEP_PART_COUNT] = {"compute", "communication", "copies",
                                                        "idle"};
  if (one->first == one->last) {
    ks_text_printf(out, "<title>Step %zu, %s%s%s: %s", one->first->number, kind ? kind : "",
                   kind ? ", " : "", ks_step_state_name(one->first->state),
                   ks_format_ns(one->duration).text);
  } else {
    ks_text_printf(out, "<title>Steps %zu to %zu, %zu slow, the longest %s: %s on average",
                   one->first->number, one->last->number, one->slow,
                   ks_html_time(one->longest->duration).text, ks_format_ns(one->duration).text);
  }
  for (ks_step_part part = 0; part < KS_STEP_PART_COUNT; part++) {
    if (one->times[part] > 0)
      ks_text_printf(out, "\n%s %s", words[part], ks_format_ns(one->times[part]).text);
  }
  ks_html_add(out, "</title>");
}

// One that is too high keeps its proportions.
static void draw_bar(ks_text *out, const bar *one, ks_box box, double gap, ks_axis y) {
  ks_text_printf(out, "<g class=\"datum%s\">", one->longest->counted ? "" : " faint");
  write_tip(out, one);
  ks_plot_box(out, "hover", box);
  ks_short_text middle = ks_plot_at((box.left + box.right) / 2);
  box = (ks_box){box.left + gap, box.right - gap, 0, 0};
  for (ks_step_part part = 0; part < KS_STEP_PART_COUNT; part++) {
    box.bottom = box.top;
    box.top = fmin(box.bottom + 100 * one->times[part] / fmax((double)y.high, one->duration), 100);
    if (box.top - box.bottom >= 0.01) ks_plot_box(out, ks_part_styles[part], box);
  }
  double highest = ks_axis_place(y, one->longest->duration);
  if (highest > box.top + 1) {
    ks_text_printf(out, "<line class=\"reach\" x1=\"%s\" x2=\"%s\" y1=\"%s\" y2=\"%s\"/>",
                   middle.text, middle.text, ks_plot_at(100 - box.top).text,
                   ks_plot_at(100 - highest).text);
  }
  bool beyond = one->longest->duration > y.high;
  if (beyond || one->slow) {
    ks_text_printf(out, "<text class=\"%s\" x=\"%s\" y=\"%s\" dy=\"-3\">%s</text>",
                   one->slow ? "slow" : "beyond", middle.text, ks_plot_at(100 - highest).text,
                   beyond ? "&#9650;" : "&#9679;");
  }
  ks_html_add(out, "</g>\n");
}

static void write_key(ks_text *out, const char *caption, const ks_loop *loop, size_t each,
                      ks_axis y) {
  bool has[KS_STEP_PART_COUNT] = {0}, faint = false, slow = false, beyond = false;
  for (const ks_job_step *step = loop->all.items; step < KS_END(&loop->all); step++) {
    for (ks_step_part part = 0; part < KS_STEP_PART_COUNT; part++)
      has[part] |= step->times[part] > 0;
    faint |= !step->counted;
    slow |= step->state == KS_SLOW;
    beyond |= step->duration > y.high;
  }
  ks_text_printf(out, "<figcaption>%s", caption);
  for (ks_step_part part = 0; part < KS_STEP_PART_COUNT; part++) {
    if (has[part])
      ks_text_printf(out, " <span class=\"key %s\">%s</span>", ks_part_styles[part],
                     ks_part_terms[part]);
  }
  if (slow) ks_html_add(out, " <span class=\"sign alert\">&#9679; slow</span>");
  if (beyond) ks_html_add(out, " <span class=\"sign\">&#9650; off the scale</span>");
  if (faint) ks_html_add(out, " <span class=\"sign\">Faint steps do not count.</span>");
  if (each > 1)
    ks_text_printf(out,
                   " <span class=\"sign\">A bar is the mean of %s steps, with a line up to the "
                   "longest.</span>",
                   ks_html_count((int64_t)each).text);
  ks_html_add(out, "</figcaption>\n");
}

void ks_draw_steps(ks_text *out, const char *caption, const ks_loop *loop, int64_t height) {
  size_t count = loop->all.count, each = (count - 1) / MOST_BARS + 1,
         places = KS_MAX(count, FEWEST_PLACES);
  ks_axis y = ks_axis_from_zero(height, false);
  double width = 100 / (double)places, gap = count <= SPACED_BARS ? width / 10 : 0;
  ks_html_add(out, "<figure>");
  write_key(out, caption, loop, each, y);
  ks_plot_begin(out, "steps",
                "The time of each step, as compute, communication, copies and idle time");
  ks_plot_y_axis(out, y);
  for (size_t i = 0; i < count; i += each) {
    bar one = make_bar(&loop->all.items[i], KS_MIN(each, count - i));
    if (one.first->state != KS_EMPTY) one.kind = loop->kinds.items[one.first->kind].name;
    draw_bar(out, &one, (ks_box){(double)i * width, (double)one.last->number * width, 0, 100}, gap,
             y);
  }
  if (ks_sample_count(&loop->durations) > 1) {
    ks_short_text at = ks_plot_at(100 - fmin(100 * ks_loop_median(loop) / (double)y.high, 100));
    ks_text_printf(out, "<line class=\"usual\" x2=\"100%%\" y1=\"%s\" y2=\"%s\"/>", at.text,
                   at.text);
  }
  ks_plot_cell_axis(out, (int64_t)count, (int64_t)places);
  ks_plot_end(out);
  ks_html_add(out, "</figure>\n");
}
