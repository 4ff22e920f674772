#include "analysis/path/changes/choice.h"

static bool *start_keys(ks_choice *choice, const ks_graph *graph) {
  bool *keys = ks_alloc(graph->job, graph->keys.count, sizeof *keys);
  *choice = (ks_choice){keys, NULL, true};
  return keys;
}

bool ks_choose_types(ks_choice *choice, const ks_graph *graph, ks_type_test *wants,
                     const void *context) {
  bool *keys = start_keys(choice, graph);
  KS_TRY(keys);
  for (size_t file = 0; file < graph->file_count; file++) {
    const ks_model *model = graph->files[file].view->model;
    bool *own = keys + graph->files[file].first_key[KS_WORK_NODE];
    for (size_t i = 0; i < model->types.count; i++) {
      own[i] = wants(context, file, &model->types.items[i]);
      choice->none &= !own[i];
      KS_TRY(ks_poll_step(graph->job, i));
    }
  }
  return true;
}

bool ks_choose_calls(ks_choice *choice, const ks_graph *graph, ks_call_test *wants,
                     const void *context) {
  bool *keys = start_keys(choice, graph);
  KS_TRY(keys);
  for (const ks_graph_file *file = graph->files; file < graph->files + graph->file_count; file++) {
    for (ks_node_kind kind = KS_HOST_NODE; kind < KS_WORK_NODE; kind++) {
      const ks_calls *calls = ks_calls_of(file->view, kind);
      bool *own = keys + file->first_key[kind];
      for (size_t i = 0; i < calls->names.all.count; i++) {
        // The operating system's other calls have no nodes.
        own[i] = (kind != KS_OS_NODE || calls->kinds.items[i].role == KS_AWAITS_THREAD) &&
                 wants(context, ks_strings_at(&calls->names, i), calls->kinds.items[i]);
        choice->none &= !own[i];
      }
    }
  }
  return ks_poll(graph->job);
}

static bool has_cause(const void *cause, const char *name, ks_call_kind kind) {
  (void)name;
  return kind.cause == *(const ks_cause *)cause;
}

bool ks_choose_cause(ks_choice *choice, const ks_graph *graph, ks_cause cause) {
  return ks_choose_calls(choice, graph, has_cause, &cause);
}

static bool narrow(ks_choice *choice, const ks_graph *graph, bool on_host, ks_node_test *wants,
                   void *context) {
  uint8_t *bits = ks_node_bits(graph);
  bool none = true;
  KS_TRY(bits);
  for (size_t i = 0; i < graph->body.nodes.count; i++) {
    const ks_node *node = ks_node_at(graph, i);
    KS_TRY(ks_poll_step(graph->job, i));
    if ((choice->nodes && !ks_has_bit(choice->nodes, i)) || ks_is_on_host(node) != on_host ||
        node->kind == KS_JOIN_NODE || !ks_is_chosen(graph, choice, i) ||
        !wants(context, graph, node))
      continue;
    ks_set_bit(bits, i);
    none = false;
  }
  choice->nodes = bits;
  choice->none = none;
  return true;
}

bool ks_narrow_work(ks_choice *choice, const ks_graph *graph, ks_node_test *wants, void *context) {
  return narrow(choice, graph, false, wants, context);
}

bool ks_narrow_host(ks_choice *choice, const ks_graph *graph, ks_node_test *wants, void *context) {
  return narrow(choice, graph, true, wants, context);
}
