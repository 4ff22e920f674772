#include "analysis/ranks/identity.h"

#include "util/sort.h"

static int compare_identities(const ks_roster *roster, ks_member_place left,
                              ks_member_place right) {
  const ks_member *a = ks_member_at(roster, left), *b = ks_member_at(roster, right);
  const char *x = roster->files[left.file].host, *y = roster->files[right.file].host;
  if (a->lane.pid != b->lane.pid) return KS_COMPARE(a->lane.pid, b->lane.pid);
  if (a->lane.device != b->lane.device) return KS_COMPARE(a->lane.device, b->lane.device);
  return a->number != b->number ? KS_COMPARE(a->number, b->number) : strcmp(x ? x : "", y ? y : "");
}

static int compare_places(const void *left, const void *right, void *roster) {
  const ks_member_place *a = left, *b = right;
  int order = compare_identities(roster, *a, *b);
  return order ? order : KS_COMPARE(ks_recorded_start(roster, *a), ks_recorded_start(roster, *b));
}

static int compare_ranks(const void *left, const void *right, void *roster) {
  return KS_COMPARE(ks_member_at(roster, *(const ks_member_place *)left)->rank,
                    ks_member_at(roster, *(const ks_member_place *)right)->rank);
}

// Processes in containers may all have one pid, but they run at the same time.
static bool follows(const ks_roster *roster, ks_member_place before, ks_member_place next) {
  return roster->files[before.file].clock_start && roster->files[next.file].clock_start &&
         ks_recorded_start(roster, next) >=
             ks_recorded_start(roster, before) +
                 (double)ks_length(ks_member_at(roster, before)->time);
}

// Members that are alike are one rank only if none of them overlap. Until they are numbered, each
// has the position of the first.
static void join_members(const ks_roster *roster) {
  const ks_member_place *all = roster->places.items;
  for (size_t first = 0, end; first < roster->places.count; first = end) {
    bool one = true;
    for (end = first + 1;
         end < roster->places.count && !compare_identities(roster, all[first], all[end]); end++)
      one &= follows(roster, all[end - 1], all[end]);
    for (size_t i = first; i < end; i++)
      ks_member_at(roster, all[i])->rank = (uint32_t)(one ? first : i);
  }
}

bool ks_ranks_identify(ks_roster *roster, ks_job *job, ks_file_ranks *files, size_t file_count) {
  *roster = (ks_roster){.files = files, .file_count = file_count};
  for (uint32_t file = 0; file < file_count; file++) {
    for (uint32_t i = 0; i < files[file].members.count; i++) {
      if (files[file].members.items[i].is_rank)
        KS_TRY(KS_PUSH(job, &roster->places, (ks_member_place){file, i}));
    }
  }
  size_t count = roster->places.count;
  uint32_t *numbers = ks_alloc(job, count, sizeof *numbers);  // plus 1
  KS_TRY(numbers && ks_sort(job, roster->places.items, count, sizeof(ks_member_place),
                            compare_places, roster));
  join_members(roster);
  for (const ks_file_ranks *file = files; file < files + file_count; file++) {
    for (ks_member *own = file->members.items; own < KS_END(&file->members); own++) {
      if (!own->is_rank) continue;
      if (!numbers[own->rank]) numbers[own->rank] = (uint32_t)++roster->rank_count;
      own->rank = numbers[own->rank] - 1;
    }
  }
  ks_free(job, numbers);
  return ks_sort(job, roster->places.items, count, sizeof(ks_member_place), compare_ranks, roster);
}
