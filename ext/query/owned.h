// The part of a file's ledger that a query selects.
//
// The window and the selected steps clip. pid and stream leave other work out altogether. in_range,
// nvtx, in_code, in_module, in_category and warmup keep the operations that they choose, and the
// gaps that those end.
#pragma once

#include "model/owners/gaps.h"
#include "model/owners/ledger.h"
#include "query/view.h"

typedef struct {
  // Of KS_GAP_CAUSES and KS_SITE_DETAIL, which the view needs too, and of the ledger's
  // own.
  unsigned detail;
  unsigned parts;  // KS_PID for each process's own account, KS_STEP for the steps as slots
  int64_t shortest_gap;
  ks_slots slots;  // if any, in place of the steps; all of ks_lane_window is then counted
} ks_ledger_request;

// The accounts are in the order of their lanes. It may have more detail than is asked for. The view
// has KS_GPUS. Only while the file is visited, and on one thread at a time.
bool ks_ledger_of(ks_ledger *ledger, ks_job *job, const ks_view *view, ks_ledger_request request);

// One for each account that has any time, or with `by_step` for each of its slots.
bool ks_usages_of(ks_usages *usages, ks_job *job, const ks_ledger *ledger, bool by_step);

// Both of those. `parts` are as in a request.
bool ks_usage_measure(ks_usages *usages, ks_job *job, const ks_view *view, unsigned parts);

// From the first to the last time of a lane that the selection keeps; steps between may be left
// out. `parts` are those that tell the lanes apart.
ks_interval ks_lane_window(const ks_view *view, ks_lane lane, unsigned parts);

bool ks_lane_keeps(const ks_view *view, ks_lane lane, unsigned parts, int64_t time);

// The selected part of one of an account's `gaps`.
static inline ks_interval ks_listed_gap(const ks_model *model, const ks_account *account,
                                        size_t number) {
  if (account->gap_parts.count) return account->gap_parts.items[number];
  return ks_clip(ks_gap_interval(model, account->gaps.items[number]), account->window);
}

static inline const ks_owner *ks_owner_of(const ks_account *account, const ks_entry *entry) {
  return &account->owners.items[entry->owner];
}
