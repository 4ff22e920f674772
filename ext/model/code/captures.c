#include "model/code/captures.h"

// A capture that has begun.
typedef struct {
  ks_captured_graph graph;
  const ks_api_call *begin, *last_node;
} capture;

typedef struct {
  ks_job *job, *scratch;
  ks_captures *captures;
  const ks_model *model;
  ks_node_records made;
  bool *has_work;                     // by call
  capture **of_thread, **of_process;  // NULL where none is open
  uint32_t *titles;                   // by the model's operator: the captures', plus 1
  ks_hints operator_hints;
  ks_code_hints code_hints;
  uint32_t module_hint;
} lister;

static bool keep_nodes(void *job, void *state, void *records, size_t count) {
  return KS_APPEND(job, (ks_node_records *)state, records, count);
}

bool ks_nodes_read(ks_node_records *nodes, ks_job *job, ks_trace *trace) {
  ks_record_scan scan = {
      .kind = KS_NODE_RECORDS, .state_size = sizeof *nodes, .consume = keep_nodes, .context = job};
  ks_scanned scanned = {0};
  *nodes = (ks_node_records){0};
  KS_TRY(ks_trace_scan(trace, &scan, &scanned));
  for (size_t i = 0; i < scanned.states.count; i++)
    KS_TRY(KS_ORDERED_MERGE(job, nodes, (ks_node_records *)scanned.states.items[i]));
  return true;
}

bool ks_has_call_of(const ks_model *model, bool (*is_wanted)(ks_call_kind kind)) {
  for (size_t i = 0; i < model->host.calls.kinds.count; i++) {
    if (is_wanted(model->host.calls.kinds.items[i])) return true;
  }
  return false;
}

bool ks_begins_capture(ks_call_kind kind) {
  return kind.role == KS_BEGINS_CAPTURE;
}

static bool copy_text(lister *all, const char *text, uint32_t *number) {
  size_t found = KS_NO_INDEX;
  KS_TRY(!text || ks_strings_add(&all->captures->texts, text, strlen(text), &found));
  *number = (uint32_t)found;
  return true;
}

// The part of a stack that was entered during the capture. Code keeps at least its top.
static bool copy_stack(ks_stacks *into, const ks_stacks *from, uint32_t at_begin, uint32_t stack,
                       uint32_t *copy) {
  uint32_t shared = ks_stack_depth(from, ks_stacks_common(from, at_begin, stack));
  *copy = KS_NO_INDEX;
  return ks_stacks_graft(into, copy, from, stack,
                         shared - (shared && shared == ks_stack_depth(from, stack)));
}

static uint32_t module_of(lister *all, const ks_api_call *call) {
  return ks_stack_line_at(&all->model->host.operators.modules.line, call->thread, call->start,
                          &all->module_hint, &(int64_t){0});
}

static uint32_t code_of(lister *all, const ks_api_call *call) {
  return ks_code_of_call(&all->model->host.code, call->thread, call->start, &all->code_hints);
}

static bool describe_node(lister *all, ks_trace *trace, const ks_api_call *call,
                          ks_captured_node *node) {
  enum { MOST_THREADS = 64 };  // that make nodes during one call
  int64_t tid = all->model->host.threads.all.items[call->thread].tid;
  size_t first = KS_COUNT_BEFORE(&all->made, call->start);
  for (size_t i = first; i < KS_MIN(all->made.count, first + MOST_THREADS); i++) {
    const ks_node_record *made = &all->made.items[i];
    const char *name;
    if (made->start > call->end) break;
    if (made->tid != tid || made->original != KS_NULL) continue;
    node->id = made->node;
    node->blocks = made->blocks;
    return ks_trace_text(trace, KS_DEMANGLED, made->name, &name) &&
           copy_text(all, name, &node->name);
  }
  return true;
}

// Until the capture ends, its `call` is among the model's.
static bool add_node(lister *all, ks_trace *trace, capture *open, const ks_api_call *call,
                     bool is_kernel) {
  const ks_host *host = &all->model->host;
  const ks_api_call *last = open->last_node;
  // The driver's call within the runtime's.
  if (last && last->thread == call->thread && call->start < last->end) return true;
  open->last_node = call;
  ks_captured_node node = {
      is_kernel, KS_NO_INDEX, KS_NULL, KS_NULL,
      .call = ks_operator_call_around(&host->operators, call->thread,
                                      (ks_interval){call->start, call->end}, &all->operator_hints)};
  return describe_node(all, trace, call, &node) &&
         copy_stack(&all->captures->modules, &host->operators.modules.stacks,
                    module_of(all, open->begin), module_of(all, call), &node.module) &&
         copy_stack(&all->captures->code, &host->code.stacks, code_of(all, open->begin),
                    code_of(all, call), &node.code) &&
         KS_PUSH(all->job, &open->graph.nodes, node);
}

