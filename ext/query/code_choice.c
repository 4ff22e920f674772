// What the arguments about code and modules keep.
#include "query/view.h"

// Also notes what ks_seen_check needs to explain an argument that selects nothing.
static bool choose(const ks_stacks *stacks, ks_job *job, const char *pattern, ks_job *keep,
                   ks_seen_stacks *seen, const bool **inside) {
  seen->any = stacks->all.count > 0;
  if (!pattern) return true;
  ks_strings matched = ks_strings_make(job);
  ks_text list = {.job = keep};
  KS_TRY(*inside = ks_stacks_match(stacks, job, pattern, &matched));
  seen->known = matched.all.count > 0;
  KS_TRY(seen->known || ks_stacks_list(stacks, job, pattern, &list));
  return !list.size || (seen->names = ks_text_finish(&list));
}

bool ks_choose_code(ks_view *view, ks_job *job, unsigned needs) {
  const ks_host *host = &view->model->host;
  ks_seen *seen = &view->launches.seen;
  return choose(&host->operators.modules.stacks, job, view->selection->in_module, seen->places.job,
                &seen->modules, &view->in_module) &&
         (!(needs & KS_FRAMES) || choose(&host->code.stacks, job, view->selection->in_code,
                                         seen->places.job, &seen->code, &view->in_code));
}
