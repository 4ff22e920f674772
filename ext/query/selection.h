// Which launches a query is about, and how they are told apart.
#pragma once

#include "model/model.h"

// In the order of ks_name_kind.
#define KS_NAME_KINDS "demangled, short, mangled"

typedef enum { KS_PLAIN_NAMES, KS_RAW_NAMES, KS_FOLDED_NAMES } ks_range_names;
#define KS_RANGE_NAMINGS "plain, raw, folded"

#define KS_STEP_CHOICES \
  "'all', 'steady', a kind of step, a step's number from 1, or a span in quotes, as '3-9'"

typedef struct {
  enum {
    KS_ALL_STEPS,  // the whole file
    KS_STEADY_STEPS,
    KS_STEADY_IF_FOUND,  // and otherwise the whole file
    KS_NUMBERED_STEPS,
    KS_STEPS_OF_KIND,  // the steady ones
  } which;
  const char *kind;
  bool main_kind;       // KS_STEADY_IF_FOUND keeps only the kind with most time
  int64_t first, last;  // of the numbered ones
  const bool *listed;   // by number, up to the last: keeps only those; or NULL
  const char *by;       // step_by; NULL for auto
  int64_t stage;        // of run_stages; 0 for any
} ks_step_choice;

typedef struct {
  int64_t from, to;  // launches that start in [from, to)
  int64_t warmup;
  int64_t pid, device, stream;      // KS_NULL for any
  int64_t kernel_id;                // a name's id whose kernels are to be marked, or KS_NULL
  const char *in_range, *nvtx;      // NULL for any
  const char *in_code, *in_module;  // likewise
  const struct ks_capture_files *captures;  // or NULL
  ks_nvtx_scope nvtx_scope;
  ks_range_names nvtx_names;
  ks_step_choice steps;
  unsigned categories;  // a bit for each to keep; 0 for any
  ks_name_kind name_kind;
  bool graphs;
  bool working_gpus;  // leaves out those with next to no work, unless one is chosen
  unsigned parts;     // those split or chosen
} ks_selection;

static inline ks_selection ks_select_all(void) {
  return (ks_selection){.from = INT64_MIN,
                        .to = INT64_MAX,
                        .pid = KS_NULL,
                        .device = KS_NULL,
                        .stream = KS_NULL,
                        .kernel_id = KS_NULL,
                        .graphs = true};
}

// Everything, from the model that another selection reads.
static inline ks_selection ks_select_all_like(const ks_selection *other) {
  ks_selection all = ks_select_all();
  all.nvtx_scope = other->nvtx_scope;
  all.nvtx_names = other->nvtx_names;
  all.captures = other->captures;
  all.steps.by = other->steps.by;
  all.steps.stage = other->steps.stage;
  return all;
}

static inline bool ks_selects_window(const ks_selection *selection) {
  return selection->from != INT64_MIN || selection->to != INT64_MAX;
}

static inline bool ks_selects_place(const ks_selection *selection) {
  return selection->pid != KS_NULL || selection->device != KS_NULL || selection->stream != KS_NULL;
}

static inline bool ks_selects_code(const ks_selection *selection) {
  return selection->in_code || selection->in_module;
}

// By where in the program it was launched, so code and modules count.
static inline bool ks_selects_ranges(const ks_selection *selection) {
  return selection->in_range || selection->nvtx || ks_selects_code(selection);
}

static inline bool ks_uses_steps(const ks_selection *selection) {
  return selection->steps.which != KS_ALL_STEPS || selection->steps.by || selection->steps.stage ||
         selection->parts & KS_STEP;
}

// Whether it is an error for the files to have no steps.
static inline bool ks_demands_steps(const ks_selection *selection) {
  return (selection->steps.which != KS_ALL_STEPS && selection->steps.which != KS_STEADY_IF_FOUND) ||
         selection->steps.by || selection->parts & KS_STEP;
}

// Whether it can leave anything out, warm-up, graphs, categories and steps aside.
static inline bool ks_selects_part(const ks_selection *selection) {
  return ks_selects_window(selection) || ks_selects_place(selection) ||
         ks_selects_ranges(selection);
}

static inline bool ks_uses_ranges(const ks_selection *selection) {
  return ks_selects_ranges(selection) || selection->parts & KS_NVTX;
}

static inline bool ks_in_window(const ks_selection *selection, int64_t start) {
  return start >= selection->from && start < selection->to;
}

static inline bool ks_in_place(const ks_selection *selection, int64_t pid, int64_t device,
                               int64_t stream) {
  return (selection->pid == KS_NULL || selection->pid == pid) &&
         (selection->device == KS_NULL || selection->device == device) &&
         (selection->stream == KS_NULL || selection->stream == stream);
}

// Whether a record that starts then and there is selected, ranges aside.
static inline bool ks_selects(const ks_selection *selection, int64_t start, int64_t pid,
                              int64_t device, int64_t stream) {
  return ks_in_window(selection, start) && ks_in_place(selection, pid, device, stream);
}
