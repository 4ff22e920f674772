// Time that ranks spend communicating, and waiting for the slowest of them.
#include "findings/rule.h"

enum { LEAST_WAIT_PCT = 2, LEAST_EXTRA_COMPUTE_PCT = 5 };

#define OVERLAP_ADVICE \
  "Overlap it with compute (asynchronous collectives, smaller gradient buckets), or send less."

// Without paired collectives, all that shows is how much sooner the others are done.
static double sum_waits(const ks_ranks *ranks) {
  const ks_rank_row *slow = ranks->late;
  double sum = 0;
  for (const ks_rank_row *rank = slow + 1; rank < KS_END(&ranks->all); rank++) {
    if (slow->waited_ns == KS_NULL) {
      sum += (double)(slow->pace - rank->pace) * (double)(ranks->by_step ? slow->steps : 1);
    } else if (rank->waited_ns != KS_NULL) {
      sum += (double)rank->waited_ns;
    }
  }
  return sum;
}

static const char *summarise_slow_rank(ks_review *review) {
  const ks_ranks *ranks = &review->overview->ranks;
  const ks_rank_row *slow = ranks->late;
  const char *name = ks_say_which_rank(review, slow, "rank"),
             *each = ranks->by_step ? " a step" : "";
  const char *who =
      ranks->all.count == 2                    ? "the other one"
      : slow->partners + 1 == ranks->all.count ? "each of the others"
      : slow->partners == 1
          ? "its partner"
          : ks_format(review->job, "each of its %" PRIu64 " partners", (uint64_t)slow->partners);
  double wait = ks_communication_times(ranks).for_late;
  if (!who) return NULL;
  if (slow->waited_ns == KS_NULL) {
    return ks_format(
        review->job,
        "%s computes for %s%s, %s more than the median rank, so %s may wait up to %s%s.", name,
        KS_NS(slow->pace), each, KS_PERCENT(slow->vs_median_pct, 100), who, KS_NS(wait), each);
  }
  // How often it is last says less than how long the others then wait.
  const char *often =
      2 * slow->late_count <= slow->collectives
          ? ""
          : ks_format(review->job, " arrives last at %" PRId64 " of %s, and", slow->late_count,
                      ks_say_count(review->job, slow->collectives, "collective", "collectives"));
  return ks_format(review->job, "%s%s keeps %s waiting for %s%s, while it waits %s%s itself.", name,
                   often ? often : "", who, KS_NS(wait), each, KS_NS(slow->wait_pace), each);
}

// Sets `reported` to the waiting in collectives that the finding accounts for, if there is one.
static bool find_slow_rank(ks_review *review, double *reported) {
  const ks_overview *overview = review->overview;
  const ks_rank_row *slow = overview->ranks.late;
  if (!slow || overview->has_lost_rows) return true;
  bool paired = slow->waited_ns != KS_NULL;
  bool computes_more = slow->vs_median_pct >= LEAST_EXTRA_COMPUTE_PCT;
  double waited = sum_waits(&overview->ranks);
  if (100 * waited < LEAST_WAIT_PCT * (double)overview->usage.span ||
      !(paired || (computes_more && !overview->loop.has_bystanders)))
    return true;
  if (paired) *reported = waited;

  ks_finding finding = {
      .kind = "slow_rank", .fix = KS_BALANCE_RANKS, .summary = summarise_slow_rank(review)};
  finding.advice =
      computes_more
          ? "It spends longer in kernels. Compare it with another rank in kernel_diff: if every "
            "kernel is slower, check that GPU's clocks, temperature and other users; if not, "
            "balance the work."
          : "Its kernels take no longer than the others', so it starts late: look at gpu_idle for "
            "that rank, and at its data loading and CPU affinity.";
  finding.evidence_sql = ks_evidence_sql(
      overview,
      (ks_evidence){
          .columns = "file, pid, device, compute_ns, vs_median_pct, waited_ns, caused_wait_ns",
          .table = "rank_stats",
          .timeline = true});
  return ks_review_add(review, waited, finding);
}

bool ks_find_costly_communication(ks_review *review) {
  const ks_usage *usage = &review->overview->usage;
  double waited = 0;
  KS_TRY(find_slow_rank(review, &waited));
  if (review->overview->doubts_exposure ||
      !ks_matters_to_span(review, (double)usage->exposed_communication - waited))
    return true;
  ks_finding finding = {
      .kind = "exposed_comm", .fix = KS_OVERLAP_COMM, .whose.work = 1 << KS_COMMUNICATION};
  finding.summary = ks_format(
      review->job,
      "Communication runs for %s, with no compute beside it; that is %s of all communication.",
      ks_say_loss(review, (double)usage->exposed_communication),
      KS_PERCENT(usage->exposed_communication, usage->communication));
  const ks_ranks *ranks = &review->overview->ranks;
  finding.advice = ranks->all.count > 1 && !ranks->unpaired ? OVERLAP_ADVICE
                                                            : OVERLAP_ADVICE
                       " A collective's time includes its wait for the last rank, so also look "
                       "for a slow one: give rank_stats the same steps of every rank.";
  finding.evidence_sql = ks_evidence_sql(
      review->overview, (ks_evidence){.columns = "file, device, span_ns, comm_ns, exposed_comm_ns",
                                      .table = "gpu_usage",
                                      .timeline = true});
  return ks_review_add(review, (double)usage->exposed_communication, finding);
}
