#include "analysis/range_tree.h"

#include "model/steps/steps.h"

static bool add_work(ks_job *job, ks_range_node *into, const ks_range_node *from) {
  into->kernels += from->kernels;
  return ks_add(job, &into->kernel_ns, from->kernel_ns) &&
         ks_add(job, &into->copy_ns, from->copy_ns);
}

// `node_of` is by position in the host's index.
static bool add_ranges(ks_range_tree *tree, ks_trace *trace, const ks_view *view,
                       uint32_t *node_of) {
  const ks_ranges *ranges = &view->model->host.ranges;
  const ks_range_index *index = &view->model->host.all;
  ks_keys paths = {.job = trace->job, .width = 2};
  ks_seen seen = ks_seen_make(trace->job);
  ks_range_selector selector = {.view = view, .seen = &seen};
  ks_hints hints = {0};
  // The main threads' ranges come first, as they may be around another thread's.
  for (size_t turn = 0; turn < 2 * index->groups.group_count; turn++) {
    uint32_t group = (uint32_t)(turn % index->groups.group_count),
             around = ks_group_around(&view->model->host, group);
    if ((around == KS_NO_INDEX) != (turn == group)) continue;
    for (size_t at = index->groups.bounds[group], number; at < index->groups.bounds[group + 1];
         at++) {
      const ks_range *range = &ranges->all.items[index->groups.members[at]];
      ks_range_title title = ranges->titles.items[range->title];
      uint32_t outer = ks_range_index_outer(index, group, at, range->end);
      if (outer == KS_NO_INDEX)
        outer =
            ks_range_index_inner(index, around, (ks_interval){range->start, range->end}, &hints);
      uint32_t parent = outer == KS_NO_INDEX ? KS_NO_INDEX : node_of[outer];
      KS_TRY(ks_keys_add(&paths,
                         (int64_t[]){(int64_t)((uint64_t)parent << 32 |
                                               ks_title_number(view, range->title)),
                                     title.domain},
                         &number) &&
             ks_poll_step(trace->job, at));
      if (number == tree->nodes.count)
        KS_TRY(KS_PUSH(trace->keep, &tree->nodes,
                       (ks_range_node){.parent = parent,
                                       .name = ks_title_text(view, range->title),
                                       .domain = ks_title_domain(ranges, range->title)}));
      node_of[at] = (uint32_t)number;
      if (!ks_range_is_selected(&selector, index->groups.members[at])) continue;
      tree->nodes.items[number].instances++;
      KS_TRY(ks_add(trace->job, &tree->nodes.items[number].cpu_ns, range->end - range->start));
    }
  }
  return ks_job_ok(trace->job);
}

static bool add_operations(ks_range_tree *tree, ks_job *job, const ks_view *view,
                           const uint32_t *node_of) {
  const ks_host *host = &view->model->host;
  ks_range_node *nodes = tree->nodes.items;
  ks_holder_hints hints = {0};
  for (size_t i = 0; i < view->model->operations.count; i++) {
    const ks_operation *operation = &view->model->operations.items[i];
    KS_TRY(ks_poll_step(job, i));
    if (ks_left_out(view, operation)) continue;
    uint32_t position = ks_host_call_holder(host, &host->all, operation->call, &hints).position;
    if (position == KS_NO_INDEX) continue;
    ks_range_node *node = &nodes[node_of[position]];
    bool copy = ks_type_of(view->model, operation)->work == KS_COPY;
    node->kernels += !copy;
    KS_TRY(
        ks_add(job, copy ? &node->copy_ns : &node->kernel_ns, operation->end - operation->start));
  }
  for (size_t i = tree->nodes.count; i-- > 0;) {
    if (nodes[i].parent != KS_NO_INDEX) KS_TRY(add_work(job, &nodes[nodes[i].parent], &nodes[i]));
  }
  return true;
}

bool ks_range_tree_make(ks_range_tree *tree, ks_trace *trace, const ks_view *view) {
  *tree = (ks_range_tree){.linked = ks_any_linked(view->model)};
  if (!view->model->host.ranges.all.count) return true;
  uint32_t *node_of = ks_alloc(trace->job, view->model->host.ranges.all.count, sizeof *node_of);
  return node_of && add_ranges(tree, trace, view, node_of) &&
         add_operations(tree, trace->job, view, node_of);
}

static bool number_text(ks_strings *texts, const char *text, int64_t *number) {
  size_t own = 0;
  KS_TRY(!text || ks_strings_add(texts, text, strlen(text), &own));
  *number = text ? (int64_t)own : KS_NULL;
  return true;
}

bool ks_range_trees_pool(ks_range_tree *pooled, ks_job *job, const ks_range_tree *files,
                         size_t count) {
  *pooled = count == 1 ? *files : (ks_range_tree){0};
  ks_strings texts = ks_strings_make(job);
  ks_keys paths = {.job = job, .width = 3};
  for (const ks_range_tree *file = files; count > 1 && file < files + count; file++) {
    uint32_t *node_of = ks_alloc(job, file->nodes.count, sizeof *node_of);
    KS_TRY(node_of);
    pooled->linked |= file->linked;
    for (size_t i = 0, number; i < file->nodes.count; i++) {
      const ks_range_node *own = &file->nodes.items[i];
      uint32_t parent = own->parent == KS_NO_INDEX ? KS_NO_INDEX : node_of[own->parent];
      int64_t path[3] = {parent};
      KS_TRY(number_text(&texts, own->name, &path[1]) &&
             number_text(&texts, own->domain, &path[2]) && ks_keys_add(&paths, path, &number) &&
             ks_poll_step(job, i));
      if (number == pooled->nodes.count)
        KS_TRY(
            KS_PUSH(job, &pooled->nodes,
                    (ks_range_node){.parent = parent, .name = own->name, .domain = own->domain}));
      ks_range_node *node = &pooled->nodes.items[number];
      node_of[i] = (uint32_t)number;
      node->instances += own->instances;
      KS_TRY(ks_add(job, &node->cpu_ns, own->cpu_ns) && add_work(job, node, own));
    }
    ks_free(job, node_of);
  }
  return true;
}
