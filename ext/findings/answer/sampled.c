// What the samples of the GPU's counters and of the CPU show, where no finding that is shown says
// it already.
#include "findings/answer/answer.h"
#include "findings/sampled/bound.h"
#include "findings/sampled/host_code.h"

static bool is_shown(const ks_answer *answer, const char *kind, const ks_kernel_view *kernel) {
  for (size_t i = 0; i < answer->shown_count; i++) {
    if (strcmp(answer->shown[i]->kind, kind) == 0 && answer->shown[i]->kernel == kernel)
      return true;
  }
  return false;
}

bool ks_answer_bound(ks_answer *answer) {
  const ks_overview *overview = answer->overview;
  const ks_kernel_view *kernel = overview->kernels.all.items;
  ks_activity activity = ks_limit_of(overview, kernel)->activity;
  if (!ks_bound_name(activity.bound) || is_shown(answer, "hot_kernel", kernel)) return true;
  const char *verdict = ks_say_bound(overview->job, &activity);
  return verdict && ks_add_remark(answer->document, "bound", "Bound",
                                  ks_format(overview->job, "%s is the biggest kernel; %s.",
                                            kernel->label, verdict));
}

bool ks_answer_host_code(ks_answer *answer) {
  const ks_overview *overview = answer->overview;
  double idle = overview->host_code.idle_time;
  if (!ks_knows_host_code(overview) || overview->has_device_clash ||
      !ks_matters_to_span(&answer->review, idle) || is_shown(answer, "idle_host", NULL))
    return true;
  const char *functions = ks_say_host_code(overview);
  return functions &&
         ks_add_remark(
             answer->document, "host_code", "CPU",
             ks_format(overview->job, "The GPU waits for the program's own code; %s.", functions));
}
