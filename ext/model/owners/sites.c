#include "model/owners/sites.h"

// Where an interval lies among the ranges of a thread, and of the main one where those count.
typedef struct {
  ks_holder own, main;
} holders;

static holders search(ks_site_cursor *cursor, const ks_range_index *index, ks_hints *hints,
                      uint32_t main) {
  const ks_host *host = &cursor->model->host;
  uint32_t group = ks_range_group_of(host, cursor->thread);
  return (holders){
      {group, ks_range_index_search(index, group, cursor->least, hints, &cursor->most)},
      {main, ks_range_index_search(index, main, cursor->least, hints, &cursor->most)}};
}

static uint32_t title_at(const ks_range_index *index, ks_holder holder) {
  uint32_t range = ks_range_index_at(index, holder.position);
  return range == KS_NO_INDEX ? KS_NO_INDEX : index->ranges[range].title;
}

static uint32_t either(uint32_t first, uint32_t second) {
  return first == KS_NO_INDEX ? second : first;
}

// So deep a nest is not searched further, or ranges that never close would take quadratic time.
enum { MOST_RANGES_READ = 32 };

static bool is_named_backward(const ks_site_cursor *cursor, ks_holder holder) {
  const ks_range_index *all = &cursor->model->host.all;
  for (int depth = 0; holder.position != KS_NO_INDEX && depth < MOST_RANGES_READ; depth++) {
    if (cursor->model->owners->names_backward[title_at(all, holder)]) return true;
    holder.position = ks_range_index_outer(all, holder.group, holder.position, cursor->least.end);
  }
  return false;
}

static void find_ranges(ks_site_cursor *cursor, ks_site *site) {
  const ks_host *host = &cursor->model->host;
  const ks_owners *owners = cursor->model->owners;
  uint32_t main = ks_main_thread_for(host, cursor->thread);
  holders inner = search(cursor, &host->all, &cursor->ranges, main),
          outer = search(cursor, &owners->phases, &cursor->phases, main);
  uint32_t own_phase = title_at(&owners->phases, outer.own),
           main_phase = title_at(&owners->phases, outer.main),
           around = title_at(&host->all, inner.main);
  if (ks_runs_autograd(cursor->model, cursor->thread) && !cursor->taking_over &&
      !is_named_backward(cursor, inner.main))
    main_phase = around = KS_BACKWARD_TITLE;
  site->range = either(title_at(&host->all, inner.own), around);
  site->phase = host->threads.all.items[cursor->thread].takes_over ? either(main_phase, own_phase)
                                                                   : either(own_phase, main_phase);
}

unsigned ks_useful_detail(const ks_model *model, unsigned detail) {
  const ks_host *host = &model->host;
  if (!host->operators.calls.all.count && !ks_has_modules(&host->operators.modules) &&
      !model->origins)
    detail &= ~(unsigned)KS_ORIGINS;
  return ks_has_code(&host->code) ? detail : detail & ~(unsigned)KS_FRAMES;
}

static void find_operator(ks_site_cursor *cursor) {
  const ks_operators *operators = &cursor->model->host.operators;
  cursor->op_call = ks_range_index_at(
      &operators->index, ks_range_index_search(&operators->index, cursor->thread, cursor->least,
                                               &cursor->operators, &cursor->most));
  cursor->instances =
      ks_stack_line_at(&operators->modules.line, cursor->thread, cursor->least.start,
                       &cursor->module_hint, &cursor->most.start);
}

// A thread that works for the main one, as autograd's does, is where that one is unless it knows
// better.
static uint32_t find_code(ks_site_cursor *cursor) {
  const ks_host *host = &cursor->model->host;
  uint32_t code = ks_code_at(&host->code, cursor->thread, cursor->least.start, &cursor->code_hints,
                             &cursor->most.start, &cursor->evidence);
  if (code != KS_NO_INDEX || !host->threads.all.items[cursor->thread].takes_over) return code;
  return ks_code_at(&host->code, ks_main_thread_for(host, cursor->thread), cursor->least.start,
                    &cursor->main_code_hints, &cursor->most.start, &cursor->evidence);
}

__attribute__((always_inline)) static inline void move_to(ks_site_cursor *cursor, ks_site site) {
  const ks_operators *operators = &cursor->model->host.operators;
  if (cursor->op_call != KS_NO_INDEX)
    site.op = operators->all.items[operators->calls.all.items[cursor->op_call].title].name;
  site.module = ks_stack_pooled(&operators->modules.stacks, cursor->instances);
  const ks_site *last = &cursor->site;
  cursor->moves += ((site.range ^ last->range) | (site.phase ^ last->phase) |
                    (site.module ^ last->module) | (site.code ^ last->code)) != 0;
  cursor->site = site;
}

void ks_site_search(ks_site_cursor *cursor, uint32_t thread, int64_t start, int64_t end,
                    bool taking_over) {
  const ks_interval held = {start, end};
  ks_site site = ks_nowhere;
  bool same_ranges = cursor->thread == thread && cursor->taking_over == taking_over &&
                     held.start >= cursor->ranges_least.start &&
                     held.end >= cursor->ranges_least.end &&
                     held.start <= cursor->ranges_most.start && held.end <= cursor->ranges_most.end;
  cursor->thread = thread;
  cursor->taking_over = taking_over;
  cursor->least = held;
  cursor->most = (ks_interval){INT64_MAX, INT64_MAX};
  cursor->op_call = cursor->instances = KS_NO_INDEX;
  cursor->evidence = KS_UNSEEN;
  if (same_ranges) {
    site.range = cursor->site.range, site.phase = cursor->site.phase;
    cursor->most = cursor->ranges_most;
  } else {
    if (thread != KS_NO_INDEX && cursor->detail & KS_PHASES) find_ranges(cursor, &site);
    cursor->ranges_least = held, cursor->ranges_most = cursor->most;
  }
  if (thread != KS_NO_INDEX && cursor->detail & KS_ORIGINS) find_operator(cursor);
  if (thread != KS_NO_INDEX && cursor->detail & KS_FRAMES) site.code = find_code(cursor);
  move_to(cursor, site);
}

static uint32_t code_of_launch(const ks_site_cursor *cursor, const ks_operation *operation) {
  const ks_type_code *types = cursor->model->host.code.of_type;
  ks_type_code own =
      operation && types ? types[operation->type] : (ks_type_code){KS_NO_INDEX, false};
  bool holds =
      cursor->evidence == KS_TRACED || (cursor->evidence == KS_SEEN_IN_CALL && !own.is_named);
  return holds ? cursor->site.code : own.stack;
}

void ks_site_refine(ks_site_cursor *cursor, const ks_operation *operation) {
  ks_work_origin origin = operation && cursor->detail & KS_ORIGINS
                              ? ks_origin_of(cursor->model, operation)
                              : ks_no_origin;
  ks_site site = cursor->site;
  if (cursor->detail & KS_FRAMES)
    site.code = either(origin.code, code_of_launch(cursor, operation));
  if (site.code == cursor->site.code && origin.call == KS_NO_INDEX && origin.module == KS_NO_INDEX)
    return;
  cursor->op_call = either(origin.call, cursor->op_call);
  cursor->instances = either(origin.module, cursor->instances);
  cursor->least.start = INT64_MAX;  // it holds for nothing else
  move_to(cursor, site);
}
