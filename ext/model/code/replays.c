// A server captures like graphs for many sizes of batch, and for each layer. Where several fit a
// replay, a node gets only what they agree on.
#include "model/code/replays.h"

#include "model/code/fit.h"
#include "model/code/origins.h"
#include "util/sort.h"

// What a position of a replay stands for, in the model's numbers.
typedef struct {
  uint32_t call, title;   // the captured call, and what all that fit know of its operator
  uint32_t module, code;  // from where the capture began
} node_meaning;

typedef struct {
  int64_t count;  // of its nodes
  const ks_captures *file;
  const ks_captured_graph *graph;
  uint32_t first_call;  // among the model's, once they are there; else KS_NO_INDEX
} candidate;

// Of replays that are alike in all that decides a fit.
typedef struct {
  node_meaning *nodes;    // NULL where nothing fits
  size_t next_candidate;  // those before it have been tried
} replay_meaning;

typedef struct {
  ks_model *model;
  ks_job *job;
  const ks_capture_files *captures;
  bool of_same_file;
  KS_VECTOR(candidate) candidates;  // by their counts
  KS_VECTOR(ks_replayed_node) nodes;
  ks_keys operators;                   // the model's, by their texts
  ks_keys signatures;                  // of replays
  KS_VECTOR(replay_meaning) meanings;  // by signature
  ks_keys grafts;                      // of modules or not, a stack and a stack to put on it
  KS_VECTOR(uint32_t) grafted;
  ks_misfit misfit;
  bool any_fits;
  ks_code_hints code_hints;
  uint32_t module_hint;
} matcher;

static bool add_operator(matcher *all, ks_operator op, uint32_t *title) {
  ks_operators *operators = &all->model->host.operators;
  size_t number;
  KS_TRY(ks_keys_add(&all->operators,
                     (int64_t[]){op.name, op.shapes, op.values, op.types, op.strides}, &number));
  *title = (uint32_t)number;
  operators->has_shapes |= op.shapes != KS_NO_INDEX;
  return number < operators->all.count || KS_PUSH(all->model->job, &operators->all, op);
}

static bool add_call(matcher *all, ks_range call) {
  ks_operators *operators = &all->model->host.operators;
  KS_TRY(KS_PUSH(all->model->job, &operators->calls.all, call));
  operators->index.ranges = operators->calls.all.items;
  return true;
}

static bool import_calls(matcher *all, candidate *own) {
  ks_operators *operators = &all->model->host.operators;
  own->first_call = (uint32_t)operators->calls.all.count;
  for (size_t i = 0; i < own->graph->calls.count; i++) {
    ks_range call = own->graph->calls.items[i];
    ks_operator op = own->file->operators.items[call.title];
    uint32_t *texts[] = {&op.name, &op.shapes, &op.values, &op.types, &op.strides};
    for (size_t k = 0, number; k < KS_COUNT(texts); k++) {
      if (*texts[k] == KS_NO_INDEX) continue;
      ks_slice text = own->file->texts.all.items[*texts[k]];
      KS_TRY(ks_strings_add(&operators->texts, text.bytes, text.size, &number));
      *texts[k] = (uint32_t)number;
    }
    KS_TRY(add_operator(all, op, &call.title) && add_call(all, call) && ks_poll_step(all->job, i));
  }
  all->model->host.code.languages |= own->file->languages;
  all->model->host.code.has_first_lines |= own->file->has_first_lines;
  return true;
}

static bool import_node(matcher *all, const candidate *own, uint32_t number,
                        node_meaning *meaning) {
  ks_host *host = &all->model->host;
  const ks_captured_node *node = &own->graph->nodes.items[number];
  *meaning = (node_meaning){KS_NO_INDEX, KS_NO_INDEX, KS_NO_INDEX, KS_NO_INDEX};
  if (node->call != KS_NO_INDEX) {
    meaning->call = own->first_call + node->call;
    meaning->title = host->operators.calls.all.items[meaning->call].title;
  }
  return ks_stacks_graft(&host->operators.modules.stacks, &meaning->module, &own->file->modules,
                         node->module, 0) &&
         ks_stacks_graft(&host->code.stacks, &meaning->code, &own->file->code, node->code, 0);
}

