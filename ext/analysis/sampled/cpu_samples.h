// The functions in which a recording's CPU samples fell, in all the selected time or in GPU gaps.
#pragma once

#include "query/groups.h"
#include "query/view.h"
#include "stats/hotspots.h"

// Which samples to keep, beyond the view's selection.
typedef struct {
  bool while_idle;  // those in a GPU's gaps, of the threads that launch on it
  ks_cause
      cause;  // then only gaps of this cause, and the thread that ends each; KS_CAUSE_COUNT for any
  bool main_thread;  // only those of each process's main thread
} ks_sample_choice;

typedef struct {
  ks_hotspots functions;  // with an event for each part
  ks_groups parts;        // numbered as those events; its `seen` is of the samples

  // Under while_idle.
  double idle_time;     // of the chosen gaps, in the files with samples
  double sampled_time;  // about what the samples stand for
} ks_cpu_tally;

// What the view must have been loaded with.
unsigned ks_cpu_tally_needs(ks_sample_choice choice, const ks_selection *selection);

// Tallies a file's samples by the selection's parts, in the trace's `keep` job.
bool ks_cpu_tally_file(ks_cpu_tally *tally, ks_trace *trace, const ks_view *view,
                       ks_sample_choice choice);

// Adds up the files, and sorts: the parts in order, and the functions of each the biggest first.
bool ks_cpu_tally_pool(ks_cpu_tally *pooled, ks_job *job, const ks_cpu_tally *files, size_t count,
                       bool by_file);
