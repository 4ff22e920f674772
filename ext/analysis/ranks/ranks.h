// The ranks of a job, and who waited for whom. The folder answers that once, for every table:
//
//   members.c           lists each file's GPUs, their work and their collectives
//   identity.c          says which of those are one rank
//   pairing.c           says which collectives are one, with alignment.c
//   ranks.c             sums each rank's work and waits, and names the one that is late
//   one_job.c           refuses two runs that are given as one job
//   collective_times.c  sums the collectives by kind and size
//   limiting.c          chooses the files that stand for a job in a replay
//
// To price a fix, take an overview's ks_ranks: `late` is the rank that the others wait for, and
// ks_communication_times divides their time in collectives. The edits are in path/changes/change.h:
// ks_remove_lateness for each of the late rank's `places`, and ks_move_aside for the collectives.
#pragma once

#include "analysis/ranks/pairing.h"

// A rank, or where the selection splits by step one of its steps.
typedef struct {
  size_t rank;                    // as ks_member has it
  const ks_member_place *places;  // its members, in time order
  size_t place_count;
  size_t file;  // the first of those, as is the lane of `usage`
  int64_t number;
  const char *host;

  // Summed over its files.
  ks_usage usage;
  int64_t kernel_ns;
  int64_t steps, step_compute;  // as in ks_member_work

  int64_t pace;          // its compute time: that of a step, where the ranks are compared by those
  double vs_median_pct;  // of that; NaN where the median is 0

  // Of its collectives that are selected. The others are KS_NULL where none of them pairs.
  int64_t collectives;
  int64_t waited_ns, late_count;
  int64_t wait_pace;  // the first, for a step where `pace` is
  int64_t caused_ns;  // how long the others waited where it came last

  const char *straggler;  // how it holds the others up, or NULL
  size_t partners;        // of a straggler: the ranks that it holds up
} ks_rank_row;

typedef KS_VECTOR(ks_rank_row) ks_rank_list;

typedef struct {
  ks_pairing pairing;
  ks_rank_list all;         // by step, and then the likeliest straggler first
  const ks_rank_row *late;  // the first of them if it is a straggler; else NULL
  bool by_step;             // their pace is that of a step
  const char *unpaired;     // a warning that many collectives do not pair, or NULL
} ks_ranks;

// Pairs the files' collectives, pools their work by rank, and compares the ranks.
bool ks_ranks_compare(ks_ranks *ranks, ks_job *job, ks_file_ranks *files, size_t file_count);

// Whether a process's GPU in a file is this rank's.
bool ks_rank_has(const ks_ranks *ranks, const ks_rank_row *rank, size_t file, ks_lane lane);

// The selected time in collectives, of one rank on average: for a step where `by_step`, else in
// all.
typedef struct {
  double exposed;   // with no compute beside it
  double hidden;    // the rest
  double waiting;   // for other ranks, exposed or hidden; NaN where no collective pairs
  double for_late;  // what each of the late rank's partners waits for it; 0 where none is late
} ks_communication_time;

ks_communication_time ks_communication_times(const ks_ranks *ranks);
