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
  if (owners->runs_autograd[cursor->thread] && !cursor->taking_over &&
      !is_named_backward(cursor, inner.main))
    main_phase = around = KS_BACKWARD_TITLE;
  site->range = either(title_at(&host->all, inner.own), around);
  site->phase = host->threads.all.items[cursor->thread].takes_over ? either(main_phase, own_phase)
                                                                   : either(own_phase, main_phase);
}

static void find_operator(ks_site_cursor *cursor, ks_site *site) {
  const ks_operators *operators = &cursor->model->host.operators;
  const ks_range_index *modules = &operators->modules.index;
  ks_holder call = {0, ks_range_index_search(&operators->index, cursor->thread, cursor->least,
                                             &cursor->operators, &cursor->most)};
  ks_holder scope = {0, ks_range_index_search(modules, cursor->thread, cursor->least,
                                              &cursor->modules, &cursor->most)};
  if (call.position != KS_NO_INDEX)
    site->op = operators->all.items[title_at(&operators->index, call)].name;
  site->module = title_at(modules, scope);
}

void ks_site_search(ks_site_cursor *cursor, uint32_t thread, ks_interval held, bool taking_over) {
  ks_site site = ks_nowhere;
  cursor->thread = thread;
  cursor->taking_over = taking_over;
  cursor->least = held;
  cursor->most = (ks_interval){INT64_MAX, INT64_MAX};
  if (thread != KS_NO_INDEX && cursor->detail & KS_PHASES) find_ranges(cursor, &site);
  if (thread != KS_NO_INDEX && cursor->detail & KS_OPERATORS) find_operator(cursor, &site);
  cursor->moves += memcmp(&site, &cursor->site, sizeof site) != 0;
  cursor->site = site;
}
