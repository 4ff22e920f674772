// Communication kernels by collective and size, with the wait for other ranks apart.
#pragma once

#include "analysis/ranks.h"
#include "names/collective.h"
#include "query/views.h"

typedef struct {
  ks_group_key part;  // its kernel counts only where the collective has no name
  const char *name, *nvtx;
  const ks_collective_kind *kind;  // or NULL
  int64_t bytes, ranks;            // or KS_NULL
  int64_t calls, total_ns;
  int64_t transfer_ns;  // KS_NULL unless every call pairs
  bool lacks_ranks;     // of its group, so that a wait for one of those counts as transfer
} ks_collective_time;

typedef KS_VECTOR(ks_collective_time) ks_collective_times;

// One rank's share of one communicator. The `operation` of each collective is among the file's
// `times`.
typedef struct {
  const char *communicator;  // "" where it is not recorded; NULL for what cannot be paired
  int64_t size;              // of the communicator, or KS_NULL
  ks_rank_record rank;
} ks_member;

typedef struct {
  ks_collective_times times;
  KS_VECTOR(ks_member) members;
} ks_file_collectives;

enum { KS_COLLECTIVE_NEEDS = KS_GPUS };

// In the trace's `keep` job. `parts` are some of the selection's.
bool ks_collectives_measure(ks_file_collectives *file, ks_trace *trace, const ks_view *view,
                            unsigned parts);

// Pairs the ranks of each communicator, and pools the files' times, the biggest first. The kernels
// must be labelled.
bool ks_collectives_pool(ks_collective_times *pooled, const ks_views *all,
                         ks_file_collectives *files, unsigned parts);

// KS_NULL where the transfer is.
static inline int64_t ks_collective_wait(const ks_collective_time *row) {
  return row->transfer_ns == KS_NULL ? KS_NULL : row->total_ns - row->transfer_ns;
}

// In GB/s: over the transfer where that is known, and else, as a lower bound, over the total. NaN
// where the size is not.
double ks_collective_bandwidth(const ks_collective_time *row);

static inline bool ks_bandwidth_is_bound(const ks_collective_time *row) {
  return row->transfer_ns == KS_NULL || row->lacks_ranks;
}

// A bandwidth as nccl-tests' bus bandwidth.
static inline double ks_collective_bus_bandwidth(const ks_collective_time *row) {
  return ks_collective_bandwidth(row) * ks_bus_factor(row->kind, row->ranks);
}
