#include "findings/ncu_command.h"

#include <inttypes.h>
#include <limits.h>
#include <string.h>

#include "names/label.h"

enum { LONGEST_REPORT_NAME = 40 };

// What the launches of one name are to one finding's example.
typedef struct {
  int64_t earlier;    // in its process and on its device
  bool holds_it;      // one has its place and start
  bool other_device;  // one is in its process, on another device
} tally;

// A kernel of the file, as ncu can name it.
typedef struct {
  const char *mangled;  // the demangled name where the file has no other
  const char *demangled, *function;
  tally *tallies;  // by finding
} spelling;

typedef struct {
  ks_job *job;
  ks_selection selection;            // of all launches, from the same model
  KS_VECTOR(ks_finding *) findings;  // those whose examples are in this file
} search;

static void add_tally(tally *into, tally from) {
  into->earlier += from.earlier;
  into->holds_it |= from.holds_it;
  into->other_device |= from.other_device;
}

// `counts` are by type, and zeroed.
static void tally_finding(const ks_model *model, const ks_chosen_launch *example, size_t finding,
                          int64_t *counts, spelling *kernels) {
  const ks_group_key *place = &example->series->key;
  const ks_operation *launch = model->operations.items;
  for (; launch < KS_END(&model->operations) && launch->start < example->launch.start; launch++)
    counts[launch->type]++;
  for (size_t i = 0; i < model->types.count; counts[i++] = 0) {
    const ks_operation_type *type = &model->types.items[i];
    if (type->work == KS_COPY || type->pid != place->pid) continue;
    tally *own = &kernels[type->names[KS_MANGLED]].tallies[finding];
    own->other_device |= type->device != place->device;
    own->earlier += type->device == place->device ? counts[i] : 0;
  }
  for (; launch < KS_END(&model->operations) && launch->start == example->launch.start; launch++) {
    const ks_operation_type *type = ks_type_of(model, launch);
    if (type->work != KS_COPY && type->pid == place->pid && type->device == place->device)
      kernels[type->names[KS_MANGLED]].tallies[finding].holds_it = true;
  }
}

static bool spell_kernels(ks_job *job, const ks_model *model, size_t findings, spelling *kernels) {
  for (const ks_operation_type *type = model->types.items; type < KS_END(&model->types); type++) {
    spelling *kernel = type->work == KS_COPY ? NULL : &kernels[type->names[KS_MANGLED]];
    if (!kernel || kernel->tallies) continue;
    kernel->mangled = ks_strings_at(&model->names[KS_MANGLED], type->names[KS_MANGLED]);
    kernel->demangled = ks_strings_at(&model->names[KS_DEMANGLED], type->names[KS_DEMANGLED]);
    KS_TRY((kernel->function = ks_short_name(job, kernel->demangled)) &&
           (kernel->tallies = ks_alloc(job, findings, sizeof(tally))) && ks_poll(job));
  }
  return true;
}

static size_t identifier_size(const char *text) {
  return strspn(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_");
}

// Old exporters cut long names short and end them with "...".
static void add_kernel_name(ks_text *command, const char *name) {
  size_t size = identifier_size(name);
  if (size && strcmp(name + size, "...") == 0)
    name = ks_format(command->job, "regex:^%.*s", (int)KS_MIN(size, INT_MAX), name);
  if (name) ks_text_add_shell_word(command, name);
}

static void add_report_name(ks_text *command, const char *function) {
  if (!identifier_size(function)) function = "kernel";
  ks_text_add(command, function, KS_MIN(identifier_size(function), LONGEST_REPORT_NAME));
}

// The function's name is short, and enough where no other kernel shares it. The demangled name is
// of no use: ncu spells it differently.
static const char *write_command(ks_job *job, const spelling *kernels, size_t count,
                                 const spelling *own, size_t finding) {
  tally namesakes = {0};
  bool shared = false;
  for (const spelling *kernel = kernels; kernel < kernels + count; kernel++) {
    if (!kernel->tallies || strcmp(kernel->function, own->function) != 0) continue;
    add_tally(&namesakes, kernel->tallies[finding]);
    shared |= kernel != own;
  }
  bool mangled =
      strncmp(own->mangled, "_Z", 2) == 0 && (shared || strncmp(own->function, "_Z", 2) == 0);
  tally matches = mangled ? own->tallies[finding] : namesakes;

  ks_text command = {.job = job};
  ks_text_printf(&command,
                 "ncu --set full %s--kernel-name=", mangled ? "--kernel-name-base mangled " : "");
  add_kernel_name(&command, mangled ? own->mangled : own->function);
  ks_text_printf(&command, " %s--launch-skip %" PRId64 " --launch-count 1 -o ",
                 matches.other_device ? "--filter-mode per-gpu " : "", matches.earlier);
  add_report_name(&command, own->function);
  // ncu refuses to overwrite a report, so each line writes its own.
  ks_text_printf(&command, "_%" PRId64 " YOUR_PROGRAM", matches.earlier);
  return ks_text_finish(&command);
}

static bool search_file(void *context, size_t file, ks_trace *trace) {
  const search *all = (search *)context + file;
  ks_view view;
  if (!all->findings.count) return true;
  KS_TRY(ks_view_open(&view, trace->job, trace, &all->selection, KS_OTHER_NAMES));
  size_t count = view.model->names[KS_MANGLED].all.count;
  spelling *kernels = ks_alloc(trace->job, count, sizeof *kernels);
  int64_t *counts = ks_alloc(trace->job, view.model->types.count, sizeof *counts);
  KS_TRY(kernels && counts && spell_kernels(trace->job, view.model, all->findings.count, kernels));
  for (size_t i = 0; i < all->findings.count; i++) {
    ks_finding *finding = all->findings.items[i];
    tally_finding(view.model, &finding->example, i, counts, kernels);
    for (const spelling *own = kernels; own < kernels + count; own++) {
      if (own->tallies && own->tallies[i].holds_it &&
          strcmp(own->demangled, finding->kernel->name) == 0)
        finding->next_command = write_command(all->job, kernels, count, own, i);
    }
  }
  return ks_job_ok(all->job);
}

bool ks_ncu_commands_write(const ks_overview *overview, ks_findings *findings) {
  const ks_profiles *profiles = &overview->views.profiles;
  search *searches = ks_alloc(overview->job, profiles->files.count, sizeof *searches);
  KS_TRY(searches);
  bool any = false;
  for (size_t i = 0; i < findings->count; i++) {
    ks_finding *finding = &findings->items[i];
    // A name in brackets is ours, for what the file does not name.
    if (!finding->example.series || finding->kernel->name[0] == '[') continue;
    const ks_vendor *vendor =
        overview->views.files[finding->example.series->key.file].launches.seen.help->vendor;
    if (!vendor->has_ncu) {
      finding->next_command = vendor->kernel_profiler_command;
      continue;
    }
    search *file = &searches[finding->example.series->key.file];
    file->job = overview->job;
    file->selection = ks_select_all_like(&overview->views.selection);
    KS_TRY(KS_PUSH(overview->job, &file->findings, finding));
    any = true;
  }
  return !any || ks_profiles_visit(profiles, search_file, searches);
}
