#include "analysis/path/changes/scope.h"

typedef struct ks_file_scope {
  bool *titles;  // of ranges or of operators
  ks_range_index index;
  const bool *stacks;  // of modules or of code
} ks_file_scope;

typedef struct {
  ks_scope *scope;
  const char *name;
  bool pattern;
  bool (*wants)(const char *name);  // in place of those two
  ks_text scratch;
} matcher;

static bool note_name(matcher *match, const char *name) {
  size_t number;
  return ks_strings_add(&match->scope->names, name, strlen(name), &number);
}

static bool means(const matcher *match, const char *name) {
  if (match->wants) return match->wants(name);
  return match->name && (strcmp(name, match->name) == 0 ||
                         (match->pattern && sqlite3_strglob(match->name, name) == 0));
}

static bool wants_title(matcher *match, const ks_view *view, size_t title) {
  const ks_host *host = &view->model->host;
  if (match->scope->kind == KS_OPERATOR_SCOPE) {
    const char *op = ks_operator_text(&host->operators, host->operators.all.items[title].name);
    return op && means(match, op) && note_name(match, op);
  }
  const char *name = ks_title_text(view, (uint32_t)title);
  return (match->pattern ? ks_title_matches(&host->ranges, title, match->name, &match->scratch)
                         : means(match, name)) &&
         note_name(match, name);
}

typedef struct {
  const ks_range *ranges;
  const bool *titles;
} title_filter;

static bool has_title(void *context, size_t group, size_t range) {
  (void)group;
  const title_filter *filter = context;
  return filter->titles[filter->ranges[range].title];
}

static bool match_file(matcher *match, ks_job *job, const ks_view *view, ks_file_scope *own) {
  const ks_host *host = &view->model->host;
  const ks_operators *operators = &host->operators;
  ks_scope_kind kind = match->scope->kind;
  if (kind >= KS_MODULE_SCOPE)
    return (own->stacks = ks_stacks_match(
                kind == KS_CODE_SCOPE ? &host->code.stacks : &operators->modules.stacks, job,
                match->name, &match->scope->names)) != NULL;
  size_t count = kind == KS_RANGE_SCOPE ? host->ranges.titles.count : operators->all.count;
  KS_TRY(own->titles = ks_alloc(job, count, sizeof *own->titles));
  bool any = false;
  for (size_t i = 0; i < count; i++) {
    any |= own->titles[i] = wants_title(match, view, i);
    KS_TRY(ks_poll_step(job, i));
  }
  const ks_range_index *all = kind == KS_RANGE_SCOPE ? &host->all : &operators->index;
  return !any || ks_range_index_narrow(&own->index, job, all, has_title,
                                       &(title_filter){all->ranges, own->titles});
}

static bool has_autograd(const ks_model *model) {
  for (size_t i = 0; i < model->host.threads.all.count; i++) {
    if (ks_runs_autograd(model, i)) return true;
  }
  return false;
}

static const ks_scope *make(const ks_graph *graph, ks_scope_kind kind, matcher match) {
  ks_job *job = graph->job;
  ks_scope *scope = ks_alloc(job, 1, sizeof *scope);
  if (!scope || !(scope->files = ks_alloc(job, graph->file_count, sizeof *scope->files)))
    return NULL;
  scope->kind = kind;
  scope->names = ks_strings_make(job);
  match.scope = scope, match.scratch.job = job;
  for (size_t i = 0; i < graph->file_count; i++) {
    const ks_view *view = graph->files[i].view;
    if (!match_file(&match, job, view, &scope->files[i])) return NULL;
    scope->backward |= kind == KS_RANGE_SCOPE && means(&match, KS_BACKWARD_NAME) &&
                       has_autograd(view->model) && note_name(&match, KS_BACKWARD_NAME);
  }
  return ks_job_ok(job) ? scope : NULL;
}

const ks_scope *ks_scope_make(const ks_graph *graph, ks_scope_kind kind, const char *name,
                              bool pattern) {
  return make(graph, kind, (matcher){.name = name, .pattern = pattern});
}

const ks_scope *ks_scope_of_ranges(const ks_graph *graph, bool (*wants)(const char *name)) {
  return make(graph, KS_RANGE_SCOPE, (matcher){.wants = wants});
}

// As in_range has it: the main thread's ranges count for a thread that has none then, or that works
// while the main one waits.
static bool is_in_ranges(ks_scope_cursor *cursor, const ks_range_index *wanted) {
  const ks_host *host = &cursor->model->host;
  ks_interval held = cursor->least, *most = &cursor->most;
  uint32_t group = ks_range_group_of(host, cursor->thread),
           main = ks_main_thread_for(host, cursor->thread);
  if (ks_range_index_search(wanted, group, held, &cursor->hints, most) != KS_NO_INDEX) return true;
  return ks_range_index_search(wanted, main, held, &cursor->hints, most) != KS_NO_INDEX &&
         (ks_group_around(host, group) != KS_NO_INDEX ||
          ks_range_index_search(&host->all, group, held, &cursor->outer_hints, most) ==
              KS_NO_INDEX);
}

static ks_site_cursor *sites_of(ks_scope_cursor *cursor, const ks_scope *scope) {
  static const unsigned details[] = {
      [KS_RANGE_SCOPE] = KS_PHASES, [KS_MODULE_SCOPE] = KS_ORIGINS, [KS_CODE_SCOPE] = KS_CODE};
  if (cursor->sites.model != cursor->model)
    cursor->sites = ks_site_cursor_make(cursor->model, details[scope->kind]);
  return &cursor->sites;
}

