// An event may come as two halves, "B" and "E", as where a tool has written the trace again. That
// is rare, and the halves can be far apart. So a first reading only notes them, and a second takes
// each beginning as a whole event.
#pragma once

#include "trace/chrome/chrome.h"

typedef struct ks_chrome_halves {
  ks_keys beginnings;  // by thread, time and name
  KS_VECTOR(int64_t) durations;
} ks_chrome_halves;

static inline bool ks_is_half(ks_event *event) {
  ks_slice phase = ks_event_get(event, KS_PH);
  return phase.size == 1 && (*phase.bytes == 'B' || *phase.bytes == 'E');
}

// In place of the dialect's take_event.
bool ks_take_half(ks_chrome_part *part, ks_event *event);

// From the notes of a first reading.
bool ks_pair_halves(ks_chrome_halves *halves, ks_job *job, const ks_records *records);
