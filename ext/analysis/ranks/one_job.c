#include "analysis/ranks/one_job.h"

// The ranks of a job keep pace more closely than this, and so do reruns, which may be pooled.
static const double other_pace = 1.1;

// A clock that counts from a machine's start says nothing of another machine's files.
static bool has_date(const ks_roster *roster, const ks_rank_row *rank) {
  return roster->files[rank->file].clock_start > INT64_C(1000000000000000000);  // in 2001
}

static double start_of(const ks_roster *roster, const ks_rank_row *rank) {
  return ks_recorded_start(roster, *rank->places);
}

static double end_of(const ks_roster *roster, const ks_rank_row *rank) {
  ks_member_place last = rank->places[rank->place_count - 1];
  return ks_recorded_start(roster, last) + (double)ks_length(ks_member_at(roster, last)->time);
}

// Hosts' clocks may be wrong, so a rank's number or its collectives count for more.
static bool is_of_later_run(const ks_roster *roster, const ks_rank_row *first,
                            const ks_rank_row *other) {
  bool may_meet = first->waited_ns != KS_NULL && other->waited_ns != KS_NULL &&
                  roster->rank_count <= roster->file_count;
  return other->file != first->file && other->usage.lane.pid != first->usage.lane.pid &&
         has_date(roster, other) && other->number == first->number &&
         (first->number != KS_NULL || !may_meet) && start_of(roster, other) > end_of(roster, first);
}

static bool differ_in_pace(const ks_rank_row *a, const ks_rank_row *b) {
  bool by_step = a->steps && b->steps;
  double x = (double)a->usage.span / (double)(by_step ? a->steps : 1),
         y = (double)b->usage.span / (double)(by_step ? b->steps : 1);
  return KS_MAX(x, y) > other_pace * KS_MIN(x, y);
}

bool ks_check_one_job(const ks_ranks *ranks, const ks_profiles *profiles) {
  const ks_roster *roster = &ranks->pairing.roster;
  const ks_rank_row *first = NULL;
  for (const ks_rank_row *rank = ranks->all.items; rank < KS_END(&ranks->all); rank++) {
    if (has_date(roster, rank) && (!first || end_of(roster, rank) < end_of(roster, first)))
      first = rank;
  }
  for (const ks_rank_row *other = ranks->all.items; first && other < KS_END(&ranks->all); other++) {
    if (is_of_later_run(roster, first, other) && differ_in_pace(first, other))
      return ks_fail(profiles->job,
                     "%s and %s are two runs, not ranks of one job: the second began after the "
                     "first had ended, and they differ in speed. Give one run, or compare them "
                     "with kstats diff or run_diff",
                     profiles->files.items[first->file], profiles->files.items[other->file]);
  }
  return true;
}
