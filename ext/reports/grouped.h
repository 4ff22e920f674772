// What the tables that stand on ks_kernel_groups share.
#pragma once

#include "query/kernel_groups.h"
#include "reports/arguments.h"
#include "reports/columns.h"

// The groups that the query's arguments ask for.
bool ks_read_groups(ks_query *query, ks_kernel_groups *loaded);

// As ks_read_groups, but only the groups of the `kernel` argument that have launches, with their
// durations sorted. Fails where there is none.
bool ks_read_kernel_groups(ks_query *query, ks_kernel_groups *loaded);

// The same narrowing, for groups that are loaded already.
bool ks_keep_kernel_groups(ks_query *query, ks_kernel_groups *loaded);

// NULL for a group that warm-up emptied.
void ks_row_group_total(ks_query *query, const ks_group *group);
void ks_row_group_share(ks_query *query, const ks_group *group, int64_t duration);

// Fills KS_SPLIT_COLUMN, the name, KS_PART_COLUMNS and the category, which end every such table.
void ks_row_group_identity(ks_query *query, const ks_kernel_groups *loaded, const ks_group *group);

static inline ks_part ks_kernel_part(const ks_kernel_groups *loaded, const ks_group *group) {
  return (ks_part){&loaded->profiles, loaded->selection.parts, &group->key,
                   ks_groups_text(&loaded->groups, group->key.nvtx)};
}

static inline void ks_row_group_exclusive(ks_query *query, const ks_group *group) {
  ks_row_integer(query, ks_sample_count(&group->durations) ? group->durations.total - group->overlap
                                                           : KS_NULL);
}
