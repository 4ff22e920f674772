#include "model/host/modules.h"

#include "util/sort.h"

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

// Goes through the marks in time order.
static bool link_backward(ks_modules *modules, ks_job *scratch, const ks_autograd_marks *marks,
                          const ks_threads *threads) {
  pair_map elected = {.keys = {.job = scratch, .width = 2}}, nodes = elected;
  KS_TRY(elect_threads(&elected, marks, threads));
  for (size_t i = 0; elected.entries.count && i < marks->count; i++) {
    const ks_autograd_mark *mark = &marks->items[i];
    ks_range call = mark->call;
    struct entry *maker, *node;
    KS_TRY(ks_poll_step(scratch, i));
    if (is_module(mark)) continue;
    if (!is_backward(mark)) {
      // Operators that make no node bear the number of the next, so the last one counts.
      KS_TRY(node = find_or_add(&nodes, call.thread, mark->sequence, 0));
      node->value = (uint32_t)i;
    } else if ((maker = find(&elected, threads->all.items[call.thread].process,
                             mark->forward_thread)) &&
               (node = find(&nodes, maker->value, mark->sequence))) {
      KS_TRY(KS_PUSH(threads->keys.job, &modules->backward,
                     (ks_backward_call){call.start, call.end, marks->items[node->value].call.start,
                                        call.thread, maker->value}));
    }
  }
  return true;
}

static bool stack_modules(ks_modules *modules, ks_job *scratch, const ks_autograd_marks *marks,
                          const ks_strings *texts, const ks_threads *threads) {
  ks_range_list calls = {0};
  ks_stack_entry *entries = ks_alloc(scratch, texts->all.count, sizeof *entries);
  KS_TRY(entries);
  for (const ks_autograd_mark *mark = marks->items; mark < KS_END(marks); mark++) {
    uint32_t name = mark->call.title;
    if (is_module(mark))
      KS_TRY(KS_PUSH(scratch, &calls, mark->call) &&
             ks_stacks_name(&modules->stacks, texts->all.items[name], &entries[name].number));
  }
  return ks_stack_line_make(&modules->line, &modules->stacks, &calls, entries, &modules->backward,
                            threads->all.count);
}

static int compare_marks(const void *left, const void *right, void *context) {
  (void)context;
  const ks_range *a = left, *b = right;
  return a->start != b->start ? KS_COMPARE(a->start, b->start) : KS_COMPARE(b->end, a->end);
}

bool ks_modules_find(ks_modules *modules, ks_autograd_marks *marks, const ks_strings *texts,
                     const ks_threads *threads) {
  ks_job *job = threads->keys.job, scratch;
  *modules = (ks_modules){.stacks = ks_stacks_make(job, texts->arena.job, true)};
  ks_job_init_child(&scratch, job);
  bool found =
      ks_sort(job, marks->items, marks->count, sizeof *marks->items, compare_marks, NULL) &&
      link_backward(modules, &scratch, marks, threads) &&
      stack_modules(modules, &scratch, marks, texts, threads);
  ks_job_release(&scratch);
  KS_VECTOR_FREE(job, marks);
  return found;
}
