// The kernels of one or more files, pooled by name.
#pragma once

#include "model/profiles.h"
#include "names/category.h"
#include "query/launches.h"

typedef struct {
  ks_job *job;
  ks_strings names;
  KS_VECTOR(bool) graph;     // by kernel: it is a graph that was traced as a whole
  const char **labels;       // by kernel, once labelled
  KS_VECTOR(size_t) marked;  // those that the selection's kernel_id names
  ks_seen seen;
  bool graphs_left_out;
  const char *category_rules;
} ks_kernels;

ks_kernels ks_kernels_make(ks_job *job);

// Adds a file's kernels. Returns the pooled number of each of its names.
const size_t *ks_kernels_add(ks_kernels *kernels, const ks_launches *launches);

#define KS_LOST_ROWS_MEND                                                                      \
  "the profiler lost their GPU rows. Synchronize before the recording stops, let the program " \
  "exit normally, and use a profiler at least as new as the driver."

// Fails with the cause if the files had no launch or none was selected.
bool ks_kernels_check(const ks_kernels *kernels, const ks_selection *selection);

// By kernel.
const ks_category *ks_kernels_classify(const ks_kernels *kernels);

// After the last file.
bool ks_kernels_label(ks_kernels *kernels);

// Adds the names of the files that `file` left out, so that a glob has one set of labels.
bool ks_kernels_add_unchosen(ks_kernels *kernels, const ks_profiles *profiles,
                             const ks_selection *selection);

// By kernel, whether a `kernel` argument means it: by id, exact name or label, else by substring.
// `wanted` is NULL for an id. Fails where it means none.
const bool *ks_kernels_match(const ks_kernels *kernels, const char *wanted);
