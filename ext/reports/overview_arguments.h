// The arguments of the tables that stand on an overview.
#pragma once

#include "analysis/overview.h"
#include "reports/arguments.h"
#include "reports/profilers/path_argument.h"

#define KS_OVERVIEW_ARGUMENTS                                                                 \
  KS_WINDOW_ARGUMENTS,                                                                        \
      KS_ARGUMENT(                                                                            \
          "warmup", KS_INTEGER,                                                               \
          "For the rules about kernels, skip each kernel's first N launches in each process " \
          "and device."),                                                                     \
      KS_OVERVIEW_PART_ARGUMENTS, KS_NCU_ARGUMENT

#define KS_OVERVIEW_PART_ARGUMENTS                                                \
  KS_PROCESS_ARGUMENTS, KS_ARGUMENT("device", KS_INTEGER, "Keep only this GPU."), \
      KS_IN_RANGE_ARGUMENT, KS_RANGE_READING_ARGUMENTS, KS_CODE_ARGUMENTS,        \
      KS_STEADY_STEP_ARGUMENTS

#define KS_KERNEL_NAMES_ARGUMENT \
  KS_ARGUMENT(                   \
      "kernel_names", KS_TEXT,   \
      "List only these kernels: their full names, one a line. The rest of the page is of all.")

// Makes ready to load the overview of the files that `argument` names, as the query's other
// arguments ask.
static inline bool ks_prepare_overview(ks_query *query, const char *argument,
                                       ks_overview *overview) {
  overview->job = query->job;
  overview->profile = ks_argument_text(query, argument);
  KS_TRY(ks_read_selection(query, &overview->views.selection));
  ks_prefer_steady_steps(query, &overview->views.selection);
  overview->views.selection.steps.main_kind = true;
  return ks_read_profiles(query, argument, &overview->views.profiles) &&
         ks_read_ncu(query, "ncu", false, &overview->limits.ncu);
}
