// The selected work as a Chrome trace for Perfetto, in the words of PyTorch's profiler, so that
// kstats reads it too. The critical path and the steps have categories that no reader takes.
#pragma once

#include "query/views.h"

// `all` has its profiles and its selection. The text is in their job, or NULL.
const char *ks_chrome_trace_make(ks_views *all);
