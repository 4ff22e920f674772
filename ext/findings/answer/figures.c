// For programs: the figures that the screen gives only in sentences.
#include "findings/answer/answer.h"

enum { MOST_SLOW_STEPS = 20 };

// Under the names of run_stages.
static bool add_stages(const ks_answer *answer) {
  const ks_overview *overview = answer->overview;
  const ks_run *run = ks_overview_run(overview);
  ks_block *table = KS_ADD_BLOCK(answer->document, KS_TABLE, "stages",
                                 "stage, kind, name, start_ns, end_ns, duration_ns, share_pct, "
                                 "steps, step_ns, busy_pct, top_label, file");
  for (const ks_run_stage *own = run->stages.items; own < KS_END(&run->stages); own++) {
    int64_t length = ks_length(own->time);
    KS_TRY(KS_ADD_ROW(table, own - run->stages.items + 1, ks_stage_kind_name(own->stage.kind),
                      own->name, own->time.start, own->time.end, length,
                      ks_percent(length, ks_run_length(run)),
                      own->stage.loop ? (int64_t)own->stage.steps : KS_NULL, own->stage.step_time,
                      ks_percent(own->busy, length), ks_run_label(overview, own->top_kernel),
                      ks_overview_files(overview)->items[overview->longest_file]));
  }
  return table;
}

// Those that the other figures are the mean of.
static bool add_steps(const ks_answer *answer) {
  const ks_overview *overview = answer->overview;
  const ks_loop *loop = &overview->loop;
  size_t count = ks_sample_count(&loop->durations);
  return !overview->turns || !count ||
         KS_ADD_ROW(KS_ADD_BLOCK(answer->document, KS_TABLE, "steps",
                                 "recorded, counted, first, last, kind, mean_ns, p50_ns, min_ns, "
                                 "max_ns, found_by",
                                 .is_record = true),
                    loop->all.count, count, loop->first, loop->last, loop->kind,
                    ks_per_gpu_step(overview, overview->usage.span), ks_loop_median(loop),
                    ks_sample_at(&loop->durations, 0), ks_sample_at(&loop->durations, count - 1),
                    loop->found_by);
}

static bool add_kinds(const ks_answer *answer) {
  const ks_loop *loop = &answer->overview->loop;
  ks_block *table =
      KS_ADD_BLOCK(answer->document, KS_TABLE, "step_kinds", "kind, steps, mean_ns, batch, tokens");
  for (const ks_job_kind *kind = loop->kinds.items; kind < KS_END(&loop->kinds); kind++) {
    double steps = (double)kind->steps;
    KS_TRY(!kind->name || !kind->steps ||
           KS_ADD_ROW(table, kind->name, kind->steps, kind->time / steps, kind->batch / steps,
                      kind->tokens / steps));
  }
  return table;
}

static bool add_slow_steps(const ks_answer *answer) {
  const ks_loop *loop = &answer->overview->loop;
  ks_block *table = KS_ADD_BLOCK(answer->document, KS_TABLE, "slow_steps",
                                 "step, duration_ns, why, file, pid, device");
  for (size_t i = 0; i < KS_MIN(loop->slow.count, MOST_SLOW_STEPS); i++) {
    const ks_slow_step *step = &loop->slow.items[i];
    KS_TRY(KS_ADD_ROW(table, step->number, ks_step_duration(step->lane, step->number),
                      ks_slow_step_reason(step),
                      ks_overview_files(answer->overview)->items[step->file], step->lane->lane.pid,
                      step->lane->lane.device));
  }
  return table;
}

bool ks_answer_figures(ks_answer *answer) {
  return !answer->document->for_programs ||
         (add_stages(answer) && add_steps(answer) && add_kinds(answer) && add_slow_steps(answer));
}