static bool keep_agreed(matcher *all, node_meaning *known, node_meaning other) {
  const ks_host *host = &all->model->host;
  const ks_stacks *modules = &host->operators.modules.stacks;
  known->code = ks_stacks_common(&host->code.stacks, known->code, other.code);
  if (known->module != other.module)
    known->module = ks_stacks_common(modules, ks_stack_pooled(modules, known->module),
                                     ks_stack_pooled(modules, other.module));
  if (known->title == other.title || known->title == KS_NO_INDEX) return true;
  uint32_t name = host->operators.all.items[known->title].name;
  known->title = KS_NO_INDEX;
  return other.title == KS_NO_INDEX || host->operators.all.items[other.title].name != name ||
         add_operator(all, (ks_operator){name, KS_NO_INDEX, KS_NO_INDEX, KS_NO_INDEX, KS_NO_INDEX},
                      &known->title);
}

static const ks_api_call *launcher_of(ks_graph_replay replay) {
  return &replay.model->host.calls.all.items[replay.nodes->call];
}

static int64_t process_of(ks_graph_replay replay) {
  return replay.model->host.threads.all.items[launcher_of(replay)->thread].pid;
}

// Replays come in order, so a program that captures again and again has each graph tried once.
static bool find_meanings(matcher *all, ks_graph_replay replay, replay_meaning *known) {
  uint32_t *order = NULL;
  node_meaning **meanings = &known->nodes;
  for (size_t *i = &known->next_candidate;
       *i < all->candidates.count && all->candidates.items[*i].count == (int64_t)replay.count;
       ++*i) {
    candidate *own = &all->candidates.items[*i];
    if (all->of_same_file && own->graph->end > launcher_of(replay)->start) break;
    KS_TRY(ks_poll(all->job) &&
           (order || (order = ks_alloc(all->job, replay.count, sizeof *order))));
    if ((all->of_same_file && own->graph->pid != process_of(replay)) ||
        !ks_replay_fits(replay, own->file, own->graph, all->job, order, &all->misfit))
      continue;
    bool is_first = !*meanings;
    KS_TRY((!is_first || (*meanings = ks_alloc(all->job, replay.count, sizeof **meanings))) &&
           (own->first_call != KS_NO_INDEX || import_calls(all, own)));
    for (size_t k = 0; k < replay.count; k++) {
      node_meaning meaning;
      KS_TRY(import_node(all, own, order[k], is_first ? &(*meanings)[k] : &meaning) &&
             (is_first || keep_agreed(all, &(*meanings)[k], meaning)));
    }
  }
  ks_free(all->job, order);
  return ks_job_ok(all->job);
}

static bool look_up(matcher *all, ks_graph_replay replay, const node_meaning **meanings) {
  uint64_t hash = 0;
  for (const ks_replayed_node *node = replay.nodes; node < replay.nodes + replay.count; node++)
    hash = ks_hash_words((int64_t[]){(int64_t)(hash ^ hash >> 29),
                                     all->model->operations.items[node->operation].type, node->id},
                         3);
  size_t number;
  KS_TRY(ks_keys_add(&all->signatures, (int64_t[]){(int64_t)hash, (int64_t)replay.count}, &number));
  if (number == all->meanings.count)
    KS_TRY(
        KS_PUSH(all->job, &all->meanings,
                (replay_meaning){NULL, KS_COUNT_BEFORE(&all->candidates, (int64_t)replay.count)}));
  KS_TRY(find_meanings(all, replay, &all->meanings.items[number]));
  *meanings = all->meanings.items[number].nodes;
  return true;
}

// Puts a captured stack on the replay's.
static bool graft(matcher *all, ks_stacks *stacks, uint32_t below, uint32_t captured,
                  uint32_t *stack) {
  size_t number;
  *stack = captured;
  if (captured == KS_NO_INDEX || below == KS_NO_INDEX) return true;
  KS_TRY(ks_keys_add(&all->grafts, (int64_t[]){stacks->of_modules, below, captured}, &number));
  if (number == all->grafted.count)
    KS_TRY(ks_stacks_graft(stacks, &below, stacks, captured, 0) &&
           KS_PUSH(all->job, &all->grafted, below));
  *stack = all->grafted.items[number];
  return true;
}

// The nodes of one captured call share a call of this replay's. They lie close together.
static bool find_call(matcher *all, size_t first_of_replay, node_meaning meaning, uint32_t *call) {
  enum { MOST_BETWEEN = 16 };
  const ks_range_list *calls = &all->model->host.operators.calls.all;
  *call = KS_NO_INDEX;
  if (meaning.title == KS_NO_INDEX) return true;
  for (size_t i = calls->count; i-- > first_of_replay && calls->count - i <= MOST_BETWEEN;) {
    *call = (uint32_t)i;
    if (calls->items[i].thread == meaning.call) return true;
  }
  *call = (uint32_t)calls->count;
  return add_call(all, (ks_range){KS_REPLAYED_AT, KS_REPLAYED_AT, meaning.title, meaning.call});
}

