// Splits a gap wherever the launching thread enters or leaves a call or a site, and where the
// launch that ends the gap returns: from there on the work was queued.
#pragma once

#include "model/owners/sites.h"

// Where one thread is among a layer's calls.
typedef struct {
  const ks_api_call *call;  // the first that ends after `since`, or NULL
  ks_interval time;         // its own; both INT64_MAX where there is none
  int64_t since;
  uint32_t thread;
  uint32_t run_end;  // of the run that has that call
  ks_hints runs, calls;
} ks_layer_cursor;

// For one thread. The model has KS_GAP_CAUSES, and the parts that `detail` names.
typedef struct {
  ks_site_cursor sites;  // at the piece in hand
  ks_interval piece;
  ks_cause cause;
  const ks_api_call
      *call;  // that the piece lies in, or NULL; the next is then the layer that has it
  size_t layer;

  // Private.
  const ks_operation *after;
  const ks_api_call *launch;
  bool taking_over;
  int64_t launched, end;  // up to the first, the thread is followed
  ks_cause rest;
  ks_layer_cursor layers[KS_CALL_LAYERS];
} ks_gap_splitter;

void ks_gap_splitter_init(ks_gap_splitter *splitter, const ks_model *model, unsigned detail);

// Work that was launched between the gap's two operations may have filled most of it.
bool ks_gap_may_hide_work(const ks_model *model, ks_gap gap, const ks_api_call *launch);

// Starts on the part of a gap that is `within`.
__attribute__((always_inline)) static inline void ks_gap_split(ks_gap_splitter *splitter,
                                                               ks_gap gap, ks_interval within) {
  const ks_model *model = splitter->sites.model;
  const ks_operation *after = splitter->after = &model->operations.items[gap.after];
  const ks_operation_type *type = ks_type_of(model, after);
  const ks_api_call *launch = splitter->launch = ks_call_of(model, after);
  splitter->piece.end = splitter->launched = within.start;
  splitter->end = within.end;
  if (!launch) {
    splitter->rest = ks_is_migration(type) ? KS_CAUSE_MIGRATION : KS_CAUSE_UNKNOWN;
  } else if (type->off_clock ||
             (model->doubts.lost.count && ks_gap_may_hide_work(model, gap, launch))) {
    splitter->rest = KS_CAUSE_UNKNOWN;
  } else {
    splitter->rest = KS_CAUSE_QUEUED;
    if (launch->end <= within.start) return;
    const ks_api_call *previous = ks_call_of(model, &model->operations.items[gap.before]);
    splitter->launched = KS_MIN(launch->end, within.end);
    splitter->taking_over = !previous || previous->thread != launch->thread;
  }
}

void ks_layer_seek(ks_layer_cursor *cursor, const ks_call_layer *layer, uint32_t thread,
                   int64_t time);

// Whether the rest of the gap is one piece.
static inline bool ks_gap_is_whole(const ks_gap_splitter *at) {
  return at->piece.end >= at->launched;
}

// Moves to the next piece, if there is one.
__attribute__((always_inline)) static inline bool ks_gap_next(ks_gap_splitter *at) {
  int64_t now = at->piece.start = at->piece.end;
  KS_TRY(now < at->end);
  at->call = NULL;
  if (ks_gap_is_whole(at)) {
    ks_site_seek_operation(&at->sites, at->after);
    at->cause = at->rest;
    at->piece.end = at->end;
    return true;
  }
  const ks_owners *owners = at->sites.model->owners;
  uint32_t thread = at->launch->thread;
  ks_site_seek(&at->sites, thread, (ks_interval){now, now + 1}, at->taking_over);
  int64_t until = KS_MIN(at->launched, ks_site_end(&at->sites));
  at->cause = KS_CAUSE_HOST;
  for (size_t i = 0; i < owners->layer_count; i++) {
    ks_layer_cursor *layer = &at->layers[i];
    if (layer->thread != thread || now < layer->since || now >= layer->time.end)
      ks_layer_seek(layer, &owners->layers[i], thread, now);
    bool inside = layer->time.start <= now;
    until = KS_MIN(until, inside ? layer->time.end : layer->time.start);
    if (!inside) continue;
    at->cause = ks_kind_of(owners->layers[i].calls, layer->call).cause;
    at->call = layer->call;
    at->layer = i;
    break;
  }
  at->piece.end = until;
  return true;
}

// A gap in short.
typedef struct {
  ks_cause cause;
  const char *host_call;      // of that cause, the one that took the longest stretch; or NULL
  uint32_t range;             // the title, as in ks_site, that has most of the gap
  const char *code, *module;  // likewise, or NULL
  const char *host_op;        // the operator that the program called to make `host_call`, or NULL
} ks_gap_story;

// Of its part `within`, by the cause that has most of that or, unless that is KS_CAUSE_COUNT, by
// `cause` alone.
ks_gap_story ks_gap_tell(ks_gap_splitter *splitter, ks_gap gap, ks_interval within, ks_cause cause);
