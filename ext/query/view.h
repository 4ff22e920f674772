// A query's view of one file: its model, and beside it what the selection leaves out.
//
// Analyses only read a view, so any number of them may run on one at the same time.
#pragma once

#include "model/owners/sites.h"
#include "model/steps/steps.h"
#include "query/launches.h"

// Why the selection leaves an operation out.
enum {
  KS_OTHER_PLACE = 1,  // pid, device, stream or graphs
  KS_OTHER_TIME = 2,   // it starts outside the window
  KS_OTHER_RANGE = 4,  // in_range, nvtx, in_code, in_module or in_category
  KS_WARMUP = 8,
  KS_OTHER_STEP = 16,
  KS_ANY_REASON = 31,
};

typedef struct {
  const ks_model *model;
  const ks_selection *selection;
  const uint8_t *mask;  // by operation, the reasons above; NULL where there are none
  uint8_t reasons;      // those that count; a copy of the view may ignore some

  // Where steps are needed: the model's, with those that are `selected`.
  const ks_steps *steps;
  bool filters_steps;

  ks_range_index in_range;          // the ranges that the selection's in_range names
  bool in_backward;                 // it names no range, but the phase of autograd's threads
  uint32_t chosen_name;             // the name that its nvtx chooses, or KS_NO_INDEX
  const bool *in_code, *in_module;  // by stack, those that they keep; NULL where not given

  // These, and the steps, last even where the model does not.
  ks_launches launches;  // for its names, and for ks_kernels_add; its seen is of the kernels
  ks_seen copies_seen;
  ks_ids minor_devices;  // none where a device or a process is chosen
  ks_doubts doubts;      // without the list of what is lost
} ks_view;

// All the parts that a view takes to have these.
unsigned ks_view_needs(const ks_selection *selection, unsigned needs);

// Has the file's model make what is needed. The mask is in `job`. The selection must last as long.
bool ks_view_open(ks_view *view, ks_job *job, ks_trace *trace, const ks_selection *selection,
                  unsigned needs);

// Has more parts made, while the file is visited and no other thread reads the view.
bool ks_view_need(const ks_view *view, ks_trace *trace, unsigned needs);

// Whether the file's model for this selection has these parts already.
bool ks_view_is_ready(const ks_trace *trace, const ks_selection *selection, unsigned needs);

// Whether a GPU that was not chosen has next to no work. Needs KS_GPUS.
bool ks_is_minor_gpu(const ks_view *view, int64_t device);

// 0 if it is selected.
static inline unsigned ks_left_out(const ks_view *view, const ks_operation *operation) {
  return view->mask ? view->mask[operation - view->model->operations.items] & view->reasons : 0;
}

// The number of a kernel's name, of the selection's kind, in `launches.names`.
static inline uint32_t ks_kernel_of(const ks_view *view, const ks_operation_type *type) {
  return type->names[view->selection->name_kind];
}

static inline const char *ks_kernel_name(const ks_view *view, const ks_operation_type *type) {
  return ks_strings_at(&view->launches.names, ks_kernel_of(view, type));
}

// Ranges, as the selection names and chooses them: see range_choice.c.

// The number of a title's name among the ranges' names.
static inline uint32_t ks_title_number(const ks_view *view, size_t title) {
  const ks_range_title *own = &view->model->host.ranges.titles.items[title];
  return view->selection->nvtx_names == KS_FOLDED_NAMES ? own->folded : own->name;
}

// That of a range's; KS_NULL for KS_NO_INDEX.
static inline int64_t ks_range_number(const ks_view *view, uint32_t range) {
  if (range == KS_NO_INDEX) return KS_NULL;
  return ks_title_number(view, view->model->host.ranges.all.items[range].title);
}

// Takes the titles of a ks_site too. NULL for KS_NO_INDEX.
const char *ks_title_text(const ks_view *view, uint32_t title);

// Likewise.
static inline const char *ks_range_name(const ks_view *view, uint32_t range) {
  return range == KS_NO_INDEX
             ? NULL
             : ks_title_text(view, view->model->host.ranges.all.items[range].title);
}

// The number of the name of the innermost range of any kind of call, or of a sample.
static inline int64_t ks_range_around(const ks_view *view, ks_host_cursor *cursor,
                                      const ks_api_call *call) {
  return ks_range_number(view, ks_host_range_around(&view->model->host, cursor, call));
}

// Whether in_range, nvtx, in_code and in_module keep any kind of call, or a sample. It may be NULL.
bool ks_ranges_keep(const ks_view *view, ks_host_cursor *cursor, const ks_api_call *call);

// The same for an operation. `sites` is from ks_choice_cursor.
bool ks_ranges_keep_work(const ks_view *view, ks_host_cursor *cursor, ks_site_cursor *sites,
                         const ks_operation *operation);

// Writes the names of a call's ranges, the outermost first, as "step > forward". False where there
// is none; a failure is kept by the text.
bool ks_add_range_path(const ks_view *view, ks_host_cursor *cursor, uint32_t call, ks_text *path);

// Applies a view's selection to its ranges. Start with the first two set.
typedef struct {
  const ks_view *view;
  ks_seen *seen;
  ks_host_cursor cursor;
  size_t step;
} ks_range_selector;

// A failure is kept by the job of `seen`.
bool ks_range_is_selected(ks_range_selector *selector, uint32_t range);

// Code and modules, likewise: see code_choice.c.

static inline ks_site_cursor ks_choice_cursor(const ks_view *view) {
  unsigned code = view->in_code ? KS_CODE : view->in_module ? KS_ORIGINS : 0;
  return ks_site_cursor_make(view->model, code | (view->in_backward ? KS_PHASES : 0));
}

// Whether in_code and in_module keep the site that such a cursor is at.
static inline bool ks_code_keeps(const ks_view *view, const ks_site_cursor *sites) {
  return (!view->in_code || (sites->site.code != KS_NO_INDEX && view->in_code[sites->site.code])) &&
         (!view->in_module ||
          (sites->instances != KS_NO_INDEX && view->in_module[sites->instances]));
}

// Steps, likewise: see step_choice.c.

// Whether the selection keeps what a process does on the host at this time, and the step that this
// is in, or 0. `step` holds a guess.
bool ks_steps_keep(const ks_view *view, int64_t pid, int64_t time, size_t *step);

// The steps that divide a lane's time, or NULL. `parts` are those that tell lanes apart.
const ks_lane_steps *ks_steps_of_lane(const ks_view *view, ks_lane lane, unsigned parts);

// For view.c.
bool ks_choose_ranges(ks_view *view, ks_job *job, ks_trace *trace);
bool ks_choose_code(ks_view *view, ks_job *job, unsigned needs);
bool ks_choose_steps_of(ks_view *view, ks_job *keep, bool may_filter);
