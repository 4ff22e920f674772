// The whole run: its stages, its biggest kernel wherever that is, and its kinds of step.
#include "findings/answer/answer.h"
#include "names/step_name.h"
#include "util/sort.h"

enum {
  LEAST_STAGE_PCT = 1,   // of the run, for start-up or the end to be told
  MOST_TOLD_STAGES = 5,  // in one line
  MOST_TOLD_LOOPS = 4,
  MOST_PAGE_STAGES = 40,
  BIG_KERNEL_PCT = 30,
  SURELY_SHOWN = 3,  // rows of the table of kernels
};

const char *ks_run_label(const ks_overview *overview, uint32_t kernel) {
  const ks_views *all = &overview->views;
  return kernel == KS_NO_INDEX
             ? NULL
             : all->kernels.labels[all->kernel_of[overview->longest_file][kernel]];
}

static void say_stage(ks_text *text, const ks_run *run, const ks_run_stage *own) {
  bool leads = own == run->stages.items;
  const char *time = ks_format(text->job, "%s", KS_NS(ks_length(own->time)));
  if (!time) return;
  if (leads && ks_starts_unseen(run)) {
    ks_text_printf(text, "%s before the first call", time);
    return;
  }
  if (own->stage.kind == KS_LOOP_STAGE) {
    ks_text_printf(text, "%s in %s",
                   ks_say_count(text->job, (int64_t)own->stage.steps, "step", "steps"), time);
  } else {
    ks_text_printf(text,
                   own->stage.kind == KS_ONCE_STAGE
                       ? ks_count_loops(run) ? "%s of other GPU work" : "%s of GPU work"
                   : leads                                ? "start-up %s"
                   : own->stage.kind == KS_START_UP_STAGE ? "a pause of %s"
                                                          : "%s after that",
                   time);
  }
  if (own->host) ks_text_printf(text, " (%s)", own->host);
}

static bool is_told(const ks_run *run, const ks_run_stage *own) {
  return own->stage.kind == KS_LOOP_STAGE ||
         (own->stage.kind == KS_ONCE_STAGE && !ks_count_loops(run)) ||
         ks_percent(ks_length(own->time), ks_run_length(run)) >= LEAST_STAGE_PCT;
}

static const char *say_run(const ks_overview *overview, const ks_run *run) {
  const ks_run_stage *first = run->stages.items, *last = KS_END(&run->stages) - 1;
  ks_text text = {.job = overview->job};
  size_t told = 0;
  for (const ks_run_stage *own = first; own <= last; own++) told += is_told(run, own);
  ks_text_printf(&text, "%s%s", KS_NS(ks_run_length(run)),
                 ks_overview_files(overview)->count > 1 ? " in the longest file" : "");
  const char *joint = ": ";
  for (const ks_run_stage *own = first; own <= last; own++) {
    if (!is_told(run, own)) continue;
    ks_text_printf(&text, "%s", joint);
    joint = ", ";
    if (told <= MOST_TOLD_STAGES || own->stage.kind == KS_SHUT_DOWN_STAGE ||
        (own == first && own->stage.kind == KS_START_UP_STAGE)) {
      say_stage(&text, run, own);
      continue;
    }
    const ks_run_stage *end = last - (last->stage.kind == KS_SHUT_DOWN_STAGE);
    ks_text_printf(&text, "%s in %s",
                   ks_say_count(text.job, (int64_t)ks_count_loops(run), "loop", "loops"),
                   KS_NS(end->time.end - own->time.start));
    own = end;
  }
  ks_text_printf(&text, ".");
  return ks_text_finish(&text);
}

bool ks_answer_run(ks_answer *answer) {
  const ks_run *run = ks_overview_run(answer->overview);
  return !run->stages.count ||
         ks_add_remark(answer->document, "run", "Run", say_run(answer->overview, run));
}

bool ks_answer_biggest(ks_answer *answer) {
  const ks_overview *overview = answer->overview;
  const ks_run *run = ks_overview_run(overview);
  const ks_selection *selection = &overview->views.selection;
  const char *label = ks_run_label(overview, run->top_kernel);
  if (!label || 100 * run->top_time < BIG_KERNEL_PCT * run->kernel_time || answer->chosen ||
      selection->steps.which != KS_STEADY_IF_FOUND || selection->steps.stage ||
      ks_selects_part(selection))
    return true;
  for (size_t i = 0; i < KS_MIN(overview->kernels.all.count, SURELY_SHOWN); i++) {
    const ks_kernel_view *shown = &overview->kernels.all.items[i];
    if (strcmp(shown->label, label) == 0 && 2 * (double)shown->total >= run->top_time) return true;
  }
  const ks_run_stage *most = run->stages.items;
  for (const ks_run_stage *own = most; own < KS_END(&run->stages); own++) {
    if (own->time_of_top > most->time_of_top) most = own;
  }
  bool in_loop = most->stage.loop && most->stage.loop->gives_steps;
  return ks_add_remark(
      answer->document, "biggest", "Biggest",
      ks_format(overview->job, "%s takes %s, %s of all kernel time, mostly %s; see \"%s\".", label,
                KS_NS(run->top_time), KS_PERCENT(run->top_time, run->kernel_time),
                in_loop ? "in steps that are left out" : "outside the steps",
                in_loop ? "steps = 'all'"
                        : ks_format(overview->job, "stage = %zu",
                                    (size_t)(most - run->stages.items) + 1)));
}

