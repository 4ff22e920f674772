// Which range a thread is in, and for how long that stays so.
#pragma once

#include "model/host/host.h"

// A zeroed one is ready. It serves one index of wanted ranges.
typedef struct {
  const ks_host *host;
  uint32_t thread;
  ks_interval time;
  uint32_t range;  // the innermost, or KS_NO_INDEX
  bool wanted;     // one of the wanted ranges holds that time, at any depth
  ks_hints hints, wanted_hints;
} ks_range_cursor;

void ks_range_cursor_move(ks_range_cursor *cursor, const ks_host *host,
                          const ks_range_index *wanted, uint32_t thread, int64_t time);

// Afterwards the cursor's `time` holds the nanosecond that begins at `time`. `wanted` may be NULL.
static inline void ks_range_cursor_seek(ks_range_cursor *cursor, const ks_host *host,
                                        const ks_range_index *wanted, uint32_t thread,
                                        int64_t time) {
  if (time < cursor->time.start || time >= cursor->time.end || thread != cursor->thread ||
      host != cursor->host)
    ks_range_cursor_move(cursor, host, wanted, thread, time);
}
