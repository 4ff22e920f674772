#include "findings/answer/answer.h"

#include "findings/findings.h"

// In the order in which they are shown. The page has fuller lists than those of the last three.
static ks_answer_part *const parts[] = {
    ks_answer_headline, ks_answer_alerts,     ks_answer_passed_over, ks_answer_selection,
    ks_answer_run,      ks_answer_figures,    ks_answer_stack,       ks_answer_plan,
    ks_answer_loops,    ks_answer_steps,      ks_answer_kinds,       ks_answer_left_out,
    ks_answer_biggest,  ks_answer_slow_steps, ks_answer_ranks,       ks_answer_collectives,
    ks_answer_code,     ks_answer_waits,      ks_answer_operators,   ks_answer_floor,
    ks_answer_ncu,      ks_answer_memory,     ks_answer_bound,       ks_answer_host_code,
    ks_answer_stages,   ks_answer_categories, ks_answer_phases,      ks_answer_kernels,
    ks_answer_warnings, ks_answer_further,
};

// The least useful first. The headline, the bar, the plan and what says which steps these are stay.
static const ks_saving savings[] = {
    {KS_SHORTENED, "slow_step"}, {KS_LEFT_OUT, "memory"},
    {KS_SHORTENED, "instead"},   {KS_SHORTENED, "warnings"},
    {KS_SHORTENED, "operators"}, {KS_SHORTENED, "waits"},
    {KS_MENTIONED, "warnings"},  {KS_MENTIONED, "category, phase"},
    {KS_SHORTENED, "unpriced"},  {KS_SHORTENED, "ncu"},
    {KS_LEFT_OUT, "instead"},    {KS_LEFT_OUT, "left_out"},
    {KS_SHORTENED, "code"},      {KS_SHORTENED, "further"},
    {KS_LEFT_OUT, "waits"},      {KS_LEFT_OUT, "operators"},
    {KS_SHORTENED, "floor"},     {KS_LEFT_OUT, "modules"},
    {KS_SHORTENED, "kernels"},   {KS_LEFT_OUT, "no_floor, graphs"},
    {KS_SHORTENED, "alerts"},    {KS_LEFT_OUT, "category"},
    {KS_LEFT_OUT, "phase"},      {KS_LEFT_OUT, "floor"},
    {KS_MENTIONED, "alerts"},    {0},
};

bool ks_answer_load(ks_answer *answer, ks_overview *overview, bool commands) {
  *answer = (ks_answer){.overview = overview};
  overview->complete = overview->replays = overview->names_code = true;
  KS_TRY(ks_overview_load(overview));
  answer->review = ks_review_of(overview);
  return ks_findings_make(overview, &answer->findings) && ks_choose_shown(answer, commands);
}

bool ks_answer_write(ks_answer *answer, ks_document *document) {
  answer->document = document;
  document->question = "profile";
  document->most_lines = KS_SCREEN_LINES;
  document->savings = savings;
  document->pipe_width = KS_PROSE_WIDTH;
  for (size_t i = 0; i < KS_COUNT(parts); i++) KS_TRY(parts[i](answer));
  // On the page too, the remarks that follow the bar come after the plan.
  bool follows = false;
  for (ks_block *block = document->first; block; block = block->next) {
    if (follows && block->kind == KS_REMARK) block->section = "glance";
    follows |= block->kind == KS_STACK;
  }
  return ks_job_ok(document->job);
}

const char *ks_say_cause(ks_cause cause) {
  static const char *const meanings[KS_CAUSE_COUNT] = {
      [KS_CAUSE_SYNC] = "the host was synchronising",
      [KS_CAUSE_COPY] = "the host was in a copy call",
      [KS_CAUSE_ALLOC] = "the host was allocating or freeing",
      [KS_CAUSE_LAUNCH] = "the host was launching",
      [KS_CAUSE_API] = "the host was in another call of the GPU's runtime",
      [KS_CAUSE_OS] = "the host was in a system call",
      [KS_CAUSE_MPI] = "the host was in MPI",
      [KS_CAUSE_PROFILER] = "the profiler held up the host",
      [KS_CAUSE_MIGRATION] = "managed memory was about to move on demand",
      [KS_CAUSE_HOST] = "the host ran the program's own code",
      [KS_CAUSE_QUEUED] = "the next work was already queued",
      [KS_CAUSE_UNKNOWN] = "no launch call was recorded",
  };
  return meanings[cause] ? meanings[cause] : ks_cause_name(cause);
}

const char *ks_say_cause_named(const char *name) {
  for (ks_cause cause = 0; cause < KS_CAUSE_COUNT; cause++) {
    if (strcmp(name, ks_cause_name(cause)) == 0) return ks_say_cause(cause);
  }
  return NULL;
}
