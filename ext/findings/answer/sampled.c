// What the samples of the GPU's counters and of the CPU show, where no finding that is shown says
// it already.
#include "findings/answer/answer.h"
#include "findings/sampled/bound.h"
#include "findings/sampled/host_code.h"

static bool is_shown(const ks_answer *answer, const char *words) {
  for (size_t i = 0; i < answer->shown_count; i++) {
    const ks_finding *own = answer->shown[i];
    bool is_whole = answer->document->for_page || (!own->title && own->fix != KS_MEASURE);
    if (is_whole && strstr(own->summary, words)) return true;
  }
  return false;
}

bool ks_answer_bound(ks_answer *answer) {
  const ks_overview *overview = answer->overview;
  const ks_kernel_view *kernel = overview->kernels.all.items;
  ks_activity activity = ks_limit_of(overview, kernel)->activity;
  if (!ks_bound_name(activity.bound)) return true;
  const char *verdict = ks_say_bound(overview->job, &activity);
  return verdict && (is_shown(answer, verdict) ||
                     ks_add_remark(answer->document, "bound", "Bound",
                                   ks_format(overview->job, "%s is the biggest kernel; %s.",
                                             kernel->label, verdict)));
}

bool ks_answer_host_code(ks_answer *answer) {
  const ks_overview *overview = answer->overview;
  double idle = overview->host_code.idle_time;
  if (!ks_knows_host_code(overview) || overview->has_device_clash ||
      !ks_matters_to_span(&answer->review, idle))
    return true;
  const char *functions = ks_say_host_code(overview);
  KS_TRY(functions);
  return is_shown(answer, functions) ||
         ks_add_remark(
             answer->document, "host_code", "CPU",
             ks_format(overview->job, "The GPU waits for the program's own code; %s.", functions));
}
