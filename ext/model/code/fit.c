// HIP's calls name their kernels, and those names must be equal. CUDA's do not. There the nodes'
// operators must suit the kernels' names, unless the ids of one file settle it.
#include "model/code/fit.h"

#include "names/label.h"
#include "util/sort.h"

#define MATRIX_OPERATORS                                                                         \
  "aten::mm, aten::addmm, aten::bmm, aten::baddbmm, aten::_scaled_mm, aten::cudnn_convolution, " \
  "aten::_flash_attention_forward, aten::_efficient_attention_forward"
#define POINTWISE_OPERATORS                                                                     \
  "aten::add, aten::add_, aten::sub, aten::mul, aten::mul_, aten::div, aten::div_, aten::neg, " \
  "aten::copy_, aten::fill_, aten::pow, aten::rsqrt, aten::silu, aten::gelu, aten::clamp_min, " \
  "aten::clamp_min_, aten::exp, aten::tanh, aten::sigmoid, aten::where"

typedef struct {
  ks_graph_replay replay;
  const ks_captures *captures;
  const ks_captured_graph *graph;
} pair;

static const ks_operation_type *type_at(const pair *both, size_t position) {
  const ks_model *model = both->replay.model;
  return ks_type_of(model, &model->operations.items[both->replay.nodes[position].operation]);
}

// "" for a copy.
static const char *replayed_name(const pair *both, size_t position) {
  const ks_operation_type *type = type_at(both, position);
  return type->work == KS_COPY
             ? ""
             : ks_strings_at(&both->replay.model->names[KS_DEMANGLED], type->names[KS_DEMANGLED]);
}

// "" where it is not known.
static const char *captured_name(const pair *both, size_t node) {
  uint32_t name = both->graph->nodes.items[node].name;
  return name == KS_NO_INDEX ? "" : ks_strings_at(&both->captures->texts, name);
}

// Likewise.
static const char *operator_name(const pair *both, size_t node) {
  uint32_t call = both->graph->nodes.items[node].call;
  if (call == KS_NO_INDEX) return "";
  uint32_t title = both->graph->calls.items[call].title;
  return ks_strings_at(&both->captures->texts, both->captures->operators.items[title].name);
}

// A driver may make a graph's copy with a kernel of its own.
static bool may_be_copy(const char *name) {
  return !*name || ks_starts_nocase(name, "memcpy", strlen("memcpy")) ||
         ks_starts_nocase(name, "memset", strlen("memset")) || strstr(name, "__amd_rocclr_");
}

// torch.compile names a kernel and its operator alike, but once named all kernels triton__.
static bool is_compiled(const char *name) {
  return ks_slice_starts(ks_slice_of(name), "triton_") && name[strlen("triton_")] >= 'a';
}

// A product may copy or reduce beside its main kernel.
static bool has_matrix_kernel(const pair *both, size_t position) {
  enum { MOST_KERNELS = 8 };
  const ks_captured_node *nodes = both->graph->nodes.items;
  size_t first = position - KS_MIN(position, MOST_KERNELS),
         end = KS_MIN(both->replay.count, position + MOST_KERNELS);
  for (size_t i = first; i < end; i++) {
    if (nodes[i].call != nodes[position].call || !nodes[i].is_kernel) continue;
    ks_category category = ks_category_of(NULL, replayed_name(both, i));
    if (category <= KS_MOE || category == KS_REDUCE || category == KS_OTHER) return true;
  }
  return false;
}

static bool suits_operator(const pair *both, size_t position) {
  const char *op = operator_name(both, position), *kernel = replayed_name(both, position);
  if (is_compiled(op) && is_compiled(kernel)) return ks_slice_starts(ks_slice_of(kernel), op);
  if (is_compiled(op)) return ks_slice_starts(ks_slice_of(kernel), "triton_");
  if (ks_list_find(MATRIX_OPERATORS, ks_slice_of(op)) >= 0)
    return has_matrix_kernel(both, position);
  if (ks_list_find(POINTWISE_OPERATORS, ks_slice_of(op)) < 0) return true;
  ks_category category = ks_category_of(NULL, kernel);
  return !is_compiled(kernel) && (category > KS_REDUCE || strstr(kernel, "elementwise"));
}

