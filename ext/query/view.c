#include "query/view.h"

#include "model/code/captures.h"
#include "model/kept.h"
#include "model/owners/owners.h"
#include "util/ordered.h"

unsigned ks_view_needs(const ks_selection *selection, unsigned needs) {
  if (selection->in_module || selection->captures) needs |= KS_ORIGINS;
  if (selection->in_code || selection->captures) needs |= KS_CODE;
  if (ks_uses_steps(selection)) needs |= KS_STEPS;
  if (ks_uses_ranges(selection)) needs |= KS_RANGES;
  if (selection->working_gpus) needs |= KS_GPUS;
  needs = ks_needs_complete(needs);
  if (needs & (KS_COPIES | KS_OPERATIONS) && ks_uses_ranges(selection)) needs |= KS_LAUNCHERS;
  if (needs & KS_OPERATIONS && selection->name_kind != KS_DEMANGLED) needs |= KS_OTHER_NAMES;
  return ks_needs_complete(needs);
}

static ks_reading reading_of(const ks_selection *selection) {
  return (ks_reading){selection->nvtx_names == KS_RAW_NAMES,
                      selection->nvtx_scope,
                      selection->steps.by,
                      selection->steps.stage,
                      .captures = selection->captures,
                      .captures_key = selection->captures ? selection->captures->key : 0};
}

bool ks_view_need(const ks_view *view, ks_trace *trace, unsigned needs) {
  return ks_kept_model(trace, view->model->reading, needs) != NULL;
}

bool ks_view_is_ready(const ks_trace *trace, const ks_selection *selection, unsigned needs) {
  return ks_kept_model_has(trace, reading_of(selection), needs);
}

bool ks_is_minor_gpu(const ks_view *view, int64_t device) {
  const ks_ids *minor = &view->minor_devices;
  size_t at = KS_COUNT_BEFORE(minor, device);
  return at < minor->count && minor->items[at] == device;
}

// What operations of one type share, as far as the selection goes.
typedef struct {
  uint8_t reasons;
  bool copy, exists;  // a whole graph does not, where graphs are left out
  const ks_process_steps *steps;
  size_t warmup;       // the number of its counter
  ks_interval starts;  // its first and its last
} type_choice;

typedef struct {
  ks_view *view;
  ks_job *scratch;
  type_choice *types;
  int64_t *launched;  // by counter of warm-up
  uint8_t *mask;
} masker;

static bool choose_types(masker *at) {
  const ks_view *view = at->view;
  const ks_selection *selection = view->selection;
  const ks_model *model = view->model;
  ks_keys counters = {.job = at->scratch, .width = 3};
  for (size_t i = 0; i < model->types.count; i++) {
    const ks_operation_type *type = &model->types.items[i];
    type_choice *own = &at->types[i];
    *own = (type_choice){.copy = type->work == KS_COPY,
                         .exists = selection->graphs || !type->graph,
                         .starts = {INT64_MAX, INT64_MIN}};
    if (!own->exists || !ks_in_place(selection, type->pid, type->device, type->stream) ||
        (selection->working_gpus && ks_is_minor_gpu(view, type->device)))
      own->reasons |= KS_OTHER_PLACE;
    if (selection->categories && (own->copy || !(selection->categories >> type->category & 1)))
      own->reasons |= KS_OTHER_RANGE;
    if (view->filters_steps) own->steps = ks_steps_of_process(view->steps, type->pid);
    if (selection->warmup && !own->copy)
      KS_TRY(ks_keys_add(&counters, (int64_t[]){ks_kernel_of(view, type), type->pid, type->device},
                         &own->warmup));
  }
  return (at->launched = ks_alloc(at->scratch, counters.count, sizeof *at->launched)) != NULL;
}

// The steps of the one process, where they alone decide; else NULL.
static const ks_process_steps *deciding_steps(const masker *at) {
  const ks_view *view = at->view;
  if (!view->filters_steps || view->selection->warmup || ks_selects_part(view->selection) ||
      !view->model->types.count)
    return NULL;
  for (size_t i = 0; i < view->model->types.count; i++) {
    if (at->types[i].reasons || at->types[i].steps != at->types->steps) return NULL;
  }
  return at->types->steps;
}

static bool mask_steps(const masker *at, const ks_process_steps *steps) {
  const ks_model *model = at->view->model;
  size_t selected = 0, copies = 0;
  for (size_t first = 0, end = 0, count = model->operations.count; first < count; first = end) {
    end = ks_piecewise_run_end(&model->step_of, first, count);
    bool is_selected = ks_step_is_selected(steps, ks_step_of(model, first));
    memset(at->mask + first, is_selected ? 0 : KS_OTHER_STEP, end - first);
    selected += is_selected ? end - first : 0;
  }
  for (size_t i = 0; i < model->copy_bytes.count; i++)
    copies += !at->mask[model->copy_operations[i]];
  at->view->launches.seen.selected = selected - copies;
  at->view->copies_seen.selected = copies;
  return ks_poll(at->scratch);
}

