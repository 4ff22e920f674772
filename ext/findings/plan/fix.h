// A fix is one change that a program's author can make. Each file in fixes/ holds one: what it
// touches in a recording, how that edits the graph, and how to make it in each language.
#pragma once

#include "findings/plan/ratios.h"
#include "findings/plan/survey.h"
#include "findings/rule.h"

// One fix, for one recording.
typedef struct ks_proposal {
  const ks_review *review;
  const ks_survey *survey;
  struct ks_proposal *all;  // by fix; the earlier ones have been found
  uint32_t ratios;          // a bit for each that it has used

  // Set by `find`. Times are totals, as the overview's.
  double stake;             // the time that it touches; 0 where it has nothing to change
  const char *objection;    // why it is not advised although it could be priced, or NULL
  const char *summary;      // one line: what it touches, and how long that takes
  const char *title, *how;  // where they are not the fix's own
  ks_time_choice whose;     // the time whose code the summary should name
  const char *place;        // to name where there is neither code nor a range, or NULL
  double *kernel_times;     // see ks_touch_kernel
  double *step_times;       // see ks_touch_copy
  ks_fix_set needs;         // what must be made with it
  bool may_be_partial;      // the program may allow only a part of it
  bool keeps_advice;  // that of its evidence, which says how to find the place, follows its own
  bool of_host;       // its gain is the host's time, which a profiler inflates

  // What only this fix takes toward 0, for a step or as a share. A later run with under half of it
  // has the fix. NaN where that cannot be told.
  double sign;
  void *own;

  ks_change changes[KS_OUTLOOKS];  // each made at its first need
} ks_proposal;

typedef struct {
  const char *title;
  const char *lacking;  // why there is nothing to change
  const char *kinds;    // of the findings that are evidence for it
  ks_evidence evidence;
  ks_wordings how;  // each fits a line

  bool (*find)(ks_proposal *proposal);
  // It may run beside that of another fix, so it changes only its own proposal.
  bool (*edit)(ks_proposal *proposal, ks_change *change, ks_outlook outlook);
} ks_fix;

extern const ks_fix ks_half_precision_fix, ks_fused_attention_fix, ks_fused_optimizer_fix,
    ks_load_ahead_fix, ks_prefetch_managed_fix, ks_pin_memory_fix, ks_reuse_memory_fix,
    ks_balance_ranks_fix, ks_fuse_fix, ks_graphs_fix, ks_no_sync_fix, ks_keep_on_gpu_fix,
    ks_overlap_copies_fix, ks_overlap_comm_fix, ks_fill_gpu_fix, ks_tune_kernel_fix,
    ks_host_code_fix;

#define KS_CATEGORY_EVIDENCE \
  { .columns = "category, share_pct, total_ns, calls, top_label", .table = "category_stats" }
#define KS_LIMIT_EVIDENCE                                                                         \
  {                                                                                               \
    .columns = "label, total_ns, pct_of_peak, bound, occupancy_pct, limiter, waves, grid, block", \
    .table = "speed_of_light", .ending = "LIMIT 10"                                               \
  }
#define KS_IDLE_EVIDENCE \
  { .columns = "*", .table = "gpu_idle", .timeline = true }
#define KS_COPY_EVIDENCE                                                                     \
  {                                                                                          \
    .columns = "operation, source_kind, destination_kind, calls, bytes, total_ns, gb_per_s", \
    .table = "memcpy_stats", .timeline = true                                                \
  }

#define KS_NEEDS_LOOP "the run has no loop"
#define KS_RESTS "the program sleeps or waits for requests"

static inline double ks_use_ratio(ks_proposal *proposal, ks_ratio_name name, ks_outlook outlook) {
  proposal->ratios |= 1U << name;
  return ks_ratios[name].of[outlook];
}

static inline bool ks_is_advised(const ks_proposal *proposal) {
  return proposal->stake > 0 && !proposal->objection;
}

static inline bool ks_of_framework(const ks_proposal *proposal) {
  return ks_is_framework(proposal->review->language);
}

// Makes `own` a zeroed block in the job.
#define KS_OWN(proposal, pointer) \
  ((proposal)->own = (pointer) = ks_alloc((proposal)->review->job, 1, sizeof *(pointer)))

// Adds some of a kernel's time to the stake.
bool ks_touch_kernel(ks_proposal *proposal, const ks_kernel_view *kernel, double time);

// Whether it touches most of the kernel's time.
bool ks_touches_kernel(const ks_proposal *proposal, const ks_kernel_view *kernel);

// The one of which it touches most, or NULL.
const ks_kernel_view *ks_most_touched(const ks_proposal *proposal, size_t *count);

// These two note the step in which the fix touches a copy, or that much of a pause.
bool ks_touch_copy(ks_proposal *proposal, const ks_weighed_node *copy);
bool ks_touch_pause(ks_proposal *proposal, const ks_pause *pause, double time);

// As ks_say_cost, with " (95 % in step 20)" where a few steps have most of what they noted.
const char *ks_say_uneven_cost(const ks_proposal *proposal, double total);

// A factor of 1 for each key; NULL where the job fails.
double *ks_unit_factors(const ks_graph *graph);

// A step with so few launches is too little for a graph, which then holds many steps.
static inline bool ks_has_tiny_steps(const ks_proposal *proposal) {
  return ks_per_step(proposal->review->overview, proposal->survey->launches) < 4;
}

// More time than this before a launch is the program's own work, and no cost of launching. Python,
// under a profiler, may take far longer to get from one layer of a model to the next.
static inline int64_t ks_longest_dispatch(const ks_proposal *proposal) {
  return ks_of_framework(proposal) && !ks_has_tiny_steps(proposal) ? 20 * KS_SHORTEST_PAUSE_NS
                                                                   : KS_SHORTEST_PAUSE_NS;
}

// Scales the host's time between its calls, but for pauses that are longer than that. The factor is
// above 0.
bool ks_scale_dispatch(ks_change *change, const ks_proposal *proposal, double factor);

// Those by which the host keeps a GPU waiting, outside MPI and allocations.
enum {
  KS_HOST_CAUSES = 1 << KS_CAUSE_HOST | 1 << KS_CAUSE_OS,
  KS_DISPATCH_CAUSES = KS_HOST_CAUSES | 1 << KS_CAUSE_LAUNCH | 1 << KS_CAUSE_API,
};