static bool is_same_node(const pair *both, size_t position, size_t number) {
  const ks_captured_node *node = &both->graph->nodes.items[number];
  const char *name = replayed_name(both, position);
  int64_t id = both->replay.nodes[position].id, blocks = type_at(both, position)->grid[0];
  if (both->replay.of_same_file && id != KS_NULL && node->id != KS_NULL) return id == node->id;
  if (!node->is_kernel || !*name) return !node->is_kernel && may_be_copy(name);
  if (node->name == KS_NO_INDEX) return position == number && suits_operator(both, position);
  return strcmp(name, captured_name(both, number)) == 0 &&
         (blocks <= 0 || node->blocks <= 0 || blocks == node->blocks);
}

static int compare_replayed(const void *a, const void *b, void *both) {
  const char *left = replayed_name(both, *(const uint32_t *)a),
             *right = replayed_name(both, *(const uint32_t *)b);
  return strcmp(may_be_copy(left) ? "" : left, may_be_copy(right) ? "" : right);
}

static int compare_captured(const void *a, const void *b, void *both) {
  return strcmp(captured_name(both, *(const uint32_t *)a),
                captured_name(both, *(const uint32_t *)b));
}

// The n-th launch of each kernel with its n-th run.
static bool order_by_name(pair *both, ks_job *job, uint32_t *order) {
  size_t count = both->replay.count;
  uint32_t *replayed = ks_alloc(job, count, 2 * sizeof *replayed);
  KS_TRY(replayed);
  uint32_t *captured = replayed + count;
  for (uint32_t i = 0; i < count; i++) replayed[i] = captured[i] = i;
  KS_TRY(ks_sort(job, replayed, count, sizeof *replayed, compare_replayed, both) &&
         ks_sort(job, captured, count, sizeof *captured, compare_captured, both));
  for (size_t i = 0; i < count; i++) order[replayed[i]] = captured[i];
  ks_free(job, replayed);
  return true;
}

static size_t count_same(const pair *both, const uint32_t *order) {
  size_t same = 0;
  while (same < both->replay.count && is_same_node(both, same, order[same])) same++;
  return same;
}

static bool names_kernels(const ks_captured_graph *graph) {
  for (const ks_captured_node *node = graph->nodes.items; node < KS_END(&graph->nodes); node++)
    KS_TRY(!node->is_kernel || node->name != KS_NO_INDEX);
  return true;
}

static bool runs_on_one_stream(const pair *both) {
  for (size_t i = 1; i < both->replay.count; i++)
    KS_TRY(type_at(both, i)->stream == type_at(both, 0)->stream);
  return true;
}

static const char *say_work(ks_job *job, const char *kernel) {
  return *kernel ? ks_short_name(job, kernel) : "a copy";
}

static const char *say_difference(const pair *both, ks_job *job, size_t position) {
  const char *name = captured_name(both, position), *op = operator_name(both, position);
  const char *here = say_work(job, replayed_name(both, position)), *there = say_work(job, name);
  if (!here || !there) return NULL;
  if (!*name && both->graph->nodes.items[position].is_kernel)
    there = ks_format(job, "a kernel%s%s", *op ? " of " : "", op);
  return there ? ks_format(job,
                           "launch %zu of %zu is %.200s in the replay, and %s%.200s in the capture",
                           position + 1, both->replay.count, here,
                           strcmp(here, there) == 0 ? "another form of " : "", there)
               : NULL;
}

bool ks_replay_fits(ks_graph_replay replay, const ks_captures *captures,
                    const ks_captured_graph *graph, ks_job *job, uint32_t *order,
                    ks_misfit *misfit) {
  pair both = {replay, captures, graph};
  bool may_be_reordered = graph->forks && replay.nodes->id == KS_NULL;
  for (uint32_t i = 0; i < replay.count; i++) order[i] = i;
  if (may_be_reordered && !names_kernels(graph) && !runs_on_one_stream(&both)) {
    if (!misfit->progress)
      *misfit = (ks_misfit){1, "the graph runs on several streams, and the replay does not say "
                               "which node each kernel is; a newer profiler records that"};
    return false;
  }
  size_t same = count_same(&both, order);
  if (same == replay.count || (may_be_reordered && order_by_name(&both, job, order) &&
                               count_same(&both, order) == replay.count))
    return true;
  if (same + 1 > misfit->progress)
    *misfit = (ks_misfit){same + 1, say_difference(&both, job, same)};
  return false;
}
