#include "findings/sampled/bound.h"

#include <math.h>

static const struct {
  const char *name, *advice;
} bounds[] = {
    [KS_DRAM_BOUND] = {"DRAM bandwidth",
                       "Move fewer bytes: use a narrower data type, fuse it with its neighbours, "
                       "keep what it reuses in registers or shared memory, and have neighbouring "
                       "threads touch neighbouring addresses."},
    [KS_TENSOR_BOUND] = {"tensor cores",
                         "Tuning has little left to give: use a narrower data type, or do less "
                         "work, such as on padding."},
    [KS_ISSUE_BOUND] = {"instruction issue",
                        "Run fewer instructions: use tensor cores or half precision where they "
                        "apply, wider loads, and less index arithmetic and branching."},
    [KS_EVENLY_BOUND] = {"DRAM and compute",
                         "Only less of both will help: a narrower data type lowers the two."},
    [KS_FEW_SMS] = {"idle SMs",
                    "Give it more blocks, or blocks of more equal length, or run other work "
                    "beside it on another stream."},
    [KS_NOTHING_NEAR_PEAK] = {NULL, NULL},
};

const char *ks_bound_name(ks_sampled_bound bound) {
  return bounds[bound].name;
}

const char *ks_say_bound(ks_job *job, const ks_activity *at) {
  ks_text text = {.job = job};
  ks_short_text dram = ks_say_percent(at->dram, 100),
                compute = ks_say_percent(fmax(at->issue, at->tensor), 100);
  // A unit that is not sampled, as a cache, may be busier still.
  const char *likely =
      fmax(at->dram, fmax(at->issue, at->tensor)) < KS_SATURATED_PCT ? "most likely " : "";
  if (at->bound == KS_FEW_SMS) {
    ks_text_printf(&text, "it keeps only %s of the SMs active", KS_PERCENT(at->sms, 100));
  } else if (at->bound == KS_NOTHING_NEAR_PEAK) {
    ks_text_printf(&text, "it is near the peak of neither DRAM (%s) nor compute (%s)", dram.text,
                   compute.text);
  } else if (at->bound == KS_EVENLY_BOUND) {
    ks_text_printf(&text, "it is %sbound by both DRAM and compute, at %s and %s of their peaks",
                   likely, dram.text, compute.text);
  } else {
    ks_text_printf(&text, "it is %sbound by %s, at %s of the peak", likely, bounds[at->bound].name,
                   at->bound == KS_DRAM_BOUND ? dram.text : compute.text);
  }
  ks_text_printf(&text, " in %" PRId64 " samples", at->samples);
  return ks_text_finish(&text);
}

const char *ks_bound_advice(ks_sampled_bound bound) {
  return bounds[bound].advice;
}

bool ks_bears_out_name(const ks_kernel_limit *limit, const ks_kernel_view *kernel) {
  return limit->activity.bound == (ks_has_hidden_size(kernel) && !strstr(kernel->name, "gemv")
                                       ? KS_ISSUE_BOUND
                                       : KS_DRAM_BOUND);
}
