#include "analysis/range_work.h"

static bool add_work(ks_job *job, ks_range_work *into, ks_range_work more) {
  into->kernels += more.kernels;
  into->start = KS_MIN(into->start, more.start);
  into->end = KS_MAX(into->end, more.end);
  return ks_add(job, &into->kernel_ns, more.kernel_ns);
}

static uint32_t parent_of(const ks_range_index *index, size_t group, size_t position) {
  return ks_range_index_outer(index, group, position, index->links[position].end);
}

// Whether each of a group's ranges lies within every earlier one that it overlaps.
static bool nests(const ks_range_index *index, size_t group) {
  for (size_t at = index->groups.bounds[group]; at < index->groups.bounds[group + 1]; at++) {
    int64_t start = index->ranges[index->groups.members[at]].start;
    uint32_t open = ks_range_index_outer(index, group, at, start + 1);
    KS_TRY(open == KS_NO_INDEX || index->links[open].end >= index->links[at].end);
  }
  return true;
}

// Where ranges nest, only the innermost is credited, and it then passes its sums up.
static bool measure(ks_range_work *all, ks_job *job, const ks_view *view) {
  const ks_host *host = &view->model->host;
  const ks_range_index *index = &host->all;
  const uint32_t *members = index->groups.members;
  bool *nested = ks_alloc(job, index->groups.group_count, sizeof *nested);
  KS_TRY(nested);
  for (size_t i = 0; i < host->ranges.all.count; i++)
    all[i] = (ks_range_work){0, 0, INT64_MAX, KS_NULL};
  for (size_t group = 0; group < index->groups.group_count; group++)
    nested[group] = nests(index, group);
  ks_holder_hints hints = {0}, outer_hints = {0};
  for (size_t i = 0, steps = 0; i < view->model->operations.count; i++) {
    const ks_operation *operation = &view->model->operations.items[i];
    if (ks_left_out(view, operation)) continue;
    bool kernel = ks_type_of(view->model, operation)->work != KS_COPY;
    ks_range_work work = {kernel, kernel ? operation->end - operation->start : 0, operation->start,
                          operation->end};
    ks_holder holder = ks_host_call_holder(host, index, operation->call, &hints);
    while (holder.position != KS_NO_INDEX) {
      KS_TRY(add_work(job, &all[members[holder.position]], work) && ks_poll_step(job, ++steps));
      // From a group's first range, the next one out is in another group.
      if (nested[holder.group]) holder.position = (uint32_t)index->groups.bounds[holder.group];
      holder = ks_host_outer(host, index, holder, operation->call, &outer_hints);
    }
  }
  for (size_t group = 0; group < index->groups.group_count; group++) {
    for (size_t at = index->groups.bounds[group + 1];
         nested[group] && at-- > index->groups.bounds[group];) {
      uint32_t parent = parent_of(index, group, at);
      if (parent != KS_NO_INDEX) KS_TRY(add_work(job, &all[members[parent]], all[members[at]]));
    }
  }
  return ks_poll(job);
}

ks_range_work *ks_range_work_measure(ks_job *job, const ks_view *view) {
  ks_range_work *all = ks_alloc(job, view->model->host.ranges.all.count, sizeof *all);
  return all && measure(all, job, view) ? all : NULL;
}

uint32_t *ks_range_depths(ks_job *job, const ks_host *host) {
  uint32_t *depths = ks_alloc(job, host->ranges.all.count, sizeof *depths);
  ks_range_index index;
  if (!depths ||
      !ks_range_index_make(&index, job, &host->ranges, &host->threads, false, NULL, NULL))
    return NULL;
  const ks_partition *threads = &index.groups;
  for (size_t thread = 0; thread < threads->group_count; thread++) {
    for (size_t at = threads->bounds[thread]; at < threads->bounds[thread + 1]; at++) {
      uint32_t parent = parent_of(&index, thread, at);
      if (parent != KS_NO_INDEX)
        depths[threads->members[at]] = depths[threads->members[parent]] + 1;
    }
  }
  ks_free(job, index.links);
  ks_partition_free(&index.groups, job);
  return depths;
}
