// A ledger's time, grouped by any of its dimensions.
#pragma once

#include "query/groups.h"
#include "query/owned.h"

// The first few are numbers in a group's key. The rest are its texts.
typedef enum {
  KS_BY_STAGE,
  KS_BY_STEP,
  KS_BY_DEVICE,
  KS_BY_FILE,
  KS_BY_ACTIVITY,
  KS_BY_CAUSE,
  KS_BY_CATEGORY,
  KS_BY_KERNEL,
  KS_BY_RANGE,
  KS_BY_PHASE,
  KS_BY_OP,
  KS_BY_MODULE,
  KS_BY_STEP_KIND,
  KS_BY_CODE,
  KS_BY_MODULE_PATH,
  KS_BY_CODE_PATH,
  KS_DIMENSION_COUNT
} ks_dimension;

// In that order.
#define KS_DIMENSION_NAMES                                                                   \
  "stage, step, device, file, activity, cause, category, kernel, range, phase, op, module, " \
  "step_kind, code, module_path, code_path"

// In the order of ks_work.
#define KS_ACTIVITY_NAMES "compute, communication, copy"

#define KS_BY(dimension) (1U << (dimension))

enum {
  KS_BY_MODULES = KS_BY(KS_BY_MODULE) | KS_BY(KS_BY_MODULE_PATH),
  KS_BY_ANY_CODE = KS_BY(KS_BY_CODE) | KS_BY(KS_BY_CODE_PATH),
};

// What the view needs for these dimensions, and the detail to ask of its ledger.
unsigned ks_time_needs(unsigned dimensions);
unsigned ks_time_detail(unsigned dimensions);

// Into summed groups: one duration, which is `gpu_busy_ns` and `idle_ns` together; `kernels` and
// `kernel_ns`; and `stepped_ns`, the part of it that is in steps, on GPUs with work worth counting.
bool ks_summarize_time(ks_groups *groups, const ks_view *view, const ks_ledger *ledger,
                       unsigned dimensions);

// The same with KS_BY_STAGE, which no one ledger tells. `job` is for their ledgers.
bool ks_summarize_stages(ks_groups *groups, ks_job *job, const ks_view *view, unsigned dimensions);

// A group's key has no place of its own for the stage.
static inline int64_t ks_stage_of_key(const ks_group_key *key) {
  return key->stream;
}

// A group's text for a dimension, or NULL where it has none. A kernel's is its name.
const char *ks_time_value(const ks_groups *groups, const ks_group *group, ks_dimension dimension);

#define KS_NO_RANGE "[no range]"
#define KS_NO_CODE "[no code]"
#define KS_NO_MODULE "[no module]"

// The same for people, as that.
const char *ks_time_item(const ks_groups *groups, const ks_group *group, ks_dimension dimension);

// The steps that an account's figures for a step are of: see ks_step_has_share. NULL where it has
// none of its own, or next to no work.
const ks_lane_steps *ks_counted_steps(const ks_view *view, const ks_account *account);
