// The collectives of NCCL, by any framework's name for them.
#pragma once

#include "util/text.h"

typedef enum {
  KS_UNNAMED_COLLECTIVE,
  KS_BARRIER,
  KS_ALL_REDUCE,
  KS_ALL_GATHER,
  KS_REDUCE_SCATTER,
  KS_ALL_TO_ALL,
  KS_BROADCAST,
  KS_SEND_RECV,
  KS_REDUCE_TO_ROOT,
  KS_GATHER,
  KS_SCATTER,
  KS_SEND,
  KS_RECV,
  KS_COLLECTIVE_KINDS
} ks_collective_kind;

typedef struct {
  const char *name;  // as NCCL's kernels spell it; NULL for KS_UNNAMED_COLLECTIVE
  enum {
    KS_UNKNOWN_TRAFFIC,
    KS_NO_PAYLOAD,
    KS_WHOLE_BUFFER,   // crosses the slowest link once
    KS_OTHERS_SHARES,  // all of it but the rank's own share does
    KS_SHARES_TWICE,
  } traffic;
  enum {
    KS_ALL_MEET,   // none ends before every rank of the group has arrived
    KS_ROOTED,     // a rank that only gives may be done before the others arrive
    KS_NEIGHBOURS  // only some ranks of the group take part
  } meeting;
  bool same_size;  // on every rank
} ks_collective_traits;

extern const ks_collective_traits ks_collectives[KS_COLLECTIVE_KINDS];

// From words such as "_allgather_base".
ks_collective_kind ks_collective_named(ks_slice words);

// NCCL's or RCCL's.
bool ks_is_nccl_kernel(const char *kernel);

// Only those tell: another's "reduce" may be any collective.
ks_collective_kind ks_collective_of_kernel(const char *kernel);

// What nccl-tests multiplies a bandwidth by for the bus bandwidth. NaN where `ranks` is needed and
// is KS_NULL.
double ks_bus_factor(ks_collective_kind kind, int64_t ranks);
