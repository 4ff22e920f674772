#include "analysis/operators/allocations.h"

// As a call of no length. One whose thread is not known is put on its process's main thread.
static bool as_call(const ks_host *host, const ks_allocation *allocation, ks_api_call *call) {
  uint32_t thread = allocation->thread;
  size_t process;
  if (thread == KS_NO_INDEX && host->scope != KS_THREAD_SCOPE &&
      ks_keys_find(&host->threads.processes, &host->allocations.pools.items[allocation->pool].pid,
                   &process))
    thread = ks_main_thread(host, process);
  *call = (ks_api_call){allocation->time, allocation->time, 0, 0, thread, false};
  return thread != KS_NO_INDEX;
}

bool ks_allocation_is_selected(ks_allocation_reader *reader, const ks_allocation *allocation) {
  const ks_view *view = reader->view;
  const ks_selection *selection = view->selection;
  const ks_memory_pool *pool = &view->model->host.allocations.pools.items[allocation->pool];
  ks_api_call call;
  if (ks_selects_part(selection)) {
    KS_TRY(ks_seen_note(reader->seen, allocation->time, pool->pid, pool->device, KS_NULL) &&
           ks_selects(selection, allocation->time, pool->pid, pool->device, KS_NULL) &&
           (!ks_selects_ranges(selection) || (as_call(&view->model->host, allocation, &call) &&
                                              ks_ranges_keep(view, &reader->cursor, &call))));
  }
  return !view->steps || ks_steps_keep(view, pool->pid, allocation->time, &reader->step);
}

const char *ks_allocation_range(ks_allocation_reader *reader, const ks_allocation *allocation) {
  const ks_host *host = &reader->view->model->host;
  ks_api_call call;
  if (!as_call(host, allocation, &call)) return NULL;
  int64_t name = ks_range_around(reader->view, &reader->cursor, &call);
  return name == KS_NULL ? NULL : ks_strings_at(&host->ranges.names, (size_t)name);
}

const char *ks_allocation_code(ks_allocation_reader *reader, const ks_allocation *allocation) {
  const ks_host *host = &reader->view->model->host;
  ks_api_call call;
  if (!as_call(host, allocation, &call)) return NULL;
  return ks_stack_name(&host->code.stacks,
                       ks_code_of_call(&host->code, call.thread, call.start, &reader->code));
}

static bool only_allocates(const char *op) {
  return sqlite3_strglob("aten::*empty*", op) == 0 || sqlite3_strglob("aten::resize_*", op) == 0;
}

const char *ks_allocation_operator(ks_allocation_reader *reader, const ks_allocation *allocation) {
  enum { MOST_SKIPPED = 4 };
  const ks_operators *operators = &reader->view->model->host.operators;
  const ks_range_index *index = &operators->index;
  ks_interval moment = {allocation->time, allocation->time};
  uint32_t at = ks_range_index_inner(index, allocation->thread, moment, &reader->operators);
  const char *op = NULL;
  for (int skipped = 0; at != KS_NO_INDEX && skipped <= MOST_SKIPPED; skipped++) {
    if (!only_allocates(op = ks_operator_call_name(operators, ks_range_index_at(index, at)))) break;
    at = ks_range_index_outer(index, allocation->thread, at, moment.end);
  }
  return op;
}