static bool match(matcher *all, ks_graph_replay replay) {
  ks_host *host = &all->model->host;
  const ks_api_call *launcher = launcher_of(replay);
  const node_meaning *meanings;
  KS_TRY(look_up(all, replay, &meanings));
  if (!meanings) return true;
  all->any_fits = true;
  ks_modules *modules = &host->operators.modules;
  uint32_t code = ks_code_of_call(&host->code, launcher->thread, launcher->start, &all->code_hints),
           module = ks_stack_line_at(&modules->line, launcher->thread, launcher->start,
                                     &all->module_hint, &(int64_t){0});
  for (size_t i = 0, first = host->operators.calls.all.count; i < replay.count; i++) {
    ks_work_origin *origin = &all->model->origins[replay.nodes[i].operation];
    KS_TRY(find_call(all, first, meanings[i], &origin->call) &&
           graft(all, &modules->stacks, module, meanings[i].module, &origin->module) &&
           graft(all, &host->code.stacks, code, meanings[i].code, &origin->code));
  }
  return ks_poll(all->job);
}

static int compare_nodes(const void *left, const void *right, void *context) {
  (void)context;
  const ks_replayed_node *a = left, *b = right;
  return a->call != b->call ? KS_COMPARE(a->call, b->call) : KS_COMPARE(a->id, b->id);
}

static bool prepare(matcher *all, const int64_t *ids) {
  const ks_model *model = all->model;
  for (const ks_captures *file = all->captures->files;
       file < all->captures->files + all->captures->count; file++) {
    for (const ks_captured_graph *graph = file->graphs.items; graph < KS_END(&file->graphs);
         graph++)
      KS_TRY(KS_PUSH(all->job, &all->candidates,
                     (candidate){(int64_t)graph->nodes.count, file, graph, KS_NO_INDEX}));
  }
  for (uint32_t i = 0; i < model->operations.count; i++) {
    const ks_operation *work = &model->operations.items[i];
    if (ks_is_replayed(model, work) && !ks_type_of(model, work)->graph)
      KS_TRY(KS_PUSH(all->job, &all->nodes,
                     (ks_replayed_node){work->call, ids ? ids[i] : KS_NULL, i}));
  }
  for (size_t i = 0; i < model->host.operators.all.count; i++)
    KS_TRY(add_operator(all, model->host.operators.all.items[i], &(uint32_t){0}));
  return ks_sort_by_key(all->job, all->candidates.items, all->candidates.count, sizeof(candidate),
                        0) &&
         ks_sort(all->job, all->nodes.items, all->nodes.count, sizeof(ks_replayed_node),
                 compare_nodes, NULL);
}

static const char *say_counts(const matcher *all, size_t longest) {
  size_t nearest =
      KS_MIN(KS_COUNT_BEFORE(&all->candidates, (int64_t)longest), all->candidates.count - 1);
  return ks_format(all->job, "a replay has %zu launches, and the nearest captured graph %zu",
                   longest, (size_t)all->candidates.items[nearest].count);
}

static int compare_operations(const void *a, const void *b, void *context) {
  (void)context;
  return KS_COMPARE(((const ks_replayed_node *)a)->operation,
                    ((const ks_replayed_node *)b)->operation);
}

bool ks_replays_match(ks_model *model, ks_job *job, const ks_capture_files *captures,
                      const int64_t *ids, const char **misfit) {
  matcher all = {.model = model,
                 .job = job,
                 .captures = captures,
                 .of_same_file = !captures->key,
                 .operators = {.job = job, .width = 5},
                 .signatures = {.job = job, .width = 2},
                 .grafts = {.job = job, .width = 3}};
  KS_TRY(prepare(&all, ids));
  size_t longest = 0;
  for (size_t first = 0, end = 0; first < all.nodes.count; first = end) {
    ks_replayed_node *nodes = &all.nodes.items[first];
    while (end < all.nodes.count && all.nodes.items[end].call == nodes->call) end++;
    size_t count = end - first;
    longest = KS_MAX(longest, count);
    // Nodes with and without ids cannot be put in one order.
    if (nodes->id == KS_NULL && nodes[count - 1].id != KS_NULL) {
      for (size_t i = 0; i < count; i++) nodes[i].id = KS_NULL;
      KS_TRY(ks_sort(job, nodes, count, sizeof *nodes, compare_operations, NULL));
    }
    KS_TRY(match(&all, (ks_graph_replay){model, nodes, count, all.of_same_file}));
  }
  *misfit = all.any_fits || !all.candidates.count ? NULL
            : all.misfit.reason                   ? all.misfit.reason
                                                  : say_counts(&all, longest);
  return ks_job_ok(job);
}
