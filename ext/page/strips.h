// What each GPU of a file was doing, in equal slices of time.
#pragma once

#include "page/plot.h"
#include "query/owned.h"

enum { KS_STRIP_SLICES = 300, KS_MOST_STRIPS = 16 };

// The percent of each slice that a kind of work, or an earlier kind, covers.
typedef struct {
  uint8_t covered[KS_WORK_COUNT][KS_STRIP_SLICES];
} ks_strip;

typedef struct {
  ks_axis time;   // from the first selected time of the file to the last
  size_t slices;  // fewer than KS_STRIP_SLICES only where there are fewer nanoseconds
  ks_strip *all;  // as the usages
  size_t count;   // up to KS_MOST_STRIPS
} ks_strips;

// `usages` are the view's, by device. The strips are in the trace's `keep` job.
bool ks_strips_measure(ks_strips *strips, ks_trace *trace, const ks_view *view,
                       const ks_usages *usages);

void ks_draw_strip(ks_text *out, const ks_strips *strips, size_t number, const ks_usage *usage);
