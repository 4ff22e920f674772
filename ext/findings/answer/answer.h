// What a profile comes to: the command's first screen, and the top of the page.
//
// To say one thing more, write a ks_answer_part that adds a block, and list it in answer.c. Times
// are for one step of one GPU where the overview has steps.
#pragma once

#include "findings/answer/document.h"
#include "findings/rule.h"

enum { KS_MOST_SHOWN = 3 };

typedef struct {
  const ks_overview *overview;
  ks_review review;  // to word things as the findings do
  ks_findings findings;
  const ks_finding *shown[KS_MOST_SHOWN];  // in the findings' order
  size_t shown_count;

  // Optional, between loading and writing: rows of kernel_stats to list in place of all kernels,
  // and the condition that chose them.
  const ks_block *chosen;
  const char *condition;
  bool splits;           // they are parts, which no count of steps divides
  const char *ncu_path;  // of the overview's report, where it has one

  ks_document *document;
} ks_answer;

// Loads an overview that is ready to load, and makes its findings.
bool ks_answer_load(ks_answer *answer, ks_overview *overview, bool commands);
bool ks_answer_write(ks_answer *answer, ks_document *document);

// It adds nothing where it has nothing to say.
typedef bool ks_answer_part(ks_answer *answer);

ks_answer_part ks_answer_headline, ks_answer_alerts, ks_answer_run, ks_answer_biggest,
    ks_answer_loops, ks_answer_stages, ks_answer_kinds, ks_answer_steps, ks_answer_left_out,
    ks_answer_selection, ks_answer_slow_steps, ks_answer_ranks, ks_answer_collectives,
    ks_answer_operators, ks_answer_memory, ks_answer_bound, ks_answer_floor, ks_answer_ncu,
    ks_answer_host_code, ks_answer_stack, ks_answer_categories, ks_answer_phases, ks_answer_plan,
    ks_answer_kernels, ks_answer_warnings, ks_answer_further;

// What the plan tells the reader to do about a finding.
const char *ks_how_of(const ks_finding *finding);

// Also writes the lines for ncu: that of the finding that is shown, or all.
bool ks_choose_shown(ks_answer *answer, bool all_commands);

// For the headline: " Two changes would make it about 125 ms.", " It is healthy.", or "".
const char *ks_say_prospect(const ks_answer *answer);

// A bar of the four parts of a step. `scale` is the time of a full one on the page, or 0.
bool ks_add_stack(ks_document *document, const char *title, const double times[KS_STEP_PART_COUNT],
                  double scale);

// All the warnings of some profiles, with each message once.
bool ks_add_warnings(ks_document *document, const ks_warnings *warnings, bool names_files);

ks_answer_part ks_answer_code, ks_answer_waits, ks_answer_passed_over, ks_answer_figures;

// Of a kernel of the overview's run; NULL for KS_NO_INDEX.
const char *ks_run_label(const ks_overview *overview, uint32_t kernel);

// A total over the GPUs as that of the mean step, or else of the mean GPU.
static inline double ks_per_gpu_step(const ks_overview *overview, int64_t total) {
  return (double)total / (double)(overview->turns ? overview->turns : KS_MAX(overview->gpus, 1));
}

// "the host was launching".
const char *ks_say_cause(ks_cause cause);
const char *ks_say_cause_named(const char *name);  // NULL for no cause's

// " on device 1 of rank3.sqlite"; "" where there is one rank.
static inline const char *ks_say_rank(const ks_answer *answer, size_t file, ks_lane lane) {
  ks_group_key place = {.file = (int64_t)file, .pid = lane.pid, .device = lane.device};
  return ks_say_place(&answer->review, &place);
}

// gpu_steps' `why`, or NULL.
static inline const char *ks_slow_step_reason(const ks_slow_step *step) {
  return step->lane->reasons ? step->lane->reasons[step->number - 1].text : NULL;
}
