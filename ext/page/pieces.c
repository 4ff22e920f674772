#include "page/pieces.h"

#include <math.h>
#include <string.h>

enum { MOST_WARNINGS = 20 };

const char *const ks_part_styles[KS_STEP_PART_COUNT] = {"compute", "comm", "copy", "idle"};
const char *const ks_part_terms[KS_STEP_PART_COUNT] = {"Compute", "Exposed communication",
                                                       "Exposed copies", "Idle"};

const char *ks_profile_title(const ks_overview *overview) {
  size_t count = ks_overview_files(overview)->count;
  const char *title = ks_file_title(overview, 0);
  if (count > 1)
    title = ks_format(overview->job, "%s %s %s", title, count == 2 ? "and" : "to",
                      ks_file_title(overview, count - 1));
  return title ? title : "";
}

// NULL unless all the GPUs with work are known to be of one model.
static const char *common_model(const ks_overview *overview) {
  const char *model = NULL;
  for (size_t i = 0; i < ks_overview_files(overview)->count; i++) {
    const ks_file_overview *file = &overview->files[i];
    for (size_t k = 0; k < file->usages.count; k++) {
      const char *name = ks_gpus_find(&file->gpus, file->usages.items[k].lane.device).name;
      if (!name || (model && strcmp(name, model) != 0)) return NULL;
      model = name;
    }
  }
  return model;
}

const char *ks_profile_hardware(const ks_overview *overview) {
  ks_text text = {.job = overview->job};
  const char *model = common_model(overview);
  size_t files = ks_overview_files(overview)->count;
  ks_html_add(&text, ks_html_counted(overview->gpus, "GPU", "GPUs").text);
  if (model) ks_text_printf(&text, " (%s)", model);
  if (files > 1) ks_text_printf(&text, " in %s files", ks_html_count((int64_t)files).text);
  return ks_text_finish(&text) ? text.bytes : "";
}

void ks_write_figure(ks_text *out, const char *style, const char *term, ks_short_text figure) {
  ks_html_add(out, "<div><dt");
  if (style) ks_text_printf(out, " class=\"key %s\"", style);
  ks_text_printf(out, ">%s</dt><dd>%s</dd></div>", term, figure.text);
}

static void write_warning(ks_text *out, const ks_overview *overview, const ks_warning *warning) {
  const ks_paths *files = ks_overview_files(overview);
  ks_text_printf(out, "<article><p><b class=\"alert\">%s</b> <span class=\"note\">count %s",
                 warning->kind, ks_html_count(warning->count).text);
  for (size_t i = 0; files->count > 1 && i < files->count; i++) {
    if (files->items[i] == warning->file)
      ks_text_printf(out, ", in %s", ks_html_escape(out, ks_file_title(overview, i), KS_HTML_NAME));
  }
  if (warning->files > 1)
    ks_text_printf(out, " and %s more", ks_html_count(warning->files - 1).text);
  ks_text_printf(out, "</span></p>\n<p class=\"message\">%s</p></article>\n",
                 ks_html_escape(out, warning->message, KS_HTML_SENTENCE));
}

static size_t count_unmerged(const ks_warning *warnings, size_t count) {
  size_t all = 0;
  for (size_t i = 0; i < count; i++) all += (size_t)warnings[i].files;
  return all;
}

void ks_write_warning_list(ks_text *out, const ks_overview *overview) {
  const ks_warnings *warnings = &overview->warnings;
  size_t shown = KS_MIN(warnings->count, MOST_WARNINGS);
  for (int of_one_file = 0; of_one_file <= 1; of_one_file++) {
    for (size_t i = 0; i < shown; i++) {
      if ((warnings->items[i].file != NULL) == of_one_file)
        write_warning(out, overview, &warnings->items[i]);
    }
  }
  ks_html_left_out(out, count_unmerged(warnings->items, shown),
                   count_unmerged(warnings->items, warnings->count), "warnings",
                   "profile_warnings");
}

bool ks_kernel_choice_read(ks_kernel_choice *choice, ks_job *job, const char *kernel_names) {
  *choice = (ks_kernel_choice){kernel_names, ks_strings_make(job)};
  for (const char *line = kernel_names; line && *line; line += *line == '\n') {
    size_t size = strcspn(line, "\n"), number;
    KS_TRY(ks_strings_add(&choice->lines, line, size, &number));
    line += size;
  }
  return true;
}

bool ks_kernel_is_chosen(const ks_kernel_choice *choice, const char *name) {
  size_t number;
  return !choice->names || ks_strings_find(&choice->lines, name, strcspn(name, "\n"), &number);
}

bool ks_kernel_choice_fail(const ks_kernel_choice *choice, ks_job *job) {
  return ks_fail(job,
                 "no rows: kernel_names = '%.200s' has none of the selected kernels; give full "
                 "names, one a line",
                 choice->names ? choice->names : "");
}
