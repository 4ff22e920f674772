#include "names/collective.h"

#include <math.h>
#include <string.h>

// The first whose name is part of the words is meant.
const ks_collective_traits ks_collectives[KS_COLLECTIVE_KINDS] = {
    [KS_BARRIER] = {"Barrier", KS_NO_PAYLOAD, KS_ALL_MEET, false},
    [KS_ALL_REDUCE] = {"AllReduce", KS_SHARES_TWICE, KS_ALL_MEET, true},
    [KS_ALL_GATHER] = {"AllGather", KS_OTHERS_SHARES, KS_ALL_MEET, true},
    [KS_REDUCE_SCATTER] = {"ReduceScatter", KS_OTHERS_SHARES, KS_ALL_MEET, true},
    [KS_ALL_TO_ALL] = {"AllToAll", KS_OTHERS_SHARES, KS_ALL_MEET, false},
    [KS_BROADCAST] = {"Broadcast", KS_WHOLE_BUFFER, KS_ROOTED, true},
    [KS_SEND_RECV] = {"SendRecv", KS_WHOLE_BUFFER, KS_NEIGHBOURS, false},
    [KS_REDUCE_TO_ROOT] = {"Reduce", KS_WHOLE_BUFFER, KS_ROOTED, true},
    [KS_GATHER] = {"Gather", KS_OTHERS_SHARES, KS_ROOTED, false},
    [KS_SCATTER] = {"Scatter", KS_OTHERS_SHARES, KS_ROOTED, false},
    [KS_SEND] = {"Send", KS_WHOLE_BUFFER, KS_NEIGHBOURS, true},
    [KS_RECV] = {"Recv", KS_WHOLE_BUFFER, KS_NEIGHBOURS, true},
};

ks_collective_kind ks_collective_named(ks_slice words) {
  char joined[128];
  size_t size = 0;
  for (size_t i = 0; i < words.size && !strchr("(<,", words.bytes[i]) && size + 1 < sizeof joined;
       i++) {
    if (words.bytes[i] != '_') joined[size++] = words.bytes[i];
  }
  joined[size] = '\0';
  // NCCL's older name for it.
  if (ks_contains_nocase(joined, "Bcast")) return KS_BROADCAST;
  for (ks_collective_kind kind = KS_BARRIER; kind < KS_COLLECTIVE_KINDS; kind++) {
    if (ks_contains_nocase(joined, ks_collectives[kind].name)) return kind;
  }
  return KS_UNNAMED_COLLECTIVE;
}

bool ks_is_nccl_kernel(const char *kernel) {
  const char *own = strstr(kernel, "ccl");
  return own && own > kernel && strchr("nr", own[-1]) && strstr(own, "Kernel");
}

ks_collective_kind ks_collective_of_kernel(const char *kernel) {
  if (!ks_is_nccl_kernel(kernel)) return KS_UNNAMED_COLLECTIVE;
  const char *own = strstr(kernel, "ccl");
  return ks_collective_named((ks_slice){own, strlen(own)});
}

double ks_bus_factor(ks_collective_kind kind, int64_t ranks) {
  const ks_collective_traits *own = &ks_collectives[kind];
  if (own->traffic <= KS_NO_PAYLOAD) return NAN;
  if (own->traffic == KS_WHOLE_BUFFER) return 1;
  if (ranks == KS_NULL) return NAN;
  return (own->traffic == KS_SHARES_TWICE ? 2 : 1) * (double)(ranks - 1) / (double)ranks;
}
