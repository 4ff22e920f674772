// Chooses the files that stand for a job that is too big to replay whole.
//
// A replay cannot shorten a wait for a rank that it lacks. So beginning with the slowest file, each
// brings along those that it waits for: the rest of its pipeline and of its tensor-parallel group.
#pragma once

#include "analysis/ranks/pairing.h"

typedef struct {
  double bytes;
  double pace;  // the higher, the likelier it is that other ranks wait for it
  bool chosen;  // the result
} ks_file_weight;

// Chooses at least one, and else no more than `most_bytes`.
bool ks_choose_limiting_files(ks_job *job, const ks_pairing *pairing, ks_file_weight *files,
                              double most_bytes);
