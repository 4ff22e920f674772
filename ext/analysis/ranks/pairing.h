// Pairs the ranks' collectives, by group and time.
//
// Those that can be one collective are a channel: they have one group and one kind, and a send has
// its two ranks too. Each rank's series in a channel is aligned with the longest, which also shows
// how their clocks differ. What is left over pairs with whatever ends with it. So a stray
// collective costs only itself, and groups that the files do not name are told apart by time.
#pragma once

#include "analysis/ranks/identity.h"

// One collective, on all the ranks that it was found on.
typedef struct {
  int64_t transfer;  // what it took on the rank that did not wait
  int64_t waited;    // by all the others
  int64_t bytes;     // as any of them has it, where it is the same on all; else KS_NULL
  uint32_t count;
  bool is_share;  // of those bytes
  bool all_wait;  // none of its ranks can end before the last has arrived
} ks_meeting;

// Files of one set have collectives in common.
typedef struct {
  int64_t offset;  // to the first file's clock
  size_t set;      // the first file of it
} ks_file_clock;

typedef struct {
  ks_roster roster;
  KS_VECTOR(ks_meeting) meetings;
  ks_file_clock *clocks;  // by file
  size_t arrivals, strays;
} ks_pairing;

// Identifies the ranks, and sets each arrival's meeting.
bool ks_pair_collectives(ks_pairing *pairing, ks_job *job, ks_file_ranks *files, size_t file_count);

// NULL for a stray one.
static inline const ks_meeting *ks_meeting_of(const ks_pairing *pairing,
                                              const ks_arrival *arrival) {
  return arrival->meeting == KS_NO_INDEX ? NULL : &pairing->meetings.items[arrival->meeting];
}