static const ks_site_cursor *seek_site(ks_scope_cursor *cursor, const ks_scope *scope) {
  ks_site_cursor *sites = sites_of(cursor, scope);
  if (!sites->detail) return sites;
  ks_site_seek(sites, cursor->thread, cursor->least, cursor->taking_over);
  cursor->most = (ks_interval){KS_MIN(cursor->most.start, sites->most.start),
                               KS_MIN(cursor->most.end, sites->most.end)};
  return sites;
}

static bool is_in_backward(const ks_site_cursor *sites) {
  return sites->site.phase == KS_BACKWARD_TITLE || sites->site.range == KS_BACKWARD_TITLE;
}

static bool is_in_stacks(const ks_site_cursor *sites, const ks_scope *scope,
                         const ks_file_scope *own) {
  uint32_t stack = scope->kind == KS_CODE_SCOPE ? sites->site.code : sites->instances;
  return stack != KS_NO_INDEX && own->stacks[stack];
}

static bool is_inside(ks_scope_cursor *cursor, const ks_scope *scope, const ks_file_scope *own) {
  if (scope->kind == KS_RANGE_SCOPE)
    return is_in_ranges(cursor, &own->index) ||
           (scope->backward && is_in_backward(seek_site(cursor, scope)));
  if (scope->kind != KS_OPERATOR_SCOPE) return is_in_stacks(seek_site(cursor, scope), scope, own);
  return ks_range_index_search(&own->index, cursor->thread, cursor->least, &cursor->hints,
                               &cursor->most) != KS_NO_INDEX;
}

void ks_scope_search(ks_scope_cursor *cursor, const ks_scope *scope, const ks_graph *graph,
                     const ks_node *node, uint32_t thread, ks_interval held) {
  cursor->file = ks_file_of(graph, node);
  cursor->model = graph->files[cursor->file].view->model;
  cursor->thread = thread;
  cursor->taking_over = node->taking_over;
  cursor->least = held;
  cursor->most = (ks_interval){INT64_MAX, INT64_MAX};
  cursor->inside = is_inside(cursor, scope, &scope->files[cursor->file]);
}

typedef struct {
  const ks_scope *scope;
  ks_scope_cursor cursor;
} scope_test;

static bool was_captured_inside(const ks_model *model, const ks_operation *work,
                                const ks_file_scope *own) {
  const ks_operators *operators = &model->host.operators;
  uint32_t call = ks_origin_of(model, work).call;
  if (call != KS_NO_INDEX) call = ks_operator_call_as_made(operators, call);
  while (call != KS_NO_INDEX && !own->titles[operators->calls.all.items[call].title])
    call = ks_operator_caller(operators, call);
  return call != KS_NO_INDEX;
}

bool ks_is_launched_in(ks_scope_cursor *cursor, const ks_scope *scope, const ks_graph *graph,
                       const ks_node *node) {
  const ks_model *model = ks_view_of(graph, node)->model;
  const ks_operation *work = ks_node_operation(graph, node);
  const ks_file_scope *own = &scope->files[ks_file_of(graph, node)];
  const ks_api_call *call = ks_call_of(model, work);
  KS_TRY(scope->names.all.count);
  if (scope->kind >= KS_MODULE_SCOPE) {
    cursor->model = model;
    ks_site_seek_operation(sites_of(cursor, scope), work);
    return is_in_stacks(&cursor->sites, scope, own);
  }
  if (scope->kind == KS_OPERATOR_SCOPE && was_captured_inside(model, work, own)) return true;
  KS_TRY(call);
  ks_scope_seek(cursor, scope, graph, node, call->thread,
                (ks_interval){call->start, KS_MAX(call->end, call->start + 1)});
  return cursor->inside;
}

static bool is_launched_inside(void *context, const ks_graph *graph, const ks_node *node) {
  scope_test *test = context;
  return ks_is_launched_in(&test->cursor, test->scope, graph, node);
}

bool ks_narrow_to_scope(ks_choice *choice, const ks_graph *graph, const ks_scope *scope) {
  return ks_narrow_work(choice, graph, is_launched_inside, &(scope_test){.scope = scope});
}

int64_t ks_time_in_scope(ks_scope_cursor *cursor, const ks_scope *scope, const ks_graph *graph,
                         const ks_node *node, ks_interval time) {
  uint32_t thread = ks_node_call(graph, node)->thread;
  int64_t inside = 0;
  for (int64_t until; scope->names.all.count && time.start < time.end; time.start = until) {
    until = ks_scope_seek(cursor, scope, graph, node, thread,
                          (ks_interval){time.start, time.start + 1});
    inside += cursor->inside ? KS_MIN(until, time.end) - time.start : 0;
  }
  return inside;
}

static bool reaches_inside(void *context, const ks_graph *graph, const ks_node *node) {
  scope_test *test = context;
  return ks_time_in_scope(&test->cursor, test->scope, graph, node, ks_own_time(node)) > 0;
}

bool ks_narrow_host_to_scope(ks_choice *choice, const ks_graph *graph, const ks_scope *scope) {
  return ks_narrow_host(choice, graph, reaches_inside, &(scope_test){.scope = scope});
}
