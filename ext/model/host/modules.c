#include "model/host/modules.h"

#include "util/sort.h"

enum { LONGEST_PATH = 1000 };

// Two integers, and what they stand for.
typedef struct {
  ks_keys keys;
  KS_VECTOR(struct entry {
    uint32_t value;
    uint32_t votes;
  })
  entries;
} pair_map;

static struct entry *find(const pair_map *map, int64_t a, int64_t b) {
  size_t number;
  return ks_keys_find(&map->keys, (int64_t[]){a, b}, &number) ? &map->entries.items[number] : NULL;
}

static struct entry *find_or_add(pair_map *map, int64_t a, int64_t b, uint32_t value) {
  size_t number;
  bool found = ks_keys_add(&map->keys, (int64_t[]){a, b}, &number) &&
               (number < map->entries.count ||
                KS_PUSH(map->keys.job, &map->entries, (struct entry){value, 0}));
  return found ? &map->entries.items[number] : NULL;
}

static bool is_module(const ks_autograd_mark *mark) {
  return mark->sequence == KS_NULL;
}

static bool is_backward(const ks_autograd_mark *mark) {
  return !is_module(mark) && mark->forward_thread != KS_NULL;
}

// Each thread counts its own nodes, as autograd's does when it recomputes a checkpoint, and nothing
// says which thread autograd's number stands for. So the nodes that only one thread can have made
// vote on it.
static bool elect_threads(pair_map *elected, const ks_autograd_marks *marks,
                          const ks_threads *threads) {
  pair_map makers = {.keys = {.job = elected->keys.job, .width = 2}};
  for (size_t i = 0; i < marks->count; i++) {
    const ks_autograd_mark *mark = &marks->items[i];
    uint32_t thread = mark->call.thread, process = threads->all.items[thread].process;
    KS_TRY(ks_poll_step(elected->keys.job, i));
    if (is_module(mark)) continue;
    struct entry *maker, *leader;
    if (!is_backward(mark)) {
      KS_TRY(maker = find_or_add(&makers, process, mark->sequence, thread));
      if (maker->value != thread) maker->value = KS_NO_INDEX;
    } else if ((maker = find(&makers, process, mark->sequence)) && maker->value != KS_NO_INDEX) {
      KS_TRY(leader = find_or_add(elected, process, mark->forward_thread, maker->value));
      if (!leader->votes) leader->value = maker->value;
      leader->value == maker->value ? leader->votes++ : leader->votes--;
    }
  }
  return true;
}

static bool add_path(ks_modules *modules, const ks_strings *texts, uint32_t module,
                     uint32_t parent) {
  if (modules->paths[module]) return true;
  const char *name = ks_strings_at(texts, module);
  const char *above = parent == KS_NO_INDEX ? NULL : modules->paths[parent];
  if (above && strlen(above) > LONGEST_PATH) above = "...";
  return (modules->paths[module] =
              above ? ks_format(texts->arena.job, "%s > %s", above, name) : name) != NULL;
}

// Goes through the marks in time order, and gives each backward scope its module.
static bool follow_nodes(ks_modules *modules, ks_job *scratch, const ks_autograd_marks *marks,
                         const ks_strings *texts, const ks_threads *threads) {
  pair_map elected = {.keys = {.job = scratch, .width = 2}}, nodes = elected;
  uint32_t *passed = ks_alloc(scratch, threads->all.count, sizeof *passed);  // scopes, by thread
  KS_TRY(passed && elect_threads(&elected, marks, threads));
  const ks_range_index *index = &modules->index;
  ks_range *scope = modules->scopes.all.items;
  ks_hints hints = {0};
  for (size_t i = 0; i < marks->count; i++) {
    const ks_autograd_mark *mark = &marks->items[i];
    ks_range call = mark->call;
    struct entry *maker, *node;
    KS_TRY(ks_poll_step(scratch, i));
    if (!is_module(mark) && !is_backward(mark)) {
      // Operators that make no node bear the number of the next, so the last one counts.
      KS_TRY(node = find_or_add(&nodes, call.thread, mark->sequence, 0));
      node->value =
          ks_module_around(modules, call.thread, (ks_interval){call.start, call.end}, &hints);
      continue;
    }
    size_t position = index->groups.bounds[call.thread] + passed[call.thread]++;
    if (is_module(mark)) {
      uint32_t outer =
          ks_range_index_at(index, ks_range_index_outer(index, call.thread, position, call.end));
      KS_TRY(add_path(modules, texts, call.title,
                      outer == KS_NO_INDEX ? outer : modules->scopes.all.items[outer].title));
    } else if ((maker = find(&elected, threads->all.items[call.thread].process,
                             mark->forward_thread)) &&
               (node = find(&nodes, maker->value, mark->sequence))) {
      scope->title = node->value;
    }
    scope++;
  }
  return true;
}

static int compare_marks(const void *left, const void *right, void *context) {
  (void)context;
  const ks_range *a = left, *b = right;
  return a->start != b->start ? KS_COMPARE(a->start, b->start) : KS_COMPARE(b->end, a->end);
}

bool ks_modules_find(ks_modules *modules, ks_autograd_marks *marks, const ks_strings *texts,
                     const ks_threads *threads) {
  ks_job *job = threads->keys.job, scratch;
  KS_TRY((modules->paths = ks_alloc(job, texts->all.count, sizeof *modules->paths)) &&
         ks_sort(job, marks->items, marks->count, sizeof *marks->items, compare_marks, NULL));
  for (size_t i = 0; i < marks->count; i++) {
    const ks_autograd_mark *mark = &marks->items[i];
    ks_range scope = mark->call;
    modules->any |= is_module(mark);
    if (is_backward(mark)) scope.title = KS_NO_INDEX;
    if (is_module(mark) || is_backward(mark)) KS_TRY(KS_PUSH(job, &modules->scopes.all, scope));
  }
  KS_TRY(ks_range_index_make(&modules->index, job, &modules->scopes, threads, false, NULL, NULL));
  ks_job_init_child(&scratch, job);
  bool followed = !modules->any || follow_nodes(modules, &scratch, marks, texts, threads);
  ks_job_release(&scratch);
  KS_VECTOR_FREE(job, marks);
  return followed;
}
