// The ranks of a job: each process's GPU in each file, and who waited for whom.
#pragma once

#include "query/owned.h"

typedef struct {
  const char *name;
  ks_interval time;
  bool selected;
  uint32_t operation;
} ks_collective;

typedef struct {
  size_t file;
  ks_usage usage;
  int64_t kernel_ns;
  int64_t steps;                         // that those are of; 0 where they are not of steps
  bool lost_much;                        // of its file's GPU rows; known under KS_CALL_CHECKS
  KS_VECTOR(ks_collective) collectives;  // selected or not, by name and then by start

  // Set by ks_ranks_compare.
  int64_t pace;                   // its compute time: that of a step, where all ranks are of steps
  double vs_median_pct;           // of its compute time; NaN where the median is 0
  int64_t waited_ns, late_count;  // KS_NULL unless the collectives pair
  int64_t caused_ns;              // likewise: how long the others waited where it came last
  const char *straggler;          // how it holds the others up, or NULL
} ks_rank_record;

typedef KS_VECTOR(ks_rank_record) ks_rank_list;

// One file's ranks, in `keep`, from a view with KS_OPERATIONS and, for busy time, KS_COPIES.
// Where the selection splits by step they are of each step, in the steps' order.
bool ks_ranks_measure(ks_rank_list *ranks, ks_job *keep, const ks_view *view);

// Puts collectives that are in time order by name, as ks_ranks_measure does.
bool ks_rank_order_collectives(ks_job *job, ks_rank_record *rank);

// Why the ranks' n-th collectives are not one and the same, or NULL where they pair.
const char *ks_ranks_obstacle(const ks_rank_list *ranks);

// What the n-th took on the rank that arrived last, and so did not wait.
int64_t ks_ranks_transfer(const ks_rank_list *ranks, size_t n);

typedef struct {
  ks_rank_list all;      // the likeliest straggler first
  const char *unpaired;  // a warning that the collectives do not pair, or NULL
} ks_ranks;

// Pools each file's ranks, and compares them.
bool ks_ranks_compare(ks_ranks *ranks, ks_job *job, const ks_rank_list *files, size_t file_count);
