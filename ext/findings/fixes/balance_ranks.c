// The rank that the others wait for catches up.
#include "findings/plan/fix.h"

// Less than this over the median is the GPUs' own spread.
enum { LEAST_EXTRA_COMPUTE_PCT = 5 };

static bool is_of_late_rank(const void *ranks, size_t file, const ks_operation_type *type) {
  return type->work == KS_COMPUTE && ks_rank_has(ranks, ((const ks_ranks *)ranks)->late, file,
                                                 (ks_lane){type->pid, type->device, 0});
}

static bool edit(ks_proposal *proposal, ks_change *change, ks_outlook outlook) {
  const ks_ranks *ranks = &proposal->review->overview->ranks;
  const ks_rank_row *late = ranks->late;
  ks_choice work;
  (void)outlook;
  // The others are not in the graph, or not tied to it, so it can only come to their pace.
  if (!change->graph->body.doubts.coupled || change->graph->files_left_out)
    return ks_choose_types(&work, change->graph, is_of_late_rank, ranks) &&
           ks_scale_work(change, work, 100 / (100 + fmax(late->vs_median_pct, 0)));
  for (const ks_member_place *own = late->places; own < late->places + late->place_count; own++) {
    ks_lane lane = ks_member_at(&ranks->pairing.roster, *own)->lane;
    KS_TRY(ks_remove_lateness(change, own->file, lane.pid, lane.device));
  }
  return true;
}

static bool find(ks_proposal *proposal) {
  const ks_review *review = proposal->review;
  const ks_overview *overview = review->overview;
  const ks_rank_row *late = overview->ranks.late;
  proposal->sign = overview->ranks.all.count > 1 ? 0 : NAN;
  if (!late) return true;
  bool computes_more = late->vs_median_pct >= LEAST_EXTRA_COMPUTE_PCT,
       paired = late->waited_ns != KS_NULL;
  double wait = proposal->sign = ks_communication_times(&overview->ranks).for_late;
  proposal->stake =
      wait * (double)late->partners * (double)(overview->ranks.by_step ? late->steps : 1);
  proposal->objection = overview->has_lost_rows ? "the profiler lost some of the work"
                        : !paired && (!computes_more || overview->loop.has_bystanders)
                            ? "no collective shows who waits"
                            : NULL;
  proposal->may_be_partial = true;
  proposal->how = computes_more ? "Even out its work; if kernel_diff shows all its kernels slower, "
                                  "check that GPU's clocks."
                                : "It computes no longer, but starts late: see its gpu_idle, its "
                                  "input and its CPU affinity.";
  return (proposal->summary = ks_format(
              review->job, "%s %s %s waiting for %s%s.", ks_say_which_rank(review, late, "rank"),
              paired ? "keeps" : "may keep", late->partners == 1 ? "the other one" : "the others",
              KS_NS(wait), overview->ranks.by_step ? " a step" : "")) != NULL;
}

const ks_fix ks_balance_ranks_fix = {
    "Let the late rank catch up",
    "no rank is later than the others",
    "slow_rank",
    {.columns = "file, pid, device, compute_ns, vs_median_pct, waited_ns, caused_wait_ns",
     .table = "rank_stats",
     .timeline = true},
    {[KS_CUDA] = "Give each rank the same work."},
    find,
    edit,
};
