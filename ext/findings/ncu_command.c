#include "findings/ncu_command.h"

#include <inttypes.h>
#include <limits.h>
#include <string.h>

#include "formats/slice.h"
#include "names/label.h"
#include "names/signature.h"

enum { LONGEST_REPORT_NAME = 40, MOST_PATTERN_WORDS = 5 };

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

// Those of a template's arguments that ncu spells as every demangler does. Numbers and flags are
// not.
static bool is_spelt_alike(const ks_word *word) {
  return word->role == KS_WORD_ARGUMENT && !word->in_lambda && word->text.size &&
         !ks_is_digit(word->text.bytes[0]) &&
         identifier_size(word->text.bytes) == word->text.size &&
         ks_list_find(
             "true, false, const, unsigned, int, long, char, bool, lambda, operator, instance, "
             "anonymous, unnamed, namespace, array, Array",
             word->text) < 0;
}

typedef struct {
  size_t count;
  ks_slice words[MOST_PATTERN_WORDS];
} pattern;

static bool find_pattern(ks_job *job, const spelling *own, pattern *found) {
  ks_signature signature = {0};
  KS_TRY(ks_signature_parse(job, own->demangled, &signature));
  if (identifier_size(own->function) != strlen(own->function)) return true;
  for (size_t i = signature.function + 1;
       i < signature.words.count && found->count < MOST_PATTERN_WORDS; i++) {
    const ks_word *word = &signature.words.items[i];
    bool is_new = is_spelt_alike(word);
    for (size_t k = 0; k < found->count; k++)
      is_new &= !ks_slice_equal(found->words[k], word->text);
    if (is_new) found->words[found->count++] = word->text;
  }
  return true;
}

static bool fits(const pattern *wanted, const spelling *own, const spelling *kernel) {
  if (!wanted->count) return strcmp(kernel->function, own->function) == 0;
  const char *at = kernel->demangled;
  size_t size = strlen(own->function);
  while ((at = strstr(at, own->function)) && at[size] != '<') at++;
  for (size_t i = 0; at && i < wanted->count; i++) {
    for (at += size, size = wanted->words[i].size;
         at && strncmp(at, wanted->words[i].bytes, size) != 0;)
      at = *at ? at + 1 : NULL;
  }
  return at;
}

// ncu counts launches from the program's start, and a recording may begin later. So the name must
// fit no kernel that ran before it either, and a template's function alone will not do. Without a
// mangled name it takes a pattern, since ncu spells a demangled one in its own way.
static const char *write_command(ks_job *job, const spelling *kernels, size_t count,
                                 const spelling *own, size_t finding) {
  bool has_mangled = strncmp(own->mangled, "_Z", 2) == 0, shared = false;
  pattern wanted = {0};
  tally namesakes = {0};
  if (!has_mangled && !find_pattern(job, own, &wanted)) return NULL;
  for (const spelling *kernel = kernels; kernel < kernels + count; kernel++) {
    if (!kernel->tallies || !fits(&wanted, own, kernel)) continue;
    add_tally(&namesakes, kernel->tallies[finding]);
    shared |= kernel != own;
  }
  bool mangled = has_mangled &&
                 (shared || strchr(own->demangled, '<') || strncmp(own->function, "_Z", 2) == 0);
  tally matches = mangled ? own->tallies[finding] : namesakes;

  ks_text command = {.job = job}, name = {.job = job};
  ks_text_printf(&name, wanted.count ? "regex:%s<" : "%s", mangled ? own->mangled : own->function);
  for (size_t i = 0; i < wanted.count; i++)
    ks_text_printf(&name, ".*%.*s", (int)wanted.words[i].size, wanted.words[i].bytes);
  if (!ks_text_finish(&name)) return NULL;
  ks_text_printf(&command, "ncu --set full %s--kernel-name=",
                 mangled        ? "--kernel-name-base mangled "
                 : wanted.count ? "--kernel-name-base demangled "
                                : "");
  add_kernel_name(&command, name.bytes);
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
