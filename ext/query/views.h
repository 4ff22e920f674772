// The views of the files that a query names.
#pragma once

#include "model/profiles.h"
#include "query/groups.h"
#include "query/view.h"

typedef struct {
  ks_profiles profiles;
  ks_selection selection;
  unsigned needs;
  const double *points;  // the only percentiles that are read of pooled groups; NULL for any
  bool kept;             // the models outlive their visits; else only a few are in memory at a time

  // Set by ks_views_visit.
  ks_view *files;            // unless kept, only some of each lasts: see ks_view
  ks_kernels kernels;        // of all files, not yet labelled
  const size_t **kernel_of;  // by file: the pooled number of each of its kernels
  ks_seen copies_seen;
} ks_views;

// Called on any thread. What it allocates from trace->keep lasts.
typedef bool ks_view_visitor(void *context, size_t file, ks_trace *trace, const ks_view *view);

// Opens each file's view and, unless `visit` is NULL, visits it.
bool ks_views_visit(ks_views *all, ks_view_visitor *visit, void *context);

// Pools the kernels of files whose `launches` are set. ks_views_visit does both.
bool ks_views_start(ks_views *all);
bool ks_views_pool_kernels(ks_views *all);

// Pools and finishes each file's groups, with their samples sorted.
bool ks_views_pool(ks_views *all, ks_groups *files, ks_groups *pooled);

// For a result about all operations: fails with the cause if there are none, or if the result is
// `empty` because none is selected or runs in the window.
bool ks_views_check(ks_views *all, bool empty);

// An operation's label, once the kernels are labelled.
static inline const char *ks_operation_label(const ks_views *all, size_t file,
                                             const ks_operation *operation) {
  const ks_operation_type *type = ks_type_of(all->files[file].model, operation);
  return type->work == KS_COPY
             ? ks_copy_label(type->direction, all->files[file].launches.seen.help->vendor)
             : all->kernels.labels[all->kernel_of[file][ks_kernel_of(&all->files[file], type)]];
}
