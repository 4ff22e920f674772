// The arguments that the profile tables share, and what they come to.
#pragma once

#include "model/profiles.h"
#include "query/selection.h"
#include "stats/quantile.h"
#include "table/table.h"

#define KS_PROFILE_ARGUMENT                                                                   \
  KS_ARGUMENT("profile", KS_TEXT,                                                             \
              "An attached database, a file, a folder, a glob, or a JSON array of those. By " \
              "default, the only attached profile.")

#define KS_KERNEL_ARGUMENT \
  KS_REQUIRED(             \
      "kernel", KS_TEXT,   \
      "A kernel's name or label, any substring of one in either case, or its StringIds id.")

#define KS_WINDOW_ARGUMENTS                                                     \
  KS_ARGUMENT("from_time", KS_TIME, "Keep what starts at or after this time."), \
      KS_ARGUMENT("to_time", KS_TIME, "Keep what starts before this time.")

#define KS_PROCESS_ARGUMENTS                                      \
  KS_ARGUMENT("file", KS_TEXT, "Keep only this file of a glob."), \
      KS_ARGUMENT("pid", KS_INTEGER, "Keep only this process.")

#define KS_PLACE_ARGUMENTS                                                        \
  KS_PROCESS_ARGUMENTS, KS_ARGUMENT("device", KS_INTEGER, "Keep only this GPU."), \
      KS_ARGUMENT("stream", KS_INTEGER, "Keep only this stream.")

#define KS_CODE_ARGUMENTS                                                                          \
  KS_ARGUMENT("in_code", KS_TEXT,                                                                  \
              "Keep what was launched inside a function or file of this name or GLOB pattern, at " \
              "any depth."),                                                                       \
      KS_ARGUMENT("in_module", KS_TEXT,                                                            \
                  "Keep what was launched inside a module of this class, or one module such as "   \
                  "Linear_3."),                                                                    \
      KS_CAPTURE_ARGUMENT

#define KS_CAPTURE_ARGUMENT                                                                    \
  KS_ARGUMENT("capture", KS_TEXT,                                                              \
              "A profile in which the graphs were captured. Their kernels get its operators, " \
              "shapes, modules and code.")

#define KS_IN_RANGE_ARGUMENT \
  KS_ARGUMENT(               \
      "in_range", KS_TEXT,   \
      "Keep what was launched inside an NVTX range of this name or GLOB pattern, at any depth.")

#define KS_RANGE_READING_ARGUMENTS                                                               \
  KS_CHOICES("nvtx_scope", KS_NVTX_SCOPES,                                                       \
             "Whose ranges hold a launch: its thread's, every thread's, or (auto) its thread's " \
             "and else the main thread's."),                                                     \
      KS_CHOICES(                                                                                \
          "nvtx_names", KS_RANGE_NAMINGS,                                                        \
          "raw keeps the counters in range names, such as op_id = 7; folded pools numbered "     \
          "names, as step #, and is the default in tables whose steps default to steady.")

#define KS_RANGE_ARGUMENTS                                                           \
  KS_IN_RANGE_ARGUMENT,                                                              \
      KS_ARGUMENT("nvtx", KS_TEXT, "Keep only what has this innermost NVTX range."), \
      KS_RANGE_READING_ARGUMENTS, KS_CODE_ARGUMENTS

#define KS_NAME_KIND_ARGUMENT \
  KS_CHOICES("name_kind", KS_NAME_KINDS, "The name that kernels are grouped by.")

#define KS_GRAPHS_ARGUMENT                                                                       \
  KS_ARGUMENT("graphs", KS_FLAG,                                                                 \
              "1 (default) counts a CUDA graph traced as a whole as a kernel; 0 leaves it out, " \
              "as nsys does.")

#define KS_WARMUP_ARGUMENT                                                                      \
  KS_ARGUMENT("warmup", KS_INTEGER,                                                             \
              "Skip each kernel's first N launches in each process and device, counted before " \
              "other arguments apply.")

#define KS_STEP_BY_ARGUMENT       \
  KS_ARGUMENT("step_by", KS_TEXT, \
              "What marks steps: auto (default), kernels, or a range's name or GLOB pattern.")
#define KS_STAGE_ARGUMENT          \
  KS_ARGUMENT("stage", KS_INTEGER, \
              "Keep only this stage of run_stages. The steps are then its loop's.")
#define KS_STEP_ARGUMENTS                                                                     \
  KS_ARGUMENT("steps", KS_TEXT,                                                               \
              "Keep these steps: all (default; the whole file), steady (slow ones too), the " \
              "steady ones of a kind such as decode, a number, or a span such as 3-9."),      \
      KS_STEP_BY_ARGUMENT, KS_STAGE_ARGUMENT

// Of the tables that conclude.
#define KS_STEADY_STEP_ARGUMENTS                                                                  \
  KS_ARGUMENT("steps", KS_TEXT,                                                                   \
              "Keep these steps: all, steady (slow ones too), those of a kind, a number or 3-9. " \
              "By default steady, if there are steps and no window or range is given."),          \
      KS_STEP_BY_ARGUMENT, KS_STAGE_ARGUMENT

#define KS_CATEGORY_ARGUMENT          \
  KS_ARGUMENT("in_category", KS_TEXT, \
              "Keep the kernels of this category, or of a comma list of them.")

// All that choose and name launches.
#define KS_LAUNCH_ARGUMENTS                                                        \
  KS_WINDOW_ARGUMENTS, KS_WARMUP_ARGUMENT, KS_PLACE_ARGUMENTS, KS_RANGE_ARGUMENTS, \
      KS_NAME_KIND_ARGUMENT, KS_GRAPHS_ARGUMENT, KS_STEP_ARGUMENTS, KS_CATEGORY_ARGUMENT

// `parts` is some of KS_SPLIT_NAMES.
#define KS_SPLIT_BY(parts) \
  KS_ARGUMENT("split_by", KS_TEXT, "Gives separate rows by a comma list of: " parts ".")
#define KS_SPLIT_ARGUMENT KS_SPLIT_BY(KS_SPLIT_NAMES)

#define KS_SPLIT_BY_STEP KS_ARGUMENT("split_by", KS_TEXT, "'step' tells the steps apart.")

#define KS_TWO_RUN_ARGUMENTS                                                    \
  KS_REQUIRED("before_profile", KS_TEXT,                                        \
              "The earlier run: an attached database, a file path or a glob."), \
      KS_REQUIRED("after_profile", KS_TEXT, "The later run, given like before_profile.")
#define KS_MIN_CHANGE_ARGUMENT \
  KS_ARGUMENT("min_change_pct", KS_NUMBER, "The smallest change that counts; by default 5.")

#define KS_METHOD_ARGUMENT \
  KS_CHOICES("method", KS_METHOD_NAMES, "How a percentile is taken, as in percentile().")

// Reads whichever of the arguments above the table has.
bool ks_read_selection(ks_query *query, ks_selection *selection);

// The same, for a table that can be split only by some `parts`, a comma list.
bool ks_read_selection_by(ks_query *query, const char *parts, ks_selection *selection);

// For a table that concludes: looks at the steady steps, and folds range names, unless told
// otherwise.
void ks_prefer_steady_steps(const ks_query *query, ks_selection *selection);

// The files of the argument of this name, narrowed by `file`.
bool ks_read_profiles(ks_query *query, const char *argument, ks_profiles *profiles);

// For ks_kernels_match: the `kernel` argument's text, or NULL where it is an id.
const char *ks_read_kernel(const ks_query *query);

static inline ks_method ks_read_method(const ks_query *query) {
  return (ks_method)ks_argument_choice(query, "method");
}
