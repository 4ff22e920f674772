// The page for two runs: their answer, with what each run is and a chart of its steps.
#include "page/frame.h"
#include "page/page.h"
#include "page/step_chart.h"

static const char *const side_names[KS_SIDES] = {"Before", "After"};

static bool add_side(ks_document *document, const ks_overview *side, int which) {
  ks_document own = {.job = document->job};
  ks_answer answer = {
      .overview = side, .review = {.job = own.job, .overview = side}, .document = &own};
  KS_TRY(!side->turns || (ks_answer_steps(&answer) && ks_answer_left_out(&answer)));
  ks_text text = {.job = own.job};
  ks_text_printf(&text, "%s, of %s.", ks_profile_title(side), ks_profile_hardware(side));
  for (const ks_block *remark = own.first; remark; remark = remark->next)
    ks_text_printf(&text, " %s: %s", remark->title, ks_block_sentence(remark, 0));
  answer.document = document;
  return ks_add_remark(document, "side", side_names[which], ks_text_finish(&text)) &&
         ks_answer_alerts(&answer) && (which == KS_BEFORE || ks_answer_selection(&answer));
}

static bool add_stacks(ks_document *document, const ks_run_change *runs) {
  double times[KS_SIDES][KS_STEP_PART_COUNT], wholes[KS_SIDES] = {0};
  for (ks_step_part part = 0; part < KS_STEP_PART_COUNT; part++) {
    wholes[KS_BEFORE] += times[KS_BEFORE][part] =
        runs->figures.items[runs->first_part + part].before;
    wholes[KS_AFTER] += times[KS_AFTER][part] = runs->figures.items[runs->first_part + part].after;
  }
  for (int side = KS_BEFORE; side < KS_SIDES; side++)
    KS_TRY(ks_add_stack(document,
                        ks_format(document->job, "%s, the %s", side_names[side],
                                  !runs->by_step     ? "span"
                                  : runs->whole_loop ? "loop"
                                                     : "mean step"),
                        times[side], fmax(wholes[KS_BEFORE], wholes[KS_AFTER])));
  return true;
}

static void write_steps(ks_text *out, const ks_run_change *runs) {
  const ks_loop *before = &runs->sides[KS_BEFORE].loop, *after = &runs->sides[KS_AFTER].loop;
  if (!runs->by_step || KS_MAX(before->all.count, after->all.count) < 2) return;
  int64_t height = KS_MAX(ks_step_chart_height(before), ks_step_chart_height(after));
  ks_html_add(out, "<div class=\"pair\">\n");
  ks_draw_steps(out, "<b>Before</b>", before, height);
  ks_draw_steps(out, "<b>After</b>", after, height);
  ks_html_add(out, "</div>\n");
}

const char *ks_diff_page_draw(const ks_diff *diff) {
  const ks_overview *sides = diff->runs.sides;
  ks_text out = {.job = sides->job};
  ks_document document = {.job = out.job, .for_page = true};
  const char *title = ks_format(out.job, "%s \xE2\x86\x92 %s", ks_profile_title(&sides[KS_BEFORE]),
                                ks_profile_title(&sides[KS_AFTER]));
  if (!ks_diff_write(diff, false, &document) ||
      !add_side(&document, &sides[KS_BEFORE], KS_BEFORE) ||
      !add_side(&document, &sides[KS_AFTER], KS_AFTER) || !add_stacks(&document, &diff->runs))
    return NULL;
  ks_frame frame = ks_frame_begin(&out, &document, title, "two GPU profiles", "");
  ks_frame_section(&frame, "fixes", "Predicted and measured");
  ks_frame_section(&frame, "steps", "Steps");
  write_steps(&out, &diff->runs);
  ks_frame_section(&frame, "changes", "What changed");
  ks_frame_section(&frame, "kernels", "Kernels");
  ks_frame_section(&frame, "warnings", "Warnings");
  for (int side = KS_BEFORE; side < KS_SIDES; side++) {
    if (sides[side].warnings.count) ks_text_printf(&out, "<h3>%s</h3>\n", side_names[side]);
    ks_write_warning_list(&out, &sides[side]);
  }
  return ks_frame_finish(&frame);
}
