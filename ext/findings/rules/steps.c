// Steps that take longer than the rest, and the time before the first steady one.
#include "findings/rule.h"

enum { MOST_LISTED = 6, FEWEST_STEPS = 4, START_UP_PCT = 5, MOST_OF_RUN_PCT = 80 };

static const char *const slow_advice[KS_STEP_PART_COUNT] = {
    [KS_STEP_COMPUTE] =
        "Such a step does more work, or the same work more slowly. If its batch or sequence is "
        "longer, even them out; if not, check the GPU's clocks and its other users. Set it beside "
        "another with category_stats and split_by = 'step'.",
    [KS_STEP_COMMUNICATION] =
        "A collective lasts until its last rank arrives, so look at the same step of the other "
        "ranks in gpu_steps; if none is late, the network is.",
    [KS_STEP_COPIES] = "Such a step copies more, as for a checkpoint or a log: do that less often, "
                       "or into pinned memory on a stream of its own while the next step runs.",
    [KS_STEP_IDLE] = "The GPU waits in such a step, usually for input, a checkpoint, a log or a "
                     "garbage collection: prefetch, or move that work off the launching thread. "
                     "gpu_gaps with steps = N lists its gaps.",
};

static ks_step_reason reason_of(const ks_slow_step *step) {
  return step->lane->reasons ? step->lane->reasons[step->number - 1] : (ks_step_reason){0};
}

static void say_others(ks_text *text, const ks_loop *loop, size_t worst, size_t count) {
  size_t listed = 0;
  for (const ks_job_step *step = loop->all.items; step < KS_END(&loop->all) && listed < MOST_LISTED;
       step++) {
    if (step->state == KS_SLOW && step->counted && step->number != worst)
      ks_text_printf(text, "%s%zu",
                     listed++     ? ", "
                     : count == 2 ? " The other is step "
                                  : " The others are steps ",
                     step->number);
  }
  if (listed) ks_text_printf(text, listed + 1 < count ? " and %zu more." : ".", count - listed - 1);
}

bool ks_find_slow_steps(ks_review *review) {
  const ks_overview *overview = review->overview;
  const ks_loop *loop = &overview->loop;
  // Within a window, a few steps make no finding about steps.
  if (!loop->slow.count || ks_sample_count(&loop->durations) < FEWEST_STEPS ||
      overview->has_lost_rows || ks_loop_is_minor(overview) ||
      ks_selects_ranges(&overview->views.selection))
    return true;
  const ks_slow_step *worst = &loop->slow.items[0];
  ks_step_reason reason = reason_of(worst);
  double impact = 0;
  size_t count = 0;
  for (size_t i = 0; i < loop->slow.count; i++) impact += (double)loop->slow.items[i].excess;
  for (size_t i = 0; i < loop->all.count; i++)
    count += loop->all.items[i].state == KS_SLOW && loop->all.items[i].counted;
  // A step of one kernel is that kernel, which has rules of its own.
  if (!reason.text || 100 * impact < (double)overview->usage.span ||
      (reason.part == KS_STEP_IDLE && ks_rests(overview)) ||
      (reason.part == KS_STEP_COMPUTE && worst->lane->steps[worst->number - 1].launches == 1))
    return true;
  review->slow_steps_told = true;

  ks_group_key place = {.file = (int64_t)worst->file,
                        .pid = worst->lane->lane.pid,
                        .device = worst->lane->lane.device};
  ks_text text = {.job = review->job};
  ks_text_printf(
      &text,
      "%zu of %zu steps %s slow, which costs %s: step %zu%s takes %s against a median of %s (%s).",
      count, ks_sample_count(&loop->durations), count == 1 ? "is" : "are",
      ks_say_loss(review, impact), worst->number, ks_say_place(review, &place),
      KS_NS(ks_step_duration(worst->lane, worst->number)),
      KS_NS(ks_step_median(worst->lane, worst->number)), reason.text);
  say_others(&text, loop, worst->number, count);
  ks_finding finding = {.kind = "slow_step",
                        .summary = ks_text_finish(&text),
                        .advice = slow_advice[reason.part],
                        .fix = reason.part == KS_STEP_IDLE ? KS_FASTER_HOST_CODE : KS_MEASURE};
  finding.evidence_sql = ks_evidence_sql(
      overview, (ks_evidence){.columns = "step, duration_ns, vs_median_pct, why, file, device",
                              .table = "gpu_steps",
                              .timeline = true,
                              .no_ranges = true,
                              .condition = "state = 'slow'",
                              .ending = "ORDER BY vs_median_pct DESC"});
  return ks_review_add(review, impact, finding);
}

