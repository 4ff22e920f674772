// From what_if's `target` to a change.
#include "analysis/path/change.h"

// Those that take a name come first.
#define TARGET_KINDS "kernel, category, range, api, comm, copy, host"
enum { KERNEL, CATEGORY, RANGE, API, COMM, COPY, HOST };

// Its kind, or -1. `name` is what follows the colon, or NULL.
static int read_target(const char *target, const char **name) {
  ks_slice word = {target, strcspn(target, ":")};
  int kind = ks_list_find(TARGET_KINDS, word);
  *name = target[word.size] ? target + word.size + 1 : NULL;
  if (*name) *name += strspn(*name, " ");
  return kind <= API ? (*name && **name ? kind : -1) : (*name ? -1 : kind);
}

static int find_category(const char *name) {
  return ks_list_find(KS_CATEGORY_NAMES, (ks_slice){name, strlen(name)});
}

bool ks_target_check(ks_job *job, const char *target) {
  const char *name;
  int kind = read_target(target, &name);
  if (kind < 0 && find_category(target) >= 0)
    return ks_fail(job, "target is '%s'; for that category, write 'category:%s'", target, target);
  if (kind < 0) return ks_fail(job, "target is '%s'; it must be " KS_TARGETS, target);
  return kind != CATEGORY || find_category(name) >= 0 ||
         ks_fail(job, "there is no category '%s'; the categories are: " KS_CATEGORY_NAMES, name);
}

typedef struct {
  const ks_views *all;
  int kind, category;
  const bool *kernels;
} type_target;

static bool is_target(const void *context, size_t file, const ks_operation_type *type) {
  const type_target *target = context;
  if (type->work == KS_COPY) return target->kind == COPY;
  if (target->kind == KERNEL)
    return target
        ->kernels[target->all->kernel_of[file][ks_kernel_of(&target->all->files[file], type)]];
  return target->kind != COPY && (int)type->category == target->category;
}

static bool has_name(const void *pattern, const ks_calls *calls, size_t number) {
  const char *name = ks_strings_at(&calls->names, number);
  return ks_equal_nocase(name, pattern) || sqlite3_strglob(pattern, name) == 0;
}

// The operating system's other calls have no nodes.
static bool is_named_wait(const void *pattern, const ks_calls *calls, size_t number) {
  return has_name(pattern, calls, number) && calls->kinds.items[number].role == KS_AWAITS_THREAD;
}

static bool check_host(const ks_graph *graph) {
  if (graph->doubts.unlinked < graph->doubts.operations) return true;
  for (size_t i = 0; i < graph->file_count; i++) {
    if (graph->files[i].view->model->doubts.off_clock)
      return ks_fail(graph->job, "the host's time cannot be replayed, as its clock and the GPU's "
                                 "disagree; see profile_warnings");
  }
  return ks_fail(graph->job, "the host's time cannot be replayed, because %s",
                 ks_say_unrecorded(graph->job, graph->files[0].view->model->help, KS_CALL_RECORDS));
}

static bool add_range(ks_change *change, const char *name) {
  const ks_graph *graph = change->graph;
  const ks_seen *seen = &graph->all->kernels.seen;
  bool any = false;
  if (!seen->ranges)
    return ks_fail(graph->job, "%s", ks_say_unrecorded(graph->job, seen->help, KS_RANGE_RECORDS));
  KS_TRY(check_host(graph) && ks_change_add_ranges(change, name, true, &any));
  return any || ks_fail(graph->job, "no range is called '%s'; the ranges are: %s", name,
                        seen->range_names);
}

bool ks_change_add_target(ks_change *change, const char *target) {
  const ks_graph *graph = change->graph;
  ks_job *job = graph->job;
  const char *name;
  bool any = false;
  type_target types = {graph->all, read_target(target, &name), KS_COMM, NULL};
  switch (types.kind) {
    case HOST:
      change->host = true;
      return check_host(graph);
    case RANGE:
      return add_range(change, name);
    case API:
      KS_TRY(check_host(graph));
      for (ks_node_kind kind = KS_HOST_NODE; kind <= KS_MPI_NODE; kind++)
        KS_TRY(ks_change_add_calls(change, kind, kind == KS_OS_NODE ? is_named_wait : has_name,
                                   name, &any));
      return any || ks_fail(job, "no call is named '%s'; api_stats lists them", name);
    case KERNEL:
      KS_TRY(types.kernels = ks_kernels_match(&graph->all->kernels, name));
      break;
    case CATEGORY:
      types.category = find_category(name);
      break;
    case COMM:
      KS_TRY(ks_change_add_calls(change, KS_MPI_NODE, has_name, "*", &any));
      break;
    default:
      break;
  }
  KS_TRY(ks_change_add_types(change, is_target, &types, &any));
  if (any) return true;
  if (types.kind == COPY)
    return ks_fail(job, KS_NO_ROWS "%s",
                   ks_say_unrecorded(job, graph->files[0].view->model->help, KS_COPY_RECORDS));
  return ks_fail(job,
                 KS_NO_ROWS "no kernel is in the category '%s'; category_stats lists those "
                            "that the profile has",
                 ks_category_name((ks_category)types.category));
}
