#include "reports/arguments.h"

#include <string.h>

#include "model/capture_files.h"
#include "names/category.h"

static bool read_split(ks_query *query, const char *allowed, unsigned *parts) {
  const char *list = ks_argument_text(query, "split_by");
  for (ks_slice word; ks_list_next(&list, &word);) {
    int part = ks_list_find(KS_SPLIT_NAMES, word);
    if (ks_list_find(allowed, word) < 0)
      return ks_fail(query->job, "cannot split by '%.*s'; split_by is a comma list of: %s",
                     (int)word.size, word.bytes, allowed);
    if (part >= 0) *parts |= 1U << part;  // any other is the table's own
  }
  return true;
}

// Takes a step's number, with the spaces around it. 0 where there is none.
static int64_t take_number(const char **text) {
  const char *at = *text + strspn(*text, " ");
  int64_t number = 0;
  for (; *at >= '0' && *at <= '9' && number < INT32_MAX / 10; at++)
    number = 10 * number + *at - '0';
  if (strncmp(at, ".0", 2) == 0) at += 2;
  *text = at + strspn(at, " ");
  return number;
}

static bool read_steps(ks_query *query, ks_step_choice *choice) {
  const char *given = ks_argument_text(query, "steps"), *at = given,
             *by = ks_argument_text(query, "step_by");
  choice->by = by && !ks_equal_nocase(by, "auto") ? by : NULL;
  choice->stage = ks_argument_integer(query, "stage", 0);
  if (!choice->stage && ks_argument_given(query, "stage"))
    return ks_fail(query->job, "stage is 0; it must be a number from 1, as run_stages has them");
  if (!given || ks_equal_nocase(given, "all")) return true;
  choice->which = ks_equal_nocase(given, "steady") ? KS_STEADY_STEPS : KS_NUMBERED_STEPS;
  if (choice->which == KS_STEADY_STEPS) return true;
  if ((*given | 0x20) >= 'a' && (*given | 0x20) <= 'z') {
    choice->which = KS_STEPS_OF_KIND;
    choice->kind = given;
    return true;
  }
  choice->first = choice->last = take_number(&at);
  if (*at == '-') at++, choice->last = *at ? take_number(&at) : INT32_MAX;
  return (!*at && choice->first >= 1 && choice->last >= choice->first) ||
         ks_fail(query->job, "steps is '%s'; it must be " KS_STEP_CHOICES, given);
}

static bool read_categories(ks_query *query, unsigned *categories) {
  const char *list = ks_argument_text(query, "in_category");
  for (ks_slice word; ks_list_next(&list, &word);) {
    int category = ks_list_find(KS_CATEGORY_NAMES, word);
    if (category < 0)
      return ks_fail(query->job, "in_category has '%.*s'; the categories are: " KS_CATEGORY_NAMES,
                     (int)word.size, word.bytes);
    *categories |= 1U << category;
  }
  return true;
}

static bool read_capture(ks_query *query, ks_selection *selection) {
  const char *files = ks_argument_text(query, "capture");
  return !files ||
         (selection->captures = ks_capture_files_read(query->job, query->connection, files));
}

const char *ks_read_kernel(const ks_query *query) {
  sqlite3_value *kernel = ks_argument_value(query, "kernel");
  return kernel && sqlite3_value_type(kernel) == SQLITE_INTEGER ? NULL
                                                                : ks_argument_text(query, "kernel");
}

bool ks_read_selection(ks_query *query, ks_selection *selection) {
  return ks_read_selection_by(query, KS_SPLIT_NAMES, selection);
}

bool ks_read_selection_by(ks_query *query, const char *parts, ks_selection *selection) {
  *selection = ks_select_all();
  selection->from = ks_argument_integer(query, "from_time", selection->from);
  selection->to = ks_argument_integer(query, "to_time", selection->to);
  if (selection->from >= selection->to)
    return ks_fail(query->job, "from_time must be before to_time");
  selection->warmup = ks_argument_integer(query, "warmup", 0);
  selection->pid = ks_argument_integer(query, "pid", KS_NULL);
  selection->device = ks_argument_integer(query, "device", KS_NULL);
  selection->stream = ks_argument_integer(query, "stream", KS_NULL);
  selection->in_range = ks_argument_text(query, "in_range");
  selection->nvtx = ks_argument_text(query, "nvtx");
  selection->in_code = ks_argument_text(query, "in_code");
  selection->in_module = ks_argument_text(query, "in_module");
  selection->nvtx_scope = (ks_nvtx_scope)ks_argument_choice(query, "nvtx_scope");
  selection->nvtx_names = (ks_range_names)ks_argument_choice(query, "nvtx_names");
  selection->name_kind = (ks_name_kind)ks_argument_choice(query, "name_kind");
  selection->graphs = ks_argument_integer(query, "graphs", 1);
  if (ks_argument_given(query, "kernel") && !ks_read_kernel(query))
    selection->kernel_id = sqlite3_value_int64(ks_argument_value(query, "kernel"));

  // Choosing a part and splitting by it give the same row.
  if (ks_argument_given(query, "file")) selection->parts |= KS_FILE;
  if (selection->pid != KS_NULL) selection->parts |= KS_PID;
  if (selection->device != KS_NULL) selection->parts |= KS_DEVICE;
  if (selection->stream != KS_NULL) selection->parts |= KS_STREAM;
  if (selection->nvtx) selection->parts |= KS_NVTX;
  return read_split(query, parts, &selection->parts) && read_steps(query, &selection->steps) &&
         read_categories(query, &selection->categories) && read_capture(query, selection);
}

void ks_prefer_steady_steps(const ks_query *query, ks_selection *selection) {
  if (!ks_argument_given(query, "steps") && !ks_selects_window(selection) &&
      !ks_selects_ranges(selection))
    selection->steps.which = KS_STEADY_IF_FOUND;
  if (!ks_argument_given(query, "nvtx_names")) selection->nvtx_names = KS_FOLDED_NAMES;
}

bool ks_read_profiles(ks_query *query, const char *argument, ks_profiles *profiles) {
  return ks_profiles_find(profiles, query->job, query->connection,
                          ks_argument_text(query, argument)) &&
         ks_profiles_choose(profiles, ks_argument_text(query, "file"),
                            ks_column_wanted(query, "label") ||
                                ks_column_wanted(query, "top_label") ||
                                ks_argument_given(query, "kernel"));
}