static bool fill_mask(const masker *at) {
  const ks_process_steps *steps = deciding_steps(at);
  if (steps) return mask_steps(at, steps);
  ks_view *view = at->view;
  const ks_selection selection = *view->selection;
  const ks_model *model = view->model;
  bool by_steps = view->filters_steps;
  bool by_ranges = ks_selects_ranges(&selection), by_part = ks_selects_part(&selection);
  size_t selected[2] = {0}, warmup = 0, reaching = 0;
  ks_host_cursor cursor = {0};
  ks_site_cursor sites = ks_choice_cursor(view);
  for (size_t i = 0; i < model->operations.count; i++) {
    const ks_operation *operation = &model->operations.items[i];
    type_choice *type = &at->types[operation->type];
    unsigned reasons = type->reasons;
    if (by_steps && !ks_step_is_selected(type->steps, ks_step_of(model, i)))
      reasons |= KS_OTHER_STEP;
    if (selection.warmup && !type->copy && at->launched[type->warmup]++ < selection.warmup)
      reasons |= KS_WARMUP;
    if (by_part) {
      type->starts = (ks_interval){KS_MIN(type->starts.start, operation->start), operation->start};
      if (!ks_in_window(&selection, operation->start)) reasons |= KS_OTHER_TIME;
      if (by_ranges && !ks_ranges_keep_work(view, &cursor, &sites, operation))
        reasons |= KS_OTHER_RANGE;
      reaching += (reasons & ~(unsigned)KS_OTHER_STEP) == KS_OTHER_TIME &&
                  operation->start < selection.from && operation->end > selection.from;
    }
    at->mask[i] = (uint8_t)reasons;
    selected[0] += !reasons;
    selected[1] += !reasons & type->copy;
    warmup += reasons == KS_WARMUP;
    KS_TRY(ks_poll_step(at->scratch, i));
  }
  view->launches.seen.selected = selected[0] - selected[1];
  view->launches.seen.warmup = warmup;
  view->launches.seen.reaching = reaching;
  view->copies_seen.selected = selected[1];
  return true;
}

static bool note_places(const masker *at) {
  const ks_model *model = at->view->model;
  for (size_t i = 0; ks_selects_part(at->view->selection) && i < model->types.count; i++) {
    const ks_operation_type *type = &model->types.items[i];
    const type_choice *own = &at->types[i];
    ks_seen *seen = own->copy ? &at->view->copies_seen : &at->view->launches.seen;
    if (own->exists)
      KS_TRY(ks_seen_note(seen, own->starts.start, type->pid, type->device, type->stream) &&
             ks_seen_note(seen, own->starts.end, type->pid, type->device, type->stream));
  }
  return true;
}

static bool make_mask(ks_view *view, ks_job *job, ks_trace *trace) {
  const ks_selection *selection = view->selection;
  const ks_model *model = view->model;
  if (!ks_selects_part(selection) && !selection->warmup && !selection->categories &&
      !view->launches.graphs_left_out && !view->filters_steps &&
      !(selection->working_gpus && view->minor_devices.count))
    return true;
  masker at = {view, trace->job, ks_alloc(trace->job, model->types.count, sizeof(type_choice)),
               NULL, ks_resize(job, NULL, model->operations.count, 1)};
  KS_TRY(at.types && at.mask && choose_types(&at) && fill_mask(&at));
  view->mask = at.mask;
  // The other arguments may choose something else than the loop.
  if (view->filters_steps && selection->steps.which == KS_STEADY_IF_FOUND &&
      !view->launches.seen.selected)
    KS_TRY(ks_choose_steps_of(view, trace->keep, false) && choose_types(&at) && fill_mask(&at));
  return note_places(&at);
}

static bool list_kernels(ks_view *view, ks_trace *trace) {
  const ks_selection *selection = view->selection;
  const ks_model *model = view->model;
  ks_launches *launches = &view->launches;
  launches->names = model->names[selection->name_kind];
  launches->first_graph = model->first_graph[selection->name_kind];
  launches->graphs_left_out = !selection->graphs && trace->has_graphs;
  launches->seen.selected = launches->seen.possible =
      model->kernels.possible + (selection->graphs ? model->graphs.possible : 0);
  launches->seen.impossible =
      model->kernels.impossible + (selection->graphs ? model->graphs.impossible : 0);
  for (size_t i = 0; selection->kernel_id != KS_NULL && i < model->types.count; i++) {
    const ks_operation_type *type = &model->types.items[i];
    const int64_t *ids = type->name_ids, id = selection->kernel_id;
    if (type->work != KS_COPY && !type->graph && (ids[0] == id || ids[1] == id || ids[2] == id))
      KS_TRY(KS_PUSH(trace->keep, &launches->marked, ks_kernel_of(view, type)));
  }
  return launches->seen.possible || ks_count_launch_calls(trace, &launches->seen);
}

bool ks_view_open(ks_view *view, ks_job *job, ks_trace *trace, const ks_selection *selection,
                  unsigned needs) {
  needs = ks_view_needs(selection, needs);
  *view = (ks_view){
      .model = ks_kept_model(trace, reading_of(selection), needs),
      .selection = selection,
      .reasons = KS_ANY_REASON,
      .chosen_name = KS_NO_INDEX,
      .launches = {.names = ks_strings_make(trace->keep), .seen = ks_seen_make(trace->keep)},
      .copies_seen = ks_seen_make(trace->keep)};
  const ks_model *model = view->model;
  KS_TRY(model && ks_kept_file_hold(trace->kept, job));
  view->launches.seen.help = model->help;
  view->launches.seen.has_stacks = trace->traced_frames > 0;
  view->doubts = model->doubts;
  if (needs & KS_GPUS && selection->device == KS_NULL && selection->pid == KS_NULL)
    view->minor_devices = model->owners->minor_devices;
  if (needs & KS_RANGES) KS_TRY(ks_choose_ranges(view, job, trace));
  if (needs & KS_ORIGINS) KS_TRY(ks_choose_code(view, job, needs));
  if (needs & KS_STEPS) KS_TRY(ks_choose_steps_of(view, trace->keep, true));
  if (!(needs & (KS_COPIES | KS_OPERATIONS))) return true;
  view->copies_seen.selected = view->copies_seen.possible = model->copies.possible;
  view->copies_seen.impossible = model->copies.impossible;
  return (!(needs & KS_OPERATIONS) || list_kernels(view, trace)) && make_mask(view, job, trace);
}
