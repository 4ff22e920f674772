// What each of what_if's targets means in a recording.
#include "analysis/path/changes/target_kinds.h"
#include "analysis/path/changes/targets.h"
#include "util/units.h"

enum { MOST_NAMED = 3 };

typedef struct {
  ks_change *change;
  const ks_graph *graph;
  const ks_target *target;
  const bool *kernels;  // that it names, by their pooled numbers
  int category;

  // What it matched.
  const char *noun;
  ks_strings names;
  bool launches_nothing;
} matcher;

static bool note(matcher *match, const char *name) {
  size_t number;
  return ks_strings_add(&match->names, name, strlen(name), &number);
}

static bool note_keys(matcher *match, ks_choice choice) {
  const ks_graph *graph = match->graph;
  for (size_t i = 0; i < graph->file_count; i++) {
    const ks_graph_file *file = &graph->files[i];
    for (ks_node_kind kind = KS_HOST_NODE; kind <= KS_WORK_NODE; kind++) {
      for (size_t first = file->first_key[kind], key = first; key < file->first_key[kind + 1];
           key++) {
        if (!choice.keys[key]) continue;
        KS_TRY(
            note(match, kind == KS_WORK_NODE
                            ? ks_type_label(graph, i, &file->view->model->types.items[key - first])
                            : ks_strings_at(&ks_calls_of(file->view, kind)->names, key - first)));
      }
    }
  }
  return true;
}

static bool is_target(const void *context, size_t file, const ks_operation_type *type) {
  const matcher *match = context;
  const ks_graph *graph = match->graph;
  KS_TRY(ks_in_place(&graph->all->selection, type->pid, type->device, type->stream));
  if (type->work == KS_COPY)
    return match->target->kind == KS_COPY_TARGET ||
           (type->communicates && !match->kernels && match->category == KS_COMM);
  if (match->kernels)
    return match->kernels[graph->all->kernel_of[file][ks_kernel_of(graph->files[file].view, type)]];
  return (int)type->category == match->category;
}

static bool has_name(const void *pattern, const char *name, ks_call_kind kind) {
  (void)kind;
  return ks_equal_nocase(name, pattern) || sqlite3_strglob(pattern, name) == 0;
}

// A whole name; else a GLOB pattern, if any name fits it; else as in the kernel tables.
static const bool *find_kernels(const ks_kernels *kernels, const char *wanted) {
  size_t count = kernels->names.all.count;
  bool *fits = ks_alloc(kernels->job, count, sizeof *fits), any = false;
  for (size_t i = 0; fits && strpbrk(wanted, "*?") && i < count; i++) {
    const char *name = ks_strings_at(&kernels->names, i), *label = kernels->labels[i];
    if (strcmp(name, wanted) == 0 || strcmp(label, wanted) == 0)
      return ks_kernels_match(kernels, wanted);
    any |= fits[i] = sqlite3_strglob(wanted, name) == 0 || sqlite3_strglob(wanted, label) == 0;
    if (!ks_poll_step(kernels->job, i)) return NULL;
  }
  return any || !fits ? fits : ks_kernels_match(kernels, wanted);
}

static bool fail_unrecorded(const ks_graph *graph, ks_record_kind kind) {
  return ks_fail(graph->job, "%s",
                 ks_say_unrecorded(graph->job, graph->all->kernels.seen.help, kind));
}

static bool fail_no_work(const matcher *match) {
  const ks_graph *graph = match->graph;
  ks_job *job = graph->job;
  if (graph->files_left_out || match->kernels || ks_selects_place(&graph->all->selection))
    return ks_fail(job, KS_NO_ROWS "'%s' matches nothing on the GPUs that are %s",
                   match->target->text,
                   graph->files_left_out ? "replayed, as the files are too big together; give fewer"
                                         : "chosen; check pid and device");
  if (match->target->kind == KS_COPY_TARGET)
    return ks_fail(job, KS_NO_ROWS "%s",
                   ks_say_unrecorded(job, graph->all->kernels.seen.help, KS_COPY_RECORDS));
  return ks_fail(job,
                 KS_NO_ROWS "no kernel is in the category '%s'; category_stats lists those "
                            "that the profile has",
                 ks_category_name((ks_category)match->category));
}

static bool add_types(matcher *match) {
  const ks_target *target = match->target;
  ks_choice work, mpi = {.none = true};
  match->noun = target->kind == KS_COPY_TARGET   ? "kinds of copy"
                : target->kind == KS_COMM_TARGET ? "kernels and calls"
                                                 : "kernels";
  match->category = target->kind == KS_CATEGORY_TARGET ? ks_find_category(target->name)
                    : target->kind == KS_COMM_TARGET   ? KS_COMM
                                                       : -1;
  if (target->kind == KS_KERNEL_TARGET)
    KS_TRY(match->kernels = find_kernels(&match->graph->all->kernels, target->name));
  if (target->kind == KS_COMM_TARGET)
    KS_TRY(ks_choose_cause(&mpi, match->graph, KS_CAUSE_MPI) && note_keys(match, mpi) &&
           ks_scale_host(match->change, mpi, KS_IN_MPI, NULL, target->factor));
  return ks_choose_types(&work, match->graph, is_target, match) &&
         (!work.none || !mpi.none || fail_no_work(match)) && note_keys(match, work) &&
         ks_scale_work(match->change, work, target->factor);
}

static bool check_host(const ks_graph *graph) {
  if (graph->body.doubts.unlinked < graph->body.doubts.operations) return true;
  for (size_t i = 0; i < graph->file_count; i++) {
    if (graph->files[i].view->model->doubts.off_clock)
      return ks_fail(graph->job, "the host's time cannot be replayed, as its clock and the GPU's "
                                 "disagree; see profile_warnings");
  }
  return ks_fail(graph->job, "the host's time cannot be replayed, because %s",
                 ks_say_unrecorded(graph->job, graph->all->kernels.seen.help, KS_CALL_RECORDS));
}

