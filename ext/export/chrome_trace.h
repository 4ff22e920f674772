// The selected work as a Chrome trace for Perfetto, in the words of PyTorch's profiler, so that
// kstats reads it too. The critical path and the steps have categories that no reader takes.
#pragma once

#include "query/views.h"

typedef struct ks_chrome_trace ks_chrome_trace;

// `all` has its profiles and its selection. The text is one piece, or several of a bounded size.
// In their job; NULL on a failure.
ks_chrome_trace *ks_chrome_trace_make(ks_views *all, bool chunked, size_t *piece_count);

// A block of the job, which lasts until the next call. Only the next piece and the same one again
// come at once.
char *ks_chrome_trace_text(ks_chrome_trace *trace, size_t piece);
