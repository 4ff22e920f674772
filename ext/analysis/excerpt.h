// What belongs to the selected work of one file: its operations, and the calls and ranges of the
// time in which they were launched. A call that launched only other work is left out.
#pragma once

#include "query/view.h"

// Of two that take the same time on a thread, the earlier kind holds the later.
typedef enum { KS_RANGE_PIECE, KS_CALL_PIECE, KS_OPERATION_PIECE } ks_piece_kind;

typedef struct {
  ks_interval time;  // of a range, cut to the excerpt
  int64_t pid;
  uint32_t place;   // a thread, or for an operation a stream
  uint32_t source;  // in the view's list of its kind
  uint32_t copy;    // of a copy: its position in copy_bytes
  ks_piece_kind kind;
} ks_piece;

typedef struct {
  ks_lanes streams;
  // By process; its threads and then its streams; by start, and the longer first.
  KS_VECTOR(ks_piece) pieces;
  int64_t *last_start;  // by call: of the selected operations that it launched, or KS_NULL
} ks_excerpt;

// Needs KS_STEPS. `window` is when the selected work ran.
bool ks_excerpt_make(ks_excerpt *excerpt, ks_job *job, const ks_view *view, ks_interval window);

static inline bool ks_same_track(const ks_piece *a, const ks_piece *b) {
  return (a->kind == KS_OPERATION_PIECE) == (b->kind == KS_OPERATION_PIECE) && a->place == b->place;
}
