#include "analysis/path/range_cursor.h"

// The position of the group's innermost range at that time. Narrows `same` to where that holds.
static uint32_t look_up(const ks_range_index *index, size_t group, int64_t time, ks_hints *hints,
                        ks_interval *same) {
  enum { DEEPEST = 16 };
  if (group >= index->groups.group_count || !index->ranges) return KS_NO_INDEX;
  const uint32_t *members = index->groups.members;
  size_t after =
      ks_partition_seek(&index->groups, group, KS_FIELD_ARRAY(index->ranges, start), time, hints);
  uint32_t inner = ks_range_index_outer(index, group, after, time + 1);
  if (after < index->groups.bounds[group + 1])
    same->end = KS_MIN(same->end, index->ranges[members[after]].start);
  if (inner != KS_NO_INDEX) {
    const ks_range *range = &index->ranges[members[inner]];
    *same = ks_clip(*same, (ks_interval){range->start, range->end});
  }
  // The ranges that have begun since, and ended.
  uint32_t at = after > index->groups.bounds[group] ? (uint32_t)after - 1 : KS_NO_INDEX;
  for (int depth = 0; at != inner && depth <= DEEPEST; depth++, at = index->links[at].longer)
    same->start = depth == DEEPEST ? time : KS_MAX(same->start, index->links[at].end);
  return inner;
}

void ks_range_cursor_move(ks_range_cursor *cursor, const ks_host *host,
                          const ks_range_index *wanted, uint32_t thread, int64_t time) {
  uint32_t group = ks_range_group_of(host, thread), main = ks_main_thread_for(host, thread);
  ks_interval same = {INT64_MIN, INT64_MAX};
  uint32_t position = look_up(&host->all, group, time, &cursor->hints, &same);
  if (position == KS_NO_INDEX && main != KS_NO_INDEX) {
    group = main;
    position = look_up(&host->all, group, time, &cursor->hints, &same);
  }
  cursor->wanted =
      wanted && look_up(wanted, group, time, &cursor->wanted_hints, &same) != KS_NO_INDEX;
  if (wanted && !cursor->wanted && ks_group_around(host, group) != KS_NO_INDEX)
    cursor->wanted = look_up(wanted, main, time, &cursor->wanted_hints, &same) != KS_NO_INDEX;
  cursor->host = host;
  cursor->thread = thread;
  cursor->time = same;
  cursor->range = ks_range_index_at(&host->all, position);
}
