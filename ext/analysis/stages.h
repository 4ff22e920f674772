// The whole run: each stage's share of the recording, and what the GPU and the host did in it.
#pragma once

#include "query/view.h"

typedef struct {
  ks_stage stage;
  ks_interval time;
  int64_t busy;         // of the GPU that the stages are of
  uint32_t top_kernel;  // among the view's names; KS_NO_INDEX where no kernel ran
  double top_time;
  double time_of_top;    // that the whole file's top kernel has in it
  const char *name;      // of the range that spans it, or of its steps' ranges; or NULL
  const char *function;  // that has most of its CPU samples, where `host` says so; or NULL
  const char *host;      // what the host did in most of it, as "90 % in random"; or NULL
} ks_run_stage;

typedef struct {
  KS_VECTOR(ks_run_stage) stages;  // numbered from 1
  int64_t first_record;            // the recording may have begun long after its clock
  double kernel_time;              // of the whole file, as are the next two
  uint32_t top_kernel;
  double top_time;
} ks_run;

enum { KS_RUN_NEEDS = KS_STEPS | KS_OTHER_CALLS | KS_CPU_SAMPLES | KS_OPERATORS };

// Of the whole file, whatever the view selects. It lasts as the trace's `keep` job does.
bool ks_run_measure(ks_run *run, ks_trace *trace, const ks_view *view);

static inline int64_t ks_run_length(const ks_run *run) {
  return run->stages.count ? KS_END(&run->stages)[-1].time.end - run->stages.items->time.start : 0;
}

// Whether its first stage holds no record. The recording may have begun only then.
static inline bool ks_starts_unseen(const ks_run *run) {
  enum { NEARLY_ALL_PCT = 99 };
  const ks_run_stage *first = run->stages.items;
  return run->stages.count && first->stage.kind == KS_START_UP_STAGE &&
         100 * (double)run->first_record >= NEARLY_ALL_PCT * (double)first->time.end;
}

static inline int64_t ks_recorded_length(const ks_run *run) {
  return ks_run_length(run) - (ks_starts_unseen(run) ? ks_length(run->stages.items->time) : 0);
}

static inline size_t ks_count_loops(const ks_run *run) {
  size_t count = 0;
  for (size_t i = 0; i < run->stages.count; i++) count += run->stages.items[i].stage.loop != NULL;
  return count;
}

// How its loop was found, or what the host did. NULL where there is nothing to say.
const char *ks_stage_evidence(ks_job *job, const ks_run_stage *stage);
