#include "analysis/flame.h"

#include "util/sort.h"

bool ks_flame_measure(ks_groups *paths, ks_trace *trace, const ks_view *view, ks_dimension by) {
  ks_ledger ledger;
  *paths = ks_groups_make(trace->keep, true);
  return ks_ledger_of(&ledger, trace->job, view,
                      (ks_ledger_request){.detail = ks_time_detail(KS_BY(by))}) &&
         ks_summarize_time(paths, view, &ledger, KS_BY(by));
}

typedef struct {
  ks_job *job;
  ks_flame *flame;
  ks_strings names;
  ks_keys children;  // by parent and name; each is the node after its number
} grower;

// Its times are parts of the overview's span.
static bool add_path(grower *at, const char *path, const ks_sums *sums) {
  for (uint32_t node = 0;;) {
    ks_flame_node *own = &at->flame->items[node];
    own->time += sums->gpu_busy_ns + sums->idle_ns;
    own->idle += sums->idle_ns;
    if (!path) return true;
    const char *next = strstr(path, KS_STACK_SEPARATOR);
    size_t name, child;
    KS_TRY(ks_strings_add(&at->names, path, next ? (size_t)(next - path) : strlen(path), &name) &&
           ks_keys_add(&at->children, (int64_t[]){node, (int64_t)name}, &child));
    ks_flame_node added = {ks_strings_at(&at->names, name), node, own->depth + 1, 0, 0, 0};
    node = (uint32_t)child + 1;
    KS_TRY(node < at->flame->count || KS_PUSH(at->job, at->flame, added));
    path = next ? next + strlen(KS_STACK_SEPARATOR) : NULL;
  }
}

static int compare_nodes(const void *left, const void *right, void *nodes) {
  const ks_flame_node *a = (const ks_flame_node *)nodes + *(const uint32_t *)left,
                      *b = (const ks_flame_node *)nodes + *(const uint32_t *)right;
  if (a->depth != b->depth) return KS_COMPARE(a->depth, b->depth);
  return a->time != b->time ? KS_COMPARE(b->time, a->time) : strcmp(a->name, b->name);
}

static bool place(ks_flame *flame, ks_job *job) {
  size_t count = flame->count - 1;
  uint32_t *order = ks_alloc(job, count, sizeof *order);
  int64_t *taken = ks_alloc(job, flame->count, sizeof *taken);  // by a node's children so far
  KS_TRY(order && taken);
  for (uint32_t i = 0; i < count; i++) order[i] = i + 1;
  KS_TRY(ks_sort(job, order, count, sizeof *order, compare_nodes, flame->items));
  for (size_t i = 0; i < count; i++) {
    ks_flame_node *own = &flame->items[order[i]];
    own->start = flame->items[own->parent].start + taken[own->parent];
    taken[own->parent] += own->time;
  }
  return true;
}

bool ks_flame_make(ks_flame *flame, ks_job *job, const ks_groups *files, size_t count,
                   ks_dimension by) {
  grower at = {job, flame, ks_strings_make(job), {.job = job, .width = 2}};
  *flame = (ks_flame){0};
  KS_TRY(KS_PUSH(job, flame, (ks_flame_node){.parent = KS_NO_INDEX}));
  for (const ks_groups *paths = files; paths < files + count; paths++) {
    for (size_t i = 0; i < paths->all.count; i++)
      KS_TRY(
          add_path(&at, ks_time_value(paths, &paths->all.items[i], by), paths->all.items[i].sums) &&
          ks_poll_step(job, i));
  }
  return place(flame, job);
}
