#include "page/page.h"

#include "analysis/flame.h"
#include "model/code/captures.h"
#include "page/frame.h"

static bool write_warnings(ks_page *page) {
  ks_write_warning_list(&page->out, &page->overview);
  if (!page->overview.warnings.count) {
    ks_html_add(&page->out, "<p class=\"empty\">None: there is no sign of dropped events, bad "
                            "timestamps, unclosed ranges or hidden work.</p>\n");
  }
  return true;
}

static const struct {
  const char *id, *title;
  ks_section *write;  // after the answer's blocks of this section
} sections[] = {
    {"findings", "What to fix", ks_write_findings},
    {"glance", "At a glance", NULL},
    {"steps", "Steps", ks_write_steps},
    {"inside", "Inside a step", ks_write_inside_steps},
    {"breakdowns", "Where the time goes", NULL},
    {"code", "Modules and code", ks_write_flames},
    {"shares", "Kernel time", ks_write_shares},
    {"limits", "Speed of light", ks_write_limits},
    {"kernels", "Hot kernels", ks_write_kernels},
    {"metrics", "GPU metrics", ks_write_metrics},
    {"operators", "Operators", ks_write_operators},
    {"gpus", "GPU activity", ks_write_gpus},
    {"idle", "Idle time", ks_write_idle},
    {"cpu", "CPU samples", ks_write_host_code},
    {"ranks", "Ranks", ks_write_ranks},
    {"collectives", "Collectives", ks_write_collectives},
    {"ranges", "Ranges", ks_write_ranges},
    {"copies", "Copies", ks_write_copies},
    {"memory", "Memory", ks_write_memory},
    {"warnings", "Warnings", write_warnings},
};

// What only the page needs of a view.
static bool measure_file(void *context, size_t file, ks_trace *trace, const ks_view *view) {
  const ks_page *page = context;
  return ks_strips_measure(&page->strips[file], trace, view, &page->overview.files[file].usages) &&
         ks_flame_measure(&page->module_paths[file], trace, view, KS_BY_MODULE_PATH) &&
         ks_flame_measure(&page->code_paths[file], trace, view, KS_BY_CODE_PATH) &&
         ks_range_tree_make(&page->range_trees[file], trace, view);
}

ks_page *ks_page_load(const ks_overview *unloaded) {
  ks_job *job = unloaded->job;
  ks_page *page = ks_alloc(job, 1, sizeof *page);
  if (!page) return NULL;
  *page = (ks_page){.out = {.job = job}, .overview = *unloaded};
  page->overview.draws_launches = true;
  page->overview.visit = measure_file;
  page->overview.visit_context = page;
  page->strips = ks_alloc(job, ks_page_file_count(page), sizeof *page->strips);
  page->range_trees = ks_alloc(job, ks_page_file_count(page), sizeof *page->range_trees);
  page->module_paths = ks_alloc(job, ks_page_file_count(page), sizeof *page->module_paths);
  page->code_paths = ks_alloc(job, ks_page_file_count(page), sizeof *page->code_paths);
  return ks_job_ok(job) && ks_answer_load(&page->answer, &page->overview, true) ? page : NULL;
}

static const char *make_lead(const ks_page *page) {
  const ks_overview *overview = &page->overview;
  ks_text lead = {.job = overview->job};
  ks_text_printf(&lead, "<p class=\"note\">A profile of %s",
                 ks_html_escape(&lead, ks_profile_hardware(overview), KS_HTML_SENTENCE));
  const ks_capture_files *captures = overview->views.selection.captures;
  if (captures)
    ks_text_printf(&lead, ", whose graphs were captured in %s",
                   captures->count > 1
                       ? ks_html_counted((int64_t)captures->count, "file", "files").text
                       : ks_html_escape(&lead, ks_base_name(captures->argument), KS_HTML_NAME));
  if (overview->warnings.count) {
    ks_text_printf(&lead, ", with <a class=\"alert\" href=\"#warnings\">%s</a>",
                   ks_html_counted((int64_t)overview->warnings.count, "warning", "warnings").text);
  }
  ks_html_add(&lead, "</p>\n");
  return ks_text_finish(&lead) ? lead.bytes : "";
}

char *ks_page_draw(ks_page *page, const char *kernel_names) {
  if (!page) return NULL;
  ks_document document = {.job = page->out.job, .for_page = true};
  ks_answer answer = page->answer;
  if (!ks_answer_write(&answer, &document) || !ks_choose_kernels(page, kernel_names)) return NULL;
  ks_frame frame = ks_frame_begin(&page->out, &document, ks_profile_title(&page->overview),
                                  "GPU profile", make_lead(page));
  for (size_t i = 0; i < KS_COUNT(sections); i++) {
    ks_frame_section(&frame, sections[i].id, sections[i].title);
    if (sections[i].write && !sections[i].write(page)) return NULL;
  }
  return ks_frame_finish(&frame);
}

const char *ks_document_page_draw(const ks_document *document) {
  ks_text out = {.job = document->job};
  ks_frame frame = ks_frame_begin(&out, document, document->question, "kstats", "");
  return ks_frame_finish(&frame);
}
