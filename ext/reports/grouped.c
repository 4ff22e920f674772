#include "reports/grouped.h"

#include <math.h>

bool ks_read_groups(ks_query *query, ks_kernel_groups *loaded) {
  *loaded = (ks_kernel_groups){
      .overlap = ks_column_wanted(query, "exclusive_ns") ? KS_SUM_OVERLAP : KS_IGNORE_OVERLAP};
  return ks_read_selection(query, &loaded->selection) &&
         ks_read_profiles(query, "profile", &loaded->profiles) && ks_kernel_groups_load(loaded);
}

bool ks_read_kernel_groups(ks_query *query, ks_kernel_groups *loaded) {
  return ks_read_groups(query, loaded) && ks_keep_kernel_groups(query, loaded);
}

bool ks_keep_kernel_groups(ks_query *query, ks_kernel_groups *loaded) {
  if (!ks_read_kernel(query) && loaded->profiles.files.count > 1)
    return ks_fail(query->job,
                   "a StringIds id means another kernel in each file; give the kernel's name");
  const bool *wanted = ks_kernels_match(&loaded->kernels, ks_read_kernel(query));
  KS_TRY(wanted && ks_groups_sort_samples(&loaded->groups, wanted));
  size_t kept = 0;
  bool emptied = false;
  for (size_t i = 0; i < loaded->groups.all.count; i++) {
    const ks_group *group = &loaded->groups.all.items[i];
    if (!wanted[group->key.kernel]) continue;
    emptied = ks_sample_count(&group->durations) == 0;
    if (!emptied) loaded->groups.all.items[kept++] = *group;
  }
  loaded->groups.all.count = kept;
  return kept || ks_fail(query->job,
                         emptied ? "warmup leaves no launch of '%s'; lower it"
                                 : "the other arguments leave no launch of '%s'; widen them",
                         ks_argument_text(query, "kernel"));
}

void ks_row_group_total(ks_query *query, const ks_group *group) {
  ks_row_integer(query, ks_sample_count(&group->durations) ? group->durations.total : KS_NULL);
}

void ks_row_group_share(ks_query *query, const ks_group *group, int64_t duration) {
  ks_row_real(query,
              ks_sample_count(&group->durations) ? ks_percent(duration, group->part_total) : NAN);
}

void ks_row_group_identity(ks_query *query, const ks_kernel_groups *loaded, const ks_group *group) {
  ks_part part = ks_kernel_part(loaded, group);
  ks_row_split(query, &part);
  ks_row_text(query, ks_group_name(&loaded->groups, group));
  ks_row_parts(query, &part, KS_ALL_PARTS);
  ks_row_category(query, ks_group_name(&loaded->groups, group));
}