// The slowest few, and the quickest.
bool ks_answer_loops(ks_answer *answer) {
  const ks_overview *overview = answer->overview;
  const ks_run *run = ks_overview_run(overview);
  KS_VECTOR(struct ranked {
    int64_t rank;
    const ks_run_stage *own;
  })
  loops = {0};
  ks_text text = {.job = overview->job};
  if (!ks_is_sweep(overview)) return true;
  for (const ks_run_stage *own = run->stages.items; own < KS_END(&run->stages); own++) {
    if (own->stage.step_time >= 0)
      KS_TRY(KS_PUSH(text.job, &loops, (struct ranked){-(int64_t)own->stage.step_time, own}));
  }
  KS_TRY(ks_sort_by_key(text.job, loops.items, loops.count, sizeof *loops.items, 0));
  for (size_t i = 0; i < loops.count; i++) {
    const ks_run_stage *own = loops.items[i].own;
    bool last = i + 1 == loops.count;
    const char *label = ks_run_label(overview, own->top_kernel),
               *name = own->name && own->name != own->stage.loop->family ? own->name : label;
    if (i + 1 >= MOST_TOLD_LOOPS && !last) continue;
    ks_text_printf(&text, "%s %s in %s (%s%zu%s)",
                   !i                    ? "A step takes"
                   : !last               ? ","
                   : i < MOST_TOLD_LOOPS ? " and"
                                         : ", and at the quickest",
                   KS_NS(own->stage.step_time), name ? name : "a loop", i ? "" : "stage ",
                   (size_t)(own - run->stages.items) + 1, label ? "" : ", with no kernel");
  }
  ks_text_printf(&text,
                 ". The other figures are of the whole run; for one loop, add \"stage = N\".");
  return ks_add_remark(answer->document, "loops", "Loops", ks_text_finish(&text));
}

static bool is_listed(const ks_run *run, const ks_run_stage *own) {
  size_t longer = 0;
  for (const ks_run_stage *other = run->stages.items;
       other < KS_END(&run->stages) && longer < MOST_PAGE_STAGES; other++)
    longer += ks_length(other->time) + (other < own) > ks_length(own->time);
  return longer < MOST_PAGE_STAGES;
}

bool ks_answer_stages(ks_answer *answer) {
  const ks_overview *overview = answer->overview;
  const ks_run *run = ks_overview_run(overview);
  if (!answer->document->for_page || run->stages.count < 2) return true;
  ks_block *table = KS_ADD_BLOCK(
      answer->document, KS_TABLE, "stages",
      "stage:Stage, name:Name, duration_ns:Time, steps:Steps, step_ns:A step, busy_pct:GPU busy, "
      "top_label:Top kernel",
      .title = "The whole run", .section = "steps");
  for (const ks_run_stage *own = run->stages.items; own < KS_END(&run->stages); own++) {
    KS_TRY(!is_listed(run, own) ||
           KS_ADD_ROW(table, own - run->stages.items + 1,
                      own->name ? own->name : ks_stage_kind_name(own->stage.kind),
                      ks_length(own->time), own->stage.loop ? (int64_t)own->stage.steps : KS_NULL,
                      own->stage.step_time, ks_percent(own->busy, ks_length(own->time)),
                      ks_run_label(overview, own->top_kernel)));
  }
  return true;
}

// "Decode: 11 steps, batch 1, 12.8 ms a token, 78 tokens/s."
static const char *say_kind(ks_job *job, const ks_job_kind *kind) {
  ks_text text = {.job = job};
  double steps = (double)kind->steps;
  bool generates = strcmp(kind->name, KS_DECODE) == 0;
  ks_text_printf(&text, "%c%s: %s", *kind->name & ~0x20, kind->name + 1,
                 ks_say_count(job, (int64_t)kind->steps, "step", "steps"));
  if (generates && kind->batch > 0) {
    ks_text_printf(&text, ", batch %s", ks_format_mean_count(kind->batch / steps).text);
  } else if (kind->tokens > 0) {
    ks_text_printf(&text, ", %s tokens", ks_format_mean_count(kind->tokens / steps).text);
  }
  ks_text_printf(&text, ", %s%s", KS_NS(kind->time / steps),
                 generates && kind->tokens == kind->batch ? " a token"
                 : kind->steps > 1                        ? " each"
                                                          : "");
  if (ks_is_idle_prefill(kind))
    ks_text_printf(&text, ", %s of it idle", KS_PERCENT(kind->idle, kind->time));
  if (generates && kind->tokens > 0 && kind->time > 0)
    ks_text_printf(&text, ", %s tokens/s",
                   ks_format_mean_count(1e9 * kind->tokens / kind->time).text);
  ks_text_printf(&text, ".");
  return ks_text_finish(&text);
}

bool ks_answer_kinds(ks_answer *answer) {
  const ks_loop *loop = &answer->overview->loop;
  ks_text text = {.job = answer->overview->job};
  for (const ks_job_kind *kind = loop->kinds.items; kind < KS_END(&loop->kinds); kind++) {
    // Letters say nothing where the figures are not of those steps.
    if (kind->name && !kind->name[1] && ks_is_sweep(answer->overview)) continue;
    if (!kind->name || !kind->steps || (loop->kinds.count == 1 && !(kind->batch > 0))) continue;
    const char *said = say_kind(text.job, kind);
    KS_TRY(said);
    ks_text_printf(&text, "%s%s", text.size ? " " : "", said);
  }
  const ks_job_kind *next = NULL;
  for (const ks_job_kind *kind = loop->kinds.items; loop->kind && kind < KS_END(&loop->kinds);
       kind++) {
    if (kind->name && kind->steps && !kind->counted && (!next || kind->time > next->time))
      next = kind;
  }
  if (next)
    ks_text_printf(&text, " Other figures are of the %s steps; for others, add \"steps = '%s'\".",
                   loop->kind, next->name);
  return ks_add_remark(answer->document, "kinds", "Kinds", ks_text_finish(&text));
}
