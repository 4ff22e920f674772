// The summaries of a view. Each adds what is selected to summed groups, and adds no group where
// there is nothing.
#pragma once

#include "query/groups.h"
#include "query/view.h"

typedef bool ks_summary(ks_groups *groups, const ks_view *view);

// By kernel: `durations` in the launch call, `waits` in the queue, `kernels` and `kernel_ns`.
enum { KS_LAUNCH_SUMMARY = KS_CALL_CHECKS };
bool ks_summarize_launches(ks_groups *groups, const ks_view *view);

// What becomes of the time in which a launch overlaps earlier ones on its stream.
typedef enum {
  KS_IGNORE_OVERLAP,
  KS_SUM_OVERLAP,   // in `overlap`
  KS_DROP_OVERLAP,  // from the durations
} ks_overlap_rule;

typedef struct {
  unsigned parts;
  bool durations, timed;  // which to fill: `durations`, and `launches` in the order of their starts
  bool warmup_groups;     // a kernel whose launches are all warm-up has an empty group
  ks_overlap_rule overlap;
} ks_kernel_summary;

// By kernel, into groups that are not summed.
bool ks_summarize_kernels(ks_groups *groups, const ks_view *view, ks_kernel_summary summary);

// Gives each operation the number of its group, by kernel and `parts`. Copies have KS_NO_INDEX, as
// do launches that are left out for a reason that is not `ignored`.
bool ks_group_launches(ks_groups *groups, const ks_view *view, unsigned parts, unsigned ignored,
                       uint32_t *group_of);

// By function: `durations`. The first needs KS_CALLS, and the others KS_OTHER_CALLS.
ks_summary ks_summarize_calls, ks_summarize_os_calls, ks_summarize_mpi_calls;

// By direction and memory kinds: `durations`, `bytes` and `unsized`. Needs KS_COPIES.
bool ks_summarize_copies(ks_groups *groups, const ks_view *view);

// By name and domain: `durations` on the CPU, `self_ns`, and `kernels`, `kernel_ns`, `gpu_busy_ns`
// and `gpu_span_ns`, which are unknown where `unlinked` is set and they are all 0.
enum { KS_RANGE_SUMMARY = KS_LAUNCH_RANGES | KS_GPUS };
ks_summary ks_summarize_ranges;

// The first two of those, which need only KS_RANGES.
ks_summary ks_summarize_ranges_on_host;