// In a run with no loop, the GPU's work may be the least of it.
static bool find_host_stage(ks_review *review) {
  const ks_overview *overview = review->overview;
  const ks_run *run = ks_overview_run(overview);
  for (const ks_run_stage *own = run->stages.items; own < KS_END(&run->stages); own++) {
    if (!own->function || own->busy ||
        ks_percent(ks_length(own->time), ks_run_length(run)) < MOST_OF_RUN_PCT)
      continue;
    ks_finding finding = {.kind = KS_START_UP,
                          .fix = KS_FASTER_HOST_CODE,
                          .impact = ks_length(own->time),
                          .impact_pct = ks_percent(ks_length(own->time), ks_run_length(run)),
                          .leads = true};
    finding.title = ks_format(review->job, "Speed up %s, on the host", own->function);
    finding.summary =
        ks_format(review->job, "The host works alone for %s of the run's %s, with %s.",
                  KS_NS(finding.impact), KS_NS(ks_run_length(run)), own->host);
    finding.how = finding.advice =
        "Make that code parallel, move it to the GPU, or keep its result from one run to the next.";
    finding.evidence_sql =
        ks_evidence_sql(overview, (ks_evidence){.columns = "stage, kind, duration_ns, evidence",
                                                .table = "run_stages",
                                                .timeline = true,
                                                .no_ranges = true,
                                                .all_steps = true});
    return ks_job_ok(review->job) && KS_PUSH(review->job, review->findings, finding);
  }
  return true;
}

bool ks_find_start_up(ks_review *review) {
  const ks_overview *overview = review->overview;
  const ks_loop *loop = &overview->loop;
  const ks_selection *selection = &overview->views.selection;
  if (!loop->found_by && !ks_selects_part(selection) && !selection->steps.stage)
    return find_host_stage(review);
  if (!ks_overview_is_steady(overview) ||
      100 * (double)loop->before < START_UP_PCT * (double)overview->usage.span)
    return true;
  size_t warmup = 0;
  for (size_t i = 0; i < loop->all.count; i++) warmup += loop->all.items[i].state == KS_WARMING_UP;
  double each = (double)loop->before / (double)loop->ranks, median = ks_loop_median(loop);
  // A step that the recording cut, or one warm-up step no longer than the rest, is not worth a
  // word.
  if (each < 2 * median || median <= 0) return true;
  ks_job *job = review->job;
  ks_finding finding = {.kind = KS_START_UP, .fix = KS_MEASURE};
  finding.summary = ks_format(
      job,
      "Start-up takes %s, as long as %s steps, from the first GPU operation to the first steady "
      "step%s%s.",
      KS_NS(each), ks_format_real(each / median, 0).text, warmup ? "; that includes " : "",
      warmup ? ks_say_count(job, (int64_t)warmup, "warm-up step", "warm-up steps") : "");
  finding.advice = "It is left out of the other findings, and matters only to short runs. To look "
                   "into it, set to_time to the start of the first steady step.";
  finding.evidence_sql =
      ks_evidence_sql(overview, (ks_evidence){.columns = "step, state, start_ns, duration_ns, why",
                                              .table = "gpu_steps",
                                              .timeline = true,
                                              .no_ranges = true,
                                              .all_steps = true,
                                              .ending = ks_format(job, "LIMIT %zu", loop->first)});
  finding.impact = loop->before;
  finding.impact_pct =
      100 * (double)loop->before / ((double)loop->before + (double)overview->usage.span);
  return ks_job_ok(job) && KS_PUSH(job, review->findings, finding);
}
