// The state of a sweep. Private to sweep.c and plain.c.
#pragma once

#include "model/owners/gaps.h"
#include "model/owners/ledger.h"

typedef struct {
  int64_t end, level;
  uint32_t owner;
  ks_work work;
} running;

typedef struct {
  int64_t count, level;
  int64_t running, owned;  // the time of the slot in hand in which any ran, and which was theirs
  int64_t rest;            // that did not divide, and goes to the next that is paid
} sharers;

typedef struct {
  int64_t key;  // plus 1
  uint32_t op, owner;
} recent_owner;

enum { RECENT_OWNERS = 2048 };

typedef struct {
  ks_job *job, *scratch;
  const ks_model *model;
  const ks_ledger *ledger;
  unsigned detail;  // the ledger's
  ks_account *account;
  ks_gap_splitter gaps;

  int64_t now;
  KS_VECTOR(running) heap;  // the first to end is at the top
  sharers sharers[KS_WORK_COUNT];
  const ks_stretch *stretch, *last_stretch;

  // Of the slot in hand.
  int64_t slot_end;
  int64_t sure_until;  // times from now up to this one need no clipping and no new slot
  ks_usage usage;
  bool begun;
  KS_VECTOR(ks_entry) entries;  // by owner
  KS_VECTOR(uint32_t) touched;  // those owners that have any

  ks_tally gap_times[KS_CAUSE_COUNT];
  int64_t crossing[KS_CAUSE_COUNT];  // of the gap in hand, while it goes on into the next slot

  ks_keys sites, owners;
  size_t site, site_moves;  // apart from the operator, which changes far more often than the rest
  recent_owner recent[RECENT_OWNERS];
} sweeper;

enum { UNTOUCHED = UINT32_MAX };

// The other causes have cures of their own, which fewer launches would not bring.
enum {
  LAUNCH_COSTS = 1 << KS_CAUSE_LAUNCH | 1 << KS_CAUSE_API | 1 << KS_CAUSE_OS | 1 << KS_CAUSE_HOST |
                 1 << KS_CAUSE_QUEUED | 1 << KS_CAUSE_UNKNOWN
};

// Of a type, or of a cause, at the site in hand.
static inline int64_t ks_owner_key(size_t site, uint32_t type, ks_cause cause, bool launch_bound) {
  uint64_t subject =
      2 * (type == KS_NO_INDEX ? (uint64_t)cause : KS_CAUSE_COUNT + (uint64_t)type) + launch_bound;
  return (int64_t)((uint64_t)site << 33 | subject);
}

// Among the recent ones.
static inline size_t ks_owner_place(int64_t key, uint32_t op) {
  return (size_t)((uint64_t)key + ((uint64_t)key >> 33) * 613 + (uint64_t)op * 37) % RECENT_OWNERS;
}

__attribute__((always_inline)) static inline ks_entry *touch(sweeper *at, uint32_t owner) {
  ks_entry *entry = &at->entries.items[owner];
  if (entry->slot == UNTOUCHED && !KS_PUSH(at->scratch, &at->touched, owner)) return NULL;
  entry->slot = (uint32_t)at->usage.step;
  return entry;
}

// Most kernels run alone, and are launched where the one before was. This takes those from
// `position` on, before `end`, as sweep.c would but twice as fast. Returns the first that it
// leaves. The operation before them ran alone, and there is one at `end`.
size_t ks_sweep_plain(sweeper *at, ks_gap_finder *finder, size_t position, size_t end);

// Whether that may serve such a ledger.
bool ks_may_sweep_plain(const sweeper *at);
