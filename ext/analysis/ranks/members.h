// One file's part in a job: its processes' GPUs, and their collectives. It outlives the model.
#pragma once

#include "model/collectives.h"
#include "query/owned.h"

// A process's GPU in one file, which is a rank or a part of one.
typedef struct {
  ks_lane lane;
  int64_t number;    // of its rank, as recorded; or KS_NULL
  ks_interval time;  // from its first operation to its last
  bool is_rank;      // it has more than next to no work, or takes part in collectives
  uint32_t rank;     // set by ks_ranks_identify; KS_NO_INDEX unless it is one
} ks_member;

// What collectives of one member share.
typedef struct {
  ks_collective_request request;
  const char *kernel_name;  // NULL where copies do the work
  const char *range;        // the innermost around the launch, where the selection splits by that
  int64_t stream;
  uint32_t member, kernel;  // the second is as ks_kernel_of gives it
  uint32_t step;            // where the selection splits by step; else 0
  uint32_t row;             // set by ks_ranks_compare: among the ranks' rows, or KS_NO_INDEX
} ks_arrival_form;

// One rank's part in a collective.
typedef struct {
  ks_interval time;
  uint32_t operation, form;
  uint32_t meeting;  // set by ks_pair_collectives; KS_NO_INDEX for a stray one
  bool selected;
  bool is_last;  // likewise: the others waited for it
} ks_arrival;

// The selected work of a member, or of one of its steps.
typedef struct {
  ks_usage usage;
  uint32_t member;
  int64_t kernel_ns;

  // Of its steps that are counted, where the selection leaves them whole. Else 0.
  int64_t steps, step_compute;
  double step_launches;
  int64_t turns;               // its steps, counted or not
  bool by_ranges, only_steps;  // which mark them; the usage is of nothing else
} ks_member_work;

typedef struct {
  const char *host;
  int64_t clock_start, world;
  bool is_merged;
  bool lost_much;  // of its GPU rows; known under KS_CALL_CHECKS
  KS_VECTOR(ks_member) members;
  KS_VECTOR(ks_arrival_form) forms;
  KS_VECTOR(ks_arrival) arrivals;  // selected or not, by start
  KS_VECTOR(ks_member_work) work;
} ks_file_ranks;

enum { KS_MEMBER_NEEDS = KS_GPUS | KS_COLLECTIVES };

// All but the work, in `keep`. `parts` are those of the selection that its forms tell apart.
bool ks_members_list(ks_file_ranks *file, ks_job *keep, const ks_view *view, unsigned parts);

// Then the work, while the file is visited. With KS_STEPS the view gives figures for a step too.
bool ks_members_measure(ks_file_ranks *file, ks_job *keep, const ks_view *view, unsigned parts);

static inline const ks_arrival_form *ks_form_of(const ks_file_ranks *file,
                                                const ks_arrival *arrival) {
  return &file->forms.items[arrival->form];
}
