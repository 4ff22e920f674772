// What the tables of the critical path share.
#pragma once

#include "analysis/path/span.h"
#include "reports/timeline/shared.h"

#define KS_PATH_KIND_COLUMN                                   \
  KS_ONE_OF("kind", "kernel, comm, copy, latency, api, host", \
            "kernel, comm, copy, latency, api (a call's own time) or host.")
#define KS_PATH_LABEL_COLUMN \
  KS_COLUMN("label", TEXT, "The kernel, copy or call; of host time, its innermost range.")

#define KS_PATH_ARGUMENTS                                                                          \
  KS_ARGUMENT("from_time", KS_TIME, "Begin with the first operation that starts from this time."), \
      KS_ARGUMENT("to_time", KS_TIME, "End with the operations that start before this time."),     \
      KS_PROCESS_ARGUMENTS, KS_ARGUMENT("device", KS_INTEGER, "Keep only this GPU."),              \
      KS_RANGE_READING_ARGUMENTS, KS_NAME_KIND_ARGUMENT, KS_CAPTURE_ARGUMENT,                      \
      KS_STEADY_STEP_ARGUMENTS

// What the columns code and module take, as far as they are read.
static inline unsigned ks_read_code_detail(const ks_query *query) {
  return ks_column_wanted(query, "code")     ? KS_CODE
         : ks_column_wanted(query, "module") ? KS_ORIGINS
                                             : 0;
}

// The graph of the query's files, in its job.
static inline ks_graph *ks_read_graph(ks_query *query, unsigned needs, ks_file_choice files,
                                      bool main_kind) {
  ks_views *all = ks_read_views(query, "code, module", needs);
  ks_graph *graph = ks_alloc(query->job, 1, sizeof *graph);
  if (!all || !graph) return NULL;
  ks_prefer_steady_steps(query, &all->selection);
  all->selection.steps.main_kind = main_kind;
  return ks_graph_load(graph, all, files, NULL, NULL) ? graph : NULL;
}