static bool copy_operator(lister *all, uint32_t *title) {
  const ks_operators *from = &all->model->host.operators;
  if (!all->titles[*title]) {
    ks_operator op = from->all.items[*title];
    uint32_t *texts[] = {&op.name, &op.shapes, &op.values, &op.types, &op.strides};
    for (size_t i = 0; i < KS_COUNT(texts); i++)
      KS_TRY(copy_text(all, ks_operator_text(from, *texts[i]), texts[i]));
    KS_TRY(KS_PUSH(all->job, &all->captures->operators, op));
    all->titles[*title] = (uint32_t)all->captures->operators.count;
  }
  *title = all->titles[*title] - 1;
  return true;
}

static bool end_capture(lister *all, capture *open, const ks_api_call *end) {
  const ks_operators *operators = &all->model->host.operators;
  const ks_range *calls = operators->calls.all.items;
  ks_captured_graph *graph = &open->graph;
  size_t first = ks_count_before(calls, operators->indexed, sizeof *calls, open->begin->start),
         last = ks_count_before(calls, operators->indexed, sizeof *calls, end->end);
  if (!graph->nodes.count) return true;
  graph->end = end->end;
  for (size_t i = first; i < last; i++) {
    ks_range call = calls[i];
    KS_TRY(copy_operator(all, &call.title) && KS_PUSH(all->job, &graph->calls, call));
  }
  for (ks_captured_node *node = graph->nodes.items; node < KS_END(&graph->nodes); node++)
    node->call =
        node->call >= first && node->call < last ? node->call - (uint32_t)first : KS_NO_INDEX;
  return KS_PUSH(all->job, &all->captures->graphs, *graph) && ks_poll(all->job);
}

// Another thread's calls count too, as autograd's do, unless they have work of their own.
static bool take_call(lister *all, ks_trace *trace, size_t number) {
  const ks_host *host = &all->model->host;
  const ks_api_call *call = &host->calls.all.items[number];
  const ks_host_thread *thread = &host->threads.all.items[call->thread];
  ks_call_kind kind = ks_kind_of(&host->calls, call);
  capture **own = &all->of_thread[call->thread], **shared = &all->of_process[thread->process];
  capture *open = *own ? *own : *shared;
  if (kind.role == KS_BEGINS_CAPTURE && !call->failed) {
    KS_TRY(*own = *shared = ks_alloc(all->scratch, 1, sizeof(capture)));
    **own = (capture){.graph.pid = thread->pid, .begin = call};
    return true;
  }
  if (!open) return true;
  if (kind.role == KS_ENDS_CAPTURE) {
    all->of_thread[open->begin->thread] = NULL;
    if (*shared == open) *shared = NULL;
    return call->failed || end_capture(all, open, call);
  }
  open->graph.forks |= kind.role == KS_ORDERS_STREAM;
  bool is_kernel = kind.role == KS_LAUNCHES_WORK;
  return (!is_kernel && kind.cause != KS_CAUSE_COPY) || call->failed || all->has_work[number] ||
         add_node(all, trace, open, call, is_kernel);
}

static bool list(lister *all, ks_trace *trace) {
  const ks_model *model = all->model;
  const ks_host *host = &model->host;
  KS_TRY(ks_nodes_read(&all->made, all->scratch, trace) &&
         (all->has_work = ks_alloc(all->scratch, host->calls.all.count, sizeof(bool))) &&
         (all->of_thread =
              (capture **)ks_alloc(all->scratch, host->threads.all.count, sizeof(capture *))) &&
         (all->of_process = (capture **)ks_alloc(all->scratch, host->threads.processes.count,
                                                 sizeof(capture *))) &&
         (all->titles = ks_alloc(all->scratch, host->operators.all.count, sizeof(uint32_t))));
  for (const ks_operation *work = model->operations.items; work < KS_END(&model->operations);
       work++) {
    if (work->call != KS_NO_INDEX) all->has_work[work->call] = true;
  }
  for (size_t i = 0; i < host->calls.all.count; i++)
    KS_TRY(take_call(all, trace, i) && ks_poll_step(all->job, i));
  return true;
}

bool ks_captures_list(ks_captures *captures, ks_job *job, const ks_model *model, ks_trace *trace) {
  *captures = (ks_captures){.texts = ks_strings_make(job),
                            .modules = ks_stacks_make(job, job, true),
                            .code = ks_stacks_make(job, job, false),
                            .languages = model->host.code.languages,
                            .has_first_lines = model->host.code.has_first_lines};
  if (!ks_has_call_of(model, ks_begins_capture)) return true;
  ks_job scratch;
  ks_job_init_child(&scratch, job);
  bool listed =
      list(&(lister){.job = job, .scratch = &scratch, .captures = captures, .model = model}, trace);
  ks_job_release(&scratch);
  return listed;
}
