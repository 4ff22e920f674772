// The median and the slowest step, as lanes.
#include "analysis/path/caveat.h"
#include "page/lane_chart.h"
#include "page/sections/sections.h"

// On the scale of a step that is longer still, the median one could not be read.
enum { MOST_SHARED_SCALE = 3 };

static void add_left_out(ks_text *caption, const ks_step_lanes *step) {
  const struct {
    size_t count;
    const char *one, *many;
  } kinds[] = {{step->threads_left_out, "thread", "threads"},
               {step->ranges_left_out, "deep or short range", "deep or short ranges"},
               {step->streams_left_out, "stream", "streams"}};
  size_t said = 0;
  for (size_t i = 0; i < KS_COUNT(kinds); i++) {
    if (kinds[i].count)
      ks_text_printf(caption, "%s %s", said++ ? "," : " Left out:",
                     ks_html_counted((int64_t)kinds[i].count, kinds[i].one, kinds[i].many).text);
  }
  if (said) ks_html_add(caption, ".");
}

static void draw(ks_page *page, const char *title, const ks_step_lanes *step, int64_t width) {
  ks_text *out = &page->out, caption = {.job = out->job};
  const ks_lane_steps *lane = step->which.run->steps;
  const char *why =
                 ks_slow_step_reason(&(ks_slow_step){.number = step->which.number, .lane = lane}),
             *rank = ks_say_rank(&page->answer, step->which.run->file, lane->lane);
  ks_text_printf(&caption, "<b>%s</b>: step %zu%s", title, step->which.number,
                 ks_html_escape(out, rank, KS_HTML_NAME));
  if (lane->process->ranges)
    ks_text_printf(
        &caption, " (range '%s')",
        ks_html_escape(out, lane->process->ranges[step->which.number - 1], KS_HTML_NAME));
  ks_text_printf(&caption, " takes %s%s%s.", ks_html_time(step->duration).text, why ? ", " : "",
                 ks_html_escape(out, why, KS_HTML_SENTENCE));
  add_left_out(&caption, step);
  if (ks_text_finish(&caption)) ks_draw_lanes(out, caption.bytes, step, width);
}

static void write_note(ks_page *page, size_t number) {
  ks_text *out = &page->out, where = {.job = out->job}, word = {.job = out->job};
  const char *by = page->overview.views.selection.steps.by;
  ks_text_printf(&where, "steps = %zu%s", number, by ? " AND step_by = " : "");
  if (by) ks_text_add_sql_string(&where, by);
  if (ks_text_finish(&where)) ks_text_add_shell_word(&word, where.bytes);
  ks_html_add(out,
              "<p class=\"note\">Point at a bar for its name. A low bar is short work with gaps. A "
              "thread that runs ahead of the GPU is already in a later step.");
  if (!ks_graph_predicts(page->overview.graph))
    ks_html_add(out, " This recording hardly says what waited for what, so the path is a guess.");
  if (ks_text_finish(&word) && ks_html_fits(word.bytes, KS_HTML_SENTENCE))
    ks_text_printf(out,
                   " To zoom, open in Perfetto the result of <code>kstats trace PROFILE --where "
                   "%s</code>",
                   ks_html_escape(out, word.bytes, KS_HTML_SENTENCE));
  ks_html_add(out, "</p>\n");
}

bool ks_write_inside_steps(ks_page *page) {
  ks_text *out = &page->out;
  const ks_graph *graph = page->overview.graph;
  if (!graph) return true;
  ks_step_lanes *steps = ks_alloc(out->job, 2, sizeof *steps);
  KS_TRY(steps && ks_choose_steps(graph, &page->overview.loop, &steps[0].which, &steps[1].which));
  if (!steps[0].which.number) return true;
  size_t count = steps[1].which.number ? 2 : 1;
  for (size_t i = 0; i < count; i++) KS_TRY(ks_step_lanes_fill(&steps[i], graph));
  const ks_step_lanes *last = &steps[count - 1];
  bool same_scale = last->duration / MOST_SHARED_SCALE <= steps->duration;
  int64_t width = KS_MAX(steps->duration, last->duration);
  ks_write_lane_key(out, steps, count);
  draw(page, ks_sample_count(&page->overview.loop.durations) > 1 ? "Median step" : "The step",
       steps, same_scale ? width : steps->duration);
  if (count > 1)
    draw(page, same_scale ? "Slowest step" : "Slowest step, on another scale", last, width);
  write_note(page, last->which.number);
  return true;
}