static bool add_calls(matcher *match) {
  const char *name = match->target->name;
  ks_choice calls;
  match->noun = "calls";
  return check_host(match->graph) && ks_choose_calls(&calls, match->graph, has_name, name) &&
         (!calls.none ||
          ks_fail(match->graph->job, "no call is named '%s'; api_stats lists them", name)) &&
         note_keys(match, calls) &&
         ks_scale_host(match->change, calls, KS_ANY_CALL, NULL, match->target->factor);
}

static bool fail_no_stack(const ks_graph *graph, bool of_code, const char *name) {
  const char *noun = of_code ? "code" : "module";
  ks_text list = {.job = graph->job};
  KS_TRY(ks_seen_check_stacks(&graph->all->kernels.seen, !of_code, of_code, name));
  for (size_t i = 0; i < graph->file_count && !list.size; i++) {
    const ks_host *host = &graph->files[i].view->model->host;
    KS_TRY(ks_stacks_list(of_code ? &host->code.stacks : &host->operators.modules.stacks,
                          graph->job, name, &list));
  }
  return ks_text_finish(&list) &&
         ks_fail(graph->job, "no %s is called '%s'; time_by('%s') lists what there is, as: %s",
                 noun, name, noun, list.bytes);
}

static bool fail_no_scope(const ks_graph *graph, ks_scope_kind kind, const char *name) {
  const ks_seen *seen = &graph->all->kernels.seen;
  bool operators = false;
  if (kind == KS_RANGE_SCOPE)
    return seen->ranges ? ks_fail(graph->job, "no range is called '%s'; the ranges are: %s", name,
                                  seen->range_names)
                        : fail_unrecorded(graph, KS_RANGE_RECORDS);
  for (size_t i = 0; i < graph->file_count; i++) {
    operators |= graph->files[i].view->model->host.operators.calls.all.count > 0;
  }
  if (kind >= KS_MODULE_SCOPE) return fail_no_stack(graph, kind == KS_CODE_SCOPE, name);
  return operators ? ks_fail(graph->job, "no operator is called '%s'; op_stats lists them", name)
                   : fail_unrecorded(graph, KS_OPERATOR_RECORDS);
}

static bool add_scope(matcher *match, ks_scope_kind kind, const char *noun) {
  const ks_graph *graph = match->graph;
  const ks_target *target = match->target;
  const ks_scope *scope = ks_scope_make(graph, kind, target->name, true);
  ks_choice work = ks_everything;
  KS_TRY(scope && (scope->names.all.count || fail_no_scope(graph, kind, target->name)) &&
         (kind != KS_RANGE_SCOPE || check_host(graph)));
  match->noun = noun;
  match->names = scope->names;
  if (kind != KS_OPERATOR_SCOPE)
    KS_TRY(ks_scale_host(match->change, ks_everything, KS_BETWEEN_CALLS | KS_ANY_CALL, scope,
                         target->factor));
  if (target->kind == KS_HOST_TARGET) return true;
  KS_TRY(ks_narrow_to_scope(&work, graph, scope));
  match->launches_nothing = work.none;
  return ks_scale_work(match->change, work, target->factor);
}

static bool add_target(matcher *match) {
  const ks_target *target = match->target;
  switch (target->kind) {
    case KS_OP_TARGET:
      return add_scope(match, KS_OPERATOR_SCOPE, "operators");
    case KS_MODULE_TARGET:
      return add_scope(match, KS_MODULE_SCOPE, "modules");
    case KS_CODE_TARGET:
      return add_scope(match, KS_CODE_SCOPE, "functions");
    case KS_RANGE_TARGET:
      return add_scope(match, KS_RANGE_SCOPE, "ranges");
    case KS_API_TARGET:
      return add_calls(match);
    case KS_HOST_TARGET:
      if (target->name) return add_scope(match, KS_RANGE_SCOPE, "ranges");
      return check_host(match->graph) && note(match, "every thread's own time") &&
             ks_scale_host(match->change, ks_everything, KS_BETWEEN_CALLS | KS_IN_CALLS, NULL,
                           target->factor);
    default:
      return add_types(match);
  }
}

// "62 kernels: a, b, c and 59 more".
static void say_match(ks_text *text, const matcher *match) {
  size_t count = match->names.all.count;
  if (count > 1) ks_text_printf(text, "%s %s: ", ks_format_count((int64_t)count).text, match->noun);
  for (size_t i = 0; i < KS_MIN(count, MOST_NAMED); i++)
    ks_text_printf(text, "%s%s",
                   !i               ? ""
                   : i + 1 == count ? " and "
                                    : ", ",
                   ks_strings_at(&match->names, i));
  if (count > MOST_NAMED)
    ks_text_printf(text, " and %s more", ks_format_count((int64_t)(count - MOST_NAMED)).text);
  if (match->launches_nothing) ks_text_printf(text, ", where nothing is launched");
}

bool ks_targets_apply(const ks_targets *targets, ks_change *change, const char **matched) {
  ks_job *job = change->graph->job;
  ks_text text = {.job = job};
  for (const ks_target *target = targets->all.items; target < KS_END(&targets->all); target++) {
    matcher match = {change, change->graph, target, .names = ks_strings_make(job)};
    KS_TRY(add_target(&match));
    ks_text_printf(&text, "%s%s is ", text.size ? "; " : "", target->text);
    say_match(&text, &match);
  }
  return (*matched = ks_text_finish(&text)) != NULL;
}
